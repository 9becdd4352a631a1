package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"poing/fixer/patch"
	"poing/fixer/prompt"
	"poing/fixer/retrieve"
	"poing/fixer/task"
	"poing/internal/brief"
	"poing/internal/lang"
	"poing/internal/textfile"
	"poing/providers"
)

// turnData is what the templates of a turn can show.
type turnData struct {
	prompt.Data
	Map, Tests []retrieve.Entry
	Checks     []task.Result
	Incoming   string   // what the other side of the conflicts changed
	Claims     []string // the findings that a review App made
	Lost       string   // the files whose tried edits were taken back with the reply's
	Rejected   bool     // the last edits did not pass
	Disputed   bool     // and the model has said that they should
}

// brief writes the turn that says how the work stands. tried is what the last submission built on.
func (a *Agent) brief(ctx context.Context, t task.Task, tried trial) error {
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
		a.say(render("retry", turnData{Data: prompt.Data{Refusals: t.Objections, TakenBack: true}, Lost: brief.List(tried.paths(), 10), Disputed: a.disputed}))
		return nil
	}
	data := turnData{Data: prompt.Data{Refusals: t.Objections, Earlier: a.diff(a.toolEdits(t.Draft), a.Sizes.Lookup/2)}, Checks: t.Checks.Results, Rejected: t.Last == task.InPlace, Disputed: a.disputed}
	for _, item := range t.Open() {
		if item.Origin != task.FromCheck && !item.HasEdit {
			data.Unanswered = append(data.Unanswered, item.ID)
		}
	}
	query := a.Describe(&data.Data, t, nil)
	query.Rank, query.Budget = false, query.Budget/3
	for i := range query.Places { // by now it knows its way around
		query.Places[i].Guess = true
	}
	overview, err := a.Retriever(t.Draft).Overview(ctx, query)
	data.Source, _ = a.seen.Fresh(overview.Source)
	data.Source = slices.DeleteFunc(data.Source, func(e retrieve.Excerpt) bool { return typed(t.Draft, e) })
	a.say(render("retry", data))
	return err
}

// typed reports whether the model itself wrote all of an excerpt.
func typed(d task.Draft, e retrieve.Excerpt) bool {
	for line := range strings.Lines(e.Text) {
		if !slices.ContainsFunc(d.Edits, func(edit patch.Edit) bool {
			return edit.Path == e.Path && strings.Contains(edit.Replace, strings.TrimSpace(line))
		}) {
			return false
		}
	}
	return true
}

// open starts the conversation from the edits so far.
func (a *Agent) open(ctx context.Context, t task.Task) error {
	t.Draft = a.trial.draft
	shown, query := a.Outline(t)
	data := turnData{Data: shown, Checks: t.Checks.Results, Incoming: a.Incoming(t.Open())}
	if data.Refusals = t.Objections; t.Checks.Worse || a.trial.said.Edits != nil {
		data.Earlier = a.diff(t.Draft.Changes(), a.Sizes.Diff)
	}
	for _, item := range t.Open() {
		if item.ByApp {
			data.Claims = append(data.Claims, item.ID)
		}
	}
	query.WithTest = query.WithTest || data.Claims != nil
	for _, result := range t.Checks.Results {
		query.Commands = append(query.Commands, result.Command)
	}
	overview, err := a.Retriever(t.Draft).Overview(ctx, query)
	if err != nil {
		return err
	}
	a.seen, a.messages, a.continuation = retrieve.Seen{}, nil, ""
	clear(a.asked)
	data.Source, _ = a.seen.Fresh(overview.Source)
	data.Map, data.Tests, a.likely, a.topic = overview.Map, overview.Tests, overview.Paths(), query.Text
	if err := a.Surround(&data.Data, t, a.likely, query.Text); err != nil {
		return err
	}
	a.say(render("task", data))
	if a.client.Traits.Sees {
		a.messages[0].Images = a.Images
	} else if len(a.Images) > 0 {
		a.Notes = append(a.Notes, "The screenshots were not read, since the model takes no images.")
	}
	return nil
}

// toolEdits returns what the formatter and automatic fixes made of the last
// proposal. Lock files are left out.
func (a *Agent) toolEdits(verified task.Draft) (changes []patch.Change) {
	for _, change := range verified.Changes() {
		if mine, err := a.replies.Last.Set.File(change.Path); err == nil && !mine.Equal(change.After) && !lang.IsLock(change.Path) {
			changes = append(changes, patch.Change{Path: change.Path, Before: mine, After: change.After})
		}
	}
	return changes
}

// diff shows changes within some tokens.
func (a *Agent) diff(changes []patch.Change, tokens int) string {
	return brief.Ends(textfile.Shorten(a.Report.Redact(patch.Diff(patch.Readable(changes)))), tokens*providers.BytesPerToken)
}
