package words

import (
	"poing/app/bot/text"

	"cmp"
	"fmt"
	"slices"
	"strings"

	"poing/app/bot/convention"
	"poing/app/bot/task"
	"poing/fixer"
	"poing/fixer/evidence"
	"poing/fixer/verify"
	"poing/internal/markdown"
	"poing/providers"
	"poing/runners"
)

// Describe reports a result in Markdown, without its diff: the caveats, what
// was done, what became of each finding, the evidence and the cost.
func Describe(r *fixer.Result) string {
	return text.Paragraphs(caveats(r.Caveats), summary(r), findings(r, Facts{Task: &task.Task{}}), answers(r), observations(r), cost(r)) + "\n"
}

func caveats(all []string) string {
	if len(all) == 0 {
		return ""
	}
	warning := list(all, line)
	if len(all) == 1 {
		warning = line(all[0])
	}
	return "> [!WARNING]\n> " + strings.ReplaceAll(warning, "\n", "\n> ")
}

func summary(r *fixer.Result) string {
	// The model's account of a change that failed would read as a claim.
	if r.Status == fixer.Failed {
		return statement(r.Reason)
	}
	// Its first line is written as a commit's subject.
	subject, rest, _ := strings.Cut(strings.TrimSpace(r.Summary), "\n\n")
	if words, typed := convention.Words(subject); typed {
		subject = capital(words)
	}
	return text.Paragraphs(prose(text.Paragraphs(sentence(subject), rest)), statement(r.Reason))
}

// findings lists the outcomes, those that need a person first.
func findings(r *fixer.Result, f Facts) string {
	order := []string{"Not fixed", "Unconfirmed", "Changed", "Declined", "Answered", "Confirmed and fixed", "Fixed"}
	label := func(o fixer.Outcome) string {
		switch {
		case o.Outcome == fixer.WasFixed && !o.Settled:
			return "Changed"
		case o.Outcome == fixer.WasFixed && confirmed(f, o):
			return "Confirmed and fixed"
		}
		return cmp.Or(map[fixer.Verdict]string{
			fixer.Unconfirmed: "Unconfirmed", fixer.WasDeclined: "Declined", fixer.WasAnswered: "Answered", fixer.WasFixed: "Fixed",
		}[o.Outcome], "Not fixed")
	}
	sorted := slices.DeleteFunc(slices.Clone(r.Findings), passesAgain)
	slices.SortStableFunc(sorted, func(a, b fixer.Outcome) int {
		return cmp.Compare(slices.Index(order, label(a)), slices.Index(order, label(b)))
	})
	items := list(sorted, func(o fixer.Outcome) string {
		name := code(text.Location(o.Path, o.Line))
		title := fit(markdown.Line, o.Title, 120)
		if name == "" {
			name, title = title, ""
		}
		item := fmt.Sprintf("**%s:** %s", label(o), strings.TrimSpace(link(name, f.Task.Links[o.Key])+" "+title))
		switch {
		case o.Outcome == fixer.WasFixed && doubt(o) != "":
			return item + " — " + doubt(o)
		case o.Outcome != fixer.WasFixed && o.Outcome != fixer.WasAnswered && o.Note != "" && o.Note != r.Reason:
			return item + " — " + line(o.Note)
		}
		return item
	})
	if tests := repaired(r); len(tests) > 0 && !f.Task.IsUpdate() { // whose report starts with them
		items += "\n- **Fixed:** " + testNames(r, tests) + ", which failed before."
	}
	return strings.TrimSpace(items)
}

// passesAgain holds for a failing test or check that is repaired. Its name,
// and the caveats at the top of the report, say all there is to say.
func passesAgain(o fixer.Outcome) bool {
	return o.Origin == fixer.FromCheck && o.Outcome == fixer.WasFixed && (o.Settled || len(o.Caveats) > 0) && len(o.Tests) > 0
}

// repaired lists the tests and checks that failed, and now pass.
func repaired(r *fixer.Result) []string {
	var tests []string
	for _, o := range r.Findings {
		if o.Origin == fixer.FromCheck && o.Outcome == fixer.WasFixed {
			tests = append(tests, o.Tests...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(tests)))
}

// testNames takes the count from the checks, since a finding names only some of its tests.
func testNames(r *fixer.Result, tests []string) string {
	fewer := 0
	for _, check := range r.Checks {
		if check.After != nil && check.Kind == runners.Tests {
			fewer += max(check.Before.Failed-check.After.Failed, 0)
		}
	}
	if len(tests) > 3 || fewer > len(tests) {
		return fmt.Sprintf("%d tests, among them %s", max(fewer, len(tests)), names(tests[:min(len(tests), 2)], 2))
	}
	return names(tests, 3)
}

// doubt is why a changed finding is not settled or, if it is, what showed that.
func doubt(o fixer.Outcome) string {
	if !o.Settled && o.Note != "" && len(o.Caveats) == 0 && o.Evidence != evidence.Unexercised {
		return line(capital(sentence(o.Note)))
	}
	return seen(o)
}

// observations is what Poing itself saw.
func observations(r *fixer.Result) string {
	parts := []string{checks(r.Checks)}
	if len(r.Reproduction) > 0 {
		parts = append(parts, "Seen to fail without the fix and pass with it: "+names(r.Reproduction, 5)+".")
	}
	var old, mute []string
	for _, failure := range r.OldFailures {
		if check, _, ok := strings.Cut(failure, " failed: exit status "); ok && slices.ContainsFunc(r.Checks, func(c fixer.CheckReport) bool { return c.Name == check }) {
			mute = append(mute, check)
		} else {
			old = append(old, failure)
		}
	}
	if len(mute) > 0 {
		parts = append(parts, "Already failing as a whole, with no result that could be compared: "+names(mute, 5)+".")
	}
	if len(old) > 0 {
		parts = append(parts, "Already failing, and left as it was: "+names(old, inALine(old))+".")
	}
	return text.Paragraphs(append(parts, list(r.Notes, line))...)
}

// inALine is how many of the first names can be read at a glance. A linter's are whole sentences.
func inALine(all []string) int {
	shown := min(len(all), 5)
	for shown > 1 && len(strings.Join(all[:shown], "")) > 160 {
		shown--
	}
	return shown
}

func checks(all []fixer.CheckReport) string {
	if len(all) == 0 {
		return ""
	}
	changed := slices.ContainsFunc(all, func(e fixer.CheckReport) bool { return e.After != nil })
	rows := []string{"| Check | Result |", "|---|---|"}
	if changed {
		rows = []string{"| Check | Before | After |", "|---|---|---|"}
	}
	const maxRows = 2 * maxItems
	for _, e := range all[:min(len(all), maxRows)] {
		row := "| " + fit(markdown.Cell, cmp.Or(e.Command, e.Name), 100)
		if e.Dir != "" && e.Dir != "." {
			row += " in " + fit(markdown.Cell, e.Dir, 100)
		}
		if len(e.Selected) > 0 {
			row += ", only the " + text.Count(len(e.Selected), "test file") + " nearest to the change"
		}
		row += " | " + tally(e.Before) + " |"
		if e.After != nil {
			row += " " + tally(*e.After) + " |"
		} else if changed {
			row += " not run |"
		}
		rows = append(rows, row)
	}
	if len(all) > maxRows {
		rows = append(rows, fmt.Sprintf("| and %d more |", len(all)-maxRows))
	}
	return strings.Join(rows, "\n")
}

func tally(t fixer.Tally) string {
	switch {
	case t.Status == verify.NotNeeded:
		return "not run"
	case t.Status == verify.InPart:
		return "only the tests in doubt" + strings.TrimPrefix(t.String(), "in part")
	case t.Cause == "":
		return t.String()
	}
	return t.String() + ": " + fit(markdown.Line, t.Cause, maxItemText/2)
}

func cost(r *fixer.Result) string {
	if r.Usage.ModelCalls == 0 {
		return "<sub>No model was called.</sub>"
	}
	parts := []string{code(r.Model), text.Count(r.Usage.ModelCalls, "call"), text.Count(r.Usage.Tokens(), "token")}
	if r.Usage.CostUSD > 0 {
		parts = append(parts, providers.Dollars(r.Usage.CostUSD))
	}
	if r.Model == "" {
		parts = parts[1:]
	}
	return "<sub>" + strings.Join(parts, " · ") + "</sub>"
}
