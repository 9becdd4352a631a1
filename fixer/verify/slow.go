package verify

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/report"
)

// onlySlow tells a long suite from one with a test that hangs, by running the
// failed tests again for half as long: only a hang stops at the same test.
func (b *baseline) onlySlow(ctx context.Context, result runners.Result) (bool, error) {
	failed := gate.FailedTests(result)
	if len(failed) == 0 {
		// With nothing else to work on, the hang is what the user came for.
		return b.hasOtherWork(), nil
	}
	again, err := b.views.runOne(ctx, progress.Baseline, nil, order{result.Check, runners.Scope{Tests: failed, Timeout: b.views.limit(result.Check) / 2}})
	return err == nil && (again.Status != runners.TimedOut || !slices.Equal(gate.FailedTests(again), failed)), err
}

func (b *baseline) hasOtherWork() bool { return b.opts.HasRequest || b.opts.Failures != AllFailures }

// sample stands for the baseline of a suite that is known to be slow. It runs
// the tests that CI names and those nearest to the author's work, until ctx ends.
func (b *baseline) sample(ctx context.Context, check runners.Check) (runners.Result, error) {
	sum := runners.Result{Check: check, Status: runners.TimedOut, Cause: "it is known to take longer than " + b.views.limit(check).String()}
	if !b.views.suite.Splits(check) || b.opts.Failures == NoFailures || len(b.opts.Work) == 0 && b.opts.Log == "" {
		return sum, nil
	}
	ranked, err := b.views.nearestTests(ctx, b.views.tree(nil), check, b.opts.Work)
	if err != nil {
		return sum, err
	}
	var mu sync.Mutex
	named := func(file string) bool { return namesFile(b.opts.Log, file) }
	err = b.views.runBatches(ctx, progress.Baseline, nil, b.views.newBatches(order{check: check}, ranked, named), func(_ context.Context, _ order, result runners.Result) error {
		mu.Lock()
		defer mu.Unlock()
		if sum = runners.Join(sum, finished(result)); len(gate.FailedTests(finished(result))) > 0 && b.opts.Log != "" {
			return errEnough // CI has run the rest
		}
		return nil
	})
	return sum, err
}

// namesFile reports whether a log names a test file, by its path or as a module.
func namesFile(log, file string) bool {
	tail := path.Join(path.Base(path.Dir(file)), strings.TrimSuffix(path.Base(file), path.Ext(file)))
	return slices.ContainsFunc([]string{tail + path.Ext(file), strings.ReplaceAll(tail, "/", ".") + ".", path.Base(file) + ":"}, func(name string) bool {
		at := strings.Index(log, name)
		return at >= 0 && gate.Mentions(log[max(at-1, 0):at+len(name)], name)
	})
}

// runSelected fills in the run of a slow suite: the test files nearest to the
// change, for as long as there is time. It stops at a failure that is the change's doing.
func (t *trial) runSelected(ctx context.Context, run *gate.Run) error {
	check, changes := run.Before.Check, t.report.Changes
	q, began := t.base.inquiries[check.Name], time.Now()
	ranked, err := t.views.nearestTests(ctx, t.views.tree(changes), check, changes)
	if err != nil {
		return err
	}
	failing := slices.DeleteFunc(gate.FailedTests(run.Before), func(test runners.Test) bool { return !t.toFix(gate.Key(check.Name, test)) })
	needed := distinct(tree.Paths(changes), filesOf(failing))
	b := t.views.newBatches(t.whole(check), ranked, func(file string) bool { return slices.Contains(needed, file) })

	var mu sync.Mutex
	var before, after runners.Result
	var broken bool
	err = t.views.runBatches(ctx, progress.Verifying, changes, b, func(ctx context.Context, o order, result runners.Result) error {
		result, err := t.withHangs(ctx, result, b.grace())
		if err == nil {
			err = q.ask(ctx, nil, gate.With(runners.Passed, result, failing))
		}
		if err != nil {
			return err
		}
		old, err := q.before(ctx, changes, o.scope, result)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		before, after = runners.Join(before, old), runners.Join(after, result)
		if len(gate.Compare(old, result).New) > 0 && !t.Rules.Foreign {
			broken = true
			return errEnough
		}
		return nil
	})
	if skipped := q.existing(gate.With(runners.Skipped, after, after.Tests)); err == nil && !broken && len(skipped) > 0 {
		err = q.ask(ctx, nil, skipped)
		was := gate.Statuses(runners.Result{Tests: skipped})
		before = runners.Join(only(q.asked(), func(test runners.Test) bool { return was[test.ID] != "" }), before)
	}
	if err != nil {
		return err
	}
	if after.Status == "" { // it has no test files to choose from
		before, after = run.Before, runners.Result{Check: check, Status: runners.TimedOut, Cause: run.Before.Cause}
	}
	ran := filesOf(after.Tests)
	before.Duration, after.Duration, after.Narrowed = time.Since(began), time.Since(began), true
	run.Before, run.After, run.Of = before, after, len(ranked)
	run.Selected = slices.DeleteFunc(ranked, func(file string) bool { return !slices.Contains(ran, file) })
	if !broken && len(b.rest) == 0 && time.Since(began) < b.budget/2 { // it is no longer slow
		t.views.keep(check, roster{})
	}
	return nil
}

// withHangs takes out of a batch that was stopped what only its limit brought.
// A test that was still running stays a failure if it ends in time on the
// untouched tree, and again does not with the change.
func (t *trial) withHangs(ctx context.Context, batch runners.Result, limit time.Duration) (runners.Result, error) {
	if batch.Status != runners.TimedOut {
		return batch, nil
	}
	o := order{batch.Check, runners.Scope{OrNothing: true, Timeout: limit / 2}}
	for _, d := range batch.Diagnostics {
		if at := slices.Index(gate.IDs(batch.Tests), d.Test); at >= 0 && d.Rule == report.RuleUnfinished {
			o.scope.Tests = append(o.scope.Tests, batch.Tests[at])
		}
	}
	ended := finished(batch)
	if ended.Status, ended.Cause, ended.EndedEarly = runners.Passed, "", ""; len(ended.Diagnostics) > 0 {
		ended.Status = runners.Failed
	} else if len(ended.Tests) == 0 {
		ended.Status = runners.NoTests
	}
	if len(o.scope.Tests) == 0 {
		return ended, nil
	}
	before, err := t.views.runOne(ctx, progress.Baseline, nil, o)
	if err != nil || before.Status == runners.TimedOut {
		return ended, err
	}
	o.scope.Timeout = limit
	again, err := t.views.runOne(ctx, progress.Verifying, t.report.Changes, o)
	if again.Status == runners.TimedOut {
		again.Status, again.EndedEarly = runners.Failed, ""
		again.Diagnostics = slices.DeleteFunc(again.Diagnostics, func(d diag.Diagnostic) bool { return d.Test == "" })
	}
	return runners.Join(ended, again), err
}

// runNearSlow fills in the run of a slow suite that cannot be split, with the tests that its tool finds near the change.
func (t *trial) runNearSlow(ctx context.Context, run *gate.Run) (err error) {
	o := t.whole(run.Before.Check)
	o.scope.Near = tree.Paths(t.report.Changes)
	o.scope.Tests = slices.DeleteFunc(gate.FailedTests(run.Before), func(test runners.Test) bool { return !t.toFix(gate.Key(o.check.Name, test)) })
	if run.Before, err = t.views.runOne(ctx, progress.Baseline, nil, order{o.check, runners.Scope{Near: o.scope.Near, Tests: o.scope.Tests}}); err == nil {
		run.After, err = t.views.runOne(ctx, progress.Verifying, t.report.Changes, o)
	}
	return err
}
