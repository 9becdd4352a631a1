package verify

import (
	"context"

	"poing/fixer/gate"
	"poing/fixer/plan"
	"poing/internal/diag"
	"poing/internal/tree"
)

// plan orders failures of the untouched tree plus changes into steps.
func (v *Verifier) plan(_ context.Context, changes []tree.Change, failures []diag.Diagnostic, _ []gate.Run) (*plan.Planner, []plan.Step) {
	planner := plan.New(v.views.tree(changes))
	return planner, planner.Steps(failures)
}
