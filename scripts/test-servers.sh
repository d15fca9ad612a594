#!/usr/bin/env bash
# Runs the tests that need further servers, then the ordinary suite on MySQL and Valkey.
# What is missing is installed from conda-forge into .tools/.
# With the argument bench-engines, it runs the benchmarks of the search engines instead.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/.tools

# provide PACKAGE PROGRAM prints the program's path, after installing its package if need be.
provide() {
  local program=$tools/$1/bin/$2
  if [ ! -x "$program" ]; then
    if ! command -v micromamba >/dev/null; then
      echo "make test-servers needs micromamba, to install $1 from conda-forge; put it on PATH and run this again." >&2
      return 1
    fi
    echo "Installing $1 from conda-forge into .tools/$1" >&2
    micromamba create --yes --quiet --prefix "$tools/$1" --channel conda-forge "$1" >&2 || return 1
  fi
  echo "$program"
}

scripts/install.sh mariadb redis turbojpeg promtool php
mysqld=$(provide mysql-server mysqld)
valkey=$(provide valkey-server valkey-server)
weed=$(provide seaweedfs weed)
PATH=$PATH:$(dirname "$weed")
AFTERSAVE_TEST_MEILISEARCH=$(provide meilisearch meilisearch)
AFTERSAVE_TEST_OPENSEARCH=$(dirname "$(dirname "$(provide opensearch opensearch)")")
export AFTERSAVE_TEST_MEILISEARCH AFTERSAVE_TEST_OPENSEARCH

# One package at a time, since the fault suite fills a small machine by itself.
run_tests() { go run ./internal/testenv/withservers go test -count=1 -p 1 "$@"; }

if [ "${1:-}" = bench-engines ]; then
  run_tests -tags servers -run '^$' -bench ImportTo -benchtime 1x ./internal/e2e/extensions
  exit
fi

# A tag adds tests to a package's ordinary ones, so these are picked out by name.
tagged=$(grep -rlx --include='*_test.go' --exclude-dir='.?*' '//go:build servers' .)
names=$(xargs sed -n 's/^func \(Test[A-Za-z0-9_]*\)(.*/\1/p' <<<"$tagged" | paste -sd '|' -)
packages=$(xargs -n1 dirname <<<"$tagged" | sort -u)

echo "Tests tagged servers, on MariaDB and Redis"
# shellcheck disable=SC2086 # one argument for each package
run_tests -tags servers -run "^($names)\$" $packages

export AFTERSAVE_TEST_MYSQLD=$mysqld AFTERSAVE_TEST_REDIS_SERVER=$valkey
echo "The ordinary suite, on MySQL and Valkey"
run_tests ./...
echo "Sentinel and Cluster, on Valkey"
run_tests -tags servers -run '^Test(Sentinel|Cluster)' ./internal/e2e/faults
