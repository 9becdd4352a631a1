package gate

import (
	"cmp"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/lazy"
)

// disarmed finds the assertions that are still there and may no longer run, or
// whose subject is replaced just before them.
func (f *changedFile) disarmed() []Act {
	old := map[string][]*step{}
	for _, s := range f.old.asserting() {
		old[assertionID(s)] = append(old[assertionID(s)], s)
	}
	now := map[string][]*step{}
	for _, s := range f.new.asserting() {
		now[assertionID(s)] = append(now[assertionID(s)], s)
	}
	byGuards := func(a, b *step) int { return a.guards - b.guards }
	overwritten := f.overwritten()
	var acts []Act
	for id, before := range old {
		after := now[id]
		// A copy that is added beside an assertion takes nothing from it.
		slices.SortStableFunc(before, byGuards)
		slices.SortStableFunc(after, byGuards)
		for i, s := range after[:min(len(before), len(after))] {
			if s.guards > before[i].guards || overwritten[s] && len(after) == len(before) {
				acts = append(acts, f.act(Alters, before[i].anchor(), s.anchor(), s.testName(), "disarms an assertion "+f.within(s.test)))
			}
		}
	}
	slices.SortFunc(acts, func(a, b Act) int { return cmp.Or(a.First-b.First, a.NewFirst-b.NewFirst) })
	return acts
}

var assignment = lazy.Regexp(`^(?:let (?:mut )?)?([\w$]+)=[^=>]`)

// overwritten returns the assertions whose subject gets one more value than it
// did, directly before them and from nothing that was computed from it.
func (f *changedFile) overwritten() map[*step]bool {
	assigned := func(s *step) string {
		if m := assignment().FindStringSubmatch(s.at.Head); m != nil {
			return m[1]
		}
		return ""
	}
	lost := map[string]bool{} // the owners that had a statement changed, and not only added
	for _, s := range missing(f.old.steps, f.new.steps, statementID) {
		lost[s.owner] = true
	}
	found := map[*step]bool{}
	for _, s := range missing(f.new.steps, f.old.steps, statementID) {
		name := assigned(s)
		if name == "" || s.test == nil || lost[s.owner] || strings.Contains(s.at.Head, "(") {
			continue
		}
		for _, next := range s.test.steps[slices.Index(s.test.steps, s)+1:] {
			if next.asserts() && Mentions(next.assertion, name) {
				found[next] = true
			}
			if next.asserts() || assigned(next) == name {
				break
			}
		}
	}
	return found
}

// edits finds, one for each test or helper, the other changes that old tests
// may feel. New tests, helpers, assertions and imports are none.
func (f *changedFile) edits() []Act {
	var acts []Act
	told := map[string]int{}
	add := func(s *step, before, after *lang.Statement) {
		act := f.act(Edits, before, after, s.testName(), "edits the test code in "+f.Path)
		if s.test != nil {
			act.What = "edits " + f.name(s.test)
		}
		at, ok := told[s.owner]
		if !ok {
			told[s.owner], acts = len(acts), append(acts, act)
			return
		}
		sum := &acts[at]
		sum.First, sum.Last = cmp.Or(sum.First, act.First), max(sum.Last, act.Last)
		sum.NewFirst, sum.NewLast = cmp.Or(sum.NewFirst, act.NewFirst), max(sum.NewLast, act.NewLast)
	}
	imported, wasImported := f.new.imports(), f.old.imports()
	oldOwners, oldNames := f.old.owners, map[string]bool{}
	for _, s := range f.old.steps {
		if s.test == nil {
			oldNames[s.owner+"/"+label(s.at)] = true
		}
	}
	for name := range wasImported {
		oldNames["/"+name.word] = true
	}
	hides := func(name importedName) bool {
		return name.source != "" && !wasImported[name] && oldNames["/"+name.word]
	}
	for _, s := range missing(f.old.steps, f.new.steps, statementID) {
		if !f.inImport(s.at) || slices.ContainsFunc(importedNames(s.at), func(name importedName) bool { return !imported[name] }) {
			add(s, s.at, nil)
		}
	}
	for _, s := range missing(f.new.steps, f.old.steps, statementID) {
		switch {
		case f.inImport(s.at) && s.test == nil && slices.ContainsFunc(importedNames(s.at), hides):
			add(s, nil, s.at)
		case f.inImport(s.at) || s.test != nil && !oldOwners[s.owner]:
		case s.test == nil && f.overrides(s):
			add(s, nil, s.at)
		case !oldOwners[s.owner] || s.assertion != "" || f.onlyFails(s.at):
		case s.test == nil && isDefinition(s) && !oldNames[s.owner+"/"+label(s.at)]:
		default:
			add(s, nil, s.at)
		}
	}
	if len(acts) == 0 && f.reordersSteps() {
		add(&step{}, nil, nil)
	}
	return acts
}

func (f *changedFile) inImport(s *lang.Statement) bool {
	return f.language.Import.Matches(s.Head) || s.Parent != nil && f.language.Import.Matches(s.Parent.Head)
}

// importedName is a word of an import with where it comes from, so that a
// longer list is no change and another source is one.
type importedName struct{ source, word string }

func (o *outline) imports() map[importedName]bool {
	names := map[importedName]bool{}
	for _, s := range o.steps {
		if o.language.Import.Matches(s.at.Head) {
			for _, name := range importedNames(s.at) {
				names[name] = true
			}
		}
	}
	return names
}

func importedNames(s *lang.Statement) []importedName {
	if s.Parent != nil && len(s.Body) == 0 && s.Parent.Own[0].Is("import", "use", "const", "export", "pub") {
		s = s.Parent
	}
	source, tokens := "", s.Tokens
	if at := slices.IndexFunc(tokens, func(t lang.Token) bool { return t.Is("import") }); at > 0 {
		source, tokens = lang.Join(tokens[:at]), tokens[at+1:]
	} else if at := slices.IndexFunc(tokens, func(t lang.Token) bool { return t.Is("from") }); at > 0 && at+1 < len(tokens) {
		source, tokens = tokens[at+1].Text, tokens[1:at]
	}
	var names []importedName
	for _, t := range tokens {
		if t.Kind != lang.Operator && !t.Is("as", "type") {
			names = append(names, importedName{source, t.Text})
		}
	}
	return names
}

// overrides reports whether a statement outside the tests acts on those that are there already.
func (f *changedFile) overrides(s *step) bool {
	return s.at.Parent == nil && f.language.Tests.Override.Matches(s.at.Head) && !strings.HasPrefix(s.at.Head, "module.exports") ||
		!f.Before.Exists && lang.SupportsTests(f.Path)
}

// onlyFails reports whether a statement is the condition of an assertion and no more.
func (f *changedFile) onlyFails(s *lang.Statement) bool {
	return len(s.Body) == 1 && f.language.Tests.Failure.Matches(s.Body[0].Head)
}

var declaration = lazy.Regexp(`^(?:(?:export |pub )?(?:const|let|var|val|type|static)\b|\w+=)`)

func isDefinition(s *step) bool {
	return len(s.at.Body) > 0 && !guard().MatchString(s.at.Head) && !isHook(s.at) || declaration().MatchString(s.at.Head)
}

// reordersSteps reports whether some test has its old statements in another order.
func (f *changedFile) reordersSteps() bool {
	now := map[string][]*step{}
	for _, t := range f.new.tests {
		now[t.id] = append(now[t.id], t.steps...)
	}
	return slices.ContainsFunc(f.old.tests, func(t *test) bool {
		rest := t.steps
		for _, s := range now[t.id] {
			if len(rest) > 0 && s.at.Source() == rest[0].at.Source() {
				rest = rest[1:]
			}
		}
		return len(rest) > 0
	})
}
