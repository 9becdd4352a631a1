package bot

import (
	"context"

	"poing/app/github"
)

// history says what a commit on the task's branch adds to its pull request's
// base. Where GitHub will not compare them, git looks for the merge base.
func (j *job) history(ctx context.Context, head string) (history github.Comparison, err error) {
	t := j.task
	if history = t.History; t.Pull == nil {
		return history, nil
	}
	if head != t.Head {
		history, err = j.gh.Compare(ctx, t.Pull.Base.Name, head)
	}
	if err != nil || history.MergeBase != "" {
		return history, err
	}
	base, err := j.repo.Fetch(ctx, "refs/heads/"+t.Pull.Base.Name)
	if err == nil {
		history.MergeBase, err = j.repo.Meet(ctx, []string{head, base}, nil)
	}
	return history, err
}

// holds reports whether a branch that is now at head holds a commit of this run's.
func (j *job) holds(ctx context.Context, head, commit string) (bool, error) {
	if head == "" || head == commit || head == j.tested.Head {
		return head == commit, nil
	}
	since, err := j.gh.Compare(ctx, commit, head)
	// No answer means that GitHub never got the commit only if it has answered before.
	if err == nil && since.MergeBase == "" && j.task.History.MergeBase == "" {
		since.MergeBase, err = j.repo.Meet(ctx, []string{head}, []string{commit, j.tested.Head})
	}
	return since.MergeBase == commit, err
}
