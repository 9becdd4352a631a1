package verify

import (
	"context"
	"slices"
	"sync"
	"time"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/report"
)

// selection is a slow suite's run on one change: the test files nearest to it, for as long as there is time.
type selection struct {
	*trial
	batches *batches
	q       *inquiry
	failing []runners.Test // those that are to be fixed

	mu            sync.Mutex
	before, after runners.Result
	silent        []string // files that had their turn and gave no result
	broken        bool
}

// runSelected fills in the run of a slow suite. Unless the trial is to go to
// the end, it stops at a failure that is the change's doing.
func (t *trial) runSelected(ctx context.Context, run *gate.Run) error {
	check, changes, began := run.Before.Check, t.report.Changes, time.Now()
	ranking, err := t.views.nearestTests(ctx, t.views.tree(changes), check, changes)
	if err != nil {
		return err
	}
	ranked := ranking.Files
	s := &selection{trial: t, q: t.base.inquiries[check.Name]}
	s.failing = slices.DeleteFunc(gate.FailedTests(t.base.results[check.Name]), func(test runners.Test) bool { return !t.toFix(gate.Key(check.Name, test)) })
	needed := distinct(tree.Paths(changes), filesOf(s.failing))
	for _, d := range besideTests(t.base.results[check.Name]) { // such as a file that does not load
		needed = append(needed, d.Path)
	}
	s.batches = t.views.newBatches(t.whole(check), ranked, func(file string) bool { return slices.Contains(needed, file) })
	if err = t.views.runBatches(ctx, progress.Verifying, changes, s.batches, s.take); err == nil && !s.broken {
		err = s.askAboutAbsent(ctx)
	}
	if err != nil {
		return err
	}
	if len(s.after.Tests)+len(s.before.Tests)+len(s.after.Diagnostics) == 0 && s.after.Status != runners.NotRun {
		s.after = runners.Result{Check: check, Status: runners.TimedOut, Cause: "no test ended in time: raise select_tests_after in poing.json"}
		s.before = s.after
	}
	took, ran := time.Since(began), filesOf(s.after.Tests)
	s.before.Duration, s.after.Duration, s.after.Narrowed = took, took, true
	run.Before, run.After, run.Of = s.before, s.after, len(ranked)
	run.Selected = slices.DeleteFunc(ranked, func(file string) bool { return !slices.Contains(ran, file) })
	if s.broken {
		t.cutShort = append(t.cutShort, check)
	} else if len(s.batches.rest) == 0 && took < s.batches.budget/2 { // it is no longer slow
		t.views.keep(check, roster{})
	}
	return nil
}

// take sets a batch against the untouched tree.
func (s *selection) take(ctx context.Context, o order, batch runners.Result) error {
	inTime := batch.Status != runners.TimedOut && (o.scope.StopAfter == 0 || batch.Duration < o.scope.StopAfter)
	batch, err := s.withHangs(ctx, batch, s.batches.grace())
	if err == nil {
		err = s.q.ask(ctx, nil, gate.With(runners.Passed, batch, s.failing))
	}
	if err != nil {
		return err
	}
	before, err := s.q.before(ctx, s.report.Changes, o.scope, batch)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before, s.after = runners.Join(s.before, before), runners.Join(s.after, batch)
	if ran := filesOf(batch.Tests); inTime {
		s.silent = append(s.silent, slices.DeleteFunc(slices.Clone(o.scope.Files), func(file string) bool { return slices.Contains(ran, file) })...)
	}
	if len(gate.Compare(before, batch).New) > 0 && !s.Rules.Foreign && !s.toTheEnd {
		s.broken = true
		return errEnough
	}
	return nil
}

// askAboutAbsent finds the tests that the change skips, or whose files it silences.
func (s *selection) askAboutAbsent(ctx context.Context) error {
	skipped, silent := s.q.existing(gate.With(runners.Skipped, s.after, s.after.Tests)), existingFiles(s.views.tree(nil), s.silent)
	if err := s.q.ask(ctx, silent, skipped); err != nil || len(skipped)+len(silent) == 0 {
		return err
	}
	is := gate.Statuses(runners.Result{Tests: skipped})
	absent := only(s.q.asked(), func(test runners.Test) bool { return is[test.ID] != "" || slices.Contains(silent, test.File) })
	s.before = runners.Join(runners.Result{Check: s.q.check, Status: runners.NoTests, Narrowed: true, Tests: absent.Tests}, s.before)
	return nil
}

// resumeSelected runs a slow suite again, and to the end, if the failure that stopped it has been excused.
func (t *trial) resumeSelected(ctx context.Context) error {
	if len(t.cutShort) == 0 || !t.stands() {
		return nil
	}
	t.toTheEnd, t.gate.Flaky = true, nil
	for _, check := range t.cutShort {
		run := t.runOf(check)
		if err := t.runSelected(ctx, run); err != nil {
			return err
		}
		if err := t.inquire(ctx, run); err != nil {
			return err
		}
	}
	return t.excuseFlaky(ctx)
}

// withoutLimit makes of a batch that was stopped one that ended there.
func withoutLimit(batch runners.Result) runners.Result {
	if batch.Status != runners.TimedOut {
		return batch
	}
	ended := finished(batch)
	if ended.Status, ended.Cause, ended.EndedEarly = runners.Passed, "", ""; len(ended.Diagnostics) > 0 {
		ended.Status = runners.Failed
	} else if len(ended.Tests) == 0 {
		ended.Status = runners.NoTests
	}
	return ended
}

// withHangs takes out of a batch that was stopped what only its limit brought.
// A test that was still running stays a failure if it ends in time on the
// untouched tree, and again does not with the change.
func (t *trial) withHangs(ctx context.Context, batch runners.Result, limit time.Duration) (runners.Result, error) {
	if batch.Status != runners.TimedOut {
		return batch, nil
	}
	o := order{batch.Check, runners.Scope{OrNothing: true, Timeout: limit / 2}}
	for _, d := range batch.Diagnostics {
		if at := slices.Index(gate.IDs(batch.Tests), d.Test); at >= 0 && d.Rule == report.RuleUnfinished {
			o.scope.Tests = append(o.scope.Tests, batch.Tests[at])
		}
	}
	ended := withoutLimit(batch)
	if len(o.scope.Tests) == 0 {
		return ended, nil
	}
	before, err := t.views.runOne(ctx, progress.Baseline, nil, o)
	if err != nil || before.Status == runners.TimedOut {
		return ended, err
	}
	o.scope.Timeout = limit
	again, err := t.views.runOne(ctx, progress.Verifying, t.report.Changes, o)
	if err != nil || !hangs(again) {
		return ended, err
	}
	again.Status, again.EndedEarly = runners.Failed, ""
	again.Diagnostics = slices.DeleteFunc(again.Diagnostics, func(d diag.Diagnostic) bool { return d.Test == "" })
	return runners.Join(ended, again), nil
}
