package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"

	"poing/internal/tree"
)

// applyChanges writes changes to the view at dir. Removals come first, so that
// a file can take a folder's place.
func applyChanges(dir string, changes []tree.Change) error {
	if len(changes) == 0 {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, c := range changes {
		if !c.After.Exists {
			err = errors.Join(err, removeFile(root, c.Path))
		}
	}
	for _, c := range changes {
		if c.After.Exists {
			err = errors.Join(err, writeFile(root, c.Path, c.After))
		}
	}
	if err != nil {
		return fmt.Errorf("putting the changes in the view: %w", err)
	}
	return nil
}

// removeFile also removes the folders that it leaves empty, as git does.
func removeFile(root *os.Root, name string) error {
	if err := root.Remove(name); err != nil && !absent(err) {
		return err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
			break
		}
	}
	return nil //nolint:nilerr // a folder that is not empty stays
}

// writeFile makes a new file, so that it neither follows a link nor minds a read-only one.
func writeFile(root *os.Root, name string, file tree.File) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	old, _ := root.Lstat(name)
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	return errors.Join(root.WriteFile(name, file.Content, mode), outdate(old, func(t time.Time) error { return root.Chtimes(name, t, t) }))
}

// outdate makes sure that a file which replaces old, if there was one, is dated
// to a later second. Python's caches tell versions apart by size and whole seconds.
func outdate(old fs.FileInfo, setTime func(time.Time) error) error {
	if old == nil || old.ModTime().Unix() < time.Now().Add(-50*time.Millisecond).Unix() { // the clock of files lags
		return nil
	}
	return setTime(old.ModTime().Truncate(time.Second).Add(time.Second))
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
