package verify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/brief"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/sandbox"
)

// Merge is another branch to be merged into the tree. Its changes all start
// from the tree. The methods take a nil Merge for none.
type Merge struct {
	Branch string // the other one's name
	// Theirs leads to the other branch's head, and Base to the merge base.
	Theirs, Base []tree.Change
	// Merged leads to what git made of the two, conflict markers included.
	Merged    []tree.Change
	Conflicts []Conflict
}

// Conflict is a file that git could not merge.
type Conflict struct {
	Path         string
	Kind         string   // in git's words, such as "modify/delete"
	Ours, Theirs []string // the subjects of the commits that changed it, on each side
}

// under returns changes with the merge beneath them.
func (m *Merge) under(changes []tree.Change) []tree.Change {
	if m == nil {
		return changes
	}
	return tree.Compose(m.Merged, changes)
}

func (m *Merge) conflicted(path string) bool {
	return m != nil && slices.ContainsFunc(m.Conflicts, func(c Conflict) bool { return c.Path == path })
}

// ConflictLines returns the lines of a file's first and last conflict marker, or zeros.
func ConflictLines(content []byte) (first, last int) {
	n := 0
	for line := range bytes.Lines(content) {
		if n++; bytes.HasPrefix(line, []byte("<<<<<<< ")) || bytes.HasPrefix(line, []byte(">>>>>>> ")) {
			first, last = cmp.Or(first, n), n
		}
	}
	return first, last
}

func hasConflict(content []byte) bool {
	first, _ := ConflictLines(content)
	return first > 0
}

// resolved refuses changes that leave a conflict marker.
func (m *Merge) resolved(changes []tree.Change) error {
	var left []string
	for _, c := range m.under(changes) {
		if m.conflicted(c.Path) && hasConflict(c.After.Content) && !hasConflict(c.Before.Content) {
			left = append(left, c.Path)
		}
	}
	if len(left) > 0 {
		return refusal("Conflict markers are left in " + brief.List(left, 20) + ": resolve them all in one reply.")
	}
	return nil
}

// inspect reads changes. In a file that was in conflict, only what they do
// against both parents is their own doing.
func (m *Merge) inspect(changes []tree.Change, c gate.Context) []gate.Act {
	acts := gate.Inspect(slices.DeleteFunc(slices.Clone(changes), func(change tree.Change) bool { return m.conflicted(change.Path) }), c)
	if m == nil {
		return acts
	}
	for i, act := range acts { // a merge has no one set of old tests that could judge these
		if act.Kind == gate.Edits {
			acts[i].Kind = gate.Alters
		}
	}
	for _, ours := range m.under(changes) {
		if !m.conflicted(ours.Path) {
			continue
		}
		theirs := ours
		if at := slices.Index(tree.Paths(m.Theirs), ours.Path); at >= 0 {
			theirs.Before = m.Theirs[at].After
		}
		against := gate.Inspect([]tree.Change{theirs}, c)
		for _, act := range gate.Inspect([]tree.Change{ours}, c) {
			switch {
			case !slices.ContainsFunc(against, func(other gate.Act) bool { return other.Kind == act.Kind && other.Test == act.Test }):
			case !act.OnSettings():
				acts = append(acts, act)
			// Settings that both sides changed differ from either, however they are joined.
			case hasOwnLine(ours.After.Content, ours.Before.Content, theirs.Before.Content):
				act.Kind = gate.Alters
				acts = append(acts, act)
			}
		}
	}
	return acts
}

// hasOwnLine reports whether merged has a line that neither parent has.
func hasOwnLine(merged, ours, theirs []byte) bool {
	for line := range bytes.Lines(merged) {
		if line = bytes.Trim(line, " \t\r\n,"); !bytes.Contains(ours, line) && !bytes.Contains(theirs, line) {
			return true
		}
	}
	return false
}

// addTheirs widens the baseline of checks by the other parent's tests.
func (b *baseline) addTheirs(ctx context.Context, checks []runners.Check) error {
	m := b.opts.Merge
	if m == nil {
		return nil
	}
	var orders []order
	for _, check := range checks {
		if b.results[check.Name].Status != runners.NotRun && !b.slow[check.Name] {
			orders = append(orders, order{check: check})
		}
	}
	results, err := b.views.run(ctx, progress.Baseline, m.Theirs, orders)
	if errors.As(err, new(refusal)) {
		return &CannotCheckError{[]string{m.Branch + ": " + err.Error()}}
	}
	for _, result := range results {
		name, fromBase := result.Check.Name, tree.Reverse(m.Base)
		var removed []string
		b.results[name], removed = gate.EitherParent(gate.Parent{Result: b.results[name], Work: fromBase}, gate.Parent{Result: result, Work: tree.Compose(fromBase, m.Theirs)})
		if len(removed) > 0 {
			b.notes = append(b.notes, fmt.Sprintf("One side of the merge removed these tests, so they did not have to pass: %s.", brief.List(removed, 10)))
		}
	}
	return err
}

// withMerge is an executor whose views have a merge beneath their changes.
type withMerge struct {
	executor sandbox.Executor
	merge    *Merge
}

func (w withMerge) Open(ctx context.Context, changes ...tree.Change) (sandbox.Session, error) {
	return w.executor.Open(ctx, w.merge.under(changes)...)
}
