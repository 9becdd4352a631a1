package runners

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"poing/internal/lazy"
)

func (python) testFilter(*Suite, *check) func(string) bool { return isPythonTest }

// skipList matches what a script puts into a set that is named for skipping.
var skipList = lazy.Regexp(`SKIP\w*(?: = |\S*\.add)[({\[]([^)}\]]*)`)

// labels names the apps of the scope's files for a runtests.py like Django's,
// which would otherwise set all of them up. It leaves out those that it skips.
func (x *execution) labels() (labels []string, takesThem bool) {
	step := x.check.step
	script := join(step.dir, unquote(step.words[step.split-1]))
	source := x.repo.read("", script)
	if path.Base(script) != "runtests.py" || !strings.Contains(source, "test_labels") || !strings.Contains(source, `nargs="*"`) || !onlyFlags(x.check.args()) {
		return nil, false
	}
	skipped := strings.Join(captures(skipList(), source), " ")
	files, _ := x.testFiles([]string{".py"}, isPythonTest)
	for _, file := range files {
		app, _, _ := strings.Cut(below(file, parent(script)), "/")
		if x.repo.has(join(parent(script), app, "__init__.py")) && !strings.Contains(skipped, `"`+app+`"`) {
			labels = append(labels, quote(app))
		}
	}
	return slices.Compact(labels), true
}

// narrowPython tells the runner what the scope asks for within its files, and reports whether anything is left to run.
func (x *execution) narrowPython(l *launch) bool {
	if x.narrowed {
		labels, takesThem := x.labels()
		if l.args = append(l.args, labels...); takesThem && len(labels) == 0 {
			return false
		}
	}
	if x.scope.StopAfter > 0 {
		l.env = append(l.env, fmt.Sprintf("POING_STOP_AFTER=%f", x.scope.StopAfter.Seconds()))
	}
	if len(x.scope.Files) > 0 { // more batches may follow in this view
		l.env = append(l.env, "POING_BYTECODE="+path.Join(x.session.Scratch().Path, "bytecode"))
	}
	// The search for a fault needs a failing test's neighbours too.
	if !x.narrowed || x.locating || len(x.scope.Near) > 0 {
		return true
	}
	var lines []string
	for _, test := range x.scope.Tests {
		function, _, _ := strings.Cut(test.Name, "[") // a table's rows may be named anew in each run
		if !slices.Contains(x.scope.Files, test.File) {
			lines = append(lines, x.root(test.File)+"\t"+function)
		}
	}
	l.files["tests"] = strings.Join(lines, "\n")
	l.env = append(l.env, "POING_TESTS="+x.scratch("tests"))
	return true
}
