package fixer

import (
	"context"
	"fmt"
	"slices"

	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/internal/diag"
	"poing/runners"
)

const (
	flakyReruns = 3
	// A test that fails one run in three shows within this many 98 times in 100.
	untouchedReruns = 10
	// More failures than this at once are not chance.
	maxFlaky = 5
)

// excuseFlaky clears v's new failures if each is an old test that either passes
// every rerun or also fails on the untouched tree.
func (r *run) excuseFlaky(ctx context.Context, v *verdict) error {
	if v.early || len(v.Refusals) > 0 || len(v.fresh) > maxFlaky {
		return nil
	}
	var jobs []job
	for _, d := range v.fresh {
		before := v.before[d.Check]
		at := slices.IndexFunc(before.Tests, func(t runners.Test) bool { return t.ID == d.Test && t.Status == runners.Passed })
		switch {
		case d.Kind != diag.Test || v.after[d.Check].Status == runners.TimedOut:
			return nil
		case at >= 0:
			jobs = append(jobs, job{before.Check, runners.Scope{Tests: before.Tests[at : at+1]}})
		case len(before.Tests) == 0 && before.Status == runners.Passed:
			jobs = append(jobs, job{check: before.Check})
		default:
			return nil // an added test has to pass
		}
	}
	// A crash that took other tests with it is not excused by its own rerun.
	for _, j := range jobs {
		if len(gate.Compare(v.before[j.check.Name], v.after[j.check.Name]).Lost) > 0 {
			return nil
		}
	}
	var notes []string
	for i, j := range jobs {
		why, err := r.flakiness(ctx, v, j)
		if why == "" || err != nil {
			return err
		}
		notes = append(notes, fmt.Sprintf("%s is flaky: it failed once with the change, and %s.", describeAll(v.fresh)[i], why))
	}
	v.fresh, v.Notes = nil, append(v.Notes, notes...)
	return nil
}

// flakiness reruns one failure, and says why it is excused, or "" if it is not.
func (r *run) flakiness(ctx context.Context, v *verdict, j job) (string, error) {
	passes, fails := 0, 0
	for passes+fails < flakyReruns && (passes > 0 || fails < 2) {
		failed, err := r.fails(ctx, Verifying, v.set.Changes(), j)
		if err != nil {
			return "", err
		}
		if failed {
			fails++
		} else {
			passes++
		}
	}
	tries := untouchedReruns
	switch {
	case fails == 0:
		// Alone it passes; that says nothing if the change broke it only in company.
		if len(j.scope.Tests) > 0 {
			company, err := r.executeOn(ctx, Verifying, v.set.Changes(), []job{{check: j.check}})
			if err != nil {
				return "", err
			}
			if gate.Statuses(company[0])[j.scope.Tests[0].ID] != runners.Passed {
				break
			}
		}
		return fmt.Sprintf("passed %d reruns", flakyReruns), nil
	case passes == 0 && r.base.stored[j.check.Name]:
		tries = 1
	case passes == 0:
		return "", nil
	}
	for range tries {
		if failed, err := r.fails(ctx, Baseline, nil, j); failed || err != nil {
			return "fails without it too", err
		}
	}
	return "", nil
}

func (r *run) fails(ctx context.Context, phase Phase, changes []patch.Change, j job) (bool, error) {
	results, err := r.executeOn(ctx, phase, changes, []job{j})
	if err != nil {
		return false, err
	}
	if len(j.scope.Tests) == 0 {
		return results[0].Status != runners.Passed, nil
	}
	status := gate.Statuses(results[0])[j.scope.Tests[0].ID]
	// A test that gave no result excuses nothing, on either tree.
	return status == runners.Failed || status != runners.Passed && changes != nil, nil
}

// dropRestlessNames takes out of v's baseline the passed tests whose names, made
// of the time or a random value, do not come again on the untouched tree either.
func (r *run) dropRestlessNames(ctx context.Context, v *verdict) error {
	for name, after := range v.after {
		before := v.before[name]
		if v.early || after.Narrowed || len(after.Tests) < len(before.Tests) {
			continue
		}
		is := gate.Statuses(after)
		lost := slices.DeleteFunc(slices.Clone(before.Tests), func(t runners.Test) bool { return t.Status != runners.Passed || is[t.ID] != "" })
		lost = gate.WithoutRenumbered(lost, before, after, v.set.Changes())
		if _, unexplained := gate.Removals(lost, v.set.Changes()); len(unexplained) == 0 {
			continue
		}
		again, err := r.executeOn(ctx, Baseline, nil, []job{{check: before.Check}})
		if err != nil {
			return err
		}
		steady := gate.Statuses(again[0])
		kept := slices.DeleteFunc(slices.Clone(before.Tests), func(t runners.Test) bool { return t.Status == runners.Passed && steady[t.ID] == "" })
		if n := len(before.Tests) - len(kept); n > 0 && len(again[0].Tests) >= len(before.Tests) {
			v.Notes = append(v.Notes, fmt.Sprintf("%s names %d of its tests anew in each run, so they could only be counted.", name, n))
			before.Tests = kept
			v.before[name] = before
		}
	}
	return nil
}
