// Package agent proposes drafts by talking to a capable model, which may read,
// search, run commands and try edits before it submits them.
package agent

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"strings"
	"time"

	"poing/fixer/ask"
	"poing/fixer/prompt"
	"poing/fixer/reply"
	"poing/fixer/retrieve"
	"poing/fixer/task"
	"poing/internal/brief"
	"poing/internal/tree"
	"poing/providers"
	"poing/runners/sandbox"
)

//go:embed prompts/*.tmpl
var promptFiles embed.FS

var render = prompt.Templates(promptFiles)

// Agent is a model's work on one batch of findings. The conversation only grows
// at its end, so that prompt caches hit, until it outgrows the window and starts afresh.
type Agent struct {
	*prompt.Builder
	client  *ask.Client
	work    *workCopy // nil if no command can be run
	replies ask.Replies
	started time.Time

	messages     []providers.Message
	continuation string
	likely       []string // the files that the first prompt shows, or ranks best
	topic        string   // the findings' text
	seen         retrieve.Seen
	asked        map[reply.Lookup]int // how often each was served since the last edit
	trial        trial
	warned       bool   // that the budget is nearly used
	malformed    bool   // a reply could not be read, so the schema is worth its tokens
	disputed     bool   // the last proposal stood by its edits
	objection    string // to the last reply
}

// New starts a conversation. The model's own commands run in a view of commands,
// which has the project's dependencies; with nil it can run none.
func New(client *ask.Client, shown prompt.Builder, commands sandbox.Executor) *Agent {
	shown.Sizes = sizesFor(client.Traits.Window)
	a := &Agent{Builder: &shown, client: client, replies: ask.Replies{Report: shown.Report}, started: time.Now()}
	if commands != nil {
		a.work = &workCopy{executor: commands, guard: shown.Guard, scratch: map[string]tree.File{}}
	}
	return a
}

func sizesFor(w int) prompt.Sizes {
	return prompt.Sizes{Findings: 20, Steps: 12, Said: min(w/5, 16_000), Source: min(w/4, 8000), Diff: min(w/6, 12_000),
		Guidelines: min(w/20, 1500), Lookup: min(w/8, 8000), Answer: min(w/6, 16_000)}
}

// Close ends the working copy.
func (a *Agent) Close() error {
	if a.work != nil {
		a.work.close()
	}
	return nil
}

// Propose tells the model how things stand, and talks with it until it submits something.
func (a *Agent) Propose(ctx context.Context, t task.Task) (task.Proposal, error) {
	tried := a.trial
	a.trial, a.asked, a.warned = trial{start: t.Draft, draft: t.Draft}, map[reply.Lookup]int{}, false
	if err := a.brief(ctx, t, tried); err != nil {
		return task.Proposal{}, err
	}
	for {
		response, err := a.ask(ctx, t)
		if err != nil {
			return task.Proposal{}, err
		}
		answer, objection := reply.Parse(response.Text)
		a.malformed = a.malformed || objection != nil
		switch objection = cmp.Or(ask.Stopped(response), objection); {
		case objection != nil:
		case len(answer.Lookups) > 0 && (!a.warned || len(answer.Edits) == 0):
			objection = a.explore(ctx, t, answer)
		default:
			var p task.Proposal
			if p, objection = a.submit(ctx, t, answer); objection == nil {
				p.Shown, p.Notes, a.objection = a.Shown, a.Notes, ""
				a.disputed = p.Dispute != "" && p.Draft == nil
				return p, nil
			}
		}
		switch {
		case ctx.Err() != nil:
			return task.Proposal{}, ctx.Err()
		case errors.Is(objection, ask.ErrRepeated):
			return task.Proposal{}, &task.StuckError{Reason: strings.TrimSuffix("the model repeated the same edit: "+a.objection, ": ")}
		case objection != nil:
			if err := a.object(a.Explain(a.trial.draft, objection)); err != nil {
				return task.Proposal{}, err
			}
		}
	}
}

// object tells the model why its reply was not used. It returns an error once
// that has happened too often.
func (a *Agent) object(objection error) error {
	text := a.Report.Redact(objection.Error())
	a.objection = brief.Ends(brief.Line(text), 300)
	a.say(render("objection", brief.Ends(text, 6000)))
	return a.replies.Miss(objection)
}
