package bot

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"poing/fixer"
	"poing/internal/brief"
	"poing/internal/markdown"
)

// The bounds that keep a report readable, and well inside GitHub's limit.
const (
	maxItems    = 12
	maxItemText = 400
	maxProse    = 4000
)

// Describe reports a result in Markdown, without its diff: the caveats, what
// was done, what became of each finding, the evidence and the cost.
func Describe(r *fixer.Result) string {
	return paragraphs(caveats(r), summary(r), findings(r, nil), evidence(r), cost(r)) + "\n"
}

// paragraphs joins the parts that are not empty.
func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), "\n\n")
}

// fit writes as much of s as takes at most limit bytes once it is written.
func fit(write func(string) string, s string, limit int) string {
	for size := limit; ; size = size * 3 / 4 {
		if text := write(brief.Cut(s, size)); len(text) <= limit {
			return text
		}
	}
}

func prose(s string) string { return fit(markdown.Text, s, maxProse) }
func line(s string) string  { return fit(markdown.Line, s, maxItemText) }
func code(s string) string  { return fit(markdown.Code, s, maxItemText/2) }

// list writes at most maxItems items, and counts the rest.
func list[T any](items []T, item func(T) string) string {
	var lines []string
	for _, each := range items[:min(len(items), maxItems)] {
		lines = append(lines, "- "+item(each))
	}
	if len(items) > maxItems {
		lines = append(lines, fmt.Sprintf("- and %d more", len(items)-maxItems))
	}
	return strings.Join(lines, "\n")
}

// names writes a few names as code, and counts the rest.
func names(all []string) string {
	const shown = 5
	var quoted []string
	for _, name := range all[:min(len(all), shown)] {
		quoted = append(quoted, code(name))
	}
	if len(all) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(all)-shown)
	}
	return strings.Join(quoted, ", ")
}

// count writes a number, in groups of three digits, and its noun.
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func caveats(r *fixer.Result) string {
	if len(r.Caveats) == 0 {
		return ""
	}
	text := list(r.Caveats, line)
	if len(r.Caveats) == 1 {
		text = line(r.Caveats[0])
	}
	return "> [!WARNING]\n> " + strings.ReplaceAll(text, "\n", "\n> ")
}

func summary(r *fixer.Result) string {
	// The model's account of a change that failed would read as a claim.
	if r.Status == fixer.Failed {
		return statement(r.Reason)
	}
	return paragraphs(prose(r.Summary), statement(r.Reason))
}

// findings lists the outcomes, those that need a person first. Links are by key.
func findings(r *fixer.Result, links map[string]string) string {
	order := []fixer.Verdict{fixer.NotFixed, fixer.Unconfirmed, fixer.WasDeclined, fixer.WasFixed}
	labels := []string{"Not fixed", "Unconfirmed", "Declined", "Fixed"}
	sorted := slices.Clone(r.Findings)
	slices.SortStableFunc(sorted, func(a, b fixer.Outcome) int {
		return cmp.Compare(slices.Index(order, a.Outcome), slices.Index(order, b.Outcome))
	})
	return list(sorted, func(o fixer.Outcome) string {
		name := code(location(o.Path, o.Line))
		title := fit(markdown.Line, o.Title, 120)
		if name == "" {
			name, title = title, ""
		}
		text := fmt.Sprintf("**%s:** %s", labels[max(0, slices.Index(order, o.Outcome))], strings.TrimSpace(link(name, links[o.Key])+" "+title))
		if o.Note != "" && o.Note != r.Reason && o.Outcome != fixer.WasFixed {
			return text + " — " + line(o.Note)
		}
		return text
	})
}

func location(path string, line int) string {
	if path != "" && line > 0 {
		return path + ":" + strconv.Itoa(line)
	}
	return path
}

// link makes Markdown text a link, if there is an address that a link can
// hold. A commit status's is whatever its sender likes.
func link(text, address string) string {
	breaksOut := func(r rune) bool { return r <= ' ' || strings.ContainsRune("()<>\\`", r) }
	if !strings.HasPrefix(address, "http") || len(address) > maxItemText || strings.ContainsFunc(address, breaksOut) {
		return text
	}
	return "[" + text + "](" + address + ")"
}

// evidence is what Poing itself saw.
func evidence(r *fixer.Result) string {
	parts := []string{checks(r.Checks)}
	if len(r.Reproduction) > 0 {
		parts = append(parts, "Seen to fail without the fix and pass with it: "+names(r.Reproduction)+".")
	}
	if len(r.OldFailures) > 0 {
		parts = append(parts, "Already failing, and left as it was: "+names(r.OldFailures)+".")
	}
	return paragraphs(append(parts, list(r.Notes, line))...)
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
	if t.Cause == "" {
		return t.String()
	}
	return t.String() + ": " + fit(markdown.Line, t.Cause, maxItemText/2)
}

func cost(r *fixer.Result) string {
	if r.Usage.ModelCalls == 0 {
		return "<sub>No model was called.</sub>"
	}
	parts := []string{code(r.Model), count(r.Usage.ModelCalls, "call"), count(r.Usage.Tokens(), "token")}
	if r.Model == "" {
		parts = parts[1:]
	}
	return "<sub>" + strings.Join(parts, " · ") + "</sub>"
}
