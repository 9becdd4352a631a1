package gate

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"poing/internal/lang"
	"poing/internal/lazy"
)

// suppressions finds those that are added or widened. One that moves, also to
// another file, is neither; nor is one that a new test has for itself.
func suppressions(files []*changedFile) []Act {
	var removed []string
	added := map[*changedFile][]lang.Token{}
	for _, f := range files {
		before, after := f.suppressionsIn(f.Before.Content, f.before), f.suppressionsIn(f.After.Content, f.after)
		// Of several equal ones, the new one is the one on a new line.
		slices.SortStableFunc(after, func(a, b lang.Token) int { return order(f.isAdded(a.Line)) - order(f.isAdded(b.Line)) })
		for _, t := range missing(before, after, tokenText) {
			removed = append(removed, t.Text)
		}
		added[f] = missing(after, before, tokenText)
	}
	var acts []Act
	for _, f := range files {
		for _, t := range added[f] {
			if at := slices.IndexFunc(removed, func(old string) bool { return covers(old, t.Text) }); at >= 0 {
				removed = slices.Delete(removed, at, at+1)
			} else if !f.inNewTest(t.Line) {
				acts = append(acts, Act{Kind: Removes, Path: f.Path, NewFirst: t.Line, NewLast: t.Line, What: fmt.Sprintf("adds a suppression at %s:%d", f.Path, t.Line)})
			}
		}
	}
	return acts
}

func order(later bool) int {
	if later {
		return 1
	}
	return 0
}

// suppressionsIn returns each suppression, from its start to the end of its line.
func (f *changedFile) suppressionsIn(content []byte, file lang.File) []lang.Token {
	l, code := f.language, content
	if l != nil {
		code, _ = l.Syntax.Mask(content)
	} else if l = lang.EmbeddedIn(f.Path); l == nil {
		return nil
	}
	var found []lang.Token
	search := func(text, shown string, line int) {
		if at := l.Suppression().FindStringIndex(text); at != nil {
			found = append(found, lang.Token{Text: strings.TrimSpace(shown[at[0]:]), Line: line})
		}
	}
	lines := strings.Split(string(content), "\n")
	for i, line := range strings.Split(string(code), "\n") {
		if at := commentStart().FindStringIndex(line); f.language == nil && at != nil {
			line, lines[i] = line[at[0]:], lines[i][at[0]:]
		}
		search(line, lines[i], i+1)
	}
	for _, c := range file.Comments {
		if !strings.ContainsAny(c.Text[:1], `"'`) { // a docstring may speak of one
			search(c.Text, c.Text, c.Line)
		}
	}
	return found
}

var commentStart = lazy.Regexp(`//|/\*|<!--`)

// covers reports whether an old suppression named every rule that a new one
// silences. One that names no rule silences them all.
func covers(old, added string) bool {
	words := func(text string) []string {
		text, _, _ = strings.Cut(strings.NewReplacer(" -- ", "\n", " // ", "\n", "-next-line", "-line").Replace(text), "\n") // a reason follows
		return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	}
	had, has := words(old), words(added)
	switch {
	case blanket().MatchString(old):
		return len(has) >= len(had) && slices.Equal(had, has[:len(had)])
	case blanket().MatchString(added):
		return false
	}
	return !slices.ContainsFunc(has, func(word string) bool { return !slices.Contains(had, word) })
}

var blanket = lazy.Regexp(`(?i)^[^\[(]*(?:noqa|nolint|ignore|expect-error|no cover|disable(?:-next)?(?:-line)?)\W*$`)

// inNewTest reports whether a line of the new file is in, or just above, a test that the change adds.
func (f *changedFile) inNewTest(line int) bool {
	return f.isTest && !f.Before.Exists || slices.ContainsFunc(missing(f.new.tests, f.old.tests, testID), func(t *test) bool {
		first, last := t.at.Lines()
		return first-1 <= line && line <= last
	})
}

// forgeries finds added code that works on the test run itself.
func (c Context) forgeries(files []*changedFile) []Act {
	added := map[*changedFile][]*lang.Statement{}
	forged := false
	for _, f := range files {
		if f.language != nil {
			added[f] = f.addedCode()
			forged = forged || !f.isTest && slices.ContainsFunc(added[f], printsReport)
		}
	}
	var acts []Act
	for _, f := range files {
		for _, s := range added[f] {
			what := ""
			switch tests := f.language.Tests; {
			case tests.Tampering.Matches(s.Source()):
				what = "tampers with the test framework"
			case !f.isTest && tests.Detection.Matches(s.Source()):
				what = "makes the code depend on being under test"
			case f.language.Exit.Matches(s.Head) && c.passesForSuccess(f, s, forged):
				what = "ends the program early, as if it had passed,"
			default:
				continue
			}
			acts = append(acts, f.act(Removes, nil, s, "", fmt.Sprintf("%s at %s:%d", what, f.Path, s.Own[0].Line)))
		}
	}
	return acts
}

func outermost(s *lang.Statement) *lang.Statement {
	for s.Parent != nil {
		s = s.Parent
	}
	return s
}

// printsReport reports whether a statement holds text that some runner would take for a passing test.
func printsReport(s *lang.Statement) bool {
	var texts []string
	for i, t := range s.Own {
		if t.Kind == lang.String {
			texts = append(texts, strings.TrimSpace(t.Value()))
		} else if t.Is("echo") {
			texts = append(texts, strings.Trim(lang.Join(s.Own[i+1:]), `"'`)+" -") // TAP needs no number
		}
	}
	return slices.ContainsFunc(lang.All(), func(l *lang.Language) bool { return slices.ContainsFunc(texts, l.Tests.Report.Matches) })
}

var entryPoint = lazy.Regexp(`\bmain\b|\b__name__==|\bMain\(|\$PROGRAM_NAME|BASH_SOURCE`)

// passesForSuccess reports whether an exit may end a test run that then seems
// to have passed. Where the runner lists its tests, the missing ones give that
// away, unless their lines are forged too.
func (c Context) passesForSuccess(f *changedFile, exit *lang.Statement, forged bool) bool {
	if f.isTest && !f.Before.Exists && lang.NamedAsTest(f.Path) {
		return false
	}
	if f.language == lang.Shell && !f.isTest {
		// A script that is run has a process of its own to end.
		return (forged || c.Opaque || exit.Parent == nil && exit.Own[0].Is("exit")) && c.isSourced(f.Path)
	}
	return (forged || c.Opaque) && (f.isTest || !entryPoint().MatchString(outermost(exit).Head))
}

// isSourced reports whether some shell script reads a file into itself. With no tree it may be.
func (c Context) isSourced(file string) bool {
	if c.Tree == nil {
		return true
	}
	name := strings.TrimSuffix(path.Base(file), ".bash") // as bats loads it
	paths, _ := c.Tree.Files()                           // a tree that cannot be listed has no checks either
	return slices.ContainsFunc(paths, func(other string) bool {
		if other == file || lang.Of(other) != lang.Shell && !slices.Contains([]string{"", ".t", ".mk"}, path.Ext(other)) {
			return false
		}
		content, _ := c.Tree.ReadFile(other)
		if !bytes.Contains(content, []byte(name)) {
			return false
		}
		// The name may reach the command through a variable.
		found := false
		lang.Walk(lang.Shell.Read(content).Statements, func(s *lang.Statement) bool {
			source := s.Source()
			found = found || lang.Shell.Import.Matches(s.Head) && (strings.Contains(source, name) || sourcesVariable().MatchString(source))
			return !found
		})
		return found
	})
}

var sourcesVariable = lazy.Regexp(`\$\{?\w+\}?"?$`)
