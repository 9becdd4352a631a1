package runners

import (
	"fmt"
	"slices"
	"strings"
)

func (python) testFilter(*Suite, *check) func(string) bool { return isPythonTest }

// narrowPython tells the hook what the scope asks for within the files that it runs.
func (x *execution) narrowPython(l *launch) {
	if x.scope.StopAfter > 0 {
		l.env = append(l.env, fmt.Sprintf("POING_STOP_AFTER=%f", x.scope.StopAfter.Seconds()))
	}
	// The search for a fault needs a failing test's neighbours too.
	if !x.narrowed || x.locating || len(x.scope.Near) > 0 || len(x.scope.Tests) > maxNarrowed {
		return
	}
	var lines []string
	for _, test := range x.scope.Tests {
		function, _, _ := strings.Cut(test.Name, "[") // a table's rows may be named anew in each run
		if !slices.Contains(x.scope.Files, test.File) {
			lines = append(lines, x.root(test.File)+"\t"+function)
		}
	}
	l.env = append(l.env, "POING_TESTS="+strings.Join(lines, "\n"))
}
