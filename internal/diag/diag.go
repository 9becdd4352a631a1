// Package diag defines a diagnostic: one failure that a check reported, in
// the same shape whichever tool it came from.
package diag

import "strings"

// Kind says what sort of failure a diagnostic is. Plans are ordered by it.
type Kind string

// The kinds of diagnostic.
const (
	Compile Kind = "compile" // syntax, type and import errors
	Lint    Kind = "lint"
	Test    Kind = "test"
)

// Position is a place in a file. Line and Column count from 1, Offset is in
// bytes from 0.
type Position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
	Offset int `json:"offset"`
}

// Span is a range of a file; End is exclusive.
type Span struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
}

// Frame is one call in a stack trace, inside the repository.
type Frame struct {
	Path     string `json:"path"`
	Line     int    `json:"line"`
	Function string `json:"function,omitempty"`
}

// TextEdit replaces the bytes Start..End of a file.
type TextEdit struct {
	Path  string `json:"path"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	Text  string `json:"text"`
}

// Diagnostic is one failure. A runner fills in what the tool said; the plan
// completes Code, Ref, Span, Actual, Expected, Repair and RelatedRefs. Paths
// are slash-separated and relative to the repository's root.
type Diagnostic struct {
	Code        string   `json:"code"`
	Severity    string   `json:"severity"`
	Message     string   `json:"message"`
	Path        string   `json:"path"`
	Ref         string   `json:"ref"`
	Span        Span     `json:"span"`
	Actual      string   `json:"actual,omitempty"`
	Expected    []string `json:"expected,omitempty"`
	Repair      string   `json:"repair"`
	RelatedRefs []string `json:"relatedRefs,omitempty"`

	Kind  Kind   `json:"kind,omitempty"`
	Check string `json:"check,omitempty"` // the name of the check that reported it
	Rule  string `json:"rule,omitempty"`  // the tool's own code, such as TS2551
	Test  string `json:"test,omitempty"`  // the failing test's ID within its check

	Frames []Frame    `json:"frames,omitempty"` // innermost first
	Detail string     `json:"detail,omitempty"` // a bounded piece of the tool's output
	Fix    []TextEdit `json:"fix,omitempty"`    // only a fix that the tool marks safe
}

// Key identifies a diagnostic across runs: it stays the same when lines move,
// and when a failing test fails in another way.
func (d Diagnostic) Key() string {
	if d.Test != "" {
		return d.Check + "\x00" + d.Test
	}
	// Messages quote line numbers and addresses, which move.
	message := strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return -1
		}
		return r
	}, d.Message)
	return strings.Join([]string{d.Check, d.Path, d.Rule, message}, "\x00")
}
