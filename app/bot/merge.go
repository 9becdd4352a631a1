package bot

import (
	"context"
	"slices"
	"strings"

	"poing/app/bot/branch"
	"poing/app/bot/task"
	"poing/app/bot/words"
	"poing/fixer"
	"poing/internal/workspace"
	"poing/runners"
)

// mergePrefix keeps the merge commit's checkpoints apart from the fix's.
const mergePrefix = "merge/"

// merge resolves a pull request's conflicts with its base, in a commit of its
// own. It returns the commit on which the other findings are to be fixed, or "" if they are not.
func (h *handling) merge(ctx, lasting context.Context) (head string, err error) {
	t := h.facts.Task
	if !t.MayConflict {
		return t.Head, nil
	}
	h.merged.Task = t
	d := delivery{h, &h.merged, h.post.Under(mergePrefix), true}
	if err := d.fixAndPush(ctx, lasting, t.Head); err != nil {
		return "", err
	}
	switch err := d.publish(lasting); {
	case err != nil:
		return "", err
	case d.Tested.Merge == nil && h.Request.Unattended():
		return "", task.Ignore("The pull request no longer conflicts.")
	case !h.goesOnAfterMerge():
		return "", nil
	case d.Pushed():
		return d.Outcome.Commit, nil
	}
	return d.Tested.Head, nil
}

// goesOnAfterMerge is false while the merge waits for a person, since a fix
// beneath it would undo its patch, and after one that leaves nothing to fix.
func (h *handling) goesOnAfterMerge() bool {
	m := h.merged
	if m.Outcome == nil || h.Request.Unattended() {
		return false
	} else if !m.Tested.Deliverable() {
		return true
	}
	r := m.Tested.Result
	allPass := len(r.Checks) > 0 && !slices.ContainsFunc(r.Checks, func(c fixer.CheckReport) bool { return c.After == nil || c.After.Status != runners.Passed })
	return m.Pushed() && !m.Diverted() && (len(m.Task.Findings) > 0 || !allPass)
}

// story returns the facts to report: the merge's if that is all, and else the fix's with the merge before them.
func (h *handling) story() words.Facts {
	f, merge := h.facts, h.merged.Delivery
	switch {
	case merge.Tested == nil || merge.Tested.Merge == nil:
	case !h.goesOnAfterMerge(), f.Outcome != nil && f.Tested.Result.Status == fixer.Clean && len(f.Tested.Result.Findings) == 0:
		f.Delivery = merge
	default:
		f.Before = &merge
	}
	return f
}

// prepareMerge sets a merge up for the fixer. Where there is nothing that the
// fixer could do, it gives next its result.
func (d delivery) prepareMerge(ctx context.Context, next *branch.Tested) (merged *workspace.Merge, request *fixer.Merge, err error) {
	if merged, next.Merge, err = d.run.branch.Conflict(ctx, next.Head); merged == nil {
		next.Result = &fixer.Result{Status: fixer.Clean}
		return nil, nil, err
	}
	request = &fixer.Merge{Branch: next.Merge.Branch, Theirs: merged.Theirs, Base: merged.Base, Merged: merged.Merged}
	var notText []string
	for _, c := range merged.Conflicts {
		request.Conflicts = append(request.Conflicts, fixer.Conflict{Path: c.Path, Kind: c.Kind, Ours: c.Ours, Theirs: c.Theirs})
		if c.NeedsPerson {
			notText = append(notText, "`"+c.Path+"`")
		}
	}
	if len(notText) > 0 {
		next.Result = &fixer.Result{Status: fixer.Failed, Reason: "a person has to resolve " + strings.Join(notText, ", ") + ", which cannot be merged as text"}
	}
	return merged, request, nil
}
