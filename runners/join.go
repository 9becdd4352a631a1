package runners

import (
	"cmp"
	"maps"
	"slices"

	"poing/internal/diag"
)

// Join makes one result of two runs of parts of a check, on one tree. Where both
// ran a test, the first stands. The first may be the zero Result.
func Join(a, b Result) Result {
	if a.Status == "" {
		return b
	}
	worse := []Status{NoTests, Passed, Failed, TimedOut, NotRun}
	if slices.Index(worse, b.Status) > slices.Index(worse, a.Status) {
		a.Status, a.Cause, a.Output = b.Status, b.Cause, b.Output
	}
	ran, reported := map[string]bool{}, map[string]bool{}
	for _, test := range a.Tests {
		ran[test.ID] = true
	}
	for _, d := range a.Diagnostics {
		reported[d.Key()] = true
	}
	a.Tests = slices.Concat(a.Tests, slices.DeleteFunc(slices.Clone(b.Tests), func(t Test) bool { return ran[t.ID] }))
	a.Diagnostics = slices.Concat(a.Diagnostics, slices.DeleteFunc(slices.Clone(b.Diagnostics), func(d diag.Diagnostic) bool { return ran[d.Test] || reported[d.Key()] }))
	a.Duration, a.EndedEarly, a.Printed = a.Duration+b.Duration, cmp.Or(a.EndedEarly, b.EndedEarly), a.Printed || b.Printed
	a.Narrowed, a.Coverage = a.Narrowed && b.Narrowed, joinCoverage(a.Coverage, b.Coverage)
	return a
}

func joinCoverage(a, b map[string][]Line) map[string][]Line {
	if len(a) == 0 {
		return b
	}
	joined := maps.Clone(a)
	for file, more := range b {
		lines := map[int]Line{}
		for _, line := range slices.Concat(a[file], more) {
			if known := lines[line.Number]; !known.Ran {
				line.Unknown = !line.Ran && (line.Unknown || known.Unknown)
				lines[line.Number] = line
			}
		}
		joined[file] = slices.SortedFunc(maps.Values(lines), func(x, y Line) int { return x.Number - y.Number })
	}
	return joined
}
