package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// exportTree moves a folder that holds the tree from to the tree to, touching
// only what differs. No link is ever followed out of the folder.
func exportTree(ctx context.Context, source objectSource, dir string, from, to plumbing.Hash) error {
	type addition struct {
		path  string
		entry object.TreeEntry
	}
	var removals []string
	var additions []addition
	err := diffTrees(source, from, to, func(path string, a, b object.TreeEntry) error {
		if a.Mode == filemode.Dir && b.Mode == filemode.Dir {
			return nil
		}
		if a.Mode != filemode.Empty {
			removals = append(removals, path)
		}
		if b.Mode != filemode.Empty {
			additions = append(additions, addition{path, b})
		}
		return nil
	})
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range removals {
		if err := root.RemoveAll(path); err != nil {
			return err
		}
	}

	// Neighbours come together, so their folder is opened once for all of them.
	var parent *os.Root
	var parentPath string
	closeParent := func() {
		if parent != nil {
			parent.Close()
		}
	}
	defer closeParent()
	var size int64
	for _, add := range additions {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if dir := path.Dir(add.path); dir != parentPath {
			closeParent()
			if parent, err = root.OpenRoot(dir); err != nil {
				return err
			}
			parentPath = dir
		}
		n, err := exportEntry(source, parent, add.entry)
		if err != nil {
			return fmt.Errorf("writing %s: %w", add.path, err)
		}
		if size += int64(n); size > maxTreeSize {
			return fmt.Errorf("%w: its files hold more than %d GB", ErrUnsupported, maxTreeSize>>30)
		}
	}
	return nil
}

func exportEntry(source objectSource, parent *os.Root, e object.TreeEntry) (size int, err error) {
	if e.Mode == filemode.Dir || e.Mode == filemode.Submodule { // git too leaves a submodule as an empty folder
		return 0, parent.Mkdir(e.Name, 0o755)
	}
	content, err := source.blob(e.Hash, maxBlobSize)
	if err != nil {
		return 0, err
	}
	if e.Mode == filemode.Symlink {
		return 0, parent.Symlink(string(content), e.Name)
	}
	perm := fs.FileMode(0o644)
	if e.Mode == filemode.Executable {
		perm = 0o755
	}
	file, err := parent.OpenFile(e.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return 0, err
	}
	if _, err := file.Write(content); err != nil {
		file.Close()
		return 0, err
	}
	return len(content), file.Close()
}
