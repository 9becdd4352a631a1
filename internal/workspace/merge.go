package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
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

	parents       [2]string
	start, result *Tree
}

// Merge merges theirs into ours, and fetches what that needs. The same commits always give the same result.
func (r *Repo) Merge(ctx context.Context, ours, theirs string) (*Merge, error) {
	if last := r.lastMerge.Load(); last != nil && last.parents == [2]string{ours, theirs} {
		return last, nil
	}
	m, err := r.merge(ctx, ours, theirs)
	if err != nil {
		return nil, fmt.Errorf("merging %s: %w", theirs, err)
	}
	r.lastMerge.Store(m)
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
	m := &Merge{MergeBase: levels[1][0], parents: [2]string{ours, theirs}}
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
	memo := blobMemo{r.store, map[plumbing.Hash][]byte{}}
	result := newTree(memo, report.tree)
	root, err := r.startOf(newTree(memo, ourTree.root), result, report)
	if err != nil {
		return nil, err
	}
	m.start, m.result = newTree(r.store, root), newTree(r.store, report.tree)
	start := newTree(memo, root)
	m.Merged, errOurs = start.visibleChanges(ctx, result)
	m.Theirs, errTheirs = start.visibleChanges(ctx, newTree(memo, theirTree.root))
	m.Base, errBase = start.visibleChanges(ctx, newTree(memo, baseTree.root))
	if err := cmp.Or(errOurs, errTheirs, errBase); err != nil {
		return nil, err
	}
	m.Conflicts, err = r.describe(ctx, report, ours, theirs, baseTree)
	return m, err
}

// blobMemo reads each file once, for one goroutine: a merge's lists of changes mostly hold the same ones.
type blobMemo struct {
	objectSource
	blobs map[plumbing.Hash][]byte
}

func (m blobMemo) blob(id plumbing.Hash, limit int64) ([]byte, error) {
	if content, ok := m.blobs[id]; ok && int64(len(content)) <= limit {
		return content, nil
	}
	content, err := m.objectSource.blob(id, limit)
	if err == nil {
		m.blobs[id] = content
	}
	return content, err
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
