// Package words is everything that Poing says on GitHub. It makes no call, and
// what people, tools and models wrote stays text in it.
package words

import (
	"poing/app/bot/branch"
	"poing/app/bot/task"
	"poing/fixer"
	"poing/webhook"
)

// Facts is what is known of a run so far.
type Facts struct {
	RunID   string
	Request webhook.Request
	Task    *task.Task
	branch.Delivery
	// Before is the merge that the run tried before this commit, if it did.
	Before *branch.Delivery
	// Untouched holds, by thread, why GitHub would not let it be answered or resolved.
	Untouched map[string]string
	Redact    func(string) string
}

// Diverted reports whether the commit went to a branch beside a protected one.
func (f Facts) Diverted() bool { return f.Pushed() && f.Outcome.Branch != f.Task.Branch }

// OnlyAnswers reports whether the run had questions, and nothing else, to deal with.
func (f Facts) OnlyAnswers() bool {
	r := f.Tested.Result
	for _, o := range r.Findings {
		if o.Outcome != fixer.WasAnswered {
			return false
		}
	}
	return len(r.Findings) > 0 && !f.Tested.Deliverable()
}
