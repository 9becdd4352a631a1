package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"poing/fixer"
	"poing/fixer/evidence"
	"poing/internal/brief"
)

// maxSpans bounds the changes that a terminal shows; JSON has them all.
const maxSpans = 40

// Verification prints the gate's report on somebody's change.
func (t Terminal) Verification(v *fixer.Verification) {
	switch {
	case len(v.Changes)+len(v.Checks) == 0 && v.Ready:
		fmt.Fprintln(t.Out, t.Good.Bold(true).Render("ok")+": nothing has changed")
		return
	case v.OK && v.Ready:
		fmt.Fprintln(t.Out, t.Good.Bold(true).Render("ok"))
	case v.OK:
		fmt.Fprintln(t.Out, t.Doubt.Bold(true).Render("ok")+": nothing broke, but not all of the change is vouched for")
	default:
		fmt.Fprintln(t.Out, t.Bad.Bold(true).Render("refused"))
	}
	for _, refusal := range v.Refusals {
		t.print(t.plain, "  "+t.Bad.Render("✗")+" ", refusal)
	}
	for _, caveat := range v.Caveats {
		t.print(t.plain, "  "+t.Doubt.Render("!")+" ", caveat)
	}
	t.spans(v.Changes)
	t.checks(v.Checks)
	t.proof(v.Proof)
	t.print(t.plain, "  ", strings.Join(v.Notes, "\n"))
}

func (t Terminal) spans(spans []evidence.Span) {
	if len(spans) > maxSpans { // what lacks evidence matters most
		spans = slices.Clone(spans)
		slices.SortStableFunc(spans, func(a, b evidence.Span) int { return rank[a.Vouched()] - rank[b.Vouched()] })
	}
	for _, s := range spans[:min(len(spans), maxSpans)] {
		place := fmt.Sprintf("%s:%d", s.Path, s.StartLine)
		if s.EndLine > s.StartLine {
			place += fmt.Sprint("-", s.EndLine)
		}
		t.print(t.plain, "  "+t.styleOf(s).Render(fmt.Sprintf("%-11s", s.Evidence))+" ", strings.TrimSpace(place+"  "+cmp.Or(s.Why, brief.List(s.Tests, 2))))
	}
	if len(spans) > maxSpans {
		t.print(t.Faint, "  ", fmt.Sprintf("and %d more", len(spans)-maxSpans))
	}
}

var rank = map[bool]int{false: 0, true: 1}

func (t Terminal) styleOf(s evidence.Span) lipgloss.Style {
	switch s.Evidence {
	case evidence.Proven, evidence.Exercised:
		return t.Good
	case evidence.Inert:
		return t.Faint
	}
	return t.Doubt
}
