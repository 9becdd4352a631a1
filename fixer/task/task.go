// Package task is what the loop and its proposers say to each other: the loop
// gives a [Task], and a proposer answers with a [Proposal].
package task

import (
	"errors"
	"slices"

	"poing/fixer/plan"
	"poing/internal/diag"
	"poing/internal/redact"
	"poing/internal/tree"
	"poing/providers"
	"poing/runners"
)

// Brief is what stays the same throughout a run.
type Brief struct {
	// Tree is what edits start from. Guard says what of it a model may see.
	Tree  tree.Tree
	Guard *redact.Guard
	// Rules is the tree that guidelines are read from, and Engine picks among them.
	Rules  tree.Tree
	Engine string

	Background string
	Images     []providers.Image
	Work       []tree.Change // the author's own change, which Tree holds
	Theirs     []tree.Change // what a branch that is being merged changed since the merge base
	Focus      []string      // files to show
	Reproduce  bool          // a test that shows the bug is wanted
	Pushed     bool          // the change goes to GitHub
}

// Task is the work as it stands.
type Task struct {
	Items  []Item // the findings of this batch
	Review bool   // the author's work is to be searched for bugs too

	// Draft is what further edits build on, and Checks what the checks said of it.
	Draft  Draft
	Checks Checks

	// Last is what became of this proposer's last proposal, and Objections say why.
	Last       Fate
	Objections []string
}

// Open returns the items that still need work.
func (t Task) Open() []Item {
	return slices.DeleteFunc(slices.Clone(t.Items), func(item Item) bool { return !item.Open })
}

// Checks is what the runs showed of a draft. It is empty while the baseline still runs.
type Checks struct {
	Results []Result
	Steps   []Step        // what is left to repair, in order
	Planner *plan.Planner // on the draft's tree
	Worse   bool          // the draft brings failures of its own
	// Errors are the compile and lint errors that were there before any edit.
	Errors []diag.Diagnostic
}

// Result is one check's latest result.
type Result struct {
	runners.Check
	Tally string // such as "41 passed, 1 failed"; "" before its first run
}

// Fate is what became of a proposal.
type Fate int

// The fates.
const (
	None      Fate = iota // there has been no proposal
	Kept                  // it passed and is the task's Draft, but work remains
	InPlace               // it did not pass; it is the task's Draft all the same
	TakenBack             // it was refused, and the task's Draft is what it was before
	Unusable              // it had no edits, and left findings with no answer
)

// Proposal is a proposer's next move.
type Proposal struct {
	// Draft is to be verified. It is nil for a proposal of words alone.
	Draft *Draft
	// Edited names the findings that its new edits are for.
	Edited []string
	// Dispute, with no Draft, says why the last draft is right though it did
	// not pass. It is verified once more, and the report gives these words.
	Dispute string

	Summary  string
	Declined []Remark // findings that need no change
	Answered []Remark // findings that are questions
	Failed   []Remark // findings that this proposer leaves to the next
	Shown    []string // the findings that the proposer has seen so far
	Notes    []string // for the report
}

// Remark is some words about a finding.
type Remark struct{ Finding, Text string }

// ErrDone says that a proposer has nothing more to offer.
var ErrDone = errors.New("no more proposals")

// StuckError says why a proposer cannot go on with its batch.
type StuckError struct{ Reason string }

func (e *StuckError) Error() string { return e.Reason }

// LimitError ends a run early, with whatever has passed the gate so far.
type LimitError struct{ Reason string }

func (e *LimitError) Error() string { return e.Reason }

// Capacity is how much of people's findings a proposer takes at once.
type Capacity struct{ Findings, Tokens int }
