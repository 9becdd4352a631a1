package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners"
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

	spares    map[string]*spareRun // never changed once the baseline has started
	inquiries map[string]*inquiry  // for the suites that were not run whole
	unasked   map[string]bool      // of those, the ones whose result is only the roster's
	planned   bool                 // the failures to fix have been reported

	toFix     []diag.Diagnostic
	wanted    map[string]bool   // their keys
	inherited map[string]int    // failures that a pull request's merge base has too, by key
	baseRuns  []order           // what has been run on that merge base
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
		spares: map[string]*spareRun{}, inquiries: map[string]*inquiry{}, unasked: map[string]bool{},
	}
	b.lasting, b.cancel = context.WithCancel(ctx)
	b.findSpares()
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
	var plain, known []runners.Check
	var spares []*spareRun
	for _, check := range checks {
		switch {
		case b.opts.Known != nil && check.Kind == runners.Tests:
			known = append(known, check)
		case b.load(check):
		case b.spares[check.Name] != nil:
			spares = append(spares, b.spares[check.Name])
		default:
			plain = append(plain, check)
		}
	}
	err := b.runWhole(ctx, plain)
	if err == nil && len(known) > 0 {
		err = b.takeKnown(ctx, known)
	}
	for _, s := range spares {
		if err == nil {
			err = b.runSpare(ctx, s)
		}
	}
	if err != nil {
		return err
	}
	for _, check := range checks {
		b.noteFailures(b.results[check.Name])
	}
	return b.addTheirs(ctx, checks)
}

func (b *baseline) whole(check runners.Check) order {
	return order{check, runners.Scope{Patience: b.views.patience(check)}}
}

func (b *baseline) runWhole(ctx context.Context, checks []runners.Check) error {
	var orders []order
	for _, check := range checks {
		orders = append(orders, b.whole(check))
	}
	results, err := b.views.run(ctx, progress.Baseline, nil, orders)
	if errors.As(err, new(refusal)) { // somebody's change may repair an install
		return b.takeUninstalled(ctx, checks, err)
	}
	if err != nil {
		return err
	}
	return b.take(ctx, results...)
}

// takeUninstalled records that the untouched tree's dependencies cannot be installed. It then has no failure to excuse one by.
func (b *baseline) takeUninstalled(ctx context.Context, checks []runners.Check, cause error) error {
	const note = "Without the change the dependencies cannot be installed, so every check had to pass."
	if !slices.Contains(b.notes, note) {
		b.notes = append(b.notes, note)
	}
	var results []runners.Result
	for _, check := range checks {
		status := runners.NoTests
		if check.Optional { // nothing shows that it ever could run
			status = runners.NotRun
		}
		results = append(results, runners.Result{Check: check, Status: status, Cause: cause.Error()})
	}
	return b.take(ctx, results...)
}

// takeKnown waits for the caller's own runs of checks, and makes those that it lacks.
func (b *baseline) takeKnown(ctx context.Context, checks []runners.Check) error {
	results, err := b.opts.Known(ctx)
	if err == nil {
		err = b.take(ctx, slices.DeleteFunc(slices.Clone(results), func(r runners.Result) bool { return !slices.Contains(checks, r.Check) })...)
	}
	if err != nil {
		return err
	}
	return b.runWhole(ctx, slices.DeleteFunc(checks, func(c runners.Check) bool { return b.results[c.Name].Status != "" }))
}

// take records whole runs on the untouched tree.
func (b *baseline) take(ctx context.Context, results ...runners.Result) (err error) {
	for _, result := range results {
		check := result.Check
		if result.Status == runners.TimedOut {
			if b.slow[check.Name], err = b.onlySlow(ctx, result); err != nil {
				return err
			}
		}
		if b.slow[check.Name] {
			r := roster{Duration: b.views.limit(check), Cut: true}
			if r.Duration < b.opts.Config.TestTimeout {
				result.Cause = b.views.tooSlow(check)
			}
			if b.views.keep(check, r); b.views.suite.Splits(check) {
				b.inquiries[check.Name] = newInquiry(b.views, check, &r)
			}
		}
		b.results[check.Name] = result
		b.save(result)
		b.views.remember(nil, result)
	}
	return nil
}

// noteFailures has a run's failed tests run again, and keeps its other failures.
func (b *baseline) noteFailures(result runners.Result) {
	b.startRecheck(result)
	b.errors = append(b.errors, slices.DeleteFunc(b.failures(result.Check.Name), func(d diag.Diagnostic) bool { return d.Kind == diag.Test })...)
}

// failures returns what a check is known to fail on. That a slow suite was
// stopped, and in which test, is no failure.
func (b *baseline) failures(check string) []diag.Diagnostic {
	if b.slow[check] {
		return gate.Failures(finished(b.results[check]))
	}
	return slices.Clone(gate.Failures(b.results[check]))
}

// runs returns the baseline's side of each check that has one, in the suite's order.
func (b *baseline) runs() (runs []gate.Run) {
	for _, check := range b.views.suite.Checks() {
		if result, ok := b.results[check.Name]; ok {
			run := gate.Run{Known: b.failures(check.Name), Before: result, Slow: b.slow[check.Name]}
			if q := b.inquiries[check.Name]; q != nil && !run.Slow {
				run.Asked = q.part()
			}
			runs = append(runs, run)
		}
	}
	return runs
}

// chooseFailures decides which failures are to be fixed.
func (b *baseline) chooseFailures(ctx context.Context) error {
	var failing []order
	b.toFix = nil
	for _, run := range b.runs() {
		if len(run.Known) == 0 || b.opts.Failures == NoFailures {
			continue
		}
		o := order{check: run.Before.Check}
		switch seen := finished(run.Before); {
		case len(besideTests(seen)) == 0 && (run.Slow || run.Asked != nil):
			o.scope = runners.Scope{Tests: gate.FailedTests(seen), OrNothing: true}
		case run.Slow:
			o.scope = runners.Scope{Tests: gate.FailedTests(seen), Near: tree.Paths(b.opts.Work), OrNothing: true}
		}
		b.toFix, failing = append(b.toFix, run.Known...), append(failing, o)
	}
	if b.opts.Failures == NewFailures && len(failing) > 0 {
		base := tree.Reverse(b.opts.Work)
		for i, o := range failing {
			failing[i].scope.Tests = existing(b.views.tree(base), o.scope.Tests)
		}
		results, err := b.views.run(ctx, progress.Baseline, base, failing)
		if errors.As(err, new(refusal)) {
			b.toFix, b.notes = nil, append(b.notes, "The merge base's dependencies could not be installed, so checks that the pull request broke were not looked for.")
		} else if err != nil {
			return err
		}
		var inherited []diag.Diagnostic
		for _, result := range results {
			inherited = append(inherited, gate.Failures(result)...)
		}
		b.inherited, b.baseRuns = gate.Count(inherited), failing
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

// inheritHidden asks the merge base about those of checks whose baseline ended at
// a build error, which hid the failures that were there before the pull request.
func (b *baseline) inheritHidden(ctx context.Context, checks []runners.Check) error {
	var orders []order
	for _, check := range checks {
		asked := slices.ContainsFunc(b.baseRuns, func(o order) bool { return o.check == check })
		if check.Kind != runners.Tests && !asked && gate.FailsToBuild(b.results[check.Name]) && len(b.opts.Work) > 0 {
			orders = append(orders, order{check: check})
		}
	}
	b.baseRuns = append(b.baseRuns, orders...)
	results, err := b.views.run(ctx, progress.Baseline, tree.Reverse(b.opts.Work), orders)
	if errors.As(err, new(refusal)) {
		return nil
	}
	for _, result := range results {
		if b.inherited == nil {
			b.inherited = map[string]int{}
		}
		maps.Copy(b.inherited, gate.Count(gate.Failures(result)))
	}
	return err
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
