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
	// Hide names paths in the tree that commands do not see, besides .git. An
	// install may put its own files there.
	Hide []string
}

// Box is an Executor on one tree, which it never writes to. Every session
// starts from the tree as it is then, plus what was installed.
type Box struct {
	sandbox  *Sandbox
	tree     Tree
	dir      string   // its own files
	claim    *os.File // keeps Prune away from dir
	overlays bool
	idmap    *os.File    // as root: the mapping that makes the tree the commands' own
	rootBusy atomic.Bool // unconfined: a session is using the path that installs saw
	cleanup  sync.WaitGroup

	mu        sync.Mutex
	installed string   // the layer that Install made or found
	amended   string   // the layer that Amend put on it
	cached    *os.File // keeps Prune away from the cache in use
	env       Env
}

// Env gives what is added to the environment of a command that runs in dir,
// where root is the session's Root().Path.
type Env = func(root, dir string) []string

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
	tree.Hide = slices.Concat(tree.Hide, []string{".git"})
	b := &Box{sandbox: s, tree: tree, overlays: s.overlays}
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

// Open starts a session with no network.
func (b *Box) Open(ctx context.Context, changes ...tree.Change) (Session, error) {
	b.mu.Lock()
	v := &variant{box: b, layers: b.layers(), env: b.env}
	b.mu.Unlock()
	return v.Open(ctx, changes...)
}

// variant is a Box with one set of dependencies.
type variant struct {
	box    *Box
	layers []string // lowest first
	env    Env
}

func (v *variant) Open(ctx context.Context, changes ...tree.Change) (Session, error) {
	s, err := v.box.open(ctx, v.layers, changes, nil)
	if err != nil {
		return nil, err
	}
	s.env = v.env
	return s, nil
}

func (v *variant) OpenCopy(ctx context.Context) (Session, error) { return v.Open(ctx) }

// OpenCopy is Open: no session of a Box writes to the tree.
func (b *Box) OpenCopy(ctx context.Context) (Session, error) { return b.Open(ctx) }

// SetEnv applies env to later sessions.
func (b *Box) SetEnv(env Env) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.env = env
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

// Path is the commands' PATH.
func (b *Box) Path() string { return b.sandbox.tools.path }

// LookPath returns the file that a program's name stands for, or "".
func (b *Box) LookPath(program string) string { return lookPath(b.Path(), program) }

// Getenv reads the operator's environment, which commands do not inherit.
func (b *Box) Getenv(name string) string { return b.sandbox.environ.get(name) }

// Close waits for the clean-up of its sessions, which must have been closed,
// and removes what was not kept for other runs.
func (b *Box) Close() error {
	b.cleanup.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.cached.Close()
	_ = b.idmap.Close()
	defer b.claim.Close()
	return removeAll(b.dir)
}

// makeUnconfinedHome makes the one home of all unconfined sessions. Nothing
// could keep them from the repository's cache, so a trusted tree's use it directly.
func (b *Box) makeUnconfinedHome() (err error) {
	if err := errors.Join(os.Mkdir(b.Home(), 0o700), os.MkdirAll(b.Cache(), 0o700)); err != nil {
		return err
	}
	b.cached, err = claim(b.Cache(), shared)
	return err
}
