package verify

import (
	"context"
	"maps"
	"slices"
	"time"

	"poing/fixer/gate"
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
// Where failures are already known the suite runs to its end, so that the model hears of all that is left.
func (t *trial) watch(ctx context.Context, ahead *background) error {
	if ahead == nil || !t.mayWatch() || len(t.base.toFix) > 0 {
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
			was := gate.Statuses(run.Before)
			failed = slices.DeleteFunc(failed, func(test runners.Test) bool { return was[test.ID] == runners.Failed })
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

// refuseFor gives an early verdict if one of the tests of o fails twice more, as excuseFlaky would ask.
// The untouched tree is asked both times, since the machine is crowded.
func (t *trial) refuseFor(ctx context.Context, o order) (err error) {
	seen := map[string]int{}
	for _, test := range o.scope.Tests {
		seen[gate.Key(o.check.Name, test)]++
	}
	var found gate.Run
	for range 2 {
		if found, err = t.confirm(ctx, o, seen); err != nil || !found.Ran() {
			return err
		}
		again := gate.Count(gate.Compare(found.Before, found.After).New)
		maps.DeleteFunc(seen, func(key string, _ int) bool { return again[key] == 0 })
	}
	run := t.runOf(o.check)
	run.Before, run.After, t.gate.Early = found.Before, found.After, true
	return nil
}

// mayWatch is as much of watch's condition as is known before the baseline ends.
func (t *trial) mayWatch() bool { return !t.Thorough && t.opts.Merge == nil && !t.isCorrection() }

// isCorrection reports whether the draft builds on one that had failures.
func (t *trial) isCorrection() bool { return t.Previous != nil && len(t.Previous.Steps) > 0 }
