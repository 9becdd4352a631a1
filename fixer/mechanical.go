package fixer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"poing/fixer/patch"
	"poing/internal/diag"
)

const (
	// maxMendRounds bounds the errors that only show once others are mended.
	maxMendRounds = 10
	// maxSuggestionRuns bounds the search for the suggestions that fail the gate.
	maxSuggestionRuns = 12
)

// fixWithoutModel waits for the baseline, then tries an earlier run's edits,
// the reviewers' suggestions and the plan's mechanical fixes.
func (r *run) fixWithoutModel(ctx context.Context) error {
	if r.base.adopted {
		return nil
	}
	if err := r.adoptBaseline(ctx); err != nil {
		return err
	}
	if r.req.Failures == AllFailures {
		// No token is spent on a change that could not be verified.
		if err := r.cannotCheck(r.suite.Checks()); err != nil {
			return err
		}
	}
	if err := r.redo(ctx); err != nil {
		return err
	}
	if _, err := r.mend(ctx, r.current); err != nil {
		return err
	}
	// On a head that has moved, a suggestion's line numbers no longer hold.
	suggested := slices.DeleteFunc(slices.Clone(r.findings), func(f *finding) bool { return f.Suggestion == nil || r.req.Redo != nil })
	runs := maxSuggestionRuns
	return r.suggest(ctx, suggested, &runs)
}

// redo tries the edits that passed on the branch's earlier head. If they no
// longer do, the run goes on as if they had never been.
func (r *run) redo(ctx context.Context) error {
	earlier := r.req.Redo
	if earlier == nil {
		return nil
	}
	start := r.current
	d, err := start.with(earlier.Edits)
	if err != nil {
		return nil //nolint:nilerr // the model is asked instead
	}
	v, err := r.verify(ctx, d.saying(earlier.Summary), true)
	if err != nil || r.best != v {
		r.current = start
		return err
	}
	for _, outcome := range earlier.Findings {
		for _, f := range r.findings {
			if f.step == nil && f.id == outcome.ID || f.step != nil && f.title() == outcome.Title {
				switch f.asked = true; outcome.Outcome {
				case WasDeclined:
					f.declined = outcome.Note
				case NotFixed:
					f.trouble, f.dropped = outcome.Note, true
				}
			}
		}
	}
	return nil
}

// suggest applies suggestions together. If the gate refuses them, it tries each
// half, so that one bad suggestion does not hold up the others.
func (r *run) suggest(ctx context.Context, findings []*finding, runs *int) error {
	start := r.current
	d, applied := start.draft, []*finding{}
	for _, f := range findings {
		next, err := d.withSuggestion(f)
		switch {
		case err != nil:
			f.trouble = fmt.Sprintf("The suggestion could not be applied: %v.", err)
		case len(next.edits) == len(d.edits):
			f.declined = "The lines already read as suggested."
		default:
			d, applied = next, append(applied, f)
		}
	}
	if len(applied) == 0 || *runs == 0 {
		return nil
	}
	*runs--
	v, err := r.verify(ctx, d.doing("apply review suggestions"), true)
	if err != nil || v.passed() {
		return err
	}
	r.current = start
	if len(applied) == 1 {
		applied[0].trouble = "The suggestion, as written, did not pass. " + v.why()
		return nil
	}
	if err := r.suggest(ctx, applied[:len(applied)/2], runs); err != nil {
		return err
	}
	return r.suggest(ctx, applied[len(applied)/2:], runs)
}

func (d draft) withSuggestion(f *finding) (draft, error) {
	change, err := d.set.Change(f.Path)
	if err != nil {
		return d, err
	}
	before, after := change.Before.Content, change.After.Content
	first := cmp.Or(f.StartLine, f.Line)
	shift := patch.MoveLine(before, after, first) - first
	if lineRange(before, first, f.Line) != lineRange(after, first+shift, f.Line+shift) {
		return d, fmt.Errorf("another change has touched lines %d-%d", first, f.Line)
	}
	suggested, ok := patch.ReplaceLines(after, first+shift, f.Line+shift, *f.Suggestion)
	if !ok {
		return d, fmt.Errorf("%s has no line %d", f.Path, f.Line)
	}
	edits := patch.Derive(f.Path, after, suggested)
	for i := range edits {
		edits[i].Findings = []string{f.id}
	}
	return d.with(edits)
}

// mend applies the plan's mechanical fixes to v, again and again while the new
// plan has any, and returns the last verdict.
func (r *run) mend(ctx context.Context, v *verdict) (*verdict, error) {
	for range maxMendRounds {
		d := v.draft
		fixes := map[string][]diag.TextEdit{}
		for _, step := range v.steps {
			for _, fix := range step.Mechanical {
				fixes[fix.Path] = append(fixes[fix.Path], fix)
			}
			if len(step.Mechanical) > 0 {
				r.mendable = append(r.mendable, step.Diagnostic)
			}
		}
		for _, path := range slices.Sorted(maps.Keys(fixes)) {
			if file, err := d.set.File(path); err == nil {
				d, _ = d.with(patch.Derive(path, file.Content, splice(file.Content, fixes[path]))) // a file that is refused is left to the model
			}
		}
		if len(d.edits) == len(v.edits) {
			break
		}
		if d.message() == "" {
			d = d.doing("fix what the checks report in " + some(slices.Sorted(maps.Keys(fixes))))
		}
		next, err := r.verify(ctx, d, true)
		if err != nil || next.after == nil {
			return v, err
		}
		v = next
	}
	return v, nil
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
