// Package evidence says what the runs showed of each changed run of lines.
package evidence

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

// Span is a changed run of lines, as the changed file has them, and its evidence.
type Span struct {
	Path      string   `json:"path"`
	StartLine int      `json:"startLine"`
	EndLine   int      `json:"endLine"`
	Evidence  Level    `json:"evidence"`
	Tests     []string `json:"tests"`
	Why       string   `json:"why,omitempty"` // for Unexercised and Unknown
}
