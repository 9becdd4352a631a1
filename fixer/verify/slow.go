package verify

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/tree"
	"poing/runners"
)

// onlySlow tells a long suite from one with a test that hangs, by running the
// failed tests again for half as long: only a hang stops at the same test.
func (b *baseline) onlySlow(ctx context.Context, result runners.Result) (bool, error) {
	if b.views.patience(result.Check) > 0 && b.views.limit(result.Check) < b.opts.Config.TestTimeout {
		return true, nil // it was not given the time to show a hang
	}
	failed := gate.FailedTests(result)
	if len(failed) == 0 {
		// With nothing else to work on, the hang is what the user came for.
		return b.hasOtherWork(), nil
	}
	again, err := b.views.runOne(ctx, progress.Baseline, nil, order{result.Check, runners.Scope{Tests: failed, Timeout: b.opts.Config.TestTimeout / 2}})
	return err == nil && (again.Status != runners.TimedOut || !slices.Equal(gate.FailedTests(again), failed)), err
}

func (v *views) tooSlow(check runners.Check) string {
	return "it takes longer than " + v.limit(check).String()
}

func (b *baseline) hasOtherWork() bool { return b.opts.HasRequest || b.opts.Failures != AllFailures }

// sample stands for the baseline of a suite that is known to be slow. It runs
// the tests that CI names and those nearest to the author's work, until ctx ends.
func (b *baseline) sample(ctx context.Context, check runners.Check) (runners.Result, error) {
	sum := runners.Result{Check: check, Status: runners.TimedOut, Cause: b.views.tooSlow(check)}
	if !b.views.suite.Splits(check) || b.opts.Failures == NoFailures || len(b.opts.Work) == 0 && b.opts.Log == "" {
		return sum, nil
	}
	ranked, err := b.views.nearestTests(ctx, b.views.tree(nil), check, b.opts.Work)
	if err != nil {
		return sum, err
	}
	var mu sync.Mutex
	named := func(file string) bool { return namesFile(b.opts.Log, file) }
	err = b.views.runBatches(ctx, progress.Baseline, nil, b.views.newBatches(order{check: check}, ranked.Files, named), func(_ context.Context, _ order, result runners.Result) error {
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
