package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/golang/groupcache/lru"
)

// errNotCached is cured by fetching.
var errNotCached = errors.New("missing from the cache, or damaged there")

// objectSource reads git objects by their ids.
type objectSource interface {
	// entries lists a tree in git's order; the zero id is an empty tree. The
	// list is shared and must not be changed.
	entries(id plumbing.Hash) ([]object.TreeEntry, error)
	blob(id plumbing.Hash, limit int64) ([]byte, error)
	// bulk returns a source from which one goroutine can read many blobs quickly.
	bulk() (source objectSource, done func())
}

// treeCache holds parsed trees. Commits share most of theirs, so a new
// commit is listed and compared almost without touching the disk.
type treeCache struct {
	mu  sync.Mutex
	lru *lru.Cache
}

func newTreeCache() *treeCache { return &treeCache{lru: lru.New(50_000)} }

func (c *treeCache) get(key lru.Key) ([]object.TreeEntry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, ok := c.lru.Get(key)
	entries, _ := value.([]object.TreeEntry)
	return entries, ok
}

func (c *treeCache) put(key lru.Key, entries []object.TreeEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lru.Add(key, entries)
}

// objectStore reads a repository's objects while others add to them or repack them.
type objectStore struct {
	dir   string
	trees *treeCache

	mu     sync.Mutex // go-git's storage is not safe for concurrent use
	reader *filesystem.Storage
}

func newObjectStore(dir string, trees *treeCache) *objectStore {
	s := &objectStore{dir: dir, trees: trees}
	s.reader = s.open()
	return s
}

// open returns a view of the packs that are on disk now.
func (s *objectStore) open() *filesystem.Storage {
	return filesystem.NewStorage(osfs.New(s.dir), cache.NewObjectLRU(32*cache.MiByte))
}

// bulk keeps its packs open, where the store opens one for each object.
func (s *objectStore) bulk() (objectSource, func()) {
	reader := filesystem.NewStorageWithOptions(osfs.New(s.dir), cache.NewObjectLRU(8*cache.MiByte), filesystem.Options{KeepDescriptors: true})
	return &objectStore{dir: s.dir, trees: s.trees, reader: reader}, func() { _ = reader.Close() }
}

// read passes an object to use. An object that cannot be read marks the whole
// store as damaged, so that the next fetch starts afresh.
func (s *objectStore) read(kind plumbing.ObjectType, id plumbing.Hash, use func(plumbing.EncodedObject) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	try := func() error {
		obj, err := s.reader.EncodedObject(kind, id)
		if err != nil {
			return err
		}
		return use(obj)
	}
	err := try()
	if err != nil {
		s.reader = s.open() // the packs may have changed
		err = try()
	}
	if err != nil {
		_ = os.RemoveAll(s.tipsDir())
		return fmt.Errorf("%s %s is %w: %w", kind, id, errNotCached, err)
	}
	return nil
}

func (s *objectStore) commit(id plumbing.Hash) (*object.Commit, error) {
	var commit object.Commit
	if err := s.read(plumbing.CommitObject, id, commit.Decode); err != nil {
		return nil, err
	}
	return &commit, nil
}

func (s *objectStore) entries(id plumbing.Hash) ([]object.TreeEntry, error) {
	if id.IsZero() {
		return nil, nil
	}
	key := [2]string{s.dir, string(id[:])}
	if entries, ok := s.trees.get(key); ok {
		return entries, nil
	}
	var tree object.Tree
	if err := s.read(plumbing.TreeObject, id, tree.Decode); err != nil {
		return nil, err
	}
	seen := make(map[string]bool, len(tree.Entries))
	for _, e := range tree.Entries {
		if e.Name == "." || e.Name == ".." || strings.Contains(e.Name, "/") || isGitDir(e.Name) || seen[e.Name] {
			return nil, fmt.Errorf("%w: it holds the unsafe or repeated file name %q", ErrUnsupported, e.Name)
		}
		seen[e.Name] = true
	}
	slices.SortFunc(tree.Entries, compareEntries)
	s.trees.put(key, tree.Entries)
	return tree.Entries, nil
}

// errBlobSize is a file over the limit that its reader gave.
var errBlobSize = fmt.Errorf("%w: a file is too large", ErrUnsupported)

func (s *objectStore) blob(id plumbing.Hash, limit int64) ([]byte, error) {
	var content []byte
	var size int64
	err := s.read(plumbing.BlobObject, id, func(obj plumbing.EncodedObject) error {
		if size = obj.Size(); size > limit {
			return nil
		}
		r, err := obj.Reader()
		if err != nil {
			return err
		}
		defer r.Close()
		content = make([]byte, size)
		if _, err := io.ReadFull(r, content); err != nil {
			return err
		}
		if plumbing.ComputeHash(plumbing.BlobObject, content) != id {
			return errors.New("its content does not match its id")
		}
		return nil
	})
	if err == nil && size > limit {
		return nil, fmt.Errorf("%w: the limit is %d MB", errBlobSize, limit>>20)
	}
	return content, err
}

func (s *objectStore) tipsDir() string { return filepath.Join(s.dir, "tips") }

// hasTip reports whether a commit's whole tree is stored, and counts as a use of it.
func (s *objectStore) hasTip(id plumbing.Hash) bool {
	now := time.Now()
	return os.Chtimes(filepath.Join(s.tipsDir(), id.String()), now, now) == nil
}

// addTip fails if the store was marked as damaged meanwhile.
func (s *objectStore) addTip(id plumbing.Hash) error {
	return os.WriteFile(filepath.Join(s.tipsDir(), id.String()), nil, 0o600)
}

type cachedTip struct {
	id   plumbing.Hash
	used time.Time
}

// tips lists the stored commits, the last used first.
func (s *objectStore) tips() []cachedTip {
	files, _ := os.ReadDir(s.tipsDir()) // no folder, no tips
	var tips []cachedTip
	for _, file := range files {
		if info, err := file.Info(); err == nil && plumbing.IsHash(file.Name()) {
			tips = append(tips, cachedTip{plumbing.NewHash(file.Name()), info.ModTime()})
		}
	}
	slices.SortFunc(tips, func(a, b cachedTip) int { return cmp.Compare(b.used.UnixNano(), a.used.UnixNano()) })
	return tips
}

// remove drops the tips first, so that a crash leaves no commit believed whole.
func (s *objectStore) remove() error {
	if err := os.RemoveAll(s.tipsDir()); err != nil {
		return err
	}
	return os.RemoveAll(s.dir)
}
