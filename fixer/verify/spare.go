package verify

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/tree"
	"poing/runners"
)

// spareRun is the untouched run of a suite that has a roster. It uses the time
// in which the model thinks, and gives way to an inquiry once there is a change.
type spareRun struct {
	*inquiry
	ctx   context.Context
	stop  context.CancelFunc
	began atomic.Pointer[time.Time]
}

// findSpares reads the rosters of the long suites.
func (b *baseline) findSpares() {
	for _, check := range b.views.suite.Checks() {
		if r := b.views.recall(check); r != nil && b.hasOtherWork() && (r.Cut || b.opts.Failures != AllFailures && b.opts.Merge == nil) {
			s := &spareRun{inquiry: newInquiry(b.views, check, r)}
			s.ctx, s.stop = context.WithCancel(b.lasting)
			b.spares[check.Name] = s
		}
	}
}

// giveWay stops the untouched runs of checks that cost more than an inquiry into
// changes would. Unlike other methods it may be called while the baseline runs.
func (b *baseline) giveWay(checks []runners.Check, changes []tree.Change, audit bool) {
	for _, check := range checks {
		s := b.spares[check.Name]
		if s == nil {
			continue
		}
		if began := s.began.Load(); !s.roster.Cut {
			// An audit names the old failures that a change repairs, which takes the whole baseline.
			if audit || began != nil && time.Since(*began) > s.roster.Duration*3/4 {
				continue
			}
			if files, of := s.unforeseen(changes); len(files)*2 > of {
				continue
			}
		}
		s.stop()
	}
}

// knownSlow reports whether a check is not to be run whole. It may be called while the baseline runs.
func (b *baseline) knownSlow(check runners.Check) bool {
	s := b.spares[check.Name]
	return s != nil && s.roster.Cut || b.ended() && b.slow[check.Name]
}

// duration is how long a check takes whole, if that is known yet. It may be called while the baseline runs.
func (b *baseline) duration(check runners.Check) (_ time.Duration, known bool) {
	if s := b.spares[check.Name]; s != nil {
		return s.roster.Duration, true
	} else if b.ended() {
		return b.results[check.Name].Duration, true
	}
	return b.views.lastDuration(check)
}

// runSpare runs a suite on the untouched tree, for as long as it is let.
func (b *baseline) runSpare(ctx context.Context, s *spareRun) (err error) {
	name := s.check.Name
	limited, cancel := context.WithCancel(s.ctx)
	defer context.AfterFunc(ctx, cancel)()
	defer cancel()
	var result runners.Result
	if s.began.Store(new(time.Now())); s.roster.Cut {
		result, err = b.sample(limited, s.check)
	} else if result, err = b.views.runOne(limited, progress.Baseline, nil, b.whole(s.check)); err == nil {
		return b.take(ctx, result)
	} else {
		result = runners.Result{Check: s.check, Status: runners.Passed, Tests: s.roster.Tests, Duration: s.roster.Duration}
	}
	if errors.As(err, new(refusal)) && !s.roster.Cut {
		return b.takeUninstalled(ctx, []runners.Check{s.check}, err)
	}
	if err != nil && (s.ctx.Err() == nil || ctx.Err() != nil) {
		return err
	}
	if b.results[name], b.slow[name] = result, s.roster.Cut; b.views.onlyReads(s.check) || b.views.suite.Splits(s.check) {
		b.inquiries[name] = s.inquiry
	}
	if !s.roster.Cut {
		b.unasked[name] = true
	}
	return nil
}

// learn takes in what an inquiry has found of the untouched tree.
func (b *baseline) learn(ctx context.Context, before runners.Result) error {
	name, known := before.Check.Name, len(b.failures(before.Check.Name))
	if delete(b.unasked, name); b.slow[name] {
		b.results[name] = runners.Join(only(before, func(t runners.Test) bool { return t.Status == runners.Failed }), b.results[name])
	} else {
		b.results[name] = before
	}
	if len(b.failures(name)) <= known {
		return nil
	}
	b.noteFailures(before)
	if b.planned {
		return nil
	}
	return b.chooseFailures(ctx)
}

// catchUp runs the suites that gave way to a change which then never got as far as them.
func (b *baseline) catchUp(ctx context.Context) error {
	checks := slices.DeleteFunc(slices.Clone(b.views.suite.Checks()), func(c runners.Check) bool { return !b.unasked[c.Name] })
	if len(checks) == 0 {
		return nil
	}
	for _, check := range checks {
		delete(b.unasked, check.Name)
		delete(b.inquiries, check.Name)
	}
	if err := b.runWhole(ctx, checks); err != nil {
		return err
	}
	for _, check := range checks {
		b.noteFailures(b.results[check.Name])
	}
	return b.chooseFailures(ctx)
}

// inquire fills in the untouched side of a run whose baseline gave way.
func (t *trial) inquire(ctx context.Context, run *gate.Run) (err error) {
	q := t.base.inquiries[run.Before.Check.Name]
	if q == nil || !run.Ran() {
		return nil
	}
	if !run.Slow {
		if run.Before, err = q.before(ctx, t.report.Changes, runners.Scope{}, run.After); err != nil {
			return err
		}
	}
	err = t.base.learn(ctx, run.Before)
	t.gate.Inherited = t.base.inherited
	run.Known, run.Asked = t.base.failures(q.check.Name), q.part()
	return err
}
