// Package auto proposes drafts with no model: the fixes that tools and the
// repair plan are sure of, reviewers' suggestions, and an earlier run's edits.
package auto

import (
	"context"
	"maps"
	"slices"

	"poing/fixer/patch"
	"poing/fixer/task"
	"poing/internal/brief"
	"poing/internal/diag"
)

// maxRounds bounds the errors that only show once others are fixed.
const maxRounds = 10

// Fixes applies the repair plan's safe fixes, again and again while the new plan has any.
type Fixes struct{ rounds int }

// Propose returns the task's draft plus the safe fixes of its steps.
func (f *Fixes) Propose(_ context.Context, t task.Task) (task.Proposal, error) {
	fixes := map[string][]diag.TextEdit{}
	for _, step := range t.Checks.Steps {
		for _, fix := range step.Mechanical {
			fixes[fix.Path] = append(fixes[fix.Path], fix)
		}
	}
	d, paths := t.Draft, slices.Sorted(maps.Keys(fixes))
	for _, path := range paths {
		if file, err := d.Set.File(path); err == nil {
			d, _ = d.With(patch.Derive(path, file.Content, splice(file.Content, fixes[path]))) // a file that is refused is left to the model
		}
	}
	if f.rounds++; f.rounds > maxRounds || t.Last == task.TakenBack || len(d.Edits) == len(t.Draft.Edits) {
		return task.Proposal{}, task.ErrDone
	}
	if d.Message() == "" {
		d = d.Doing("fix what the checks report in " + brief.List(paths, 5))
	}
	return task.Proposal{Draft: &d}, nil
}

// splice applies edits that do not overlap.
func splice(content []byte, edits []diag.TextEdit) []byte {
	slices.SortStableFunc(edits, func(a, b diag.TextEdit) int { return a.Start - b.Start })
	var out []byte
	at := 0
	for _, edit := range edits {
		if edit.Start < at || edit.End < edit.Start || edit.End > len(content) {
			continue // offsets come from the output of untrusted code
		}
		out, at = append(append(out, content[at:edit.Start]...), edit.Text...), edit.End
	}
	return append(out, content[at:]...)
}
