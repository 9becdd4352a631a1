package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"poing/cmd/poing/terminal"
	"poing/internal/brief"
	"poing/internal/markdown"
	"poing/providers"
	"poing/runners"
	"poing/runners/recipe"
)

// initReport is what poing init saw, with secrets redacted.
type initReport struct {
	SchemaVersion string          `json:"schemaVersion"`
	OK            bool            `json:"ok"` // tests ran
	From          string          `json:"from,omitempty"`
	Checks        []initCheck     `json:"checks"`
	Cause         string          `json:"cause,omitempty"` // why none did
	Error         string          `json:"error,omitempty"` // in the tools' own words
	Notes         []string        `json:"notes,omitempty"`
	Settings      json.RawMessage `json:"settings"` // a poing.json
	Written       string          `json:"written,omitempty"`
	Usage         providers.Usage `json:"usage"`
}

type initCheck struct {
	runners.Check
	Status  runners.Status `json:"status"`
	Passed  int            `json:"passed"`
	Failed  int            `json:"failed"`
	Skipped int            `json:"skipped"`
	Cause   string         `json:"cause,omitempty"` // or else its first failure
}

// newInitReport is given one of env and failure.
func newInitReport(ctx context.Context, env *recipe.Environment, failure *recipe.Failure, redact func(string) string) *initReport {
	r := &initReport{SchemaVersion: "poing.init.v1", Checks: []initCheck{}}
	var results []runners.Result
	var settings string
	if failure != nil {
		results, settings, r.Cause, r.Error = failure.Results, failure.Settings, failure.Cause, failure.Detail
	} else {
		results, settings, r.From, r.OK = env.Results, env.Settings().String(), env.From, env.TestsRan()
		for _, note := range env.Notes {
			r.Notes = append(r.Notes, redact(note))
		}
		if err := env.Installer.Install(ctx); err != nil {
			r.Error = err.Error()
		}
		if !r.OK {
			r.Cause = strings.TrimSpace("no test ran. " + env.Hint())
		}
	}
	if r.Settings, r.Cause, r.Error = json.RawMessage(redact(settings)), redact(r.Cause), redact(r.Error); !json.Valid(r.Settings) {
		r.Settings = json.RawMessage("{}") // a secret reached across its quotes
	}
	for _, result := range results {
		counts := countTests(result)
		c := initCheck{result.Check, result.Status, counts[runners.Passed], counts[runners.Failed], counts[runners.Skipped], strings.TrimSpace(result.Cause + " " + result.EndedEarly)}
		if c.Cause == "" && len(result.Diagnostics) > 0 {
			d := result.Diagnostics[0]
			c.Cause = strings.TrimPrefix(d.Path+": ", ": ") + brief.Start(brief.Line(d.Message), shownWidth)
		}
		c.Command, c.Cause = redact(c.Command), redact(c.Cause)
		r.Checks = append(r.Checks, c)
	}
	return r
}

func (c initCheck) state() string {
	state := strings.ReplaceAll(string(c.Status), "-", " ")
	if facts := testFacts(map[runners.Status]int{runners.Passed: c.Passed, runners.Failed: c.Failed, runners.Skipped: c.Skipped}); facts != nil {
		state += " (" + strings.Join(facts, ", ") + ")"
	}
	return state
}

// show returns errBroken unless tests ran.
func (r *initReport) show(w io.Writer, output format) error {
	switch output {
	case formatJSON:
		if err := writeJSON(w, r); err != nil {
			return err
		}
	case formatMarkdown:
		fmt.Fprint(w, "| Check | Result | Command | Why |\n|---|---|---|---|\n")
		for _, c := range r.Checks {
			fmt.Fprintf(w, "| %s | %s | %s | %s |\n", markdown.Cell(c.Name), c.state(), markdown.Cell(c.Command), markdown.Cell(c.Cause))
		}
		r.closing(w, markdown.Text, func(text string) string { return markdown.Block("", text) })
	default:
		term := terminal.New(w)
		line := func(text string) string { return strings.ReplaceAll(terminal.Printable(text), "\n", " ") }
		for _, c := range r.Checks {
			style := term.Bad
			if c.Status == runners.Passed {
				style = term.Good
			} else if c.Optional && c.Status == runners.NotRun {
				style = term.Doubt
			}
			printCheck(term, line, c.Check, style.Render(c.state()))
			if c.Cause != "" {
				fmt.Fprintf(w, "  %s\n", line(c.Cause))
			}
		}
		r.closing(w, terminal.Printable, terminal.Printable)
	}
	if !r.OK {
		return errBroken
	}
	return nil
}

// closing writes what follows the checks.
func (r *initReport) closing(w io.Writer, prose, code func(string) string) {
	paragraph := func(form func(string) string, text string) {
		if text != "" {
			fmt.Fprintf(w, "\n%s\n", strings.TrimSpace(form(text)))
		}
	}
	if !r.OK {
		paragraph(prose, "Poing cannot test this repository: "+r.Cause)
	}
	paragraph(code, r.Error)
	for _, note := range r.Notes {
		paragraph(prose, note)
	}
	switch {
	case r.Written != "":
		paragraph(prose, "Saved in "+r.Written+":")
	case r.OK:
		paragraph(prose, "The recipe comes from "+r.From+". poing init --write saves it:")
	case len(r.Checks) == 0 && r.Error == "":
		return
	default:
		paragraph(prose, "This is what was tried. Correct it and save it as .github/poing.json:")
	}
	paragraph(code, string(r.Settings))
}
