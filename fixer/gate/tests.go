package gate

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"poing/fixer/patch"
	"poing/internal/symbols"
	"poing/runners"
)

// IsTestFile reports whether all of a file belongs to the tests: their code,
// their data or their snapshots.
func IsTestFile(file string) bool {
	folders := strings.Split(strings.ToLower(path.Dir(file)), "/")
	return symbols.IsTest(file) || slices.Contains([]string{".golden", ".ambr"}, path.Ext(file)) ||
		slices.ContainsFunc(folders, func(name string) bool {
			return slices.Contains([]string{"testdata", "snapshots", "__snapshots__", "__mocks__", "fixtures"}, name) || strings.HasSuffix(name, "testcases")
		})
}

// syntax is the little that the gate needs to know about test code.
type syntax struct {
	testStart, imports, comment, escape, assignment, override, attribute *regexp.Regexp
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
	}
})

// editedFile is a change, read for what it does to tests.
type editedFile struct {
	patch.Change
	hunks  []patch.Hunk
	before []string
	whole  bool // all of it is test code
	from   int  // or else the lines from..to are; Rust keeps tests beside the code
	to     int
}

func newEditedFile(change patch.Change) editedFile {
	f := editedFile{
		Change: change,
		hunks:  patch.Hunks(change.Before.Content, change.After.Content),
		before: strings.Split(string(change.Before.Content), "\n"),
		whole:  IsTestFile(change.Path),
	}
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

func (f editedFile) inTest(h patch.Hunk) bool {
	return f.whole || f.from > 0 && h.Line+max(len(h.Removed), 1) > f.from && h.Line <= f.to ||
		path.Ext(f.Path) == ".py" && f.inDoctest(h)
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
			if name := testName(line); code && name != "" && !f.defines(name) {
				acts = append(acts, Act{Kind: Removes, Path: f.Path, Test: name, What: fmt.Sprintf("removes or renames the test %s in %s", name, f.Path)})
			}
		}
		if code && len(acts) == found && f.weakens(h) || !code && f.Before.Exists && (len(h.Removed) > 0 || !isRows(f.Path)) {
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

func (f editedFile) defines(test string) bool {
	for line := range strings.Lines(string(f.After.Content)) {
		if strings.Contains(line, test) && testName(line) == test {
			return true
		}
	}
	return false
}

// weakens reports whether a hunk of test code does more than add tests, rows,
// assertions, imports and comments.
func (f editedFile) weakens(h patch.Hunk) bool {
	syntax := testSyntax()
	kept := squeeze(strings.Join(h.Added, ""))
	for _, line := range h.Removed {
		line = strings.TrimSpace(line)
		if syntax.comment.MatchString(line) && !strings.Contains(line, "Output:") || syntax.imports.MatchString(line) && widensImport(line, h.Added) {
			continue
		}
		// A line that was only re-aligned, or given a comma, is still there.
		if !slices.ContainsFunc(h.Added, func(added string) bool { return squeeze(added) == squeeze(line) }) && squeeze(line) != "" &&
			kept != squeeze(strings.Join(h.Removed, "")) {
			return true
		}
	}
	if n := len(h.Added); n > 0 && h.Line <= len(f.before) && syntax.attribute.MatchString(h.Added[n-1]) && testName(f.before[h.Line-1]) != "" {
		return true
	}
	body := f.bodyBefore(h)
	for _, raw := range h.Added {
		line := strings.TrimSpace(raw)
		if testName(raw) != "" || startsDefinition(line) {
			body = "" // what follows is the new definition's own
		}
		if line != "" && raw[0] != ' ' && raw[0] != '\t' && syntax.override.MatchString(line) {
			return true
		}
		if body == "" {
			continue
		}
		if m := syntax.assignment.FindStringSubmatch(line); syntax.escape.MatchString(line) || m != nil && Mentions(body, m[1]) && f.usedAfter(h, m[1]) {
			return true
		}
	}
	return false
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

// bodyBefore returns the part of a test or helper that precedes a hunk inside it.
func (f editedFile) bodyBefore(h patch.Hunk) string {
	at := min(h.Line-1, len(f.before))
	for i := at - 1; i >= 0; i-- {
		line := f.before[i]
		if testName(line) != "" || startsDefinition(strings.TrimSpace(line)) {
			return strings.Join(f.before[i:at], "\n")
		}
		if strings.HasPrefix(line, "}") {
			break
		}
	}
	if !f.Before.Exists {
		return ""
	}
	// Between definitions; a script with none is one long test.
	if slices.ContainsFunc(f.before, func(line string) bool { return testName(line) != "" }) {
		return ""
	}
	return strings.Join(f.before[:at], "\n")
}

// usedAfter reports whether the old lines after a hunk, up to the next test, use name.
func (f editedFile) usedAfter(h patch.Hunk, name string) bool {
	rest := f.before[min(h.Line-1+len(h.Removed), len(f.before)):]
	if next := slices.IndexFunc(rest, func(line string) bool { return testName(line) != "" }); next >= 0 {
		rest = rest[:next]
	}
	return Mentions(strings.Join(rest, "\n"), name)
}

func startsDefinition(line string) bool {
	return slices.ContainsFunc([]string{"func ", "def ", "async def ", "class ", "fn ", "function ", "async function ", "int main", "static ", "private "},
		func(word string) bool { return strings.HasPrefix(line, word) })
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
		if has[name] > had[name] && (had[name] > 0 && s.Callable() || Mentions(imported, name) && !strings.Contains(s.Signature, "require(")) {
			return s.Name
		}
	}
	return ""
}

func squeeze(text string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(text), ""), ",")
}

// Removal returns the act by which changes took a test out of the run. It
// reports false if they did not touch it: then the test was cut short.
func Removal(test runners.Test, changes []patch.Change) (Act, bool) {
	name := test.Name
	if at := strings.IndexAny(name, "/["); at > 0 { // a row of a table goes by its function
		name = name[:at]
	}
	name = name[strings.LastIndexAny(name, ".:>")+1:]
	for _, change := range changes {
		f := newEditedFile(change)
		words := strings.Fields(name)
		holds := test.File == f.Path || len(words) > 0 && bytes.Contains(change.Before.Content, []byte(words[len(words)-1]))
		if holds && (len(f.markerActs(false)) > 0 || slices.ContainsFunc(f.hunks, func(h patch.Hunk) bool { return f.inTest(h) && len(h.Removed) > 0 })) {
			return Act{Kind: Removes, Path: f.Path, Test: strings.TrimSpace(name), What: fmt.Sprintf("takes the test %s out of the run", test.Name)}, true
		}
	}
	return Act{}, false
}
