package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// maxReport is the largest file that is read back. A sparse file costs a
// command nothing, and would cost its reader all of its memory.
const maxReport = 256 << 20

var (
	errNotRegular = errors.New("not a regular file")
	errTooLarge   = errors.New("larger than 256 MiB")
)

// folder describes dir, which commands see as path.
func folder(path, dir string) Folder { return Folder{Path: path, FS: guardedFS(dir)} }

// guardedFS reads a folder whose content is not trusted.
type guardedFS string

func (dir guardedFS) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	root, err := os.OpenRoot(string(dir))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Without O_NONBLOCK, opening a FIFO would wait for a writer for ever.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.IsDir() && !info.Mode().IsRegular():
		err = errNotRegular
	case info.Size() > maxReport:
		err = errTooLarge
	default:
		return file, nil
	}
	_ = file.Close()
	return nil, &fs.PathError{Op: "open", Path: name, Err: err}
}
