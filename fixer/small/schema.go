package small

import (
	"encoding/json"
	"slices"
	"strings"

	"poing/fixer/prompt"
	"poing/fixer/task"
	"poing/internal/diag"
	"poing/internal/redact"
	"poing/internal/symbols"
)

// maxChoices is the most lines that the schema lists.
const maxChoices = 150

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

// schema lets the model find only lines that exist.
func (m *Model) schema() json.RawMessage {
	var paths []string
	for _, excerpt := range m.Excerpts {
		if !slices.Contains(paths, excerpt.Path) {
			paths = append(paths, excerpt.Path)
		}
	}
	text := func(choices ...string) *schema { return &schema{Type: "string", Enum: choices} }
	choices := m.choices()
	edit := &schema{Type: "object", Required: []string{"path", "find", "replace"},
		Properties: &properties{Path: text(paths...), Find: text(choices...), Replace: text()}}
	edits := &schema{Type: "array", Items: edit, MinItems: 1, MaxItems: 3}
	if m.onlyTestsFail() || len(choices) == 1 { // given room for more, it "fixes" every line in turn
		edits.MaxItems = 1
	}
	if len(m.start.Items) == 0 { // a review may find nothing
		edits.MinItems = 0
	}
	encoded, _ := json.Marshal(schema{Type: "object", Properties: &properties{Edits: edits}, Required: []string{"edits"}})
	return encoded
}

func (m *Model) onlyTestsFail() bool {
	return len(m.start.Items) > 0 && !slices.ContainsFunc(m.start.Items, func(item task.Item) bool { return item.Origin != task.FromCheck }) &&
		!slices.ContainsFunc(m.start.Checks.Steps, func(s task.Step) bool { return s.Kind != diag.Test || s.Test == "" })
}

// choices lists the shown lines, each with as many of those before it as make
// it unique. It lists none if they are too many.
func (m *Model) choices() []string {
	var choices, commented []string
	for _, excerpt := range m.Excerpts {
		content, _ := m.TreeOf(m.start.Draft).ReadFile(excerpt.Path)
		file := strings.ReplaceAll(string(content), "\r\n", "\n")
		lines := strings.Split(strings.ReplaceAll(m.Report.Redact(excerpt.Text), "\r\n", "\n"), "\n")
		defined := symbols.Scan(excerpt.Path, content)
		for i, line := range lines {
			// What a test trips over is in a body, not in a heading or the prose around it.
			if s, ok := symbols.Enclosing(defined, excerpt.First+i); m.onlyTestsFail() && len(defined) > 0 &&
				(!ok || s.Callable() && s.Span.Start.Line == excerpt.First+i && s.Span.End.Line > s.Span.Start.Line) {
				continue
			}
			for from := i; from >= max(0, i-2) && strings.TrimSpace(line) != ""; from-- {
				choice := strings.TrimSpace(strings.Join(lines[from:i+1], "\n"))
				if strings.Count(file, choice) == 1 && !strings.Contains(choice, redact.Marker) {
					if choices = append(choices, choice); m.commentedOn(excerpt.Path, excerpt.First+i) {
						commented = append(commented, choice)
					}
					break
				}
			}
		}
	}
	if len(commented) > 0 && len(m.failures) < 2 { // the reviewer has said where
		choices = commented
	}
	if len(choices) > maxChoices {
		return nil
	}
	return choices
}

func (m *Model) commentedOn(path string, line int) bool {
	return slices.ContainsFunc(m.start.Items, func(item task.Item) bool {
		if item.Origin != task.FromThread || item.Path != path {
			return false
		}
		place := prompt.PlaceOf(m.start.Draft, item)
		return place.Line <= line && line <= place.EndLine
	})
}
