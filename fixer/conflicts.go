package fixer

import (
	"fmt"
	"slices"

	"poing/fixer/task"
	"poing/fixer/verify"
	"poing/internal/brief"
	"poing/internal/lang"
	"poing/internal/tree"
)

// withConflicts makes a finding of each of a merge's conflicts. A lock file is
// not merged by hand: it starts as the other side has it, and the install makes it again.
func (r Request) withConflicts() Request {
	if r.Merge == nil {
		return r
	}
	merge := *r.Merge
	merge.Merged, r.Merge, r.Findings = slices.Clone(merge.Merged), &merge, slices.Clone(r.Findings)
	for _, c := range merge.Conflicts {
		f := Finding{
			Key: "conflict:" + c.Path, Origin: task.FromConflict, Path: c.Path, Title: "Resolve the conflict with " + merge.Branch + " in " + c.Path,
			Text: fmt.Sprintf("Merging %s gave a %s conflict in this file. Keep what both sides meant, and leave no marker. "+
				"If the file is generated, run its generator. If it is right as it stands, decline.\nThis branch: %s\n%[1]s: %[4]s",
				merge.Branch, c.Kind, brief.List(c.Ours, 8), brief.List(c.Theirs, 8)),
		}
		merged, theirs := slices.Index(tree.Paths(merge.Merged), c.Path), slices.Index(tree.Paths(merge.Theirs), c.Path)
		if merged >= 0 && theirs >= 0 && lang.IsLock(c.Path) {
			merge.Merged[merged].After = merge.Theirs[theirs].After
			f.Text = "This lock file is made again from the manifests. Do not edit it."
		} else if merged >= 0 {
			f.StartLine, f.Line = verify.ConflictLines(merge.Merged[merged].After.Content)
		}
		r.Findings = append(r.Findings, f)
	}
	return r
}

// startingTree is the tree that edits start from.
func (r Request) startingTree(workspace tree.Tree) tree.Tree {
	if r.Merge == nil {
		return workspace
	}
	return tree.With(workspace, r.Merge.Merged)
}

func onlyLocksConflict(merge *Merge) bool {
	return !slices.ContainsFunc(merge.Conflicts, func(c Conflict) bool { return !lang.IsLock(c.Path) })
}
