package fixer

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"poing/fixer/patch"
	"poing/fixer/plan"
	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/redact"
	"poing/internal/symbols"
	"poing/providers"
)

// A small model gets a simpler task. Its schema lets it find only lines that
// exist; a failed attempt is taken back and told in a line, since it cannot
// repair its own damage; and if it keeps missing, it rewrites the file.

// maxChoices is the most lines that the schema lists.
const maxChoices = 150

// smallTurn is a small model's whole prompt: shown its own answer, it gives it again.
func (c *conversation) smallTurn(text string) string {
	if _, rewrite := c.rewritable(); rewrite {
		return c.opening
	}
	return c.opening + "\n" + strings.Join(c.failures, "") + text
}

// schema is the part of JSON Schema that a small model's reply needs.
type schema struct {
	Type       string      `json:"type"`
	Enum       []string    `json:"enum,omitempty"`
	Items      *schema     `json:"items,omitempty"`
	MinItems   int         `json:"minItems,omitempty"`
	MaxItems   int         `json:"maxItems,omitempty"`
	Properties *properties `json:"properties,omitempty"`
	Required   []string    `json:"required,omitempty"`
}

// properties is a struct because models write keys in the schema's order.
type properties struct {
	Edits   *schema `json:"edits,omitempty"`
	Path    *schema `json:"path,omitempty"`
	Find    *schema `json:"find,omitempty"`
	Replace *schema `json:"replace,omitempty"`
}

// simplify makes req a task for a small model.
func (c *conversation) simplify(req *providers.Request) {
	req.MaxOutputTokens = c.size.answer
	if len(c.tried) > 0 {
		req.Temperature = 0.8
	}
	if file, rewrite := c.rewritable(); rewrite {
		req.System = render("small-rewrite", file.Path)
		return
	}
	var paths []string
	for _, excerpt := range c.excerpts {
		if !slices.Contains(paths, excerpt.Path) {
			paths = append(paths, excerpt.Path)
		}
	}
	text := func(choices ...string) *schema { return &schema{Type: "string", Enum: choices} }
	choices := c.choices()
	edit := &schema{Type: "object", Required: []string{"path", "find", "replace"},
		Properties: &properties{Path: text(paths...), Find: text(choices...), Replace: text()}}
	edits := &schema{Type: "array", Items: edit, MinItems: 1, MaxItems: 3}
	if c.onlyTestsFail() || len(choices) == 1 { // given room for more, it "fixes" every line in turn
		edits.MaxItems = 1
	}
	if len(c.batch) == 0 { // a review may find nothing
		edits.MinItems = 0
	}
	req.System = render("small-system", nil)
	req.Schema, _ = json.Marshal(schema{Type: "object", Properties: &properties{Edits: edits}, Required: []string{"edits"}})
}

func (c *conversation) onlyTestsFail() bool {
	return len(c.batch) > 0 && !slices.ContainsFunc(c.batch, func(f *finding) bool { return f.step == nil }) &&
		!slices.ContainsFunc(c.start.steps, func(s plan.Step) bool { return s.Kind != diag.Test || s.Test == "" })
}

// choices lists the shown lines, each with as many of those before it as make
// it unique. It lists none if they are too many.
func (c *conversation) choices() []string {
	var choices, commented []string
	for _, excerpt := range c.excerpts {
		content, _ := c.site.Workspace.ReadFile(excerpt.Path)
		file := strings.ReplaceAll(string(content), "\r\n", "\n")
		lines := strings.Split(strings.ReplaceAll(c.redact(excerpt.Text), "\r\n", "\n"), "\n")
		defined := symbols.Scan(excerpt.Path, content)
		for i, line := range lines {
			// What a test trips over is in a body, not in a heading or the prose around it.
			if s, ok := symbols.Enclosing(defined, excerpt.First+i); c.onlyTestsFail() && len(defined) > 0 &&
				(!ok || s.Callable() && s.Span.Start.Line == excerpt.First+i && s.Span.End.Line > s.Span.Start.Line) {
				continue
			}
			for from := i; from >= max(0, i-2) && strings.TrimSpace(line) != ""; from-- {
				choice := strings.TrimSpace(strings.Join(lines[from:i+1], "\n"))
				if strings.Count(file, choice) == 1 && !strings.Contains(choice, redact.Marker) {
					if choices = append(choices, choice); c.commentedOn(excerpt.Path, excerpt.First+i) {
						commented = append(commented, choice)
					}
					break
				}
			}
		}
	}
	if len(commented) > 0 && len(c.failures) < 2 { // the reviewer has said where
		choices = commented
	}
	if len(choices) > maxChoices {
		return nil
	}
	return choices
}

func (c *conversation) commentedOn(path string, line int) bool {
	return slices.ContainsFunc(c.batch, func(f *finding) bool {
		if f.Origin != FromThread || f.Path != path || f.Line == 0 {
			return false
		}
		_, place := c.describeSaid(f)
		return place.Line <= line && line <= place.EndLine
	})
}

// startOver goes on from the best state, with a note of what failed.
func (c *conversation) startOver(ctx context.Context, v *verdict) error {
	if c.best == v {
		c.start, c.failures = v, nil
		return c.open(ctx)
	}
	why := v.why()
	if len(v.steps) > 0 {
		why = brief.Line(v.steps[0].Message)
	}
	edits := c.proposal.edits[min(len(c.start.edits), len(c.proposal.edits)):]
	c.failures = append(c.failures, render("small-failure", struct {
		Edits []patch.Edit
		Why   string
	}{edits[:min(len(edits), 3)], brief.Ends(why, 120)}))
	c.setAside, c.current = &v.draft, c.start
	c.say("")
	return c.showCurrent()
}
