package fixer

import (
	"context"
	"slices"
	"time"

	"poing/fixer/gate"
	"poing/fixer/plan"
	"poing/runners"
)

// quickSuite is the longest that a suite which cannot be narrowed may take, and still be run again.
const quickSuite = 15 * time.Second

// retake runs the failing tests again while the model thinks. One that failed
// by chance would be "fixed" by any edit at all.
func (r *run) retake(ctx context.Context) {
	if r.Model == nil || slices.ContainsFunc(r.current.steps, func(s plan.Step) bool { return len(s.Mechanical) > 0 }) {
		return
	}
	var jobs []job
	for _, check := range r.suite.Checks() {
		result := r.base.results[check.Name]
		if tests := r.testsToFix(result); result.Status == runners.Failed && len(tests) > 0 && len(tests) <= maxFlaky {
			jobs = append(jobs, job{check, runners.Scope{Tests: tests, OrNothing: result.Duration > quickSuite}})
		}
	}
	if len(jobs) == 0 {
		return
	}
	r.base.retaking = true
	r.base.start(func() error {
		for _, j := range jobs {
			again, err := r.execute(ctx, Baseline, []job{j}, nil)
			if err == nil && again[0].Narrowed && len(passing(j.scope.Tests, again[0])) > 0 { // it may fail only in company
				again, err = r.execute(ctx, Baseline, []job{{check: j.check}}, nil)
			}
			if err != nil {
				return err
			}
			for _, test := range passing(j.scope.Tests, again[0]) {
				r.base.flukes[testKey(j.check.Name, test)] = test.ID
			}
		}
		return nil
	})
}

// passing returns those of tests that passed in a run.
func passing(tests []runners.Test, result runners.Result) []runners.Test {
	is := gate.Statuses(result)
	return slices.DeleteFunc(slices.Clone(tests), func(t runners.Test) bool { return is[t.ID] != runners.Passed })
}

// fluke says why a finding's passing proves nothing, or "" if it does.
func (r *run) fluke(f *finding) string {
	if f.step == nil || slices.ContainsFunc(f.step.Keys, func(key string) bool { return r.base.flukes[key] == "" }) {
		return ""
	}
	return r.base.flukes[f.step.Keys[0]] + " failed and then passed with no change, so it is not known to be fixed: it is flaky, or needs what an earlier run left."
}
