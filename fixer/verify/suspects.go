package verify

import (
	"context"
	"maps"
	"slices"

	"poing/fixer/gate"
	"poing/fixer/plan"
	"poing/fixer/progress"
	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/sandbox"
)

// plan orders failures of the untouched tree plus changes into steps.
func (v *Verifier) plan(changes []tree.Change, failures []diag.Diagnostic, suspicious map[string]map[int]float64) (*plan.Planner, []plan.Step) {
	planner := plan.New(v.views.tree(changes))
	planner.Suspicious = suspicious
	return planner, planner.Steps(failures)
}

// planBaseline plans the failures to fix. If a model is going to look for a
// failing test's bug, coverage says where.
func (v *Verifier) planBaseline(ctx context.Context) (planner *plan.Planner, steps []plan.Step, err error) {
	planner, steps = v.plan(nil, v.base.toFix, nil)
	if !v.opts.Locate || len(steps) == 0 || slices.ContainsFunc(steps, func(s plan.Step) bool { return len(s.Mechanical) > 0 }) {
		return planner, steps, nil
	}
	var results []runners.Result
	for _, run := range v.base.runs() {
		run.Before.Tests = slices.DeleteFunc(gate.FailedTests(run.Before), func(t runners.Test) bool { return !v.base.wanted[gate.Key(run.Before.Check.Name, t)] })
		if len(run.Before.Tests) > 0 {
			results = append(results, run.Before)
		}
	}
	if len(results) == 0 {
		return planner, steps, nil
	}
	end := v.opts.Report.Begin(progress.Event{Phase: progress.Baseline, Text: "seeing what the failing tests run"})
	err = v.views.within(ctx, nil, nil, func(session sandbox.Session) error {
		if suspicious := Suspects(ctx, v.views.suite, session, v.views.tree(nil), results); len(suspicious) > 0 {
			planner, steps = v.plan(nil, v.base.toFix, suspicious)
		}
		return ctx.Err()
	})
	end(progress.Event{Text: "ranked what the failing tests run"})
	return planner, steps, err
}

// Suspects scores the lines that the failed tests of results run, for
// [plan.Planner]. It is only a hint, so it gives up on what is slow or breaks.
func Suspects(ctx context.Context, suite *runners.Suite, session sandbox.Session, files tree.Tree, results []runners.Result) map[string]map[int]float64 {
	scores := map[string]map[int]float64{}
	for _, result := range results {
		failed := gate.FailedTests(result)
		if len(failed) == 0 || result.Status != runners.Failed || gate.FailsToBuild(result) {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, max(minAllowance, result.Duration/2))
		found, _ := suite.Suspects(limited, session, files, result.Check, failed)
		cancel()
		maps.Copy(scores, found)
	}
	return scores
}
