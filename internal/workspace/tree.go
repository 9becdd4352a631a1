package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/go-git/go-git/v5/plumbing/object"

	"poing/internal/tree"
)

// Tree is a commit's files, read straight from the cache. It is a fixer.Tree.
type Tree struct {
	source objectSource
	root   plumbing.Hash
	files  func() ([]string, error)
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
	return &Tree{source: source, root: root, files: sync.OnceValues(func() ([]string, error) {
		var files []string
		err := diffTrees(source, plumbing.ZeroHash, root, func(path string, _, e object.TreeEntry) error {
			if isFileEntry(e) {
				files = append(files, path)
			}
			return nil
		})
		return slices.Clip(files), err
	})}
}

// ID is git's id of the tree.
func (t *Tree) ID() string { return t.root.String() }

// Files lists the regular files in order.
func (t *Tree) Files() ([]string, error) {
	files, err := t.files()
	return slices.Clone(files), err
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
		return tree.File{}, t.checkNotIgnored(path)
	case e.Mode == filemode.Symlink:
		return tree.File{}, fmt.Errorf("%s is a symbolic link; edit the file that it leads to by its own path", at)
	case e.Mode == filemode.Submodule:
		return tree.File{}, fmt.Errorf("%s is a submodule, whose files belong to another repository", at)
	case e.Mode == filemode.Dir:
		return tree.File{}, fmt.Errorf("%s is a folder", at)
	case at != path:
		return tree.File{}, fmt.Errorf("%s is a file, not a folder", at)
	}
	file, err := readEntry(t.source, e)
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

// checkNotIgnored judges each folder on the way in turn, since git never looks
// inside one that is ignored.
func (t *Tree) checkNotIgnored(path string) error {
	parts := strings.Split(path, "/")
	var patterns []gitignore.Pattern
	for i := range parts {
		dir := parts[:i:i]
		rules, err := t.ReadFile(strings.Join(append(dir, ".gitignore"), "/"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for line := range strings.Lines(string(bytes.TrimPrefix(rules, []byte("\xef\xbb\xbf")))) {
			if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
				patterns = append(patterns, gitignore.ParsePattern(line, dir))
			}
		}
		if gitignore.NewMatcher(patterns).Match(parts[:i+1], i < len(parts)-1) {
			return fmt.Errorf("%s is ignored by git, so it cannot be part of a commit", path)
		}
	}
	return nil
}

func isFileEntry(e object.TreeEntry) bool {
	return e.Mode == filemode.Regular || e.Mode == filemode.Executable
}

// readEntry reads anything but a regular file as one that does not exist.
func readEntry(source objectSource, e object.TreeEntry) (tree.File, error) {
	if !isFileEntry(e) {
		return tree.File{}, nil
	}
	content, err := source.blob(e.Hash, MaxFileSize)
	return tree.File{Exists: true, Executable: e.Mode == filemode.Executable, Content: content}, err
}
