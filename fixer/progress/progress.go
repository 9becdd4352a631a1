// Package progress reports the steps of a run as they happen.
package progress

import (
	"sync/atomic"
	"time"

	"poing/providers"
)

// Phase is a part of a run.
type Phase string

// The phases.
const (
	Installing Phase = "install"
	Baseline   Phase = "baseline"
	Asking     Phase = "model"
	LookingUp  Phase = "lookup"
	Editing    Phase = "edit"
	Verifying  Phase = "verify"
	Judging    Phase = "gate"
	Proving    Phase = "evidence"
	Delivering Phase = "github" // the caller's own steps
)

// Event reports progress. A step that takes time is reported when it starts
// and again, with Done and Elapsed, when it ends. All text is redacted.
type Event struct {
	Phase   Phase           `json:"phase"`
	Attempt int             `json:"attempt,omitempty"`
	Text    string          `json:"text"` // one line for a person
	Done    bool            `json:"done,omitempty"`
	Elapsed time.Duration   `json:"elapsed,omitempty"`
	Prompt  string          `json:"prompt,omitempty"` // what was added to the conversation
	Reply   string          `json:"reply,omitempty"`  // without the model's reasoning
	Diff    string          `json:"diff,omitempty"`
	Detail  string          `json:"detail,omitempty"`
	Usage   providers.Usage `json:"usage,omitzero"`
}

// Reporter passes on one run's events. It is safe for concurrent use, and the
// zero Reporter drops them.
type Reporter struct {
	Observe  func(Event)
	Redactor func(string) string
	// Attempts counts the model's drafts so far, and numbers the events.
	Attempts atomic.Int32
}

// Redact hides the secrets in text.
func (r *Reporter) Redact(text string) string {
	if r.Redactor == nil || text == "" {
		return text
	}
	return r.Redactor(text)
}

// Emit reports an event.
func (r *Reporter) Emit(e Event) {
	if r.Observe == nil {
		return
	}
	switch e.Phase {
	case Baseline, Installing: // they run beside the attempts
	case Asking, LookingUp:
		e.Attempt = int(r.Attempts.Load()) + 1
	default:
		e.Attempt = int(r.Attempts.Load())
	}
	for _, text := range []*string{&e.Text, &e.Prompt, &e.Reply, &e.Diff, &e.Detail} {
		*text = r.Redact(*text)
	}
	r.Observe(e)
}

// Begin reports the start of a step, and returns what reports its end.
func (r *Reporter) Begin(start Event) (end func(Event)) {
	r.Emit(start)
	at := time.Now()
	return func(e Event) {
		e.Phase, e.Done, e.Elapsed = start.Phase, true, time.Since(at)
		r.Emit(e)
	}
}
