package fixer

import (
	"fmt"
	"slices"
	"strings"

	"poing/fixer/patch"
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
		if !lang.IsLock(c.Path) {
			f.Text += sinceMergeBase(r.Merge, c.Path)
		}
		r.Findings = append(r.Findings, f)
	}
	return r
}

// sinceMergeBase says what the markers cannot: how the contested lines read before either
// side changed them or, where one side deleted the file, what the other did to it.
func sinceMergeBase(merge *Merge, path string) string {
	toBase, toTheirs := slices.Index(tree.Paths(merge.Base), path), slices.Index(tree.Paths(merge.Theirs), path)
	if toBase < 0 || toTheirs < 0 || !merge.Base[toBase].After.Exists {
		return ""
	}
	base, ours, theirs := merge.Base[toBase].After, merge.Base[toBase].Before, merge.Theirs[toTheirs].After
	if !ours.Exists || !theirs.Exists {
		deleter, kept := "This branch", theirs
		if ours.Exists {
			deleter, kept = merge.Branch, ours
		}
		diff := patch.Diff(patch.Readable([]tree.Change{{Path: path, Before: base, After: kept}}))
		return fmt.Sprintf("\n%s deleted or moved it, and the other side did this:\n%s", deleter, brief.Start(diff, maxBaseText))
	}
	var text strings.Builder
	for _, lines := range contested(patch.Hunks(base.Content, ours.Content), patch.Hunks(base.Content, theirs.Content)) {
		if first, end := lines[0], lines[1]; first < end {
			fmt.Fprintf(&text, "\nAt the merge base, lines %d-%d were:\n%s", first, end-1, strings.TrimRight(task.Lines(base.Content, first, end-1), "\r\n"))
		} else {
			fmt.Fprintf(&text, "\nBoth sides added lines before line %d of the merge base.", first)
		}
	}
	return brief.Start(text.String(), maxBaseText)
}

const maxBaseText = 4000

// contested returns the half-open ranges of old lines in which two sides' hunks overlap or touch, and differ.
func contested(ours, theirs []patch.Hunk) (ranges [][2]int) {
	for _, a := range ours {
		for _, b := range theirs {
			aEnd, bEnd := a.Line+len(a.Removed), b.Line+len(b.Removed)
			if a.Line > bEnd || b.Line > aEnd || a.Line == b.Line && aEnd == bEnd && slices.Equal(a.Added, b.Added) {
				continue
			}
			first, end := min(a.Line, b.Line), max(aEnd, bEnd)
			if last := len(ranges) - 1; last >= 0 && first <= ranges[last][1] {
				ranges[last][1] = max(ranges[last][1], end)
			} else {
				ranges = append(ranges, [2]int{first, end})
			}
		}
	}
	return ranges
}

// startingTree is the tree that edits start from.
func (r Request) startingTree(workspace tree.Tree) tree.Tree {
	if r.Merge == nil {
		return workspace
	}
	return tree.With(workspace, r.Merge.Merged)
}

// theirChanges leads from a merge's base to the other branch.
func (r Request) theirChanges() []tree.Change {
	if r.Merge == nil {
		return nil
	}
	return tree.Compose(tree.Reverse(r.Merge.Base), r.Merge.Theirs)
}

func onlyLocksConflict(merge *Merge) bool {
	return !slices.ContainsFunc(merge.Conflicts, func(c Conflict) bool { return !lang.IsLock(c.Path) })
}
