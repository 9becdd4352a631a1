package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"poing/internal/tree"
)

// Checkout is a folder that holds what a recursive clone of a commit would: the
// files as .gitattributes has them, .git, submodules and LFS files. It is a
// fixer.Workspace. Nothing may write to the folder, which is used again and
// shares files with the cache.
type Checkout struct {
	repo    *Repo
	folder  *poolFolder
	tree    *Tree
	merge   *Merge // or nil
	missing []string
	closed  atomic.Bool
}

// CheckoutOptions are the choices of [Repo.Checkout].
type CheckoutOptions struct {
	Private *PrivateSubmodules
	// Merge, which is one into the same commit, brings in what its changes cannot hold.
	Merge *Merge
}

// Checkout holds a folder with a commit's files until Close. It fetches the
// commit if need be, and by default only the submodules that anyone may read.
func (r *Repo) Checkout(ctx context.Context, sha string, opts CheckoutOptions) (*Checkout, error) {
	folder, err := r.takeFolder()
	if err != nil {
		return nil, fmt.Errorf("taking a folder for the checkout: %w", err)
	}
	c := &Checkout{repo: r, folder: folder, merge: opts.Merge}
	if err = c.fill(ctx, sha, opts.Private); errors.Is(err, errNotCached) {
		err = c.fill(ctx, sha, opts.Private)
	}
	if err != nil {
		folder.release()
		return nil, fmt.Errorf("checking out %s: %w", sha, err)
	}
	return c, nil
}

func (c *Checkout) fill(ctx context.Context, refOrSHA string, private *PrivateSubmodules) error {
	head, err := c.repo.Fetch(ctx, refOrSHA)
	if err != nil {
		return err
	}
	if c.merge != nil {
		c.tree = c.merge.start
	} else if c.tree, err = c.repo.Tree(head); err != nil {
		return err
	}
	if _, err := c.tree.inventory(); err != nil { // a tree that is refused costs no warm folder
		return err
	}
	held, err := c.folder.unseal()
	if err != nil {
		return err
	}
	shared := &cloner{root: c.repo, private: private, download: maxPackSize, deadline: time.Now().Add(fetchTimeout)}
	if held, err = (clone{cloner: shared, repo: c.repo, head: head, tree: c.tree, dir: c.folder.dir}).update(ctx, held); err != nil {
		return err
	}
	c.missing = shared.missing
	return c.folder.seal(held)
}

// Dir is the folder.
func (c *Checkout) Dir() string { return c.folder.dir }

// Missing names, in a sentence each, what a clone would have and the folder lacks.
func (c *Checkout) Missing() []string { return slices.Clone(c.missing) }

// TreeID is git's id of the tree. It has a suffix if something is missing,
// since tests may then end differently.
func (c *Checkout) TreeID() string {
	if len(c.missing) == 0 {
		return c.tree.ID()
	}
	return fmt.Sprintf("%s-%.8x", c.tree.ID(), sha256.Sum256(fmt.Append(nil, c.missing)))
}

// Files lists the regular files in order, without those of submodules.
func (c *Checkout) Files() ([]string, error) { return c.tree.Files() }

// ReadFile reads a listed file; any other path is fs.ErrNotExist.
func (c *Checkout) ReadFile(path string) ([]byte, error) {
	if c.closed.Load() {
		return nil, os.ErrClosed
	}
	if _, err := c.tree.regularFile(path); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(c.folder.dir, path))
}

// ContentID is git's id of a listed file, or "".
func (c *Checkout) ContentID(path string) string {
	all, _ := c.tree.inventory() // a checkout is made only of a tree that has one
	if i, listed := slices.BinarySearch(all.files, path); listed {
		return string(all.ids[i][:])
	}
	return ""
}

// Original returns path as the folder has it, or why it may not be touched.
func (c *Checkout) Original(path string) (tree.File, error) {
	file, err := c.tree.editable(path)
	if err == nil && file.Exists {
		file.Content, err = c.ReadFile(path)
	}
	if err != nil {
		return tree.File{}, err
	}
	return file, nil
}

// Normalize returns changes as a fresh clone of their commit would have them,
// which is what the tests have to see: .gitattributes may give a new file other
// line ends, and an edit of it may change files that nobody touched. A change
// that git would not see stays in the list, with After equal to Before.
func (c *Checkout) Normalize(changes []tree.Change) ([]tree.Change, error) {
	normal, err := c.normalize(context.Background(), changes)
	if err != nil {
		return nil, err
	}
	seen := tree.Paths(normal)
	for _, change := range changes {
		if _, found := slices.BinarySearch(seen, change.Path); !found {
			normal = append(normal, tree.Change{Path: change.Path, Before: change.Before, After: change.Before})
		}
	}
	return normal, nil
}

func (c *Checkout) normalize(ctx context.Context, changes []tree.Change) ([]tree.Change, error) {
	base, merged := c.tree, []tree.Change(nil)
	if c.merge != nil {
		base, merged, changes = c.merge.result, c.merge.Merged, c.merge.beyond(changes)
	}
	stored, err := base.stored(ctx, changes)
	if err != nil {
		return nil, err
	}
	next, _, err := base.with(stored)
	if err != nil {
		return nil, err
	}
	changes, err = base.changesTo(ctx, next, maxBlobSize)
	return tree.Compose(merged, changes), err
}

// Close gives the folder back to the pool.
func (c *Checkout) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	defer c.folder.release()
	c.repo.touch()
	if c.folder.number >= poolSize {
		return c.folder.remove()
	}
	return nil
}
