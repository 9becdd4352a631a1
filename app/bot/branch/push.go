package branch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"poing/app/bot/checkpoint"
	"poing/app/github"
	"poing/internal/workspace"
)

// Push is a tested change on its way to the branch.
type Push struct {
	*Tested
	Message string
	// Beside names the branch to use if the task's is protected.
	Beside string
	// Journal keeps Tested under "tested".
	Journal checkpoint.Journal
	// Stopped returns [context.Canceled] if a person has ended the run. It is
	// asked just before the branch is moved.
	Stopped func() error
}

// Push pushes a tested change, or says what is in the way. It returns
// [workspace.ErrMoved] if the change has to be made again.
func (b *Branch) Push(ctx context.Context, p Push) (*Outcome, error) {
	defer checkpoint.Step(b.journal, "Pushing to "+b.task.Branch)()
	return github.Retry(ctx, checkpoint.WriteTries, 100*time.Millisecond, func() (*Outcome, error) {
		done, err := b.tryPush(ctx, p)
		if errors.Is(err, workspace.ErrMoved) {
			err = backoff.Permanent(err)
		}
		return done, err
	})
}

func (b *Branch) tryPush(ctx context.Context, p Push) (*Outcome, error) {
	if done, err := b.landed(ctx, p.Tested); done != nil || err != nil {
		return done, err
	}
	if obstacle, err := b.obstacle(ctx); err != nil {
		return nil, err
	} else if obstacle != "" {
		return &Outcome{Obstacle: obstacle}, nil
	}
	done, err := b.pushOrDivert(ctx, p)
	if errors.Is(err, workspace.ErrMoved) {
		// What moved the branch may be an earlier try that GitHub was slow to apply.
		if done, err := b.landed(ctx, p.Tested); done != nil || err != nil {
			return done, err
		}
	}
	if err != nil {
		return nil, err
	}
	return done, nil
}

// obstacle looks once more at the PR or issue, and says why nothing is to be pushed.
func (b *Branch) obstacle(ctx context.Context) (string, error) {
	if !b.task.OnPull && b.req.Number != 0 {
		issue, err := b.gh.Issue(ctx, b.req.Number)
		if err != nil || !issue.Open {
			return "the issue was closed meanwhile", err
		}
	}
	if b.task.Pull == nil {
		return "", nil
	}
	pull, err := b.gh.Pull(ctx, b.task.Pull.Number)
	switch {
	case err != nil:
		return "", err
	case !pull.Open:
		return "the pull request was " + pull.State() + " meanwhile", nil
	case pull.Head.Repository.CloneURL == "":
		return "the fork was deleted", nil
	case pull.FromFork() && !pull.MaintainersCanEdit:
		return "the fork does not allow edits by maintainers", nil
	}
	return "", nil
}

// pushOrDivert pushes to the task's branch or, if that is protected, to a
// branch from which a pull request can be made against it.
func (b *Branch) pushOrDivert(ctx context.Context, p Push) (*Outcome, error) {
	c, err := b.commit(ctx, p)
	if err != nil {
		return nil, err
	}
	done, err := b.pushTo(ctx, p, c, b.task.Branch)
	if protects(refusalIn(err)) && !p.New && !b.onFork(b.task.Branch) {
		done, err = b.pushTo(ctx, p, c, p.Beside)
	}
	switch refusal := refusalIn(err); {
	case refusal == "":
		return done, err
	case strings.Contains(refusal, "due to timeout"): // GitHub's look for workflow files; see cli/cli#13635
		return nil, fmt.Errorf("pushing to %s: %s", b.task.Branch, refusal)
	default:
		return &Outcome{Obstacle: "GitHub refused the push: " + refusal}, nil
	}
}

// pushTo moves a branch to the signed commit if there is one and GitHub takes it, and else pushes with git.
func (b *Branch) pushTo(ctx context.Context, p Push, c commit, name string) (*Outcome, error) {
	expected := p.Head
	if p.New || name != b.task.Branch {
		expected = ""
	}
	if c.signed != "" {
		done, err := p.announce(ctx, c.signed, name)
		if err == nil {
			err = b.moveBranch(ctx, name, c.signed, expected)
		}
		if !github.Refused(err) || protects(refusalIn(err)) {
			return done, err
		}
	}
	repository := b.task.Repository
	if b.onFork(name) {
		repository = b.task.Pull.Head.Repository
	}
	done, err := p.announce(ctx, c.plain, name)
	if err != nil {
		return nil, err
	}
	return done, b.repo.Push(ctx, b.remote(repository), name, c.plain, expected)
}

// announce notes a push before it is made. A stop that comes later is too late.
func (p Push) announce(ctx context.Context, sha, name string) (*Outcome, error) {
	done := Outcome{Commit: sha, Branch: name}
	if !slices.Contains(p.Pushes, done) {
		p.Pushes = append(p.Pushes, done)
	}
	if err := checkpoint.Save(ctx, p.Journal, "tested", p.Tested); err != nil {
		return nil, err
	}
	return &done, p.Stopped()
}

// refusalIn returns GitHub's words if it turned a push down.
func refusalIn(err error) string {
	if refused, ok := errors.AsType[*workspace.RefusedError](err); ok {
		return refused.Message
	}
	if refused, ok := errors.AsType[*github.Error](err); ok && github.Refused(err) {
		return refused.Message
	}
	return ""
}

// protects reports whether a refusal is about the branch and not about the
// commit, which no other branch would take either.
func protects(refusal string) bool {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(refusal), word) })
	}
	return says("protected", "gh006", "gh013", "rule violations", "through a pull request") && !says("push protection", "secret detected")
}
