// Package bot is Poing on GitHub. It decides whether a request is taken
// (admit.go) and works it to its end (run.go), through packages that each own one part:
//
//	task        reads the findings, and decides whose words count
//	branch      checks commits out, and pushes
//	words       writes every text
//	post        puts the texts on GitHub, each once
//	convention  learns the repository's style
//	checkpoint  lets a run resume after a crash
package bot

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"poing/app/bot/checkpoint"
	"poing/app/bot/task"
	"poing/app/github"
	"poing/config"
	"poing/fixer"
	"poing/internal/workspace"
	"poing/providers"
	"poing/runners/recipe"
	"poing/webhook"
)

// Bot works requests. It is safe for concurrent use.
type Bot struct {
	// Connect returns the client for a request's repository.
	Connect func(webhook.Request) *github.Client
	// Serves reports whether the operator serves an owner's repositories.
	Serves func(ctx context.Context, owner string) (bool, error)
	Cache  *workspace.Cache
	// Fix runs the repair loop. An error says why it could not, and ends the
	// run; there is a result even then, for what was used.
	Fix func(context.Context, Work) (*fixer.Result, error)
	// Verify puts Work.Request.Work through the gate, with no model.
	Verify func(context.Context, Work) (*fixer.Verification, error)
	// Configure lays the operator's settings over a repository's.
	Configure func(*config.Fix)
	Redact    func(string) string
	Log       *slog.Logger
	// App is nil for a bot that works with a token. That one gets no deliveries
	// while it works, so before a push it looks for a writer's "/fix stop".
	App *github.App

	reactions sync.WaitGroup
	strangers strangers
	settings  settingsCache
}

// Work is what [Bot.Fix] and [Bot.Verify] are given.
type Work struct {
	Request     fixer.Request
	Checkout    *workspace.Checkout
	Config      config.Fix
	Repository  string
	Trusted     bool // false for a fork's code, and for a model's
	Journal     providers.Memo
	Observe     func(fixer.Event)
	FailedSteps []recipe.Step // of CI
	// CheckOutDefault checks the default branch out. It is nil if Checkout is that branch.
	CheckOutDefault func(context.Context) (*workspace.Checkout, error)
	// Aside starts a clean-up that the push need not wait for. The run does.
	Aside func(func())

	budget func() (Budget, error)
}

// Run is one request being worked. After a crash or a pause it is handled
// again with the same ID and the same Journal.
type Run struct {
	ID      string
	Request webhook.Request
	Journal Journal
	// Budget says what is left for the day, with all that any run has recorded
	// so far taken off. Nil is no limit.
	Budget func() (Budget, error)
}

// Journal is a run's durable memory.
type Journal = checkpoint.Journal

// Report is how a run ended, for the history.
type Report struct {
	// Status is a fixer.Status, or one of those below.
	Status       string              `json:"status"`
	Message      string              `json:"message,omitempty"`
	URL          string              `json:"url,omitempty"` // the PR or issue
	Commit       string              `json:"commit,omitempty"`
	Result       *fixer.Result       `json:"result,omitempty"`
	Verification *fixer.Verification `json:"verification,omitempty"`
	// Next holds the requests that follow from the run.
	Next []webhook.Request `json:"next,omitempty"`
}

// The statuses of a [Report] that are not the fixer's.
const (
	StatusStopped    = task.Stopped
	StatusIgnored    = task.Ignored
	StatusError      = task.Failed
	StatusAnswered   = task.Asked
	StatusHandedOver = "handed-over" // there is a change, but it was not pushed
	StatusVerified   = "verified"
	StatusRejected   = "rejected"
	StatusSettled    = "settled" // CI has confirmed an earlier run's commit
)

// StoppedError is the context's cause when a person ends a run.
type StoppedError struct{ By string }

func (e *StoppedError) Error() string { return "stopped by " + e.By }

// PauseError asks for the request to be taken up again later, so that waiting
// for GitHub or the model holds no worker.
type PauseError struct {
	Until  time.Time
	Reason string
}

func (e *PauseError) Error() string {
	return fmt.Sprintf("paused until %s: %s", e.Until.Format(time.RFC3339), e.Reason)
}
