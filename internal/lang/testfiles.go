package lang

import (
	"path"
	"slices"
	"strings"
)

var (
	// reservedFolders have names that only test tools use.
	reservedFolders = []string{"testdata", "__tests__", "__mocks__", "__snapshots__", "__fixtures__"}
	testFolders     = []string{"test", "tests", "spec", "e2e", "androidtest", "unittests", "integration-tests", "testcases"}
	dataFolders     = []string{"fixtures", "snapshots", "golden"}
	snapshots       = []string{".snap", ".golden", ".ambr"}
)

// Folder is what a folder's name suggests.
type Folder int

// The kinds of folder.
const (
	Ordinary       Folder = iota
	DataFolder            // such as fixtures, which a product may have too
	TestFolder            // such as test or spec, which may also be a package of the product
	ReservedFolder        // such as testdata
)

// FolderKind classifies a folder by its own name.
func FolderKind(name string) Folder {
	switch lower := strings.ToLower(name); {
	case slices.Contains(reservedFolders, lower):
		return ReservedFolder
	case slices.Contains(testFolders, lower), strings.HasSuffix(name, ".Tests"), strings.HasSuffix(lower, "_tests"), strings.HasSuffix(lower, "_testcases"):
		return TestFolder
	case slices.Contains(dataFolders, lower):
		return DataFolder
	}
	return Ordinary
}

// IsTest reports whether a path looks like a test, or like a helper, fixture or
// snapshot of tests. It is a guess from the path alone; gate.TestFiles knows.
func IsTest(file string) bool {
	l := Of(file)
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		kind := FolderKind(folder)
		if kind == ReservedFolder || kind == TestFolder && (l == nil || l.Tests.Folders == nil || slices.Contains(l.Tests.Folders, folder)) {
			return true
		}
	}
	return NamedAsTest(file) || SupportsTests(file)
}

// NamedAsTest reports whether a file's own name is one that runners look for.
func NamedAsTest(file string) bool {
	l := Of(file)
	return l != nil && stemFits(file, l.Tests.Files) && !stemFits(file, l.Tests.Support)
}

// SupportsTests reports whether a file is a snapshot, or something that a
// runner loads for the tests without being told.
func SupportsTests(file string) bool {
	l := Of(file)
	return slices.Contains(snapshots, path.Ext(file)) || l != nil && (stemFits(file, l.Tests.Support) || path.Base(path.Dir(file)) == "__mocks__")
}

// stemFits matches a file's name without its extension.
func stemFits(file string, patterns []string) bool {
	return fits(strings.TrimSuffix(path.Base(file), path.Ext(file)), patterns)
}

// The names of test files, where several languages agree.
var (
	snakeCaseTests = []string{"test", "tests", "test_*", "*_test", "*_tests", "*-test", "*_spec", "*_unittest"}
	camelCaseTests = []string{"*Test", "*Tests", "*TestCase", "Test[A-Z]*"}
)

// TestName returns the name of the test that a statement defines, or "".
func (l *Language) TestName(s *Statement) string {
	groups := l.Tests.Test().FindStringSubmatch(s.Head)
	if groups == nil {
		return ""
	}
	if name := strings.Join(groups[1:], ""); name != "" {
		return name
	}
	// The rows of a table may stand before the name, in brackets of their own.
	name, depth, least := "", 0, len(s.Own)
	for _, t := range s.Own {
		if depth += t.nesting(); t.Kind == String && depth < least {
			name, least = t.Value(), depth
		}
	}
	return name
}

// DefinesTests reports whether source defines a test outside an inline test module.
func (l *Language) DefinesTests(src []byte) bool {
	found := false
	Walk(l.Read(src).Statements, func(s *Statement) bool {
		inline := l.Tests.Inline.Matches(s.Head)
		found = found || !inline && l.TestName(s) != ""
		return !found && !inline
	})
	return found
}

// InlineTests returns the test code that stands among a source file's statements.
func (l *Language) InlineTests(statements []*Statement) []*Statement {
	var found []*Statement
	Walk(statements, func(s *Statement) bool {
		inline := l.Tests.Inline.Matches(s.Head)
		if inline {
			found = append(found, s)
		}
		return !inline
	})
	return found
}
