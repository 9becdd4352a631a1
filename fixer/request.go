package fixer

import (
	"context"

	"poing/fixer/patch"
	"poing/internal/tree"
	"poing/providers"
)

// Origin says where a finding came from.
type Origin string

// The origins. The first four are a person's findings.
const (
	FromThread  Origin = "thread"
	FromReview  Origin = "review" // a review's body
	FromIssue   Origin = "issue"
	FromRequest Origin = "request" // typed words
	FromCI      Origin = "ci"      // a failure on the hosted CI
	FromCheck   Origin = "check"   // a diagnostic or failing test seen here
)

// Finding is one thing to fix.
type Finding struct {
	Key       string `json:"key,omitempty"` // the caller's name for it, returned in its Outcome
	Origin    Origin `json:"origin"`
	Title     string `json:"title,omitempty"`
	Text      string `json:"text"`
	Path      string `json:"path,omitempty"`
	StartLine int    `json:"startLine,omitempty"` // 0 for a single line
	Line      int    `json:"line,omitempty"`
	// WriterText is what people with write access said in Text. A test or file
	// that it names may be changed or removed.
	WriterText string `json:"writerText,omitempty"`
	// Suggestion, if set, replaces the lines StartLine..Line with no model.
	Suggestion *string `json:"suggestion,omitempty"`
	// ByApp marks a review App's finding, which is a claim until a test bears it out.
	ByApp bool `json:"byApp,omitempty"`
}

// Failures says which failing checks become findings.
type Failures int

// The choices of failing checks.
const (
	NoFailures  Failures = iota // old failures are only named
	AllFailures                 // the local command
	NewFailures                 // those that Request.Revert takes away: what a PR broke
)

// Destination says where the change will go, which decides what the gate allows.
type Destination int

// The destinations.
const (
	ToWorkTree Destination = iota
	ToNewPR
	ToPersonsPR
)

// Request is one run's work.
type Request struct {
	Findings    []Finding
	Failures    Failures
	Destination Destination
	// Background tells the model what the work is about, such as a PR's title.
	Background string
	// Images are the screenshots that the findings point to.
	Images []providers.Image
	// Work is the author's own change, which the tree already holds: a pull
	// request since its merge base, or what is not committed.
	Work []tree.Change
	// Merge, if set, makes the run start with a merge.
	Merge *Merge
	// Diff is the work under discussion. Only its relevant part is shown.
	Diff string
	// Review asks the model to fix the bugs that it finds in Diff.
	Review bool
	// Focus names files that the model should see.
	Focus []string
	// Reproduce asks for a test that shows the bug.
	Reproduce bool
	// Rules is the tree that guidelines are read from; nil is the workspace.
	Rules Tree
	// Revert returns the changes that take the tree back to the PR's merge
	// base. It is called only for NewFailures, and only if a check fails.
	Revert func(ctx context.Context) ([]patch.Change, error)
	// Redo is an earlier result for the same findings on a head that has since
	// moved. Its edits are tried first, and its usage is carried on.
	Redo *Result
}

// Merge is another branch to be merged into the tree. Its changes all start from the tree.
type Merge struct {
	Branch string // the other one's name
	// Theirs leads to the other branch's head, and Base to the merge base.
	Theirs, Base []tree.Change
	// Merged leads to what git made of the two, conflict markers included.
	Merged    []tree.Change
	Conflicts []Conflict
}

// Conflict is a file that git could not merge.
type Conflict struct {
	Path         string
	Kind         string   // in git's words, such as "modify/delete"
	Ours, Theirs []string // the subjects of the commits that changed it, on each side
}

// Tree is a repository's files.
type Tree = tree.Tree

// Workspace is a tree that can be edited: a checkout, or the user's own.
type Workspace interface {
	Tree // with the last Apply in place
	// Original returns path as it was before any Apply, or an error, worded
	// for the model, that says why it may not be touched.
	Original(path string) (patch.File, error)
	// Apply makes the tree the untouched one plus changes, in place of any
	// earlier Apply. Apply(nil) restores it.
	Apply(changes []patch.Change) error
}

// Installer provides a tree's dependencies.
type Installer interface {
	// Install runs before any edit.
	Install(ctx context.Context) error
	// IsManifest reports whether editing path can change the dependencies.
	IsManifest(path string) bool
	// Update installs again, with scripts off, while only the edits to these
	// manifests are applied. It returns the lock files that changed, by path.
	Update(ctx context.Context, manifests []string) (map[string][]byte, error)
}
