// Package runners finds a repository's checks, runs them and parses what they
// print.
package runners

import (
	"time"

	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners/coverage"
)

// Tree is a repository's files.
type Tree = tree.Tree

// Kind says what a check proves.
type Kind string

// The kinds of check.
const (
	Build Kind = "build"
	Lint  Kind = "lint"
	Tests Kind = "test"
)

// Check is one command whose result counts.
type Check struct {
	Name    string `json:"name"` // unique within a suite
	Kind    Kind   `json:"kind"`
	Command string `json:"command"` // as a person would type it
	Dir     string `json:"dir,omitempty"`
	Source  string `json:"source"` // where the command came from
	// Optional marks a linter or build step that Poing only inferred. If it
	// cannot run, that is a note and not a caveat.
	Optional bool `json:"optional,omitempty"`
}

// Status is how a check or a test ended.
type Status string

// The statuses. A test is only ever passed, failed or skipped.
const (
	Passed   Status = "passed"
	Failed   Status = "failed"
	Skipped  Status = "skipped"
	NoTests  Status = "no-tests"
	NotRun   Status = "not-run"   // its tool or dependencies are missing
	TimedOut Status = "timed-out" // Tests has the results so far; what was running has the rule report.RuleUnfinished
)

// Test is one test's result.
type Test struct {
	// ID is made of the file, the name and the occurrence. It is readable,
	// unique within the check and the same in every run.
	ID     string `json:"id"`
	File   string `json:"file,omitempty"`
	Name   string `json:"name"`
	Status Status `json:"status"`
}

// Result is what one run of a check showed. Each failed test has a diagnostic
// with its ID, and a check that failed or timed out has at least one.
type Result struct {
	Check       Check             `json:"check"`
	Status      Status            `json:"status"`
	Cause       string            `json:"cause,omitempty"` // why it did not run or end, and what to do
	Tests       []Test            `json:"tests,omitempty"` // none: the check is one unit
	Diagnostics []diag.Diagnostic `json:"diagnostics,omitempty"`
	Output      string            `json:"output,omitempty"`   // a bounded tail, for a check that did not pass
	Narrowed    bool              `json:"narrowed,omitempty"` // only part of the suite ran
	Duration    time.Duration     `json:"duration"`
	// Warnings are those of a linter that failed on errors. It may fail on them once the errors are gone.
	Warnings []diag.Diagnostic `json:"warnings,omitempty"`
	// EndedEarly says how the suite stopped before its last test, or is "" if it got there.
	EndedEarly string `json:"endedEarly,omitempty"`
	// Printed says that some of Tests were read from the check's output, where
	// the code under test could have written them.
	Printed bool `json:"printed,omitempty"`
	// Coverage has those of Scope.Cover that the run could measure, by path.
	Coverage map[string][]Line `json:"coverage,omitempty"`
}

// Line is what a run saw of one line of code. Lines that hold none are left out.
type Line = coverage.Line

// Scope narrows a run. The zero Scope runs everything, and so does a tool that
// cannot narrow; Result.Narrowed tells which happened.
type Scope struct {
	Tests []Test   // at least these tests
	Near  []string // the tests of these files and of their importers
	Files []string // the tests in these files, for a check that [Suite.Splits]
	// Timeout, if set, replaces the repository's limit.
	Timeout time.Duration
	// Patience, if set, shortens the limit of a check that [Suite.Splits].
	Patience time.Duration
	// StopAfter, if set, makes a runner that can be told start no test after that long.
	StopAfter time.Duration
	// OnTest, if set, is told of results while the check still runs. It may miss
	// some, and tests of the same name have the same ID. Its calls may overlap.
	OnTest func(Test)
	// OnStart, if set, is called once the steps that the check needs have run.
	OnStart func()
	// OrNothing makes a tool that cannot narrow run no test at all.
	OrNothing bool
	// Fresh makes every test run, whatever results the tool has cached.
	Fresh bool
	// Cover names the files whose line coverage is wanted.
	Cover []string
}
