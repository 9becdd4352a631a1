package testenv

import (
	"io/fs"
	"maps"
	"slices"
)

// Files is a tree in memory: the text of each file, by its path.
type Files map[string]string

// Files lists the paths in order.
func (f Files) Files() ([]string, error) { return slices.Sorted(maps.Keys(f)), nil }

// ReadFile returns a file's text, or [fs.ErrNotExist].
func (f Files) ReadFile(path string) ([]byte, error) {
	if text, ok := f[path]; ok {
		return []byte(text), nil
	}
	return nil, fs.ErrNotExist
}
