package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"poing/internal/tree"
)

// Merge is what git makes of two commits. Its changes start from the checkout
// that [CheckoutOptions] gives for it: our commit, with the merged state of
// .gitattributes and of all that [Repo.Changes] leaves out.
type Merge struct {
	MergeBase string
	// Theirs leads to the other commit, and Base to the merge base.
	Theirs, Base []tree.Change
	// Merged leads to git's result, conflict markers included.
	Merged    []tree.Change
	Conflicts []Conflict

	start, result *Tree
}

// Merge merges theirs into ours, and fetches what that needs. The same commits always give the same result.
func (r *Repo) Merge(ctx context.Context, ours, theirs string) (*Merge, error) {
	m, err := r.merge(ctx, ours, theirs)
	if err != nil {
		return nil, fmt.Errorf("merging %s: %w", theirs, err)
	}
	return m, nil
}

func (r *Repo) merge(ctx context.Context, ours, theirs string) (*Merge, error) {
	levels, err := r.ancestry(ctx, ours, theirs)
	if err == nil {
		err = r.FetchAll(ctx, slices.Concat(levels...)...)
	}
	if err != nil {
		return nil, err
	}
	ours, theirs = levels[0][0], levels[0][1]
	m := &Merge{MergeBase: levels[1][0]}
	ourTree, errOurs := r.Tree(ours)
	theirTree, errTheirs := r.Tree(theirs)
	baseTree, errBase := r.Tree(m.MergeBase)
	if err := errors.Join(errOurs, errTheirs, errBase); err != nil {
		return nil, err
	}
	report, err := r.mergeTrees(ctx, ourTree, levels)
	if err != nil {
		return nil, err
	}
	m.result = newTree(r.store, report.tree)
	if m.start, err = r.startOf(ourTree, m.result, report); err != nil {
		return nil, err
	}
	m.Merged, errOurs = m.start.visibleChanges(ctx, m.result)
	m.Theirs, errTheirs = m.start.visibleChanges(ctx, theirTree)
	m.Base, errBase = m.start.visibleChanges(ctx, baseTree)
	if err := cmp.Or(errOurs, errTheirs, errBase); err != nil {
		return nil, err
	}
	m.Conflicts, err = r.describe(ctx, report, ours, theirs, baseTree)
	return m, err
}

// beyond returns what changes to the checkout do that git's result does not.
func (m *Merge) beyond(changes []tree.Change) []tree.Change {
	return tree.Compose(tree.Reverse(m.Merged), changes)
}

// ancestry returns the two commits, then their merge bases, and while those are several, theirs.
func (r *Repo) ancestry(ctx context.Context, ours, theirs string) (levels [][]string, err error) {
	err = r.inHistory(ctx, []string{ours, theirs}, func(shas []string) error {
		for len(shas) > 0 {
			if levels = append(levels, shas); len(shas) == 1 {
				break
			}
			if shas, err = r.history.mergeBases(ctx, shas); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && len(levels) < 2 {
		err = fmt.Errorf("%w: the two branches have no commit in common", ErrUnsupported)
	}
	return levels, err
}

// mergeTrees runs git's merge. The commits' real parents are not stored with
// their files, so it runs on stand-ins whose parents are the next level's.
func (r *Repo) mergeTrees(ctx context.Context, ours *Tree, levels [][]string) (report mergeReport, err error) {
	files, err := ours.Files()
	if err != nil {
		return report, err
	}
	rules, err := ours.attributesFor(files) // for git's own drivers, such as union
	if err != nil {
		return report, err
	}
	unlock, err := r.lock(ctx, objectsLock)
	if err != nil {
		return report, err
	}
	defer unlock()
	var parents []plumbing.Hash
	for _, level := range slices.Backward(levels) {
		var standIns []plumbing.Hash
		for i, sha := range level {
			commit, err := r.commitAt(sha)
			if err != nil {
				return report, err
			}
			id, err := r.store.put(nil, localCommit(fmt.Sprint(sha, " ", i), commit.TreeHash, parents...))
			if err != nil {
				return report, err
			}
			standIns = append(standIns, id)
		}
		parents = standIns
	}
	err = inScratch(rules, func(s scratch) error {
		for i, label := range []string{"ours", "theirs"} { // the names that the markers show
			if err := os.WriteFile(filepath.Join(s.gitDir, "refs", label), []byte(parents[i].String()+"\n"), 0o600); err != nil {
				return err
			}
		}
		s.env = []string{"GIT_OBJECT_DIRECTORY=" + r.store.objectsDir()}
		out, err := s.run(ctx, "", "merge-tree", "--write-tree", "-z", "ours", "theirs")
		const conflicts, badUsage = 1, 129
		switch code := exitCode(err); {
		case err == nil || code == conflicts && out != "":
			report = readMergeReport(out)
			return nil
		case code == badUsage:
			return fmt.Errorf("%w: a merge needs git 2.38 or later where Poing runs", ErrUnsupported)
		}
		return err
	})
	if err == nil {
		_, err = r.store.putTip(nil, localCommit("merged", report.tree))
	}
	return report, err
}

// localCommit is one that is never pushed.
func localCommit(message string, root plumbing.Hash, parents ...plumbing.Hash) *object.Commit {
	return newCommit(root, parents, Author{Name: "Poing", Email: "poing@localhost", When: time.Unix(0, 0)}, message)
}

// checkoutSettings are the files that say how others are checked out.
var checkoutSettings = []string{attributesFile, ".gitmodules", ".lfsconfig"}

// startOf takes the merged tree back to ours, as far as changes can bring it forward again.
func (r *Repo) startOf(ours, merged *Tree, report mergeReport) (*Tree, error) {
	names, err := ours.filesChanged(merged)
	if err != nil {
		return nil, err
	}
	before, errBefore := merged.readAll(names, maxComparedSize)
	after, errAfter := ours.readAll(names, maxComparedSize)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, err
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
		return nil, err
	}
	back = slices.DeleteFunc(back, func(c tree.Change) bool {
		dir := c.Path
		for dir != "." && !stays[dir] {
			dir = path.Dir(dir)
		}
		return dir != "." || holds[c.Path]
	})
	start, draft, err := merged.with(back)
	if err == nil {
		_, err = r.save(draft, localCommit("start", start.root))
	}
	if err != nil {
		return nil, err
	}
	return newTree(r.store, start.root), nil
}
