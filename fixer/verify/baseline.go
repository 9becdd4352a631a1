package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/report"
)

// CannotCheckError says that the repository has checks and that none could run.
type CannotCheckError struct{ Causes []string }

func (e *CannotCheckError) Error() string {
	return fmt.Sprintf("no check could run, so no change could be verified (%s)", strings.Join(e.Causes, "; "))
}

// baseline is what the checks say of the untouched tree. Until done is closed
// it belongs to the goroutine that runs them.
type baseline struct {
	opts    Options
	views   *views
	cancel  context.CancelFunc
	working sync.WaitGroup
	done    chan struct{}
	err     error

	results map[string]runners.Result
	stored  map[string]bool // came from the store, so the world may have changed since
	slow    map[string]bool // outlasts its limit with no test to blame
	notes   []string

	toFix     []diag.Diagnostic
	wanted    map[string]bool   // their keys
	inherited map[string]int    // failures that a pull request's merge base has too, by key
	errors    []diag.Diagnostic // the failures that are no test's
	// unstable gives, for a check, the failed tests that pass when they are run again.
	unstable map[string]func() ([]runners.Test, error)
	lasting  context.Context // for those reruns, which outlive the call that starts them
}

// startBaseline starts the checks that the work is likely to need. Any others
// are run when an edit turns out to touch them.
func startBaseline(ctx context.Context, opts Options, views *views) *baseline {
	b := &baseline{
		opts: opts, views: views, done: make(chan struct{}), results: map[string]runners.Result{},
		stored: map[string]bool{}, slow: map[string]bool{}, wanted: map[string]bool{}, unstable: map[string]func() ([]runners.Test, error){},
	}
	b.lasting, b.cancel = context.WithCancel(ctx)
	checks := views.suite.Checks()
	if opts.Failures != AllFailures && len(opts.Likely) > 0 {
		checks = views.suite.Covering(opts.Likely)
	}
	b.working.Go(func() {
		defer close(b.done)
		_ = views.install(b.lasting) // a caveat
		if b.err = b.extend(b.lasting, checks); b.err == nil {
			b.err = b.chooseFailures(b.lasting)
		}
	})
	return b
}

func (b *baseline) wait() error {
	<-b.done
	return b.err
}

func (b *baseline) ended() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

func (b *baseline) close() {
	b.cancel()
	b.working.Wait()
}

// extend runs whichever of checks have not seen the untouched tree.
func (b *baseline) extend(ctx context.Context, checks []runners.Check) error {
	checks = slices.DeleteFunc(slices.Clone(checks), func(c runners.Check) bool { return b.results[c.Name].Status != "" })
	var orders []order
	for _, check := range checks {
		if !b.load(check) {
			orders = append(orders, order{check: check})
		}
	}
	results, err := b.views.run(ctx, progress.Baseline, nil, orders)
	if errors.As(err, new(refusal)) { // somebody's change may repair an install
		for _, o := range orders {
			results = append(results, runners.Result{Check: o.check, Status: runners.NotRun, Cause: err.Error()})
		}
	} else if err != nil {
		return err
	}
	for _, result := range results {
		if result.Status == runners.TimedOut {
			if b.slow[result.Check.Name], err = b.onlySlow(ctx, result); err != nil {
				return err
			}
		}
		b.results[result.Check.Name] = result
		b.save(result)
	}
	for _, check := range checks {
		b.startRecheck(check)
		b.errors = append(b.errors, slices.DeleteFunc(b.failures(check.Name), func(d diag.Diagnostic) bool { return d.Kind == diag.Test })...)
	}
	return b.addTheirs(ctx, checks)
}

// onlySlow tells a long suite from one with a test that hangs, by running the
// failed tests again for half as long: only a hang stops at the same test.
func (b *baseline) onlySlow(ctx context.Context, result runners.Result) (bool, error) {
	failed := gate.FailedTests(result)
	if len(failed) == 0 {
		// With nothing else to work on, the hang is what the user came for.
		return b.opts.HasRequest || b.opts.Failures != AllFailures, nil
	}
	again, err := b.views.runOne(ctx, progress.Baseline, nil, order{result.Check, runners.Scope{Tests: failed, Timeout: b.opts.Config.TestTimeout / 2}})
	return err == nil && (again.Status != runners.TimedOut || !slices.Equal(gate.FailedTests(again), failed)), err
}

// failures returns what a check is known to fail on. That a slow suite was
// stopped, and in which test, is no failure.
func (b *baseline) failures(check string) []diag.Diagnostic {
	return slices.DeleteFunc(slices.Clone(gate.Failures(b.results[check])), func(d diag.Diagnostic) bool {
		return b.slow[check] && (d.Test == "" || d.Rule == report.RuleUnfinished)
	})
}

// runs returns the baseline's side of each check that has one, in the suite's order.
func (b *baseline) runs() (runs []gate.Run) {
	for _, check := range b.views.suite.Checks() {
		if result, ok := b.results[check.Name]; ok {
			runs = append(runs, gate.Run{Known: b.failures(check.Name), Before: result, Slow: b.slow[check.Name]})
		}
	}
	return runs
}

// chooseFailures decides which failures are to be fixed.
func (b *baseline) chooseFailures(ctx context.Context) error {
	var failing []order
	for _, run := range b.runs() {
		if len(run.Known) > 0 && b.opts.Failures != NoFailures {
			b.toFix, failing = append(b.toFix, run.Known...), append(failing, order{check: run.Before.Check})
		}
	}
	if b.opts.Failures == NewFailures && len(failing) > 0 {
		results, err := b.views.run(ctx, progress.Baseline, tree.Reverse(b.opts.Work), failing)
		if errors.As(err, new(refusal)) {
			b.toFix, b.notes = nil, append(b.notes, "The merge base's dependencies could not be installed, so checks that the pull request broke were not looked for.")
		} else if err != nil {
			return err
		}
		var inherited []diag.Diagnostic
		for _, result := range results {
			inherited = append(inherited, gate.Failures(result)...)
		}
		b.inherited = gate.Count(inherited)
		left := gate.Count(inherited)
		b.toFix = slices.DeleteFunc(b.toFix, func(d diag.Diagnostic) bool {
			left[d.Key()]--
			return left[d.Key()] >= 0
		})
	}
	for _, d := range b.toFix {
		b.wanted[d.Key()] = true
	}
	return nil
}

// caveats qualifies a result with no change: it is only as good as the checks that ran.
func (b *baseline) caveats() (caveats []gate.Caveat) {
	for _, run := range b.runs() {
		if run.Before.Status == runners.NotRun && !run.Before.Check.Optional || run.Slow {
			caveats = append(caveats, gate.Caveat{Text: run.Before.Check.Name + " gave no result: " + run.Before.Cause})
		}
	}
	if len(b.views.suite.Checks()) == 0 {
		caveats = append(caveats, gate.Caveat{Text: "No check was found; name one as test_command in poing.json."})
	}
	return caveats
}

// cannotCheck returns a [*CannotCheckError] if none of checks ran.
func (b *baseline) cannotCheck(checks []runners.Check) error {
	var causes []string
	for _, check := range checks {
		result := b.results[check.Name]
		if result.Status != runners.NotRun {
			return nil
		}
		if !check.Optional {
			causes = append(causes, check.Name+": "+result.Cause)
		}
	}
	if len(causes) == 0 {
		return nil
	}
	if err := b.views.installErr; err != nil {
		causes = append(causes, b.views.shorten(err, 1500))
	}
	return &CannotCheckError{causes}
}
