// Package verify runs a repository's checks on trees, and puts the results
// before the gate: the baseline, each draft, the reruns that tell a flaky test
// from a broken one, and the runs that prove a fix.
//
// Every run is on a throw-away view, so nothing here writes to a tree.
package verify

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"poing/config"
	"poing/fixer/evidence"
	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/fixer/plan"
	"poing/fixer/progress"
	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/sandbox"
)

// Options say what a Verifier works on.
type Options struct {
	Tree      tree.Tree
	Executor  sandbox.Executor // opens views of Tree
	Installer Installer        // nil if the dependencies are the user's business
	// Isolated says that views share no port or service, so suites may run side by side.
	Isolated bool
	Config   config.Fix
	Report   *progress.Reporter

	// From leads from Tree to the untouched tree, where the two differ.
	From []tree.Change
	// Merge, if set, lies beneath every draft.
	Merge *Merge
	// Likely names the files that will probably change. Only their checks start
	// at once; none starts all.
	Likely []string
	// Failures says which failures of the untouched tree are to be fixed.
	Failures Failures
	// Work is what a pull request has changed, for NewFailures.
	Work []tree.Change
	// HasRequest says that there is work to do besides the failures.
	HasRequest bool
	// Locate asks for a further run that ranks where the bugs of failing tests are.
	Locate bool

	// Log is what CI said of its failures. The test files that it names lead a slow suite.
	Log string
	// Patience, if set, is how long a suite may take before it is run only in
	// part. Otherwise that takes all of its time limit.
	Patience time.Duration

	// Known, if set, waits for the caller's own runs of the untouched tree's tests.
	Known func(context.Context) ([]runners.Result, error)
	Store Store
	// Repository and TreeID name the suites and the untouched tree in Store. With no TreeID, no baseline is kept.
	Repository, TreeID string
	// Trusted says that later runs may rely on what this one sees of the suites.
	Trusted bool
}

// Failures says which failing checks are to be fixed.
type Failures int

// The choices of failing checks.
const (
	NoFailures  Failures = iota // old failures are only named
	AllFailures                 // the local command
	NewFailures                 // those that the merge base lacks: what a pull request broke
)

// Verifier tests changes to one tree. Its methods are called one at a time.
type Verifier struct {
	opts  Options
	views *views
	base  *baseline
	// errors are the compile and lint errors for which a test's line may be altered.
	errors []diag.Diagnostic
}

// Start fixes the checks, and starts the baseline in the background. The caller closes the Verifier.
func Start(ctx context.Context, opts Options) (*Verifier, error) {
	views, err := newViews(opts)
	if err != nil {
		return nil, err
	}
	return &Verifier{opts: opts, views: views, base: startBaseline(ctx, opts, views)}, nil
}

// Checks lists the checks, which no edit changes.
func (v *Verifier) Checks() []runners.Check { return v.views.suite.Checks() }

// Close ends whatever still runs.
func (v *Verifier) Close() { v.base.close() }

// Candidate is a draft to be verified.
type Candidate struct {
	Set   patch.Set
	Rules gate.Rules
	// Previous is the report on the draft that it builds on. The tests that
	// stood in that one's way run first, unless Thorough is set.
	Previous *Report
	Thorough bool
	// Ignore holds the keys of the baseline's failures that are no longer to be fixed.
	Ignore map[string]bool
}

// Report is what the checks and the gate made of a change.
type Report struct {
	gate.Verdict
	// Set is the draft with what tools added: lock files and formatting.
	Set patch.Set
	// Changes lead from the untouched tree to the tree that was tested.
	Changes []tree.Change
	// Ran is false if the change was refused before any check ran.
	Ran  bool
	Runs []gate.Run
	// Provisional says that it failed on a few tests, with no regard to the baseline.
	Provisional bool

	Planner *plan.Planner // on the tree that was tested
	Steps   []plan.Step   // what is left to repair
	Errors  []diag.Diagnostic
	// Unstable holds the baseline's failures that passed when run again, by key.
	Unstable map[string]string

	// Spans is the evidence from the run's coverage, for a change that passed.
	Spans []evidence.Span
	code  []tree.Change // the change, less its tests
	tests []tree.Change
}

// Why says why the change did not pass.
func (r *Report) Why() string { return strings.Join(r.Reasons(), " ") }

// Fixes reports whether some failures, by their keys, are all gone.
func (r *Report) Fixes(keys []string) bool {
	return r.Ran && !r.Provisional && !slices.ContainsFunc(keys, func(key string) bool { return r.Failing[key] > 0 })
}

// Vouches reports whether a span's evidence is enough. Where there are no tests,
// it is enough that a check which passed reaches its file.
func (r *Report) Vouches(s evidence.Span) bool {
	return s.Vouched() || r.NoTests && slices.ContainsFunc(r.Runs, func(run gate.Run) bool {
		return run.Ran() && run.After.Status != runners.Failed && slices.Contains(run.Reaches, s.Path)
	})
}

// Baseline waits for the checks on the untouched tree. The report's steps are
// the failures to fix. Its error is a [*CannotCheckError] if all of them are to
// be fixed and no check can run.
func (v *Verifier) Baseline(ctx context.Context) (report *Report, err error) {
	if err = v.base.wait(); err == nil {
		err = v.base.catchUp(ctx)
	}
	if v.base.planned = true; err != nil {
		return nil, err
	}
	report = &Report{Runs: v.base.runs(), Errors: v.base.errors}
	report.Caveats = v.base.caveats()
	if report.Planner, report.Steps, err = v.planBaseline(ctx); err == nil && v.opts.Failures == AllFailures {
		err = v.base.cannotCheck(v.views.suite.Checks())
	}
	return report, err
}

// Verify completes a draft and puts it through the gate. With an error, the
// report holds no more than the change.
func (v *Verifier) Verify(ctx context.Context, c Candidate) (*Report, error) {
	v.opts.Report.Emit(progress.Event{
		Phase: progress.Editing, Done: true,
		Text: "edited " + brief.List(tree.Paths(c.Set.Changes()), 5), Diff: patch.Diff(patch.Readable(c.Set.Changes())),
	})
	set, stale, err := v.complete(ctx, c.Set)
	t := v.newTrial(c, set.Changes())
	t.report.Set, t.report.Caveats = set, stale
	if err == nil {
		err = t.run(ctx)
	}
	return t.end(err)
}

// Audit puts somebody else's change through the gate, as it is and to the end.
func (v *Verifier) Audit(ctx context.Context, changes []tree.Change) (*Report, error) {
	t := v.newTrial(Candidate{Rules: gate.Rules{ForPerson: true, Foreign: true}, Thorough: true}, changes)
	return t.end(t.run(ctx))
}

// refusal is an error that is the change's fault.
type refusal string

func (r refusal) Error() string { return string(r) }

// end turns the trial's refusal into its verdict, and reports that.
func (t *trial) end(err error) (*Report, error) {
	r := t.report
	if refused, ok := errors.AsType[refusal](err); ok {
		r.Verdict, r.Ran, err = gate.Verdict{Ruling: gate.Ruling{Refusals: []string{string(refused)}}}, false, nil
	}
	if err != nil {
		return r, err
	}
	// A draft that failed is not worth a whole baseline.
	r.Provisional = r.Provisional || !r.Passed() && (!t.base.ended() || len(t.base.unasked) > 0)
	headline := "the gate passed"
	if len(r.Reasons()) > 0 {
		headline = "refused: " + brief.Ends(r.Why(), 200)
	} else if len(r.Steps) > 0 {
		headline = "still failing: " + gate.Describe(r.Steps[0].Diagnostic)
	}
	t.opts.Report.Emit(progress.Event{Phase: progress.Judging, Done: true, Text: headline, Detail: r.Why()})
	return r, nil
}

// Open gives a view of the tree with a draft's changes and their dependencies.
// It makes a Verifier the executor of a model's own commands.
func (v *Verifier) Open(ctx context.Context, changes ...tree.Change) (sandbox.Session, error) {
	return v.views.open(ctx, v.opts.Merge.under(changes))
}
