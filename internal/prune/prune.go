// Package prune keeps a cache on disk within an age and a size.
package prune

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// AnySize is the MaxBytes of a cache that is pruned by age alone.
const AnySize = math.MaxInt64

// Policy says what a cache may keep. An entry is a file or a folder, and was
// last used at its modification time.
type Policy struct {
	MaxBytes int64
	MaxAge   time.Duration
	// Remove takes an entry away, or as much of it as nobody is using; what it
	// leaves still counts towards MaxBytes. Nil is [os.RemoveAll].
	Remove func(path string) error
}

type entry struct {
	path string
	used time.Time
	size int64
}

// Apply removes, of the entries in dir that match a pattern, those unused for
// MaxAge, and then the least recently used until the rest fit in MaxBytes. It
// goes on after an entry that cannot be removed. A missing dir is an empty one.
func (p Policy) Apply(ctx context.Context, dir string, patterns ...string) error {
	entries, err := list(dir, patterns)
	if err != nil {
		return err
	}
	if p.Remove == nil {
		p.Remove = os.RemoveAll
	}
	var total int64
	for i := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		entries[i].size = p.measure(entries[i].path)
		total += entries[i].size
	}
	for _, e := range entries {
		if ctx.Err() == nil && (total > p.MaxBytes || time.Since(e.used) > p.MaxAge) {
			err = errors.Join(err, p.Remove(e.path))
			total -= e.size - p.measure(e.path)
		}
	}
	return errors.Join(err, ctx.Err())
}

func (p Policy) measure(path string) (bytes int64) {
	if p.MaxBytes != AnySize {
		bytes, _ = DiskUse(path)
	}
	return bytes
}

// list puts the least recently used first.
func list(dir string, patterns []string) ([]entry, error) {
	var entries []entry
	for _, pattern := range patterns {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			path := filepath.Join(dir, name)
			if info, err := os.Lstat(path); err == nil { // entries come and go meanwhile
				entries = append(entries, entry{path: path, used: info.ModTime()})
			}
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.used.Compare(b.used) })
	return entries, nil
}

// DiskUse returns the room that a file or a folder takes, with at least one
// block for each name, and whether all of it could be read.
func DiskUse(path string) (bytes int64, complete bool) {
	complete = true
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil {
			bytes += max(share(info), 4096)
		} else if !errors.Is(err, fs.ErrNotExist) {
			complete = false
		}
		return nil
	})
	return bytes, complete
}

// share divides a file's blocks among its hard links.
func share(info fs.FileInfo) int64 {
	stat := info.Sys().(*syscall.Stat_t)
	if info.IsDir() {
		return stat.Blocks * 512
	}
	return stat.Blocks * 512 / max(int64(stat.Nlink), 1)
}
