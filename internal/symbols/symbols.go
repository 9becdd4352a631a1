// Package symbols finds where names are defined. It reads source by line
// patterns and brackets, with no parser, so it also works on code that does
// not compile.
package symbols

import (
	"path"
	"slices"
	"strings"

	"poing/internal/diag"
)

// The kinds of symbol.
const (
	Type     = "type" // also classes, interfaces, traits and enums
	Function = "function"
	Method   = "method"
	Field    = "field"
	Constant = "constant" // also the members of an enum
	Variable = "variable"
	Module   = "module"
	Signal   = "signal"
	Macro    = "macro"
)

// Symbol is one definition.
type Symbol struct {
	Kind      string    `json:"kind"`
	Name      string    `json:"name"`
	Container string    `json:"container,omitempty"` // Outer.Inner for a member of a nested type
	Path      string    `json:"path"`
	Span      diag.Span `json:"span"` // the whole definition, without the comments and decorators above it
	Signature string    `json:"signature"`
}

const scheme = "poing://"

// FullName is the name, or Type.member for a member.
func (s Symbol) FullName() string {
	if s.Container == "" {
		return s.Name
	}
	return s.Container + "." + s.Name
}

// Ref names the symbol in a way that stays the same when lines move.
func (s Symbol) Ref() string { return scheme + s.Path + "#" + s.FullName() }

// Callable reports whether the symbol is a function or a method.
func (s Symbol) Callable() bool { return s.Kind == Function || s.Kind == Method }

// ParseRef splits poing://PATH#Name. The name is empty in a ref to a file.
func ParseRef(ref string) (path, name string, ok bool) {
	path, ok = strings.CutPrefix(ref, scheme)
	if i := strings.LastIndexByte(path, '#'); i >= 0 && !strings.Contains(path[i:], "/") {
		path, name = path[:i], path[i+1:]
	}
	if !ok || path == "" {
		return "", "", false
	}
	return path, name, true
}

// Enclosing returns the innermost of Scan's symbols that holds a line. A field
// that a method assigns does not hide that method.
func Enclosing(syms []Symbol, line int) (Symbol, bool) {
	var best Symbol
	found := false
	for _, s := range syms {
		if s.Span.Start.Line > line || line > s.Span.End.Line {
			continue
		}
		sharesLine := s.Span.Start.Line == best.Span.Start.Line
		if !found || !sharesLine && (s.Kind != Field || !best.Callable()) {
			best, found = s, true
		}
	}
	return best, found
}

// Language names the language of a path, or returns "" if Scan does not know
// it: go, python, javascript, typescript, rust, java, csharp, c, cpp, gdscript,
// kotlin, ruby, php or swift.
func Language(file string) string { return extensions[path.Ext(file)] }

var testFolders = []string{
	"test", "tests", "__tests__", "__mocks__", "__snapshots__", "spec", "testdata", "e2e",
	"androidtest", "unittests", "integration-tests", "integration_tests",
}

// IsTest reports whether a path is a test, or a helper or fixture of tests.
func IsTest(file string) bool {
	dir, base := path.Split(file)
	for folder := range strings.SplitSeq(dir, "/") {
		if slices.Contains(testFolders, strings.ToLower(folder)) || strings.HasSuffix(folder, ".Tests") {
			return true
		}
	}
	stem := strings.TrimSuffix(base, path.Ext(base))
	switch Language(base) {
	case "":
		return path.Ext(base) == ".snap"
	case "go":
		return strings.HasSuffix(stem, "_test")
	case "java", "csharp", "kotlin", "swift", "php":
		return hasSuffix(stem, "Test", "Tests", "TestCase") || len(stem) > 4 && stem[:4] == "Test" && 'A' <= stem[4] && stem[4] <= 'Z'
	}
	return stem == "test" || stem == "tests" || stem == "conftest" || strings.HasPrefix(stem, "test_") ||
		hasSuffix(stem, "_test", "_tests", "-test", ".test", ".spec", "_spec", "_unittest", ".cy")
}

func hasSuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}
