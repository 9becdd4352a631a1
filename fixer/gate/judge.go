package gate

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lang"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/report"
)

// Case is all that the gate is shown of one change.
type Case struct {
	Changes []tree.Change
	Rules   Rules
	Acts    []Act // what reading the change found
	Runs    []Run
	// Early says that only a few tests were run on the change, and one failed.
	Early bool
	// Inherited counts, by their keys, the failures of a pull request's merge base. It is nil if that was not run.
	Inherited map[string]int
	// Flaky holds, by their keys, the new failures that reruns have excused.
	Flaky map[string]bool
}

// Run is one check on either side of a change.
type Run struct {
	// Known is what the whole check fails on, on the untouched tree.
	Known []diag.Diagnostic
	// Before and After ran the same tests. After has no status if it was not run.
	Before, After runners.Result
	// OldTests is the changed code under the tests as they were, if those were edited.
	OldTests runners.Result
	// OldSettings is the same under the checks' settings as they were.
	OldSettings runners.Result
	// Reaches lists the changed code that the check compiles, loads or lints.
	Reaches []string
	// Slow says that the suite takes too long, so only a part of it was run.
	Slow bool
	// Selected lists the test files that were chosen of a slow suite, nearest first, and Of counts them all.
	Selected []string
	Of       int
	// Asked, if set, is all that ran on the untouched tree. Before then takes the other tests that passed afterwards for passed.
	Asked *runners.Result
	// NearEnded says that the tests near the change ran to their end, though the suite does not.
	NearEnded bool
	// Partial marks a further run of a part of a check. It only adds failures.
	Partial bool
}

// Ran reports whether the check was run on the change.
func (r Run) Ran() bool { return r.After.Status != "" }

// Verdict is what the gate made of a change.
type Verdict struct {
	Ruling
	New, Old []diag.Diagnostic // failures that the baseline lacks, and has
	Failing  map[string]int    // what fails now, by key; a lost test counts
	Early    bool
	// NoTests says that the project has none, and that its linter or compiler passed.
	NoTests bool
	// HandOver says why the tests that cover the change could not judge it.
	HandOver string
}

// Passed reports whether the change does no harm. It may still leave findings open.
func (v Verdict) Passed() bool { return len(v.Refusals) == 0 && len(v.New) == 0 && !v.Early }

// Add takes in what else was found of the change.
func (v *Verdict) Add(other Verdict) {
	v.Refusals, v.Caveats, v.Notes = append(v.Refusals, other.Refusals...), append(v.Caveats, other.Caveats...), append(v.Notes, other.Notes...)
	v.New, v.HandOver, v.NeedsLeave = append(v.New, other.New...), cmp.Or(v.HandOver, other.HandOver), v.NeedsLeave || other.NeedsLeave
}

// Reasons says, in sentences, why the change did not pass.
func (v Verdict) Reasons() []string {
	if len(v.New) == 0 {
		return v.Refusals
	}
	return append(slices.Clip(v.Refusals), "The change brings new failures: "+some(Names(v.New))+".")
}

// Judge sets each check's run against its baseline, and rules on what the change does to the checks.
func Judge(c Case) Verdict {
	v := Verdict{Failing: map[string]int{}, Early: c.Early}
	acts := withOldTests(c.Acts, c.Runs)
	for _, run := range c.Runs {
		maps.Copy(v.Failing, Count(run.stillKnown()))
		if run.Ran() {
			acts = append(acts, v.compare(c, run)...)
		}
	}
	v.Add(Verdict{Ruling: c.Rules.judge(acts, c.Runs)})
	v.weigh(c)
	return v
}

// stillKnown returns the known failures that the run on the change does not speak to.
func (r Run) stillKnown() []diag.Diagnostic {
	if !r.Ran() {
		return r.Known
	}
	// A narrowed run says nothing of a test that fails only in the whole suite.
	was, is := Statuses(r.Before), Statuses(r.After)
	return slices.DeleteFunc(slices.Clone(r.Known), func(d diag.Diagnostic) bool {
		return !r.Slow || was[d.Test] == runners.Failed && is[d.Test] == runners.Passed || d.Test == "" && r.loads(d.Path)
	})
}

// loads reports whether a part of a suite speaks to an error in a file: tests
// passed in it or, in Go, in its package; or they passed near it, if it is changed code.
func (r Run) loads(file string) bool {
	return slices.ContainsFunc(r.After.Tests, func(t runners.Test) bool {
		return t.Status == runners.Passed && (t.File == file || slices.Contains(r.Reaches, file) && !lang.NamedAsTest(file) ||
			path.Ext(file) == ".go" && (t.File == path.Dir(file) || path.Dir(t.File) == path.Dir(file)))
	})
}

func (r Run) neverEnds() bool {
	return r.Slow && r.Before.Status == runners.TimedOut && r.After.Status == runners.TimedOut
}

// compare takes in one check's failures, and returns the acts by which it lost tests.
func (v *Verdict) compare(c Case, run Run) []Act {
	before, after, name := run.Before, run.After, run.After.Check.Name
	if run.neverEnds() { // only the tests that ended both times can be compared
		before, after = ended(run.Before, run.After), ended(run.After, run.Before)
	}
	diff := Compare(before, after)
	diff.New = slices.DeleteFunc(diff.New, func(d diag.Diagnostic) bool { return c.Flaky[d.Key()] })
	fresh, hidden, unsure := c.uncovered(run, diff)
	own, old, doubts := c.owned(run, diff.Old)
	v.New, v.Old, v.Caveats = slices.Concat(v.New, fresh, own), slices.Concat(v.Old, old, hidden), slices.Concat(v.Caveats, unsure, doubts)
	maps.Copy(v.Failing, Count(slices.Concat(diff.New, diff.Old)))
	switch {
	case c.Early || run.neverEnds():
		return nil
	case after.Status == runners.NotRun && before.Status != runners.NotRun:
		v.refuse("%s can no longer run: %s", name, after.Cause)
	case after.Status == runners.NoTests && before.Status != runners.NoTests && !FailsToBuild(before) && len(diff.Lost) == 0:
		v.refuse("%s no longer finds any test.", name)
	case after.EndedEarly != "" && before.EndedEarly == "" && len(fresh)+len(diff.Lost) == 0:
		v.refuse("%s now ends early: %s.", name, after.EndedEarly)
	}

	var acts []Act
	missing := withoutRenumbered(diff.Lost, before, after, c.Changes)
	if !FailsToBuild(after) {
		acts, missing = removals(missing, after, c.Changes, c.Acts)
	}
	for _, test := range missing {
		v.Failing[Key(name, test)]++
	}
	// A new failure, such as a crash, explains the missing tests well enough.
	if len(missing) > 0 && len(fresh) == 0 {
		v.refuse("These tests ran before the change and now give no result: %s.", some(IDs(missing)))
	}

	skipped := IDs(slices.DeleteFunc(diff.Unproven, func(t runners.Test) bool { return !Adds(c.Changes, t) }))
	switch sentence := fmt.Sprintf("These added tests were skipped, so they have not passed: %s.", some(skipped)); {
	case len(skipped) == 0:
	case c.Rules.ForPerson: // such as a test for another platform
		v.Caveats = append(v.Caveats, Caveat{Text: sentence, Paths: filesOf(diff.Unproven)})
	default:
		v.Refusals = append(v.Refusals, sentence)
	}
	return acts
}

func (v *Verdict) refuse(format string, args ...any) {
	v.Refusals = append(v.Refusals, fmt.Sprintf(format, args...))
}

// ended cuts a run that was stopped down to the tests that ended in it and in other.
func ended(run, other runners.Result) runners.Result {
	is := Statuses(other)
	for _, d := range slices.Concat(run.Diagnostics, other.Diagnostics) {
		if d.Rule == report.RuleUnfinished {
			delete(is, d.Test)
		}
	}
	run.Tests = slices.DeleteFunc(slices.Clone(run.Tests), func(t runners.Test) bool { return is[t.ID] == "" })
	run.Diagnostics = slices.DeleteFunc(slices.Clone(run.Diagnostics), func(d diag.Diagnostic) bool { return is[d.Test] == "" })
	return run
}

// unbuilt returns a file whose old compile error keeps a suite from building the folder of changed code.
func (r Run) unbuilt() string {
	for _, d := range Compare(r.Before, r.After).Old {
		if d.Kind == diag.Compile && d.Path != "" && slices.ContainsFunc(r.Reaches, func(file string) bool { return path.Dir(file) == path.Dir(d.Path) }) {
			return d.Path
		}
	}
	return ""
}

// Describe names a failure in one line.
func Describe(d diag.Diagnostic) string {
	message := brief.Line(d.Message)
	if d.Test != "" && !strings.Contains(message, d.Test) {
		message = d.Test + ": " + message
	}
	return brief.Start(message, 200)
}

// Names gives each failure its test's ID, or else its place and message.
func Names(failures []diag.Diagnostic) []string {
	names := make([]string, len(failures))
	for i, d := range failures {
		if names[i] = d.Test; d.Test == "" {
			names[i] = strings.TrimPrefix(d.Path+": "+Describe(d), ": ")
		}
	}
	return names
}

// some lists the first few of items.
func some(items []string) string { return brief.List(items, 5) }
