// Package bot is Poing on GitHub: the pull request flow, the issue flow and
// the words they post.
package bot

import (
	"fmt"
	"time"

	"poing/fixer"
	"poing/providers"
)

// Action is what a request asks for.
type Action string

// The actions.
const (
	FixPR     Action = "fix"
	WorkIssue Action = "work"
	Stop      Action = "stop"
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
)

// Request is a trigger, cut down to what a run needs. It is stored as JSON.
type Request struct {
	// Identity is the same for every delivery of one trigger.
	Identity     string    `json:"identity"`
	Action       Action    `json:"action"`
	Installation int64     `json:"installation,omitempty"`
	Owner        string    `json:"owner"`
	Repo         string    `json:"repo"`
	Number       int       `json:"number"`
	Title        string    `json:"title,omitempty"`
	Sender       string    `json:"sender"`
	At           time.Time `json:"at"`

	Trigger Trigger `json:"trigger"`
	// CommentID is the comment or review that holds the command.
	CommentID int64  `json:"commentId,omitempty"`
	NodeID    string `json:"nodeId,omitempty"` // of a review, which REST cannot react to
	// Preface and Instructions are the words before and after the command.
	Preface      string `json:"preface,omitempty"`
	Instructions string `json:"instructions,omitempty"`
	// Body, like Title, is the PR's or issue's as the sender saw it.
	Body    string `json:"body,omitempty"`
	Author  string `json:"author,omitempty"`
	Private bool   `json:"private,omitempty"`
}

// Repository is OWNER/NAME.
func (r Request) Repository() string { return r.Owner + "/" + r.Repo }

// Subject names the PR or issue; only one run works on it at a time.
func (r Request) Subject() string { return fmt.Sprintf("%s#%d", r.Repository(), r.Number) }

// Run is one request being worked. After a crash or a pause it is handled
// again with the same ID and the same Journal.
type Run struct {
	ID      string
	Request Request
	Journal Journal
	// TokensLeft is what remains of the repository's budget for the day;
	// a negative value means no limit.
	TokensLeft int
}

// Journal is a run's durable memory. Save fails once another worker has taken
// the run over, so it is called before each outside effect.
type Journal interface {
	providers.Memo
	// Record adds to the run's timeline. It is safe for concurrent use.
	Record(fixer.Event)
}

// Report is how a run ended, for the history.
type Report struct {
	// Status is a fixer.Status, or "stopped", "ignored" or "error".
	Status  string        `json:"status"`
	Message string        `json:"message,omitempty"`
	URL     string        `json:"url,omitempty"` // the PR or issue
	Commit  string        `json:"commit,omitempty"`
	Result  *fixer.Result `json:"result,omitempty"`
}

// StoppedError is the context's cause when a person ends a run.
type StoppedError struct{ By string }

func (e *StoppedError) Error() string { return "stopped by " + e.By }

// PauseError asks for the run to be handled again later, so that waiting for
// GitHub holds no worker.
type PauseError struct {
	Until  time.Time
	Reason string
}

func (e *PauseError) Error() string {
	return fmt.Sprintf("paused until %s: %s", e.Until.Format(time.RFC3339), e.Reason)
}
