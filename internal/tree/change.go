package tree

import (
	"bytes"
	"io/fs"
	"maps"
	"slices"
	"sync"
)

// File is the state of one path. The zero File does not exist.
type File struct {
	Exists     bool   `json:"exists"`
	Executable bool   `json:"executable,omitempty"`
	Content    []byte `json:"content,omitempty"`
}

// Equal reports whether two states of a path are the same.
func (f File) Equal(other File) bool {
	return f.Exists == other.Exists && f.Executable == other.Executable && bytes.Equal(f.Content, other.Content)
}

// Change is what became of one path. A rename is two changes.
type Change struct {
	Path   string `json:"path"`
	Before File   `json:"before"`
	After  File   `json:"after"`
}

// Paths lists the paths of changes.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// Besides lists in order, once each, those of paths that changes do not hold.
func Besides(paths []string, changes []Change) []string {
	held := slices.Sorted(slices.Values(Paths(changes)))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(path string) bool {
		_, found := slices.BinarySearch(held, path)
		return found
	})
}

// Reverse returns the changes that undo changes.
func Reverse(changes []Change) []Change {
	reversed := make([]Change, len(changes))
	for i, c := range changes {
		reversed[i] = Change{Path: c.Path, Before: c.After, After: c.Before}
	}
	return reversed
}

// Compose returns, by path, the sum of making each list of changes in turn.
func Compose(lists ...[]Change) []Change {
	sum := map[string]Change{}
	for _, c := range slices.Concat(lists...) {
		if earlier, ok := sum[c.Path]; ok {
			c.Before = earlier.Before
		}
		sum[c.Path] = c
	}
	var changes []Change
	for _, path := range slices.Sorted(maps.Keys(sum)) {
		if c := sum[path]; !c.Before.Equal(c.After) {
			changes = append(changes, c)
		}
	}
	return changes
}

// With returns base as it is after changes. Nothing is written anywhere.
func With(base Tree, changes []Change) Tree {
	if len(changes) == 0 {
		return base
	}
	t := &changed{base: base, files: make(map[string]File, len(changes))}
	for _, c := range changes {
		t.files[c.Path] = c.After
	}
	t.list = sync.OnceValues(t.merge)
	return t
}

type changed struct {
	base  Tree
	files map[string]File
	list  func() ([]string, error)
}

func (t *changed) Files() ([]string, error) { return t.list() }

func (t *changed) merge() ([]string, error) {
	list, err := t.base.Files()
	list = slices.DeleteFunc(slices.Clone(list), func(path string) bool { _, ok := t.files[path]; return ok })
	for path, file := range t.files {
		if file.Exists {
			list = append(list, path)
		}
	}
	slices.Sort(list)
	return list, err
}

func (t *changed) ReadFile(path string) ([]byte, error) {
	file, ok := t.files[path]
	switch {
	case !ok:
		return t.base.ReadFile(path)
	case !file.Exists:
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	return bytes.Clone(file.Content), nil
}
