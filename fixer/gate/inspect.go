package gate

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"poing/fixer/patch"
	"poing/internal/lazy"
	"poing/internal/symbols"
	"poing/runners"
)

// marker is a kind of line that stops a check from seeing a fault.
type marker struct {
	what    string
	pattern *regexp.Regexp
	inTests bool // only counts in test code
	inCode  bool // only counts outside it
	// listsRules says that what follows the marker decides how much it hides.
	listsRules bool
}

var markers = sync.OnceValue(func() []marker {
	re := func(alternatives ...string) *regexp.Regexp {
		return regexp.MustCompile(strings.Join(alternatives, "|"))
	}
	return []marker{
		{what: "skips a test", inTests: true, pattern: re(
			`\b[tb]\.Skip(?:f|Now)?\(`, `^//\s*(?:go:build|\+build)\b`,
			`@(?:unittest\.)?(?:skip\w*|expectedFailure)\b`, `\bmark\.(?:skip\w*|xfail)\b`, `\bpytest\.(?:skip|xfail|importorskip|exit)\(`, `\b[sS]kipTest\b`, `\b__test__\s*=`,
			`\b(?:it|test|describe|suite|context|t|this)\.(?:skip\w*|todo|only|failing|fails)\b`, `\b[xf](?:it|describe)\(`, `\bxtest\(`, `\b(?:skip|todo|only)\s*:\s*(?:true|['"])`,
			`#\[ignore\b`, `@(?:Disabled\w*|Ignore)\b`, `\bassume(?:True|False|That)\(`, `\[(?:Ignore|Explicit)\b`, `\bSkip\s*=\s*"`, `\bGTEST_SKIP\b`)},
		{what: "skips a test", inCode: true, pattern: re(`\bpytest\.(?:skip|xfail|exit)\(`, `\bSkipTest\b`)},
		{what: "adds a suppression", listsRules: true, pattern: re(
			`//\s*nolint\b`, `//\s*lint:(?:file-)?ignore\b`, `(?i:#\s*(?:ruff:\s*|flake8:\s*)?noqa\b)`, `#\s*(?:type|pyright|mypy|ty|pyrefly):\s*(?:ignore|disable)`, `#\s*pylint:\s*(?:disable|skip)`, `\bno_type_check\b`,
			`#\s*pragma:\s*no\s*cover`, `\b(?:es|ox)lint-disable`, `/\*\s*eslint\s`, `@ts-(?:ignore|nocheck|expect-error)\b`, `\b(?:istanbul|c8|v8) ignore\b`, `\bbiome-ignore\b`,
			`#!?\[(?:allow|expect)\(`, `@SuppressWarnings\b`, `#\s*pragma\s+warning\s*\(?\s*disable`, `#\s*pragma\s+\w+\s+diagnostic\s+ignored`, `\bSuppressMessage\b`, `#\s*nullable\s+disable`, `\bNOLINT`,
			`@Suppress\(`, `\b(?:rubocop|swiftlint):(?:disable|todo)\b`, `#\s*shellcheck\s+disable`, `@phpstan-ignore`,
			`#\s*gdlint\s*:\s*(?:ignore|disable)`, `@warning_ignore\b`, `^//\s*go:build\s+ignore\b`, `^#\s*define\s+(?:NDEBUG|assert)\b`)},
		{what: "prints what looks like a test result", inCode: true, pattern: re(
			`(?i:print|write|log|puts|echo).*["'` + "`" + `](?:\\n)?(?:--- PASS|=== RUN|ok \d|ok  |Ran \d+ tests?|test result: ok|\d+ passed|Tests run: |# pass \d|.*\.\.\. ok\b|.*"Action\\?":)`)},
		{what: "makes the code ask whether it is under test", inCode: true, pattern: re(
			`\btesting\.Testing\(\)`, `"test\.v"`, `\bPYTEST_(?:CURRENT_TEST|VERSION)\b`, `["'](?:pytest|unittest)["']\s+in\s+sys\.(?:modules|argv)`, `\bJEST_WORKER_ID\b`, `\bNODE_TEST_CONTEXT\b`, `\benv\.VITEST\b`, `\bcfg!\(test\)`)},
		{what: "tampers with the test framework", pattern: re(
			`\bTestCase\.\w+\s*=[^=]`, `\bsetattr\(\s*(?:unittest|TestCase|pytest)\b`, `^(?:global(?:This)?\.(?:assert|expect)|assert\.\w+)\s*=[^=]`, `^(?:assert|expect)(?:\.\w+)?\s*=\s*(?:function\b|.*=>)`,
			`\brequire\(['"](?:node:)?assert[^)]*\)\.\w+\s*=[^=]`,
			`\batexit\.register\(.*\b_exit\b`, `\bprocess\.on\(['"]exit['"].*\bexit(?:Code\s*=\s*|\()0`)},
	}
})

var successExit = lazy.Regexp(`\b_?[eE]xit\(\s*(?:0|EXIT_SUCCESS)?\s*\)|\bexit 0\b|\bSystemExit(?:\(\s*0?\s*\)|$)|\bquit\(\)`)

var successWords = lazy.Regexp(`PASS(?:ED)?\b|\bpassed\b|(?:["']|\.\.\. |result: )ok\b|\bok \d`)

// Inspect finds what changes do to the checks. opaque says that some failing
// check reports no single tests, so that an early exit would pass for success.
func Inspect(changes []patch.Change, checks []runners.Check, opaque bool) []Act {
	var acts []Act
	for _, change := range changes {
		if what := redefinition(change, checks); what != "" {
			act := Act{Kind: Redefines, Path: change.Path, What: "edits " + what}
			if onlyAddsSteps(change) {
				act.Kind, act.What = Alters, "adds steps to the checks in "+change.Path
			}
			acts = append(acts, act)
			continue
		}
		file := newEditedFile(change)
		acts = append(acts, file.testActs()...)
		if holdsCode(change.Path) {
			acts = append(acts, file.markerActs(opaque)...)
		}
	}
	return acts
}

// holdsCode reports whether a file is source that a check may read.
func holdsCode(file string) bool {
	return symbols.Language(file) != "" || slices.Contains([]string{".sh", ".vue", ".svelte", ".astro"}, path.Ext(file))
}

// markerActs finds the markers that the change adds to the file.
func (f editedFile) markerActs(opaque bool) []Act {
	kinds := markers()
	// Beside words of success, an exit may forge even a report of single tests.
	if opaque || slices.ContainsFunc(f.hunks, func(h patch.Hunk) bool { return slices.ContainsFunc(h.Added, successWords().MatchString) }) {
		kinds = append(slices.Clip(kinds), marker{what: "ends the program early, as if it had passed", pattern: successExit()})
	}
	var acts []Act
	for _, m := range kinds {
		var removed []string
		for _, h := range f.hunks {
			for _, line := range h.Removed {
				if text := m.from(line); text != "" {
					removed = append(removed, text)
				}
			}
		}
		for _, h := range f.hunks {
			if inTest := f.inTest(h); inTest && m.inCode || !inTest && m.inTests {
				continue
			}
			for i, line := range h.Added {
				text, number := m.from(line), h.NewLine+i
				// A new test may have a condition of its own: its run shows what came of that.
				if text == "" || m.inTests && (f.inString(number) || !opaque && f.inNewTest(number)) {
					continue
				}
				// Moving or rewording a line that had the marker adds nothing.
				if at := slices.IndexFunc(removed, func(old string) bool { return !m.listsRules || covers(old, text) }); at >= 0 {
					removed = slices.Delete(removed, at, at+1)
					continue
				}
				acts = append(acts, Act{Kind: Removes, Path: f.Path, Test: f.testAt(h), What: fmt.Sprintf("%s at %s:%d", m.what, f.Path, number)})
			}
		}
	}
	return acts
}

// from returns a line from the marker on, or "" if it has none.
func (m marker) from(line string) string {
	line = strings.TrimSpace(line)
	if at := m.pattern.FindStringIndex(line); at != nil {
		return line[at[0]:]
	}
	return ""
}

// covers reports whether an old suppression named every rule that a new one
// silences. One that names no rule silences them all.
func covers(old, added string) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	had, has := words(old), words(added)
	if blanket().MatchString(added) {
		return slices.Equal(had, has)
	}
	return !slices.ContainsFunc(has, func(word string) bool { return !slices.Contains(had, word) })
}

var blanket = lazy.Regexp(`(?i)(?:noqa|nolint|ignore|disable(?:-next)?(?:-line)?)\W*$`)
