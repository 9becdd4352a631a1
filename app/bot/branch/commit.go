package branch

import (
	"context"

	"poing/app/bot/checkpoint"
	"poing/app/github"
	"poing/internal/workspace"
)

// commit is one tree and message, as git made it and, where it can, as GitHub signed it.
type commit struct{ plain, signed string }

// maxSigned is the most files that are sent through the API.
const maxSigned = 300

// commit makes the commit from the tested bytes. An App's is signed unasked:
// where only the base demands that, an unsigned push succeeds and cannot be merged.
func (b *Branch) commit(ctx context.Context, p Push) (c commit, err error) {
	self, err := b.gh.Self(ctx)
	if err != nil {
		return c, err
	}
	if _, err := b.repo.Fetch(ctx, p.Head); err != nil { // the run may have begun on another machine
		return c, err
	}
	author, parents := workspace.Author{Name: self.Login, Email: self.Email, When: p.At}, []string{p.Head}
	var made workspace.Commit
	if p.Merge == nil {
		made, err = b.repo.Commit(p.Head, p.Result.Changes, author, p.Message)
	} else {
		parents = append(parents, p.Merge.SHA)
		made, err = b.repo.CommitMerge(ctx, p.Head, p.Merge.SHA, p.Result.Changes, author, p.Message)
	}
	if c.plain = made.SHA; err != nil || !github.IsBot(self.Login) || b.onFork(b.task.Branch) || len(p.Result.Changes) > maxSigned {
		return c, err
	}
	c.signed, err = checkpoint.Remember(ctx, p.Journal, "signed/"+made.SHA, func() (string, error) {
		parent, err := b.repo.Tree(p.Head)
		if err != nil {
			return "", err
		}
		stored, err := b.repo.Stored(ctx, p.Head, p.Result.Changes)
		if err != nil && p.Merge != nil && ctx.Err() == nil { // as in KeepPatch; git can still push it
			return "", nil
		} else if err != nil {
			return "", err
		}
		sha, err := b.gh.SignCommit(ctx, github.NewCommit{
			Parents: parents, ParentTree: parent.ID(), Changes: stored, Tree: made.Tree, Message: p.Message,
		})
		return sha, github.Optional(err)
	})
	return c, err
}

// moveBranch does through the API what a push does. The API would also move a
// branch that was rewound, so the head is read first.
func (b *Branch) moveBranch(ctx context.Context, name, sha, expected string) error {
	inPlace := func() error {
		head, err := b.gh.BranchHead(ctx, name)
		if err == nil && head != expected {
			return workspace.ErrMoved
		}
		return err
	}
	if err := inPlace(); err != nil {
		return err
	}
	err := b.gh.MoveBranch(ctx, name, sha, expected == "")
	if github.Refused(err) {
		if err := inPlace(); err != nil {
			return err
		}
	}
	return err
}
