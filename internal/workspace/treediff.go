package workspace

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// compareEntries is git's order, in which a folder's name ends in a slash.
func compareEntries(a, b object.TreeEntry) int {
	n := min(len(a.Name), len(b.Name))
	next := func(e object.TreeEntry) byte {
		switch {
		case len(e.Name) > n:
			return e.Name[n]
		case e.Mode == filemode.Dir:
			return '/'
		}
		return 0
	}
	return cmp.Or(strings.Compare(a.Name[:n], b.Name[:n]), cmp.Compare(next(a), next(b)))
}

// diffTrees visits, in order of path, each entry that differs, a folder before
// what it holds. A side that lacks the entry has the zero one. A file that
// becomes a folder, or the reverse, is visited twice.
func diffTrees(source objectSource, from, to plumbing.Hash, visit func(path string, from, to object.TreeEntry) error) error {
	visited := 0
	var walk func(dir string, depth int, from, to plumbing.Hash) error
	walk = func(dir string, depth int, from, to plumbing.Hash) error {
		if depth > maxDepth {
			return fmt.Errorf("%w: its folders nest more than %d deep", ErrUnsupported, maxDepth)
		}
		before, err := source.entries(from)
		if err != nil {
			return err
		}
		after, err := source.entries(to)
		if err != nil {
			return err
		}
		for len(before)+len(after) > 0 {
			var a, b object.TreeEntry
			switch {
			case len(after) == 0 || len(before) > 0 && compareEntries(before[0], after[0]) < 0:
				a, before = before[0], before[1:]
			case len(before) == 0 || compareEntries(before[0], after[0]) > 0:
				b, after = after[0], after[1:]
			default:
				a, b, before, after = before[0], after[0], before[1:], after[1:]
			}
			if a == b {
				continue
			}
			if visited++; visited > maxEntries {
				return fmt.Errorf("%w: it holds more than %d files and folders", ErrUnsupported, maxEntries)
			}
			path := dir + cmp.Or(a.Name, b.Name)
			if err := visit(path, a, b); err != nil {
				return err
			}
			if a.Mode == filemode.Dir || b.Mode == filemode.Dir {
				if err := walk(path+"/", depth+1, a.Hash, b.Hash); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return walk("", 0, from, to)
}

func isLinkEntry(e object.TreeEntry) bool {
	return e.Mode == filemode.Symlink || e.Mode == filemode.Submodule
}
