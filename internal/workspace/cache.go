package workspace

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/gofrs/flock"
)

// The limits on a remote repository. Tests lower them.
var (
	maxPackSize    int64 = 2 << 30 // as downloaded at once
	maxTreeSize    int64 = 4 << 30 // as checked out
	maxBlobSize    int64 = 256 << 20
	maxChangesSize int64 = 512 << 20 // as Changes holds them in memory
	maxEntries           = 500_000
	maxDepth             = 200
)

// ErrUnsupported marks a repository that is past a limit, or whose tree git
// itself would not check out. Trying again does not help.
var ErrUnsupported = errors.New("unsupported repository")

// Cache keeps remote repositories on disk between runs. Any number of
// goroutines and processes may share its folder.
type Cache struct {
	dir   string
	trees *treeCache
}

// NewCache returns the cache in dir, which is made when it is first needed.
func NewCache(dir string) *Cache {
	return &Cache{dir: dir, trees: newTreeCache()}
}

// What a repository's folder holds.
const (
	storeDir      = "git"        // a bare repository of commits with their files, and no history
	historyDir    = "history"    // a bare repository of history and tags, with no files
	treesDir      = "trees"      // the pool of checkouts
	submodulesDir = "submodules" // a folder like this one for each address
	lfsDir        = "lfs"        // the files that LFS pointers name
	gaveUpFile    = "no-history" // its time says when the history proved too large
	locksDir      = "locks"      // never removed, so that everyone locks the same files
)

// The locks that keep out other writers. Readers of the store take none.
const (
	objectsLock = "objects"
	historyLock = "history"
)

// Repo is one cached repository. It is safe for concurrent use.
type Repo struct {
	dir     string
	remote  Remote
	store   *objectStore
	history bareRepo

	lastMerge atomic.Pointer[Merge] // spares CommitMerge the work
}

// Open returns the repository called name, such as OWNER/NAME. It fetches nothing.
func (c *Cache) Open(name string, remote Remote) (*Repo, error) {
	dir, err := filepath.Abs(filepath.Join(c.dir, repoPrefix+url.QueryEscape(strings.ToLower(name))))
	if err != nil {
		return nil, err
	}
	return openRepo(dir, remote, c.trees)
}

func openRepo(dir string, remote Remote, trees *treeCache) (*Repo, error) {
	if err := os.MkdirAll(filepath.Join(dir, locksDir), 0o700); err != nil {
		return nil, fmt.Errorf("opening the cache: %w", err)
	}
	r := repoAt(dir, trees)
	r.remote = remote
	r.touch()
	return r, nil
}

// Close lets go of the repository's open files.
func (r *Repo) Close() { r.store.close() }

const repoPrefix = "repo-"

func repoAt(dir string, trees *treeCache) *Repo {
	return &Repo{
		dir: dir, history: bareRepo{filepath.Join(dir, historyDir)},
		store: &objectStore{bareRepo: bareRepo{filepath.Join(dir, storeDir)}, trees: trees},
	}
}

// touch tells Prune that the repository is in use.
func (r *Repo) touch() {
	now := time.Now()
	_ = os.Chtimes(r.dir, now, now)
}

func (r *Repo) lockFile(name string) *flock.Flock {
	return flock.New(filepath.Join(r.dir, locksDir, name))
}

func (r *Repo) lock(ctx context.Context, name string) (unlock func(), err error) {
	lock := r.lockFile(name)
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking the cache: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

func (r *Repo) locked(ctx context.Context, name string, do func() error) error {
	unlock, err := r.lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	return do()
}

// commitAt reads a commit that was fetched or made here.
func (r *Repo) commitAt(sha string) (*object.Commit, error) {
	if !plumbing.IsHash(sha) {
		return nil, fmt.Errorf("%q is not a commit id", sha)
	}
	r.touch()
	id := plumbing.NewHash(sha)
	if !r.store.hasTip(id.String()) {
		return nil, fmt.Errorf("commit %s: %w", sha, errNotCached)
	}
	return r.store.commit(id)
}
