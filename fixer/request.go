package fixer

import (
	"poing/fixer/patch"
	"poing/fixer/task"
	"poing/fixer/verify"
	"poing/internal/tree"
	"poing/providers"
)

// These are defined beside their users, and named here for this package's callers.
type (
	Finding  = task.Finding
	Origin   = task.Origin
	Failures = verify.Failures
	Merge    = verify.Merge
	Conflict = verify.Conflict
	Tree     = tree.Tree
)

// The origins of findings.
const (
	FromThread   = task.FromThread
	FromReview   = task.FromReview
	FromIssue    = task.FromIssue
	FromRequest  = task.FromRequest
	FromCI       = task.FromCI
	FromCheck    = task.FromCheck
	FromConflict = task.FromConflict
)

// The choices of failing checks.
const (
	NoFailures  = verify.NoFailures
	AllFailures = verify.AllFailures
	NewFailures = verify.NewFailures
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
	Failures    Failures // which failing checks become findings too
	Destination Destination
	// Background tells the model what the work is about, such as a PR's title.
	Background string
	// Images are the screenshots that the findings point to.
	Images []providers.Image
	// Work is the author's own change, which the tree already holds: a pull
	// request since its merge base, or what is not committed.
	Work []tree.Change
	// Review asks the model to fix the bugs that it finds in Work.
	Review bool
	// Merge, if set, lies beneath the change, and its conflicts are findings.
	Merge *Merge
	// CIFollows says that the repository's CI will run on the change, and that
	// its verdict will be acted on. A slow suite is then run only in part.
	CIFollows bool
	// OffersTestEdits says that tests may pin behaviour that is gone for good, as
	// after a dependency's update. A change to them that nobody asked for is then
	// tested and marked [Result.NeedsPermission], not refused.
	OffersTestEdits bool
	// Focus names files that the model should see.
	Focus []string
	// Reproduce asks for a test that shows the bug.
	Reproduce bool
	// Rules is the tree that guidelines are read from; nil is the workspace.
	Rules Tree
	// Redo is an earlier result for the same findings on a head that has since
	// moved. Its edits are tried first, and its usage is carried on.
	Redo *Result
}

// likelyPaths names the files that the work will probably change.
func (r Request) likelyPaths() []string {
	paths := tree.Paths(r.Work)
	for _, f := range r.Findings {
		if f.Path != "" {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// log is what CI said of the failures among the findings.
func (r Request) log() (text string) {
	for _, f := range r.Findings {
		if f.Origin == FromCI {
			text += f.Text + "\n"
		}
	}
	return text
}

// Workspace is the tree that a run starts from: a checkout, or the user's own.
type Workspace interface {
	Tree
	// Original returns a file, or an error, worded for the model, that says why
	// it may not be touched.
	Original(path string) (patch.File, error)
}
