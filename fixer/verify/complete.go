package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/internal/tree"
)

// normalizer is a tree whose files a clone converts, by .gitattributes.
type normalizer interface {
	Normalize(changes []tree.Change) ([]tree.Change, error)
}

// complete adds to a draft what tools make of it: new lock files, the
// formatter's output, and the line ends that a clone would have.
// Its caveats name the repository's lock files that could not follow.
func (v *Verifier) complete(ctx context.Context, set patch.Set) (_ patch.Set, stale []gate.Caveat, _ error) {
	executor, locks, err := v.views.executor(ctx, v.opts.Merge.under(set.Changes()))
	if err != nil {
		return set, nil, err
	}
	set = adopt(set, locks)
	for _, path := range existingFiles(v.opts.Tree, slices.Collect(maps.Keys(locks))) {
		if _, err := set.Change(path); err != nil {
			stale = append(stale, gate.Caveat{Text: fmt.Sprintf("The change was tested with a new %s, which it lacks: %v.", path, err)})
		}
	}
	formatted, err := v.views.suite.Format(ctx, withMerge{executor, v.opts.Merge}, set.Changes())
	set = adopt(set, formatted)
	if clone, ok := v.opts.Tree.(normalizer); ok && err == nil {
		var changes []tree.Change
		changes, err = clone.Normalize(v.opts.Merge.under(set.Changes()))
		converted := map[string][]byte{}
		for _, c := range changes {
			if c.After.Exists {
				converted[c.Path] = append([]byte{}, c.After.Content...)
			}
		}
		set = adopt(set, converted)
	}
	return set, stale, err
}

// adopt takes in files that a tool wrote or, where they are nil, removed. It leaves
// out those that may not be touched, such as a lock file that the repository ignores.
func adopt(set patch.Set, files map[string][]byte) patch.Set {
	for path, content := range files {
		next, err := set.With(path, content)
		if content == nil {
			next, err = set.Apply([]patch.Edit{{Op: patch.Delete, Path: path}})
		}
		if err == nil {
			set = next
		}
	}
	return set
}
