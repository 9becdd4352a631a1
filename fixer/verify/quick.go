package verify

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/diag"
	"poing/runners"
	"poing/runners/report"
)

const (
	// quickWait is how long a baseline may still take before its suite counts as long.
	quickWait = time.Second
	// longSuite is how long a known suite must take for a first look to pay.
	longSuite = 5 * time.Second
	// minQuickLimit is the time for that look. A long suite allows an eighth of its own.
	minQuickLimit = 3 * time.Second
	// nearestFunctions is how many single tests that look starts with.
	nearestFunctions = 12
)

// tryNear runs the tests near the change before a long suite has had its say,
// so that a wrong attempt costs seconds. It can only refuse: it reports whether
// it saw a failure twice that the untouched tree does not have.
func (t *trial) tryNear(ctx context.Context, checks []runners.Check, ahead *background) (bool, error) {
	if ahead != nil {
		defer ahead.looked()
	}
	if t.Thorough || t.opts.Merge != nil || ahead == nil && !t.base.ended() {
		return false, nil
	}
	hasRoster := slices.ContainsFunc(checks, func(c runners.Check) bool { return c.Kind == runners.Tests && t.base.spares[c.Name] != nil })
	if !hasRoster {
		select {
		case <-t.base.done:
		case <-time.After(quickWait):
		}
	}
	if t.base.ended() && len(t.base.toFix) > 0 || t.isCorrection() && (t.base.ended() || hasRoster) {
		return false, nil // there are better tests to start with
	}
	look, cancel := ahead.until(ctx)
	defer cancel()
	for _, check := range checks {
		whole, known := t.base.duration(check)
		o := order{check, runners.Scope{Near: t.reached(check), OrNothing: true, Timeout: lookLimit(whole)}}
		if check.Kind != runners.Tests || len(o.scope.Near) == 0 || t.base.knownSlow(check) || known && whole < longSuite {
			continue
		}
		switch run, err := t.lookNear(look, o); {
		case look.Err() != nil: // the whole suite has got there first
			return false, ctx.Err()
		case err != nil:
			return false, err
		case run.Ran():
			t.concludeEarly(run)
			return true, nil
		}
	}
	return false, nil
}

// lookNear is failsNear for the nearest tests, and then for the nearest files,
// within the time of o. Each has its own run, since a runner keeps its own order.
func (t *trial) lookNear(ctx context.Context, o order) (gate.Run, error) {
	if !t.views.suite.Splits(o.check) {
		return t.failsNear(ctx, o)
	}
	ranking, err := t.views.nearestTests(ctx, t.views.tree(t.report.Changes), o.check, t.report.Changes)
	if err != nil {
		return gate.Run{}, err
	}
	var tests []runners.Test
	// Only an old test can show whether it runs without its neighbours.
	for _, test := range ranking.Functions(t.views.tree(nil), nearestFunctions) {
		tests = append(tests, runners.Test{File: test.File, Name: test.Name})
	}
	scopes := []runners.Scope{{Tests: tests}}
	for _, file := range ranking.Files[:min(len(ranking.Files), firstBatch)] {
		scopes = append(scopes, runners.Scope{Files: []string{file}})
	}
	end := time.Now().Add(o.scope.Timeout)
	for _, scope := range scopes {
		if scope.OrNothing, scope.Timeout = true, time.Until(end); len(scope.Tests)+len(scope.Files) == 0 || scope.Timeout < o.scope.Timeout/4 {
			continue
		}
		if run, err := t.failsNear(ctx, order{o.check, scope}); err != nil || run.Ran() {
			return run, err
		}
	}
	return gate.Run{}, nil
}

// failsNear returns a run in which the change breaks something, or the zero Run.
func (t *trial) failsNear(ctx context.Context, o order) (gate.Run, error) {
	first, err := t.views.runOne(ctx, progress.Verifying, t.report.Changes, o)
	if first = finished(first); err != nil || len(gate.Failures(first)) == 0 {
		return gate.Run{}, err
	}
	if failed := gate.FailedTests(first); len(failed) > 0 {
		o.scope.Near, o.scope.Files, o.scope.Tests = nil, nil, failed[:min(len(failed), maxCandidates)]
	}
	return t.confirm(ctx, o, gate.Count(gate.Failures(first)))
}

// confirm runs o on both trees. It returns a run in which the change again brings a failure that has been seen, or the zero Run.
func (t *trial) confirm(ctx context.Context, o order, seen map[string]int) (gate.Run, error) {
	o.scope.Fresh, o.scope.Timeout = true, max(o.scope.Timeout, minQuickLimit)
	before, after, err := t.onBothTrees(ctx, o)
	sound := slices.Contains([]runners.Status{runners.Passed, runners.Failed, runners.NoTests}, before.Status) && !gate.FailsToBuild(before)
	if after = finished(after); err != nil || !sound || !slices.ContainsFunc(gate.Compare(before, after).New, func(d diag.Diagnostic) bool { return seen[d.Key()] > 0 }) {
		return gate.Run{}, err
	}
	return gate.Run{Before: before, After: after}, nil
}

// onBothTrees runs o with and without the change, side by side.
func (t *trial) onBothTrees(ctx context.Context, o order) (before, after runners.Result, err error) {
	old := o
	old.scope.Tests, old.scope.Files = existing(t.views.tree(nil), o.scope.Tests), existingFiles(t.views.tree(nil), o.scope.Files)
	before = runners.Result{Check: o.check, Status: runners.Passed} // where all are new
	group, ctx := errgroup.WithContext(ctx)
	if len(old.scope.Tests)+len(old.scope.Files)+len(old.scope.Near) > 0 {
		group.Go(func() (err error) {
			before, err = t.views.runOne(ctx, progress.Baseline, nil, old)
			return err
		})
	}
	group.Go(func() (err error) {
		after, err = t.views.runOne(ctx, progress.Verifying, t.report.Changes, o)
		return err
	})
	err = group.Wait()
	return before, after, err
}

// lookLimit is the time for a few tests of a suite that takes so long whole.
func lookLimit(whole time.Duration) time.Duration { return max(minQuickLimit, whole/8) }

// finished leaves out of a run the failures that only its time limit brought.
func finished(r runners.Result) runners.Result {
	if r.Status != runners.TimedOut {
		return r
	}
	r.Diagnostics = slices.DeleteFunc(slices.Clone(r.Diagnostics), func(d diag.Diagnostic) bool {
		return d.Test == "" && d.Kind != diag.Compile || d.Rule == report.RuleUnfinished
	})
	r.Tests = slices.DeleteFunc(slices.Clone(r.Tests), func(test runners.Test) bool {
		return test.Status == runners.Failed && !slices.ContainsFunc(r.Diagnostics, func(d diag.Diagnostic) bool { return d.Test == test.ID })
	})
	return r
}

// concludeEarly reports what tryNear saw. The baseline may still be running, so it is left alone.
func (t *trial) concludeEarly(run gate.Run) {
	r := t.report
	r.Ran, r.Runs, r.Provisional = true, []gate.Run{run}, true
	r.Verdict = gate.Judge(gate.Case{Changes: r.Changes, Runs: r.Runs, Early: true})
	r.Planner, r.Steps = t.plan(r.Changes, r.New, nil)
}
