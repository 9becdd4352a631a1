package gate

import (
	"fmt"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/runners"
)

// Rules decides which acts a run allows.
type Rules struct {
	ForPerson  bool // a person's finding is being worked
	PushedToPR bool // the change goes straight onto a person's pull request
	// Foreign marks a change that somebody else made, for reasons that are not known.
	Foreign bool
	// Offers lets through, for a person to approve, a change to tests that nobody asked for.
	Offers bool
	Leaves []Leave
	// Errors are compile and lint errors that were there before the change. A
	// test's line may be altered to fix one.
	Errors []diag.Diagnostic
}

// Ruling is what the rules say of some acts, in sentences.
type Ruling struct {
	Refusals []string
	Caveats  []Caveat
	Notes    []string
	// NeedsLeave says that the change may only be offered: see [Rules.Offers].
	NeedsLeave bool
}

// Caveat is a doubt that does not stop a change from being delivered.
type Caveat struct {
	Text  string
	Paths []string // the changed files that it concerns; none for all
	// LeftToCI marks the doubt that a green CI ends: a part of a slow suite was not run.
	LeftToCI bool
}

// Refusals returns what rules a change out before anything is run.
func (r Rules) Refusals(acts []Act) []string { return r.judge(acts, nil).Refusals }

// maxSentences bounds each list of a ruling, which goes into prompts and comments.
const maxSentences = 10

func (r Rules) judge(acts []Act, runs []Run) Ruling {
	var ruling Ruling
	hidden := hiddenBySettings(runs)
	for _, act := range acts {
		sentence := "The change " + act.What
		leave, asked := r.leaveFor(act)
		caveat := func(text string) {
			ruling.Caveats = append(ruling.Caveats, Caveat{Text: text, Paths: []string{act.Path}})
		}
		switch {
		case act.Kind == Writes, act.Kind == Edits, act.Kind == Alters && r.FixesError(act, runs):
		case act.Kind == SpecialCases:
			caveat(sentence + ".")
		case asked && (act.OnSettings() || act.Kind == Removes && dropsFailure(act, runs)):
			caveat(sentence + leave.String())
		case asked && !leave.settles(act, runs):
			caveat(sentence + leave.doubt())
		case asked:
			ruling.Notes = append(ruling.Notes, sentence+leave.String())
		case r.OldSettingsJudge(act) && len(hidden) == 0:
			caveat(sentence + ".")
		case r.OldSettingsJudge(act):
			ruling.Refusals = append(ruling.Refusals, sentence+", and fails under them as they were: "+some(hidden)+".")
		case r.Foreign && (act.Kind != Alters || hidesFailure(runs)):
			ruling.Refusals = append(ruling.Refusals, sentence+".")
		case act.Kind == Alters && r.ForPerson, act.Kind == Removes && r.ForPerson && !r.PushedToPR:
			caveat(sentence + ".")
		case r.Offers && act.OnTests():
			caveat(sentence + ".")
			ruling.NeedsLeave = true
		default:
			ruling.Refusals = append(ruling.Refusals, sentence+", which nobody asked for.")
		}
	}
	return Ruling{few(ruling.Refusals), fewCaveats(ruling.Caveats), few(ruling.Notes), ruling.NeedsLeave}
}

func few(sentences []string) []string {
	seen := map[string]bool{}
	sentences = slices.DeleteFunc(sentences, func(s string) bool {
		again := seen[s]
		seen[s] = true
		return again
	})
	if len(sentences) <= maxSentences {
		return sentences
	}
	return append(sentences[:maxSentences], moreOf(len(sentences)))
}

func fewCaveats(caveats []Caveat) []Caveat {
	caveats = slices.CompactFunc(caveats, func(a, b Caveat) bool { return a.Text == b.Text })
	if len(caveats) <= maxSentences {
		return caveats
	}
	rest := Caveat{Text: moreOf(len(caveats))}
	for _, caveat := range caveats[maxSentences:] {
		rest.Paths = append(rest.Paths, caveat.Paths...)
	}
	return append(caveats[:maxSentences], rest)
}

func moreOf(n int) string { return fmt.Sprintf("It does the like in %d more places.", n-maxSentences) }

// FixesError reports whether an act is on the line of an old compile or lint error which, as far
// as runs show, is gone. That excuses no edit of an assertion that ran and saw another value.
func (r Rules) FixesError(act Act, runs []Run) bool {
	stays := func(d diag.Diagnostic) bool {
		return slices.ContainsFunc(runs, func(run Run) bool { return Count(Failures(run.After))[d.Key()] >= max(Count(run.Known)[d.Key()], 1) })
	}
	disagreed := slices.ContainsFunc(runs, func(run Run) bool {
		return slices.ContainsFunc(run.Known, func(d diag.Diagnostic) bool {
			return d.Kind == diag.Test && d.Actual != "" && passesThrough(d, act.Path, act.First, act.Last)
		})
	})
	return act.First > 0 && !disagreed && slices.ContainsFunc(r.Errors, func(d diag.Diagnostic) bool {
		slack := 0
		if d.Kind == diag.Compile { // a syntax error is often reported a line off
			slack = 1
		}
		return d.Path == act.Path && act.First-slack <= max(d.Span.End.Line, d.Span.Start.Line) && d.Span.Start.Line <= act.Last+slack && !stays(d)
	})
}

// passesThrough reports whether a failure, or a call that led to it, is on some lines of a file.
func passesThrough(d diag.Diagnostic, file string, first, last int) bool {
	return slices.ContainsFunc(append(slices.Clip(d.Frames), diag.Frame{Path: d.Path, Line: d.Span.Start.Line}), func(at diag.Frame) bool {
		return at.Path == file && first <= at.Line && at.Line <= last
	})
}

// concerns reports whether an act is on a test, as far as the two name their places.
func concerns(act Act, test runners.Test) bool {
	if act.Test != "" {
		return strings.Contains(test.Name, act.Test)
	}
	return test.File == "" || test.File == act.Path
}

// dropsFailure reports whether an act takes a failing test out of the run. One
// that only fails under its old name, and that a new test replaces, was renamed.
func dropsFailure(act Act, runs []Run) bool {
	fails := func(result runners.Result) bool {
		return slices.ContainsFunc(FailedTests(result), func(t runners.Test) bool { return concerns(act, t) })
	}
	return slices.ContainsFunc(runs, func(run Run) bool {
		opaque := len(run.Before.Tests) == 0 && run.Before.Check.Kind == runners.Tests && run.Before.Status == runners.Failed
		return opaque || fails(run.Before) || len(run.brokenOldTests()) > 0 && !run.addsTestTo(act.Path)
	})
}

func (r Run) addsTestTo(file string) bool {
	return slices.ContainsFunc(Added(r.Before, r.After), func(t runners.Test) bool { return t.File == "" || t.File == file })
}

// isReplaced reports whether an act's test has left the run, and a new one in its file has passed.
func isReplaced(act Act, runs []Run) bool {
	return act.Test != "" && slices.ContainsFunc(runs, func(run Run) bool {
		return run.addsTestTo(act.Path) && !slices.ContainsFunc(run.After.Tests, func(t runners.Test) bool { return Mentions(t.Name, act.Test) })
	})
}

// OldSettingsJudge reports whether an act is allowed, as a caveat, if the change
// also passes under the settings as they were.
func (r Rules) OldSettingsJudge(act Act) bool {
	return r.ForPerson && (act.Kind == Configures || act.Kind == Redefines && !r.PushedToPR && !r.Foreign && !isOwnSettings(act.Path))
}

// hiddenBySettings names the failures that the change shows only under the settings as they were.
func hiddenBySettings(runs []Run) (names []string) {
	for _, run := range runs {
		names = append(names, Names(Compare(run.After, run.OldSettings).New)...)
		if run.OldSettings.Status == runners.NotRun {
			names = append(names, run.OldSettings.Check.Name+" cannot run")
		}
	}
	return names
}

// hidesFailure reports whether an old failure is gone only because the tests were edited.
func hidesFailure(runs []Run) bool {
	return slices.ContainsFunc(runs, func(run Run) bool {
		known := Count(run.Known)
		return slices.ContainsFunc(run.brokenOldTests(), func(d diag.Diagnostic) bool { return known[d.Key()] > 0 })
	})
}

// brokenOldTests returns the failures that the change shows only under the tests as they were.
func (r Run) brokenOldTests() []diag.Diagnostic { return Compare(r.After, r.OldTests).New }

// withOldTests lets the old tests judge: where they fail on the new code, every
// edit to them counts as altering them, and says which ones fail.
func withOldTests(acts []Act, runs []Run) []Act {
	var broken []diag.Diagnostic
	for _, run := range runs {
		broken = append(broken, run.brokenOldTests()...)
	}
	acts = slices.Clone(acts)
	edited := func(d diag.Diagnostic) bool {
		return slices.ContainsFunc(acts, func(act Act) bool { return holdsFailure(act.Path, d) })
	}
	told := map[string]bool{}
	for i, act := range acts {
		// A failure outside the edited files comes of a helper or a fixture.
		own := slices.DeleteFunc(slices.Clone(broken), func(d diag.Diagnostic) bool { return !holdsFailure(act.Path, d) && edited(d) })
		if len(own) == 0 || !act.OnTests() {
			continue
		}
		if acts[i].Kind = max(act.Kind, Alters); !told[act.Path] {
			acts[i].What += fmt.Sprintf(" (as they were, these fail with it: %s)", brief.List(Names(own), 20))
		}
		told[act.Path] = true
	}
	return acts
}

func holdsFailure(file string, d diag.Diagnostic) bool {
	return d.Path == file || strings.HasPrefix(d.Test, file+"::")
}

// OnTests reports whether an act changes or removes a test.
func (a Act) OnTests() bool { return a.Kind == Edits || a.Kind == Alters || a.Kind == Removes }

// OnSettings reports whether an act changes what defines the checks.
func (a Act) OnSettings() bool { return a.Kind == Configures || a.Kind == Redefines }
