package verify

import (
	"context"
	"fmt"
	"slices"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners"
)

const (
	flakyReruns = 3
	// A test that fails one run in three shows within this many 98 times in 100.
	untouchedReruns = 10
	// More failures than this at once are not chance.
	maxFlaky = 5
)

var passedReruns = fmt.Sprintf("passed %d reruns", flakyReruns)

// excuseFlaky excuses the new failures if each is an old test that either passes
// every rerun or also fails on the untouched tree.
func (t *trial) excuseFlaky(ctx context.Context) error {
	verdict := gate.Judge(t.gate)
	if verdict.Early || len(verdict.New) > maxFlaky || len(verdict.Refusals) > 0 && !t.Rules.Foreign {
		return nil
	}
	var orders []order
	for _, d := range verdict.New {
		run := t.runOf(runners.Check{Name: d.Check})
		at := slices.IndexFunc(run.Before.Tests, func(test runners.Test) bool { return test.ID == d.Test && test.Status == runners.Passed })
		switch o := (order{run.Before.Check, runners.Scope{Fresh: true}}); {
		// A crash that took other tests with it is not excused by its own rerun.
		case d.Kind != diag.Test || run.After.Status == runners.TimedOut || run.Slow && hangs(run.After) || run.After.EndedEarly != "" && run.Before.EndedEarly == "":
			return nil
		case at >= 0:
			o.scope.Tests = run.Before.Tests[at : at+1]
			fallthrough
		case len(run.Before.Tests) == 0 && run.Before.Status == runners.Passed:
			orders = append(orders, o)
		default:
			return nil // an added test has to pass
		}
	}
	flaky, notes := map[string]bool{}, []string{}
	for i, o := range orders {
		why, passed, err := t.flakiness(ctx, o)
		if why == "" || err != nil {
			return err
		}
		if flaky[verdict.New[i].Key()] = true; passed {
			countAsPassed(&t.runOf(o.check).After, verdict.New[i].Test)
		}
		note := "%s is flaky: it failed once with the change, and %s."
		if why == passedReruns && (t.crowded || t.runOf(o.check).Slow) {
			note = "%s failed once, while other tests shared the machine, and then %s."
		}
		notes = append(notes, fmt.Sprintf(note, gate.Names(verdict.New)[i], why))
	}
	t.gate.Flaky, t.report.Notes = flaky, append(t.report.Notes, notes...)
	return nil
}

// flakiness reruns one failure, and says why it is excused, or "" if it is not.
// passed says that it was seen to pass with the change.
func (t *trial) flakiness(ctx context.Context, o order) (why string, passed bool, err error) {
	passes, fails := 0, 0
	for passes+fails < flakyReruns && (passes > 0 || fails < 2) {
		failed, err := t.fails(ctx, t.report.Changes, o)
		if err != nil {
			return "", false, err
		}
		if failed {
			fails++
		} else {
			passes++
		}
	}
	switch {
	case fails == 0:
		// Alone it passes; that says nothing if the change broke it only in company.
		if len(o.scope.Tests) > 0 {
			company, err := t.views.runOne(ctx, progress.Verifying, t.report.Changes, t.base.company(o.check, o.scope.Tests))
			if err != nil {
				return "", false, err
			}
			if len(gate.With(runners.Passed, company, o.scope.Tests)) == 0 {
				break
			}
		}
		return passedReruns, true, nil
	case passes == 0 && t.base.stored[o.check.Name]:
		why, err := t.alwaysFails(ctx, o)
		return why, false, err
	case passes == 0:
		return "", false, nil
	}
	for range untouchedReruns {
		if failed, err := t.fails(ctx, nil, o); failed || err != nil {
			return "fails without it too", true, err
		}
	}
	return "", false, nil
}

// alwaysFails excuses a test that has broken by itself since its baseline was stored.
func (t *trial) alwaysFails(ctx context.Context, o order) (string, error) {
	for range flakyReruns {
		if failed, err := t.fails(ctx, nil, o); !failed || err != nil {
			return "", err
		}
	}
	if len(o.scope.Tests) > 0 { // it may fail alone only for want of the others
		company, err := t.views.runOne(ctx, progress.Baseline, nil, t.base.company(o.check, o.scope.Tests))
		if err != nil || len(gate.With(runners.Failed, company, o.scope.Tests)) == 0 {
			return "", err
		}
	}
	return "now fails without it too", nil
}

// fails runs one test. One that gives no result excuses nothing, on either tree.
func (t *trial) fails(ctx context.Context, changes []tree.Change, o order) (bool, error) {
	phase := progress.Verifying
	if changes == nil {
		phase = progress.Baseline
	}
	result, err := t.views.runOne(ctx, phase, changes, o)
	if len(o.scope.Tests) == 0 {
		return result.Status != runners.Passed, err
	}
	status := gate.Statuses(result)[o.scope.Tests[0].ID]
	return status == runners.Failed || status != runners.Passed && changes != nil, err
}

// alignNames pairs up the tests whose names differ from run to run.
func (t *trial) alignNames(ctx context.Context) error {
	for i, run := range t.gate.Runs {
		if t.gate.Early || run.After.Narrowed || !gate.Renames(run.Before, run.After, t.report.Changes, t.gate.Acts) {
			continue
		}
		again, err := t.views.runOne(ctx, progress.Baseline, nil, order{run.Before.Check, runners.Scope{Fresh: true}})
		if err != nil {
			return err
		}
		var n int
		if t.gate.Runs[i].After, n = gate.Align(run.Before, again, run.After); n > 0 {
			t.report.Notes = append(t.report.Notes, fmt.Sprintf("%s names %d of its tests anew in each run, so they could only be counted.", again.Check.Name, n))
		}
	}
	return nil
}
