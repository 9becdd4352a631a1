package runners

import (
	"fmt"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/runners/coverage"
)

// probePython adds to a launch what gives the scope's Python files probes.
func (x *execution) probePython(l *launch) {
	var list strings.Builder
	first := 2
	for _, file := range x.covered(".py") {
		// Room for a probe in every few bytes of source, in steps that keep odd probes odd.
		end := first + 2*(len(x.repo.read("", file))/8+16)
		fmt.Fprintf(&list, "%d %d %s\n", first, end, strings.ReplaceAll(file, "\n", " "))
		first = end
	}
	if list.Len() > 0 {
		l.files["probed"], l.files["poing_cover.py"], l.files["poing_probes.py"] = list.String(), hook("poing_cover.py"), hook("poing_probes.py")
	}
}

// creditPython adds to the profile what the run's Python tests ran.
func (x *execution) creditPython() {
	files := x.covered(".py")
	if len(files) == 0 {
		return
	}
	run, working := x.outcomes(), false
	// Tests that fail have no bearing on what was loaded before them.
	loading := outcomes{passed: run.passed, failed: slices.ContainsFunc(x.report.Diagnostics, func(d diag.Diagnostic) bool { return d.Kind == diag.Compile })}
	x.readHits(x.folder, func(r coverage.Record) {
		working = working || r.Working
		test, known := run.tests[[2]string{strings.TrimPrefix(r.File, x.root("")+"/"), r.Name}]
		switch {
		case known && test.Status == Passed:
			x.hit(r.Hits, coverage.Passed, test.ID)
			x.hit(r.Loads, coverage.Passed, test.ID)
		case known:
			// A module is loaded once, so passing tests may have used what this one loaded.
			x.hit(r.Hits, x.creditOf(test), "")
			x.hit(r.Loads, min(run.credit(), coverage.Unknown), "")
		case x.locating:
		case r.Phase == coverage.Loading:
			x.hit(r.Hits, loading.credit(), "")
			x.hit(r.Loads, loading.credit(), "")
		default:
			x.hit(r.Hits, run.credit(), "")
			x.hit(r.Loads, run.credit(), "")
		}
	})
	for _, file := range files {
		if x.profile.MapUnloaded(file, x.repo.read("", file)); !working || x.endedEarly() != "" {
			x.profile.Unmeasured(file)
		}
	}
}
