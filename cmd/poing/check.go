package main

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/lipgloss"
	"github.com/spf13/cobra"

	"poing/cmd/poing/terminal"
	"poing/fixer/plan"
	"poing/internal/diag"
	"poing/internal/redact"
	"poing/runners"
)

const (
	shownSteps  = 30
	shownOutput = 12  // lines of a tool's own output
	shownWidth  = 200 // bytes of one line
)

func newCheckCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PATH]",
		Short: "Run the repository's checks and show the failures",
		Args:  cobra.MaximumNArgs(1),
	}
	flags := addCheckFlags(cmd)
	list := cmd.Flags().Bool("list", false, "show the checks and where each came from, and run nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := detectChecks(cmd, g, flags, args)
		if err != nil {
			return err
		}
		defer r.Close()
		if len(r.checks) == 0 {
			return r.verdict()
		}
		view := &checkView{r, terminal.New(cmd.OutOrStdout())}
		if *list {
			for _, check := range r.checks {
				view.check(check, string(check.Kind))
			}
			return nil
		}
		if err := r.run(cmd.Context(), cmd.ErrOrStderr(), view.result); err != nil {
			return err
		}
		view.failures()
		return r.verdict()
	}
	return cmd
}

// checkView writes a run of the checks for a person.
type checkView struct {
	*checkRun
	terminal.Terminal
}

func (v *checkView) check(c runners.Check, state string) { printCheck(v.Terminal, v.line, c, state) }

// printCheck passes each of the check's texts through line.
func printCheck(term terminal.Terminal, line func(string) string, c runners.Check, state string) {
	source := "from " + c.Source
	if c.Dir != "" && c.Dir != "." {
		source = "in " + c.Dir + ", " + source
	}
	fmt.Fprintf(term.Out, "%s: %s\n  $ %s  %s\n", term.Bold.Render(line(c.Name)), state, line(c.Command), term.Faint.Render("# "+line(source)))
}

func countTests(result runners.Result) map[runners.Status]int {
	counts := map[runners.Status]int{}
	for _, test := range result.Tests {
		counts[test.Status]++
	}
	return counts
}

func testFacts(counts map[runners.Status]int) (facts []string) {
	for _, status := range []runners.Status{runners.Passed, runners.Failed, runners.Skipped} {
		if counts[status] > 0 {
			facts = append(facts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return facts
}

func (v *checkView) result(result runners.Result) {
	style := v.Bad
	if result.Status == runners.Passed {
		style = v.Good
	}
	facts := testFacts(countTests(result))
	facts = append(facts, result.Duration.Round(10*time.Millisecond).String())
	v.check(result.Check, fmt.Sprintf("%s (%s)", style.Render(strings.ReplaceAll(string(result.Status), "-", " ")), strings.Join(facts, ", ")))
	if result.Cause != "" {
		fmt.Fprintf(v.Out, "  %s\n", v.line(result.Cause))
	}
}

func (v *checkView) failures() {
	steps := v.planner.Steps(v.diagnostics)
	mechanical := 0
	for i, step := range steps {
		if i < shownSteps {
			v.step(step)
		}
		if len(step.Mechanical) > 0 {
			mechanical++
		}
	}
	if len(steps) > 0 {
		fmt.Fprintf(v.Out, "\n%d to repair", len(steps))
		if len(steps) > shownSteps {
			fmt.Fprintf(v.Out, " (poing repair-plan lists those after the first %d)", shownSteps)
		}
		if mechanical > 0 {
			fmt.Fprintf(v.Out, "; poing fix can try %d with no model", mechanical)
		}
		fmt.Fprintln(v.Out, ".")
	}
	if v.outside > 0 {
		fmt.Fprintf(v.Out, "\nNot shown: %d outside %s.\n", v.outside, v.line(v.within))
	}
}

func (v *checkView) step(s plan.Step) {
	place := cmp.Or(s.Path, s.Check)
	if s.Span.End.Offset > 0 {
		place = fmt.Sprintf("%s:%d:%d", s.Path, s.Span.Start.Line, s.Span.Start.Column)
	}
	message, rest, _ := strings.Cut(strings.TrimSpace(s.Message), "\n")
	fmt.Fprintf(v.Out, "\n%s: %s %s\n", v.Bold.Render(v.line(place)), v.line(message), v.Faint.Render("["+v.line(strings.TrimSpace(s.Code+" "+s.Rule))+"]"))
	shown := v.source(s.Path, s.Span)
	note := func(label, text string) {
		if text != "" {
			fmt.Fprintf(v.Out, "  %s %s\n", v.Faint.Render(label+":"), v.line(text))
		}
	}
	note("test", s.Test)
	if s.Code == "assertion-failed" && len(s.Expected) > 0 {
		note("actual", s.Actual)
		note("expected", strings.Join(s.Expected, ", "))
	} else if !shown {
		v.output(cmp.Or(s.Output, rest))
	} else {
		v.output(rest)
	}
	note("repair", s.Repair)
	note("see", strings.Join(s.RelatedRefs[:min(len(s.RelatedRefs), 3)], ", "))
	if s.Folded > 0 {
		note(fmt.Sprintf("%d more like it", s.Folded), cmp.Or(strings.Join(s.Also, ", "), "at the same place"))
	}
}

// output shows the end of what a tool printed.
func (v *checkView) output(text string) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for _, line := range lines[max(len(lines)-shownOutput, 0):] {
		if line != "" {
			fmt.Fprintf(v.Out, "  %s %s\n", v.Faint.Render("|"), v.line(strings.ToValidUTF8(line[:min(len(line), shownWidth)], "")))
		}
	}
}

// source shows a span's first line with carets beneath, and reports whether it could.
func (v *checkView) source(path string, span diag.Span) bool {
	src, err := v.tree.ReadFile(path)
	if err != nil || span.End.Offset == 0 || span.End.Offset > len(src) || redact.SecretFile(path) {
		return false
	}
	start := span.Start.Offset
	line, _, _ := bytes.Cut(src[start-span.Start.Column+1:], []byte("\n"))
	text := strings.TrimRight(string(line), "\r")
	from := min(span.Start.Column-1, len(text))
	to := min(from+span.End.Offset-start, len(text), from+shownWidth)
	if hidden := v.redactor.String(text); hidden != text {
		text, from, to = hidden, 0, min(len(hidden), shownWidth)
	}
	show := func(part string) string {
		return strings.ReplaceAll(terminal.Printable(strings.ToValidUTF8(part, string(utf8.RuneError))), "\t", "    ")
	}
	before, marked, after := show(text[max(from-shownWidth/2, 0):from]), show(text[from:to]), show(text[to:min(len(text), to+shownWidth/2)])
	number := fmt.Sprintf("%5d", span.Start.Line)
	fmt.Fprintf(v.Out, "%s %s%s%s\n", v.Faint.Render(number+" |"), before, marked, after)
	fmt.Fprintf(v.Out, "%s %s%s\n", v.Faint.Render(strings.Repeat(" ", len(number))+" |"),
		strings.Repeat(" ", lipgloss.Width(before)), v.Bad.Render(strings.Repeat("^", max(lipgloss.Width(marked), 1))))
	return true
}
