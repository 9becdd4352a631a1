package bot

import (
	"context"
	"errors"

	"poing/app/bot/checkpoint"
	"poing/app/bot/mark"
	"poing/app/bot/task"
	"poing/app/bot/text"
	"poing/app/bot/words"
	"poing/app/github"
	"poing/fixer"
	"poing/webhook"
)

// finish writes the status comment for the last time. The zero ending is that of a run that went all the way.
func (h *handling) finish(ctx context.Context, end task.Ending) (Report, error) {
	report := h.report(end)
	comment, ok := h.lastWords(end)
	if !ok {
		return report, nil
	}
	err := h.post.Attach(ctx, comment.Attachments)
	if err == nil && h.Request.Action == webhook.Verify && h.Request.Unattended() {
		err = h.status.Reuse(mark.Verify)
	}
	if err == nil {
		err = h.status.Finish(comment.Text)
	}
	if github.Refused(err) {
		h.post.Log.Warn("the result could not be posted", "error", err)
		report.Message += " (the result could not be posted: " + err.Error() + ")"
		return report, nil
	}
	return report, err
}

// lastWords reports false for a run that ends in silence.
func (h *handling) lastWords(end task.Ending) (words.Comment, bool) {
	switch req := h.Request; {
	case h.help != "":
		return words.Comment{Text: h.help}, true
	case h.verified != nil:
		return words.Comment{Text: words.VerifiedCommit(h.verified, h.facts.Task.Head)}, true
	case req.Action == webhook.Verify && req.Unattended() && end.Status == StatusError: // an earlier commit's verdict must not stand for this one
	case req.Trigger == webhook.ByTerminal && h.facts.Task == nil, // a mistyped number is nobody else's business
		req.Number == 0, req.Unattended() && (!h.story().Tested.Deliverable() || end.Status == StatusIgnored):
		return words.Comment{}, false
	}
	return words.Last(h.story(), end), true
}

func (h *handling) report(end task.Ending) Report {
	f := h.story()
	report := Report{Status: end.Status, Message: end.Cause, Verification: h.verified, Next: lookAtCI(f)}
	if f.Task != nil {
		report.URL = f.Task.URL
	}
	if f.Tested != nil {
		report.Result = f.Tested.Result
	}
	if f.Outcome != nil {
		if report.Commit = f.Outcome.Commit; f.Outcome.Pull != nil {
			report.URL = f.Outcome.Pull.URL
		}
	}
	if report.Commit == "" && f.Before != nil {
		report.Commit = f.Before.Outcome.Commit
	}
	switch {
	case end.Status != "":
	case h.help != "":
		report.Status, report.Message = StatusAnswered, "Listed the commands and settings."
	case h.Request.Action == webhook.Settle:
		report.Status, report.Message = StatusSettled, "CI passed on "+text.Short(f.Task.Head)+", which settles what was left to it."
	case h.verified != nil && h.verified.OK:
		report.Status, report.Message = StatusVerified, words.VerificationTitle(h.verified)+"."
	case h.verified != nil:
		report.Status, report.Message = StatusRejected, words.VerificationTitle(h.verified)+"."
	case f.Tested.Deliverable() && !f.Pushed():
		report.Status, report.Message = StatusHandedOver, words.Headline(f)
	case f.Before != nil && !f.Before.Pushed() && report.Result.Status != fixer.Failed:
		report.Status, report.Message = string(fixer.Partial), words.Headline(f)+" The merge conflicts remain."
	case f.OnlyAnswers():
		report.Status, report.Message = StatusAnswered, words.Headline(f)
	default:
		report.Status, report.Message = string(report.Result.Status), words.Headline(f)
	}
	return report
}

// GiveUp ends a run that cannot be finished, and tells the person who asked.
func (b *Bot) GiveUp(ctx context.Context, run Run, cause string) error {
	h, err := b.begin(ctx, run)
	defer h.close()
	var report *Report
	if err := errors.Join(err, checkpoint.Load(ctx, run.Journal, "report", &report)); err != nil || report != nil {
		return err
	}
	if _, err := h.finish(ctx, task.Ending{Status: StatusError, Cause: b.Redact(cause)}); !errors.Is(err, github.ErrUninstalled) {
		return pauseAtLimit(err)
	}
	return nil
}
