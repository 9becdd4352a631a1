package task

import (
	"poing/fixer/plan"
)

// Origin says where a finding came from.
type Origin string

// The origins. The first four are a person's findings.
const (
	FromThread   Origin = "thread"
	FromReview   Origin = "review" // a review's body
	FromIssue    Origin = "issue"
	FromRequest  Origin = "request"  // typed words
	FromCI       Origin = "ci"       // a failure on the hosted CI
	FromCheck    Origin = "check"    // a diagnostic or failing test seen here
	FromConflict Origin = "conflict" // a file that git could not merge
)

// Finding is one thing to fix.
type Finding struct {
	Key       string `json:"key,omitempty"` // the caller's name for it, returned in its outcome
	Origin    Origin `json:"origin"`
	Title     string `json:"title,omitempty"`
	Text      string `json:"text"`
	Path      string `json:"path,omitempty"`
	StartLine int    `json:"startLine,omitempty"` // 0 for a single line
	Line      int    `json:"line,omitempty"`
	// WriterText is what people with write access said in Text. Only words
	// quoted from it give leave to change a test.
	WriterText string `json:"writerText,omitempty"`
	// Suggestion, if set, replaces the lines StartLine..Line with no model.
	Suggestion *string `json:"suggestion,omitempty"`
	// ByApp marks a review App's finding, which is a claim until a test bears it out.
	ByApp bool `json:"byApp,omitempty"`
}

// FromPerson reports whether somebody asked for this in words.
func (f Finding) FromPerson() bool { return f.Origin != FromCheck && f.Origin != FromCI }

// Item is a finding as it stands in a task's draft.
type Item struct {
	Finding
	ID         string
	Open       bool   // it still needs work
	HasEdit    bool   // an edit that lists it is in the draft
	MayDecline bool   // a reason would close it
	Trouble    string // why an earlier proposer could not fix it
}

// Step is a step of the repair plan.
type Step struct {
	plan.Step
	// Findings are those that it stands for; none for a failure that the edits brought.
	Findings []string
}

// IDs lists the ids of items.
func IDs(items []Item) []string {
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = item.ID
	}
	return ids
}
