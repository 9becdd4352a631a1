package fixer

import (
	"poing/fixer/evidence"
	"poing/fixer/patch"
	"poing/fixer/progress"
	"poing/fixer/verify"
	"poing/providers"
	"poing/runners"
)

// Status is how a run ended.
type Status string

// The statuses.
const (
	Fixed    Status = "fixed"
	Partial  Status = "partial"  // some findings remain; the change passed the gate
	Untested Status = "untested" // no test was seen to run the change
	Clean    Status = "clean"    // nothing needed a change
	Failed   Status = "failed"   // any Diff is the last attempt, unverified
)

// Result is a change, the evidence for it and an outcome per finding. It
// survives a round trip through JSON.
type Result struct {
	Status   Status    `json:"status"`
	Summary  string    `json:"summary"`          // the model's words, where it wrote any
	Reason   string    `json:"reason,omitempty"` // our own words on why work remains
	Attempts int       `json:"attempts"`
	Diff     string    `json:"diff"` // as git apply takes it
	Findings []Outcome `json:"findings"`
	// Caveats stand first in a report. Each is also listed with the findings that it concerns.
	Caveats []string `json:"caveats"`
	// Ready says that nothing is left to doubt or to do: a new pull request
	// need not be a draft, and the check run can be green.
	Ready bool `json:"ready"`
	// AwaitsCI says that it would be Ready but for the part of a slow suite that was not run.
	AwaitsCI bool `json:"awaitsCI,omitempty"`
	// HandOver, if set, says why the change could not be tested. It must then
	// not be pushed to a person's branch.
	HandOver string `json:"handOver,omitempty"`
	// NeedsPermission says that the change edits tests unasked. It must then not be pushed.
	NeedsPermission bool `json:"needsPermission,omitempty"`
	// Notes are lesser facts: flaky tests, tests removed on request.
	Notes        []string        `json:"notes,omitempty"`
	Checks       []CheckReport   `json:"checks"`
	OldFailures  []string        `json:"oldFailures,omitempty"`  // there before and after
	Reproduction []string        `json:"reproduction,omitempty"` // tests seen to fail without the fix and pass with it
	Model        string          `json:"model,omitempty"`
	Usage        providers.Usage `json:"usage"`

	// Changes are the bytes that passed the gate; empty if there is nothing to deliver.
	Changes []patch.Change `json:"changes,omitempty"`
	// Edits led to Changes, and can be tried again on another head.
	Edits []patch.Edit `json:"edits,omitempty"`
	// Suggested names the findings whose own suggestion is among Edits.
	Suggested []string `json:"suggested,omitempty"`
}

// Verdict is what became of a finding.
type Verdict string

// The verdicts.
const (
	WasFixed    Verdict = "fixed"
	WasDeclined Verdict = "declined"
	WasAnswered Verdict = "answered" // a question; Note is the answer
	NotFixed    Verdict = "failed"
	// Unconfirmed is an edit for a failure that could not be seen here, or not every time.
	Unconfirmed Verdict = "unconfirmed"
)

// Outcome is one finding's result.
type Outcome struct {
	ID      string  `json:"id"`
	Key     string  `json:"key,omitempty"`
	Origin  Origin  `json:"origin"`
	Title   string  `json:"title"`
	Path    string  `json:"path"`
	Line    int     `json:"line"`
	Outcome Verdict `json:"outcome"`
	Note    string  `json:"note"`
	// Evidence is what was seen of its edits, and Tests are the tests that showed it.
	Evidence evidence.Level `json:"evidence,omitempty"`
	Tests    []string       `json:"tests,omitempty"`
	Caveats  []string       `json:"caveats"`
	// Settled says that its thread may be resolved. If a fixed finding is not, Note says why.
	Settled bool `json:"settled"`
	// Remark is what the model said of it, where Note holds why it is not settled.
	Remark string `json:"remark,omitempty"`
	// AwaitsCI says that it would be Settled but for the part of a slow suite that was not run.
	AwaitsCI bool `json:"awaitsCI,omitempty"`
}

// CheckReport is what one check showed before and after the change.
type CheckReport struct {
	runners.Check
	Before Tally  `json:"before"`
	After  *Tally `json:"after,omitempty"` // nil if it did not run on the change
	// Selected lists the test files that ran of a slow suite, nearest to the change first.
	Selected []string `json:"selected,omitempty"`
}

// These are defined beside their users, and named here for this package's callers.
type (
	Tally = verify.Tally
	Event = progress.Event
	Phase = progress.Phase
)

// The phases of a run.
const (
	Installing = progress.Installing
	Baseline   = progress.Baseline
	Asking     = progress.Asking
	LookingUp  = progress.LookingUp
	Editing    = progress.Editing
	Verifying  = progress.Verifying
	Judging    = progress.Judging
	Proving    = progress.Proving
	Delivering = progress.Delivering
)
