package bot

import (
	"context"
	"slices"
	"strings"

	"poing/app/github"
	"poing/config"
	"poing/fixer"
	"poing/fixer/patch"
	"poing/internal/workspace"
)

// prepare checks a commit out and says what is to be done there.
func (j *job) prepare(ctx context.Context, head string) (Work, error) {
	defer j.step("Checking out " + short(head))()
	t := j.task
	request := fixer.Request{Background: t.Background, Failures: t.Failures, Destination: fixer.ToNewPR, Reproduce: !t.OnPull}
	self, err := j.gh.Self(ctx)
	if err != nil {
		return Work{}, err
	}
	if t.OnPull || t.Pull != nil && t.Pull.Author != self.Login {
		request.Destination = fixer.ToPersonsPR
	}
	if request.Rules, err = j.repo.Tree(t.Rules); err != nil {
		return Work{}, err
	}
	if request.Findings, err = j.findingsAt(ctx, head); err != nil {
		return Work{}, err
	}
	history, err := j.history(ctx, head)
	if err != nil {
		return Work{}, err
	}
	if mergeBase := history.MergeBase; mergeBase == "" {
		request.Failures = fixer.NoFailures
	} else {
		own, err := j.changes(ctx, mergeBase, head)
		if err != nil {
			return Work{}, err
		}
		request.Diff = patch.Diff(slices.DeleteFunc(own, tooLargeToShow))
		request.Revert = func(context.Context) ([]patch.Change, error) { return j.repo.Changes(head, mergeBase) }
	}
	checkout, err := j.repo.Checkout(ctx, head)
	return Work{
		Request: request, Checkout: checkout, Repository: j.Request.Repository(), Journal: j.Journal, Observe: j.observe,
		Trusted: head == t.Rules || t.Pull != nil && !t.Pull.FromFork() && byPeople(history),
	}, err
}

// byPeople reports whether a branch is known to hold no model's edit.
func byPeople(history github.Comparison) bool {
	return history.Complete && !slices.ContainsFunc(history.Messages, func(m string) bool { return strings.Contains(m, runTrailer) })
}

func tooLargeToShow(c patch.Change) bool {
	return max(len(c.Before.Content), len(c.After.Content)) > 1<<20
}

func (j *job) changes(ctx context.Context, from, to string) ([]patch.Change, error) {
	if err := j.repo.FetchAll(ctx, from, to); err != nil {
		return nil, err
	}
	return j.repo.Changes(from, to)
}

// findingsAt returns the findings with their lines as they stand in a newer
// commit. A suggestion for a file that has changed is left to the model.
func (j *job) findingsAt(ctx context.Context, head string) ([]fixer.Finding, error) {
	findings := slices.Clone(j.task.Findings)
	if head == j.task.Head {
		return findings, nil
	}
	changes, err := j.changes(ctx, j.task.Head, head)
	for i := range findings {
		f := &findings[i]
		if c := first(changes, func(c patch.Change) bool { return c.Path == f.Path }); c != nil && f.Line > 0 {
			f.Suggestion, f.StartLine, f.Line = nil, 0, patch.MoveLine(c.Before.Content, c.After.Content, f.Line)
		}
	}
	return findings, err
}

// settings reads poing.json from the default branch, never from the work in hand.
func (j *job) settings(ctx context.Context, t *task) (settings config.Fix, warnings []string, err error) {
	if t.Rules == "" {
		return settings, nil, cannot("The repository has no commit on its default branch yet.")
	}
	rules, err := j.rules(ctx, t)
	if err != nil {
		return settings, nil, err
	}
	if settings, warnings, err = config.Load(rules.ReadFile); err != nil {
		return settings, nil, cannot("%s\n\nMend the file on %s and ask again.", err, t.Repository.DefaultBranch)
	}
	if !settings.Enabled {
		return settings, nil, ignored("%s.", switchedOff)
	}
	j.Configure(&settings)
	return settings, warnings, nil
}

// rules returns the default branch's files. It fetches them if need be, and
// the other commits that the run is known to need in the same exchange.
func (j *job) rules(ctx context.Context, t *task) (*workspace.Tree, error) {
	if err := j.open(t); err != nil {
		return nil, err
	}
	missing := slices.DeleteFunc([]string{t.Rules, t.History.MergeBase, t.Head}, func(sha string) bool { return sha == "" || j.repo.Has(sha) })
	if len(missing) > 0 {
		defer j.step("Fetching " + j.Request.Repository())()
		if err := j.repo.FetchAll(ctx, missing...); err != nil {
			return nil, err
		}
	}
	return j.repo.Tree(t.Rules)
}

func (j *job) open(t *task) (err error) {
	if j.repo == nil {
		j.repo, err = j.Cache.Open(j.Request.Repository(), j.remote(t.Repository))
	}
	return err
}

func (j *job) remote(repository github.Repository) workspace.Remote {
	return workspace.Remote{URL: repository.CloneURL, Token: j.gh.Token, Expire: j.gh.DiscardToken}
}
