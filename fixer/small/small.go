// Package small proposes drafts through a small local model, which gets a
// simpler task. Its schema lets it find only lines that exist; a failed attempt
// is taken back and told in a line, since it cannot repair its own damage; and
// if it keeps missing, or has no line to go by, it rewrites the file.
package small

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"slices"
	"strings"

	"poing/fixer/ask"
	"poing/fixer/evidence"
	"poing/fixer/patch"
	"poing/fixer/prompt"
	"poing/fixer/reply"
	"poing/fixer/retrieve"
	"poing/fixer/task"
	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lang"
	"poing/internal/tree"
	"poing/providers"
)

//go:embed prompts/*.tmpl
var promptFiles embed.FS

var render = prompt.Templates(promptFiles)

// Model is a small model's work on one finding. Each prompt stands alone: shown
// its own answer, such a model gives it again.
type Model struct {
	*prompt.Builder
	client  *ask.Client
	replies ask.Replies

	start    task.Task // what the opening shows, and each attempt builds on
	opening  string
	failures []string // the attempts since, a line each
	thinking int      // tokens beyond the answer's, once it is known to reason
}

const (
	thinkingTokens = 8000
	// sparePerAttempt is how many unusable replies a usable one earns. Such a
	// model often copies the code, which should not cost it its later attempts.
	sparePerAttempt = 2
)

// Suits reports whether a model needs this proposer.
func Suits(traits providers.Traits) bool { return traits.Small }

// New starts the work on a batch.
func New(client *ask.Client, shown prompt.Builder) *Model {
	shown.Sizes, shown.Choose = sizesFor(client.Traits.Window), withoutTests
	return &Model{Builder: &shown, client: client, replies: ask.Replies{Report: shown.Report}}
}

func sizesFor(w int) prompt.Sizes {
	return prompt.Sizes{Findings: 1, Steps: 1, Said: min(w/6, 2000), Source: min(w/3, 3000), Diff: min(w/8, 1500), Guidelines: min(w/20, 400), Answer: min(w/4, 1500)}
}

// withoutTests leaves out the tests, unless they are all there is or are broken
// themselves: a small model that is shown a test edits the test.
func withoutTests(t task.Task, query retrieve.Query) retrieve.Query {
	code := slices.DeleteFunc(slices.Clone(query.Places), func(p retrieve.Place) bool {
		return lang.IsTest(p.Path) && !slices.ContainsFunc(t.Checks.Errors, func(d diag.Diagnostic) bool { return d.Path == p.Path })
	})
	if query.WithTest = false; len(code) > 0 {
		query.Places = code
	}
	return query
}

// Propose asks until the model gives edits that apply.
func (m *Model) Propose(ctx context.Context, t task.Task) (task.Proposal, error) {
	var objection error
	switch t.Last {
	case task.None, task.Kept:
		m.start, m.replies.Start, m.failures = t, t.Draft, nil
		if err := m.open(ctx); err != nil {
			return task.Proposal{}, err
		}
	case task.Unusable:
		objection = errors.New(strings.Join(t.Objections, " "))
	default:
		m.noteFailure(t)
	}
	t.Draft = m.start.Draft
	for {
		if objection != nil {
			if err := m.replies.Miss(objection); err != nil {
				return task.Proposal{}, err
			}
		}
		response, err := m.ask(ctx, objection)
		if err != nil {
			return task.Proposal{}, err
		}
		answer, err := m.parse(response.Text)
		if objection = cmp.Or(ask.Stopped(response), err); objection != nil {
			continue
		}
		p, err := m.replies.Take(t, answer)
		switch {
		case err != nil:
			objection = m.Explain(t.Draft, err)
		case m.onlyTestsFail() && p.Draft != nil && changesNoCode(p.Draft.Since(t.Draft)):
			objection = errors.New("that changes only comments")
		default:
			p.Shown, p.Notes = m.Shown, m.Notes
			if p.Draft != nil {
				m.replies.Spare += sparePerAttempt
			}
			return p, nil
		}
	}
}

func changesNoCode(changes []tree.Change) bool {
	return !slices.ContainsFunc(changes, func(c tree.Change) bool { return lang.Of(c.Path) == nil || !evidence.IsInert(c) })
}

func (m *Model) open(ctx context.Context) error {
	data, err := m.Opening(ctx, m.start)
	m.opening = render("task", data)
	return err
}

func (m *Model) noteFailure(t task.Task) {
	why := strings.Join(t.Objections, " ")
	if t.Last == task.InPlace && len(t.Checks.Steps) > 0 {
		why = brief.Line(t.Checks.Steps[0].Message)
	}
	edits := m.replies.Last.Edits[min(len(m.start.Draft.Edits), len(m.replies.Last.Edits)):]
	m.failures = append(m.failures, render("failure", struct {
		Edits []patch.Edit
		Why   string
	}{edits[:min(len(edits), 3)], brief.Ends(why, 120)}))
}

// ask sends the task, and shows less while that is too long.
func (m *Model) ask(ctx context.Context, objection error) (providers.Response, error) {
	for shrunk := 0; ; shrunk++ {
		response, err := m.client.Ask(ctx, m.request(objection), m.Sizes.Answer)
		if err == nil && m.thinking == 0 && response.Stop == providers.CutOff && strings.TrimSpace(reply.Visible(response.Text)) == "" {
			m.thinking = thinkingTokens // all of its room went on reasoning
			return m.ask(ctx, objection)
		}
		if !errors.Is(err, providers.ErrTooLong) || shrunk == 3 {
			return response, err
		}
		if err := m.client.LoadTraits(ctx); err != nil {
			return response, err
		}
		m.Sizes, objection = m.Sizes.Halved().Within(sizesFor(m.client.Traits.Window)), nil
		if err := m.open(ctx); err != nil {
			return response, err
		}
	}
}

func (m *Model) request(objection error) providers.Request {
	req := providers.Request{MaxOutputTokens: m.Sizes.Answer + m.thinking, Temperature: 0.2}
	if m.replies.Tried() || m.replies.Misses > 0 { // the prompt may be the same, and the answer must not be
		req.Temperature = min(0.8+0.1*float64(m.replies.Misses), 1)
	}
	text := m.opening
	if file, rewrite := m.rewritable(); rewrite {
		req.System = render("rewrite", file.Path)
	} else {
		req.System, req.Schema = render("system", nil), m.schema()
		if len(m.failures) > 0 || objection != nil {
			text += "\n" + strings.Join(m.failures, "")
		}
		if objection != nil {
			text += render("objection", brief.Ends(objection.Error(), 6000))
		}
	}
	req.Messages = []providers.Message{{Role: providers.User, Text: m.Report.Redact(text)}}
	return req
}
