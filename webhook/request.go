package webhook

import (
	"fmt"
	"time"

	"poing/internal/lazy"
)

// Action is what a request asks for.
type Action string

// The actions.
const (
	FixPR     Action = "fix"
	WorkIssue Action = "work"
	FixBranch Action = "branch" // the default branch, whose CI fails
	Verify    Action = "verify"
	Help      Action = "help"
	Stop      Action = "stop"
	// Settle finishes what a run left for CI to confirm, once that has passed.
	Settle Action = "settle"
	// Notice is news of a commit. It is never worked itself: the repository's
	// settings decide which requests, if any, follow from it.
	Notice Action = "notice"
	// Merged is news for the history alone.
	Merged Action = "merged"
)

// Trigger is where a request came from.
type Trigger string

// The triggers.
const (
	ByComment       Trigger = "comment" // in the conversation of a PR or issue
	ByThreadComment Trigger = "thread"
	ByReview        Trigger = "review"
	ByLabel         Trigger = "label"
	ByOpening       Trigger = "opened"   // a new issue, which only auto_work_on_issues takes
	ByTerminal      Trigger = "terminal" // whoever holds the token asked
	ByCI            Trigger = "ci"       // it has ended
	ByPush          Trigger = "push"
	ByConflict      Trigger = "conflict"
)

// Request is a trigger, cut down to what a run needs. It is stored as JSON.
type Request struct {
	// Identity is the same for every delivery of one trigger.
	Identity     string `json:"identity"`
	Action       Action `json:"action"`
	Installation int64  `json:"installation,omitempty"`
	Owner        string `json:"owner"`
	Repo         string `json:"repo"`
	// Number is the PR's or issue's, and 0 for a request about a branch.
	Number int       `json:"number"`
	Title  string    `json:"title,omitempty"`
	Sender string    `json:"sender"`
	At     time.Time `json:"at"`

	Trigger Trigger `json:"trigger"`
	// CommentID is the comment or review that holds the command.
	CommentID int64  `json:"commentId,omitempty"`
	NodeID    string `json:"nodeId,omitempty"` // the same, to GraphQL
	// Preface and Instructions are the words before and after the command.
	Preface      string `json:"preface,omitempty"`
	Instructions string `json:"instructions,omitempty"`
	// Mention is set where Poing was addressed by name, with no command word.
	Mention bool `json:"mention,omitempty"`
	// Feedback is set where Poing was not addressed at all. Such words count
	// only if they request changes to its own work, or answer its question.
	Feedback bool `json:"feedback,omitempty"`
	// Body, like Title, is the PR's or issue's as the sender saw it.
	Body    string `json:"body,omitempty"`
	Author  string `json:"author,omitempty"`
	Private bool   `json:"private,omitempty"`

	// Head is the commit that the event was about, where it names one.
	Head string `json:"head,omitempty"`
	// Branch is the one that was pushed to or whose CI failed; for an issue, the base that was asked for.
	Branch        string `json:"branch,omitempty"`
	DefaultBranch string `json:"defaultBranch,omitempty"`
	// NoFailure is set on news of CI that does not say it failed.
	NoFailure bool `json:"noFailure,omitempty"`
	// OwnCommit is set if Head's message says that Poing made it. Anyone can write that.
	OwnCommit bool `json:"ownCommit,omitempty"`
}

// Repository is OWNER/NAME.
func (r Request) Repository() string { return r.Owner + "/" + r.Repo }

// Subject names the PR, issue or branch; only one run works on it at a time.
func (r Request) Subject() string {
	if r.Number == 0 {
		return r.Repository() + "@" + r.Branch
	}
	return fmt.Sprintf("%s#%d", r.Repository(), r.Number)
}

// Unattended reports whether a machine's event started the request, so that nobody waits for its result.
func (r Request) Unattended() bool {
	return r.Trigger == ByCI || r.Trigger == ByPush || r.Trigger == ByConflict
}

// Automatic reports whether nobody asked in so many words. Such a request is turned down in silence.
func (r Request) Automatic() bool { return r.Unattended() || r.Feedback || r.Trigger == ByOpening }

// Command is what a person types to ask for the same.
func (r Request) Command() string {
	switch r.Action {
	case WorkIssue:
		return "/work"
	case Verify:
		return "/verify"
	case Help:
		return "/poing help"
	case Stop:
		return "/fix stop"
	}
	return "/fix"
}

// Describe says in a few words what started the request.
func (r Request) Describe() string {
	switch {
	case r.Feedback && r.Trigger == ByReview:
		return "requested changes"
	case r.Feedback:
		return "an answer"
	case r.Mention:
		return "a mention"
	case r.NoFailure:
		return "passing CI"
	}
	if words, ok := map[Trigger]string{
		ByLabel: "a label", ByOpening: "a new issue", ByCI: "failing CI", ByPush: "a push", ByConflict: "a merge conflict",
	}[r.Trigger]; ok {
		return words
	}
	return r.Command()
}

var repositoryName = lazy.Regexp(`^(\w[\w.-]*)/([\w.-]+)$`)

// SplitRepository reads OWNER/NAME.
func SplitRepository(repository string) (owner, name string, err error) {
	parts := repositoryName().FindStringSubmatch(repository)
	if parts == nil || parts[2] == "." || parts[2] == ".." {
		return "", "", fmt.Errorf("%q is not a repository: write it as OWNER/NAME", repository)
	}
	return parts[1], parts[2], nil
}
