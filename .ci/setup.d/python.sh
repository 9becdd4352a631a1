# An environment of its own, so that tests see the same Python tools everywhere.
python3 -m venv --clear "$TOOLS/python"
"$TOOLS/python/bin/pip" install -q 'pytest~=8.4' 'ruff~=0.14.0' 'mypy~=1.18.0' 'gdtoolkit~=4.5.0' 'setuptools<81'
for program in pytest ruff mypy gdlint gdformat; do
  ln -sf "$TOOLS/python/bin/$program" "$TOOLS/bin/"
done
# A link would make Python miss its environment.
rm -f "$TOOLS/bin/python3"
printf '#!/bin/sh\nexec "%s" "$@"\n' "$TOOLS/python/bin/python3" >"$TOOLS/bin/python3"
chmod +x "$TOOLS/bin/python3"
