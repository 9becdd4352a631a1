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

// watch looks into the failures and silences of the suites while they run, so that a wrong
// attempt need not wait for their end. If one is the change's doing the verdict is early.
// Where failures are already known no others are looked into, so that the model hears of all that is left.
func (t *trial) watch(ctx context.Context, ahead *background) (err error) {
	if ahead == nil || t.Thorough {
		return nil
	}
	alarms, looked := maxAlarms, map[runners.Check]bool{}
	if t.opts.Merge != nil || t.isCorrection() || len(t.base.toFix) > 0 {
		alarms = 0
	}
	for err == nil && !t.gate.Early {
		failed := ahead.failed
		if alarms <= 0 {
			failed = nil
		}
		select {
		case <-ahead.suites.done:
			return nil
		case <-time.After(time.Second):
			err = t.refuseForHang(ctx, ahead, looked)
		case <-failed:
			var raised int
			raised, err = t.refuseForFailures(ctx, ahead)
			alarms -= raised
		}
	}
	return err
}

// refuseForFailures looks into what has failed in the long suites, and says in how many of them.
func (t *trial) refuseForFailures(ctx context.Context, ahead *background) (alarms int, err error) {
	select {
	case <-ahead.suites.done:
		return 0, nil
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
		if err = t.refuseFor(ctx, o); err != nil || t.gate.Early {
			break
		}
	}
	return alarms, err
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

// isCorrection reports whether the draft builds on one that had failures.
func (t *trial) isCorrection() bool { return t.Previous != nil && len(t.Previous.Steps) > 0 }
