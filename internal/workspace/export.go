package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"golang.org/x/sync/errgroup"
)

// addition is an entry that a folder lacks.
type addition struct {
	path  string
	entry object.TreeEntry
}

// A large tree is written in shares, by a few goroutines.
const (
	filesPerShare = 250
	maxWriters    = 4
)

// exportTree moves a folder that holds the tree from to the tree to, touching
// only what differs. No link is ever followed out of the folder.
func exportTree(ctx context.Context, source objectSource, dir string, from, to plumbing.Hash) error {
	var removals []string
	var folders, files []addition
	err := diffTrees(source, from, to, func(path string, a, b object.TreeEntry) error {
		if a.Mode == filemode.Dir && b.Mode == filemode.Dir {
			return nil
		}
		if a.Mode != filemode.Empty {
			removals = append(removals, path)
		}
		switch b.Mode {
		case filemode.Empty:
		case filemode.Dir, filemode.Submodule: // git too leaves a submodule as an empty folder
			folders = append(folders, addition{path, b})
		default:
			files = append(files, addition{path, b})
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
	var size atomic.Int64
	if err := exportAll(ctx, source, root, folders, &size); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxWriters))
	for share := range slices.Chunk(files, filesPerShare) {
		group.Go(func() error { return exportAll(ctx, source, root, share, &size) })
	}
	return group.Wait()
}

// exportAll writes additions in order, and adds their bytes to size.
func exportAll(ctx context.Context, source objectSource, root *os.Root, additions []addition, size *atomic.Int64) (err error) {
	// Neighbours come together, so their folder is opened once for all of them.
	var parent *os.Root
	var parentPath string
	closeParent := func() {
		if parent != nil {
			parent.Close()
		}
	}
	defer closeParent()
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
		if size.Add(int64(n)) > maxTreeSize {
			return fmt.Errorf("%w: its files hold more than %d GB", ErrUnsupported, maxTreeSize>>30)
		}
	}
	return nil
}

func exportEntry(source objectSource, parent *os.Root, e object.TreeEntry) (size int, err error) {
	if e.Mode == filemode.Dir || e.Mode == filemode.Submodule {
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
	// O_NONBLOCK changes nothing for a file, but spares Go four calls to set and unset it.
	file, err := parent.OpenFile(e.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, perm)
	if err != nil {
		return 0, err
	}
	if _, err := file.Write(content); err != nil {
		file.Close()
		return 0, err
	}
	return len(content), file.Close()
}
