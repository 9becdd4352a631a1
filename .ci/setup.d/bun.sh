conda bun bun=1.3
ln -sf "$TOOLS/bun/bin/bun" "$TOOLS/bin/"
