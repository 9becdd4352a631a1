package workspace

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/gofrs/flock"
)

// The limits on a remote repository. They apply to one commit, since history
// is never fetched. Tests lower them.
var (
	maxPackSize    int64 = 2 << 30 // as downloaded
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
//
// Each repository has a folder that holds:
//
//	git/objects  what was fetched or committed, as in a bare repository
//	git/tips     a file for each commit whose whole tree is there
//	trees        the pool of checkouts
//	locks        never removed, so that everyone locks the same files
type Cache struct {
	dir   string
	trees *treeCache
}

// NewCache returns the cache in dir, which is made when it is first needed.
func NewCache(dir string) *Cache {
	return &Cache{dir: dir, trees: newTreeCache()}
}

// Repo is one cached repository. It is safe for concurrent use.
type Repo struct {
	dir    string
	remote Remote
	store  *objectStore
}

// Open returns the repository called name, such as OWNER/NAME. It fetches nothing.
func (c *Cache) Open(name string, remote Remote) (*Repo, error) {
	dir, err := filepath.Abs(filepath.Join(c.dir, repoPrefix+url.QueryEscape(strings.ToLower(name))))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(dir, "locks"), 0o700); err != nil {
		return nil, fmt.Errorf("opening the cache of %s: %w", name, err)
	}
	r := c.repoAt(dir)
	r.remote = remote
	r.touch()
	return r, nil
}

// Close lets go of the repository's open files.
func (r *Repo) Close() { r.store.close() }

const repoPrefix = "repo-"

func (c *Cache) repoAt(dir string) *Repo {
	return &Repo{dir: dir, store: &objectStore{dir: filepath.Join(dir, "git"), trees: c.trees}}
}

// touch tells Prune that the repository is in use.
func (r *Repo) touch() {
	now := time.Now()
	_ = os.Chtimes(filepath.Join(r.dir, "locks"), now, now)
}

func (r *Repo) lockFile(name string) *flock.Flock {
	return flock.New(filepath.Join(r.dir, "locks", name))
}

// lockObjects keeps out other writers. Readers take no lock.
func (r *Repo) lockObjects(ctx context.Context) (unlock func(), err error) {
	lock := r.lockFile("objects")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking the cache: %w", err)
	}
	return func() { _ = lock.Close() }, nil
}

// commitAt reads a commit that was fetched or made here.
func (r *Repo) commitAt(sha string) (*object.Commit, error) {
	if !plumbing.IsHash(sha) {
		return nil, fmt.Errorf("%q is not a commit id", sha)
	}
	r.touch()
	id := plumbing.NewHash(sha)
	if !r.store.hasTip(id) {
		return nil, fmt.Errorf("commit %s: %w", sha, errNotCached)
	}
	return r.store.commit(id)
}
