package bot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"poing/app/bot/task"
	"poing/app/github"
	"poing/config"
	"poing/webhook"
)

// Decision is what becomes of a request.
type Decision struct {
	// Taken says that it is to be worked, or, for a stop, obeyed. If not, Reason says why.
	Taken  bool
	Reason string
	// Next holds the requests that follow from a notice.
	Next []webhook.Request
}

// Decide decides on a request, in a few calls. It reacts to a command that is
// taken, and tells a person who may not ask so, once. It can be repeated; its
// errors are those of [Bot.Handle].
func (b *Bot) Decide(ctx context.Context, req webhook.Request) (d Decision, err error) {
	served, err := b.Serves(ctx, req.Owner)
	switch {
	case err != nil:
	case !served:
		d.Reason = "This server does not serve " + req.Owner + "; see --allow-owner."
	case req.Action == webhook.Notice:
		d.Reason = "The settings ask for nothing on " + req.Describe() + " here."
		d.Next, err = b.followUp(ctx, req)
	case req.Action == webhook.Merged:
		d.Reason = "A merge asks for nothing."
	case !req.Unattended(): // which a notice has decided on
		d.Reason, err = b.turnDown(ctx, req)
	}
	if errors.Is(err, github.ErrUninstalled) {
		d.Reason, err = "Poing cannot act here: "+err.Error()+".", nil
	}
	switch {
	case err != nil:
		return Decision{}, pauseAtLimit(err)
	case d.Reason == "":
		d.Taken = true
		b.reactions.Go(func() { b.react(context.WithoutCancel(ctx), req) })
	case !req.Unattended() && !req.Feedback: // most of those are nothing to Poing
		b.Log.Info("request not taken", "subject", req.Subject(), "sender", req.Sender, "reason", d.Reason)
	}
	return d, nil
}

// turnDown returns why a person's request is not taken, or "" if it is.
func (b *Bot) turnDown(ctx context.Context, req webhook.Request) (reason string, err error) {
	gh, noAccess := b.Connect(req), req.Sender+" has no write access."
	if req.CommentID != 0 && b.strangers.isFlooding(req) {
		return noAccess, nil
	}
	if req.Feedback {
		if meant, err := task.CarriesOn(ctx, gh, req); err != nil || !meant {
			return "It is not addressed to Poing.", err
		}
	}
	writer := req.Trigger == webhook.ByTerminal
	if !writer {
		if writer, err = gh.CanWrite(ctx, req.Sender); err != nil {
			return "", err
		}
	}
	// An issue template labels the issue in its author's name.
	unasked := req.Trigger == webhook.ByOpening || req.Trigger == webhook.ByLabel && !writer && strings.EqualFold(req.Sender, req.Author)
	switch {
	case writer && req.Action == webhook.Stop:
		return "", nil
	case !writer && req.Feedback:
		return noAccess, nil
	case !writer && !unasked:
		return noAccess, b.strangers.refuse(ctx, gh, req)
	}
	// Broken settings let a command through, so that its run says what is wrong.
	r, err := fetchRules(ctx, gh, req)
	switch settings := r.settings; {
	case err != nil:
		return "", err
	case !settings.Enabled:
		return switchedOff, nil
	case req.Feedback && !slices.Contains(settings.AutoFix, config.AutoFixOwn):
		return `auto_fix does not hold "own".`, nil
	case unasked && !settings.AutoWorkOnIssues:
		return "auto_work_on_issues is off.", nil
	case unasked && !writer && !req.Private && settings.AutoWorkAuthors != "anyone":
		return "The issue's author has no write access, so it waits for a label or a command.", nil
	}
	return "", nil
}

func (b *Bot) react(ctx context.Context, req webhook.Request) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var err error
	switch gh := b.Connect(req); req.Trigger {
	case webhook.ByComment:
		err = gh.ReactToComment(ctx, req.CommentID)
	case webhook.ByThreadComment:
		err = gh.ReactToThreadComment(ctx, req.CommentID)
	case webhook.ByReview:
		err = gh.ReactToReview(ctx, req.NodeID)
	case webhook.ByLabel, webhook.ByOpening:
		err = gh.ReactToIssue(ctx, req.Number)
	}
	if err != nil {
		b.Log.Warn("no reaction was added", "subject", req.Subject(), "error", err)
	}
}
