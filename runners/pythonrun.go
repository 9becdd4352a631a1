package runners

import (
	_ "embed"
	"slices"
	"strings"

	"poing/runners/report"
)

//go:embed hooks/sitecustomize.py
var pythonHook string

// pythonLaunch makes any Python that a command starts report its tests, and
// import the tree's packages in preference to installed copies.
func (j *job) pythonLaunch(args []string) launch {
	folders := []string{j.scratch("")}
	if own := j.suite.owner(python{}, j.check.Dir); own != nil {
		for _, p := range j.suite.projects {
			if p == own || p.chain == own.chain && slices.Contains(own.needs, p.name) {
				for _, dir := range p.imports {
					folders = append(folders, j.root(dir))
				}
			}
		}
	}
	return launch{
		args:  args,
		hook:  hook{"sitecustomize.py", pythonHook},
		setup: []string{"export PYTHONPATH=" + quote(strings.Join(folders, ":")) + `"${PYTHONPATH:+:$PYTHONPATH}"`},
	}
}

func runPythonTests(j *job, args []string) error {
	l := j.pythonLaunch(args)
	l.parser = report.Log(j.log)
	if files, narrowed := j.testFiles([]string{".py"}, isPythonTest); narrowed {
		if len(files) == 0 {
			return nil
		}
		for i, file := range files {
			files[i] = j.root(file)
		}
		l.env = []string{"POING_ONLY=" + strings.Join(files, "\n")}
	}
	return j.exec(l)
}

func runRuff(j *job, args []string) error {
	args = without(args, "--fix-only", "--diff", "--add-noqa", "--output-format=", "--output-file=", "-o=")
	args = append(args, "--no-fix", "--no-fix-only", "--extend-exclude=.venv,venv,node_modules", "--output-format=json", quote("--output-file="+j.scratch("ruff.json")))
	return j.exec(launch{args: args, collect: j.readOwnReports})
}

func runMypy(j *job, args []string) error {
	if j.check.step.split == 1 && !hasFlag(args, "--python-executable=", "--no-site-packages") {
		// A mypy from outside the project's environment would not see its packages.
		args = append(args, `--python-executable="$(command -v python3)"`)
	}
	return j.exec(launch{args: append(args, "--no-pretty", "--show-column-numbers", "--show-error-codes", "--hide-error-context")})
}
