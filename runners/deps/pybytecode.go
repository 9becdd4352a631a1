package deps

import "poing/runners"

// compile keeps the bytecode that each run would otherwise make anew: the project's, that of the installed packages,
// which only pip makes by itself, and pytest's own of its plugins. pytest starts in an empty folder, so it loads no test.
func (p *python) compile(sh shell) error {
	sh.try("sh", "-c", `python=$1/bin/python3
"$python" -I -m compileall -qq -j0 -x '/tests?/' "$1/lib"
(cd "$(mktemp -d)" && "$python" -m pytest -q --collect-only -p no:cacheprovider)
"$python" -I -c "$2"`, "sh", p.venv, runners.PythonCompiler())
	return nil
}
