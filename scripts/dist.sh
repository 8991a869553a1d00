#!/bin/sh
# Builds the release archives into dist/. One commit and one Go version give the same bytes. Needs git and GNU tar.
set -eu
cd "$(dirname "$0")/.."
version=${VERSION:-$(git describe --tags --always --dirty)}
out=${DIST:-dist}
export CGO_ENABLED=0 GOFLAGS='-trimpath -buildvcs=false' GOAMD64=v1 GOARM64=v8.0 LC_ALL=C
mkdir -p "$out"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# The licences of all that is linked in.
licences() {
	echo 'The Go standard library: Copyright The Go Authors, under the BSD licence that golang.org/x/sys has below.'
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/fpm | sort -u | while read -r module dir; do
		printf '\n===== %s\n\n' "$module"
		find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort | while read -r file; do cat "$file"; done
	done
	printf '\n===== uPlot\n\n'
	cat internal/server/web/pages/static/uplot/LICENSE
}

archives=''
for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
	export GOOS="${platform%/*}" GOARCH="${platform#*/}"
	name=fpm-$version-$GOOS-$GOARCH
	mkdir "$stage/$name"
	go build -ldflags "-s -w -X main.release=$version" -o "$stage/$name/fpm" ./cmd/fpm
	git ls-files -z LICENSE NOTICE README.md CHANGELOG.md docs examples | tar --null -T - -cf - | tar -C "$stage/$name" -xf -
	licences >"$stage/$name/THIRD_PARTY"
	tar -C "$stage" --sort=name --mtime="@$(git log -1 --format=%ct)" --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX --format=gnu -cf - "$name" |
		gzip -n >"$out/$name.tar.gz"
	archives="$archives $name.tar.gz"
done
cd "$out"
sha256sum $archives | tee SHA256SUMS
