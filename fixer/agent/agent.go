// Package agent proposes drafts by talking to a capable model, which may read,
// search and run commands before it edits.
package agent

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"slices"
	"strings"

	"poing/fixer/ask"
	"poing/fixer/patch"
	"poing/fixer/prompt"
	"poing/fixer/reply"
	"poing/fixer/retrieve"
	"poing/fixer/task"
	"poing/internal/brief"
	"poing/internal/lang"
	"poing/providers"
	"poing/runners/sandbox"
)

//go:embed prompts/*.tmpl
var promptFiles embed.FS

var render = prompt.Templates(promptFiles)

// maxLookupRounds is how often the model may ask for more before it edits.
const maxLookupRounds = 8

// Agent is a model's work on one batch of findings. The conversation only grows
// at its end, so that prompt caches hit, until it outgrows the window and starts afresh.
type Agent struct {
	*prompt.Builder
	client   *ask.Client
	commands sandbox.Executor
	replies  ask.Replies

	messages     []providers.Message
	continuation string
	round        int // where the excerpts of the latest look-ups start
	lookups      int
	objection    string // to the last reply
}

// New starts a conversation. The model's own commands run in views of commands,
// which has the project's dependencies; with nil it can run none.
func New(client *ask.Client, shown prompt.Builder, commands sandbox.Executor) *Agent {
	shown.Sizes = sizesFor(client.Traits.Window)
	return &Agent{Builder: &shown, client: client, commands: commands, replies: ask.Replies{Report: shown.Report}}
}

func sizesFor(w int) prompt.Sizes {
	return prompt.Sizes{Findings: 20, Steps: 12, Said: min(w/5, 16_000), Source: min(w/4, 12_000), Diff: min(w/6, 12_000),
		Guidelines: min(w/20, 1500), Lookup: min(w/16, 4000), Answer: min(w/6, 16_000)}
}

// Propose tells the model how things stand, and talks with it until it gives a usable reply.
func (a *Agent) Propose(ctx context.Context, t task.Task) (task.Proposal, error) {
	if err := a.brief(ctx, t); err != nil {
		return task.Proposal{}, err
	}
	for {
		response, err := a.ask(ctx, t)
		if err != nil {
			return task.Proposal{}, err
		}
		answer, objection := reply.Parse(response.Text)
		objection = cmp.Or(ask.Stopped(response), objection)
		if objection == nil && len(answer.Edits) == 0 && len(answer.Lookups) > 0 {
			if a.lookups < maxLookupRounds {
				if err := a.lookUp(ctx, t, answer.Lookups); err != nil {
					return task.Proposal{}, err
				}
				continue
			}
			objection = errors.New("no look-ups are left; answer with edits, or decline")
		}
		if objection == nil {
			var p task.Proposal
			if p, objection = a.replies.Take(t, answer); objection == nil {
				p.Shown, p.Notes, a.objection = a.Shown, a.Notes, ""
				return p, nil
			}
		}
		if errors.Is(objection, ask.ErrRepeated) {
			return task.Proposal{}, &task.StuckError{Reason: strings.TrimSuffix("the model repeated the same edit: "+a.objection, ": ")}
		}
		if err := a.object(a.Explain(t.Draft, objection)); err != nil {
			return task.Proposal{}, err
		}
	}
}

func (a *Agent) object(objection error) error {
	a.objection = brief.Ends(brief.Line(objection.Error()), 300)
	a.say(render("objection", brief.Ends(objection.Error(), 6000)))
	return a.replies.Miss(objection)
}

// brief writes the turn that says how the work stands.
func (a *Agent) brief(ctx context.Context, t task.Task) error {
	switch t.Last {
	case task.None:
		a.replies.Start = t.Draft
		return a.open(ctx, t)
	case task.Unusable:
		var data prompt.Data
		if unseen := slices.DeleteFunc(t.Open(), func(item task.Item) bool { return slices.Contains(a.Shown, item.ID) }); len(unseen) > 0 {
			a.Describe(&data, t, unseen)
		}
		return a.object(errors.New(render("findings", data) + strings.Join(t.Objections, " ")))
	case task.TakenBack:
		a.say(render("retry", prompt.Data{Refusals: t.Objections, TakenBack: true}))
		return nil
	}
	data := prompt.Data{Refusals: t.Objections, Earlier: a.Fit(a.toolEdits(t.Draft), a.Sizes.Lookup)}
	for _, item := range t.Open() {
		if item.Origin != task.FromCheck && !item.HasEdit {
			data.Unanswered = append(data.Unanswered, item.ID)
		}
	}
	query := a.Describe(&data, t, nil)
	query.Rank, query.Budget = false, query.Budget/2
	query.Places = slices.DeleteFunc(query.Places, func(p retrieve.Place) bool { // it knows the files that it wrote
		return slices.ContainsFunc(a.replies.Last.Edits, func(e patch.Edit) bool { return e.Op == patch.Create && e.Path == p.Path })
	})
	var err error
	data.Source, err = a.NewSource(ctx, t, query)
	a.say(render("retry", data))
	return err
}

// open starts the conversation from the task's draft.
func (a *Agent) open(ctx context.Context, t task.Task) error {
	data, err := a.Opening(ctx, t)
	data.Refusals, a.messages, a.continuation = t.Objections, nil, ""
	a.say(render("task", data))
	return err
}

// toolEdits returns what the formatter and automatic fixes made of the last
// proposal. Lock files are left out.
func (a *Agent) toolEdits(verified task.Draft) string {
	var changes []patch.Change
	for _, change := range verified.Changes() {
		if mine, err := a.replies.Last.Set.File(change.Path); err == nil && !mine.Equal(change.After) && !lang.IsLock(change.Path) {
			changes = append(changes, patch.Change{Path: change.Path, Before: mine, After: change.After})
		}
	}
	return patch.Diff(changes)
}
