package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// History is kept apart from the commits' files, in a repository with every
// commit and tree but no file's content. In one repository, git would tell the
// server that it has files which it lacks.

// inHistory fetches the history of some refs or commits, and calls do with their ids while it is there.
func (r *Repo) inHistory(ctx context.Context, names []string, do func(shas []string) error) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	shas, err := r.resolve(ctx, names...)
	if err != nil {
		return err
	}
	unlock, err := r.lock(ctx, historyLock)
	if err != nil {
		return err
	}
	defer unlock()
	r.touch()
	if slices.ContainsFunc(shas, func(sha string) bool { return !r.history.hasTip(sha) }) {
		if err := r.history.fetch(ctx, r.remote, slices.Compact(slices.Clone(shas)), noContent); err != nil {
			return fmt.Errorf("fetching the history: %w", err)
		}
	}
	if err = do(shas); exitCode(err) > 0 {
		r.history.verify(ctx)
	}
	return err
}

const noContent = "blob:none"

// MergeBase returns the best common ancestor of two commits, or "" if they have none.
func (r *Repo) MergeBase(ctx context.Context, a, b string) (base string, err error) {
	err = r.inHistory(ctx, []string{a, b}, func(shas []string) error {
		bases, err := r.history.mergeBases(ctx, shas)
		if len(bases) > 0 {
			base = bases[0]
		}
		return err
	})
	return base, err
}

// Contains reports whether head is a commit or descends from it. The remote need not know that commit.
func (r *Repo) Contains(ctx context.Context, head, sha string) (found bool, err error) {
	err = r.inHistory(ctx, []string{head}, func(shas []string) error {
		ancestors, err := r.history.git().run(ctx, "", "rev-list", shas[0])
		found = slices.Contains(strings.Fields(ancestors), sha)
		return err
	})
	return found, err
}

func (b bareRepo) mergeBases(ctx context.Context, shas []string) ([]string, error) {
	out, err := b.git().run(ctx, "", append([]string{"merge-base", "--all", "--octopus"}, shas...)...)
	if exitCode(err) == 1 {
		return nil, nil
	}
	return strings.Fields(out), err
}
