package bot

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"poing/app/github"
	"poing/config"
)

// Admit decides, in a few calls, whether a request is to be worked, or a stop
// obeyed. It reacts to one that is, and tells a person who may not ask so,
// once. It can be repeated; its errors are those of [Bot.Handle].
func (b *Bot) Admit(ctx context.Context, req Request) (bool, error) {
	reason, err := b.admit(ctx, req)
	if err == nil && reason != "" {
		b.Log.Info("request not taken", "subject", req.Subject(), "sender", req.Sender, "reason", reason)
	}
	return err == nil && reason == "", err
}

func (b *Bot) admit(ctx context.Context, req Request) (reason string, err error) {
	reason, err = b.turnDown(ctx, req)
	if errors.Is(err, github.ErrUninstalled) {
		return err.Error(), nil
	}
	if err == nil && reason == "" {
		b.reactions.Go(func() { b.react(context.WithoutCancel(ctx), req) })
	}
	return reason, pauseAtLimit(err)
}

// turnDown returns why a request is not taken, or "" if it is.
func (b *Bot) turnDown(ctx context.Context, req Request) (string, error) {
	if served, err := b.Serves(ctx, req.Owner); err != nil || !served {
		return "this server does not serve " + req.Owner + "; see --allow-owner", err
	}
	gh := b.Connect(req)
	var writer bool
	var settings config.Fix
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		if writer = req.Trigger == ByTerminal; !writer {
			writer, err = gh.CanWrite(gctx, req.Sender)
		}
		return err
	})
	g.Go(func() (err error) {
		settings, err = readSettings(gctx, gh)
		return err
	})
	if err := g.Wait(); err != nil {
		return "", err
	}
	// An issue template labels the issue in its author's name.
	unasked := req.Trigger == ByOpening || req.Trigger == ByLabel && !writer && strings.EqualFold(req.Sender, req.Author)
	switch {
	case writer && req.Action == Stop:
		return "", nil
	case !settings.Enabled:
		return switchedOff, nil
	case unasked && !settings.AutoWorkOnIssues:
		return "auto_work_on_issues is off", nil
	case unasked && !writer && !req.Private && settings.AutoWorkAuthors != "anyone":
		return "the issue's author has no write access, so it waits for a label or a command", nil
	case !unasked && !writer:
		return req.Sender + " has no write access", b.refuse(ctx, gh, req)
	}
	return "", nil
}

// readSettings reads poing.json without cloning the repository. A broken one
// gives the defaults here, so that a command is admitted and its run says what is wrong.
func readSettings(ctx context.Context, gh *github.Client) (config.Fix, error) {
	contents, errs := make([][]byte, len(config.Files)), make([]error, len(config.Files))
	var g errgroup.Group
	for i, path := range config.Files {
		g.Go(func() error {
			contents[i], errs[i] = gh.ReadFile(ctx, path)
			if errors.Is(errs[i], fs.ErrNotExist) || github.Refused(errs[i]) {
				return nil
			}
			return errs[i]
		})
	}
	if err := g.Wait(); err != nil {
		return config.Fix{}, err
	}
	if settings, _, err := config.Load(func(path string) ([]byte, error) {
		i := slices.Index(config.Files, path)
		return contents[i], errs[i]
	}); err == nil {
		return settings, nil
	}
	return config.Default(), nil
}

// maxRefusals is how many different people are told in one conversation.
const maxRefusals = 3

func (b *Bot) refuse(ctx context.Context, gh *github.Client, req Request) error {
	b.refusing.Lock() // two quick commands must not both find no answer
	defer b.refusing.Unlock()
	self, err := gh.Self(ctx)
	if err != nil {
		return err
	}
	markLine := markRefusal.line("to=" + strings.ToLower(req.Sender))
	comments, err := gh.Comments(ctx, req.Number, time.Time{})
	given := slices.DeleteFunc(comments, func(c github.Comment) bool { return !ours(c, self) || !markRefusal.on(c) })
	told := slices.ContainsFunc(given, func(c github.Comment) bool { return strings.HasPrefix(c.Body, markLine) })
	if err == nil && !told && len(given) < maxRefusals {
		_, err = gh.AddComment(ctx, req.Number, markLine+refusal(req))
	}
	return optional(err) // it may be locked or deleted by now
}

func (b *Bot) react(ctx context.Context, req Request) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var err error
	switch gh := b.Connect(req); req.Trigger {
	case ByComment:
		err = gh.ReactToComment(ctx, req.CommentID)
	case ByThreadComment:
		err = gh.ReactToThreadComment(ctx, req.CommentID)
	case ByReview:
		err = gh.ReactToReview(ctx, req.NodeID)
	case ByLabel, ByOpening:
		err = gh.ReactToIssue(ctx, req.Number)
	}
	if err != nil {
		b.Log.Warn("no reaction was added", "subject", req.Subject(), "error", err)
	}
}
