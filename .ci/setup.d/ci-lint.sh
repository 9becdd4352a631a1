conda lint golangci-lint=2.12.2
ln -sf "$TOOLS/lint/bin/golangci-lint" "$TOOLS/bin/"
