package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"poing/internal/workspace/pack"
)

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
	dir   string
	trees *treeCache

	mu    sync.RWMutex
	packs []*pack.Pack // opened when an object is first missed
}

// storage is go-git's view of the objects that are on disk now, for adding to them and packing them.
func (s *objectStore) storage() *filesystem.Storage {
	return filesystem.NewStorage(osfs.New(s.dir), cache.NewObjectLRU(32*cache.MiByte))
}

func (s *objectStore) packDir() string { return filepath.Join(s.dir, "objects", "pack") }

// openPacks replaces the open packs with those that are on disk now. The caller holds mu.
func (s *objectStore) openPacks() error {
	s.closePacks()
	files, _ := os.ReadDir(s.packDir()) // no folder, no packs
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".pack") {
			p, err := pack.Open(filepath.Join(s.packDir(), file.Name()))
			if err != nil {
				return err
			}
			s.packs = append(s.packs, p)
		}
	}
	return nil
}

func (s *objectStore) closePacks() {
	for _, p := range s.packs {
		_ = p.Close() // only read from
	}
	s.packs = nil
}

// packsAreSound reports whether every pack and its index can be read.
func (s *objectStore) packsAreSound() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.openPacks() == nil
}

func (s *objectStore) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closePacks()
}

// lookUp reads an object, wherever it is by now.
func (s *objectStore) lookUp(id plumbing.Hash, limit int64) (pack.Object, error) {
	s.mu.RLock()
	found, err := s.find(id, limit)
	s.mu.RUnlock()
	// The packs may be new to us, and may be repacked even as they are opened.
	for try := 0; try < 3 && err != nil && !errors.Is(err, pack.ErrTooLarge); try++ {
		s.mu.Lock()
		if err = s.openPacks(); err == nil {
			found, err = s.find(id, limit)
		}
		s.mu.Unlock()
	}
	return found, err
}

// find reads an object from the open packs or a file of its own, and checks it against its id.
func (s *objectStore) find(id plumbing.Hash, limit int64) (found pack.Object, err error) {
	if i := slices.IndexFunc(s.packs, func(p *pack.Pack) bool { return p.Has(id) }); i >= 0 {
		found, err = s.packs[i].Object(id, limit)
	} else {
		found, err = s.loose(id, limit)
	}
	if err == nil && found.ID() != id {
		err = errors.New("its content does not match its id")
	}
	return found, err
}

func (s *objectStore) loose(id plumbing.Hash, limit int64) (pack.Object, error) {
	name := id.String()
	file, err := os.Open(filepath.Join(s.dir, "objects", name[:2], name[2:]))
	if err != nil {
		return pack.Object{}, err
	}
	defer file.Close()
	r, err := objfile.NewReader(file)
	if err != nil {
		return pack.Object{}, err
	}
	defer r.Close()
	kind, size, err := r.Header()
	if err != nil {
		return pack.Object{}, err
	}
	if size > limit {
		return pack.Object{}, pack.ErrTooLarge
	}
	content, err := io.ReadAll(io.LimitReader(r, size))
	return pack.Object{Kind: kind, Content: content}, err
}

// has reports whether an object is stored and sound.
func (s *objectStore) has(id plumbing.Hash) bool {
	_, err := s.lookUp(id, maxBlobSize)
	return err == nil
}

// read returns an object that should be there. One that cannot be read marks
// the whole store as damaged, so that the next fetch starts afresh.
func (s *objectStore) read(kind plumbing.ObjectType, id plumbing.Hash, limit int64) ([]byte, error) {
	found, err := s.lookUp(id, limit)
	switch {
	case errors.Is(err, pack.ErrTooLarge):
		return nil, tooLarge(limit)
	case err != nil:
		_ = os.RemoveAll(s.tipsDir())
		return nil, fmt.Errorf("%s %s is %w: %w", kind, id, errNotCached, err)
	case found.Kind != kind:
		return nil, fmt.Errorf("%w: %s is a %s, not a %s", ErrUnsupported, id, found.Kind, kind)
	}
	return found.Content, nil
}

func tooLarge(limit int64) error {
	return fmt.Errorf("%w: %w: the limit is %d MB", ErrUnsupported, pack.ErrTooLarge, limit>>20)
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
		if e.Name == "." || e.Name == ".." || strings.Contains(e.Name, "/") || isGitDir(e.Name) || seen[e.Name] {
			return nil, fmt.Errorf("%w: it holds the unsafe or repeated file name %q", ErrUnsupported, e.Name)
		}
		seen[e.Name] = true
	}
	slices.SortFunc(tree.Entries, compareEntries)
	s.trees.put(key, tree.Entries)
	return tree.Entries, nil
}
