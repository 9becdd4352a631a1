package verify

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"poing/fixer/evidence"
	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/diag"
	"poing/internal/lang"
	"poing/internal/tree"
	"poing/runners"
)

// trial is one change on its way through the gate.
type trial struct {
	*Verifier
	Candidate
	own    []tree.Change // the proposer's; the report's Changes also hold any merge
	live   []string      // the changed files, less those in which only comments or documents changed
	tests  gate.TestFiles
	gate   gate.Case
	report *Report
	// crowded says that the change's checks shared the machine with others.
	crowded bool
	// cutShort lists the slow suites that stopped at a failure, and toTheEnd forbids that.
	cutShort []runners.Check
	toTheEnd bool
}

func (v *Verifier) newTrial(c Candidate, own []tree.Change) *trial {
	t := &trial{Verifier: v, Candidate: c, own: own, report: &Report{Changes: v.opts.Merge.under(own)}}
	for _, change := range t.report.Changes {
		if !evidence.IsInert(change) {
			t.live = append(t.live, change.Path)
		}
	}
	return t
}

// run fills in the report: first by reading the change, then by running the checks.
func (t *trial) run(ctx context.Context) error {
	if err := t.opts.Merge.resolved(t.own); err != nil {
		return err
	}
	checks := t.views.suite.Covering(tree.Paths(t.report.Changes))
	t.base.giveWay(checks, t.report.Changes, t.Rules.Foreign)
	ahead := t.startAhead(ctx, checks)
	defer ahead.stop()
	if refused, err := t.tryNear(ctx, checks, ahead); refused || err != nil {
		return err
	}
	if err := t.base.wait(); err != nil {
		return err
	}
	checks = t.withFailing(checks)
	if err := t.base.extend(ctx, checks); err != nil {
		return err
	}
	if err := t.base.inheritHidden(ctx, checks); err != nil {
		return err
	}
	t.read(checks)
	if refusals := t.gate.Rules.Refusals(t.gate.Acts); len(refusals) > 0 && !t.Rules.Foreign {
		t.report.Refusals = refusals
		return nil
	}
	if err := t.needsACheck(ctx, checks); err != nil {
		return err
	}
	if err := t.runChecks(ctx, checks, ahead); err != nil {
		return err
	}
	// Each of these costs runs, so none is made for a change that has failed already.
	for _, step := range []func(context.Context) error{t.alignNames, t.recheckBaseline, t.excuseFlaky, t.resumeSelected, t.runNear, t.runOldTests, t.checkSyntax} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	t.conclude()
	return nil
}

// needsACheck returns a [*CannotCheckError] if the change needs checks and the
// repository has none that runs. If it has others, the change is handed over.
func (t *trial) needsACheck(ctx context.Context, checks []runners.Check) error {
	if t.base.cannotCheck(slices.DeleteFunc(slices.Clone(checks), func(c runners.Check) bool { return len(t.reached(c)) == 0 })) == nil {
		return nil
	}
	if err := t.base.extend(ctx, t.Checks()); err != nil {
		return err
	}
	return t.base.cannotCheck(t.Checks())
}

// withFailing adds to checks those that report a failure to fix.
func (t *trial) withFailing(checks []runners.Check) []runners.Check {
	return slices.DeleteFunc(slices.Clone(t.views.suite.Checks()), func(c runners.Check) bool {
		return !slices.Contains(checks, c) && !slices.ContainsFunc(t.base.toFix, func(d diag.Diagnostic) bool { return d.Check == c.Name && t.toFix(d.Key()) })
	})
}

func (t *trial) toFix(key string) bool { return t.base.wanted[key] && !t.Ignore[key] }

// reached lists the changed code that a check compiles, loads or lints.
func (t *trial) reached(check runners.Check) []string {
	return slices.DeleteFunc(slices.Clone(t.live), func(file string) bool { return !t.views.suite.Reaches(check, file) })
}

// read finds what the change does to the checks.
func (t *trial) read(checks []runners.Check) {
	if t.Previous != nil {
		for _, step := range t.Previous.Steps {
			if len(step.Mechanical) > 0 {
				t.errors = append(t.errors, step.Diagnostic)
			}
		}
	}
	t.gate = gate.Case{Changes: t.report.Changes, Rules: t.Rules, Runs: t.base.runs(), Inherited: t.base.inherited}
	t.gate.Rules.Errors = slices.Concat(t.base.errors, t.errors)
	var results []runners.Result
	for _, run := range t.gate.Runs {
		results = append(results, run.Before)
	}
	t.tests = gate.NewTestFiles(t.views.tree(nil), results...)
	opaque := slices.ContainsFunc(results, func(r runners.Result) bool {
		return slices.Contains(checks, r.Check) && r.Check.Kind == runners.Tests && len(gate.Failures(r)) > 0 && (len(r.Tests) == 0 || r.Printed)
	})
	t.gate.Acts = t.opts.Merge.inspect(t.own, gate.Context{Checks: t.views.suite.Checks(), Tests: t.tests, Tree: t.views.tree(nil), Opaque: opaque})
}

// whole is the order that verifies a change under a check, and measures what ran.
func (t *trial) whole(check runners.Check) order {
	o := order{check: check}
	if check.Kind == runners.Tests {
		o.scope.Cover = slices.DeleteFunc(t.reached(check), func(file string) bool {
			return lang.Of(file) == nil || !slices.ContainsFunc(t.own, func(c tree.Change) bool { return c.Path == file && c.After.Exists })
		})
	}
	return o
}

// runChecks fills in the runs on the change.
func (t *trial) runChecks(ctx context.Context, checks []runners.Check, ahead *background) error {
	if !t.Thorough {
		if err := t.retryFailed(ctx, ahead != nil); err != nil || t.gate.Early {
			return err
		}
	}
	var orders []order
	var slow []*gate.Run
	for i := range t.gate.Runs {
		run := &t.gate.Runs[i]
		o := t.whole(run.Before.Check)
		if !slices.Contains(checks, o.check) {
			continue
		}
		switch run.Reaches = t.reached(o.check); {
		case run.Before.Status == runners.NotRun, run.Ran():
		case run.Slow:
			slow = append(slow, run)
		default:
			orders = append(orders, o)
		}
	}
	for _, run := range slow {
		ahead.drop(run.Before.Check)
	}
	for _, run := range slow {
		part := t.runNearSlow
		if t.views.suite.Splits(run.Before.Check) {
			part = t.runSelected
		}
		if err := part(ctx, run); err != nil {
			return err
		}
	}
	return t.runWhole(ctx, orders, ahead)
}

// runWhole fills in the runs of orders, and the untouched side of each run that has none.
func (t *trial) runWhole(ctx context.Context, orders []order, ahead *background) error {
	beside, stop := context.WithCancel(ctx)
	defer stop()
	var foreseeing errgroup.Group
	for _, o := range orders {
		if q := t.base.inquiries[o.check.Name]; q != nil {
			foreseeing.Go(func() error {
				return t.views.cores.use(beside, true, func() error { return q.foresee(beside, t.report.Changes) })
			})
		}
	}
	if err := t.watch(ctx, ahead); err != nil || t.gate.Early {
		stop()
		_ = foreseeing.Wait() // no longer needed
		return err
	}
	if err := foreseeing.Wait(); err != nil {
		return err
	}
	results, err := ahead.orRun(ctx, t.views, t.report.Changes, orders)
	for _, result := range results {
		t.runOf(result.Check).After = result
	}
	for i := 0; i < len(t.gate.Runs) && err == nil; i++ {
		err = t.inquire(ctx, &t.gate.Runs[i])
	}
	return err
}

func (t *trial) runOf(check runners.Check) *gate.Run {
	return &t.gate.Runs[slices.IndexFunc(t.gate.Runs, func(run gate.Run) bool { return run.Before.Check.Name == check.Name })]
}

// retryFailed runs the tests that stood in the last draft's way. If one still
// fails the verdict is early; otherwise only whole runs are kept.
func (t *trial) retryFailed(ctx context.Context, wholeIsRunning bool) error {
	if t.Previous == nil {
		return nil
	}
	blocking, old := map[string]bool{}, gate.Count(t.Previous.Old)
	for _, step := range t.Previous.Steps {
		for _, key := range step.Keys {
			blocking[key] = old[key] == 0 || t.toFix(key) // unless it was declined since
		}
	}
	var orders []order
	for _, run := range t.Previous.Runs {
		o := t.whole(run.After.Check)
		o.scope.Tests = slices.DeleteFunc(gate.FailedTests(run.After), func(test runners.Test) bool { return !blocking[gate.Key(o.check.Name, test)] })
		if run.Slow && hangs(run.After) {
			o.scope.Patience = t.opts.Config.SelectTestsAfter / 4
		}
		if whole, known := t.base.duration(o.check); wholeIsRunning && !run.Slow && known && whole < longSuite {
			continue // that will say as much as soon, if it has the cores
		}
		if wholeIsRunning && !run.Slow && run.After.Status == runners.TimedOut { // the watch on that will see a hang sooner
			o.scope.Tests = gate.With(runners.Failed, finished(run.After), o.scope.Tests)
		}
		if o.scope.OrNothing = wholeIsRunning || run.Slow; len(o.scope.Tests) > 0 {
			orders = append(orders, o)
		}
	}
	results, err := t.views.run(ctx, progress.Verifying, t.report.Changes, orders)
	if err != nil {
		return err
	}
	for i, result := range results {
		stuck, err := t.isStuck(ctx, orders[i], result)
		if err != nil {
			return err
		}
		if stuck || !result.Narrowed && !orders[i].scope.OrNothing {
			t.runOf(result.Check).After = result
		}
		t.gate.Early = t.gate.Early || stuck && result.Narrowed
	}
	return nil
}

// isStuck reports whether some of the tests of o still fail, and not only because they ran without the others.
func (t *trial) isStuck(ctx context.Context, o order, result runners.Result) (bool, error) {
	failed := gate.With(runners.Failed, result, o.scope.Tests)
	if len(failed) == 0 || !result.Narrowed || len(gate.With(runners.Passed, t.runOf(o.check).Before, failed)) < len(failed) {
		return len(failed) > 0, nil
	}
	o.scope.Cover = nil
	before, err := t.views.runOne(ctx, progress.Baseline, nil, o)
	return len(gate.With(runners.Failed, before, failed)) < len(failed), err
}

// stands reports whether the change has passed so far, or has to be judged in full whatever it does.
func (t *trial) stands() bool { return t.Rules.Foreign || gate.Judge(t.gate).Passed() }

// runNear asks a suite that ends early whether the tests near the change get to their end.
func (t *trial) runNear(ctx context.Context) error {
	for i, run := range t.gate.Runs {
		if run.After.EndedEarly == "" || run.Slow || len(run.Reaches) == 0 || !t.stands() {
			continue
		}
		o := order{run.After.Check, runners.Scope{Near: run.Reaches, OrNothing: true}}
		after, err := t.views.runOne(ctx, progress.Verifying, t.report.Changes, o)
		if err != nil {
			return err
		}
		if after.EndedEarly != "" || !gate.Proves(after) {
			continue
		}
		before, err := t.views.runOne(ctx, progress.Baseline, nil, o)
		if err != nil {
			return err
		}
		t.gate.Runs[i].NearEnded = true
		t.gate.Runs = append(t.gate.Runs, gate.Run{Before: before, After: after, Partial: true})
	}
	return nil
}

// conclude asks the gate, and orders what still stands between the change and its findings.
func (t *trial) conclude() {
	r, found := t.report, t.report.Verdict
	r.Verdict, r.Ran, r.Errors = gate.Judge(t.gate), true, t.gate.Rules.Errors
	r.Runs = slices.DeleteFunc(t.gate.Runs, func(run gate.Run) bool { return run.Partial })
	r.Add(found)
	for key, n := range t.base.inherited {
		r.Failing[key] -= n
	}
	r.Caveats, r.Notes = append(r.Caveats, t.views.caveats(r.Changes)...), append(r.Notes, t.base.notes...)

	failures := slices.Clone(r.New)
	for _, run := range r.Runs {
		if gate.FailsToBuild(run.Before) { // the first errors hid the others
			t.errors = append(t.errors, slices.DeleteFunc(gate.Compare(run.Before, run.After).New, func(d diag.Diagnostic) bool { return d.Kind == diag.Test })...)
		}
	}
	for _, d := range r.Old {
		// Where nothing passes, any failure is in the way.
		if key := d.Key(); t.toFix(key) && r.Failing[key] > 0 || len(r.Refusals) > 0 && !gate.Proves(t.runOf(runners.Check{Name: d.Check}).After) {
			failures = append(failures, d)
		}
	}
	r.Planner, r.Steps = t.plan(r.Changes, failures, nil)
	for _, run := range r.Runs {
		if run.Asked != nil && r.Passed() { // no baseline has renewed its roster
			t.views.remember(r.Changes, run.After)
		}
	}
	if r.Passed() || t.Rules.Foreign {
		r.tests = gate.OnlyTests(t.own, t.tests)
		r.code = tree.Compose(tree.Reverse(r.tests), t.own)
		r.Spans = evidence.Read(r.code, r.tests, r.Runs)
	}
}
