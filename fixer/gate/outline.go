package gate

import (
	"slices"

	"poing/internal/lang"
	"poing/internal/lazy"
)

// outline is the test code of one version of a file.
type outline struct {
	language *lang.Language
	tests    []*test
	steps    []*step         // every statement, in order
	owners   map[string]bool // of the blocks that hold statements
}

type test struct {
	name string
	// id also has the classes and suites around it, and tells apart tests of one name.
	id    string
	at    *lang.Statement
	steps []*step // without those of its subtests
	inner []*test
}

// step is one statement of test code.
type step struct {
	at   *lang.Statement
	test *test // nil outside the tests
	// owner is the test's id, or the heads of the definitions around a helper's statement.
	owner string
	// assertion is the text of what it asserts, or "".
	assertion string
	guards    int  // the conditions and handlers around it, and the exits before it
	dead      bool // it stands behind an exit that is always taken
}

// These read the same in all languages.
var (
	guard     = lazy.Regexp(`^(?:if|elif|elsif|else|unless|while|when|switch|match|case|try|begin)\b|^(?:async )?with\b.*(?:[rR]aises|suppress)|#\[should_panic|#\[cfg\((?:[^t]|target)|@Test\(.*\bexpected=|\[ExpectedException|\b(?:assertThrows|assert_raises)\b`)
	exit      = lazy.Regexp(`^(?:return|continue|break)\b(?:$|[^.=(]|\()|^next(?:$| \w)|^(?:\w+\.)?exit(?:\(0?\)| 0|$)`)
	earlyExit = lazy.Regexp(`^(?:if|else|unless)\b.*\b(?:return|continue)\b|^recover\(\)|=recover\(\)`)
	modified  = lazy.Regexp(`\b(?:if|unless)\b`)
	// tautology is an assertion that cannot fail.
	tautology = lazy.Regexp(`(?i)^[\w.]*(?:assert|expect|ok)\w*!?[( ](?:t,)?(?:true|1)(?:,"")?\)?(?:\.toBe(?:Truthy\(|\(true)\))?;?$`)
)

func newOutline(l *lang.Language) *outline { return &outline{language: l, owners: map[string]bool{}} }

func (f *changedFile) outline(file lang.File) *outline {
	o := newOutline(f.language)
	if f.isTest {
		o.read(file.Statements, step{})
	} else if f.language != nil {
		o.read(f.language.InlineTests(file.Statements), step{})
	}
	return o
}

// read adds a block of statements, and returns the number of exits in it.
// around holds what they inherit.
func (o *outline) read(statements []*lang.Statement, around step) (exits int) {
	for _, s := range statements {
		if slices.Contains([]string{"end", "}", "fi", "done", "esac"}, s.Head) {
			continue
		}
		current := &step{at: s, test: around.test, owner: around.owner, guards: around.guards + exits, dead: around.dead}
		name, function := o.language.TestName(s), o.language.Function.Matches(s.Head)
		if name != "" {
			current.test = &test{name: name, id: around.owner + "/" + name, at: s}
			current.owner, o.tests = current.test.id, append(o.tests, current.test)
			if around.test != nil {
				around.test.inner = append(around.test.inner, current.test)
			}
		} else {
			current.assertion = o.assertion(s)
		}
		o.steps = append(o.steps, current)
		o.owners[around.owner], o.owners[current.owner] = true, true
		if current.test != nil {
			current.test.steps = append(current.test.steps, current)
		}

		inside := *current
		if current.test == nil && !isHook(s) { // a hook belongs to the tests beside it
			inside.owner += "/" + label(s)
		}
		if guard().MatchString(s.Head) {
			inside.guards++
		}
		inner := o.read(s.Body, inside)
		switch {
		case exit().MatchString(s.Head):
			exits++
			around.dead = around.dead || !modified().MatchString(s.Head)
		case earlyExit().MatchString(s.Head) && !function:
			exits++
		case name != "" || function && !s.Own[0].Is("defer"): // its exits are its own affair
		case slices.ContainsFunc(s.Body, func(b *lang.Statement) bool { return o.language.Tests.Failure.Matches(b.Head) }):
		default:
			exits += inner
		}
	}
	return exits
}

var hookName = lazy.Regexp(`(?i)^(?:set_?up|tear_?down|before|after|around)`)

func isHook(s *lang.Statement) bool { return hookName().MatchString(label(s)) }

// label names a class, a suite or a helper: by its title, or else by the words
// before its parameters and after its decorators.
func label(s *lang.Statement) string {
	name, depth, decorator := "", 0, false
	for i, t := range s.Own {
		switch {
		case depth == 0 && t.Is("(") && !decorator && i+1 < len(s.Own) && s.Own[i+1].Kind == lang.String:
			return s.Own[i+1].Text
		case depth == 0 && t.Is("(", ":", "{", "<", "=", ":=") && !decorator && name != "" && name != "func":
			return name
		case t.Kind == lang.Operator && lang.Nesting(t.Text[0]) != 0:
			depth += lang.Nesting(t.Text[0])
		case depth > 0:
		case t.Kind == lang.String:
			return t.Text
		case t.Kind == lang.Word:
			name, decorator = t.Text, i > 0 && (s.Own[i-1].Is("@") || decorator && s.Own[i-1].Is("."))
		}
	}
	return name
}

// assertion returns what a statement asserts. Where it only fails the test,
// that is the condition around it, whatever the message says.
func (o *outline) assertion(s *lang.Statement) string {
	switch tests := o.language.Tests; {
	case tests.Failure.Matches(s.Head) && s.Parent != nil && guard().MatchString(s.Parent.Head):
		return s.Parent.Source()
	case tests.Failure.Matches(s.Head):
		return "fail"
	case !tests.Assertion.Matches(s.Head) || tautology().MatchString(s.Head):
		return ""
	case o.language.Syntax.Indented():
		return s.Source()
	}
	return wholeText(s)
}

// wholeText is a statement with its blocks, whatever its formatting.
func wholeText(s *lang.Statement) string {
	text := s.Source()
	for _, inner := range s.Body {
		text += "\n" + wholeText(inner)
	}
	return text + "\n"
}

// allSteps also has the steps of subtests.
func (t *test) allSteps() []*step {
	steps := slices.Clip(t.steps)
	for _, inner := range t.inner {
		steps = append(steps, inner.allSteps()...)
	}
	return steps
}

func (s *step) asserts() bool { return s.assertion != "" && !s.dead }

func (s *step) testName() string {
	if s.test == nil {
		return ""
	}
	return s.test.name
}
