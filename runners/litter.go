package runners

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// litter returns those of a tool's outputs that are to be removed after it has
// run: the ones that are not there yet and that git would not ignore.
func (x *execution) litter(names []string) []string {
	if x.check.step.chained {
		return nil
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return x.repo.ignores(name) || x.exists(name)
	})
}

// exists reports whether anything at all has that path in the tree.
func (x *execution) exists(name string) bool {
	if _, err := fs.Stat(x.session.Root().FS, name); !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	entries, err := fs.ReadDir(x.session.Root().FS, path.Dir(name))
	return err != nil || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == path.Base(name) })
}

// ignores reports whether a .gitignore names a file or folder in the plain way.
func (r *repo) ignores(name string) bool {
	for _, dir := range ancestors(parent(name)) {
		for line := range strings.Lines(r.read(dir, ".gitignore")) {
			glob := strings.TrimPrefix(strings.Trim(strings.TrimSpace(line), "/"), "**/")
			if matched, _ := path.Match(glob, path.Base(name)); matched || glob == below(name, dir) {
				return true
			}
		}
	}
	return false
}
