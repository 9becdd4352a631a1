package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"poing/internal/prune"
)

const (
	// inUseFor covers the stretches of a run in which it holds no checkout.
	inUseFor    = 15 * time.Minute
	forgetAfter = 30 * 24 * time.Hour
)

// Prune repacks repositories that need it, and removes those unused for a
// month. Then it removes the least recently used until the cache holds at most
// maxBytes. It never removes one that is in use. Call it now and then.
func (c *Cache) Prune(ctx context.Context, maxBytes int64) error {
	dir, err := filepath.Abs(c.dir)
	if err != nil {
		return err
	}
	names, _ := fs.Glob(os.DirFS(dir), repoPrefix+"*") // it fails only on a bad pattern
	for _, name := range names {
		err = errors.Join(err, repoAt(filepath.Join(dir, name), c.trees).tidy(ctx))
	}
	policy := prune.Policy{MaxBytes: maxBytes, MaxAge: forgetAfter, Remove: func(dir string) error { return repoAt(dir, c.trees).evict(ctx) }}
	if err := errors.Join(err, policy.Apply(ctx, dir, repoPrefix+"*")); err != nil {
		return fmt.Errorf("pruning the cache: %w", err)
	}
	return nil
}

// tidy repacks what needs it, and drops the submodules and LFS files that no run asks for any more.
func (r *Repo) tidy(ctx context.Context) error {
	err := prune.Policy{MaxBytes: prune.AnySize, MaxAge: forgetAfter}.Apply(ctx, r.dir, submodulesDir+"/*", lfsDir+"/*")
	for lock, bare := range r.bareRepos() {
		if bare.needsRepack() {
			err = errors.Join(err, r.locked(ctx, lock, func() error { return bare.repack(ctx) }))
		}
	}
	submodules, _ := fs.Glob(os.DirFS(r.dir), submodulesDir+"/*")
	for _, name := range submodules {
		err = errors.Join(err, repoAt(filepath.Join(r.dir, name), r.store.trees).tidy(ctx))
	}
	return err
}

// bareRepos returns them by the names of their locks.
func (r *Repo) bareRepos() map[string]bareRepo {
	return map[string]bareRepo{objectsLock: r.store.bareRepo, historyLock: r.history}
}

// evict removes the idle checkouts, and all else too if no run needs it.
func (r *Repo) evict(ctx context.Context) error {
	folders, _ := os.ReadDir(filepath.Join(r.dir, treesDir))
	held := false
	for _, name := range folders {
		number, err := strconv.Atoi(name.Name())
		if err != nil {
			continue
		}
		folder, err := r.tryFolder(number)
		if folder != nil {
			err = folder.remove()
			folder.release()
		}
		if err != nil {
			return err
		}
		held = held || folder == nil
	}
	if held {
		return nil
	}
	return r.locked(ctx, objectsLock, func() error {
		info, err := os.Stat(r.dir)
		if err != nil || time.Since(info.ModTime()) < inUseFor {
			return err
		}
		err = errors.Join(r.store.remove(), r.locked(ctx, historyLock, r.history.remove))
		for _, name := range []string{submodulesDir, lfsDir, gaveUpFile} {
			err = errors.Join(err, os.RemoveAll(filepath.Join(r.dir, name)))
		}
		return err
	})
}
