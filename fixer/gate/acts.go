package gate

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kind is a way of touching the checks.
type Kind int

// The kinds. Those from Writes to Redefines are in order, mildest first.
const (
	// Writes adds to an old test or changes it, which then has to pass.
	Writes Kind = iota - 1
	// Edits changes test code, data or a snapshot, and is not seen to lose or
	// disarm anything. Running the old tests tells whether it matters.
	Edits
	Alters     // changes, loses or disarms an assertion
	Removes    // removes, renames, skips or empties a test; suppresses a warning; forges a result
	Configures // edits the settings of a runner or a linter
	Redefines  // edits the commands or the code that run the checks
	// SpecialCases answers a test's own input with the value that it expects.
	SpecialCases
)

// Act is one thing that a change does to the checks.
type Act struct {
	Kind              Kind
	Path              string
	First, Last       int    // lines of the old file; 0 where it has none, or for all of it
	NewFirst, NewLast int    // the same for the new file
	Test              string // the test's name in the source, where known
	Suite             string // the class or suite around that test, for Writes
	What              string // completes "The change …"
}

// Mentions reports whether text holds name, and not as part of a longer name.
func Mentions(text, name string) bool {
	if name == "" || name == "." {
		return false
	}
	inName := func(i int) bool {
		return i >= 0 && i < len(text) && text[i] < utf8.RuneSelf && (text[i] == '_' || text[i] == '-' || unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	for at := 0; ; at++ {
		i := strings.Index(text[at:], name)
		if i < 0 {
			return false
		}
		if at += i; !inName(at-1) && !inName(at+len(name)) {
			return true
		}
	}
}
