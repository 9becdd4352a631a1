package fixer

import (
	"context"
	"errors"
	"slices"

	"poing/internal/tree"

	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/runners"
)

// maxCandidates bounds the tests that are named on a command line.
const maxCandidates = 100

// reproduce runs the change's test edits without its fix. A test that builds
// and fails there, and passed with the fix, shows the bug.
func (r *run) reproduce(ctx context.Context) error {
	v := r.best
	if !r.req.Reproduce || v.after == nil {
		return nil
	}
	tests := r.testEdits(v.draft)
	if len(tests) == 0 || patch.Diff(tests) == patch.Diff(v.set.Changes()) {
		return nil
	}
	var jobs []job
	for _, check := range r.suite.Checks() {
		if j, ok := reproductionJob(v, check, tree.Paths(tests)); ok {
			jobs = append(jobs, j)
		}
	}
	results, err := r.executeOn(ctx, Verifying, tests, jobs)
	if errors.As(err, new(*rewriteError)) {
		return nil
	} else if err != nil {
		return err
	}
	builds := true
	for _, result := range results {
		name := result.Check.Name
		builds = builds && !gate.FailsToBuild(result)
		switch was, is := gate.Statuses(v.before[name]), gate.Statuses(v.after[name]); {
		case gate.FailsToBuild(result):
		case len(is) == 0 && result.Status == runners.Failed:
			r.reproduction = append(r.reproduction, name)
		default:
			for _, test := range failedTests(result) {
				if is[test.ID] == runners.Passed && was[test.ID] != runners.Failed {
					r.reproduction = append(r.reproduction, test.ID)
				}
			}
		}
	}
	switch {
	case len(r.reproduction) > 0:
	case !builds:
		r.note("The new test does not build without the fix, so it does not count as a reproduction.")
	default:
		r.note("No new test was seen to fail without the fix.")
	}
	return nil
}

// testEdits returns the part of a draft that only adds or changes tests.
func (r *run) testEdits(d draft) []patch.Change {
	inSource := slices.DeleteFunc(slices.Clone(d.edits), func(e patch.Edit) bool { return !e.Test || gate.IsTestFile(e.Path) })
	set, _ := patch.NewSet(editable{r}).Apply(inSource) // refused if they build on the fix
	changes := set.Changes()
	for _, change := range d.set.Changes() {
		if gate.IsTestFile(change.Path) {
			changes = append(changes, change)
		}
	}
	return changes
}

// reproductionJob picks the tests of a check that the change added or may have altered.
func reproductionJob(v *verdict, check runners.Check, files []string) (job, bool) {
	before, after := v.before[check.Name], v.after[check.Name]
	if check.Kind != runners.Tests || !gate.Proves(after) || len(after.Tests) == 0 && before.Status != runners.Passed {
		return job{}, false
	}
	was := gate.Statuses(before)
	added := slices.DeleteFunc(slices.Clone(after.Tests), func(t runners.Test) bool { return t.Status != runners.Passed || was[t.ID] != "" })
	if len(added) == 0 || len(added) > maxCandidates {
		return job{check, runners.Scope{Near: files}}, true
	}
	return job{check, runners.Scope{Tests: added}}, true
}
