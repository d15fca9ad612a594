#!/usr/bin/env bash
# Builds release archives and their checksums into dist/.
# Usage: scripts/dist.sh [OS/ARCH ...]   (by default Linux and macOS, on amd64 and arm64)
set -euo pipefail
cd "$(dirname "$0")/.."

version=${VERSION:-$(git describe --tags --long --always --dirty --abbrev=12)}
if [ $# -eq 0 ]; then
	set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
	rm -rf dist
fi
mkdir -p dist
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# copy_licences SOURCE TARGET copies the licence files at the top of SOURCE.
copy_licences() {
	mkdir -p "$2"
	find "$1/" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'patents*' \) \
		! -name '*.go' -exec install -m 644 {} "$2" \;
	if [ -z "$(ls "$2")" ]; then
		echo "no licence file in $1" >&2
		exit 1
	fi
}

for target in "$@"; do
	export CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/}
	name=aftersave_${version}_${GOOS}_${GOARCH}
	directory=$stage/$name
	go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$directory/aftersave" .

	cp -R README.md CHANGELOG.md CONTRIBUTING.md LICENSE THIRD_PARTY_NOTICES.md docs "$directory"
	mkdir "$directory/deploy"
	cp deploy/* "$directory/deploy" # not deploy/.env, which holds a password
	copy_licences "$(go env GOROOT)" "$directory/licenses/go"
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' . | sort -u |
		while read -r module source; do
			copy_licences "$source" "$directory/licenses/$module"
		done

	tar -C "$stage" -czf "dist/$name.tar.gz" "$name"
	echo "dist/$name.tar.gz"
done

cd dist
shasum -a 256 ./*.tar.gz | sed 's| \./| |' >SHA256SUMS
