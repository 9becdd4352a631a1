// Package report reads what build tools, linters and test runners write. It
// runs nothing, and its memory use does not grow with the size of a log.
package report

import (
	"fmt"
	"strconv"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lazy"
)

// The bounds on what a Report keeps.
const (
	maxCases       = 300_000
	maxDiagnostics = 30_000
	maxDetailed    = 300 // later failures keep their place and message only
	maxMessage     = 300
	maxValue       = 200
	maxDetail      = 2000
	maxFrames      = 32
	maxName        = 500
)

// Rules that mark failures which no tool has a code for.
const (
	RuleSubtest    = "subtest"    // the test failed only because a subtest did
	RuleUnfinished = "unfinished" // the test began and never ended
)

// Outcome is how a test ended.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// Case is one test's result.
type Case struct {
	File, Name string
	Outcome    Outcome
	Failure    *diag.Diagnostic // set if it failed
	Printed    bool             // it was read from output that the code under test shares
}

// Report gathers the results of one run.
type Report struct {
	Cases       []Case
	Diagnostics []diag.Diagnostic // those that belong to no test
	TimedOut    bool              // the tool's own time limit ended the run
	Overflowed  bool              // results past the bounds were left out
	// EndedEarly says how the tests stopped before the last one, or is "".
	EndedEarly string
	// Subject is the file that the command names, for a format that names none.
	Subject string

	files    *Files
	seen     map[place]bool
	failures int
}

type place struct {
	path, message string
	start         diag.Position
}

// New returns an empty Report on a run among files.
func New(files *Files) *Report {
	return &Report{files: files, seen: map[place]bool{}}
}

// Add records a diagnostic, unless the same one is already there.
func (r *Report) Add(d diag.Diagnostic) {
	if len(r.Diagnostics) >= maxDiagnostics {
		r.Overflowed = true
		return
	}
	r.tidy(&d)
	if at := (place{d.Path, d.Message, d.Span.Start}); !r.seen[at] {
		r.seen[at] = true
		r.Diagnostics = append(r.Diagnostics, d)
	}
}

// record adds a test's result. The failure counts only if the test failed.
func (r *Report) record(file, name string, outcome Outcome, failure diag.Diagnostic) {
	if len(r.Cases) >= maxCases {
		r.Overflowed = true
		return
	}
	c := Case{File: file, Name: keep(brief.Cut(r.files.relative(name), maxName)), Outcome: outcome}
	if outcome == Failed {
		d := failure
		d.Kind = diag.Test
		if d.Path == "" && len(d.Frames) == 0 && r.files.has(file) {
			d.Path = file
		}
		if strings.TrimSpace(d.Message) == "" {
			d.Message = c.Name + " failed"
		}
		r.tidy(&d)
		c.Failure = &d
	}
	r.Cases = append(r.Cases, c)
}

// printed is like record, for a result that was read from a runner's text.
func (r *Report) printed(file, name string, outcome Outcome, failure diag.Diagnostic) {
	if r.record(file, name, outcome, failure); !r.Overflowed {
		r.Cases[len(r.Cases)-1].Printed = true
	}
}

// EndEarly notes how the tests stopped before the last one. The first account stands.
func (r *Report) EndEarly(how string) {
	if r.EndedEarly == "" {
		r.EndedEarly = clip(how, maxMessage)
	}
}

// progress words how far a run got, if it is known how many tests it had.
func progress(ended, planned int) string {
	if ended >= planned {
		return ""
	}
	return fmt.Sprintf(", after %d of %d tests", ended, planned)
}

// unfinished is the failure of a test that began and never ended.
func unfinished(name string) diag.Diagnostic {
	return diag.Diagnostic{Rule: RuleUnfinished, Message: name + " did not finish: it hung, or the process ended inside it"}
}

// tidy bounds a diagnostic and takes the machine's own paths out of it.
func (r *Report) tidy(d *diag.Diagnostic) {
	if d.Severity == "" {
		d.Severity = "error"
	}
	if d.Path == "" && len(d.Frames) > 0 {
		d.Path, d.Span = d.Frames[0].Path, at(d.Frames[0].Line, 0)
	}
	d.Message = clip(strings.Join(strings.Fields(r.files.relative(plain(d.Message))), " "), maxMessage)
	d.Rule = clip(d.Rule, maxValue)
	d.Actual = clip(d.Actual, maxValue)
	for i, value := range d.Expected {
		d.Expected[i] = clip(value, maxValue)
	}
	if r.failures++; r.failures > maxDetailed {
		d.Detail, d.Frames = "", nil
	}
	d.Detail = keep(brief.Ends(strings.TrimSpace(r.files.relative(plain(d.Detail))), maxDetail))
	if d.Detail == d.Message {
		d.Detail = ""
	}
	if n := len(d.Frames); n > maxFrames {
		// The outermost frame is the test itself.
		d.Frames = append(d.Frames[:maxFrames-1:maxFrames-1], d.Frames[n-1])
	}
}

func at(line, column int) diag.Span {
	return diag.Span{Start: diag.Position{Line: max(line, 0), Column: max(column, 0)}}
}

var escapes = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]`)

// plain removes colours from text.
func plain(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return escapes().ReplaceAllString(text, "")
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// keep returns a valid copy of a shortened text, so that the long one can be freed.
func keep(text string) string { return strings.Clone(strings.ToValidUTF8(text, "?")) }

func clip(text string, limit int) string { return keep(brief.Start(text, limit)) }
