package workspace

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// maxNameLength is what file systems allow, in bytes.
const maxNameLength = 255

// errNotCached is cured by fetching.
var errNotCached = errors.New("missing from the cache, or damaged there")

// objectSource reads git objects by their ids. It is safe for concurrent use.
type objectSource interface {
	// entries lists a tree in git's order; the zero id is an empty tree. The
	// list is shared and must not be changed.
	entries(id plumbing.Hash) ([]object.TreeEntry, error)
	blob(id plumbing.Hash, limit int64) ([]byte, error)
}

// objectStore reads a repository's objects while others add to them or repack them.
type objectStore struct {
	bareRepo
	trees *treeCache

	mu   sync.Mutex
	idle []*filesystem.Storage // go-git's readers serve one goroutine at a time
}

// storage is go-git's view of the objects that are on disk now, for adding to them and pushing them.
func (s *objectStore) storage() *filesystem.Storage {
	return filesystem.NewStorage(osfs.New(s.dir), cache.NewObjectLRU(32*cache.MiByte))
}

// takeReader returns a reader that keeps its packs open.
func (s *objectStore) takeReader() (reader *filesystem.Storage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.idle); n > 0 {
		reader, s.idle = s.idle[n-1], s.idle[:n-1]
		return reader
	}
	return filesystem.NewStorageWithOptions(osfs.New(s.dir), cache.NewObjectLRU(8*cache.MiByte), filesystem.Options{KeepDescriptors: true})
}

func (s *objectStore) giveBack(reader *filesystem.Storage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, reader)
}

func (s *objectStore) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, reader := range s.idle {
		_ = reader.Close() // only read from
	}
	s.idle = nil
}

// errTooLarge is an object over the limit that its reader gave.
var errTooLarge = errors.New("a file is too large")

func tooLarge(limit int64) error {
	return fmt.Errorf("%w: %w: the limit is %d MB", ErrUnsupported, errTooLarge, limit>>20)
}

// lookUp reads an object, wherever it is by now.
func (s *objectStore) lookUp(id plumbing.Hash, limit int64) (kind plumbing.ObjectType, content []byte, err error) {
	// The packs may be new to a reader, and may be repacked even as they are opened.
	for range 4 {
		reader := s.takeReader()
		kind, content, err = readObject(reader, id, limit)
		if s.giveBack(reader); err == nil || errors.Is(err, errTooLarge) {
			break
		}
		s.close()
	}
	return kind, content, err
}

// readObject reads an object of at most limit bytes, and checks it against its id.
func readObject(reader *filesystem.Storage, id plumbing.Hash, limit int64) (plumbing.ObjectType, []byte, error) {
	obj, err := reader.EncodedObject(plumbing.AnyObject, id)
	if err != nil {
		return 0, nil, err
	}
	if obj.Size() > limit {
		return 0, nil, errTooLarge
	}
	r, err := obj.Reader()
	if err != nil {
		return 0, nil, err
	}
	defer r.Close()
	content := make([]byte, obj.Size())
	if _, err := io.ReadFull(r, content); err != nil {
		return 0, nil, err
	}
	if plumbing.ComputeHash(obj.Type(), content) != id {
		return 0, nil, errors.New("its content does not match its id")
	}
	return obj.Type(), content, nil
}

// has reports whether an object is stored and sound.
func (s *objectStore) has(id plumbing.Hash) bool {
	_, _, err := s.lookUp(id, maxBlobSize)
	return err == nil
}

// read returns an object that should be there. One that cannot be read marks
// the whole store as damaged, so that the next fetch starts afresh.
func (s *objectStore) read(kind plumbing.ObjectType, id plumbing.Hash, limit int64) ([]byte, error) {
	found, content, err := s.lookUp(id, limit)
	switch {
	case errors.Is(err, errTooLarge):
		return nil, tooLarge(limit)
	case err != nil:
		_ = s.markDamaged()
		return nil, fmt.Errorf("%s %s is %w: %w", kind, id, errNotCached, err)
	case found != kind:
		return nil, fmt.Errorf("%w: %s is a %s, not a %s", ErrUnsupported, id, found, kind)
	}
	return content, nil
}

func (s *objectStore) blob(id plumbing.Hash, limit int64) ([]byte, error) {
	return s.read(plumbing.BlobObject, id, limit)
}

// decode reads a commit or a tree into its go-git type.
func (s *objectStore) decode(id plumbing.Hash, into object.Object) error {
	content, err := s.read(into.Type(), id, maxBlobSize)
	if err != nil {
		return err
	}
	if err := into.Decode(inMemory(into.Type(), content)); err != nil {
		return fmt.Errorf("%w: %s %s: %w", ErrUnsupported, into.Type(), id, err)
	}
	return nil
}

func inMemory(kind plumbing.ObjectType, content []byte) *plumbing.MemoryObject {
	obj := new(plumbing.MemoryObject)
	obj.SetType(kind)
	_, _ = obj.Write(content) // to memory
	return obj
}

func (s *objectStore) commit(id plumbing.Hash) (*object.Commit, error) {
	var commit object.Commit
	if err := s.decode(id, &commit); err != nil {
		return nil, err
	}
	return &commit, nil
}

func (s *objectStore) entries(id plumbing.Hash) ([]object.TreeEntry, error) {
	if id.IsZero() {
		return nil, nil
	}
	key := treeKey{s.dir, id}
	if entries, ok := s.trees.get(key); ok {
		return entries, nil
	}
	var tree object.Tree
	if err := s.decode(id, &tree); err != nil {
		return nil, err
	}
	seen := make(map[string]bool, len(tree.Entries))
	for _, e := range tree.Entries {
		if e.Name == "." || e.Name == ".." || strings.Contains(e.Name, "/") || isGitDir(e.Name) || seen[e.Name] ||
			len(e.Name) > maxNameLength || e.Mode == filemode.Symlink && strings.EqualFold(e.Name, ".gitmodules") {
			return nil, fmt.Errorf("%w: it holds the unsafe or repeated file name %q", ErrUnsupported, e.Name)
		}
		seen[e.Name] = true
	}
	slices.SortFunc(tree.Entries, compareEntries)
	s.trees.put(key, tree.Entries)
	return tree.Entries, nil
}
