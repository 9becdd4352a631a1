package task

import (
	"context"
	"slices"
	"strings"

	"poing/app/bot/text"
	"poing/app/github"
	"poing/fixer"
)

const (
	// redPrefix starts the name of a branch that repairs the default one.
	redPrefix = "poing/ci-"
	// maxSuspects is how far back the commit that broke the default branch is looked for.
	maxSuspects = 16
)

// branchTask is the repair of what the default branch's latest commits broke.
func (r *reader) branchTask(ctx context.Context) (t *Task, err error) {
	t = &Task{Head: r.req.Head, Branch: redPrefix + text.Short(r.req.Head), New: true, Failures: fixer.NewFailures}
	if t.Repository, err = r.gh.Repository(ctx); err != nil {
		return nil, err
	}
	name := t.Repository.DefaultBranch
	t.Title, t.URL, t.Background = "Repair the failing checks on "+name, t.Repository.URL+"/commit/"+t.Head, "CI fails on the default branch."
	if t.Rules, err = r.gh.BranchHead(ctx, name); err != nil {
		return nil, err
	} else if t.Rules != t.Head {
		return nil, Ignore("The branch has moved on from %s.", text.Short(t.Head))
	}
	pulls, err := r.gh.OpenPulls(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(pulls, func(p github.Pull) bool { return !p.FromFork() && strings.HasPrefix(p.Head.Name, redPrefix) }); i >= 0 {
		return nil, Ignore("A repair is already waiting in #%d.", pulls[i].Number)
	}
	ci, err := r.readCI(ctx, t.Head)
	if err == nil {
		err = ci.addAsBackground(t)
	}
	if err == nil {
		t.Suspects, err = r.suspects(ctx, t.Head)
	}
	if err != nil {
		return nil, err
	}
	t.History.MergeBase = t.Suspects[0].SHA
	return t, nil
}

// suspects lists the commits from the last one whose checks all passed, oldest first.
func (r *reader) suspects(ctx context.Context, head string) ([]github.Commit, error) {
	line, err := r.gh.FirstParents(ctx, head, maxSuspects+1)
	if err != nil {
		return nil, err
	} else if len(line) < 2 {
		return nil, Ignore("The branch has no earlier commit to compare with.")
	}
	for i := 1; i < len(line); i++ {
		ci, err := r.listCI(ctx, line[i].SHA)
		if err != nil {
			return nil, err
		}
		if allPassed(ci.checks) {
			line = line[:i+1]
		}
	}
	slices.Reverse(line)
	return line, nil
}
