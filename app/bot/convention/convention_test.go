package convention

import (
	"slices"
	"strings"
	"testing"

	"poing/app/github"
	"poing/config"
	"poing/internal/testenv"
)

type files = testenv.Files

func learn(f files, subjects string) Style {
	commits := slices.Repeat([]github.Commit{{Message: "chore(deps): bump\n\nSigned-off-by: d", Author: "dependabot[bot]"}}, 5)
	for subject := range strings.SplitSeq(subjects, "|") {
		commits = append(commits, github.Commit{Message: subject})
	}
	return Learn(f, commits, config.Default())
}

func TestSubjects(t *testing.T) {
	const typed = "feat: add a|fix(cart): mind b|Tidy up"
	for _, c := range []struct {
		history string
		change  Change
		want    string
	}{
		{"Add a|Fix b|fix: c", Change{Summary: "Add totals"}, "Add totals"},
		{typed, Change{Summary: "Add totals"}, "feat: add totals"},
		{typed, Change{Summary: "Support statuses 2", Repair: true}, "fix: support statuses 2"},
		{typed, Change{Summary: "Add a guard", Labels: []string{"type: bug"}}, "fix: add a guard"},
		{typed, Change{Summary: "Take a flag", Title: "Support colours"}, "feat: take a flag"},
		{typed, Change{Summary: "HTTP errors are retried"}, "fix: HTTP errors are retried"},
		{typed, Change{Summary: "Explain it", Paths: []string{"README.md"}}, "docs: explain it"},
		{"fix: a|chore: b|cart: c|Add d|Add e", Change{Summary: "Mind f", Paths: []string{"a/b.go"}}, "fix: mind f"},
		{typed, Change{Summary: "cart: Mind a"}, "fix(cart): mind a"},
		{"build: a|build: b|docs: c|deps: d|Fix e|1.2.0", Change{Summary: "Fix f", Paths: []string{"lib/a.js"}}, "Fix f"},
		{"chore: a|docs: b|ci: c", Change{Summary: "Mind d"}, "fix: mind d"},
		{"feat: Add a|fix: Mind b", Change{Summary: "Mind c"}, "fix: Mind c"},
		{"net/http: add a|os: mind b", Change{Summary: "Mind c", Paths: []string{"NEWS.md", "src/io/fs/a.go"}}, "io/fs: mind c"},
	} {
		if got := learn(nil, c.history).Subject(c.change); got != c.want {
			t.Errorf("after %q: got %q, want %q", c.history, got, c.want)
		}
	}
}

func TestWhatGuidelinesAskFor(t *testing.T) {
	for guidelines, want := range map[string]Style{
		"Be kind.":                                  {},
		"Commits need a `Signed-off-by` line.":      {Signoff: true},
		"Add tests to cover your changes.":          {},
		"Don't forget to update the changelog.":     {Changelog: "CHANGELOG.md"},
		"Add a line about it to\nthe changelog.":    {Changelog: "CHANGELOG.md"},
		"- Add tests\n- Read the changelog":         {},
		"Add a note to History.md.":                 {Changelog: "CHANGELOG.md"},
		"Sign off each commit: `git commit -s`.":    {Signoff: true},
		"Sign each commit: `git commit -S`.":        {},
		"Please update CHANGELOG.md.":               {Changelog: "CHANGELOG.md"},
		"Do not update the changelog; it is built.": {},
	} {
		if got := learn(files{"CONTRIBUTING.md": guidelines, "CHANGELOG.md": ""}, "Start"); got != want {
			t.Errorf("%q: got %+v", guidelines, got)
		}
	}
}

func TestTheChangeGoesUnderTheHeadingThatAsksForIt(t *testing.T) {
	for _, c := range [][2]string{
		{"## What type of PR is this?", "## What this PR does / why we need it"},
		{"## Breaking changes", "## Description"},
		{"## Types of changes", "## Proposed changes"},
	} {
		if got, want := (Style{Template: c[0] + "\n" + c[1]}).Describe(Description{Change: "Change"}), c[0]+"\n\n"+c[1]+"\n\nChange"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestATemplateWithNoPlaceFollowsTheDescription(t *testing.T) {
	got := Style{Template: "<!-- hint -->\r\n* [X] Tests pass\r\n"}.Describe(Description{"Change", "Evidence", "Closes #1"})
	if want := "Change\n\nEvidence\n\nCloses #1\n\n* [ ] Tests pass"; got != want {
		t.Errorf("got %q", got)
	}
}
