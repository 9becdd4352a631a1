// Package branch is a run's side of git: it checks commits out, and brings a
// tested change to the task's branch without ever forcing it.
package branch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"poing/app/bot/checkpoint"
	"poing/app/bot/mark"
	"poing/app/bot/task"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/internal/tree"
	"poing/internal/workspace"
	"poing/webhook"
)

// Branch is the branch of one run's task.
type Branch struct {
	gh      *github.Client
	req     webhook.Request
	task    *task.Task
	journal checkpoint.Journal
	repo    *workspace.Repo
}

// Open makes no call. The caller closes the result.
func Open(cache *workspace.Cache, gh *github.Client, req webhook.Request, t *task.Task, journal checkpoint.Journal) (*Branch, error) {
	b := &Branch{gh: gh, req: req, task: t, journal: journal}
	var err error
	if b.repo, err = cache.Open(req.Repository(), b.remote(t.Repository)); err != nil {
		return nil, err
	}
	return b, nil
}

// Close lets the cache drop the repository.
func (b *Branch) Close() { b.repo.Close() }

func (b *Branch) remote(repository github.Repository) workspace.Remote {
	return workspace.Remote{URL: repository.CloneURL, Token: b.gh.Token, Expire: b.gh.DiscardToken}
}

// Rules returns the default branch's files. It fetches them if need be, and
// the other commits that the run is known to need in the same exchange.
func (b *Branch) Rules(ctx context.Context) (*workspace.Tree, error) {
	t := b.task
	if t.Rules == "" {
		return nil, task.Fail("The repository has no commit on its default branch yet.")
	}
	missing := slices.DeleteFunc([]string{t.Rules, t.History.MergeBase, t.Head}, func(sha string) bool { return sha == "" || b.repo.Has(sha) })
	if len(missing) > 0 {
		defer checkpoint.Step(b.journal, "Fetching "+b.req.Repository())()
		if err := b.repo.FetchAll(ctx, missing...); err != nil {
			return nil, err
		}
	}
	return b.repo.Tree(t.Rules)
}

// Changes returns what leads from one commit to another.
func (b *Branch) Changes(ctx context.Context, from, to string) ([]tree.Change, error) {
	if err := b.repo.FetchAll(ctx, from, to); err != nil {
		return nil, err
	}
	return b.repo.Changes(from, to)
}

// ChangedPaths lists all that differs between two fetched commits, with what Changes leaves out.
func (b *Branch) ChangedPaths(from, to string) ([]string, error) {
	return b.repo.ChangedPaths(from, to)
}

// Checkout is a commit on disk, and what it adds to its base.
type Checkout struct {
	*workspace.Checkout
	// MergeBase is empty if the branch has no base, or none was found. Work leads from there to the commit.
	MergeBase string
	Work      []tree.Change
	// Trusted is false for a fork's code, and for a model's or another bot's.
	Trusted bool
}

// CheckOut checks a commit of the branch out, ready for any merge into it. The caller closes the result.
func (b *Branch) CheckOut(ctx context.Context, head string, merge *workspace.Merge) (c Checkout, err error) {
	defer checkpoint.Step(b.journal, "Checking out "+text.Short(head))()
	t := b.task
	history, err := b.history(ctx, head)
	if err != nil {
		return c, err
	}
	if c.MergeBase = history.MergeBase; c.MergeBase != "" {
		if c.Work, err = b.Changes(ctx, c.MergeBase, head); err != nil {
			return c, err
		}
	}
	c.Trusted = head == t.Rules || t.Pull != nil && !t.Pull.FromFork() && !github.IsBot(t.Pull.Author) && byPeople(history)
	c.Checkout, err = b.checkOut(ctx, head, merge)
	return c, err
}

// CheckOutDefault checks the default branch out, as it stood when the run began. The caller closes the result.
func (b *Branch) CheckOutDefault(ctx context.Context) (*workspace.Checkout, error) {
	return b.checkOut(ctx, b.task.Rules, nil)
}

func (b *Branch) checkOut(ctx context.Context, sha string, merge *workspace.Merge) (*workspace.Checkout, error) {
	t, options := b.task, workspace.CheckoutOptions{Merge: merge}
	if t.Repository.Private && !b.onFork(t.Branch) { // the tests can print what they read
		options.Private = &workspace.PrivateSubmodules{DefaultBranch: t.Rules, Token: b.submoduleToken}
	}
	return b.repo.Checkout(ctx, sha, options)
}

// submoduleToken returns a token that reads one of the same owner's repositories.
func (b *Branch) submoduleToken(ctx context.Context, repository string) (string, error) {
	if owner, name, _ := strings.Cut(repository, "/"); strings.EqualFold(owner, b.req.Owner) {
		if sibling, err := b.gh.Sibling(ctx, name); err != nil {
			return "", err
		} else if sibling != nil {
			return sibling.Token(ctx)
		}
	}
	return "", fmt.Errorf("%s is not among the repositories of %s that Poing may read", repository, b.req.Owner)
}

// byPeople reports whether a branch is known to hold no model's edit.
func byPeople(history github.Comparison) bool {
	return history.Total > 0 && len(history.Commits) == history.Total &&
		!slices.ContainsFunc(history.Commits, func(c github.Commit) bool { return strings.Contains(c.Message, mark.RunTrailer) })
}

func (b *Branch) pullRef() string { return fmt.Sprintf("refs/pull/%d/head", b.req.Number) }

func (b *Branch) onFork(name string) bool {
	return b.task.OnPull && b.task.Pull.FromFork() && name == b.task.Branch
}

// Head asks git where the branch is now, and returns "" if it is gone.
func (b *Branch) Head(ctx context.Context) (string, error) { return b.headOf(ctx, b.task.Branch) }

func (b *Branch) headOf(ctx context.Context, name string) (string, error) {
	ref := "refs/heads/" + name
	if b.onFork(name) {
		ref = b.pullRef()
	}
	head, err := b.repo.Fetch(ctx, ref)
	if errors.Is(err, workspace.ErrNoRef) {
		return "", nil
	}
	return head, err
}
