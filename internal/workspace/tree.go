package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"poing/internal/tree"
)

// Tree is a commit's files as git stores them, read straight from the cache. It is a fixer.Tree.
type Tree struct {
	source    objectSource
	root      plumbing.Hash
	inventory func() (inventory, error)
}

// inventory is what a walk of a whole tree finds.
type inventory struct {
	files      []string          // the regular ones, in order
	ids        []plumbing.Hash   // of each of those
	submodules map[string]string // their commits, by path
}

// Tree returns the files of a commit that was fetched.
func (r *Repo) Tree(sha string) (*Tree, error) {
	commit, err := r.commitAt(sha)
	if err != nil {
		return nil, err
	}
	return newTree(r.store, commit.TreeHash), nil
}

func newTree(source objectSource, root plumbing.Hash) *Tree {
	return &Tree{source: source, root: root, inventory: sync.OnceValues(func() (inventory, error) {
		all := inventory{submodules: map[string]string{}}
		err := diffTrees(source, plumbing.ZeroHash, root, func(path string, _, e object.TreeEntry) error {
			if isFileEntry(e) {
				all.files, all.ids = append(all.files, path), append(all.ids, e.Hash)
			} else if e.Mode == filemode.Submodule {
				all.submodules[path] = e.Hash.String()
			}
			return nil
		})
		return all, err
	})}
}

// ID is git's id of the tree.
func (t *Tree) ID() string { return t.root.String() }

// Files lists the regular files in order.
func (t *Tree) Files() ([]string, error) {
	all, err := t.inventory()
	return slices.Clone(all.files), err
}

// ReadFile reads a regular file; any other path is fs.ErrNotExist.
func (t *Tree) ReadFile(path string) ([]byte, error) {
	e, err := t.regularFile(path)
	if err != nil {
		return nil, err
	}
	return t.source.blob(e.Hash, maxBlobSize)
}

func (t *Tree) regularFile(path string) (object.TreeEntry, error) {
	e, at, err := t.find(path)
	if err == nil && (at != path || !isFileEntry(e)) {
		err = &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	return e, err
}

// find follows path as far as folders lead, and returns the entry there, which
// is the zero one if there is none, and its path.
func (t *Tree) find(path string) (e object.TreeEntry, at string, err error) {
	e = object.TreeEntry{Mode: filemode.Dir, Hash: t.root}
	end := -1
	for name := range strings.SplitSeq(path, "/") {
		if e.Mode != filemode.Dir {
			break
		}
		entries, err := t.source.entries(e.Hash)
		if err != nil {
			return object.TreeEntry{}, "", err
		}
		e, end = entryNamed(entries, name), end+1+len(name)
	}
	return e, path[:end], nil
}

// entryNamed searches twice, since git's order puts a folder elsewhere than a file of its name.
func entryNamed(entries []object.TreeEntry, name string) object.TreeEntry {
	for _, mode := range []filemode.FileMode{filemode.Dir, filemode.Regular} {
		if i, found := slices.BinarySearchFunc(entries, object.TreeEntry{Name: name, Mode: mode}, compareEntries); found {
			return entries[i]
		}
	}
	return object.TreeEntry{}
}

// editable returns a path's state, or the reason why it may not be touched.
func (t *Tree) editable(path string) (tree.File, error) {
	if err := checkPath(path); err != nil {
		return tree.File{}, err
	}
	e, at, err := t.find(path)
	switch {
	case err != nil:
		return tree.File{}, err
	case e.Mode == filemode.Empty:
		return tree.File{}, cmp.Or(t.checkNotIgnored(path), t.checkNotLFS(path))
	case e.Mode == filemode.Symlink:
		return tree.File{}, fmt.Errorf("%s is a symbolic link; edit the file that it leads to by its own path", at)
	case e.Mode == filemode.Submodule:
		return tree.File{}, fmt.Errorf("%s is a submodule, whose files belong to another repository", at)
	case e.Mode == filemode.Dir:
		return tree.File{}, fmt.Errorf("%s is a folder", at)
	case at != path:
		return tree.File{}, fmt.Errorf("%s is a file, not a folder", at)
	}
	file, err := readEntry(t.source, e, MaxFileSize)
	if errors.Is(err, errTooLarge) {
		return tree.File{}, fmt.Errorf("%s is over %d MB, too large to edit", path, MaxFileSize>>20)
	}
	if err == nil {
		err = checkContent(path, file.Content)
	}
	if err != nil {
		return tree.File{}, err
	}
	return file, nil
}

// checkNotLFS refuses a new file that would be committed whole where a pointer belongs.
func (t *Tree) checkNotLFS(path string) error {
	found, err := t.having(context.Background(), []string{path}, inLFS)
	if len(found) > 0 {
		return fmt.Errorf("%s would belong in Git LFS, to which Poing does not upload", path)
	}
	return err
}

var utf8BOM = []byte("\xef\xbb\xbf")

func (t *Tree) checkNotIgnored(name string) error {
	rules := map[string][]byte{}
	for dir := name; dir != "."; {
		dir = path.Dir(dir)
		file := path.Join(dir, ".gitignore")
		if content, err := t.ReadFile(file); err == nil {
			rules[file] = content
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if len(rules) == 0 {
		return nil
	}
	return inScratch(rules, func(s scratch) error {
		switch _, err := s.run(context.Background(), "./"+name, "check-ignore", "--no-index", "-z", "--stdin"); {
		case err == nil:
			return fmt.Errorf("%s is ignored by git, so it cannot be part of a commit", name)
		case exitCode(err) == 1: // it is not ignored
			return nil
		default:
			return err
		}
	})
}

func isFileEntry(e object.TreeEntry) bool {
	return e.Mode == filemode.Regular || e.Mode == filemode.Executable
}

// readEntry reads anything but a regular file as one that does not exist.
func readEntry(source objectSource, e object.TreeEntry, limit int64) (tree.File, error) {
	if !isFileEntry(e) {
		return tree.File{}, nil
	}
	content, err := source.blob(e.Hash, limit)
	return tree.File{Exists: true, Executable: e.Mode == filemode.Executable, Content: content}, err
}
