package ask

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"poing/fixer/patch"
	"poing/fixer/progress"
	"poing/fixer/reply"
	"poing/fixer/task"
	"poing/internal/brief"
	"poing/providers"
)

// maxMisses is the allowance for replies that cannot be read or applied.
const maxMisses = 3

// ErrRepeated objects to edits that have been tried before.
var ErrRepeated = errors.New("that edit has been tried already; change something else")

// Replies turns the replies of one conversation into proposals.
type Replies struct {
	Report *progress.Reporter
	// Start is the draft that the conversation began with.
	Start task.Draft
	// Last is the latest draft that was proposed.
	Last task.Draft

	Misses int // replies that could not be used
	Spare  int // how many more of them than usual are allowed
	tried  [][]patch.Edit
}

// Tried reports whether the model has given any edits yet.
func (r *Replies) Tried() bool { return len(r.tried) > 0 }

// Stopped returns an objection to a response that was cut off, or a
// [*task.StuckError] for one that the model refused.
func Stopped(response providers.Response) error {
	switch response.Stop {
	case providers.Refused:
		return &task.StuckError{Reason: "the model refused: " + brief.Ends(response.Text, 300)}
	case providers.CutOff:
		return reply.ErrCutOff
	}
	return nil
}

// Miss counts an objection to a reply. It returns an error once the conversation has to end.
func (r *Replies) Miss(objection error) error {
	if errors.As(objection, new(*task.StuckError)) {
		return objection
	}
	line := brief.Ends(brief.Line(objection.Error()), 300)
	r.Report.Emit(progress.Event{Phase: progress.Editing, Done: true, Text: "reply not usable: " + line, Detail: objection.Error()})
	if r.Misses++; r.Misses > maxMisses+r.Spare {
		return &task.StuckError{Reason: "the model's replies could not be used: " + line}
	}
	return nil
}

// Take applies a reply to t's draft, for a model that cannot try its edits.
// Its error, like that of the other methods, is an objection for the model.
func (r *Replies) Take(t task.Task, answer reply.Reply) (task.Proposal, error) {
	edits, err := r.Attribute(t, answer.Edits)
	if err != nil {
		return task.Proposal{}, err
	}
	if r.Repeats(edits) {
		return WordsOr(t, answer, ErrRepeated)
	}
	d, err := t.Draft.With(edits)
	if err != nil && len(r.Last.Edits) > 0 { // it may be building on a draft that was taken back
		if other, otherErr := r.Last.With(edits); otherErr == nil {
			d, err = other, nil
		}
	}
	if err != nil {
		return task.Proposal{}, err
	}
	return r.Submit(t, answer, d)
}

// Repeats reports whether the same edits were given before, and remembers them.
// Commands may give something new each time.
func (r *Replies) Repeats(edits []patch.Edit) bool {
	if len(edits) == 0 || slices.ContainsFunc(edits, func(e patch.Edit) bool { return e.Op == patch.Run }) {
		return false
	}
	if slices.ContainsFunc(r.tried, func(tried []patch.Edit) bool { return reflect.DeepEqual(tried, edits) }) {
		return true
	}
	r.tried = append(r.tried, slices.Clone(edits))
	return false
}

// Submit proposes d, which is what a reply's edits made of t's draft.
func (r *Replies) Submit(t task.Task, answer reply.Reply, d task.Draft) (task.Proposal, error) {
	p := words(answer)
	switch {
	case len(answer.Edits) == 0:
		return p, nil
	case len(d.Changes()) == 0 && len(t.Items) == 0: // a review that takes its edits back
		return p, nil
	case len(d.Changes()) == 0 || len(d.Since(t.Draft)) == 0:
		return WordsOr(t, answer, errors.New("those edits change nothing"))
	}
	if p.Summary != "" {
		d.Summaries = r.Start.Summaries
		d = d.Saying(p.Summary)
	}
	for _, edit := range answer.Edits {
		p.Edited = append(p.Edited, edit.Findings...)
	}
	r.Last, p.Draft = d, &d
	return p, nil
}

// words is a reply without its edits.
func words(answer reply.Reply) task.Proposal {
	p := task.Proposal{Summary: brief.Ends(answer.Summary, 2000), Dispute: brief.Ends(answer.Dispute, 1000)}
	for _, d := range answer.Declined {
		p.Declined = append(p.Declined, task.Remark{Finding: d.Finding, Text: d.Reason})
	}
	for _, a := range answer.Answers {
		p.Answered = append(p.Answered, task.Remark{Finding: a.Finding, Text: a.Text})
	}
	return p
}

// WordsOr is for a reply whose edits are of no use. A model may send its whole
// answer again with the part that was missing, so its words count if they close
// a finding or dispute an alarm. Otherwise the result is objection.
func WordsOr(t task.Task, answer reply.Reply, objection error) (task.Proposal, error) {
	p := words(answer)
	for _, remark := range slices.Concat(p.Declined, p.Answered) {
		if slices.ContainsFunc(t.Items, func(item task.Item) bool { return item.ID == remark.Finding && item.MayDecline }) {
			return p, nil
		}
	}
	if p.Dispute != "" && t.Last != task.None {
		return p, nil
	}
	return p, objection
}

// Attribute settles, in place, which findings each edit answers.
func (r *Replies) Attribute(t task.Task, edits []patch.Edit) ([]patch.Edit, error) {
	said := slices.DeleteFunc(slices.Clone(t.Items), func(item task.Item) bool { return item.Origin == task.FromCheck })
	if people := slices.DeleteFunc(slices.Clone(said), func(item task.Item) bool { return !item.FromPerson() }); len(people) > 0 {
		said = people
	}
	known, tagged := task.IDs(t.Items), false
	for i, edit := range edits {
		edit.Path, edit.To = strings.TrimPrefix(edit.Path, "./"), strings.TrimPrefix(edit.To, "./")
		// An edit cannot answer what its author was never shown.
		edit.Findings = slices.DeleteFunc(slices.Clone(edit.Findings), func(id string) bool { return !slices.Contains(known, id) })
		if len(edit.Findings) == 0 && len(said) == 1 {
			edit.Findings = []string{said[0].ID}
		}
		tagged = tagged || len(edit.Findings) > 0
		edits[i] = edit
	}
	if len(edits) > 0 && !tagged && len(said) > 1 && len(said) == len(t.Items) && len(t.Draft.Edits) == len(r.Start.Edits) {
		return nil, errors.New(`no edit says which finding it answers; give each its "findings"`)
	}
	return edits, nil
}
