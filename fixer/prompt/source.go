package prompt

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"poing/fixer/patch"
	"poing/fixer/plan"
	"poing/fixer/retrieve"
	"poing/fixer/task"
	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lang"
	"poing/internal/textfile"
	"poing/providers"
)

// Of a failing test, the test itself is shown, its innermost calls and the
// likeliest places of its bug. More of them held the bug no more often.
const shownFrames, shownRelated, likelyRelated = 2, 4, 2

// stepPlaces returns the places that a step points at, and whether the fault
// can be at one of them. Guesses at a test's bug are of little use
// where the model's own edits broke it, or where a person has said what is wrong.
func stepPlaces(planner *plan.Planner, step plan.Step, guess bool) (places []retrieve.Place, located bool) {
	places = []retrieve.Place{{Path: step.Path, Line: step.Span.Start.Line}}
	for i, frame := range step.Frames {
		if i < shownFrames || lang.IsTest(frame.Path) {
			places = append(places, retrieve.Place{Path: frame.Path, Line: frame.Line, Guess: i > 0})
		}
	}
	for i, ref := range step.RelatedRefs {
		if step.Kind == diag.Test && (!guess || i >= shownRelated) {
			break
		}
		if s := planner.Explain(ref).Symbol; s != nil {
			places = append(places, retrieve.Place{Path: s.Path, Line: s.Span.Start.Line, Guess: i >= likelyRelated, Passing: step.Kind == diag.Test && !lang.IsTest(s.Path) && i > 0})
		}
	}
	return places, slices.ContainsFunc(places, func(p retrieve.Place) bool {
		return p.Path != "" && (step.Kind != diag.Test || !lang.IsTest(p.Path))
	})
}

// showWork returns as much of the author's work as fits, and adds its hunks to places.
func (b *Builder) showWork(t task.Task, places []retrieve.Place) (string, []retrieve.Place) {
	diff, shown, omitted := b.diffOf(b.Work, b.Sizes.Diff)
	for _, c := range shown {
		if b.Choose == nil && (!c.Before.Exists || !t.Review) { // the diff has a new file whole, and the rest can be asked for
			continue
		}
		for _, h := range patch.Hunks(c.Before.Content, c.After.Content) {
			places = append(places, retrieve.Place{Path: c.Path, Line: h.NewLine, EndLine: h.NewLine + max(len(h.Added)-1, 0)})
		}
	}
	if len(omitted) > 0 && t.Review {
		b.Notes = append(b.Notes, fmt.Sprintf("The diff could not be reviewed whole; left out: %s. Name files with --files.", brief.List(omitted, 5)))
	}
	return diff, places
}

// Incoming returns what the other branch of a merge changed in the files of some findings.
func (b *Builder) Incoming(items []task.Item) string {
	diff, _, _ := b.diffOf(slices.DeleteFunc(slices.Clone(b.Theirs), func(c patch.Change) bool {
		return lang.IsLock(c.Path) || !slices.ContainsFunc(items, func(item task.Item) bool { return item.Origin == task.FromConflict && item.Path == c.Path })
	}), b.Sizes.Diff/4)
	return diff
}

// diffOf shows the changes that fit in some tokens, and names the others.
func (b *Builder) diffOf(changes []patch.Change, tokens int) (diff string, shown []patch.Change, omitted []string) {
	var out strings.Builder
	for _, c := range changes {
		if b.Guard.CheckContent(c.Path, c.Before.Content) != nil || b.Guard.CheckContent(c.Path, c.After.Content) != nil {
			continue
		}
		hunks := ""
		if max(len(c.Before.Content), len(c.After.Content)) <= 1<<20 {
			b.Guard.Learn(c.Path, c.Before.Content) // the change may be to take a secret out
			c = patch.Readable([]patch.Change{c})[0]
			// Each side is redacted whole, since a hunk may hold only a part of a key.
			_, hunks, _ = strings.Cut(udiff.Unified("", c.Path, b.Report.Redact(string(c.Before.Content)), b.Report.Redact(string(c.After.Content))), "\n")
			hunks = textfile.Shorten(hunks)
		}
		if hunks == "" || out.Len()+len(hunks) > tokens*providers.BytesPerToken {
			omitted = append(omitted, c.Path)
			continue
		}
		out.WriteString(hunks)
		shown = append(shown, c)
	}
	if len(omitted) > 0 {
		fmt.Fprintf(&out, "(also changed: %s)\n", brief.List(omitted, 5))
	}
	return out.String(), shown, omitted
}

// Explain adds, to an objection that some edits' text was not found, the other files that do hold it.
func (b *Builder) Explain(d task.Draft, objection error) error {
	refusals, ok := errors.AsType[patch.Refusals](objection)
	if !ok {
		return objection
	}
	for i, refusal := range refusals[:min(len(refusals), 3)] {
		if holders := b.holders(d, refusal); len(holders) > 0 {
			refusals[i].Err = fmt.Errorf("that text is not in this file but in %s", brief.List(holders, 5))
		}
	}
	return refusals
}

func (b *Builder) holders(d task.Draft, refusal patch.Refusal) []string {
	text := refusal.Edit.Find
	if !refusal.Missed() || len(strings.TrimSpace(text)) < 12 {
		return nil
	}
	longest := []byte(slices.MaxFunc(strings.Fields(text), func(a, b string) int { return len(a) - len(b) }))
	shown := b.TreeOf(d)
	files, _ := shown.Files()
	var holders []string
	for _, file := range files {
		if file == refusal.Edit.Path || path.Ext(file) != path.Ext(refusal.Edit.Path) {
			continue
		}
		if content, err := shown.ReadFile(file); err == nil && bytes.Contains(content, longest) && patch.Holds(content, text) && !b.Guard.Withheld(file) {
			holders = append(holders, file)
		}
	}
	return holders
}
