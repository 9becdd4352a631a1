package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"poing/internal/tree"
)

// Where confined commands find things. The paths never vary, so that build
// caches and virtual environments hold good from one run to the next.
const (
	innerRoot    = "/poing/repo"
	innerHome    = "/poing/home"
	innerScratch = "/poing/scratch"
)

// Tree is a folder to run commands on.
type Tree struct {
	Dir        string
	Repository string // whose caches it uses; "" for none
	// Trusted says that the tree, as it is before any edit, holds only code of
	// the repository's own writers. Only then is its install kept for other runs.
	Trusted bool
	// Clone says that the tree's .git holds no credentials. Otherwise it is hidden.
	Clone bool
	// Hide names paths in the tree that commands do not see. An install may put
	// its own files there.
	Hide []string
}

// Box confines the sessions on one tree, and owns their files.
type Box struct {
	sandbox  *Sandbox
	tree     Tree
	dir      string   // its own files
	claim    *os.File // keeps Prune away from dir
	overlays bool
	idmap    *os.File    // as root: the mapping that makes the tree the commands' own
	rootBusy atomic.Bool // unconfined: a session is using the path that installs saw
	cleanup  sync.WaitGroup

	filling *Toolset // the one that its sessions may write to

	mu   sync.Mutex
	held []*os.File // keep Prune away from the caches in use
}

// Attach returns a Box on tree. The caller closes it.
func (s *Sandbox) Attach(ctx context.Context, tree Tree) (*Box, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var err error
	if tree.Dir, err = realPath(tree.Dir); err != nil {
		return nil, err
	}
	if within(tree.Dir, s.dir) {
		return nil, fmt.Errorf("the sandbox's folder %s is inside the repository: choose a data folder outside it", s.dir)
	}
	if !tree.Clone {
		tree.Hide = slices.Concat(tree.Hide, []string{".git"})
	}
	b := &Box{sandbox: s, tree: tree, overlays: s.launcher.overlays != noOverlays}
	if b.dir, err = os.MkdirTemp(filepath.Join(s.dir, "live"), "box-"); err != nil {
		return nil, err
	}
	if b.claim, err = claim(b.dir, shared); err != nil {
		return nil, err
	}
	if b.overlays && s.user != self {
		// Not every file system can be mapped, and a copy works on all of them.
		b.idmap, err = mapOwner(tree.Dir, s.user)
		b.overlays = err == nil
	}
	if s.disabled {
		if err := b.makeUnconfinedHome(); err != nil {
			return nil, errors.Join(err, b.Close())
		}
	}
	return b, nil
}

// Open starts a session with no network, no tools and no dependencies.
func (b *Box) Open(ctx context.Context, changes ...tree.Change) (Session, error) {
	return b.Bare().Open(ctx, changes...)
}

// hold keeps Prune away from a cache until the Box is closed.
func (b *Box) hold(dir string) error {
	held, err := claim(dir, shared)
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.held = append(b.held, held)
	}
	return err
}

// Home is the commands' home folder, as they see it.
func (b *Box) Home() string {
	if b.sandbox.disabled {
		return filepath.Join(b.dir, "home")
	}
	return innerHome
}

// Cache is the folder for tools' downloads and build caches, as commands see it.
func (b *Box) Cache() string {
	if b.sandbox.disabled && b.keeps() {
		return b.cacheDir("unconfined")
	}
	return filepath.Join(b.Home(), ".cache")
}

// Confined reports whether the sandbox is on.
func (b *Box) Confined() bool { return !b.sandbox.disabled }

// Getenv reads the operator's environment, which commands do not inherit.
func (b *Box) Getenv(name string) string { return b.sandbox.environ.get(name) }

// Close waits for the clean-up of its sessions, which must have been closed,
// and removes what was not kept for other runs.
func (b *Box) Close() error {
	b.cleanup.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, held := range b.held {
		_ = held.Close()
	}
	_ = b.idmap.Close()
	defer b.claim.Close()
	return removeAll(b.dir)
}

// makeUnconfinedHome makes the one home of all unconfined sessions. Nothing
// could keep them from the repository's cache, so a trusted tree's use it directly.
func (b *Box) makeUnconfinedHome() error {
	if err := errors.Join(os.Mkdir(b.Home(), 0o700), os.MkdirAll(b.Cache(), 0o700)); err != nil {
		return err
	}
	return b.hold(b.Cache())
}
