package gate

import (
	"fmt"
	"maps"
	"slices"

	"poing/fixer/patch"
	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners"
)

// uncovered picks out the failures that only seem new, because a build error
// kept the baseline from showing them. The merge base knows which these are.
// With none, a linter's findings away from the changed lines are left in doubt.
func (c Case) uncovered(run Run, diff Comparison) (fresh, old []diag.Diagnostic, doubts []Caveat) {
	if !FailsToBuild(run.Before) {
		return diff.New, nil, nil
	}
	left := tally[string](maps.Clone(c.Inherited))
	for _, d := range diff.Old {
		left.take(d.Key())
	}
	guess := c.Inherited == nil && c.Rules.ForPerson && run.After.Check.Kind == runners.Lint && !FailsToBuild(run.After)
	for _, d := range diff.New {
		if left.take(d.Key()) || guess && d.Path != "" && !onChangedLine(c.Changes, d) {
			old = append(old, d)
		} else {
			fresh = append(fresh, d)
		}
	}
	if guess && len(old) > 0 {
		doubts = []Caveat{{Text: fmt.Sprintf("%s could not read the code before the change, so these findings on other lines may be old or new: %s.", run.After.Check.Name, some(Names(old)))}}
	}
	return fresh, old, doubts
}

func onChangedLine(changes []tree.Change, d diag.Diagnostic) bool {
	at := slices.Index(tree.Paths(changes), d.Path)
	if at < 0 {
		return false
	}
	f := changedFile{hunks: patch.Hunks(changes[at].Before.Content, changes[at].After.Content)}
	return d.Span.Start.Line == 0 || f.isAdded(d.Span.Start.Line)
}
