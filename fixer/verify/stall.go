package verify

import (
	"context"
	"slices"
	"time"

	"poing/fixer/gate"
	"poing/internal/diag"
	"poing/runners"
	"poing/runners/report"
)

const (
	// minSilence is how long a suite may always go without a result.
	minSilence = 10 * time.Second
	// slowdown is how many times as long as their whole suite some tests must take, at least, to be said to hang.
	slowdown = 3
)

// silenceLimit is how long a suite may go without a result before a hang is looked for. Some runners give theirs only at the end.
func (t *trial) silenceLimit(run *gate.Run) time.Duration {
	return max(minSilence, t.opts.Config.TestTimeout/20, 2*run.Before.Duration)
}

// mayHang returns those of a check's old tests that passed, and that its running suite has yet to end.
func (t *trial) mayHang(ahead *background, check runners.Check, old []runners.Test) []runners.Test {
	waiting := slices.DeleteFunc(slices.Clone(old), func(test runners.Test) bool { return test.Status != runners.Passed || ahead.hasResult(check, test.ID) })
	for _, c := range t.report.Changes {
		isOfFile := func(test runners.Test) bool { return test.File == c.Path }
		if slices.ContainsFunc(waiting, isOfFile) && gate.WritesOldTests(c) { // they may be meant to take longer
			waiting = slices.DeleteFunc(waiting, isOfFile)
		}
	}
	return waiting
}

// refuseForHang gives an early verdict if the running suite has stalled at an old test, which
// would otherwise take all of its time limit. The suite runs on meanwhile, since it may only be compiling.
// Each check is looked into once, and then noted in looked.
func (t *trial) refuseForHang(ctx context.Context, ahead *background, looked map[runners.Check]bool) error {
	check, silence := ahead.running()
	if check.Kind != runners.Tests || looked[check] {
		return nil
	}
	run := t.runOf(check)
	limit := t.silenceLimit(run)
	if run.Slow || silence < limit {
		return nil
	}
	looked[check] = true
	waiting := t.mayHang(ahead, check, run.Before.Tests)
	if len(waiting) == 0 {
		return nil
	}
	look, cancel := ahead.until(ctx)
	defer cancel()
	before, after, err := t.onBothTrees(look, order{check, runners.Scope{Tests: waiting[:min(len(waiting), maxCandidates)], OrNothing: true, Timeout: max(limit, slowdown*run.Before.Duration)}})
	if now, _ := ahead.running(); look.Err() != nil || now != check { // the suite has ended after all
		return ctx.Err()
	}
	was := gate.Statuses(before)
	hung := func(d diag.Diagnostic) bool {
		return d.Rule == report.RuleUnfinished && was[d.Test] == runners.Passed && !ahead.hasResult(check, d.Test)
	}
	if err == nil && after.Status == runners.TimedOut && slices.ContainsFunc(after.Diagnostics, hung) {
		after.Cause = "a test that passes without the change does not end with it"
		run.Before, run.After, t.gate.Early = before, after, true
	}
	return err
}
