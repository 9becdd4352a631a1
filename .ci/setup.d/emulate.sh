# An emulator of GitHub's REST API by other authors, as a second opinion on the
# stand-in. Later versions under this name are an unrelated package.
mkdir -p "$TOOLS/emulate"
npm install --prefix "$TOOLS/emulate" --no-audit --no-fund --ignore-scripts --save-exact emulate@0.12.2
