package verify

import (
	"context"
	"slices"
	"time"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/runners"
)

const (
	// maxAlarms is how many times a running suite's failures are looked into before its end.
	maxAlarms = 2
	// settle is the wait for the failures that follow a first one, which the model should hear of too.
	settle = 300 * time.Millisecond
)

// watch looks into the failures of the long suites while they run, so that a wrong
// attempt need not wait for their end. If one is the change's doing the verdict is early.
// A correction is not watched: the model then hears of all that is left.
func (t *trial) watch(ctx context.Context, ahead *background) error {
	if ahead == nil || t.Thorough || t.opts.Merge != nil || t.isCorrection() {
		return nil
	}
	for alarms := 0; alarms < maxAlarms; {
		select {
		case <-ahead.suites.done:
			return nil
		case <-ahead.failed:
		}
		select {
		case <-ahead.suites.done:
			return nil
		case <-time.After(settle):
		}
		for check, failed := range ahead.takeFailures() {
			run := t.runOf(check)
			failed = slices.DeleteFunc(failed, func(test runners.Test) bool {
				return len(gate.With(runners.Failed, run.Before, []runners.Test{test})) > 0
			})
			if len(failed) == 0 || run.Slow || run.Before.Duration < longSuite {
				continue
			}
			alarms++
			o := order{check, runners.Scope{Tests: failed[:min(len(failed), maxCandidates)], OrNothing: true, Fresh: true, Timeout: lookLimit(run.Before.Duration)}}
			if err := t.refuseFor(ctx, o); err != nil || t.gate.Early {
				return err
			}
		}
	}
	return nil
}

// refuseFor gives an early verdict if the tests of o fail twice more, as excuseFlaky would ask of them, and only with the change.
func (t *trial) refuseFor(ctx context.Context, o order) error {
	found, err := t.confirm(ctx, o)
	if err != nil || !found.Ran() {
		return err
	}
	again, err := t.views.runOne(ctx, progress.Verifying, t.report.Changes, o)
	if again = finished(again); err == nil && len(gate.Compare(found.Before, again).New) > 0 {
		run := t.runOf(o.check)
		run.Before, run.After, t.gate.Early = found.Before, again, true
	}
	return err
}

// isCorrection reports whether the draft builds on one that had failures.
func (t *trial) isCorrection() bool { return t.Previous != nil && len(t.Previous.Steps) > 0 }
