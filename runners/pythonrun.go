package runners

import (
	"slices"
	"strings"

	"poing/runners/report"
)

// prepareScript makes any Python that a command starts report its tests, and
// import the tree's packages in preference to installed copies.
func (python) prepareScript(x *execution, l *launch) {
	folders := []string{x.scratch("")}
	if own := x.suite.owner(python{}, x.check.Dir); own != nil {
		for _, p := range x.suite.projects {
			if p == own || p.chain == own.chain && slices.Contains(own.needs, p.name) {
				for _, dir := range p.imports {
					folders = append(folders, x.root(dir))
				}
			}
		}
	}
	l.files["sitecustomize.py"], l.files["poing_bytecode.py"] = hook("sitecustomize.py"), PythonCompiler()
	l.setup = append(l.setup, "export PYTHONPATH="+quote(strings.Join(folders, ":"))+`"${PYTHONPATH:+:$PYTHONPATH}"`)
	x.probePython(l)
}

// PythonCompiler returns a program that compiles the project in its working folder for the runs of its tests.
func PythonCompiler() string { return hook("poing_bytecode.py") }

func runPythonTests(x *execution, args []string) error {
	l := launch{args: args, files: map[string]string{}, parser: report.Log(x.log)}
	python{}.prepareScript(x, &l)
	if !x.narrowHook(&l, []string{".py"}, isPythonTest) || !x.narrowPython(&l) {
		return nil
	}
	err := x.exec(l)
	x.creditPython()
	return err
}

func runRuff(x *execution, args []string) error {
	args = without(args, "--fix-only", "--diff", "--add-noqa", "--output-format=", "--output-file=", "-o=")
	args = append(args, "--no-fix", "--no-fix-only", "--extend-exclude=.venv,venv,node_modules", "--output-format=json", quote("--output-file="+x.scratch("ruff.json")))
	return x.exec(launch{args: args, collect: x.readOwnReports})
}

func runMypy(x *execution, args []string) error {
	if x.check.step.split == 1 && !hasFlag(args, "--python-executable=", "--no-site-packages") {
		// A mypy from outside the project's environment would not see its packages.
		args = append(args, `--python-executable="$(command -v python3)"`)
	}
	return x.exec(launch{args: append(args, "--no-pretty", "--show-column-numbers", "--show-error-codes", "--hide-error-context")})
}
