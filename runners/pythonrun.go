package runners

import (
	"slices"
	"strings"

	"poing/runners/report"
)

// pythonLaunch makes any Python that a command starts report its tests, and
// import the tree's packages in preference to installed copies.
func (x *execution) pythonLaunch(args []string) launch {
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
	l := launch{
		args:  args,
		files: map[string]string{"sitecustomize.py": hook("sitecustomize.py")},
		setup: []string{"export PYTHONPATH=" + quote(strings.Join(folders, ":")) + `"${PYTHONPATH:+:$PYTHONPATH}"`},
	}
	x.probePython(&l)
	return l
}

func runPythonTests(x *execution, args []string) error {
	l := x.pythonLaunch(args)
	l.parser = report.Log(x.log)
	if files, narrowed := x.testFiles([]string{".py"}, isPythonTest); narrowed {
		if len(files) == 0 {
			return nil
		}
		for i, file := range files {
			files[i] = x.root(file)
		}
		l.env = []string{"POING_ONLY=" + strings.Join(files, "\n")}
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
