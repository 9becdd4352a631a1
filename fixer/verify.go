package fixer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"poing/internal/tree"

	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/fixer/plan"
	"poing/internal/brief"
	"poing/internal/diag"
	"poing/runners"
)

// verdict is what the gate made of a draft.
type verdict struct {
	draft
	gate.Ruling
	before, after map[string]runners.Result // by check; nil if none was run
	failing       map[string]int            // what fails now, by key; a lost test counts
	fresh, old    []diag.Diagnostic         // failures that the baseline lacks, and has
	early         bool                      // only the tests that failed last time were run
	untested      bool

	planner *plan.Planner // on the tree with the draft applied
	steps   []plan.Step   // what is left to repair
}

// passed reports whether the draft does no harm. It may still leave findings open.
func (v *verdict) passed() bool { return len(v.Refusals) == 0 && len(v.fresh) == 0 && !v.early }

// why says in a sentence why the draft did not pass.
func (v *verdict) why() string {
	reasons := slices.Clone(v.Refusals)
	if len(v.fresh) > 0 {
		reasons = append(reasons, "The change brings new failures: "+some(describeAll(v.fresh))+".")
	}
	return strings.Join(reasons, " ")
}

func describeAll(failures []diag.Diagnostic) []string {
	names := make([]string, len(failures))
	for i, d := range failures {
		if names[i] = d.Test; d.Test == "" {
			names[i] = strings.TrimPrefix(d.Path+": "+describe(d), ": ")
		}
	}
	return names
}

// verify puts a draft through the gate and leaves it applied. Unless thorough
// is set, it stops as soon as a test that failed last time fails again.
func (r *run) verify(ctx context.Context, d draft, thorough bool) (*verdict, error) {
	if err := r.adoptBaseline(ctx); err != nil {
		return nil, err
	}
	if err := r.base.wait(); err != nil {
		return nil, err
	}
	v := &verdict{draft: d}
	r.emit(Event{Phase: Editing, Done: true, Text: "edited " + some(tree.Paths(d.set.Changes())), Diff: patch.Diff(d.set.Changes())})
	err := r.judge(ctx, v, thorough)
	if void := new(*rewriteError); errors.As(err, void) && r.req.Destination != ToWorkTree {
		v.Refusals, err = append(v.Refusals, err.Error()+"."), nil
	}
	if err != nil {
		v.Refusals, r.refused = append(v.Refusals, err.Error()+"."), v
		return nil, err
	}
	if v.after != nil {
		if err := r.site.Workspace.Apply(v.set.Changes()); err != nil {
			return nil, err
		}
		r.replan(v)
		r.current = v
	}
	r.promote(v, false)
	if r.best != v {
		r.refused = v
	}
	r.emit(Event{Phase: Judging, Done: true, Text: v.headline(), Detail: v.why()})
	return v, nil
}

// salvage runs all the checks on a draft that mended some failures but was only
// tried on a few tests, once the model has nothing to add to it.
func (r *run) salvage(ctx context.Context) error {
	v := r.current
	if !v.early || len(v.fresh) > 0 || !r.gainsGround(v) || ctx.Err() != nil {
		return nil //nolint:nilerr // whoever ended the context reports that
	}
	_, err := r.verify(ctx, v.draft, true)
	return err
}

func (v *verdict) headline() string {
	switch {
	case len(v.Refusals) > 0 || len(v.fresh) > 0:
		return "refused: " + brief.Ends(v.why(), 200)
	case len(v.steps) > 0:
		return "still failing: " + describe(v.steps[0].Diagnostic)
	case v.untested:
		return "no test covers the change"
	}
	return "the gate passed"
}

// judge fills in v: first by reading the change, then by running the checks.
func (r *run) judge(ctx context.Context, v *verdict, thorough bool) error {
	checks := r.checksFor(v.set.Changes())
	if err := r.completeBaseline(ctx, checks); err != nil {
		return err
	}
	opaque := slices.ContainsFunc(checks, func(c runners.Check) bool {
		before := r.base.results[c.Name]
		return c.Kind == runners.Tests && len(gate.Failures(before)) > 0 && len(before.Tests) == 0
	})
	v.Ruling = r.rules().Judge(gate.Inspect(v.set.Changes(), r.suite.Checks(), opaque))
	if len(v.Refusals) > 0 {
		return nil
	}
	if err := r.cannotCheck(checks); err != nil {
		return err
	}
	if err := r.complete(ctx, v); err != nil || len(v.Refusals) > 0 {
		return err
	}
	if err := r.runChecks(ctx, v, checks, thorough); err != nil {
		return err
	}
	if err := r.dropRestlessNames(ctx, v); err != nil {
		return err
	}
	r.compare(v)
	if err := r.excuseFlaky(ctx, v); err != nil {
		return err
	}
	r.weigh(v)
	return nil
}

// checksFor returns the checks that cover changes or that report a finding.
func (r *run) checksFor(changes []patch.Change) []runners.Check {
	wanted := map[string]bool{}
	for _, check := range r.suite.Covering(tree.Paths(changes)) {
		wanted[check.Name] = true
	}
	keys := r.findingKeys()
	for name, result := range r.base.results {
		if slices.ContainsFunc(gate.Failures(result), func(d diag.Diagnostic) bool { return keys[d.Key()] != nil }) {
			wanted[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(r.suite.Checks()), func(c runners.Check) bool { return !wanted[c.Name] })
}

// findingKeys maps the key of each failure that has to go to its finding.
func (r *run) findingKeys() map[string]*finding {
	keys := map[string]*finding{}
	for _, f := range r.findings {
		if f.step != nil && f.declined == "" && !f.dropped {
			for _, key := range f.step.Keys {
				keys[key] = f
			}
		}
	}
	return keys
}

// testsToFix returns the failed tests of a run that are findings.
func (r *run) testsToFix(result runners.Result) []runners.Test {
	keys := r.findingKeys()
	return slices.DeleteFunc(failedTests(result), func(t runners.Test) bool { return keys[testKey(result.Check.Name, t)] == nil })
}

func testKey(check string, test runners.Test) string {
	return diag.Diagnostic{Check: check, Test: test.ID}.Key()
}

// runChecks fills in v.before and v.after.
func (r *run) runChecks(ctx context.Context, v *verdict, checks []runners.Check, thorough bool) error {
	changes := v.set.Changes()
	r.lastRun = changes
	before, after := map[string]runners.Result{}, map[string]runners.Result{}
	var jobs, narrowed []job
	for _, check := range checks {
		result := r.base.results[check.Name]
		before[check.Name] = result
		switch {
		case result.Status == runners.NotRun:
			v.Caveats = append(v.Caveats, fmt.Sprintf("%s was not run: %s", check.Name, result.Cause))
		case r.base.slow[check.Name]:
			narrowed = append(narrowed, job{check, runners.Scope{Near: tree.Paths(changes), Tests: r.testsToFix(result)}})
			jobs = append(jobs, narrowed[len(narrowed)-1])
		default:
			jobs = append(jobs, job{check: check})
		}
	}
	if len(narrowed) > 0 {
		results, err := r.executeOn(ctx, Baseline, nil, narrowed)
		if err != nil {
			return err
		}
		for _, result := range results {
			before[result.Check.Name] = result
		}
	}
	if !thorough {
		if err := r.retryFailed(ctx, v, after); err != nil {
			return err
		}
	}
	if !v.early {
		jobs = slices.DeleteFunc(jobs, func(j job) bool { return after[j.check.Name].Status != "" })
		results, err := r.executeOn(ctx, Verifying, changes, jobs)
		if err != nil {
			return err
		}
		for _, result := range results {
			after[result.Check.Name] = result
		}
	}
	v.before, v.after = before, after
	return nil
}

// retryFailed runs the tests that stood in the last draft's way. If one still
// fails the verdict is early; otherwise only whole runs are kept in after.
func (r *run) retryFailed(ctx context.Context, v *verdict, after map[string]runners.Result) error {
	blocking := map[string]bool{}
	for _, step := range r.current.steps {
		for _, key := range step.Keys {
			blocking[key] = true
		}
	}
	keys, known := r.findingKeys(), gate.Count(r.current.old)
	var jobs []job
	for _, check := range r.suite.Checks() {
		tests := slices.DeleteFunc(failedTests(r.current.after[check.Name]), func(t runners.Test) bool {
			key := testKey(check.Name, t)
			return !blocking[key] || known[key] > 0 && keys[key] == nil // declined since
		})
		if len(tests) > 0 {
			jobs = append(jobs, job{check, runners.Scope{Tests: tests}})
		}
	}
	results, err := r.executeOn(ctx, Verifying, v.set.Changes(), jobs)
	if err != nil {
		return err
	}
	for i, result := range results {
		now := gate.Statuses(result)
		stuck := slices.ContainsFunc(jobs[i].scope.Tests, func(t runners.Test) bool { return now[t.ID] == runners.Failed })
		if stuck || !result.Narrowed {
			after[result.Check.Name] = result
		}
		v.early = v.early || stuck && result.Narrowed
	}
	return nil
}

// replan orders what still stands between v and its findings.
func (r *run) replan(v *verdict) {
	keys := r.findingKeys()
	failures := slices.Clone(v.fresh)
	for _, d := range v.old {
		// Where nothing passes, any failure is in the way.
		if key := d.Key(); keys[key] != nil && v.failing[key] > r.base.inherited[key] || len(v.Refusals) > 0 && !gate.Proves(v.after[d.Check]) {
			failures = append(failures, d)
		}
	}
	v.planner = plan.New(r.site.Workspace)
	v.steps = v.planner.Steps(failures)
}
