#!/usr/bin/env bash
# Builds the released commit and writes sqlite.zip and mysql.zip with it, for upgrade_test.go.
# The archives are checked in: run this only after changing the scenario in upgrade_generate_test.go.
# Needs git, MariaDB (with mariadb-dump) and Redis.
set -euo pipefail
cd "$(dirname "$0")/../../../.."
release_commit=0b288ee
build_directory=$(mktemp -d)
trap 'rm -r "$build_directory"' EXIT

git archive "$release_commit" | tar -x -C "$build_directory"
go -C "$build_directory" build -o aftersave .
AFTERSAVE_RELEASE_BINARY=$build_directory/aftersave go run ./internal/testenv/withservers \
  go test -count=1 -tags releasefixture -run '^TestGenerateReleaseFixture$' ./internal/e2e
