package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"poing/internal/prune"
	"poing/internal/redact"
	"poing/internal/tree"
)

const (
	// localTimeout ends a command in a local view that names no limit of its own.
	localTimeout = time.Hour
	// What is kept for all of a user's trees together.
	maxKeptBytes = 20 << 30
	maxKeptAge   = 14 * 24 * time.Hour
)

// LocalOptions describe a user's work tree and surroundings.
type LocalOptions struct {
	Dir     string
	Environ []string
	// Env is the repository's own variables, which commands get whatever their names.
	Env []string
	// PassEnv names the variables that commands get though they look secret,
	// along with the file or socket that such a variable names.
	PassEnv []string
	// CacheDir keeps build caches and copies from one run to the next. With
	// none, nothing outlasts a session and the Local needs no closing.
	CacheDir string
	// Unconfined uses copies even where bubblewrap works.
	Unconfined bool
}

// Local is an Executor on a user's own work tree. Its commands have the user's
// toolchains, caches and network, but not their secrets. Where bubblewrap works
// they see the tree at its own path and can change nothing outside their view.
// Elsewhere they run unconfined in a copy.
type Local struct {
	options LocalOptions
	ready   func() error
	cleanup sync.WaitGroup

	// Set by prepare.
	user     surroundings
	cacheDir string
	store    *store // nil if nothing is kept

	mu        sync.Mutex
	chosen    bool
	launcher  *launcher // nil when unconfined
	whyCopies error
}

// NewLocal returns a Local, which does nothing until it is used. The caller closes it.
func NewLocal(options LocalOptions) *Local {
	l := &Local{options: options}
	l.ready = sync.OnceValue(l.prepare)
	return l
}

// gitLocation is what git sets for a hook. It would lead a test's own git commands to the user's repository.
var gitLocation = []string{"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}

func (l *Local) prepare() error {
	root, err := realPath(l.options.Dir)
	if err != nil {
		return err
	}
	environ := variables(redact.Environ(l.options.Environ, l.options.PassEnv...)).without(gitLocation...)
	l.user = surroundings{root: root, environ: environ, original: l.options.Environ, passed: l.options.PassEnv}
	if home := environ.get("HOME"); filepath.IsAbs(home) {
		l.user.home = resolve(home)
	}
	dir := l.options.CacheDir
	// With no usable cache folder, views are only slower.
	if dir == "" || within(root, resolve(dir)) || os.MkdirAll(filepath.Join(dir, "live"), 0o700) != nil {
		return nil //nolint:nilerr // see above
	}
	l.cacheDir = resolve(dir)
	l.store = openStore(filepath.Join(l.cacheDir, "trees", fmt.Sprintf("%.8x", sha256.Sum256([]byte(root)))))
	l.cleanup.Go(l.prune)
	return nil
}

// prune removes what killed runs left and, once a day, the caches of trees not in use.
func (l *Local) prune() {
	remove := func(dir string) error { return discard(dir, l.cacheDir) }
	_ = prune.Policy{MaxBytes: prune.AnySize, MaxAge: time.Minute, Remove: remove}.Apply(context.Background(), l.cacheDir, "live/*")
	stamp := filepath.Join(l.cacheDir, "pruned")
	if info, err := os.Stat(stamp); (err != nil || time.Since(info.ModTime()) > 24*time.Hour) && os.WriteFile(stamp, []byte("\n"), 0o600) == nil {
		_ = prune.Policy{MaxBytes: maxKeptBytes, MaxAge: maxKeptAge, Remove: remove}.Apply(context.Background(), l.cacheDir, "trees/*")
	}
}

// confinement returns how views are started, or nil if they are copies. It
// tries once, so that a later failure is an error and never a loss of confinement.
func (l *Local) confinement(ctx context.Context) (*launcher, error) {
	if err := cmp.Or(ctx.Err(), l.ready()); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.chosen:
	case l.options.Unconfined:
		l.whyCopies = errors.New("the sandbox is turned off")
	default:
		dir, held, err := l.sessionDir()
		if err != nil {
			return nil, err
		}
		l.launcher, l.whyCopies = chooseLauncher(ctx, l.user.environ, dir)
		if err := errors.Join(removeAll(dir), held.Close(), ctx.Err()); err != nil {
			return nil, err
		}
	}
	l.chosen = true
	return l.launcher, nil
}

// Confined reports whether commands are kept from changing anything outside their view.
func (l *Local) Confined(ctx context.Context) bool {
	launcher, _ := l.confinement(ctx)
	return launcher != nil
}

// Describe says what the views are, and why.
func (l *Local) Describe(ctx context.Context) string {
	switch launcher, err := l.confinement(ctx); {
	case err != nil:
		return err.Error()
	case launcher == nil:
		return "an unconfined copy of the tree: " + l.whyCopies.Error()
	case launcher.overlays == noOverlays:
		return "bubblewrap with copies, which is slower: overlays need Linux 5.13 and a cache folder on a local disk"
	}
	return "bubblewrap with overlays"
}

// Open starts a session.
func (l *Local) Open(ctx context.Context, changes ...tree.Change) (Session, error) {
	launcher, err := l.confinement(ctx)
	if err != nil {
		return nil, err
	}
	s := &localSession{local: l, root: l.user.root, environ: l.user.environ}
	if s.dir, s.claim, err = l.sessionDir(); err != nil {
		return nil, err
	}
	s.origin = origin{dirs: []string{l.user.root}, changes: changes, scratch: filepath.Join(s.dir, "scratch")}
	if err = os.Mkdir(s.origin.scratch, 0o700); err == nil {
		if launcher == nil {
			err = s.openCopy(ctx)
		} else {
			err = s.openJail(ctx, *launcher)
		}
	}
	if err = cmp.Or(err, s.origin.mark()); err != nil {
		s.untrusted = true
		_ = s.Close()
		return nil, fmt.Errorf("opening a view of %s: %w", l.user.root, err)
	}
	return s, nil
}

// sessionDir makes a folder that no other run prunes while held is open.
func (l *Local) sessionDir() (dir string, held *os.File, err error) {
	parent := resolve(os.TempDir())
	if l.cacheDir != "" {
		parent = filepath.Join(l.cacheDir, "live")
	}
	if dir, err = os.MkdirTemp(parent, "poing-"); err != nil {
		return "", nil, err
	}
	held, err = claim(dir, shared)
	return dir, held, err
}

// Close waits for the clean-up of its sessions, which must have been closed.
func (l *Local) Close() error {
	l.cleanup.Wait()
	return l.store.close()
}
