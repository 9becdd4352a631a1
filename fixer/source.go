package fixer

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/fixer/plan"
	"poing/fixer/retrieve"
	"poing/internal/diag"
	"poing/internal/redact"
	"poing/internal/symbols"
	"poing/providers"
)

func (r *run) retriever() *retrieve.Retriever {
	return retrieve.New(r.site.Workspace, retrieve.Options{
		Embedder: r.Embedder, VectorDir: r.VectorDir, Redact: r.redact,
		Notify: func(text string) { r.emit(Event{Phase: LookingUp, Text: text, Done: true}) },
	})
}

// newSource returns the source for query that the model has not been shown.
func (c *conversation) newSource(ctx context.Context, query retrieve.Query) ([]retrieve.Excerpt, error) {
	query.Places = slices.DeleteFunc(query.Places, func(p retrieve.Place) bool {
		return p.Path == "" || c.hasSeen(p)
	})
	if c.traits.Small {
		query.Places = withoutTests(query.Places, c.mendable)
	}
	if len(query.Places) == 0 && !query.Rank {
		return nil, nil
	}
	excerpts, err := c.retriever().Source(ctx, query)
	c.excerpts = append(c.excerpts, excerpts...)
	return excerpts, err
}

// hasSeen reports whether the model was shown a place, or wrote its file.
func (c *conversation) hasSeen(p retrieve.Place) bool {
	if len(c.messages) > 1 && slices.ContainsFunc(c.proposal.edits, func(e patch.Edit) bool { return e.Op == patch.Create && e.Path == p.Path }) {
		return true
	}
	return slices.ContainsFunc(c.excerpts, func(e retrieve.Excerpt) bool {
		return e.Path == p.Path && (e.First <= 1 && e.Last >= e.Total || e.First <= p.Line && max(p.Line, p.EndLine) <= e.Last)
	})
}

// withoutTests leaves out the tests, unless they are all there is or are broken
// themselves: a small model that is shown a test edits the test.
func withoutTests(places []retrieve.Place, broken []diag.Diagnostic) []retrieve.Place {
	code := slices.DeleteFunc(slices.Clone(places), func(p retrieve.Place) bool {
		return gate.IsTestFile(p.Path) && !slices.ContainsFunc(broken, func(d diag.Diagnostic) bool { return d.Path == p.Path })
	})
	if len(code) == 0 {
		return places
	}
	return code
}

// Of a failing test, the test itself is shown, its innermost calls and the
// likeliest places of its bug. More of them held the bug no more often.
const shownFrames, shownRelated, likelyRelated = 2, 4, 2

// stepPlaces returns the places that a step points at, and whether the fault
// can be at one of them.
func stepPlaces(planner *plan.Planner, step plan.Step) (places []retrieve.Place, located bool) {
	places = []retrieve.Place{{Path: step.Path, Line: step.Span.Start.Line}}
	for i, frame := range step.Frames {
		if i < shownFrames || gate.IsTestFile(frame.Path) {
			places = append(places, retrieve.Place{Path: frame.Path, Line: frame.Line, Guess: i > 0})
		}
	}
	for i, ref := range step.RelatedRefs {
		if s := planner.Explain(ref).Symbol; s != nil && (i < shownRelated || step.Kind != diag.Test) {
			places = append(places, retrieve.Place{Path: s.Path, Line: s.Span.Start.Line, Guess: i >= likelyRelated})
		}
	}
	return places, slices.ContainsFunc(places, func(p retrieve.Place) bool {
		return p.Path != "" && (step.Kind != diag.Test || !gate.IsTestFile(p.Path))
	})
}

// showDiff returns as much of the request's diff as fits, and adds its hunks to places.
func (c *conversation) showDiff(places []retrieve.Place) (string, []retrieve.Place) {
	var out strings.Builder
	var omitted []string
	for _, file := range splitDiff(c.req.Diff) {
		switch {
		case redact.SecretFile(file.path):
		case out.Len()+len(file.text) > c.size.diff*providers.BytesPerToken:
			omitted = append(omitted, file.path)
		default:
			fmt.Fprintf(&out, "+++ %s\n%s", file.path, file.text)
			if !file.isNew || c.traits.Small { // the diff has a new file whole
				places = append(places, file.places()...)
			}
		}
	}
	if len(omitted) > 0 {
		fmt.Fprintf(&out, "(also changed: %s)\n", some(omitted))
		if c.review {
			c.note("The diff was too long to review whole; left out: %s. Name files with --files.", some(omitted))
		}
	}
	return out.String(), places
}

// withHolders adds, to each miss, the other files that do hold the text.
func (c *conversation) withHolders(refusals patch.Refusals) error {
	for i, refusal := range refusals[:min(len(refusals), 3)] {
		if holders := c.holders(refusal); len(holders) > 0 {
			refusals[i].Err = fmt.Errorf("that text is not in this file but in %s", some(holders))
		}
	}
	return refusals
}

func (c *conversation) holders(refusal patch.Refusal) []string {
	text := refusal.Edit.Find
	if !refusal.Missed() || len(strings.TrimSpace(text)) < 12 {
		return nil
	}
	longest := []byte(slices.MaxFunc(strings.Fields(text), func(a, b string) int { return len(a) - len(b) }))
	files, _ := c.site.Workspace.Files()
	var holders []string
	for _, path := range files {
		if path == refusal.Edit.Path || redact.SecretFile(path) || symbols.Language(path) != symbols.Language(refusal.Edit.Path) {
			continue
		}
		if content, err := c.site.Workspace.ReadFile(path); err == nil && bytes.Contains(content, longest) && patch.Holds(content, text) {
			holders = append(holders, path)
		}
	}
	return holders
}
