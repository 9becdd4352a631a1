package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// copyTree copies files, folders and links for user, with their times, which
// build tools go by. What is already in to stays. If handled is set, it may
// deal with a folder in another way.
func copyTree(ctx context.Context, from, to string, user owner, handled func(source, target string) (bool, error)) error {
	return filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		target := filepath.Join(to, source[len(from):])
		if err = cmp.Or(err, ctx.Err()); err == nil {
			if entry.IsDir() && handled != nil && source != from {
				if done, err := handled(source, target); done || err != nil {
					return cmp.Or(err, fs.SkipDir)
				}
			}
			if there, err := os.Lstat(target); err == nil {
				if entry.IsDir() && !there.IsDir() {
					return fs.SkipDir
				}
				return nil
			}
			switch {
			case entry.IsDir():
				err = os.MkdirAll(target, 0o755)
			case entry.Type()&fs.ModeSymlink != 0:
				err = copyLink(source, target, from, to)
			case entry.Type().IsRegular():
				err = copyFile(source, target)
			default:
				return nil
			}
			err = cmp.Or(err, user.take(target))
		}
		if source != from && (errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)) {
			return nil // a command could not have read it either
		}
		return err
	})
}

// owner is the user, and the group of the same number, that files are made for.
type owner int

const (
	self owner = 0 // this process's user
	// unprivileged is whom root runs commands as. Unlike "nobody" it is shared
	// with no service: neither Debian nor systemd hands it out.
	unprivileged owner = 65530
)

func (o owner) take(path string) error {
	if o == self {
		return nil
	}
	return os.Lchown(path, int(o), int(o))
}

func (o owner) mkdir(path string) error {
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	return o.take(path)
}

// copyLink copies a link; one that points into from by its full path is turned to the copy.
func copyLink(source, target, from, to string) error {
	link, err := os.Readlink(source)
	if err != nil {
		return err
	}
	if within(from, link) {
		link = filepath.Join(to, link[len(from):])
	}
	return os.Symlink(link, target)
}

func copyFile(source, target string) error {
	if cloneFile(source, target) {
		return nil
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	if err := errors.Join(err, out.Chmod(info.Mode().Perm()), out.Close()); err != nil {
		return err
	}
	return os.Chtimes(target, info.ModTime(), info.ModTime())
}

// removeAll also removes folders that a command made read-only, as Go does with modules.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// within reports whether path is dir or lies below it.
func within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return path == dir || ok && strings.HasPrefix(rest, "/")
}

// realPath makes path absolute and free of links, which is how tools print it.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// resolve is realPath for a path whose end need not exist.
func resolve(path string) string {
	real, err := realPath(path)
	if err != nil && filepath.Dir(path) != path {
		return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
	}
	return cmp.Or(real, path)
}
