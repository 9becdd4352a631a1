package fixer

import (
	"context"
	"maps"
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
	retaken := map[string]runners.Result{}
	r.base.retaken = retaken
	r.base.start(func() error {
		for _, j := range jobs {
			again, err := r.execute(ctx, Baseline, []job{j}, nil)
			if err == nil && again[0].Narrowed && anyPassed(j.scope.Tests, again[0]) { // it may fail only in company
				again, err = r.execute(ctx, Baseline, []job{{check: j.check}}, nil)
			}
			if err != nil {
				return err
			}
			if again[0].Status != runners.TimedOut && anyPassed(j.scope.Tests, again[0]) {
				retaken[j.check.Name] = again[0]
			}
		}
		return nil
	})
}

func anyPassed(tests []runners.Test, result runners.Result) bool {
	is := gate.Statuses(result)
	return slices.ContainsFunc(tests, func(t runners.Test) bool { return is[t.ID] == runners.Passed })
}

// dropFlukes waits for retake, and withdraws the findings that passed in it.
func (r *run) dropFlukes() error {
	if r.base.wait(); r.base.err != nil || r.base.retaken == nil {
		return r.base.err
	}
	flukes := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(r.base.retaken)) {
		again := r.base.retaken[name]
		for _, test := range r.testsToFix(r.base.results[name]) {
			if anyPassed([]runners.Test{test}, again) {
				flukes[testKey(name, test)] = true
				r.note("%s is flaky: it failed, and then passed with no change.", test.ID)
			}
		}
		r.base.results[name] = again
	}
	r.base.retaken = nil
	isFluke := func(step plan.Step) bool {
		return !slices.ContainsFunc(step.Keys, func(key string) bool { return !flukes[key] })
	}
	r.current.steps = slices.DeleteFunc(slices.Clone(r.current.steps), isFluke)
	r.findings = slices.DeleteFunc(r.findings, func(f *finding) bool {
		f.withdrawn = f.step != nil && isFluke(*f.step)
		return f.withdrawn
	})
	return nil
}
