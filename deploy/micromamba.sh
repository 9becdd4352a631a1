#!/usr/bin/env bash
# micromamba.sh PREFIX ARCH puts conda-forge's micromamba for Linux on ARCH, and
# its licences, where a poing in PREFIX/bin finds it. It needs a micromamba itself.
set -euo pipefail
umask 022
prefix=$1
platform=linux-64
[ "$2" = amd64 ] || platform=linux-aarch64
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

MAMBA_ROOT_PREFIX=$work/root CONDA_PKGS_DIRS=$work/pkgs micromamba create --yes --quiet --no-deps --always-copy \
  --platform "$platform" --override-channels --channel conda-forge --prefix "$work/env" micromamba=2.9.0 >&2
install -D -m 755 -t "$prefix/lib/poing" "$work/env/bin/micromamba"
find "$work/pkgs" -path '*/info/licenses/*' -type f -exec install -D -m 644 -t "$prefix/share/doc/poing/micromamba" {} +
