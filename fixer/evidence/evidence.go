// Package evidence says what the runs showed of each changed run of lines. It
// runs nothing; package verify makes the runs.
package evidence

import (
	"slices"
	"strings"

	"poing/fixer/patch"
	"poing/internal/lang"
	"poing/internal/textfile"
	"poing/internal/tree"
)

// Level is how much was seen of a change.
type Level string

// The levels.
const (
	Proven      Level = "proven"      // a named test or check fails without the change and passes with it
	Exercised   Level = "exercised"   // a passing test runs the changed lines
	Inert       Level = "inert"       // only comments, documents or formatting changed
	Unexercised Level = "unexercised" // no passing test runs some of the changed code
	Unknown     Level = "unknown"     // it could not be measured
)

// Span is a changed run of lines, as the changed file has them, and its
// evidence. Where lines were only removed, it is the line that follows them.
type Span struct {
	Path      string   `json:"path"`
	StartLine int      `json:"startLine"`
	EndLine   int      `json:"endLine"`
	Evidence  Level    `json:"evidence"`
	Tests     []string `json:"tests"`
	Why       string   `json:"why,omitempty"` // for Unexercised and Unknown
	// Reached says, of Unknown, that a check which passed compiles, loads or lints the file.
	Reached bool `json:"reached,omitempty"`

	Hunk patch.Hunk `json:"-"` // the zero Hunk stands for the whole file
	Test bool       `json:"-"` // it is test code
	// Defines says that it only adds a file, imports or definitions.
	Defines bool `json:"-"`
	// Unmeasured says that no coverage was taken of it, so a probe may tell more.
	Unmeasured bool `json:"-"`
}

// Vouched reports whether the evidence is enough to call the span done.
func (s Span) Vouched() bool {
	return s.Evidence != Unexercised && (s.Evidence != Unknown || s.Reached)
}

// Weakest returns the span that has the least to show, with the tests of all
// that are like it. Test code counts only where no other code changed.
func Weakest(spans []Span) Span {
	if code := slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return s.Test || s.Evidence == Inert }); len(code) > 0 {
		spans = code
	}
	if len(spans) == 0 {
		return Span{Evidence: Unknown}
	}
	rank := func(s Span) int {
		if s.Evidence == Unknown && !s.Reached {
			return 1
		}
		return 2 * slices.Index([]Level{Unexercised, Unknown, Exercised, Proven, Inert}, s.Evidence)
	}
	weakest := slices.MinFunc(spans, func(a, b Span) int { return rank(a) - rank(b) })
	for _, s := range spans {
		if s.Evidence == weakest.Evidence {
			weakest.Tests = Few(weakest.Tests, s.Tests)
		}
	}
	return weakest
}

// maxTests bounds the names that stand as evidence.
const maxTests = 10

// Few joins lists of tests, without repeats, and keeps the first few.
func Few(lists ...[]string) []string {
	few := []string{}
	for _, test := range slices.Concat(lists...) {
		if len(few) < maxTests && !slices.Contains(few, test) {
			few = append(few, test)
		}
	}
	return few
}

// IsInert reports whether a file does the same after a change as before it.
func IsInert(c tree.Change) bool {
	before, wasText := textfile.Decode(c.Before.Content)
	after, isText := textfile.Decode(c.After.Content)
	same := c.Before.Exists == c.After.Exists && c.Before.Executable == c.After.Executable
	return wasText && isText && (lang.IsDocument(c.Path) || same && lang.Inert(c.Path, before, after))
}

// Undo returns the changes that take some spans out of the tree that code leads to.
func Undo(code []tree.Change, spans []Span) (undo []tree.Change) {
	for _, c := range tree.Reverse(code) {
		own := slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return s.Path != c.Path || s.Test })
		if len(own) == 0 {
			continue
		}
		if own[0].Hunk.Line > 0 {
			c.After.Content = without(c.Before.Content, own)
		}
		undo = append(undo, c)
	}
	return undo
}

// without returns content with the hunks of spans, which are in order, taken back.
func without(content []byte, spans []Span) []byte {
	lines := slices.Collect(strings.Lines(string(content)))
	for _, s := range slices.Backward(spans) {
		lines = slices.Replace(lines, s.Hunk.NewLine-1, s.Hunk.NewLine-1+len(s.Hunk.Added), s.Hunk.Removed...)
	}
	return []byte(strings.Join(lines, ""))
}
