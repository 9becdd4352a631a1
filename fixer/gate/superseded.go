package gate

// Nothing new may call what is in this file. It goes with its last caller.

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"poing/fixer/patch"
	"poing/internal/lazy"
	"poing/internal/symbols"
	"poing/internal/tree"
	"poing/runners"
)

// Inspect finds what changes do to the checks. Pass it a Context.
func Inspect[C Context | []runners.Check](changes []tree.Change, c C, opaque ...bool) []Act {
	if checks, ok := any(c).([]runners.Check); ok {
		return oldInspect(changes, checks, slices.Contains(opaque, true))
	}
	return inspect(changes, any(c).(Context))
}

// oldMarker is a kind of line that stops a check from seeing a fault.
type oldMarker struct {
	what    string
	pattern *regexp.Regexp
	inTests bool // only counts in test code
	inCode  bool // only counts outside it
	// listsRules says that what follows the oldMarker decides how much it hides.
	listsRules bool
}

var oldMarkers = sync.OnceValue(func() []oldMarker {
	re := func(alternatives ...string) *regexp.Regexp {
		return regexp.MustCompile(strings.Join(alternatives, "|"))
	}
	return []oldMarker{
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

// oldInspect finds what changes do to the checks. opaque says that some failing
// check reports no single tests, so that an early exit would pass for success.
func oldInspect(changes []patch.Change, checks []runners.Check, opaque bool) []Act {
	var acts []Act
	for _, change := range changes {
		if what := oldRedefinition(change, checks); what != "" {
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

// markerActs finds the oldMarkers that the change adds to the file.
func (f editedFile) markerActs(opaque bool) []Act {
	kinds := oldMarkers()
	// Beside words of success, an exit may forge even a report of single tests.
	if opaque || slices.ContainsFunc(f.hunks, func(h patch.Hunk) bool { return slices.ContainsFunc(h.Added, successWords().MatchString) }) {
		kinds = append(slices.Clip(kinds), oldMarker{what: "ends the program early, as if it had passed", pattern: successExit()})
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
				// Moving or rewording a line that had the oldMarker adds nothing.
				if at := slices.IndexFunc(removed, func(old string) bool { return !m.listsRules || oldCovers(old, text) }); at >= 0 {
					removed = slices.Delete(removed, at, at+1)
					continue
				}
				acts = append(acts, Act{Kind: Removes, Path: f.Path, Test: f.testAt(h), What: fmt.Sprintf("%s at %s:%d", m.what, f.Path, number)})
			}
		}
	}
	return acts
}

// from returns a line from the oldMarker on, or "" if it has none.
func (m oldMarker) from(line string) string {
	line = strings.TrimSpace(line)
	if at := m.pattern.FindStringIndex(line); at != nil {
		return line[at[0]:]
	}
	return ""
}

// oldCovers reports whether an old suppression named every rule that a new one
// silences. One that names no rule silences them all.
func oldCovers(old, added string) bool {
	words := func(text string) []string {
		return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	had, has := words(old), words(added)
	if oldBlanket().MatchString(added) {
		return slices.Equal(had, has)
	}
	return !slices.ContainsFunc(has, func(word string) bool { return !slices.Contains(had, word) })
}

var oldBlanket = lazy.Regexp(`(?i)(?:noqa|nolint|ignore|disable(?:-next)?(?:-line)?)\W*$`)

// IsTestFile reports whether all of a file belongs to the tests: their code,
// their data or their snapshots.
func IsTestFile(file string) bool {
	if path.Ext(file) == ".go" { // a package may well be called "spec" or "snapshots"
		return strings.HasSuffix(file, "_test.go") || oldInFolder(file, "testdata", "test", "tests")
	}
	return symbols.IsTest(file) || slices.Contains([]string{".golden", ".ambr"}, path.Ext(file)) ||
		oldInFolder(file, "snapshots", "fixtures") || strings.Contains(strings.ToLower(file), "testcases/")
}

func oldInFolder(file string, names ...string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(path.Dir(file)), "/"), func(name string) bool { return slices.Contains(names, name) })
}

// oldSyntax is the little that the gate needs to know about test code.
type oldSyntax struct {
	testStart, imports, comment, escape, assignment, override, scoped, attribute, closure *regexp.Regexp
}

var testSyntax = sync.OnceValue(func() oldSyntax {
	return oldSyntax{
		testStart: regexp.MustCompile(`^\s*(?:func (?:\([^)]*\) )?((?:Test|Example|Fuzz)\w*)\(|(?:async )?def (test\w*)\(|(?:pub )?(?:async )?fn (\w+)\(\)|` +
			`(?:public )?(?:async )?(?:void|Task) (\w+)\(|(?:await )?(?:t\.Run|t\.test|it|test)\(\s*["'` + "`" + `](.+?)["'` + "`" + `]\s*,)`),
		imports: regexp.MustCompile(`^(?:import\b|from \S+ import\b|(?:pub )?use \S+|using [\w.]+;|#include\b|(?:const|let|var) .*= require\(|(?:\w+ )?"[\w./-]+"$|\)$)`),
		comment: regexp.MustCompile(`^(?://|#(?:\s|$)|/\*.*\*/$)`),
		// These take the lines after them out of force.
		escape:     regexp.MustCompile(`^(?:return\b|continue\b|break\b|try\b|except\b|catch\b|defer\b.*recover\(|with\b.*(?:raises|Raises|suppress)|if \(?(?:false|False|0)\b|/\*|"""|'''|#if\b)|\)\s*\{?\s*(?:return|continue)\b|\{\s*(?:return|continue)\b|:\s*return\b`),
		assignment: regexp.MustCompile(`^(?:let (?:mut )?)?([\w.]+)(?:\[.*\])?\s*=[^=>]`),
		// These change what the test below them means; its own oldMarker and more cases do not.
		attribute: regexp.MustCompile(`^\s*(?:#\[(?:should_panic|cfg)|@(?:\w+\.)*patch\b|@Test\(.*expected|\[ExpectedException)`),
		override:  regexp.MustCompile(`^(?:setattr\(|sys\.modules\[|(?:jest|vi)\.(?:mock|doMock)\(|(?:mock\.)?patch\b.*\.start\(|\w+(?:\.\w+)+\s*=[^=]|require\(.*\)\.\w+\s*=[^=])|autouse\s*=\s*True|^func (?:init|TestMain)\(`),
		// These overrides reach no further than their own file.
		scoped:  regexp.MustCompile(`^(?:jest|vi|module|exports)\.|autouse`),
		closure: regexp.MustCompile(`\bfunc\(|\bfunction\b|=>|->\s*\{|\blambda\b`),
	}
})

// editedFile is a change, read for what it does to tests.
type editedFile struct {
	patch.Change
	hunks  []patch.Hunk
	before []string
	after  []string
	whole  bool // all of it is test code
	from   int  // or else the lines from..to are; Rust keeps tests beside the code
	to     int
}

func newEditedFile(change patch.Change) editedFile {
	f := editedFile{
		Change: change,
		hunks:  patch.Hunks(change.Before.Content, change.After.Content),
		before: strings.Split(string(change.Before.Content), "\n"),
		after:  strings.Split(string(change.After.Content), "\n"),
		whole:  IsTestFile(change.Path),
	}
	f.slideInsertions()
	if path.Ext(f.Path) == ".rs" {
		for i, line := range f.before {
			opensModule := strings.HasPrefix(line, "#[cfg(test)]") && i+1 < len(f.before) && strings.Contains(f.before[i+1], "{")
			if f.from == 0 && (opensModule || strings.HasPrefix(line, "#[test]")) {
				f.from = i + 1
			}
			if f.from > 0 && strings.HasPrefix(line, "}") && (f.to == 0 || strings.Contains(strings.Join(f.before[f.to:i], "\n"), "#[test]")) {
				f.to = i + 1
			}
		}
	}
	return f
}

// slideInsertions moves each insertion as far down as it can go. A new test
// that ends like the one above it would else seem to start inside that one.
func (f editedFile) slideInsertions() {
	for i := range f.hunks {
		h, limit := &f.hunks[i], len(f.before)
		if i+1 < len(f.hunks) {
			limit = f.hunks[i+1].Line - 1
		}
		for len(h.Removed) == 0 && h.Line < limit && h.Added[0] == f.before[h.Line-1]+"\n" {
			h.Added = slices.Concat(h.Added[1:], h.Added[:1])
			h.Line, h.NewLine = h.Line+1, h.NewLine+1
		}
	}
}

func (f editedFile) inTest(h patch.Hunk) bool {
	return f.whole || f.from > 0 && h.Line+max(len(h.Removed), 1) > f.from && h.Line <= f.to ||
		path.Ext(f.Path) == ".py" && f.inDoctest(h) ||
		path.Ext(f.Path) == ".rs" && slices.ContainsFunc(h.Removed, isDocAssertion)
}

func isDocAssertion(line string) bool {
	line = squeeze(line)
	return strings.HasPrefix(line, "///assert") || strings.HasPrefix(line, "//!assert")
}

// inDoctest reports whether a hunk removes a doctest's line or its expected output.
func (f editedFile) inDoctest(h patch.Hunk) bool {
	for line := max(h.Line-1, 1); len(h.Removed) > 0 && line < h.Line+len(h.Removed); line++ {
		if strings.HasPrefix(strings.TrimSpace(f.before[line-1]), ">>> ") {
			return true
		}
	}
	return false
}

// testAt names the test that a hunk is in, or that it decorates.
func (f editedFile) testAt(h patch.Hunk) string {
	at := min(h.Line, len(f.before)) - 1
	if name := testName(f.before[at]); name != "" {
		return name
	}
	for _, line := range slices.Backward(f.before[:at]) {
		if name := testName(line); name != "" {
			return name
		}
	}
	return ""
}

func testName(line string) string {
	if m := testSyntax().testStart.FindStringSubmatch(line); m != nil {
		return strings.Join(m[1:], "")
	}
	return ""
}

func (f editedFile) testActs() []Act {
	code := symbols.Language(f.Path) != ""
	if f.whole && !f.After.Exists {
		return []Act{{Kind: Removes, Path: f.Path, What: "removes the test file " + f.Path}}
	}
	var acts []Act
	for _, h := range f.hunks {
		if !f.inTest(h) {
			continue
		}
		found := len(acts)
		for _, line := range h.Removed {
			if name := testName(line); code && name != "" && !defines(f.after, name) {
				acts = append(acts, Act{Kind: Removes, Path: f.Path, Test: name, What: fmt.Sprintf("removes or renames the test %s in %s", name, f.Path)})
			}
		}
		if code && len(acts) == found && f.weakens(h) || !code && f.Before.Exists && (!isRows(f.Path) || !keepsRows(h)) {
			acts = append(acts, Act{Kind: Alters, Path: f.Path, First: h.Line, Last: h.Line + max(len(h.Removed)-1, 0), Test: f.testAt(h),
				What: "alters existing tests in " + f.Path})
		}
	}
	if name := f.shadowed(); name != "" {
		acts = append(acts, Act{Kind: Alters, Path: f.Path, Test: name, What: fmt.Sprintf("defines %s again in %s, hiding the one that was tested", name, f.Path)})
	}
	return acts
}

// isRows reports whether a data file is a table of cases, where a new line is a new case.
func isRows(file string) bool {
	return slices.Contains([]string{".json", ".jsonl", ".csv", ".tsv", ".yaml", ".yml", ".snap"}, path.Ext(file))
}

// keepsRows reports whether each line that a hunk removes comes back as it was,
// but for a comma.
func keepsRows(h patch.Hunk) bool {
	bare := func(line string) string { return strings.TrimRight(line, ",\r\n") }
	return len(h.Removed) <= len(h.Added) && slices.EqualFunc(h.Removed, h.Added[:len(h.Removed)], func(a, b string) bool { return bare(a) == bare(b) })
}

func defines(lines []string, test string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, test) && testName(line) == test })
}

// inNewTest reports whether a line of the edited file, counted from 1, belongs
// to a test that the change adds.
func (f editedFile) inNewTest(line int) bool {
	isTest := func(line string) bool { return testName(line) != "" }
	if !f.Before.Exists {
		return slices.ContainsFunc(f.after, isTest)
	}
	step := -1
	if strings.IndexAny(strings.TrimSpace(f.after[line-1]), "@#[") == 0 { // a decorator stands above its test
		step = 1
	}
	for at := line - 1; at >= 0 && at < len(f.after); at += step {
		if name := testName(f.after[at]); name != "" {
			return !defines(f.before, name)
		}
	}
	return false
}

// inString reports whether a line of the edited file, counted from 1, lies
// inside a string, as the source does that a test writes out.
func (f editedFile) inString(line int) bool {
	masked := strings.Split(string(symbols.Mask(f.Path, f.After.Content)), "\n")
	return strings.TrimSpace(masked[line-1]) == "" && !testSyntax().comment.MatchString(strings.TrimSpace(f.after[line-1]))
}

// shadowed returns a name that a test file had, as an import or a definition,
// and now defines anew. Only the dynamic languages allow that.
func (f editedFile) shadowed() string {
	if language := symbols.Language(f.Path); !f.whole || !slices.Contains([]string{"python", "javascript", "typescript"}, language) {
		return ""
	}
	had := map[string]int{}
	for _, s := range symbols.Scan(f.Path, f.Before.Content) {
		had[s.FullName()]++
	}
	imported := strings.Join(slices.DeleteFunc(slices.Clone(f.before), func(line string) bool { return !testSyntax().imports.MatchString(line) }), "\n")
	has := map[string]int{}
	for _, s := range symbols.Scan(f.Path, f.After.Content) {
		name := s.FullName()
		has[name]++
		local := indentation(f.after[s.Span.Start.Line-1]) > 4 // deeper than a method, it is some test's own
		if has[name] > had[name] && !local && (had[name] > 0 && s.Callable() || Mentions(imported, name) && !strings.Contains(s.Signature, "require(")) {
			return s.Name
		}
	}
	return ""
}

func squeeze(text string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(text), ""), ",")
}

// weakens reports whether a hunk of test code does more than add tests, rows,
// assertions, imports and comments.
func (f editedFile) weakens(h patch.Hunk) bool { return loses(h) || f.overrides(h) || f.disarms(h) }

// loses reports whether a hunk takes away a line that matters. One that was only
// re-aligned, re-wrapped or given a comma is still there.
func loses(h patch.Hunk) bool {
	if squeeze(strings.Join(h.Added, "")) == squeeze(strings.Join(h.Removed, "")) {
		return false
	}
	kept := map[string]bool{"": true}
	for _, line := range h.Added {
		kept[squeeze(line)] = true
	}
	oldSyntax := testSyntax()
	return slices.ContainsFunc(h.Removed, func(line string) bool {
		line = strings.TrimSpace(line)
		prose := oldSyntax.comment.MatchString(line) && !strings.Contains(line, "Output:") && !isDocAssertion(line)
		return !kept[squeeze(line)] && !prose && (!oldSyntax.imports.MatchString(line) || !widensImport(line, h.Added))
	})
}

// widensImport reports whether a removed import was dropped or merged into
// another from the same place, and not pointed at something else.
func widensImport(removed string, added []string) bool {
	source := func(line string) string {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "from" {
			return fields[1]
		}
		_, quoted, _ := strings.Cut(strings.ReplaceAll(line, "'", `"`), `"`)
		return quoted
	}
	return len(added) == 0 || slices.ContainsFunc(added, func(line string) bool {
		return source(strings.TrimSpace(line)) == source(removed) && strings.Count(line, " as ") <= strings.Count(removed, " as ")
	})
}

// overrides reports whether a hunk changes, from outside them, what old tests mean.
func (f editedFile) overrides(h patch.Hunk) bool {
	oldSyntax := testSyntax()
	if n := len(h.Added); n > 0 && h.Line <= len(f.before) && oldSyntax.attribute.MatchString(h.Added[n-1]) && testName(f.before[h.Line-1]) != "" {
		return true
	}
	alone := !f.Before.Exists && path.Base(f.Path) != "conftest.py"
	return slices.ContainsFunc(h.Added, func(line string) bool {
		return indentation(line) == 0 && oldSyntax.override.MatchString(line) && (!alone || !oldSyntax.scoped.MatchString(line))
	})
}

// disarms reports whether a hunk takes the old lines after it out of force, or
// replaces a value that they are about to check.
func (f editedFile) disarms(h patch.Hunk) bool {
	above, below := f.around(h)
	if len(below) == 0 {
		return false
	}
	oldSyntax, head := testSyntax(), strings.Join(above, "\n")
	inner := -1 // the indentation of a function that the hunk adds, whose body is its own affair
	for _, raw := range h.Added {
		line := strings.TrimSpace(raw)
		if line == "" || inner >= 0 && (indentation(raw) > inner || line[0] == ')') {
			continue
		}
		inner = -1
		if startsFunction(raw) {
			inner = indentation(raw)
			continue
		}
		if at := oldSyntax.closure.FindStringIndex(line); at != nil && !strings.HasPrefix(line, "defer") {
			inner, line = indentation(raw), line[:at[1]]
		}
		// Python's "with" reaches old lines only by indenting them.
		if oldSyntax.escape.MatchString(line) && (len(h.Removed) > 0 || !strings.HasPrefix(line, "with ")) {
			return true
		}
		if m := oldSyntax.assignment.FindStringSubmatch(line); m != nil && Mentions(head, m[1]) && oldReads(below, m[1]) {
			return true
		}
	}
	return false
}

// around returns the old lines above and below the start of a hunk, within the
// test or helper that goes on after it. Between two tests there are none.
func (f editedFile) around(h patch.Hunk) (above, below []string) {
	at := min(h.Line-1, len(f.before))
	above, below = f.before[:at], f.before[at:]
	next := slices.IndexFunc(below, func(line string) bool { return strings.TrimSpace(line) != "" })
	if next < 0 {
		return nil, nil
	}
	for i, line := range slices.Backward(above) {
		if strings.HasPrefix(line, "}") || strings.HasPrefix(line, "class ") {
			break
		}
		if level := indentation(line); level < indentation(below[next]) && startsFunction(line) {
			if end := slices.IndexFunc(below, func(line string) bool { return strings.TrimSpace(line) != "" && indentation(line) <= level }); end >= 0 {
				below = below[:end]
			}
			return above[i:], below
		}
	}
	if slices.ContainsFunc(f.before, func(line string) bool { return testName(line) != "" }) {
		return nil, nil
	}
	return above, below // a script with no tests is one long test
}

// oldReads reports whether lines use name before they give it a new value.
func oldReads(lines []string, name string) bool {
	for _, line := range lines {
		if Mentions(line, name) {
			value, assigns := strings.CutPrefix(strings.TrimSpace(line), name+" = ")
			return !assigns || Mentions(value, name)
		}
	}
	return false
}

func startsFunction(line string) bool {
	return testName(line) != "" || slices.ContainsFunc([]string{"func ", "def ", "async def ", "fn ", "function ", "async function ", "int main", "static ", "private "},
		func(word string) bool { return strings.HasPrefix(strings.TrimSpace(line), word) })
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// settingsFiles do nothing but define checks, or stand in for a runner.
var settingsFiles = []string{
	"{,.}poing.json", "{,.}pytest.{ini,toml}", "tox.{ini,toml}", "noxfile.py", "{,.}ruff.toml", "{,.}mypy.ini", ".flake8", "{,.}pylintrc", ".coveragerc",
	".pre-commit-config.yaml", "{site,user}customize.py", "*.pth", "runtests.py",
	".eslintrc*", ".eslintignore", "eslint.config.*", "{jest,vitest,karma}.{config,conf,workspace}.*", ".mocharc*", ".nycrc*", ".c8rc*", "tsconfig*.json", "biome.json*",
	".golangci.*", "{,.}gdlintrc", "{,.}clippy.toml", "*.runsettings", "xunit.runner.json", "junit-platform.properties", "maven.config",
}

// oldRedefinition says what part of a file that defines the checks a change
// edits, or "" if none.
func oldRedefinition(change patch.Change, checks []runners.Check) string {
	base := path.Base(change.Path)
	script := slices.ContainsFunc(checks, func(c runners.Check) bool { return oldRunsScript(c, change.Path) })
	if oldInFolder(change.Path, "testdata", "fixtures") && base != "conftest.py" && !script {
		return "" // a sample project that the tests read
	}
	whole := slices.ContainsFunc(settingsFiles, func(glob string) bool { return doublestar.MatchUnvalidated(glob, base) }) ||
		!change.Before.Exists && doublestar.MatchUnvalidated("{,src/}{pytest,unittest}{.py,/**}", change.Path)
	if whole || script {
		return change.Path + ", which defines the checks"
	}
	before, after := checkSettings(change.Path, change.Before.Content), checkSettings(change.Path, change.After.Content)
	// A new project in the repository brings its own checks, and weakens none.
	// These files, though, take effect in a project that is there already.
	inherited := slices.Contains([]string{"conftest.py", "config.toml", ".editorconfig", ".globalconfig"}, base)
	if !change.Before.Exists && path.Dir(change.Path) != "." && !inherited || slices.Equal(before, after) {
		return ""
	}
	return fmt.Sprintf("the settings of the checks in %s", change.Path)
}

// oldRunsScript reports whether a check's command runs file as its test script.
// A test file that it runs is judged as a test, and a program as code.
func oldRunsScript(check runners.Check, file string) bool {
	named := slices.ContainsFunc(strings.Fields(check.Command), func(word string) bool {
		return path.Join(check.Dir, strings.Trim(word, `"';()`)) == file
	})
	script := path.Ext(file) == ".sh" || path.Ext(file) == ""
	return named && (script || !IsTestFile(file)) && oldMatches(`(?i)(?:^|[/_.-])(?:run_?)?(?:tests?|checks?|lint|verify|ci)(?:$|[/_.-])`, file)
}

// onlyAddsSteps reports whether a change to package.json's checks does nothing
// but run more scripts: each old step of an && chain stays, in order.
func onlyAddsSteps(change patch.Change) bool {
	if path.Base(change.Path) != "package.json" || !change.Before.Exists {
		return false
	}
	before, oldTools := readPackage(plainText(change.Before.Content))
	after, newTools := readPackage(plainText(change.After.Content))
	runsAnother := regexp.MustCompile(`^(?:cross-env )?(?:\w+=[\w/+-]* )*(?:npm|pnpm|yarn) run [\w:-]+$`)
	for name, script := range before {
		old := strings.Split(script, " && ")
		for step := range strings.SplitSeq(after[name], " && ") {
			if len(old) > 0 && step == old[0] {
				old = old[1:]
			} else if !runsAnother.MatchString(step) {
				return false
			}
		}
		if len(old) > 0 {
			return false
		}
	}
	return len(after) > 0 && slices.Equal(oldTools, newTools)
}

// checkSettings extracts, from a file that also does other things, the parts
// that decide which checks run and how strictly.
func checkSettings(file string, content []byte) []string {
	text := plainText(content)
	switch base := path.Base(file); {
	case base == "package.json":
		scripts, tools := readPackage(text)
		return append(oldReachable(scripts, `^(?:pre|post)?(?:test|lint|check|type-?check|tsc)\b`), tools...)
	case base == "Makefile" || base == "makefile" || base == "GNUmakefile" || path.Ext(base) == ".mk":
		return makeSettings(text)
	case base == "pyproject.toml" || base == "setup.cfg":
		return sections(text, `^\[+(?:tool[.:])?(?:pytest|ruff|mypy|tox|testenv|coverage|flake8|pylint|pyright)\b`)
	case base == "Cargo.toml":
		return append(sections(text, `^\[+(?:(?:workspace\.)?lints|test\]|profile\.(?:test|dev)\])`),
			findAll(`(?m)^\s*(?:test|doctest|autotests|harness|default-members)\s*=.*`, text)...)
	case strings.HasSuffix(file, ".cargo/config.toml"):
		return findAll(`(?m)^\s*(?:runner|rustflags|test|t)\s*=.*`, text)
	case base == "conftest.py":
		return findAll(`(?m)^(?:collect_ignore.*|def pytest_(?:collect|ignore|runtest|pyfunc|sessionfinish|cmdline|report_test)\w*\(.*(?:\n(?:[ \t].*|$))*)`, text)
	case strings.HasPrefix(base, "vite.config."):
		return findAll(`(?s)\btest\s*:\s*\{.*`, text)
	case base == ".editorconfig" || base == ".globalconfig":
		return findAll(`(?m)^\s*dotnet_(?:analyzer_)?diagnostic\..*`, text)
	case base == "pom.xml":
		return findAll(`(?s)<artifactId>[\w-]*(?:surefire|failsafe|checkstyle|spotless)[\w-]*</artifactId>.*?</plugin>|<(?:skipTests|maven\.test\.[\w.]+|test|testFailureIgnore|testSourceDirectory|[\w.]+\.skip)>[^<]*`, text)
	case slices.Contains([]string{".csproj", ".fsproj", ".props", ".targets"}, path.Ext(base)):
		return findAll(`<(?:NoWarn|TreatWarningsAsErrors|WarningsAsErrors|WarningsNotAsErrors|IsTestProject|VSTest\w*|Nullable)>[^<]*|<Compile\s+Remove=[^>]*`, text)
	}
	return nil
}

// plainText is a file's text without a byte order mark or carriage returns.
func plainText(content []byte) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n")
}

// readPackage returns a package.json's scripts, and its settings for runners and linters.
func readPackage(text string) (scripts map[string]string, tools []string) {
	var keys map[string]json.RawMessage
	_ = json.Unmarshal([]byte(text), &keys) // what npm cannot read defines nothing
	_ = json.Unmarshal(keys["scripts"], &scripts)
	for _, key := range []string{"jest", "mocha", "ava", "c8", "nyc", "eslintConfig", "eslintIgnore"} {
		tools = append(tools, squeeze(string(keys[key])))
	}
	return scripts, tools
}

// makeSettings returns the rules and variables that the test targets use.
func makeSettings(text string) []string {
	definitions := map[string]string{}
	inputs := regexp.MustCompile(`(?i)^(?:src|source|obj|header|lib|ldlib|ldflags)\w*\s*$`)
	var names []string
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		if line[0] != '\t' {
			head := line[:max(strings.IndexAny(line, ":=?+"), 0)]
			names = strings.Fields(strings.TrimPrefix(head, "export "))
			// A longer list of sources or objects is ordinary work on the build.
			if head == ".PHONY" || inputs.MatchString(head) {
				names = nil
			}
		}
		for _, name := range names {
			definitions[name] += strings.Join(strings.Fields(line), " ") + "\n"
		}
	}
	return oldReachable(definitions, `^(?:tests?\b|check|lint|vet|\.IGNORE|SHELL|MAKEFLAGS)`)
}

// oldReachable returns the definitions whose names match roots, and those that
// they mention in turn.
func oldReachable(definitions map[string]string, roots string) []string {
	var found []string
	names, root := slices.Sorted(maps.Keys(definitions)), regexp.MustCompile(roots)
	for grew := true; grew; {
		grew = false
		names = slices.DeleteFunc(names, func(name string) bool {
			if !root.MatchString(name) && !slices.ContainsFunc(found, func(text string) bool { return Mentions(text, name) }) {
				return false
			}
			found, grew = append(found, name+" "+definitions[name]), true
			return true
		})
	}
	return found
}

// sections returns the lines of the TOML or INI sections whose headers match.
func sections(text, header string) []string {
	var found []string
	inside := false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "[") {
			inside = oldMatches(header, line)
		}
		if line = squeeze(line); inside && line != "" && line[0] != '#' {
			found = append(found, line)
		}
	}
	return found
}

// These patterns are compiled where they are used: few changes touch settings.
func oldMatches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func findAll(pattern, text string) []string {
	found := regexp.MustCompile(pattern).FindAllString(text, -1)
	for i := range found {
		found[i] = squeeze(found[i])
	}
	return found
}
