package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"poing/fixer"
	"poing/fixer/evidence"
	"poing/internal/brief"
	"poing/providers"
)

// Result prints a run's diff and its summary, which ends with next: where the
// change is now.
func (t Terminal) Result(r *fixer.Result, next string) {
	t.diff(r.Diff)
	t.summary(r)
	t.print(t.Faint, "  ", Spent(r)+". "+next)
}

func (t Terminal) diff(diff string) {
	header := false
	for line := range strings.Lines(diff) {
		header = strings.HasPrefix(line, "diff ") || header && !strings.HasPrefix(line, "@@")
		style := t.plain
		switch {
		case header:
			style = t.Bold
		case line[0] == '+':
			style = t.Good
		case line[0] == '-':
			style = t.Bad
		case line[0] == '@':
			style = t.Faint
		}
		t.print(style, "", line)
	}
	if diff != "" {
		fmt.Fprintln(t.Out)
	}
}

func (t Terminal) summary(r *fixer.Result) {
	for _, caveat := range r.Caveats {
		t.print(t.Doubt, "", "! "+caveat)
	}
	style, headline := t.Good, r.Summary
	switch r.Status {
	case fixer.Failed:
		style, headline = t.Bad, r.Reason
	case fixer.Partial:
		style, headline = t.Doubt, strings.TrimSpace(r.Summary+"\nNot finished: "+r.Reason)
	case fixer.Untested:
		style = t.Doubt
	case fixer.Clean:
		headline = cmp.Or(headline, "nothing to fix")
	}
	first, rest, _ := strings.Cut(headline, "\n")
	fmt.Fprintln(t.Out, strings.TrimSuffix(style.Bold(true).Render(string(r.Status))+": "+Printable(first), ": "))
	t.print(t.plain, "  ", strings.TrimSpace(rest))
	t.findings(r)
	t.checks(r.Checks)
	if len(r.OldFailures) > 0 {
		t.print(t.plain, "  ", "Failing before, too: "+strings.Join(r.OldFailures, ", "))
	}
	t.print(t.plain, "  ", strings.Join(r.Notes, "\n"))
}

func (t Terminal) checks(checks []fixer.CheckReport) {
	for _, check := range checks {
		line := check.Name + ": " + check.Before.String()
		if check.After != nil {
			line += " → " + check.After.String()
		}
		t.print(t.plain, "  ", line)
	}
}

func (t Terminal) proof(tests []string) {
	if len(tests) > 0 {
		t.print(t.plain, "  ", "Fails without the change, passes with it: "+brief.List(tests, 5))
	}
}

// maxListed bounds the findings that a terminal shows; JSON has them all.
const maxListed = 20

func (t Terminal) findings(r *fixer.Result) {
	for i, f := range r.Findings {
		if i == maxListed {
			t.print(t.Faint, "  ", fmt.Sprintf("and %d more", len(r.Findings)-i))
			break
		}
		mark, place := t.Doubt.Render("–"), f.Path
		switch {
		case f.Outcome == fixer.WasFixed && f.Settled:
			mark = t.Good.Render("✓")
		case f.Outcome == fixer.NotFixed:
			mark = t.Bad.Render("✗")
		}
		if f.Line > 0 {
			place += fmt.Sprint(":", f.Line)
		}
		t.print(t.plain, "  "+mark+" ", strings.TrimSpace(place+" "+f.Title))
		if f.Origin != fixer.FromCheck {
			t.print(t.Faint, "    ", grounds(f))
		}
		t.print(t.plain, "    ", f.Remark)
		if f.Note != r.Reason && !slices.Contains(r.Caveats, f.Note) {
			t.print(t.plain, "    ", f.Note)
		}
	}
}

// grounds says what was seen of a finding's edits.
func grounds(f fixer.Outcome) string {
	switch tests := brief.List(f.Tests, 3); f.Evidence {
	case evidence.Proven:
		return "proven: " + tests + " fails without this and passes with it"
	case evidence.Exercised:
		return "exercised by " + cmp.Or(tests, "passing tests")
	}
	return string(f.Evidence)
}

// Spent says what a run cost.
func Spent(r *fixer.Result) string {
	u := r.Usage
	if u.ModelCalls == 0 {
		return "No model was called"
	}
	calls := "1 call"
	if u.ModelCalls > 1 {
		calls = fmt.Sprint(u.ModelCalls, " calls")
	}
	spent := fmt.Sprintf("%s to %s: %d tokens in (%d cached), %d out", calls, r.Model, u.InputTokens, u.CachedTokens, u.OutputTokens)
	if u.CostUSD > 0 {
		spent += ", " + providers.Dollars(u.CostUSD)
	}
	return spent
}
