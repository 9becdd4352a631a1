// Package lang holds what Poing knows about each programming language: how it
// is read, what its tests look like, and which files configure its checks.
//
// A language is one [Language] in one file, which registers it. The other files
// are the same for all languages and name none.
package lang

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"poing/internal/lazy"
)

// Language describes one language.
type Language struct {
	Name string
	// Family is shared by languages that can use each other's definitions. It is Name if left out.
	Family       string
	Extensions   []string
	Interpreters []string // as a script's #! line names them
	Embedded     []string // the extensions of files that hold some of its code among other text
	Compiled     bool     // a build reads every file, whether or not a test does

	Syntax      Syntax
	Parser      Parser
	Definitions []Rule

	// These patterns are matched against a [Statement]'s Head.
	Import   Pattern
	Function Pattern // opens a function, named or not
	Exit     Pattern // ends the process with success

	// Trap is one line that fails when it is run, with [TrapText] where the language
	// can say so. It compiles wherever a statement may stand, and needs no import.
	Trap string

	// Directive matches the comments that a toolchain obeys.
	Directive Pattern
	// Restates, if set, reports whether a directive only says again what src says in an older spelling.
	Restates func(src []byte, comment string) bool
	// CodeInComments matches source in which any comment may be code.
	CodeInComments Pattern
	// Suppression matches a comment, or code, that silences a linter or a compiler.
	Suppression Pattern

	Tests     Tests
	Settings  []Setting
	Manifests []string // patterns for the names of the files that declare a project
	Locks     []string // the names of its lock files
}

// TrapText is what a Trap fails with.
const TrapText = "poing-probe"

// Tests says what a language's tests look like.
type Tests struct {
	Files   []string // patterns for the names of files that hold tests
	Support []string // and of files that a runner loads for them
	Folders []string // if set, its source belongs to the tests only in these of the usual folders

	// These patterns are matched against a [Statement]'s Head.
	Test      Pattern // its groups hold the name; if they are empty, the first string does
	Inline    Pattern // test code that stands in a source file
	Assertion Pattern
	Failure   Pattern // fails the test, so that the condition around it is the assertion
	Skip      Pattern // also matched against directives
	Override  Pattern // at the top of a file, changes what other tests mean

	// These are matched against a [Statement]'s Source.
	Detection Pattern // asks whether the code is under test, or calls on the runner
	Tampering Pattern // changes the test framework itself

	// Report matches a string that reads like a runner's report of success.
	Report Pattern
	// Examples picks, from a file's comments, the lines that are run as tests.
	Examples func(comments []Token) []Token
}

// Pattern is a regular expression that is compiled on first use. A nil Pattern matches nothing.
type Pattern func() *regexp.Regexp

func anyOf(alternatives ...string) Pattern { return lazy.Regexp(strings.Join(alternatives, "|")) }

// Matches reports whether text holds a match.
func (p Pattern) Matches(text string) bool { return p != nil && p().MatchString(text) }

// Count returns the number of matches in text.
func (p Pattern) Count(text string) int {
	if p == nil {
		return 0
	}
	return len(p().FindAllStringIndex(text, -1))
}

var (
	languages   []*Language
	byExtension = map[string]*Language{}
)

func register(l Language) *Language {
	if l.Family == "" {
		l.Family = l.Name
	}
	languages = append(languages, &l)
	for _, extension := range l.Extensions {
		byExtension[extension] = &l
	}
	return &l
}

// All returns every language.
func All() []*Language { return slices.Clone(languages) }

// Of returns the language that a path's extension stands for, or nil.
func Of(file string) *Language { return byExtension[path.Ext(file)] }

// Name returns the name of a path's language, or "".
func Name(file string) string {
	if l := Of(file); l != nil {
		return l.Name
	}
	return ""
}

// Family returns the family of a path's language, or "".
func Family(file string) string {
	if l := Of(file); l != nil {
		return l.Family
	}
	return ""
}

// Detect is like [Of], and also knows a script by its #! line.
func Detect(file string, content []byte) *Language {
	if l := Of(file); l != nil || !bytes.HasPrefix(content, []byte("#!")) {
		return l
	}
	line, _, _ := bytes.Cut(content[2:], []byte("\n"))
	for word := range strings.FieldsSeq(string(line)) {
		program := strings.TrimRight(path.Base(word), "0123456789.")
		if l := find(func(l *Language) bool { return slices.Contains(l.Interpreters, program) }); l != nil {
			return l
		}
	}
	return nil
}

// EmbeddedIn returns the language of the code in a file such as a Vue component, or nil.
func EmbeddedIn(file string) *Language {
	return find(func(l *Language) bool { return slices.Contains(l.Embedded, path.Ext(file)) })
}

// IsManifest reports whether a file declares a project or its dependencies.
func IsManifest(file string) bool {
	return find(func(l *Language) bool { return named(file, l.Manifests) }) != nil
}

// IsLock reports whether a file is a package manager's lock file.
func IsLock(file string) bool {
	return find(func(l *Language) bool { return slices.Contains(l.Locks, path.Base(file)) }) != nil
}

func find(fits func(*Language) bool) *Language {
	if at := slices.IndexFunc(languages, fits); at >= 0 {
		return languages[at]
	}
	return nil
}

// named reports whether a file's name fits one of some patterns.
func named(file string, patterns []string) bool { return fits(path.Base(file), patterns) }

func fits(name string, patterns []string) bool {
	return name != "" && slices.ContainsFunc(patterns, func(pattern string) bool {
		// Every file of a tree meets every pattern, and most differ at one end.
		return mayFit(pattern[0], name[0]) && mayFit(pattern[len(pattern)-1], name[len(name)-1]) && doublestar.MatchUnvalidated(pattern, name)
	})
}

func mayFit(pattern, name byte) bool {
	return pattern == name || strings.IndexByte(`*?[]{}\`, pattern) >= 0
}

// dialect returns a language that differs from another only in its name and extensions.
func dialect(of *Language, name string, extensions ...string) Language {
	l := *of
	l.Name, l.Extensions, l.Interpreters, l.Embedded = name, extensions, nil, nil
	return l
}
