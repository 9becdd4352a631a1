package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// ErrNoRef is a branch or other ref that the remote does not have.
var ErrNoRef = errors.New("no such branch")

const fetchTimeout = 20 * time.Minute

// Fetch brings one commit, without its history, and returns its id. It takes a
// commit id, a branch's name, a full ref or HEAD. A commit id that is cached
// already costs no network.
func (r *Repo) Fetch(ctx context.Context, refOrSHA string) (string, error) {
	shas, err := r.fetch(ctx, []string{refOrSHA})
	if err != nil {
		return "", err
	}
	return shas[0], nil
}

// FetchAll is like Fetch for several commits, which it brings in one exchange.
func (r *Repo) FetchAll(ctx context.Context, refsOrSHAs ...string) error {
	_, err := r.fetch(ctx, refsOrSHAs)
	return err
}

// Has reports whether a commit is cached.
func (r *Repo) Has(sha string) bool {
	_, err := r.commitAt(sha)
	return err == nil
}

func (r *Repo) fetch(ctx context.Context, names []string) (shas []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	if shas, err = r.resolve(ctx, names...); err == nil {
		err = r.download(ctx, shas)
	}
	switch {
	case err == nil || errors.Is(err, ErrNoRef):
		return shas, err
	case errors.Is(err, transport.ErrAuthorizationFailed) || errors.Is(err, transport.ErrRepositoryNotFound):
		return nil, fmt.Errorf("fetching with git, for which the token must be able to read the repository's contents: %w", err)
	}
	return nil, fmt.Errorf("fetching with git: %w", err)
}

// resolve turns names into commit ids, which alone are ever given to git.
func (r *Repo) resolve(ctx context.Context, names ...string) ([]string, error) {
	shas := make([]string, len(names))
	for i, name := range names {
		sha := name
		if !plumbing.IsHash(name) {
			ref := name
			if name != "HEAD" && !strings.HasPrefix(name, "refs/") {
				ref = "refs/heads/" + name
			}
			var err error
			if sha, err = r.remote.resolve(ctx, ref); err != nil {
				return nil, fmt.Errorf("looking up %s: %w", name, err)
			}
		}
		shas[i] = plumbing.NewHash(sha).String()
	}
	return shas, nil
}

// download stores those of some commits that are not cached.
func (r *Repo) download(ctx context.Context, shas []string) error {
	wants := func() []string { return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(shas))), r.Has) }
	if len(wants()) == 0 {
		return nil
	}
	unlock, err := r.lock(ctx, objectsLock)
	if err != nil {
		return err
	}
	defer unlock()
	// Whoever held the lock may have fetched them; and a fetch that finds damage drops those that were here.
	for range 2 {
		if missing := wants(); len(missing) > 0 && err == nil {
			err = r.store.fetchWhole(ctx, r.remote, missing)
		}
	}
	return err
}
