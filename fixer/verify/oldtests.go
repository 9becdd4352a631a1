package verify

import (
	"context"
	"slices"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/diag"
	"poing/internal/lang"
	"poing/internal/tree"
	"poing/runners"
)

// runOldSettings runs the checks on the change, less its edits to their settings.
func (t *trial) runOldSettings(ctx context.Context) error {
	var edited []string
	for _, act := range t.gate.Acts {
		if t.gate.Rules.OldSettingsJudge(act) {
			edited = append(edited, act.Path)
		}
	}
	if len(edited) == 0 || !t.stands() {
		return nil
	}
	var orders []order
	for _, run := range t.gate.Runs {
		if o := (order{check: run.After.Check}); run.Ran() && !run.Partial {
			o.scope = sameTests(run)
			orders = append(orders, o)
		}
	}
	old := slices.DeleteFunc(slices.Clone(t.own), func(c tree.Change) bool { return slices.Contains(edited, c.Path) })
	// A manifest holds settings too, but the code needs the dependencies that it has now.
	results, err := t.views.runWith(ctx, progress.Verifying, t.report.Changes, t.opts.Merge.under(old), orders)
	for _, result := range results {
		t.runOf(result.Check).OldSettings = result
	}
	return err
}

// runOldTests runs the changed code under the settings, and the tests, as they were.
func (t *trial) runOldTests(ctx context.Context) error {
	if err := t.runOldSettings(ctx); err != nil {
		return err
	}
	var edited []string
	for _, act := range t.gate.Acts {
		if act.OnTests() && !t.gate.Rules.FixesError(act, t.gate.Runs) {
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
	for i := 0; i < len(results) && err == nil; i++ {
		t.runOf(results[i].Check).OldTests, err = t.lessLonely(ctx, orders[i], results[i])
	}
	for _, c := range added {
		if len(edited) == 0 {
			t.gate.Acts = append(t.gate.Acts, gate.Act{Kind: gate.Edits, Path: c.Path, What: "changes what other tests do, in " + c.Path})
		}
	}
	return err
}

// lessLonely leaves out of a narrowed run of the old tests those that fail for want of the others, edited or not.
func (t *trial) lessLonely(ctx context.Context, o order, old runners.Result) (runners.Result, error) {
	if !old.Narrowed || len(gate.With(runners.Passed, t.runOf(o.check).After, gate.FailedTests(old))) == 0 {
		return old, nil
	}
	control, err := t.views.runOne(ctx, progress.Verifying, t.report.Changes, o)
	// One that fails there for another reason may still hide the old failure.
	return only(old, func(test runners.Test) bool {
		return messageOf(control, test) == "" || messageOf(control, test) != messageOf(old, test)
	}), err
}

// messageOf returns what a test failed with in a run, or "".
func messageOf(r runners.Result, test runners.Test) string {
	if at := slices.IndexFunc(r.Diagnostics, func(d diag.Diagnostic) bool { return d.Test == test.ID }); at >= 0 {
		return r.Diagnostics[at].Message
	}
	return ""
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
	if !holdTests(edited, run.Before) {
		o.scope = sameTests(run)
	}
	return o, true
}

// sameTests is the scope of a run, which for a slow suite is not all of it.
func sameTests(run gate.Run) runners.Scope {
	switch {
	case !run.Slow:
		return runners.Scope{}
	case len(run.Selected) > 0:
		return runners.Scope{Tests: run.After.Tests}
	}
	return runners.Scope{Near: run.Reaches}
}

// holdTests reports whether each of files has a test of a run. One that has
// none is a helper or a fixture, and may serve any test.
func holdTests(files []string, r runners.Result) bool {
	return !slices.ContainsFunc(files, func(file string) bool {
		return !slices.ContainsFunc(r.Tests, func(test runners.Test) bool { return test.File == file })
	})
}
