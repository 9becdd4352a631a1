package verify

import (
	"context"
	"slices"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/lang"
	"poing/internal/tree"
	"poing/runners"
)

// runOldTests runs the changed code under the tests as they were.
func (t *trial) runOldTests(ctx context.Context) error {
	var edited []string
	for _, act := range t.gate.Acts {
		if act.OnTests() && !t.gate.Rules.FixesError(act) {
			edited = append(edited, act.Path)
		}
	}
	// A new test file has no business in making an old test pass.
	added := slices.DeleteFunc(slices.Clone(t.own), func(c tree.Change) bool { return c.Before.Exists || !lang.NamedAsTest(c.Path) })
	if len(edited)+len(added) == 0 || t.opts.Merge != nil || !t.stands() {
		return nil
	}
	old := gate.WithOldTests(t.own, t.tests)
	if len(tree.Compose(tree.Reverse(t.own), old)) == 0 {
		return nil
	}
	var orders []order
	for _, run := range t.gate.Runs {
		if o, ok := t.oldTestsOrder(run, edited); ok {
			orders = append(orders, o)
		}
	}
	results, err := t.views.run(ctx, progress.Verifying, old, orders)
	for _, result := range results {
		t.runOf(result.Check).OldTests = result
	}
	for _, c := range added {
		if len(edited) == 0 {
			t.gate.Acts = append(t.gate.Acts, gate.Act{Kind: gate.Edits, Path: c.Path, What: "changes what other tests do, in " + c.Path})
		}
	}
	return err
}

// oldTestsOrder picks the tests of a check that edits to some files can bear on.
func (t *trial) oldTestsOrder(run gate.Run, edited []string) (order, bool) {
	o := order{run.After.Check, runners.Scope{Near: edited, Tests: gate.With(runners.Passed, run.After, gate.FailedTests(run.Before))}}
	if !run.Ran() || run.Partial || o.check.Kind != runners.Tests {
		return o, false
	}
	if !slices.Contains(t.views.suite.Covering(edited), o.check) {
		o.scope.Near = nil
		return o, len(o.scope.Tests) > 0
	}
	// A helper or a fixture may serve any test.
	if !run.Slow && slices.ContainsFunc(edited, func(file string) bool {
		return !slices.ContainsFunc(run.Before.Tests, func(test runners.Test) bool { return test.File == file })
	}) {
		o.scope = runners.Scope{}
	}
	return o, true
}
