package branch

import (
	"context"
	"errors"
	"slices"

	"poing/app/bot/checkpoint"
	"poing/internal/tree"
	"poing/internal/workspace"
)

// Merge is what a tested merge brings in. It is part of a checkpoint.
type Merge struct {
	Branch, SHA string
	Conflicts   []string
}

// Conflict merges the pull request's base into head. It returns nil if they do not conflict.
func (b *Branch) Conflict(ctx context.Context, head string) (*workspace.Merge, *Merge, error) {
	t := b.task
	base, err := b.gh.BranchHead(ctx, t.Pull.Base.Name)
	if err != nil || base == "" || base == t.History.MergeBase {
		return nil, nil, err
	}
	// GitHub may know by now, which spares fetching the history.
	pull, err := b.gh.Pull(ctx, t.Pull.Number)
	if err != nil || pull.Head.SHA == head && pull.Mergeable != nil && *pull.Mergeable {
		return nil, nil, err
	}
	defer checkpoint.Step(b.journal, "Merging "+t.Pull.Base.Name)()
	merged, err := b.repo.Merge(ctx, head, base)
	if errors.Is(err, workspace.ErrUnsupported) && !b.req.Unattended() { // the other findings can still be fixed
		t.Notes = append(t.Notes, "Conflicts with the base were not looked for: "+err.Error()+".")
		return nil, nil, nil
	}
	if err != nil || len(merged.Conflicts) == 0 {
		return nil, nil, err
	}
	m := &Merge{Branch: t.Pull.Base.Name, SHA: base}
	for _, c := range merged.Conflicts {
		m.Conflicts = append(m.Conflicts, c.Path)
	}
	return merged, m, nil
}

// KeepPatch notes what a person would have to apply if a tested change cannot
// be pushed. Of a merge, that is only what git does not do by itself.
func (b *Branch) KeepPatch(ctx context.Context, t *Tested, merged *workspace.Merge) error {
	changes := t.Result.Changes
	if merged != nil {
		t.ByHand = slices.Concat(t.Merge.Conflicts, tree.Paths(tree.Compose(tree.Reverse(merged.Merged), changes)))
		t.ByHand = slices.Compact(slices.Sorted(slices.Values(t.ByHand)))
		changes = slices.DeleteFunc(slices.Clone(changes), func(c tree.Change) bool { return !slices.Contains(t.ByHand, c.Path) })
	}
	stored, err := b.repo.Stored(ctx, t.Head, changes)
	if err != nil && merged != nil && ctx.Err() == nil { // the base may bring other attributes than the head has
		stored, err = changes, nil
	}
	if merged != nil || !slices.EqualFunc(stored, changes, func(a, b tree.Change) bool { return a.Before.Equal(b.Before) && a.After.Equal(b.After) }) {
		t.Patch = stored
	}
	return err
}
