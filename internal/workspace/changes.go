package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/object"

	"poing/internal/tree"
)

// maxComparedSize is the largest file that Changes reads.
const maxComparedSize = 8 << 20

// Changes returns what takes a clone of one fetched commit to a clone of
// another, in order of path. Symbolic links, submodules, LFS files and files
// over 8 MB are left out.
func (r *Repo) Changes(from, to string) ([]tree.Change, error) {
	before, err := r.Tree(from)
	if err != nil {
		return nil, err
	}
	after, err := r.Tree(to)
	if err != nil {
		return nil, err
	}
	return before.visibleChanges(context.Background(), after)
}

// ChangedPaths lists all that differs between two fetched commits, with what Changes leaves out.
func (r *Repo) ChangedPaths(from, to string) (paths []string, err error) {
	before, errBefore := r.Tree(from)
	after, errAfter := r.Tree(to)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, err
	}
	err = diffTrees(after.source, before.root, after.root, func(name string, a, b object.TreeEntry) error {
		if isFileEntry(a) || isFileEntry(b) || isLinkEntry(a) || isLinkEntry(b) {
			paths = append(paths, name)
		}
		return nil
	})
	return paths, err
}

// Stored returns changes to a fetched commit in the form that git stores, which
// is the one for a patch and for GitHub's API.
func (r *Repo) Stored(ctx context.Context, parent string, changes []tree.Change) ([]tree.Change, error) {
	t, err := r.Tree(parent)
	if err != nil {
		return nil, err
	}
	return t.stored(ctx, changes)
}

func (t *Tree) visibleChanges(ctx context.Context, to *Tree) ([]tree.Change, error) {
	changes, err := t.changesTo(ctx, to, maxComparedSize)
	return slices.DeleteFunc(changes, changesPointer), err
}

func changesPointer(c tree.Change) bool {
	return isPointer(c.Before.Content) || isPointer(c.After.Content)
}

// changesTo compares the regular files of two clones, but for those over limit.
func (t *Tree) changesTo(ctx context.Context, to *Tree, limit int64) ([]tree.Change, error) {
	names, err := t.filesChanged(to)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(names, func(name string) bool { return path.Base(name) == attributesFile }) {
		for _, side := range []*Tree{t, to} { // the same blob may be checked out differently
			files, err := side.Files()
			if err == nil {
				files, err = side.having(ctx, files, onCheckout)
			}
			if err != nil {
				return nil, err
			}
			names = append(names, files...)
		}
	}
	before, errBefore := t.readAll(names, limit)
	after, errAfter := to.readAll(names, limit)
	if err := cmp.Or(errBefore, errAfter, checkTotal(before, after)); err != nil {
		return nil, err
	}
	if err := errors.Join(t.checkOut(ctx, before), to.checkOut(ctx, after)); err != nil {
		return nil, err
	}
	return changesOf(names, before, after), nil
}

// filesChanged lists the paths that differ and are a regular file on one side or both.
func (t *Tree) filesChanged(to *Tree) (names []string, err error) {
	// A draft can read the tree that it was made from, but not the reverse.
	err = diffTrees(to.source, t.root, to.root, func(name string, a, b object.TreeEntry) error {
		if isFileEntry(a) || isFileEntry(b) {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// readAll reads files as git stores them. It leaves out those over limit, and
// the paths that are a link or a submodule, or lie below one.
func (t *Tree) readAll(names []string, limit int64) (map[string]tree.File, error) {
	files, total := make(map[string]tree.File, len(names)), int64(0)
	for _, name := range names {
		e, at, err := t.find(name)
		if err != nil {
			return nil, err
		}
		if isLinkEntry(e) {
			continue
		}
		if at != name {
			e = object.TreeEntry{}
		}
		file, err := readEntry(t.source, e, limit)
		if errors.Is(err, errTooLarge) {
			continue
		} else if err != nil {
			return nil, err
		}
		files[name] = file
		if total += int64(len(file.Content)); total > maxChangesSize {
			return nil, checkTotal(files)
		}
	}
	return files, nil
}

func checkTotal(sides ...map[string]tree.File) error {
	var total int64
	for _, files := range sides {
		for _, file := range files {
			total += int64(len(file.Content))
		}
	}
	if total > maxChangesSize {
		return fmt.Errorf("%w: the changed files hold more than %d MB", ErrUnsupported, maxChangesSize>>20)
	}
	return nil
}

// changesOf lists in order those of names that both sides hold, and differently.
func changesOf(names []string, before, after map[string]tree.File) (changes []tree.Change) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		was, known := before[name]
		if is, alsoKnown := after[name]; known && alsoKnown && !was.Equal(is) {
			changes = append(changes, tree.Change{Path: name, Before: was, After: is})
		}
	}
	return changes
}
