package fixer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"poing/fixer/auto"
	"poing/fixer/patch"
	"poing/fixer/progress"
	"poing/fixer/task"
	"poing/fixer/verify"
)

// proposer makes drafts. It returns [task.ErrDone] when it has no more to
// offer, and a [*task.StuckError] if it cannot go on.
type proposer interface {
	Propose(ctx context.Context, t task.Task) (task.Proposal, error)
}

// conversation is a model's proposer for one batch of findings.
type conversation interface {
	proposer
	Capacity() task.Capacity
}

// verifier runs the checks. [verify.Verifier] is the real one.
type verifier interface {
	Baseline(ctx context.Context) (*verify.Report, error)
	Verify(ctx context.Context, c verify.Candidate) (*verify.Report, error)
	Prove(ctx context.Context, r *verify.Report, parts [][]int) (verify.Proof, error)
}

// loop is one run. What needs no model is tried first; the model is asked for
// the rest; each draft is verified, and what it broke goes back to the model.
// Only what a runner saw is believed, and only a draft that passed is kept.
type loop struct {
	*record
	req        Request
	maxRetries int
	report     *progress.Reporter
	verifier   verifier
	converse   func(context.Context) (conversation, error) // nil if there is no model
}

func newLoop(req Request, source patch.Source, maxRetries int, report *progress.Reporter) *loop {
	return &loop{record: newRecord(req, source), req: req, maxRetries: maxRetries, report: report}
}

func (l *loop) run(ctx context.Context) error {
	review := l.req.Review && len(l.req.Work) > 0
	for {
		// The model thinks while the baseline runs, if it has something to think about.
		if !l.hasBaseline() && !l.canAskAhead() {
			if err := l.withoutModel(ctx); err != nil {
				return err
			}
		}
		if len(l.waiting()) == 0 && !review {
			return nil
		}
		if l.converse == nil {
			l.noModel(review)
			return nil
		}
		model, err := l.converse(ctx)
		if err != nil {
			return err
		}
		b := l.newBatch(model.Capacity(), review)
		err = l.work(ctx, model, b)
		if closer, ok := model.(io.Closer); ok {
			_ = closer.Close() // it holds only a throw-away view
		}
		if review = false; err != nil {
			return err
		}
		l.close(b)
	}
}

// canAskAhead reports whether the model has work that does not wait on the baseline.
func (l *loop) canAskAhead() bool {
	return l.converse != nil && !l.baselineFirst() && slices.ContainsFunc(l.waiting(), (*finding).FromPerson) && len(l.suggestions()) == 0
}

// baselineFirst reports whether the work depends on what the untouched tree fails on.
func (l *loop) baselineFirst() bool {
	return l.req.Failures == AllFailures || l.req.Redo != nil || l.req.Merge != nil ||
		slices.ContainsFunc(l.findings, func(f *finding) bool { return f.Origin == FromCI })
}

// work has the model work one batch: an attempt, and retries that are told what failed.
func (l *loop) work(ctx context.Context, model proposer, b *batch) error {
	for retries := 0; ; {
		p, err := model.Propose(ctx, l.task(b))
		if stuck, ok := errors.AsType[*task.StuckError](err); ok {
			b.trouble = stuck.Reason
			return l.verifyWhole(ctx)
		} else if err != nil {
			return cmp.Or(l.verifyWhole(ctx), err)
		}
		draft, done := l.hear(b, p)
		if done {
			return l.verifyWhole(ctx)
		} else if draft == nil {
			continue
		}
		if p.Draft != nil {
			l.report.Attempts.Add(1)
		}
		last := retries >= l.maxRetries
		a, err := l.verify(ctx, *draft, last || p.Draft == nil)
		if err == nil && a.Ran {
			a, err = l.fixAutomatically(ctx)
		}
		if err != nil {
			return err
		}
		switch l.assess(b, a) {
		case settled:
			return nil
		case behind:
			if retries++; last {
				return nil
			}
		case ahead: // all that the model was shown is fixed, so the rest costs no retry
		}
	}
}

// verify puts a draft through the gate, and records what came of it. Unless
// thorough is set, it stops as soon as a test that failed last time fails again.
func (l *loop) verify(ctx context.Context, d task.Draft, thorough bool) (*attempt, error) {
	report, err := l.verifier.Verify(ctx, verify.Candidate{
		Set: d.Set, Rules: l.rules(d), Previous: l.current.Report, Thorough: thorough, Ignore: l.givenUp(),
	})
	d.Set = report.Set
	a := &attempt{Draft: d, Report: report}
	if err != nil {
		l.refused = a
		return nil, err
	}
	if !report.Provisional {
		err = l.awaitBaseline(ctx)
	}
	l.add(a)
	return a, err
}

// verifyWhole runs all the checks on a draft that fixed some failures but was
// only tried on a few tests, once the model has nothing to add to it.
func (l *loop) verifyWhole(ctx context.Context) error {
	if a := l.current; !a.Early || len(a.New) > 0 || !l.gainsGround(a) || ctx.Err() != nil {
		return nil //nolint:nilerr // whoever ended the context reports that
	}
	_, err := l.verify(ctx, l.current.Draft, true)
	return err
}

func (l *loop) awaitBaseline(ctx context.Context) error {
	if l.hasBaseline() {
		return nil
	}
	report, err := l.verifier.Baseline(ctx)
	if report != nil {
		l.adopt(report)
	}
	return err
}

// withoutModel tries an earlier run's edits, a merge as it stands, the plan's
// safe fixes and the reviewers' suggestions. Only the last can go beside the baseline.
func (l *loop) withoutModel(ctx context.Context) error {
	ahead := !l.baselineFirst()
	if ahead {
		if err := l.tryEach(ctx, &auto.Suggestions{}, l.suggestions()); err != nil {
			return err
		}
	}
	if err := l.awaitBaseline(ctx); err != nil {
		return err
	}
	before := l.best
	if earlier := l.req.Redo; earlier != nil {
		if err := l.tryEach(ctx, auto.Replay{Edits: earlier.Edits, Suggested: earlier.Suggested, Summary: earlier.Summary}, nil); err != nil {
			return err
		}
		l.carryOver(earlier)
	} else if l.req.Merge != nil && onlyLocksConflict(l.req.Merge) {
		if _, err := l.verify(ctx, l.current.Draft, true); err != nil {
			return err
		}
	}
	if _, err := l.fixAutomatically(ctx); err != nil {
		return err
	}
	left := slices.DeleteFunc(l.suggestions(), func(f *finding) bool { return ahead && (l.best == before || !l.open(l.best, f)) })
	if len(left) > 0 && !l.current.Passed() { // they would take the blame
		l.rewind(position{l.best, l.best})
	}
	return l.tryEach(ctx, &auto.Suggestions{}, left)
}

// suggestions returns the findings whose suggestion is applied as it is written.
// On a head that has moved, line numbers no longer hold; and a review App's
// suggestion is a claim, which the model judges if there is one.
func (l *loop) suggestions() []*finding {
	return slices.DeleteFunc(slices.Clone(l.findings), func(f *finding) bool {
		return f.Suggestion == nil || l.req.Redo != nil || l.req.Merge != nil || f.ByApp && l.converse != nil
	})
}

// fixAutomatically applies the plan's safe fixes to the current draft, and returns the last that ran.
func (l *loop) fixAutomatically(ctx context.Context) (*attempt, error) {
	b := &batch{}
	for fixes := new(auto.Fixes); ; {
		p, err := fixes.Propose(ctx, l.task(b))
		if err != nil {
			return l.current, nil //nolint:nilerr // it only ever says that it is done
		}
		a, err := l.verify(ctx, *p.Draft, true)
		if err != nil {
			return nil, err
		}
		b.tell(l.fateOf(a), a.Refusals...)
	}
}

// tryEach verifies a proposer's drafts, and takes back each that is not kept.
func (l *loop) tryEach(ctx context.Context, source proposer, findings []*finding) error {
	for b := (&batch{findings: findings}); ; {
		p, err := source.Propose(ctx, l.task(b))
		l.note(b, p)
		if errors.Is(err, task.ErrDone) {
			return nil
		} else if err != nil {
			return err
		}
		before := l.mark()
		a, err := l.verify(ctx, *p.Draft, true)
		if err != nil {
			return err
		}
		objections := a.Reasons()
		if a.Passed() {
			if objections, err = l.doubtClaims(ctx, a, p.Edited); err != nil {
				return err
			}
		}
		if b.tell(task.Kept); len(objections) > 0 || l.best != a {
			l.rewind(before)
			b.tell(task.TakenBack, objections...)
		}
	}
}
