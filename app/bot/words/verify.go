package words

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/fixer"
	"poing/fixer/evidence"
	"poing/internal/lang"
)

// Verification reports in Markdown what the gate made of somebody's change.
func Verification(v *fixer.Verification) string {
	lead := "**Verified.** "
	if !v.OK {
		lead = "**Not verified.** "
	} else if !v.Ready {
		lead = "**Nothing broke.** "
	}
	return text.Paragraphs(
		lead+VerificationTitle(v)+".", list(v.Refusals, func(s string) string { return line(capital(sentence(s))) }),
		caveats(v.Caveats), spans(v.Changes), checks(v.Checks), list(v.Notes, line),
	) + "\n"
}

// VerificationTitle sums a verification up in a few words of plain text.
func VerificationTitle(v *fixer.Verification) string {
	counts := map[evidence.Level]int{}
	for _, span := range v.Changes {
		counts[span.Evidence]++
	}
	switch {
	case !v.OK:
		return "The gate refuses this change for " + text.Count(len(v.Refusals), "reason")
	case counts[evidence.Unexercised] > 0:
		return "No test runs " + text.Count(counts[evidence.Unexercised], "changed place")
	case len(v.Caveats) > 0:
		return "The checks pass, with " + text.Count(len(v.Caveats), "caveat")
	case counts[evidence.Unknown] > 0:
		return "It is not known whether a test runs " + text.Count(counts[evidence.Unknown], "changed place")
	case counts[evidence.Proven]+counts[evidence.Exercised] > 0:
		return "No check got worse, and passing tests run the changed code"
	}
	return "No check got worse"
}

// spans lists the changed runs of lines, those with the least evidence first.
func spans(all []evidence.Span) string {
	if len(all) == 0 {
		return ""
	}
	order := []evidence.Level{evidence.Unexercised, evidence.Unknown, evidence.Proven, evidence.Exercised, evidence.Inert}
	sorted := slices.Clone(all)
	slices.SortStableFunc(sorted, func(a, b evidence.Span) int {
		return cmp.Compare(slices.Index(order, a.Evidence), slices.Index(order, b.Evidence))
	})
	return list(sorted, func(s evidence.Span) string {
		place := text.Location(s.Path, s.StartLine)
		if s.EndLine > s.StartLine {
			place += fmt.Sprint("-", s.EndLine)
		}
		return strings.TrimSuffix(fmt.Sprintf("%s is **%s**: %s", code(place), s.Evidence, cmp.Or(names(s.Tests, 2), line(s.Why))), ": ")
	})
}

// VerifiedCommit is the comment on a pull request whose head was verified.
func VerifiedCommit(v *fixer.Verification, sha string) string {
	return Verification(v) + "\n<sub>Checked " + text.Short(sha) + ". No model was called, and nothing was pushed.</sub>"
}

// VerifyCheckRun shows a verification on its commit, with a warning at each place that no test runs.
func VerifyCheckRun(v *fixer.Verification, sha string) github.NewCheckRun {
	check := github.NewCheckRun{Name: mark.VerifyCheck, SHA: sha, Title: VerificationTitle(v), Summary: Verification(v), Conclusion: github.Neutral}
	if !v.OK {
		check.Conclusion = github.Failure
	} else if v.Ready {
		check.Conclusion = github.Success
	}
	for _, s := range v.Changes {
		if s.Evidence == evidence.Unexercised || !s.Vouched() && lang.Of(s.Path) != nil {
			start, why := max(s.StartLine, 1), cmp.Or(capital(sentence(s.Why)), "No passing test runs these lines.")
			check.Warnings = append(check.Warnings, github.Annotation{Path: s.Path, Line: start, EndLine: max(s.EndLine, start), Message: why})
		}
	}
	return check
}
