# actionlint checks the Action and its example workflow, and their scripts through shellcheck.
conda actionlint actionlint=1.7.12 shellcheck=0.11.0
ln -sf "$TOOLS/actionlint/bin/actionlint" "$TOOLS/actionlint/bin/shellcheck" "$TOOLS/bin/"
