package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"poing/fixer/ask"
	"poing/fixer/patch"
	"poing/fixer/progress"
	"poing/fixer/reply"
	"poing/fixer/task"
	"poing/internal/brief"
	"poing/internal/tree"
)

const maxEditTime = 10 * time.Minute

var errNoCommands = errors.New("commands cannot be run here, since there is no sandbox")

// trial is what the model has tried since it last submitted.
type trial struct {
	start task.Draft  // the task's
	draft task.Draft  // that, with the tried edits
	said  reply.Reply // the sum of those replies
}

// with returns tr after one more reply, whose edits made draft.
func (tr trial) with(answer reply.Reply, draft task.Draft) trial {
	edited := func(finding string) bool {
		return slices.ContainsFunc(answer.Edits, func(e patch.Edit) bool { return slices.Contains(e.Findings, finding) })
	}
	return trial{tr.start, draft, reply.Reply{
		Summary:  cmp.Or(answer.Summary, tr.said.Summary),
		Edits:    slices.Concat(tr.said.Edits, answer.Edits),
		Declined: append(slices.DeleteFunc(slices.Clone(tr.said.Declined), func(d reply.Decline) bool { return edited(d.Finding) }), answer.Declined...),
		Answers:  slices.Concat(tr.said.Answers, answer.Answers),
		Dispute:  answer.Dispute,
	}}
}

// paths lists the files of the tried edits.
func (tr trial) paths() (paths []string) {
	for _, edit := range tr.said.Edits {
		paths = append(paths, cmp.Or(edit.Path, "what a command wrote"))
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// holds reports whether an edit of a reply has been tried and not undone: a model
// often submits by sending its edits again. A command may need to run again.
func (tr trial) holds(edit patch.Edit, reply []patch.Edit) (held bool) {
	for _, tried := range tr.said.Edits {
		if tried.Path == edit.Path && tried.Op != edit.Op && tried.Op != patch.Replace {
			held = false // the file has come or gone since
		}
		held = held || edit.Op != patch.Run && alike(tried, edit)
	}
	if !held || edit.Op != patch.Replace {
		return held
	}
	ofFile := slices.DeleteFunc(slices.Clone(tr.draft.Edits), func(e patch.Edit) bool { return e.Path != edit.Path })
	if len(ofFile) > 0 && alike(ofFile[len(ofFile)-1], edit) {
		return true
	}
	// What it wrote may be gone only because another of the edits rewrote that.
	return tr.draft.HoldsSince(tr.start, edit) || slices.ContainsFunc(reply, func(other patch.Edit) bool {
		return other.Path == edit.Path && !alike(other, edit) && other.Find != "" && strings.Contains(edit.Replace, other.Find) && tr.draft.HoldsSince(tr.start, other)
	})
}

// alike reports whether two edits do the same, whatever they say of it.
func alike(a, b patch.Edit) bool {
	return a.Op == b.Op && a.Path == b.Path && a.To == b.To && a.Line == b.Line && a.Find == b.Find && a.Replace == b.Replace
}

// untried returns what edits add to the trial. Of one that it holds, only a mode can be new.
func (tr trial) untried(edits []patch.Edit) (fresh []patch.Edit) {
	for _, edit := range edits {
		if tr.holds(edit, edits) {
			path := cmp.Or(edit.To, edit.Path)
			if file, err := tr.draft.Set.File(path); err != nil || !file.Exists || file.Executable || !edit.MakesExecutable() {
				continue
			}
			edit = patch.Edit{Op: patch.Replace, Path: path, Executable: edit.Executable, Findings: edit.Findings}
		}
		// Two like edits of one reply are both meant.
		if fresh = append(fresh, edit); edit.Op != patch.Replace {
			tr.said.Edits = append(slices.Clip(tr.said.Edits), edit)
		}
	}
	return fresh
}

// try returns the trial with a reply's edits applied, all or none.
func (a *Agent) try(ctx context.Context, t task.Task, answer reply.Reply) (trial, error) {
	edits, err := a.replies.Attribute(t, answer.Edits)
	if err != nil {
		return a.trial, err
	}
	d := a.trial.draft
	d.Edits = slices.Clone(d.Edits)
	for _, edit := range edits { // what is sent again may say more than it did when it was tried
		for i, tried := range d.Edits {
			if alike(tried, edit) && a.trial.holds(edit, edits) {
				d.Edits[i] = edit
			}
		}
	}
	answer.Edits = a.trial.untried(edits)
	d, err = a.apply(ctx, d, answer.Edits)
	if errors.As(err, new(patch.Refusals)) && t.Last == task.TakenBack && a.trial.said.Edits == nil { // it may be building on what was taken back
		if other, otherErr := a.apply(ctx, a.replies.Last, answer.Edits); otherErr == nil {
			d, err = other, nil
		}
	}
	if err != nil {
		return a.trial, err
	}
	return a.trial.with(answer, d), nil
}

// submit turns a reply, and what was tried before it, into a proposal.
func (a *Agent) submit(ctx context.Context, t task.Task, answer reply.Reply) (task.Proposal, error) {
	if a.trial.said.Edits == nil && a.replies.Repeats(answer.Edits) {
		return ask.WordsOr(t, answer, ask.ErrRepeated)
	}
	a.dropTried(t, answer)
	tr, err := a.try(ctx, t, answer)
	if err != nil {
		return task.Proposal{}, err
	}
	return a.replies.Submit(t, tr.said, tr.draft)
}

// dropTried takes back what was tried only for findings that a reply closes with
// words, such as the test for a bug that it could not reproduce.
func (a *Agent) dropTried(t task.Task, answer reply.Reply) {
	isOpen := func(finding string) bool {
		return !slices.ContainsFunc(answer.Declined, func(d reply.Decline) bool { return d.Finding == finding })
	}
	isClosed := func(e patch.Edit) bool { return len(e.Findings) > 0 && !slices.ContainsFunc(e.Findings, isOpen) }
	if !slices.ContainsFunc(a.trial.said.Edits, isClosed) {
		return
	}
	tried := a.trial.draft.Edits[min(len(t.Draft.Edits), len(a.trial.draft.Edits)):]
	if d, err := t.Draft.With(slices.DeleteFunc(slices.Clone(tried), isClosed)); err == nil { // else the others build on it
		a.trial.draft, a.trial.said.Edits = d, slices.DeleteFunc(a.trial.said.Edits, isClosed)
	}
}

// apply applies edits in order, and runs the commands among them.
func (a *Agent) apply(ctx context.Context, d task.Draft, edits []patch.Edit) (task.Draft, error) {
	for done := 0; done < len(edits); {
		var err error
		next := done + 1
		if edits[done].Op == patch.Run {
			if d, err = a.runEdit(ctx, d, edits[done]); err != nil {
				return d, fmt.Errorf("edit %d (%s): %w", next, brief.Start(brief.Line(edits[done].Command), 80), err)
			}
		} else {
			for next < len(edits) && edits[next].Op != patch.Run {
				next++
			}
			d, err = d.With(edits[done:next])
		}
		if refusals, ok := errors.AsType[patch.Refusals](err); ok {
			for i := range refusals {
				refusals[i].Index += done
			}
		}
		if err != nil {
			return d, err
		}
		done = next
	}
	return d, nil
}

// runEdit returns d with what an edit's command writes.
func (a *Agent) runEdit(ctx context.Context, d task.Draft, edit patch.Edit) (task.Draft, error) {
	if a.work == nil {
		return d, errNoCommands
	}
	text := "run " + brief.Ends(a.Report.Redact(edit.Command), 160)
	defer a.Report.Begin(progress.Event{Phase: progress.Editing, Text: text})(progress.Event{Text: text})

	// A generator leaves alone what it finds up to date, so what look-ups created
	// has to go. What the command names may be its script, and has to stay, unless it appends to that.
	before := len(a.work.scratch)
	maps.DeleteFunc(a.work.scratch, func(path string, _ tree.File) bool {
		return !strings.Contains(edit.Command, path) || strings.Contains(strings.ReplaceAll(edit.Command, "> ", ">"), ">>"+path)
	})
	if len(a.work.scratch) < before {
		a.work.close()
	}
	o, err := a.work.run(ctx, d.Set, edit.Command, maxEditTime)
	if err == nil && (o.Status != 0 || o.TimedOut) {
		err = fmt.Errorf("the command failed\n%s", a.describe(o, a.Sizes.Lookup/4))
	}
	after := d
	if err == nil {
		after, err = d.With(d.Set.Outputs(edit, o.wrote))
	}
	if refusals, ok := errors.AsType[patch.Refusals](err); ok {
		err = fmt.Errorf("the command wrote %s: %w", refusals[0].Edit.Path, refusals[0].Err)
	}
	if err != nil {
		a.work.close()
		return d, err
	}
	a.work.adopt(after.Changes())
	return after, nil
}
