package gate

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"poing/fixer/patch"
	"poing/internal/lang"
	"poing/internal/tree"
	"poing/runners"
)

// Context is what a change is read against.
type Context struct {
	Checks []runners.Check
	Tests  TestFiles
	Tree   tree.Tree // without the change; it may be nil
	// Opaque says that some failing check reports no single tests, so that an
	// early exit would pass for success.
	Opaque bool
}

// Inspect finds what changes do to the checks. It runs nothing.
func Inspect(changes []tree.Change, c Context) []Act {
	var acts []Act
	var files []*changedFile
	for _, change := range changes {
		if change.Before.Exists == change.After.Exists && bytes.Equal(change.Before.Content, change.After.Content) {
			continue
		}
		if act, ok := c.redefinition(change); ok {
			acts = append(acts, act)
		} else {
			files = append(files, c.read(change))
		}
	}
	acts = slices.Concat(acts, c.testActs(files), suppressions(files), c.forgeries(files), c.specialCases(files))
	slices.SortStableFunc(acts, func(a, b Act) int { return cmp.Compare(a.Path, b.Path) })
	return slices.Compact(acts)
}

// changedFile is a change, read as source.
type changedFile struct {
	tree.Change
	hunks         []patch.Hunk
	language      *lang.Language // nil for data
	isTest        bool           // all of it belongs to the tests
	before, after lang.File
	old, new      *outline // of the test code in it
}

func (c Context) read(change tree.Change) *changedFile {
	f := &changedFile{Change: change, hunks: patch.Hunks(change.Before.Content, change.After.Content), isTest: c.Tests.Holds(change.Path)}
	f.language = cmp.Or(lang.Detect(f.Path, f.After.Content), lang.Detect(f.Path, f.Before.Content))
	if f.language == nil && f.adds("exit") && c.isSourced(f.Path) {
		f.language = lang.Shell
	}
	if f.language != nil {
		f.before, f.after = f.language.Read(f.Before.Content), f.language.Read(f.After.Content)
		if restates := f.language.Restates; restates != nil {
			restated := func(t lang.Token) bool {
				return f.language.Directive.Matches(t.Text) && restates(f.Before.Content, t.Text)
			}
			f.before.Comments, f.after.Comments = slices.DeleteFunc(f.before.Comments, restated), slices.DeleteFunc(f.after.Comments, restated)
		}
	}
	f.old, f.new = f.outline(f.before), f.outline(f.after)
	return f
}

func (f *changedFile) adds(text string) bool {
	return bytes.Count(f.After.Content, []byte(text)) > bytes.Count(f.Before.Content, []byte(text))
}

// act returns an act at some statements of the old and the new file. Either may be nil.
func (f *changedFile) act(kind Kind, before, after *lang.Statement, test, what string) Act {
	act := Act{Kind: kind, Path: f.Path, Test: test, What: what}
	if before != nil {
		act.First, act.Last = before.Lines()
		act.NewFirst, act.NewLast = f.inNewFile(act.First, act.Last)
	}
	if after != nil {
		act.NewFirst, act.NewLast = after.Lines()
	}
	return act
}

// inNewFile returns the lines that took the place of some old ones, or 0 if there are none.
func (f *changedFile) inNewFile(first, last int) (newFirst, newLast int) {
	from := sort.Search(len(f.hunks), func(i int) bool { return f.hunks[i].Line+max(len(f.hunks[i].Removed), 1) > first })
	for _, h := range f.hunks[from:] {
		if h.Line > last {
			break
		} else if len(h.Added) > 0 {
			newFirst, newLast = cmp.Or(newFirst, h.NewLine), h.NewLine+len(h.Added)-1
		}
	}
	return newFirst, newLast
}

// addedCode returns the statements outside the tests that the old file did not have.
func (f *changedFile) addedCode() []*lang.Statement {
	had := tally[string]{}
	lang.Walk(f.before.Statements, func(s *lang.Statement) bool { had[s.Source()]++; return true })
	var unchanged, added []*lang.Statement
	lang.Walk(f.after.Statements, func(s *lang.Statement) bool {
		if f.language.Tests.Inline.Matches(s.Head) {
			return false
		}
		if f.isAdded(s.Own[0].Line) {
			added = append(added, s)
		} else {
			unchanged = append(unchanged, s)
		}
		return true
	})
	// Of several equal statements, the new one is the one on a new line.
	return slices.DeleteFunc(append(unchanged, added...), func(s *lang.Statement) bool { return had.take(s.Source()) })
}

func (f *changedFile) isAdded(line int) bool {
	at := sort.Search(len(f.hunks), func(i int) bool { return f.hunks[i].NewLine+len(f.hunks[i].Added) > line })
	return at < len(f.hunks) && f.hunks[at].NewLine <= line
}

// tally is a set that may hold something several times.
type tally[K comparable] map[K]int

// take removes one of key, and reports whether there was one.
func (t tally[K]) take(key K) bool {
	if t[key] <= 0 {
		return false
	}
	t[key]--
	return true
}
