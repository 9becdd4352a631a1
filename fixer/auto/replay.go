package auto

import (
	"context"

	"poing/fixer/patch"
	"poing/fixer/task"
)

// Replay tries, once, the edits that passed on a branch's earlier head.
type Replay struct {
	Edits     []patch.Edit
	Suggested []string
	Summary   string
}

// Propose returns the task's draft plus the edits, if they still apply.
func (r Replay) Propose(_ context.Context, t task.Task) (task.Proposal, error) {
	d, err := t.Draft.With(r.Edits)
	if t.Last != task.None || err != nil {
		return task.Proposal{}, task.ErrDone
	}
	d.Suggested = r.Suggested
	return task.Proposal{Draft: new(d.Saying(r.Summary))}, nil
}
