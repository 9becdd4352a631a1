package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	// inUseFor covers the stretches of a run in which it holds no checkout.
	inUseFor    = 15 * time.Minute
	forgetAfter = 30 * 24 * time.Hour
	// A repack keeps the commits that were used lately, and some more as bases.
	keepTipsFor = 24 * time.Hour
	keepTips    = 8
	repackAt    = 2000 // loose objects
)

// Prune repacks repositories that need it, and removes those unused for a
// month. Then it removes the least recently used until the cache holds at most
// maxBytes. It never removes one that is in use. Call it now and then.
func (c *Cache) Prune(ctx context.Context, maxBytes int64) error {
	names, err := os.ReadDir(c.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	errs := []error{err}
	type cached struct {
		*Repo
		used time.Time
		size int64
	}
	var repos []cached
	var total int64
	for _, name := range names {
		if !strings.HasPrefix(name.Name(), repoPrefix) {
			continue
		}
		dir, err := filepath.Abs(filepath.Join(c.dir, name.Name()))
		if err != nil {
			return err
		}
		r := c.repoAt(dir)
		if loose, _ := filepath.Glob(filepath.Join(r.store.dir, "objects", "??", "*")); len(loose) >= repackAt {
			errs = append(errs, r.repack(ctx))
			r.Close()
		}
		size := folderSize(dir)
		repos, total = append(repos, cached{r, r.lastUsed(), size}), total+size
	}
	slices.SortFunc(repos, func(a, b cached) int { return a.used.Compare(b.used) })
	for _, r := range repos {
		if r.size > 0 && (total > maxBytes || time.Since(r.used) > forgetAfter) {
			errs = append(errs, r.evict(ctx))
			total -= r.size - folderSize(r.dir)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("pruning the cache: %w", err)
	}
	return nil
}

func (r *Repo) lastUsed() time.Time {
	info, err := os.Stat(filepath.Join(r.dir, "locks"))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func folderSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			if info, err := d.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil // files come and go meanwhile
	})
	return size
}

// evict removes the idle checkouts, and the objects too if no run needs them.
func (r *Repo) evict(ctx context.Context) error {
	folders, _ := os.ReadDir(filepath.Join(r.dir, "trees"))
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
	unlock, err := r.lockObjects(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if held || time.Since(r.lastUsed()) < inUseFor {
		return nil
	}
	return r.store.remove()
}

// repack puts the objects of the commits worth keeping into one pack, and drops the rest.
func (r *Repo) repack(ctx context.Context) error {
	unlock, err := r.lockObjects(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	ids := map[plumbing.Hash]bool{}
	var previous plumbing.Hash
	for i, tip := range r.store.tips() {
		if i >= keepTips && time.Since(tip.used) > keepTipsFor {
			if err := os.Remove(filepath.Join(r.store.tipsDir(), tip.id.String())); err != nil {
				return err
			}
			continue
		}
		commit, err := r.store.commit(tip.id)
		if err == nil {
			err = r.collect(ids, previous, commit)
		}
		if errors.Is(err, ErrUnsupported) {
			err = os.Remove(filepath.Join(r.store.tipsDir(), tip.id.String()))
		} else if err == nil {
			previous = commit.TreeHash
		}
		if err != nil {
			return err
		}
	}
	loose, _ := filepath.Glob(filepath.Join(r.store.dir, "objects", "??"))
	packs, _ := filepath.Glob(filepath.Join(r.store.packDir(), "*"))
	if len(ids) > 0 {
		w, err := r.store.storage().PackfileWriter()
		if err != nil {
			return err
		}
		name, err := r.writePack(w, ids)
		if err := errors.Join(err, w.Close()); err != nil {
			return err
		}
		packs = slices.DeleteFunc(packs, func(path string) bool { return strings.Contains(path, name.String()) })
	}
	slices.Reverse(packs) // a pack goes before its index, which readers then never miss
	for _, path := range append(packs, loose...) {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}
