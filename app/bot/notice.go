package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"poing/app/bot/task"
	"poing/app/github"
	"poing/config"
	"poing/webhook"
)

// notice is news of a commit, with what it takes to decide what follows from it.
type notice struct {
	webhook.Request
	gh       *github.Client
	self     github.Identity
	settings config.Fix
	writers  map[string]bool
}

// followUp returns the runs that the repository's settings start on a notice.
func (b *Bot) followUp(ctx context.Context, req webhook.Request) ([]webhook.Request, error) {
	n := notice{Request: req, gh: b.Connect(req), writers: map[string]bool{}}
	defaultHead, err := n.gh.BranchHead(ctx, req.DefaultBranch)
	if err != nil {
		return nil, github.Optional(err)
	}
	r, err := b.settings.get(ctx, n.gh, req, defaultHead)
	if n.settings = r.settings; err != nil || r.broken != nil || !r.settings.Enabled {
		return nil, err
	}
	if n.self, err = n.gh.Self(ctx); err != nil {
		return nil, err
	}
	var next []webhook.Request
	switch {
	case req.Trigger == webhook.ByCI && req.Head == defaultHead:
		if n.Branch = req.DefaultBranch; !n.NoFailure && n.fixes(config.AutoFixDefaultBranch) {
			next = append(next, n.next(webhook.FixBranch, webhook.ByCI, github.Pull{Head: github.Branch{SHA: req.Head}}))
		}
	case req.Trigger == webhook.ByCI:
		next, err = n.afterCI(ctx)
	case req.Number != 0:
		next, err = n.afterPushToPull(ctx)
	case n.fixes(config.AutoFixConflicts):
		next, err = n.afterPushToBase(ctx)
	}
	return next, github.Optional(err)
}

func (n notice) fixes(kinds ...string) bool {
	return slices.ContainsFunc(kinds, func(kind string) bool { return slices.Contains(n.settings.AutoFix, kind) })
}

// next makes a request whose identity lets it run once for each head.
func (n notice) next(action webhook.Action, trigger webhook.Trigger, pull github.Pull) webhook.Request {
	req := n.Request
	req.Action, req.Trigger, req.Number, req.Head, req.Title, req.Author = action, trigger, pull.Number, pull.Head.SHA, pull.Title, pull.Author
	req.Identity = fmt.Sprintf("%s/%s/%s", req.Subject(), trigger, req.Head)
	return req
}

func (n notice) isWriter(ctx context.Context, login string) (writer bool, err error) {
	writer, known := n.writers[login]
	if !known && login != "" && !github.IsBot(login) {
		writer, err = n.gh.CanWrite(ctx, login)
		n.writers[login] = writer
	}
	return writer, err
}

// afterCI follows up on the pull requests whose head CI has reported on.
func (n notice) afterCI(ctx context.Context) (next []webhook.Request, err error) {
	var verdict task.Verdict
	if n.OwnCommit {
		if verdict, err = task.ReadVerdict(ctx, n.gh, n.self, n.Head); err != nil {
			return nil, err
		}
	}
	n.NoFailure = n.NoFailure && !verdict.Failed
	// Where CI cannot be read, the run only says so.
	settles := len(verdict.Tests) > 0 || verdict.Lacks != "" && n.NoFailure
	if !settles && (n.NoFailure || !n.fixes(config.AutoFixOwn, config.AutoFixCI, config.AutoFixDependencies)) {
		return nil, nil
	}
	carriesOn := verdict.Awaited() && n.fixes(config.AutoFixOwn)
	pulls, err := n.gh.OpenPulls(ctx)
	for _, pull := range pulls {
		var take bool
		switch {
		case pull.Head.SHA != n.Head:
		case settles:
			next = append(next, n.settlement(pull, verdict))
		case task.IsOwn(pull, n.self):
			take = n.fixes(config.AutoFixOwn)
		case task.IsUpdate(pull):
			take = n.fixes(config.AutoFixDependencies) || carriesOn
		case n.fixes(config.AutoFixCI) || carriesOn:
			if take, err = n.isWriter(ctx, pull.Author); err != nil {
				return nil, err
			}
		}
		if take {
			next = append(next, n.next(webhook.FixPR, webhook.ByCI, pull))
		}
	}
	return next, err
}

// settlement runs once for each state of CI, since more of it may start before it does.
func (n notice) settlement(pull github.Pull, verdict task.Verdict) webhook.Request {
	req := n.next(webhook.Settle, webhook.ByCI, pull)
	req.NoFailure, req.Identity = true, fmt.Sprint(req.Identity, "/settle/", verdict.State)
	return req
}

// afterPushToPull verifies a pull request's new head, and looks for a conflict.
func (n notice) afterPushToPull(ctx context.Context) (next []webhook.Request, err error) {
	// Poing's own pushes were tested, and carry their check run.
	verify := n.settings.VerifyPullRequests && (!github.IsBot(n.Sender) || !strings.EqualFold(n.Sender, n.self.Login))
	if !verify && !n.fixes(config.AutoFixConflicts) {
		return nil, nil
	}
	pull, err := n.gh.Pull(ctx, n.Number)
	if err != nil || !pull.Open || pull.Head.SHA != n.Head {
		return nil, err
	}
	writer, err := n.isWriter(ctx, pull.Author)
	if err != nil {
		return nil, err
	}
	// An App can push a branch only where it is installed.
	if verify && (writer || github.IsBot(pull.Author) && !pull.FromFork()) {
		next = append(next, n.next(webhook.Verify, webhook.ByPush, pull))
	}
	switch {
	case !writer || !n.fixes(config.AutoFixConflicts):
	case pull.Mergeable == nil:
		err = n.awaitMergeability()
	case !*pull.Mergeable:
		next = append(next, n.next(webhook.FixPR, webhook.ByConflict, pull))
	}
	return next, err
}

// maxConflicts is how many pull requests one push to their base sets Poing to work on.
const maxConflicts = 20

// afterPushToBase finds the writers' pull requests that conflict with a branch now.
func (n notice) afterPushToBase(ctx context.Context) (next []webhook.Request, err error) {
	pulls, pending, err := n.gh.Conflicting(ctx, n.Branch)
	if err == nil && pending {
		err = n.awaitMergeability()
	}
	for i := 0; err == nil && i < len(pulls) && len(next) < maxConflicts; i++ {
		var writer bool
		if writer, err = n.isWriter(ctx, pulls[i].Author); writer {
			next = append(next, n.next(webhook.FixPR, webhook.ByConflict, pulls[i]))
		}
	}
	return next, err
}

// awaitMergeability pauses while GitHub works out what merges, which no event reports, for up to two minutes.
func (n notice) awaitMergeability() error {
	if waited := time.Since(n.At); waited < 2*time.Minute {
		return &PauseError{Until: time.Now().Add(max(waited, 2*time.Second)), Reason: "GitHub is looking for merge conflicts"}
	}
	return nil
}
