package bot

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"poing/app/bot/checkpoint"
	"poing/app/bot/task"
	"poing/app/github"
	"poing/fixer"
	"poing/webhook"
)

// Working with a token, and no queue: in a workflow or from a terminal.

const (
	directTries = 4
	// partingTime is how long an interrupted run may take to say so.
	partingTime = 5 * time.Second
)

// Do decides on a request and works it, and any that follow from it: it waits
// out pauses, tries again what may pass, and leaves no status comment unfinished.
// It returns the last run's report, and an error if a run could not be brought to an end.
func (b *Bot) Do(ctx context.Context, req webhook.Request, observe func(fixer.Event)) (Report, error) {
	defer b.reactions.Wait()
	decision, err := persist(ctx, b, observe, func() (Decision, error) { return b.Decide(ctx, req) })
	report := Report{Status: StatusIgnored, Message: decision.Reason}
	for i := 0; err == nil && i < len(decision.Next); i++ {
		report, err = b.Do(ctx, decision.Next[i], observe)
	}
	if err != nil || !decision.Taken {
		return report, err
	}
	if req.Action == webhook.Stop { // the run that is to stop finds the comment itself
		return Report{Status: StatusStopped, Message: "a run under way will push nothing"}, nil
	}
	run := Run{ID: strings.ToLower(rand.Text()[:12]), Request: req, Journal: &checkpoint.Memory{Observe: observe}}
	if report, err = persist(ctx, b, observe, func() (Report, error) { return b.Handle(ctx, run) }); err == nil {
		return report, nil
	}
	cause := err.Error()
	if ctx.Err() != nil {
		cause = "The run was interrupted."
	}
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	if err := b.GiveUp(parting, run, cause); err != nil {
		b.Log.Warn("the status comment was left unfinished", "error", err)
	}
	return report, err
}

// persist calls do until it succeeds, GitHub refuses it, or the tries run out. A pause is no try.
func persist[T any](ctx context.Context, b *Bot, observe func(fixer.Event), do func() (T, error)) (T, error) {
	return github.Retry(ctx, directTries, 400*time.Millisecond, func() (T, error) {
		for {
			value, err := do()
			pause, paused := errors.AsType[*PauseError](err)
			if !paused {
				return value, err
			}
			observe(fixer.Event{Phase: fixer.Delivering, Text: "Waiting " + time.Until(pause.Until).Round(time.Second).String() + ": " + b.Redact(pause.Reason)})
			if err := github.Sleep(ctx, time.Until(pause.Until)); err != nil {
				return value, err
			}
		}
	})
}

// findStop returns a [*StoppedError] if a writer has asked for a stop since the request.
func findStop(ctx context.Context, gh *github.Client, req webhook.Request, self github.Identity) error {
	if req.Number == 0 {
		return nil
	}
	comments, err := gh.Comments(ctx, req.Number, req.At)
	for _, c := range comments {
		command, _ := webhook.ParseCommand(c.Body, self.Slug())
		earlier := c.Created.Before(req.At) || req.Trigger == webhook.ByComment && c.ID < req.CommentID
		if command.Action != webhook.Stop || c.ByBot || earlier {
			continue
		}
		if writer, err := gh.CanWrite(ctx, c.Author); err != nil {
			return err
		} else if writer {
			return &StoppedError{By: c.Author}
		}
	}
	return err
}

// Findings returns the work that a request asks for, to be done in another
// tree, and a line about each thing that it skipped. It writes nothing to
// GitHub. A suggestion is applied by its line numbers, so it is kept only where
// atHead says that the tree's file is as the given commit has it.
func Findings(ctx context.Context, gh *github.Client, req webhook.Request, atHead func(commit, path string) bool) (work fixer.Request, notes []string, err error) {
	t, err := task.Read(ctx, gh, req)
	if err != nil {
		return work, nil, err
	}
	for i, f := range t.Findings {
		if f.Suggestion != nil && !atHead(t.Head, f.Path) {
			t.Findings[i].Suggestion = nil
		}
	}
	for _, s := range t.Skipped {
		notes = append(notes, "skipped "+s.Place+": "+s.Why.String())
	}
	return fixer.Request{Findings: t.Findings, Background: t.Background, Images: t.Images, Reproduce: !t.OnPull}, notes, nil
}
