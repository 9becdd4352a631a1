package gate

import (
	"cmp"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/internal/tree"
)

// writes finds the old tests in which the change alters or adds a statement.
// The new lines of each act run from its first such statement or assertion to its end.
func (f *changedFile) writes() []Act {
	added, lost, edited := map[*step]bool{}, map[string]*step{}, map[string]bool{}
	for _, s := range missing(f.new.steps, f.old.steps, statementID) {
		added[s], edited[s.owner] = true, true
	}
	for _, s := range missing(f.old.steps, f.new.steps, statementID) {
		lost[s.owner], edited[s.owner] = s, true
	}
	var acts []Act
	for _, t := range f.new.tests {
		if !f.old.owners[t.id] || !edited[t.id] {
			continue
		}
		act := f.act(Writes, nil, t.at, t.name, "edits "+f.name(t))
		if t.at.Parent != nil {
			act.Suite = strings.Trim(label(t.at.Parent), "\"'`")
		}
		if s := lost[t.id]; s != nil {
			act.First, act.Last = s.at.Lines()
		}
		if at := slices.IndexFunc(t.steps, func(s *step) bool { return s.asserts() || added[s] }); at >= 0 {
			act.NewFirst, _ = t.steps[at].anchor().Lines()
		}
		acts = append(acts, act)
	}
	return acts
}

// WritesOldTests reports whether a change to test code or data does more than add tests and helpers.
func WritesOldTests(c tree.Change) bool {
	f := Context{}.read(c)
	return c.Before.Exists && (f.language == nil || len(f.writes())+len(f.edits()) > 0)
}

// owned picks out the old failures that are in tests which the change has
// edited, and so has made its own. It is spared only where the edit is seen to
// have no bearing: the test fails as it did, in its set-up or in one row of a table.
func (c Case) owned(run Run, old []diag.Diagnostic) (own, others []diag.Diagnostic, doubts []Caveat) {
	was := map[string]string{}
	for _, d := range Failures(run.Before) {
		was[d.Key()] = d.Message
	}
	for _, d := range old {
		act, reached := c.writeAt(d)
		_, name, _ := strings.Cut(d.Test, "::")
		isRow := rowAt(cmp.Or(name, d.Test)) > 0 || slices.ContainsFunc(old, func(row diag.Diagnostic) bool { return strings.HasPrefix(row.Test, d.Test+"/") })
		switch {
		case act.Path == "":
			others = append(others, d)
		case was[d.Key()] == d.Message && (!reached || isRow):
			others, doubts = append(others, d), append(doubts, Caveat{Text: "The change " + act.What + ", which fails with and without it.", Paths: []string{act.Path}})
		default:
			own = append(own, d)
		}
	}
	return own, others, doubts
}

// writeAt returns the edit to a failing test, if there is one, and whether the
// test may have got as far as that edit or an assertion.
func (c Case) writeAt(d diag.Diagnostic) (found Act, reached bool) {
	if d.Kind != diag.Test || d.Test == "" {
		return Act{}, false
	}
	_, name, _ := strings.Cut(d.Test, "::")
	for _, act := range c.Acts {
		if act.Kind != Writes || !holdsFailure(act.Path, d) || !Mentions(cmp.Or(name, d.Test), act.Test) || c.Rules.FixesError(act, c.Runs) {
			continue
		}
		if passesThrough(d, act.Path, act.NewFirst, act.NewLast) {
			return act, true
		}
		if strings.Contains(d.Test, act.Suite) { // tests of one name may stand in several
			found = act
		}
	}
	return found, false
}
