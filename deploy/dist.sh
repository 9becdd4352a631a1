#!/usr/bin/env bash
# dist.sh VERSION [OS/ARCH...] fills dist/release with an archive for each
# target, a Debian package for each Linux one, and their checksums.
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."
version=${1:?usage: dist.sh VERSION [OS/ARCH...]}
shift
[ $# -gt 0 ] || set -- {linux,darwin}/{amd64,arm64}

fail() {
  echo "dist: $1" >&2
  exit 2
}
[[ $version =~ ^[A-Za-z0-9][A-Za-z0-9.+-]*$ ]] || fail "'$version' is not a version: write one such as v1.2.3"
for target; do
  [[ $target =~ ^(linux|darwin)/(amd64|arm64)$ ]] || fail "'$target' is not a target: write linux or darwin, then /amd64 or /arm64"
done
command -v dpkg-deb >/dev/null || fail "this needs dpkg-deb and GNU tar: run it on Debian or Ubuntu"
[[ $* != *linux* ]] || command -v micromamba >/dev/null || fail "this needs micromamba, to fetch the one that goes in the Linux packages"

# With the commit's time on every file, the same commit gives the same bytes.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/release"

build() {
  CGO_ENABLED=0 GOOS=${1%/*} GOARCH=${1#*/} go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$2" ./cmd/poing
}

# Only a binary for this machine can write the completions.
host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
build "$host" "$work/poing"
deploy/install.sh "$work/poing" "$work/prefix"

for target; do
  echo "packing $target" >&2
  name=poing_${version#v}_${target/\//_}
  cp -R "$work/prefix" "$work/$name"
  [ "$target" = "$host" ] || build "$target" "$work/$name/bin/poing"
  if [[ $target == linux/* ]]; then
    deploy/micromamba.sh "$work/$name" "${target#*/}"
    deploy/deb.sh "$work/$name" "${target#*/}" "$version" "$work/release"
    install -D -m 644 -t "$work/$name/share/poing" deploy/poing.{service,env,sysusers,apparmor}
  fi
  tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -czf "$work/release/$name.tar.gz" "$name"
done

(cd "$work/release" && sha256sum poing_* >SHA256SUMS)
mkdir -p dist
rm -rf dist/release
mv "$work/release" dist/release
ls -1 dist/release/*
