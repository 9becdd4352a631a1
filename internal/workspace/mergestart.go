package workspace

import (
	"cmp"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"poing/internal/tree"
)

// checkoutSettings are the files that say how others are checked out.
var checkoutSettings = []string{attributesFile, ".gitmodules", ".lfsconfig"}

// startOf takes the merged tree back to ours, as far as changes can bring it forward again.
func (r *Repo) startOf(ours, merged *Tree, report mergeReport) (plumbing.Hash, error) {
	names, err := ours.filesChanged(merged)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	before, errBefore := merged.readAll(names, maxComparedSize)
	after, errAfter := ours.readAll(names, maxComparedSize)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return plumbing.ZeroHash, err
	}
	back := slices.DeleteFunc(changesOf(names, before, after), func(c tree.Change) bool {
		return changesPointer(c) || slices.Contains(checkoutSettings, path.Base(c.Path)) && report.stages[c.Path] == nil
	})
	// A file cannot come back where something that stays needs its name, or that of its folder.
	undone, stays, holds := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, c := range back {
		undone[c.Path] = true
	}
	err = diffTrees(r.store, ours.root, merged.root, func(name string, _, e object.TreeEntry) error {
		if e.Mode != filemode.Empty && e.Mode != filemode.Dir && !undone[name] {
			for stays[name] = true; name != "."; name = path.Dir(name) {
				holds[name] = true
			}
		}
		return nil
	})
	if err != nil {
		return plumbing.ZeroHash, err
	}
	back = slices.DeleteFunc(back, func(c tree.Change) bool {
		dir := c.Path
		for dir != "." && !stays[dir] {
			dir = path.Dir(dir)
		}
		return dir != "." || holds[c.Path]
	})
	start, draft, err := merged.with(back)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	clear(draft.blobs) // they are ours, and stored
	_, err = r.save(draft, localCommit("start", start.root))
	return start.root, err
}
