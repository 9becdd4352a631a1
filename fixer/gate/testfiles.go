package gate

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"poing/internal/lang"
	"poing/internal/tree"
	"poing/runners"
)

// TestFiles knows which files belong to the tests: those that a runner ran, and
// their helpers, fixtures and snapshots. It is safe for concurrent use. The
// zero TestFiles goes by names alone.
type TestFiles struct{ *testIndex }

type testIndex struct {
	tree      tree.Tree
	files     []string
	ran       map[string]bool
	families  map[string]bool // of the files that ran
	withTests map[string]bool // the folders that have tests in or below them
	beside    map[string]bool // the folders that have tests in them
	known     sync.Map        // what Holds has answered
}

// NewTestFiles learns the tests of a tree from the results of its checks. Where
// they name no files, it goes by names.
func NewTestFiles(t tree.Tree, results ...runners.Result) TestFiles {
	x := &testIndex{tree: t, ran: map[string]bool{}, families: map[string]bool{}, withTests: map[string]bool{}, beside: map[string]bool{}}
	x.files, _ = t.Files() // a tree that cannot be listed is judged by the names of its changes
	for _, result := range results {
		for _, test := range result.Tests {
			if x.exists(test.File) {
				x.ran[test.File], x.families[lang.Family(test.File)] = true, true
			}
		}
	}
	for _, file := range x.files {
		if !x.beside[path.Dir(file)] && x.isTest(file) {
			x.beside[path.Dir(file)] = true
			for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
				x.withTests[dir] = true
			}
		}
	}
	return TestFiles{x}
}

// Holds reports whether all of a file belongs to the tests. The file may be new.
// Source with tests among its code, as Rust has it, does not.
func (t TestFiles) Holds(file string) bool {
	if t.testIndex == nil {
		return lang.IsTest(file)
	}
	if holds, ok := t.known.Load(file); ok {
		return holds == true
	}
	holds := t.isTest(file) || lang.SupportsTests(file) || t.inTestFolder(file)
	t.known.Store(file, holds)
	return holds
}

// ranExamplesOf reports whether the examples in a source file's comments may be run as tests.
func (t TestFiles) ranExamplesOf(file string) bool {
	return t.testIndex == nil || t.ran[file] || !t.families[lang.Family(file)]
}

func (x *testIndex) exists(file string) bool {
	_, found := slices.BinarySearch(x.files, file)
	return found
}

// isProject reports whether a folder is the root or has a manifest.
func (x *testIndex) isProject(dir string) bool {
	from, _ := slices.BinarySearch(x.files, dir+"/")
	to, _ := slices.BinarySearch(x.files, dir+"0") // the byte after the slash
	return dir == "." || slices.ContainsFunc(x.files[from:to], func(file string) bool {
		return !strings.Contains(file[len(dir)+1:], "/") && lang.IsManifest(file)
	})
}

// isTest reports whether a file holds tests. Where its name and the runner
// disagree, its content decides: a runner also names source for its doctests.
func (x *testIndex) isTest(file string) bool {
	l, named := lang.Of(file), lang.NamedAsTest(file)
	switch {
	case l == nil || named == x.ran[file]:
		return x.ran[file]
	case named && (!x.families[l.Family] || !x.exists(file) || l.Tests.Folders != nil):
		return true
	}
	content, _ := x.tree.ReadFile(file)
	// Tests that may stand among code do not make a test file of it.
	return l.DefinesTests(content) || x.ran[file] && lang.IsTest(file) && len(l.InlineTests(l.Read(content).Statements)) > 0
}

// inTestFolder reports whether a file is a helper or a fixture, by the folders that it lies in.
func (x *testIndex) inTestFolder(file string) bool {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		name, parent := path.Base(dir), path.Dir(dir)
		var likely bool
		switch lang.FolderKind(name) {
		case lang.ReservedFolder:
			return true
		case lang.TestFolder:
			if x.isProject(parent) && (name == "test" || name == "tests") {
				return true
			}
			likely = x.withTests[dir] || strings.HasSuffix(strings.ToLower(name), "tests") || name == "testcases" || path.Base(parent) == "src" && x.isProject(path.Dir(parent))
		case lang.DataFolder:
			likely = x.isProject(parent) || x.beside[parent]
		case lang.Ordinary:
		}
		if likely && !x.usedByCode(file, dir) {
			return true
		}
	}
	return false
}

// usedByCode reports whether source outside the tests imports a file that lies in dir.
func (x *testIndex) usedByCode(file, dir string) bool {
	l := lang.Of(file)
	if l == nil {
		return false
	}
	name := path.Base(dir)
	next, _, _ := strings.Cut(strings.TrimSuffix(file[len(dir)+1:], path.Ext(file)), "/")
	imports := regexp.MustCompile(`\b` + regexp.QuoteMeta(name) + `(?:(?:[./:\\{]+|(?: import\b.*))` + regexp.QuoteMeta(next) + `\b|")`)
	return slices.ContainsFunc(x.files, func(other string) bool {
		if lang.Family(other) != l.Family || strings.HasPrefix(other, dir+"/") || lang.IsTest(other) || x.ran[other] && x.isTest(other) {
			return false
		}
		content, _ := x.tree.ReadFile(other)
		return bytes.Contains(content, []byte(name)) && imports.Match(content) && slices.ContainsFunc(l.Read(content).Statements, func(s *lang.Statement) bool {
			return l.Import.Matches(s.Head) && !l.Tests.Inline.Matches(s.Head) && imports.MatchString(lang.Join(s.Tokens))
		})
	})
}
