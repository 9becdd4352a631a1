// Package setup asks a model how to test a repository for which no recipe works.
package setup

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"poing/config"
	"poing/internal/brief"
	"poing/providers"
	"poing/runners/recipe"
)

//go:embed prompt.md
var instructions string

const schema = `{"type": "object", "additionalProperties": false,
"required": ["give_up", "tools", "services", "env", "setup_command", "test_command", "dir"],
"properties": {"give_up": {"type": "boolean"}, "tools": {"type": "array", "items": {"type": "string"}},
"services": {"type": "array", "items": {"type": "string"}}, "env": {"type": "array", "items": {"type": "string"}},
"setup_command": {"type": "string"}, "test_command": {"type": "string"}, "dir": {"type": "string"}}}`

// The budget: of all questions together in tokens, and of one in bytes.
const (
	maxTokens    = 60_000
	maxAnswer    = 4000
	maxQuestion  = 40_000
	maxFileShown = 6000
)

// Adviser is a [recipe.Adviser] that asks a model.
type Adviser struct {
	Model  providers.Model
	Redact func(string) string
	// Withheld, if set, reports the files that must not be shown.
	Withheld func(path string) bool
	// Usage is what it has spent.
	Usage providers.Usage
}

// Advise knows no recipe if the model gives up or answers with something else,
// or if it is one that cannot do this: a small one, or an agent that is paid by the run.
func (a *Adviser) Advise(ctx context.Context, q recipe.Question) (recipe.Recipe, bool, error) {
	traits, err := a.Model.Traits(ctx)
	if err != nil || traits.Small || traits.TakesFiles || a.Usage.Tokens() >= maxTokens {
		return recipe.Recipe{}, false, err
	}
	room := maxQuestion
	if traits.Window > 0 {
		room = min(room, (traits.Window-maxAnswer)*providers.BytesPerToken-len(instructions))
	}
	response, err := a.Model.Generate(ctx, providers.Request{
		System: instructions, Messages: []providers.Message{{Role: providers.User, Text: a.prompt(q, room)}},
		Schema: json.RawMessage(schema), MaxOutputTokens: maxAnswer,
	})
	if a.Usage.Add(response.Usage); err != nil || response.Stop != providers.Done {
		return recipe.Recipe{}, false, err
	}
	r, ok := parse(response.Text)
	return r, ok, nil
}

// prompt puts the attempts last, so that a provider's cache holds the files.
// Each text is redacted before it is cut, since half a secret is not recognised.
func (a *Adviser) prompt(q recipe.Question, room int) string {
	var text strings.Builder
	paths := slices.SortedStableFunc(slices.Values(q.Paths), func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	fmt.Fprintf(&text, "<paths>\n%s\n</paths>\n", brief.Start(a.Redact(strings.Join(paths, "\n")), room/12))
	for _, file := range q.Files {
		if a.Withheld != nil && a.Withheld(file.Path) {
			continue
		}
		if content := brief.Start(a.Redact(file.Content), maxFileShown); text.Len()+len(content) < room*2/3 {
			fmt.Fprintf(&text, "<file path=%q>\n%s\n</file>\n", a.Redact(file.Path), content)
		}
	}
	for _, attempt := range q.Tried {
		output := brief.Ends(a.Redact(attempt.Output), max(room/3/len(q.Tried), 200))
		fmt.Fprintf(&text, "<attempt>\n%s\nIt did not work: %s\n%s\n</attempt>\n", a.Redact(attempt.Settings), a.Redact(attempt.Cause), output)
	}
	return text.String()
}

// parse holds an answer to the rules of poing.json.
func parse(text string) (recipe.Recipe, bool) {
	var answer struct {
		config.Recipe
		GiveUp bool     `json:"give_up"`
		Env    []string `json:"env"`
		Dir    string   `json:"dir"`
	}
	// A model that takes no schema may put words or a code fence around the object.
	if json.NewDecoder(strings.NewReader(text[max(strings.IndexByte(text, '{'), 0):])).Decode(&answer) != nil || answer.GiveUp {
		return recipe.Recipe{}, false
	}
	keys := config.Recipe{Tools: answer.Tools, Services: answer.Services, Env: map[string]string{}, SetupCommand: answer.SetupCommand}
	for _, variable := range answer.Env {
		name, value, _ := strings.Cut(variable, "=")
		keys.Env[name] = value
	}
	if strings.TrimSpace(answer.TestCommand) != "" {
		keys.Checks = []config.Check{{Name: "the model", Command: answer.TestCommand, Dir: path.Clean(answer.Dir)}}
	}
	settings, _, err := config.Load(func(string) ([]byte, error) { return []byte(keys.String()), nil })
	return recipe.Recipe{
		Tools: settings.Tools, Services: settings.Services, Env: settings.Env, Setup: settings.SetupCommand, Checks: config.Inferred{Tests: settings.Checks},
	}, err == nil
}
