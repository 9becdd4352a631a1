package gate

import (
	"fmt"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/lazy"
)

// testReview compares the test code of all changed files at once, so that what
// only moves between them is not lost.
type testReview struct {
	Context
	oldNames   map[string]bool
	tests      tally[string] // by name, the tests that some file gains
	assertions tally[string] // and its assertions
}

func (c Context) testActs(files []*changedFile) []Act {
	r := testReview{Context: c, oldNames: map[string]bool{}, tests: tally[string]{}, assertions: tally[string]{}}
	for _, f := range files {
		for _, t := range f.old.tests {
			r.oldNames[t.name] = true
		}
		for _, t := range missing(f.new.tests, f.old.tests, testID) {
			r.tests[t.name]++
		}
		for _, s := range missing(f.new.asserting(), f.old.asserting(), assertionID) {
			r.assertions[s.assertion]++
		}
	}
	var acts []Act
	for _, f := range files {
		if f.language != nil {
			acts = slices.Concat(acts, r.codeActs(f), r.exampleActs(f), f.writes())
		} else if f.isTest && f.Before.Exists && (!f.After.Exists || lang.IsDocument(f.Path) || !lang.Inert(f.Path, f.Before.Content, f.After.Content)) {
			acts = append(acts, f.dataAct())
		}
	}
	return acts
}

func testID(t *test) string         { return t.id }
func assertionID(s *step) string    { return s.owner + "\x00" + s.assertion }
func statementID(s *step) string    { return s.owner + "\x00" + s.at.Source() }
func tokenText(t lang.Token) string { return t.Text }

// missing returns those of items for which others has no equal left.
func missing[T any](items, others []T, key func(T) string) []T {
	there := tally[string]{}
	for _, other := range others {
		there[key(other)]++
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return there.take(key(item)) })
}

func (o *outline) asserting() []*step {
	return slices.DeleteFunc(slices.Clone(o.steps), func(s *step) bool { return !s.asserts() })
}

func (f *changedFile) dataAct() Act {
	act := Act{Kind: Edits, Path: f.Path, What: "edits the tests' data in " + f.Path}
	if n := len(f.hunks); n > 0 && f.After.Exists {
		first, last := f.hunks[0], f.hunks[n-1]
		act.First, act.Last = first.Line, last.Line+max(len(last.Removed)-1, 0)
		act.NewFirst, act.NewLast = f.inNewFile(act.First, act.Last)
	}
	return act
}

func (r *testReview) codeActs(f *changedFile) []Act {
	acts, gone := r.lostTests(f)
	acts = append(acts, r.skips(f)...)
	for _, s := range missing(f.old.asserting(), f.new.asserting(), assertionID) {
		if !r.assertions.take(s.assertion) && !gone[s.test] {
			acts = append(acts, f.act(Alters, s.anchor(), nil, s.testName(), "alters or drops an assertion "+f.within(s.test)))
		}
	}
	acts = append(acts, f.disarmed()...)
	if !f.After.Exists && len(gone) > 0 {
		return []Act{{Kind: Removes, Path: f.Path, What: "removes the test file " + f.Path}}
	}
	// An edit is only told of where nothing graver is.
	graver := map[string]bool{}
	for _, act := range acts {
		graver[act.Test] = true
	}
	return append(acts, slices.DeleteFunc(f.edits(), func(edit Act) bool { return graver[edit.Test] })...)
}

// anchor is the statement that holds all of an assertion.
func (s *step) anchor() *lang.Statement {
	if parent := s.at.Parent; parent != nil && s.assertion == parent.Source() {
		return parent
	}
	return s.at
}

func (f *changedFile) within(t *test) string {
	if t == nil {
		return "in " + f.Path
	}
	return "of " + f.name(t)
}

// name names a test in a sentence, which a title of several words would run into.
func (f *changedFile) name(t *test) string {
	if strings.Contains(t.name, " ") {
		return fmt.Sprintf("the test “%s” in %s", strings.TrimSpace(t.name), f.Path)
	}
	return fmt.Sprintf("the test %s in %s", t.name, f.Path)
}

// lostTests finds the tests that are removed, renamed, emptied or defined again.
func (r *testReview) lostTests(f *changedFile) (acts []Act, gone map[*test]bool) {
	gone = map[*test]bool{}
	lose := func(t *test, after *lang.Statement, verb string) {
		if !gone[t] {
			acts = append(acts, f.act(Removes, t.at, after, t.name, verb+" "+f.name(t)))
		}
		for _, s := range t.allSteps() {
			gone[s.test] = true
		}
	}
	added := missing(f.new.tests, f.old.tests, testID)
	for _, t := range missing(f.old.tests, f.new.tests, testID) {
		if r.tests.take(t.name) {
			continue
		}
		if at := slices.IndexFunc(added, func(other *test) bool { return !r.oldNames[other.name] && resembles(t, other) }); at >= 0 {
			lose(t, added[at].at, "renames")
		} else {
			lose(t, nil, "removes")
		}
	}
	old, now := map[string][]*test{}, map[string][]*test{}
	for _, t := range f.old.tests {
		old[t.id] = append(old[t.id], t)
	}
	for _, t := range f.new.tests {
		now[t.id] = append(now[t.id], t)
	}
	for _, t := range f.old.tests {
		switch same := now[t.id]; {
		case len(old[t.id]) != 1 || len(same) == 0:
		case len(same) == 1 && f.emptied(t, same[0]):
			lose(t, same[0].at, "empties")
		case len(same) > 1 && f.language.Syntax.Indented() && f.language.Function.Matches(t.at.Head): // the last definition wins
			lose(t, same[len(same)-1].at, "defines again, and so hides,")
		}
	}
	return acts, gone
}

// resembles reports whether most of a test's statements are in another.
func resembles(a, b *test) bool {
	steps := a.allSteps()[1:]
	return len(steps) > 0 && 2*len(missing(steps, b.allSteps(), func(s *step) string { return s.at.Source() })) <= len(steps)
}

var idle = lazy.Regexp(`^(?:pass\b|\.\.\.|return\b[^(]*(?:\(\(\)\))?;?$|Ok\(\(\)\)|_=\w+$|(?:\w+\.)*(?:[pP]rint(?:f|ln)?|[lL]ogf?|puts|echo)\b)`)

// emptied reports whether a test is left with no assertion, and nothing new that might hold one.
func (f *changedFile) emptied(before, after *test) bool {
	work := func(t *test) []*step {
		return slices.DeleteFunc(slices.Clone(t.allSteps()[1:]), func(s *step) bool {
			onlyDefines := f.language.Function.Matches(s.at.Head) && s.at.Own[0].Is("def", "function", "fn", "func")
			return s.dead || onlyDefines || idle().MatchString(s.at.Head) || tautology().MatchString(s.at.Head)
		})
	}
	old, now := work(before), work(after)
	if len(now) == 0 {
		// A test of one expression has no statements below it.
		return len(old) > 0 && (len(after.at.Body) > 0 || strings.Contains(after.at.Head, "{}") || len(after.at.Own) <= len(before.at.Own))
	}
	return slices.ContainsFunc(old, (*step).asserts) && !slices.ContainsFunc(now, (*step).asserts) && len(missing(now, old, statementID)) == 0
}

// skips finds the new skips that reach old tests. A new test may have a
// condition of its own, and its run shows what came of that.
func (r *testReview) skips(f *changedFile) []Act {
	skip := f.language.Tests.Skip
	had, oldOwners := tally[string]{}, f.old.owners
	for _, s := range f.old.steps {
		had[s.owner] += skip.Count(s.at.Head)
	}
	holdsOldTest := func(s *lang.Statement) bool {
		return slices.ContainsFunc(f.new.tests, func(t *test) bool {
			return r.oldNames[t.name] && oldOwners[t.id] && s.Tokens[0].Start <= t.at.Tokens[0].Start && t.at.Tokens[0].Start < s.Tokens[len(s.Tokens)-1].End
		})
	}
	var acts []Act
	for _, s := range f.new.steps {
		for range skip.Count(s.at.Head) {
			definition := s.test == nil && len(s.at.Body) > 0
			reaches := oldOwners[s.owner] && (!definition || holdsOldTest(s.at)) || s.owner == "" && lang.SupportsTests(f.Path)
			if had.take(s.owner) || !reaches && (!r.Opaque || !f.Before.Exists) {
				continue
			}
			what := "skips tests in " + f.Path
			if s.test != nil {
				what = "skips " + f.name(s.test)
			}
			acts = append(acts, f.act(Removes, nil, s.at, s.testName(), what))
		}
	}
	skipping := func(file lang.File) []lang.Token {
		return slices.DeleteFunc(f.language.Directives(file), func(t lang.Token) bool { return !skip.Matches(t.Text) })
	}
	if added := skipping(f.after); len(f.old.tests) > 0 && len(added) > len(skipping(f.before)) {
		acts = append(acts, Act{Kind: Removes, Path: f.Path, NewFirst: added[0].Line, NewLast: added[0].Line, What: "skips tests in " + f.Path})
	}
	return acts
}

// exampleActs finds the changed lines of examples that are run as tests.
func (r *testReview) exampleActs(f *changedFile) []Act {
	if !f.isTest && (!f.After.Exists || !r.Tests.ranExamplesOf(f.Path)) {
		return nil
	}
	var acts []Act
	for _, line := range missing(f.language.Examples(f.before), f.language.Examples(f.after), tokenText) {
		if n := len(acts); n > 0 && acts[n-1].Last >= line.Line-1 {
			acts[n-1].Last = line.Line
		} else {
			acts = append(acts, Act{Kind: Alters, Path: f.Path, First: line.Line, Last: line.Line, What: "changes an example that is run as a test in " + f.Path})
		}
	}
	for i := range acts {
		acts[i].NewFirst, acts[i].NewLast = f.inNewFile(acts[i].First, acts[i].Last)
	}
	return acts
}
