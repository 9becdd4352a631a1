package auto

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/patch"
	"poing/fixer/task"
)

// maxSuggestionRuns bounds the search for the suggestions that fail the gate.
const maxSuggestionRuns = 12

var errApplied = errors.New("already applied")

// Suggestions applies the suggestions of a task's items together. If the gate
// refuses them, it tries each half, so that one bad suggestion does not hold up the others.
type Suggestions struct {
	waiting [][]task.Item // the next group stands last
	trying  []task.Item
	runs    int
}

// Propose returns the task's draft plus the next group of suggestions.
func (s *Suggestions) Propose(_ context.Context, t task.Task) (p task.Proposal, err error) {
	switch half := len(s.trying) / 2; {
	case t.Last == task.None:
		s.waiting = [][]task.Item{t.Items}
	case t.Last != task.TakenBack:
	case half == 0:
		p.Failed = []task.Remark{{Finding: s.trying[0].ID, Text: "The suggestion, as written, did not pass. " + strings.Join(t.Objections, " ")}}
	default:
		s.waiting = append(s.waiting, s.trying[half:], s.trying[:half])
	}
	d := t.Draft
	for s.trying = nil; len(s.trying) == 0 && len(s.waiting) > 0; {
		group := s.waiting[len(s.waiting)-1]
		s.waiting = s.waiting[:len(s.waiting)-1]
		for _, item := range group {
			switch next, err := withSuggestion(d, item); {
			case errors.Is(err, errApplied):
				p.Declined = append(p.Declined, task.Remark{Finding: item.ID, Text: "The lines already read as suggested."})
			case err != nil:
				p.Failed = append(p.Failed, task.Remark{Finding: item.ID, Text: fmt.Sprintf("The suggestion could not be applied: %v.", err)})
			default:
				d, s.trying = next, append(s.trying, item)
			}
		}
	}
	if s.runs++; len(s.trying) == 0 || s.runs > maxSuggestionRuns {
		return p, task.ErrDone
	}
	p.Draft, p.Edited = new(d.Doing("apply review suggestions")), task.IDs(s.trying)
	s.deferRepeats(&p, t)
	return p, nil
}

// deferRepeats queues again the suggestions that only repeat one under trial:
// they count as applied once that has passed.
func (s *Suggestions) deferRepeats(p *task.Proposal, t task.Task) {
	p.Declined = slices.DeleteFunc(p.Declined, func(r task.Remark) bool {
		item := t.Items[slices.Index(task.IDs(t.Items), r.Finding)]
		if _, err := withSuggestion(t.Draft, item); errors.Is(err, errApplied) {
			return false
		}
		s.waiting = slices.Insert(s.waiting, 0, []task.Item{item})
		return true
	})
}

func withSuggestion(d task.Draft, item task.Item) (task.Draft, error) {
	change, err := d.Set.Change(item.Path)
	if err != nil {
		return d, err
	}
	before, after := change.Before.Content, change.After.Content
	first, last := cmp.Or(item.StartLine, item.Line), item.Line
	shift := patch.MoveLine(before, after, first) - first
	suggested, ok := patch.ReplaceLines(before, first, last, *item.Suggestion)
	switch {
	case !ok:
		return d, fmt.Errorf("%s has no line %d", item.Path, last)
	case string(suggested) == string(after) || reads(after, first+shift, last+shift, *item.Suggestion):
		return d, errApplied
	case task.Lines(before, first, last) != task.Lines(after, first+shift, last+shift):
		return d, fmt.Errorf("another change has touched lines %d-%d", first, last)
	}
	suggested, _ = patch.ReplaceLines(after, first+shift, last+shift, *item.Suggestion)
	edits := patch.Derive(item.Path, after, suggested)
	for i := range edits {
		edits[i].Findings = []string{item.ID}
	}
	d.Suggested = append(slices.Clip(d.Suggested), item.ID)
	return d.With(edits)
}

// reads reports whether the lines first..last, with those around them, already are text.
func reads(content []byte, first, last int, text string) bool {
	plain := func(text string) string { return strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") }
	n := strings.Count(plain(text), "\n") + 1
	for start := max(last-n+1, 1); text != "" && start <= first; start++ {
		if plain(task.Lines(content, start, start+n-1)) == plain(text) {
			return true
		}
	}
	return false
}
