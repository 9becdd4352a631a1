package sandbox

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// merge makes one layer of what earlier runs left, less what has gone out of date.
func (s *store) merge() error {
	start := time.Now()
	entries, err := os.ReadDir(s.path("layers"))
	if err = errors.Join(err, removeAll(s.path("attempts"))); err != nil || len(entries) == 0 {
		return err
	}
	layers := make([]keptLayer, len(entries))
	stale := map[string]bool{}
	for i, entry := range entries {
		l := &layers[i]
		l.dir = filepath.Join(s.path("layers"), entry.Name())
		data, err := os.ReadFile(filepath.Join(l.dir, "units.json"))
		if err = errors.Join(err, json.Unmarshal(data, l)); err != nil {
			return err
		}
		for path := range l.Units {
			stale[path] = stale[path] || l.outOfDate(path)
		}
	}
	maps.DeleteFunc(stale, func(_ string, is bool) bool { return !is })
	base := layers[0]
	if len(layers) > 1 || len(stale) > 0 {
		// Until this is written again, a kill leaves a layer that the next run will not trust.
		err = os.Remove(filepath.Join(base.dir, "units.json"))
		for _, l := range layers[1:] {
			err = errors.Join(err, mergeInto(l.file(""), base.file("")), removeAll(l.dir))
			maps.Copy(base.Units, l.Units)
		}
		for path := range stale {
			delete(base.Units, path)
			err = errors.Join(err, removeAll(base.file(path)))
			for dir := filepath.Dir(path); dir != "/" && os.Remove(base.file(dir)) == nil; {
				dir = filepath.Dir(dir)
			}
		}
		if err != nil {
			return err
		}
		base.Made = start
		err = base.save()
	}
	s.layers = []keptLayer{base}
	return err
}

// outOfDate reports whether the user has built, cleaned or removed a unit since it was kept.
func (l keptLayer) outOfDate(path string) bool {
	u := l.Units[path]
	switch {
	case u.Extends && !exists(path):
		return true
	case u.ByContent:
		return false
	case !u.Extends:
		return exists(path) || u.InTree && !isDir(filepath.Dir(path))
	}
	ours := l.file(path)
	return filepath.WalkDir(ours, func(name string, _ fs.DirEntry, err error) error {
		if info, statErr := os.Lstat(path + name[len(ours):]); statErr == nil && changeTime(info).After(l.Made) {
			return fs.ErrExist
		}
		return err
	}) != nil
}

// mergeInto moves an upper layer's entries down into a lower one.
func mergeInto(upper, lower string) error {
	from, fromErr := os.Lstat(upper)
	to, toErr := os.Lstat(lower)
	if fromErr != nil || toErr != nil || !from.IsDir() || !to.IsDir() || isOpaque(upper) {
		return errors.Join(removeAll(lower), move(upper, lower))
	}
	entries, err := os.ReadDir(upper)
	err = errors.Join(err, os.Chmod(upper, 0o700), os.Chmod(lower, 0o700))
	for _, entry := range entries {
		err = errors.Join(err, mergeInto(filepath.Join(upper, entry.Name()), filepath.Join(lower, entry.Name())))
	}
	return errors.Join(err, os.Chmod(lower, from.Mode().Perm()))
}

// move is os.Rename, also for a read-only folder.
func move(from, to string) error {
	if info, err := os.Lstat(from); err == nil && info.IsDir() && info.Mode()&0o200 == 0 {
		_ = os.Chmod(from, info.Mode()|0o200)
	}
	return os.Rename(from, to)
}

// isOpaque reports whether an overlay's folder hides the one below it.
func isOpaque(dir string) bool {
	value := make([]byte, 1)
	_, err := unix.Lgetxattr(dir, "user.overlay.opaque", value)
	return err == nil && value[0] == 'y'
}
