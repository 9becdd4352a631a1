package fixer

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"

	"poing/fixer/patch"
	"poing/fixer/plan"
	"poing/fixer/retrieve"
	"poing/internal/brief"
	"poing/internal/redact"
	"poing/providers"
)

//go:embed prompts/*.tmpl
var promptFiles embed.FS

var prompts = sync.OnceValue(func() *template.Template {
	funcs := template.FuncMap{"join": strings.Join, "chomp": func(text string) string { return strings.TrimRight(text, "\r\n") }}
	return template.Must(template.New("").Funcs(funcs).ParseFS(promptFiles, "prompts/*.tmpl"))
})

// render fills a template. It can only fail by a fault in the templates.
func render(name string, data any) string {
	var out strings.Builder
	if err := prompts().ExecuteTemplate(&out, name+".tmpl", data); err != nil {
		panic(err)
	}
	return strings.ToValidUTF8(strings.ReplaceAll(out.String(), "\r\n", "\n"), "\ufffd")
}

type systemData struct{ CanRun, Pushed, Agent bool }

// promptData is what the templates of a turn can show.
type promptData struct {
	Background string
	Guidelines []retrieve.Excerpt
	Source     []retrieve.Excerpt
	Files      []string // where no source was found
	Diff       string
	Earlier    string // edits in place that the model has not seen
	Review     bool
	Reproduce  bool
	Said       []saidData
	Steps      []stepData
	MoreSteps  int

	Refusals   []string
	TakenBack  bool
	Unanswered []string
}

type saidData struct {
	ID, Origin, Place, Lines, Title, Text, Trouble string
}

type stepData struct {
	ID string // "" for a failure that the edits brought
	plan.Step
}

// open writes the first turn, which shows the current draft.
func (c *conversation) open(ctx context.Context) error {
	if err := c.showCurrent(); err != nil {
		return err
	}
	left := c.left(c.current)
	data := promptData{
		Background: brief.Ends(c.redact(c.req.Background), c.size.said*providers.BytesPerToken/4),
		Review:     c.review, Reproduce: c.req.Reproduce, Refusals: c.current.Refusals,
	}
	query := c.describe(&data, left, c.current)
	if len(c.current.fresh) > 0 {
		data.Earlier = brief.Ends(c.redact(patch.Diff(c.current.set.Changes())), c.size.diff*providers.BytesPerToken)
	}
	if c.review || slices.ContainsFunc(left, func(f *finding) bool { return f.step == nil && f.Path == "" }) {
		data.Diff, query.Places = c.showDiff(query.Places)
	}
	for _, path := range c.req.Focus {
		query.Places = append(query.Places, retrieve.Place{Path: path})
	}
	query.Rank = query.Rank && len(c.req.Focus) == 0
	query.WithTest = c.req.Reproduce && !c.traits.Small

	c.excerpts = nil
	var err error
	if data.Source, err = c.newSource(ctx, query); err != nil {
		return err
	}
	if len(data.Source) == 0 {
		files, _ := c.site.Workspace.Files()
		data.Files = files[:min(len(files), c.size.source/100)]
	}
	var paths []string
	for _, excerpt := range data.Source {
		paths = append(paths, excerpt.Path)
	}
	rules := cmp.Or[Tree](c.req.Rules, c.site.Workspace)
	if data.Guidelines, err = retrieve.Guidelines(rules, c.Config.Engine, paths, query.Text, c.size.guidelines); err != nil {
		return err
	}
	name := "task"
	if c.traits.Small {
		name = "small-task"
	}
	c.opening = render(name, data)
	c.messages = []providers.Message{{Role: providers.User, Text: c.redact(c.opening)}}
	return nil
}

// showCurrent makes the workspace hold the draft that the model works on.
// While checks run beside the model, that is the untouched tree.
func (c *conversation) showCurrent() error {
	if !c.base.adopted || c.base.retaking {
		return nil
	}
	return c.site.Workspace.Apply(c.current.set.Changes())
}

// feedBack tells the model what the gate made of its proposal.
func (c *conversation) feedBack(ctx context.Context, v *verdict) error {
	if c.traits.Small {
		return c.startOver(ctx, v)
	}
	data := promptData{Refusals: v.Refusals, TakenBack: v != c.current}
	if data.TakenBack {
		c.setAside = &v.draft
	} else {
		data.Earlier = brief.Ends(c.redact(c.toolEdits(v.draft)), c.size.lookup*providers.BytesPerToken)
	}
	if err := c.showCurrent(); err != nil {
		return err
	}
	if !data.TakenBack {
		for _, f := range c.left(v) {
			if f.step == nil && len(v.answers(f)) == 0 {
				data.Unanswered = append(data.Unanswered, f.id)
			}
		}
		query := c.describe(&data, nil, v)
		query.Rank, query.Budget = false, query.Budget/2
		var err error
		if data.Source, err = c.newSource(ctx, query); err != nil {
			return err
		}
	}
	c.say(render("retry", data))
	return nil
}

// toolEdits returns what the formatter and mechanical fixes made of the last
// proposal. Lock files are left out.
func (c *conversation) toolEdits(verified draft) string {
	var changes []patch.Change
	for _, change := range verified.set.Changes() {
		if mine, err := c.proposal.set.File(change.Path); err == nil && !mine.Equal(change.After) && !c.locks[change.Path] {
			changes = append(changes, patch.Change{Path: change.Path, Before: mine, After: change.After})
		}
	}
	return patch.Diff(changes)
}

// describe fills in findings and v's steps, and returns the query for their source.
func (c *conversation) describe(data *promptData, findings []*finding, v *verdict) retrieve.Query {
	query := retrieve.Query{Budget: c.size.source}
	var texts []string
	for _, f := range findings {
		if f.step != nil {
			continue
		}
		said, place := c.describeSaid(f)
		data.Said, texts = append(data.Said, said), append(texts, strings.TrimSpace(f.Title+"\n"+said.Text))
		if f.Path != "" {
			query.Places = append(query.Places, place)
		}
		query.Rank = query.Rank || f.Path == ""
	}
	keys := c.findingKeys()
	for _, step := range v.steps {
		shown := stepData{Step: step}
		if f := keys[step.Keys[0]]; f != nil {
			shown.ID = f.id
		} else if c.passedOver(step) {
			continue
		}
		if len(data.Steps) == c.size.steps {
			data.MoreSteps++
			continue
		}
		for _, key := range step.Keys {
			if f := keys[key]; f != nil {
				f.shown = true
			}
		}
		shown.Output = brief.Ends(c.redact(step.Output), 4000/(len(data.Steps)+2))
		places, located := stepPlaces(v.planner, step)
		data.Steps, query.Places = append(data.Steps, shown), append(query.Places, places...)
		texts, query.Rank = append(texts, step.Test+" "+step.Message+"\n"+shown.Output), query.Rank || !located
	}
	query.Text = strings.Join(texts, "\n")
	return query
}

// passedOver reports whether a step is a finding that is no longer worked on.
func (c *conversation) passedOver(step plan.Step) bool {
	return slices.ContainsFunc(c.findings, func(f *finding) bool {
		return f.step != nil && (f.dropped || f.declined != "") && slices.Contains(f.step.Keys, step.Keys[0])
	})
}

func (c *conversation) describeSaid(f *finding) (saidData, retrieve.Place) {
	f.shown = true
	text := c.redact(f.Text)
	if limit := c.size.said * providers.BytesPerToken; len(text) > limit {
		text = brief.Ends(text, limit)
		c.note("The text of %s was too long for the model, which saw its beginning and its end.", f.id)
	}
	said := saidData{ID: f.id, Origin: string(f.Origin), Place: f.Path, Title: f.Title, Text: text, Trouble: f.trouble}
	if strings.Contains(f.Text, f.Title) {
		said.Title = ""
	}
	place := retrieve.Place{Path: f.Path}
	if f.Line == 0 || redact.SecretFile(f.Path) {
		return said, place
	}
	// Earlier batches may have moved the lines.
	change, _ := c.current.set.Change(f.Path)
	place.Line = patch.MoveLine(change.Before.Content, change.After.Content, cmp.Or(f.StartLine, f.Line))
	place.EndLine = patch.MoveLine(change.Before.Content, change.After.Content, f.Line)
	said.Place = fmt.Sprintf("%s:%d", f.Path, place.Line)
	if place.EndLine > place.Line {
		said.Place += fmt.Sprint("-", place.EndLine)
	}
	said.Lines = brief.Ends(c.redact(lineRange(change.After.Content, place.Line, place.EndLine)), 600)
	return said, place
}

// listFindings shows findings that no prompt has had room for yet.
func (c *conversation) listFindings(findings []*finding) string {
	var data promptData
	c.describe(&data, findings, c.current)
	return render("findings", data)
}
