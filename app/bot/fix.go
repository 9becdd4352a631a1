package bot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"poing/app/github"
	"poing/fixer"
	"poing/internal/workspace"
)

// maxRedos is how often the work follows a branch that keeps moving.
const maxRedos = 3

// tested is the fixer's result on one commit.
type tested struct {
	Head   string
	New    bool // the branch does not exist
	Redos  int
	Result *fixer.Result
	// At is the commit's time, so that making it again gives the same commit.
	At             time.Time
	ResolveThreads bool
	// Incomplete is set where the fixer could not do its job; only the usage counts.
	Incomplete bool
	// Pushes may have reached GitHub.
	Pushes []outcome
}

func (t *tested) deliverable() bool {
	return t != nil && !t.Incomplete && len(t.Result.Changes) > 0 && t.Result.Status != fixer.Failed
}

// outcome is where the tested change went.
type outcome struct {
	Commit, Branch string       // empty if nothing was pushed
	Pull           *github.Pull // that the run opened or updated
	// Obstacle says why there is no push or, after one, no pull request.
	Obstacle string
}

// fixAndPush has the findings fixed and pushes the change. If the branch moves
// meanwhile, the change is made again on top and tested again.
func (j *job) fixAndPush(ctx, lasting context.Context) (*outcome, error) {
	head, isNew := j.task.Head, j.task.New
	if j.tested != nil {
		head, isNew = j.tested.Head, j.tested.New
	}
	if err := j.open(j.task); err != nil {
		return nil, err
	}
	for {
		if j.tested == nil || j.tested.Incomplete || j.tested.Head != head {
			if err := j.fix(ctx, lasting, head, isNew); err != nil {
				return nil, err
			}
		}
		if !j.tested.deliverable() {
			return &outcome{}, nil
		}
		done, err := j.deliver(ctx, lasting)
		if !errors.Is(err, workspace.ErrMoved) {
			return done, err
		}
		if head, err = j.branchHead(ctx, j.task.Branch); err != nil {
			return nil, err
		}
		switch isNew = false; {
		case head == "":
			return &outcome{Obstacle: "the branch was deleted meanwhile"}, nil
		case head == j.tested.Head && j.tested.New:
			j.tested.New = false
		case head == j.tested.Head: // GitHub updates a fork's pull request a moment after the branch
			return nil, fmt.Errorf("pushing to %s: %w", j.task.Branch, workspace.ErrMoved)
		case j.tested.Redos == maxRedos:
			return &outcome{Obstacle: "the branch kept moving"}, nil
		}
	}
}

// fix runs the fixer on a commit, and saves what it tested.
func (j *job) fix(ctx, lasting context.Context, head string, isNew bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	settings, warnings, err := j.settings(ctx, j.task)
	if err != nil {
		return err
	}
	if j.TokensLeft == 0 {
		return cannot("This repository has used up its tokens for the day. Ask again tomorrow, or have the server's operator raise the budget.")
	} else if j.TokensLeft > 0 {
		settings.MaxTokens = min(settings.MaxTokens, j.TokensLeft)
	}
	work, err := j.prepare(ctx, head)
	if err != nil {
		return err
	}
	defer work.Checkout.Close()
	work.Config = settings
	if work.Request.Failures != j.task.Failures {
		warnings = append(warnings, "The pull request's merge base was not found, so checks that it broke were not looked for.")
	}
	next := &tested{Head: head, New: isNew, ResolveThreads: settings.ResolveThreads}
	if previous := j.tested; previous.deliverable() {
		work.Request.Redo, next.Redos = previous.Result, previous.Redos+1
	}
	next.Result, err = j.Fix(ctx, work)
	next.Result.Notes = append(next.Result.Notes, warnings...)
	next.At, next.Incomplete = time.Now().UTC().Truncate(time.Second), err != nil
	if err != nil && work.Request.Redo != nil {
		j.tested.Result.Usage = next.Result.Usage // the earlier change is still the one to hand over
	} else {
		j.tested = next
	}
	switch {
	case err == nil:
		return j.save(lasting, "tested", j.tested)
	case ctx.Err() != nil, errors.As(err, new(*github.LimitError)):
		return err
	}
	return cannot("%s", err)
}

func (j *job) observe(event fixer.Event) {
	j.Journal.Record(event)
	if doing := j.doing.after(event); doing != "" {
		j.status.progress(working(doing))
	}
}
