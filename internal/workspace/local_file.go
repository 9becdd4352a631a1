package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"poing/internal/tree"
)

var errNotEditable = errors.New("cannot be edited")

// readState reads what is at a path now, and its permissions.
func readState(root, name string) (tree.File, fs.FileMode, error) {
	full := filepath.Join(root, name)
	info, err := os.Lstat(full)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return tree.File{}, 0, nil
	case err != nil:
		return tree.File{}, 0, err
	case !info.Mode().IsRegular():
		return tree.File{}, 0, fmt.Errorf("%s %w: it is a folder or a symbolic link, not a file", name, errNotEditable)
	case info.Size() > MaxFileSize:
		return tree.File{}, 0, fmt.Errorf("%s %w: it is too large", name, errNotEditable)
	}
	content, err := os.ReadFile(full)
	return tree.File{Exists: true, Executable: info.Mode()&0o100 != 0, Content: content}, info.Mode().Perm(), err
}
