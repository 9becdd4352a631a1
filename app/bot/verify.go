package bot

import (
	"context"
	"slices"

	"poing/app/bot/checkpoint"
	"poing/app/bot/task"
	"poing/app/bot/words"
	"poing/app/github"
	"poing/fixer"
	"poing/internal/tree"
	"poing/runners"
)

// verify puts a pull request through the gate, and shows the result on its head.
func (h *handling) verify(ctx, lasting context.Context) (err error) {
	t := h.facts.Task
	h.verified, err = checkpoint.Remember(lasting, h.Journal, "verified", func() (*fixer.Verification, error) {
		r, err := h.rules(ctx)
		if err != nil {
			return nil, err
		}
		return h.verifyCommit(ctx, t.Head, r)
	})
	if err != nil {
		return err
	}
	return h.post.CheckRun(lasting, words.VerifyCheckRun(h.verified, t.Head))
}

// verifyCommit puts what a commit adds to the task's base through the gate.
func (h *handling) verifyCommit(ctx context.Context, sha string, r rules) (*fixer.Verification, error) {
	p, err := h.checkOut(ctx, sha, r, nil)
	if err != nil {
		return nil, err
	}
	defer p.Checkout.Close()
	if p.base == "" {
		return nil, task.Fail("The pull request's merge base was not found, so there is nothing to compare it with.")
	}
	changed, err := h.branch.ChangedPaths(p.base, sha)
	if err != nil {
		return nil, err
	}
	v, err := h.Verify(ctx, p.Work)
	if err != nil {
		return nil, h.explain(ctx, err)
	}
	v.NoteLeftOut(tree.Besides(changed, p.Request.Work))
	v.Notes = slices.Concat(h.facts.Task.Notes, v.Notes, p.notes)
	return v, nil
}

// bisect finds the commit that broke the default branch, by running the checks.
// The fixer has seen them pass on the first suspect and fail on the last. It
// returns nil if it cannot tell; the repair is worth having without.
func (h *handling) bisect(ctx context.Context, r rules) *github.Commit {
	suspects := h.facts.Task.Suspects
	if len(suspects) == 0 {
		return nil
	}
	good, bad := 0, len(suspects)-1
	for bad-good > 1 {
		middle := (good + bad) / 2
		v, err := h.verifyCommit(ctx, suspects[middle].SHA, r)
		if err != nil {
			h.post.Log.Warn("the commit that broke the branch was not found", "error", err)
			return nil
		}
		if slices.ContainsFunc(v.Checks, gotWorse) {
			bad = middle
		} else {
			good = middle
		}
	}
	return &suspects[bad]
}

func gotWorse(c fixer.CheckReport) bool {
	return c.After != nil && (c.After.Failed > c.Before.Failed || c.After.Status == runners.Failed && c.Before.Status != runners.Failed)
}
