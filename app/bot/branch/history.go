package branch

import (
	"context"

	"poing/app/github"
)

// history says what a commit on the task's branch adds to its pull request's
// base. Where GitHub will not compare them, git looks for the merge base.
func (b *Branch) history(ctx context.Context, head string) (history github.Comparison, err error) {
	t := b.task
	if history = t.History; t.Pull == nil {
		return history, nil
	}
	if head != t.Head {
		history, err = b.gh.Compare(ctx, t.Pull.Base.Name, head)
	}
	if err != nil || history.MergeBase != "" {
		return history, err
	}
	base, err := b.repo.Fetch(ctx, "refs/heads/"+t.Pull.Base.Name)
	if err == nil {
		history.MergeBase, err = b.repo.MergeBase(ctx, head, base)
	}
	return history, err
}

// landed returns the earlier push of a tested change that is on its branch, if one is.
func (b *Branch) landed(ctx context.Context, t *Tested) (*Outcome, error) {
	for _, push := range t.Pushes {
		head, err := b.headOf(ctx, push.Branch)
		if err == nil && head == "" && b.task.OnPull && push.Branch == b.task.Branch { // merged and deleted since
			head, err = b.repo.Fetch(ctx, b.pullRef())
		}
		if err != nil {
			return nil, err
		}
		if there, err := b.holds(ctx, head, push.Commit, t.Head); err != nil {
			return nil, err
		} else if there {
			return &push, nil
		}
	}
	return nil, nil
}

// holds reports whether a branch that is now at head holds a commit that was made on parent.
func (b *Branch) holds(ctx context.Context, head, commit, parent string) (bool, error) {
	if head == "" || head == commit || head == parent {
		return head == commit, nil
	}
	since, err := b.gh.Compare(ctx, commit, head)
	if err == nil && since.MergeBase == "" {
		return b.repo.Contains(ctx, head, commit)
	}
	return since.MergeBase == commit, err
}
