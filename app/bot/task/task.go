// Package task reads from GitHub what a request asks for, and decides whose
// words the model may see. It writes nothing.
package task

import (
	"cmp"
	"context"
	"fmt"

	"poing/app/bot/text"
	"poing/app/github"
	"poing/fixer"
	"poing/providers"
	"poing/runners/recipe"
	"poing/webhook"
)

// Task is what a run is to do, as it stood when the run began. It is a checkpoint.
type Task struct {
	OnPull     bool
	Title, URL string
	Labels     []string // of an issue
	Repository github.Repository
	// Rules is the default branch's commit, which holds the settings and the guidelines.
	Rules string

	Findings   []fixer.Finding
	Background string
	Images     []providers.Image
	Failures   fixer.Failures
	// FailedSteps are the steps of CI that failed, for those that can be run to become checks.
	FailedSteps []recipe.Step
	Links       map[string]string // to the findings, by key
	// Declined holds the threads whose last word is Poing's reason for leaving them.
	Declined map[string]bool
	// Seen holds the node ids of the threads' comments that were there at the request.
	Seen    map[string]bool
	Skipped []Skipped
	Notes   []string // for the report

	// Head is the commit to work on. Branch is where the work goes; it is at
	// Head unless it is New.
	Head, Branch string
	New          bool
	// Base is what a new pull request is against; empty is the default branch.
	Base string
	// Pull is the branch's pull request, if it has one, and History what that adds to its base.
	Pull    *github.Pull
	History github.Comparison
	// Own is set if Poing opened Pull.
	Own bool
	// MayConflict is set unless Pull is known to merge cleanly, or the request is not about that.
	MayConflict bool
	// Suspects are the commits of a red default branch, from one that should pass to Head.
	Suspects []github.Commit
	// Unattended counts the pushes in a row that Poing has made by itself.
	Unattended int
	// Awaited is set if Head is a commit of Poing's that awaits CI.
	Awaited bool
	// Settlement is all that a request to settle has to do.
	Settlement *Settlement
}

// RequestKey is the key of the finding that holds the words after a command.
const RequestKey = "request"

// Read gathers a request's task. An [Ending] says that there is none.
func Read(ctx context.Context, gh *github.Client, req webhook.Request) (*Task, error) {
	r := newReader(gh, req)
	switch req.Action {
	case webhook.WorkIssue:
		return r.issueTask(ctx)
	case webhook.FixBranch:
		return r.branchTask(ctx)
	}
	return r.pullTask(ctx)
}

// IsUpdate reports whether the work is on a dependency bot's pull request.
func (t *Task) IsUpdate() bool { return t.OnPull && t.Pull != nil && IsUpdate(*t.Pull) }

// BaseBranch is what a new pull request is against.
func (t *Task) BaseBranch() string { return cmp.Or(t.Base, t.Repository.DefaultBranch) }

func (t *Task) add(f fixer.Finding, url string) {
	t.Findings = append(t.Findings, f)
	if t.Links == nil {
		t.Links = map[string]string{}
	}
	t.Links[f.Key] = url
}

func (t *Task) skip(place, url string, why Reason) {
	t.Skipped = append(t.Skipped, Skipped{place, url, why})
}

// Skipped is something that was not shown to the model.
type Skipped struct {
	Place, URL string
	Why        Reason
}

// Reason is why something was skipped. The numbers are stored.
type Reason int

// The reasons.
const (
	ByStranger Reason = iota
	EditedSince
	FixedBefore
	NoDetail
	TooManyFailures
	TooManyReviews
	TooManyReferences
	StrangersPage
	Elsewhere
	Unreadable
)

func (why Reason) String() string {
	return map[Reason]string{
		ByStranger:        "its author has no write access; a maintainer's `/fix` there takes it in",
		EditedSince:       "edited after the request; ask again to include it",
		FixedBefore:       "fixed by an earlier run; reply there if it needs more",
		NoDetail:          "it fails, but shows no cause; paste the error after `/fix`",
		TooManyFailures:   "it fails, but one run reads only the first " + text.Count(maxCIFailures, "failure"),
		TooManyReviews:    "one run reads only the latest " + text.Count(maxReviews, "review"),
		TooManyReferences: "one run follows only " + text.Count(maxReferences, "link"),
		StrangersPage:     "its author has no write access; quote what matters from it",
		Elsewhere:         "it is outside this repository; paste or attach what matters",
		Unreadable:        "it could not be read as text or an image of at most 3 MB; paste what matters",
	}[why]
}

// Ending is an error that ends a run early and for good, in words for the person who asked.
type Ending struct{ Status, Cause string }

func (e Ending) Error() string { return e.Cause }

// The statuses of an [Ending].
const (
	Stopped = "stopped"
	Ignored = "ignored"
	Failed  = "error"
	Asked   = "answered" // with a question back
)

// Ignore ends a run that has nothing to do.
func Ignore(format string, args ...any) error { return Ending{Ignored, fmt.Sprintf(format, args...)} }

// Fail ends a run that cannot do what was asked.
func Fail(format string, args ...any) error { return Ending{Failed, fmt.Sprintf(format, args...)} }
