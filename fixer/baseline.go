package fixer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/gate"
	"poing/fixer/plan"
	"poing/internal/brief"
	"poing/internal/diag"
	"poing/runners"
	"poing/runners/report"
)

// ErrCannotCheck means that the repository has checks and none could run.
var ErrCannotCheck = errors.New("no check could run, so no change could be verified")

// baseline is what the checks say of the untouched tree. Until done is closed
// it belongs to the goroutine that runs them.
type baseline struct {
	done       chan struct{}
	err        error
	installErr error
	results    map[string]runners.Result
	stored     map[string]bool   // came from the store, so the world may have changed since
	slow       map[string]bool   // outlasts its limit with no test to blame
	flukes     map[string]string // tests that failed and then passed, by key

	known     bool           // every check of the first run is in the store
	adopted   bool           // its failures have become findings
	inherited map[string]int // failures that a pull request's merge base has too, by key
	retaking  bool           // failing tests are running again
}

func newBaseline() *baseline {
	return &baseline{results: map[string]runners.Result{}, stored: map[string]bool{}, slow: map[string]bool{}, flukes: map[string]string{}}
}

// start runs work beside the model.
func (b *baseline) start(work func() error) {
	b.done = make(chan struct{})
	go func() {
		defer close(b.done)
		b.err = work()
	}()
}

// wait returns once nothing runs in the tree.
func (b *baseline) wait() error {
	if b.done != nil {
		<-b.done
	}
	b.retaking = false
	return b.err
}

// startBaseline fixes the checks, and starts those that the work is likely to
// need. Any others are run when an edit turns out to touch them.
func (r *run) startBaseline(ctx context.Context) (err error) {
	if r.suite, err = runners.Detect(r.site.Workspace, r.Config); err != nil {
		return err
	}
	checks := r.suite.Checks()
	if paths := r.likelyPaths(); r.req.Failures != AllFailures && len(paths) > 0 {
		checks = r.suite.Covering(paths)
	}
	checks = r.loadBaseline(checks)
	r.base.known = len(checks) == 0
	r.base.start(func() error {
		r.install(ctx)
		return r.runBaseline(ctx, checks)
	})
	return nil
}

// failures returns what a check is known to fail on. That a slow suite was
// stopped, and in which test, is no failure.
func (b *baseline) failures(check string) []diag.Diagnostic {
	found := gate.Failures(b.results[check])
	if !b.slow[check] {
		return found
	}
	return slices.DeleteFunc(slices.Clone(found), func(d diag.Diagnostic) bool { return d.Test == "" || d.Rule == report.RuleUnfinished })
}

func (r *run) likelyPaths() []string {
	var paths []string
	for _, file := range splitDiff(r.req.Diff) {
		paths = append(paths, file.path)
	}
	for _, f := range r.findings {
		if f.Path != "" {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

func (r *run) install(ctx context.Context) {
	if r.site.Installer == nil {
		return
	}
	end := r.begin(Event{Phase: Installing, Text: "installing dependencies"})
	if r.base.installErr = r.site.Installer.Install(ctx); r.base.installErr != nil {
		end(Event{Text: "the dependencies could not be installed", Detail: r.base.installErr.Error()})
		return
	}
	end(Event{Text: "dependencies are ready"})
}

// loadBaseline takes what it can from the store, and returns the other checks.
func (r *run) loadBaseline(checks []runners.Check) []runners.Check {
	return slices.DeleteFunc(slices.Clone(checks), func(check runners.Check) bool {
		if _, ok := r.base.results[check.Name]; ok {
			return true
		}
		if r.Baselines == nil || r.site.TreeID == "" {
			return false
		}
		result, ok := r.Baselines.Load(r.baselineKey(check))
		if ok {
			r.base.results[check.Name], r.base.stored[check.Name] = result, true
			r.emit(Event{Phase: Baseline, Done: true, Text: outcome(result) + " (known from an earlier run)"})
		}
		return ok
	})
}

func (r *run) baselineKey(check runners.Check) string {
	return fmt.Sprintf("%q %q %q %q %q %s", r.site.TreeID, check.Name, check.Dir, check.Command, r.Config.SetupCommand, r.Config.TestTimeout)
}

// runBaseline runs checks on the tree, which must be untouched.
func (r *run) runBaseline(ctx context.Context, checks []runners.Check) error {
	results, err := r.execute(ctx, Baseline, whole(checks), nil)
	for _, result := range results {
		if err == nil && result.Status == runners.TimedOut {
			r.base.slow[result.Check.Name], err = r.onlySlow(ctx, result)
		}
		r.base.results[result.Check.Name] = result
		repeatable := result.Status != runners.NotRun && result.Status != runners.TimedOut && r.base.installErr == nil && r.installed == ""
		if err == nil && repeatable && r.Baselines != nil && r.site.TreeID != "" {
			r.Baselines.Save(r.baselineKey(result.Check), result)
		}
	}
	return err
}

// onlySlow tells a long suite from one with a test that hangs, by running the
// failed tests again for half as long: only a hang stops at the same test.
func (r *run) onlySlow(ctx context.Context, result runners.Result) (bool, error) {
	failed := failedTests(result)
	if len(failed) == 0 {
		// With nothing else to work on, the hang is what the user came for.
		return len(r.req.Findings) > 0 || r.req.Failures != AllFailures, nil
	}
	again, err := r.execute(ctx, Baseline, []job{{result.Check, runners.Scope{Tests: failed, Timeout: r.Config.TestTimeout / 2}}}, nil)
	return err == nil && (again[0].Status != runners.TimedOut || !slices.Equal(failedTests(again[0]), failed)), err
}

// completeBaseline runs whichever of checks have not seen the untouched tree.
func (r *run) completeBaseline(ctx context.Context, checks []runners.Check) error {
	missing := r.loadBaseline(checks)
	if len(missing) == 0 {
		return nil
	}
	if err := r.site.Workspace.Apply(nil); err != nil {
		return err
	}
	return r.runBaseline(ctx, missing)
}

// canAskAhead reports whether the model has work that does not wait on the baseline.
func (r *run) canAskAhead() bool {
	return r.Model != nil && r.req.Failures != AllFailures && r.req.Redo == nil && !r.base.known && !r.base.adopted &&
		slices.ContainsFunc(r.findings, func(f *finding) bool { return !f.asked && f.fromPerson() }) &&
		!slices.ContainsFunc(r.findings, func(f *finding) bool { return f.Suggestion != nil || f.Origin == FromCI })
}

// adoptBaseline waits for the baseline and makes findings of its failures.
func (r *run) adoptBaseline(ctx context.Context) error {
	if r.base.adopted {
		return nil
	}
	if err := r.base.wait(); err != nil {
		return err
	}
	r.base.adopted = true
	var failures []diag.Diagnostic
	var failing []runners.Check
	for _, check := range r.suite.Checks() {
		if found := r.base.failures(check.Name); len(found) > 0 {
			failures, failing = append(failures, found...), append(failing, check)
		}
	}
	r.allowMending(failures)
	if len(failures) == 0 || r.req.Failures == NoFailures {
		return nil
	}
	if r.req.Failures == NewFailures && r.req.Revert != nil {
		var err error
		if failures, err = r.introduced(ctx, failing, failures); err != nil {
			return err
		}
	}
	r.current.planner = plan.New(r.site.Workspace)
	r.current.steps = r.current.planner.Steps(failures)
	r.addSteps(r.current.steps)
	r.retake(ctx)
	return nil
}

// introduced returns the failures that the PR's merge base does not have.
func (r *run) introduced(ctx context.Context, checks []runners.Check, failures []diag.Diagnostic) ([]diag.Diagnostic, error) {
	revert, err := r.req.Revert(ctx)
	if err != nil {
		return nil, fmt.Errorf("finding the pull request's base: %w", err)
	}
	results, err := r.executeOn(ctx, Baseline, revert, whole(checks))
	if err != nil && !errors.As(err, new(*rewriteError)) {
		return nil, err
	}
	var inherited []diag.Diagnostic
	for _, result := range results {
		inherited = append(inherited, gate.Failures(result)...)
	}
	r.base.inherited = gate.Count(inherited)
	left := gate.Count(inherited)
	return slices.DeleteFunc(failures, func(d diag.Diagnostic) bool {
		left[d.Key()]--
		return left[d.Key()] >= 0
	}), r.site.Workspace.Apply(nil)
}

func (r *run) allowMending(failures []diag.Diagnostic) {
	for _, d := range failures {
		if d.Kind != diag.Test {
			r.mendable = append(r.mendable, d)
		}
	}
}

// cannotCheck returns ErrCannotCheck, with the causes, if none of checks ran.
func (r *run) cannotCheck(checks []runners.Check) error {
	var causes []string
	for _, check := range checks {
		result := r.base.results[check.Name]
		if result.Status != runners.NotRun {
			return nil
		}
		causes = append(causes, check.Name+": "+result.Cause)
	}
	if len(causes) == 0 {
		return nil
	}
	if r.base.installErr != nil {
		causes = append(causes, brief.Ends(r.redact(r.base.installErr.Error()), 1500))
	}
	return fmt.Errorf("%w (%s)", ErrCannotCheck, strings.Join(causes, "; "))
}
