package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"

	"poing/internal/tree"
)

// Checkout is a commit's files in a folder, with no .git. It is a
// fixer.Workspace. Nothing else may write to the folder, which is used again.
type Checkout struct {
	repo      *Repo
	folder    *poolFolder
	untouched *Tree

	mu      sync.RWMutex
	draft   *treeDraft
	current *Tree // what the folder holds
	// unusable is set by Close, and by an Apply that stopped half way.
	unusable error
}

var errCheckoutClosed = errors.New("the checkout is closed")

// Checkout holds a folder with a commit's files until Close. It fetches the
// commit if need be.
func (r *Repo) Checkout(ctx context.Context, sha string) (*Checkout, error) {
	folder, err := r.takeFolder()
	if err != nil {
		return nil, fmt.Errorf("taking a folder for the checkout: %w", err)
	}
	tree, err := r.fill(ctx, folder, sha)
	if errors.Is(err, errNotCached) {
		tree, err = r.fill(ctx, folder, sha)
	}
	if err != nil {
		folder.release()
		return nil, fmt.Errorf("checking out %s: %w", sha, err)
	}
	return &Checkout{repo: r, folder: folder, untouched: tree, current: tree, draft: newTreeDraft(r.store)}, nil
}

func (r *Repo) fill(ctx context.Context, folder *poolFolder, sha string) (*Tree, error) {
	sha, err := r.Fetch(ctx, sha)
	if err != nil {
		return nil, err
	}
	tree, err := r.Tree(sha)
	if err != nil {
		return nil, err
	}
	if _, err := tree.files(); err != nil { // a tree that is refused costs no warm folder
		return nil, err
	}
	held, err := folder.unseal()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(folder.dir); err != nil || held.IsZero() || !r.store.has(held) {
		held = plumbing.ZeroHash
		if err := errors.Join(os.RemoveAll(folder.dir), os.MkdirAll(folder.dir, 0o755)); err != nil {
			return nil, err
		}
	}
	return tree, exportTree(ctx, r.store, folder.dir, held, tree.root)
}

// Dir is the folder.
func (c *Checkout) Dir() string { return c.folder.dir }

// TreeID is git's id of the untouched tree.
func (c *Checkout) TreeID() string { return c.untouched.ID() }

// Files lists the regular files in order, with the last Apply in place.
func (c *Checkout) Files() ([]string, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.current.Files()
}

// ReadFile reads a listed file; any other path is fs.ErrNotExist.
func (c *Checkout) ReadFile(path string) ([]byte, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.unusable != nil {
		return nil, c.unusable
	}
	if _, err := c.current.regularFile(path); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(c.folder.dir, path))
}

// Original returns path as the commit has it, or why it may not be touched.
func (c *Checkout) Original(path string) (tree.File, error) {
	return c.untouched.editable(path)
}

// Apply makes the folder the commit plus changes, in place of any earlier Apply.
func (c *Checkout) Apply(changes []tree.Change) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.apply(changes)
}

func (c *Checkout) apply(changes []tree.Change) error {
	if c.unusable != nil {
		return c.unusable
	}
	root, err := c.draft.apply(c.untouched.root, changes)
	if err != nil || root == c.current.root {
		return err
	}
	if c.unusable = exportTree(context.Background(), c.draft, c.folder.dir, c.current.root, root); c.unusable != nil {
		return c.unusable
	}
	files, err := c.untouched.files()
	files = withChanges(files, changes)
	c.current = &Tree{source: c.draft, root: root, files: func() ([]string, error) { return files, err }}
	return nil
}

// Close gives the folder back to the pool.
func (c *Checkout) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if errors.Is(c.unusable, errCheckoutClosed) {
		return nil
	}
	defer c.folder.release()
	c.repo.touch()
	keep := c.folder.number < poolSize && c.apply(nil) == nil
	c.unusable = errCheckoutClosed
	if !keep {
		return c.folder.remove()
	}
	return c.folder.seal(c.untouched.root)
}
