// Package prompt chooses what a turn shows a model: the findings, the repair
// plan, and the source and guidelines that bear on them. Each proposer words
// that in templates of its own.
package prompt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"poing/fixer/patch"
	"poing/fixer/plan"
	"poing/fixer/progress"
	"poing/fixer/retrieve"
	"poing/fixer/task"
	"poing/internal/brief"
	"poing/internal/textfile"
	"poing/internal/tree"
	"poing/providers"
)

// Sizes is how much of each thing goes into a prompt; texts are in tokens.
type Sizes struct {
	Findings, Steps                        int
	Said, Source, Diff, Guidelines, Lookup int
	Answer                                 int // kept free for the reply
}

// Halved returns sizes for a first prompt that was too long.
func (s Sizes) Halved() Sizes {
	s.Steps, s.Said, s.Source, s.Diff, s.Guidelines = max(s.Steps/2, 1), s.Said/2, s.Source/2, s.Diff/2, s.Guidelines/2
	return s
}

// Within returns sizes that are no larger than fit, for a window that turned out smaller.
func (s Sizes) Within(fit Sizes) Sizes {
	s.Said, s.Source, s.Diff = min(s.Said, fit.Said), min(s.Source, fit.Source), min(s.Diff, fit.Diff)
	s.Guidelines, s.Lookup, s.Answer = min(s.Guidelines, fit.Guidelines), min(s.Lookup, fit.Lookup), fit.Answer
	return s
}

// Data is what the templates of a turn can show.
type Data struct {
	Background string
	Guidelines []retrieve.Excerpt
	Source     []retrieve.Excerpt
	Files      []string // where no source was found
	Diff       string
	Earlier    string // edits in place that the model has not seen
	Review     bool
	Reproduce  bool
	Said       []Said
	Steps      []Step
	MoreSteps  int

	Refusals   []string
	TakenBack  bool
	Unanswered []string
}

// Said is a finding in somebody's words.
type Said struct {
	ID, Origin, Place, Lines, Title, Text, Trouble string
}

// Step is a step of the repair plan.
type Step struct {
	ID string // "" for a failure that the edits brought
	plan.Step
}

// Builder fills the turns of one conversation, and remembers what they showed.
type Builder struct {
	task.Brief
	Sizes     Sizes
	Retrieval retrieve.Options
	Report    *progress.Reporter
	// Choose is set for a model that cannot ask for more, and has the last word on its source.
	Choose func(task.Task, retrieve.Query) retrieve.Query

	Excerpts []retrieve.Excerpt // the source of the last Opening
	Shown    []string           // the findings that have been shown
	Notes    []string           // on what did not fit
}

// Capacity is how much of people's findings one conversation takes.
func (b *Builder) Capacity() task.Capacity {
	return task.Capacity{Findings: b.Sizes.Findings, Tokens: b.Sizes.Said}
}

// TreeOf returns the tree with a draft in place, withheld files included.
func (b *Builder) TreeOf(d task.Draft) tree.Tree { return tree.With(b.Tree, d.Changes()) }

// Retriever finds source in the tree with a draft in place.
func (b *Builder) Retriever(d task.Draft) *retrieve.Retriever {
	return retrieve.New(b.TreeOf(d), b.Retrieval)
}

// Fit redacts text and shortens it to some tokens.
func (b *Builder) Fit(text string, tokens int) string {
	return brief.Ends(b.Report.Redact(text), tokens*providers.BytesPerToken)
}

// Opening is the first turn for a model that cannot ask for more source.
func (b *Builder) Opening(ctx context.Context, t task.Task) (data Data, err error) {
	data, query := b.Outline(t)
	if t.Checks.Worse {
		data.Earlier = b.Fit(patch.Diff(t.Draft.Changes()), b.Sizes.Diff)
	}
	if b.Choose != nil {
		query = b.Choose(t, query)
	}
	if data.Source, err = b.Retriever(t.Draft).Source(ctx, query); err != nil {
		return data, err
	}
	b.Excerpts = data.Source
	return data, b.Surround(&data, t, retrieve.Overview{Source: data.Source}.Paths(), query.Text)
}

// Outline is the first turn without its source, and the query for that source.
func (b *Builder) Outline(t task.Task) (Data, retrieve.Query) {
	data := Data{Background: b.Fit(b.Background, b.Sizes.Said/4), Review: t.Review, Reproduce: b.Reproduce}
	open := t.Open()
	query := b.Describe(&data, t, open)
	if t.Review || slices.ContainsFunc(open, func(item task.Item) bool { return item.Origin != task.FromCheck && item.Path == "" }) {
		data.Diff, query.Places = b.showWork(t, query.Places)
	}
	for _, path := range b.Focus {
		query.Places = append(query.Places, retrieve.Place{Path: path})
	}
	query.Places = slices.DeleteFunc(query.Places, func(p retrieve.Place) bool { return p.Path == "" })
	query.Rank, query.WithTest = query.Rank && len(b.Focus) == 0, b.Reproduce
	return data, query
}

// Surround adds the guidelines for a change to paths that text describes, and
// with no paths a list of files to start from.
func (b *Builder) Surround(data *Data, t task.Task, paths []string, text string) (err error) {
	if len(paths) == 0 {
		files, _ := b.TreeOf(t.Draft).Files()
		data.Files = slices.DeleteFunc(slices.Clone(files[:min(len(files), b.Sizes.Source/100)]), b.Guard.Withheld)
	}
	data.Guidelines, err = retrieve.New(b.Rules, b.Retrieval).Guidelines(b.Engine, paths, text, b.Sizes.Guidelines)
	return err
}

// Describe fills in items and the task's steps, and returns the query for their source.
func (b *Builder) Describe(data *Data, t task.Task, items []task.Item) retrieve.Query {
	query := retrieve.Query{Budget: b.Sizes.Source}
	var texts []string
	for _, item := range items {
		if item.Origin == task.FromCheck {
			continue
		}
		said := b.describeSaid(t.Draft, item)
		data.Said, texts = append(data.Said, said), append(texts, strings.TrimSpace(item.Title+"\n"+said.Text))
		if item.Path != "" {
			query.Places = append(query.Places, PlaceOf(t.Draft, item))
		}
		query.Rank = query.Rank || item.Path == ""
	}
	steps := t.Checks.Steps[:min(len(t.Checks.Steps), b.Sizes.Steps)]
	data.MoreSteps = len(t.Checks.Steps) - len(steps)
	for i, step := range steps {
		shown := Step{Step: step.Step}
		if len(step.Findings) > 0 {
			shown.ID, b.Shown = step.Findings[0], append(b.Shown, step.Findings...)
		}
		shown.Output = brief.Ends(b.Report.Redact(step.Output), 4000/(i+2))
		places, located := stepPlaces(t.Checks.Planner, step.Step, b.Choose != nil || len(step.Findings) > 0 && len(data.Said) == 0)
		data.Steps, query.Places = append(data.Steps, shown), append(query.Places, places...)
		texts, query.Rank = append(texts, step.Test+" "+step.Message+"\n"+shown.Output), query.Rank || !located
	}
	query.Text = strings.Join(texts, "\n")
	return query
}

func (b *Builder) describeSaid(d task.Draft, item task.Item) Said {
	b.Shown = append(b.Shown, item.ID)
	said := Said{ID: item.ID, Origin: string(item.Origin), Place: item.Path, Title: item.Title, Text: b.Fit(item.Text, b.Sizes.Said), Trouble: item.Trouble}
	if len(item.Text) > b.Sizes.Said*providers.BytesPerToken {
		b.Notes = append(b.Notes, fmt.Sprintf("The text of %s was too long for the model, which saw its beginning and its end.", item.ID))
	}
	if strings.Contains(item.Text, item.Title) {
		said.Title = ""
	}
	content, err := b.TreeOf(d).ReadFile(item.Path)
	if item.Line == 0 || err != nil || b.Guard.Withheld(item.Path) {
		return said
	}
	place := PlaceOf(d, item)
	if said.Place = fmt.Sprintf("%s:%d", item.Path, place.Line); place.EndLine > place.Line {
		said.Place += fmt.Sprint("-", place.EndLine)
	}
	text, _ := textfile.Decode(content)
	said.Lines = b.Fit(task.Lines([]byte(b.Report.Redact(string(text))), place.Line, place.EndLine), 200)
	return said
}

// PlaceOf returns where a finding's lines stand in a draft, whose edits may have moved them.
func PlaceOf(d task.Draft, item task.Item) retrieve.Place {
	place := retrieve.Place{Path: item.Path}
	if item.Line > 0 {
		change, _ := d.Set.Change(item.Path)
		place.Line = patch.MoveLine(change.Before.Content, change.After.Content, cmp.Or(item.StartLine, item.Line))
		place.EndLine = patch.MoveLine(change.Before.Content, change.After.Content, item.Line)
	}
	return place
}
