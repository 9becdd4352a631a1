package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"poing/fixer/patch"
)

// maxState is the size above which a file is not worth reading only to refuse it.
const maxState = 2 * MaxFileSize

var errNotEditable = errors.New("cannot be edited")

// readState reads what is at a path now, and its permissions.
func readState(root, name string) (patch.File, fs.FileMode, error) {
	full := filepath.Join(root, name)
	info, err := os.Lstat(full)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return patch.File{}, 0, nil
	case err != nil:
		return patch.File{}, 0, err
	case !info.Mode().IsRegular():
		return patch.File{}, 0, fmt.Errorf("%s %w: it is a folder or a symbolic link, not a file", name, errNotEditable)
	case info.Size() > maxState:
		return patch.File{}, 0, fmt.Errorf("%s %w: it is too large", name, errNotEditable)
	}
	content, err := os.ReadFile(full)
	return patch.File{Exists: true, Executable: info.Mode()&0o100 != 0, Content: content}, info.Mode().Perm(), err
}

// tempName is fixed, so that what a killed run left can be found and removed.
func tempName(name string) string { return filepath.Join(filepath.Dir(name), ".poing-tmp") }

// replaceFile writes a file whole or not at all, and keeps its owner. Unless
// exact is set, the umask applies to mode.
func replaceFile(name string, content []byte, mode fs.FileMode, exact bool) error {
	temp := tempName(name)
	_ = os.Remove(temp)
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if old, err := os.Lstat(name); err == nil {
		owner := old.Sys().(*syscall.Stat_t)
		_ = file.Chown(int(owner.Uid), int(owner.Gid)) // only root may, and only root needs to
	}
	_, err = file.Write(content)
	if exact {
		err = errors.Join(err, file.Chmod(mode))
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(temp)
		return err
	}
	return os.Rename(temp, name)
}
