// Package gate holds the rules that a change must pass: how its checks compare
// with the baseline's, and what it may do to the checks themselves. It runs
// nothing.
package gate

import (
	"slices"

	"poing/internal/diag"
	"poing/runners"
)

// Comparison is how one check's run on a change differs from its baseline.
type Comparison struct {
	New []diag.Diagnostic // failures that the baseline did not have
	Old []diag.Diagnostic // failures that it had too
	// Lost are tests that ran in the baseline and are now missing or skipped.
	Lost []runners.Test
	// Unproven are tests that the baseline did not have and that were skipped.
	Unproven []runners.Test
}

// Compare compares two runs of one check, test by test.
func Compare(before, after runners.Result) Comparison {
	var c Comparison
	known := Count(slices.Concat(Failures(before), before.Warnings))
	for _, d := range Failures(after) {
		if key := d.Key(); known[key] > 0 {
			known[key]--
			c.Old = append(c.Old, d)
		} else {
			c.New = append(c.New, d)
		}
	}
	was, is := Statuses(before), Statuses(after)
	for _, test := range before.Tests {
		if now := is[test.ID]; test.Status != runners.Skipped && now != runners.Passed && now != runners.Failed {
			c.Lost = append(c.Lost, test)
		}
	}
	for _, test := range after.Tests {
		if test.Status == runners.Skipped && was[test.ID] == "" {
			c.Unproven = append(c.Unproven, test)
		}
	}
	return c
}

// Failures returns the diagnostics that make a check fail. Warnings count only
// where there is nothing else to blame.
func Failures(r runners.Result) []diag.Diagnostic {
	if r.Status != runners.Failed && r.Status != runners.TimedOut {
		return nil
	}
	if errs := slices.DeleteFunc(slices.Clone(r.Diagnostics), func(d diag.Diagnostic) bool { return d.Severity == "warning" }); len(errs) > 0 {
		return errs
	}
	return r.Diagnostics
}

// FailsToBuild reports whether a run met a compile or import error.
func FailsToBuild(r runners.Result) bool {
	return slices.ContainsFunc(Failures(r), func(d diag.Diagnostic) bool { return d.Kind == diag.Compile })
}

// Proves reports whether a run is evidence for anything: it passed as a whole,
// or at least one of its tests did.
func Proves(r runners.Result) bool {
	return r.Status == runners.Passed || slices.ContainsFunc(r.Tests, func(t runners.Test) bool { return t.Status == runners.Passed })
}

// Count counts diagnostics by their keys.
func Count(diagnostics []diag.Diagnostic) map[string]int {
	counts := make(map[string]int, len(diagnostics))
	for _, d := range diagnostics {
		counts[d.Key()]++
	}
	return counts
}

// Statuses maps a run's test IDs to their statuses.
func Statuses(r runners.Result) map[string]runners.Status {
	statuses := make(map[string]runners.Status, len(r.Tests))
	for _, test := range r.Tests {
		statuses[test.ID] = test.Status
	}
	return statuses
}

// Key is the key of a test's failure.
func Key(check string, test runners.Test) string {
	return diag.Diagnostic{Check: check, Test: test.ID}.Key()
}

// FailedTests returns the tests that failed in a run.
func FailedTests(r runners.Result) []runners.Test {
	return slices.DeleteFunc(slices.Clone(r.Tests), func(t runners.Test) bool { return t.Status != runners.Failed })
}

// With returns those of tests that have a status in a run.
func With(status runners.Status, r runners.Result, tests []runners.Test) []runners.Test {
	is := Statuses(r)
	return slices.DeleteFunc(slices.Clone(tests), func(t runners.Test) bool { return is[t.ID] != status })
}

// Added returns the tests that passed after a change and that its baseline does not have.
func Added(before, after runners.Result) []runners.Test {
	return With("", before, With(runners.Passed, after, after.Tests))
}

// IDs lists the IDs of tests.
func IDs(tests []runners.Test) []string {
	ids := make([]string, len(tests))
	for i, test := range tests {
		ids[i] = test.ID
	}
	return ids
}

// filesOf lists the files of tests, or none if one is not known.
func filesOf(tests []runners.Test) (files []string) {
	for _, test := range tests {
		if test.File == "" {
			return nil
		}
		files = append(files, test.File)
	}
	return files
}
