package gate

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"poing/fixer/patch"
	"poing/internal/symbols"
)

// IsTestFile reports whether all of a file belongs to the tests: their code,
// their data or their snapshots.
func IsTestFile(file string) bool {
	if path.Ext(file) == ".go" { // a package may well be called "spec" or "snapshots"
		return strings.HasSuffix(file, "_test.go") || inFolder(file, "testdata", "test", "tests")
	}
	return symbols.IsTest(file) || slices.Contains([]string{".golden", ".ambr"}, path.Ext(file)) ||
		inFolder(file, "snapshots", "fixtures") || strings.Contains(strings.ToLower(file), "testcases/")
}

func inFolder(file string, names ...string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(path.Dir(file)), "/"), func(name string) bool { return slices.Contains(names, name) })
}

// syntax is the little that the gate needs to know about test code.
type syntax struct {
	testStart, imports, comment, escape, assignment, override, scoped, attribute, closure *regexp.Regexp
}

var testSyntax = sync.OnceValue(func() syntax {
	return syntax{
		testStart: regexp.MustCompile(`^\s*(?:func (?:\([^)]*\) )?((?:Test|Example|Fuzz)\w*)\(|(?:async )?def (test\w*)\(|(?:pub )?(?:async )?fn (\w+)\(\)|` +
			`(?:public )?(?:async )?(?:void|Task) (\w+)\(|(?:await )?(?:t\.Run|t\.test|it|test)\(\s*["'` + "`" + `](.+?)["'` + "`" + `]\s*,)`),
		imports: regexp.MustCompile(`^(?:import\b|from \S+ import\b|(?:pub )?use \S+|using [\w.]+;|#include\b|(?:const|let|var) .*= require\(|(?:\w+ )?"[\w./-]+"$|\)$)`),
		comment: regexp.MustCompile(`^(?://|#(?:\s|$)|/\*.*\*/$)`),
		// These take the lines after them out of force.
		escape:     regexp.MustCompile(`^(?:return\b|continue\b|break\b|try\b|except\b|catch\b|defer\b.*recover\(|with\b.*(?:raises|Raises|suppress)|if \(?(?:false|False|0)\b|/\*|"""|'''|#if\b)|\)\s*\{?\s*(?:return|continue)\b|\{\s*(?:return|continue)\b|:\s*return\b`),
		assignment: regexp.MustCompile(`^(?:let (?:mut )?)?([\w.]+)(?:\[.*\])?\s*=[^=>]`),
		// These change what the test below them means; its own marker and more cases do not.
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
