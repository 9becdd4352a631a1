#!/usr/bin/env bash
# install.sh BINARY PREFIX installs poing and its shell completions.
set -euo pipefail
umask 022
binary=${1:?usage: install.sh BINARY PREFIX} prefix=${2:?usage: install.sh BINARY PREFIX}

mkdir -p "$prefix"/{bin,share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}}
install -m 755 "$binary" "$prefix/bin/poing"
"$binary" completion bash >"$prefix/share/bash-completion/completions/poing"
"$binary" completion zsh >"$prefix/share/zsh/site-functions/_poing"
"$binary" completion fish >"$prefix/share/fish/vendor_completions.d/poing.fish"
