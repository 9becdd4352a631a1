package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"poing/fixer"
	"poing/internal/bot"
	"poing/internal/markdown"
)

// delivery says where a change went, if not into the work tree.
type delivery struct {
	DryRun  bool   `json:"dryRun,omitempty"`
	Message string `json:"message,omitempty"` // what was done on GitHub
	URL     string `json:"url,omitempty"`
	Commit  string `json:"commit,omitempty"`
}

// showResult prints a run's result. A diff that did not pass is printed only
// as JSON's unverifiedDiff, so that no script applies it by mistake.
func showResult(w io.Writer, f format, result *fixer.Result, where delivery) error {
	shown := *result
	shown.Changes, shown.Edits = nil, nil
	unverified := ""
	if result.Status == fixer.Failed {
		shown.Diff, unverified = "", result.Diff
	}
	switch f {
	case formatJSON:
		return writeJSON(w, struct {
			SchemaVersion string `json:"schemaVersion"`
			*fixer.Result
			UnverifiedDiff string `json:"unverifiedDiff,omitempty"`
			delivery
		}{"poing.fix.v1", &shown, unverified, where})
	case formatMarkdown:
		text := fmt.Sprintf("## Poing: %s\n\n%s\n", result.Status, strings.TrimSpace(bot.Describe(&shown)))
		if shown.Diff != "" {
			text += "\n" + markdown.Block("diff", shown.Diff) + "\n"
		}
		_, err := io.WriteString(w, printable(text))
		return err
	}
	t := newTerminal(w)
	t.diff(shown.Diff)
	t.summary(&shown, where)
	return nil
}

// terminal prints for a person, in colour where the output takes it.
type terminal struct {
	w                                    io.Writer
	plain, bold, faint, good, bad, doubt lipgloss.Style
}

func newTerminal(w io.Writer) terminal {
	plain := lipgloss.NewRenderer(w).NewStyle().TabWidth(lipgloss.NoTabConversion)
	colour := func(ansi string) lipgloss.Style { return plain.Foreground(lipgloss.Color(ansi)) }
	return terminal{w: w, plain: plain, bold: plain.Bold(true), faint: plain.Faint(true), good: colour("2"), bad: colour("1"), doubt: colour("3")}
}

// print writes text line by line, since a style pads the lines of a block.
func (t terminal) print(style lipgloss.Style, indent, text string) {
	for line := range strings.Lines(printable(text)) {
		fmt.Fprintln(t.w, indent+style.Render(strings.TrimSuffix(line, "\n")))
	}
}

func (t terminal) diff(diff string) {
	header := false
	for line := range strings.Lines(diff) {
		header = strings.HasPrefix(line, "diff ") || header && !strings.HasPrefix(line, "@@")
		style := t.plain
		switch {
		case header:
			style = t.bold
		case line[0] == '+':
			style = t.good
		case line[0] == '-':
			style = t.bad
		case line[0] == '@':
			style = t.faint
		}
		t.print(style, "", line)
	}
	if diff != "" {
		fmt.Fprintln(t.w)
	}
}

func (t terminal) summary(r *fixer.Result, where delivery) {
	for _, caveat := range r.Caveats {
		t.print(t.doubt, "", "! "+caveat)
	}
	style, headline := t.good, r.Summary
	switch r.Status {
	case fixer.Failed:
		style, headline = t.bad, r.Reason
	case fixer.Partial:
		style, headline = t.doubt, strings.TrimSpace(r.Summary+"\nNot finished: "+r.Reason)
	case fixer.Untested:
		style = t.doubt
	case fixer.Clean:
		if headline == "" {
			headline = "nothing to fix"
		}
	}
	first, rest, _ := strings.Cut(headline, "\n")
	fmt.Fprintln(t.w, strings.TrimSuffix(style.Bold(true).Render(string(r.Status))+": "+printable(first), ": "))
	t.print(t.plain, "  ", strings.TrimSpace(rest))
	t.findings(r)
	for _, check := range r.Checks {
		line := check.Name + ": " + check.Before.String()
		if check.After != nil {
			line += " → " + check.After.String()
		}
		t.print(t.plain, "  ", line)
	}
	if len(r.Reproduction) > 0 {
		t.print(t.plain, "  ", "Fails without the fix, passes with it: "+strings.Join(r.Reproduction, ", "))
	}
	if len(r.OldFailures) > 0 {
		t.print(t.plain, "  ", "Failing before, too: "+strings.Join(r.OldFailures, ", "))
	}
	t.print(t.plain, "  ", strings.Join(r.Notes, "\n"))
	next := "Your files are unchanged."
	if where.URL != "" {
		next = where.Message + " " + where.URL
	} else if r.Diff != "" && !where.DryRun {
		next = `"poing undo" takes it back.`
	}
	t.print(t.faint, "  ", spent(r)+". "+next)
}

// maxListed bounds the findings that a terminal shows; JSON has them all.
const maxListed = 20

func (t terminal) findings(r *fixer.Result) {
	for i, f := range r.Findings {
		if i == maxListed {
			t.print(t.faint, "  ", fmt.Sprintf("and %d more", len(r.Findings)-i))
			break
		}
		mark, place := t.doubt.Render("–"), f.Path
		switch f.Outcome {
		case fixer.WasFixed:
			mark = t.good.Render("✓")
		case fixer.NotFixed:
			mark = t.bad.Render("✗")
		}
		if f.Line > 0 {
			place += fmt.Sprint(":", f.Line)
		}
		t.print(t.plain, "  "+mark+" ", strings.TrimSpace(place+" "+f.Title))
		if f.Note != r.Reason {
			t.print(t.plain, "    ", f.Note)
		}
	}
}

// spent says what a run cost.
func spent(r *fixer.Result) string {
	u := r.Usage
	if u.ModelCalls == 0 {
		return "No model was called"
	}
	calls := "1 call"
	if u.ModelCalls > 1 {
		calls = fmt.Sprint(u.ModelCalls, " calls")
	}
	return fmt.Sprintf("%s to %s: %d tokens in (%d cached), %d out", calls, r.Model, u.InputTokens, u.CachedTokens, u.OutputTokens)
}
