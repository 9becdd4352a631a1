package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lazy"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/sandbox"
)

// trial is what the tests did under one recipe.
type trial struct {
	*Environment
	recipe   Recipe
	tree     tree.Tree
	source   *source
	scope    runners.Scope // for its runs of the tests
	hasTests bool

	installErr     error
	passed, failed int
	// obstacle says what other than the code kept tests from running, or is "".
	obstacle string
	blind    bool // the tests passed with errors planted in the source
	// impossible are the checks among Results that no recipe can run.
	impossible []runners.Check
}

// signature is the same for recipes that come to the same.
func (e *Environment) signature() string {
	var commands []string
	for _, check := range e.suite.Checks() {
		commands = append(commands, check.Dir+" "+check.Command)
	}
	slices.Sort(commands)
	return fmt.Sprintf("%s %q", e.Config.InstallKey(), commands)
}

func (t *trial) run(ctx context.Context, plant bool, say func(string)) (err error) {
	tests := slices.DeleteFunc(t.suite.Checks(), func(c runners.Check) bool { return c.Kind != runners.Tests })
	t.Results, err = t.runChecks(ctx, nil, tests, say)
	if errors.As(err, new(*sandbox.ServiceError)) {
		t.installErr, err = err, nil
	}
	if err != nil {
		return err
	}
	if err := t.setAside(); err != nil {
		return err
	}
	if t.installErr == nil {
		if t.recipe.LeftOut, err = t.Installer.LeftOut(ctx); err != nil {
			return err
		}
	}
	t.passed, t.failed = count(t.judged())
	if i := slices.IndexFunc(t.Results, func(r runners.Result) bool { return r.Status == runners.TimedOut && t.suite.Splits(r.Check) }); i >= 0 && t.passed == 0 {
		return t.judgeBySample(ctx, t.Results[i].Check, plant, say)
	}
	return t.judge(ctx, plant, say)
}

// sampleSize is how many test files stand for a suite that is too slow to start.
const sampleSize = 5

// judgeBySample runs a suite's smallest files. Its results are no baseline, so they are not kept.
func (t *trial) judgeBySample(ctx context.Context, check runners.Check, plant bool, say func(string)) error {
	files, _, err := t.suite.Sources(t.tree, check)
	if err != nil {
		return err
	}
	sizes := map[string]int{}
	for _, file := range files {
		content, _ := t.tree.ReadFile(file)
		sizes[file] = len(content)
	}
	slices.SortStableFunc(files, func(a, b string) int { return sizes[a] - sizes[b] })
	sample := *t
	sample.Environment, sample.scope.Files = new(*t.Environment), files[:min(len(files), sampleSize)]
	if sample.Results, err = sample.runChecks(ctx, nil, []runners.Check{check}, say); err != nil {
		return err
	}
	sample.passed, sample.failed = count(sample.Results)
	err = sample.judge(ctx, plant, say)
	t.passed, t.failed, t.obstacle, t.blind = sample.passed, sample.failed, sample.obstacle, sample.blind
	return err
}

func (t *trial) judge(ctx context.Context, plant bool, say func(string)) (err error) {
	t.obstacle = t.findObstacle()
	if plant && t.passed > 0 {
		t.blind, err = t.isBlind(ctx, say)
	}
	return err
}

// runRest runs the checks that are no tests.
func (t *trial) runRest(ctx context.Context, say func(string)) error {
	more, err := t.runChecks(ctx, nil, slices.DeleteFunc(t.suite.Checks(), func(c runners.Check) bool { return c.Kind == runners.Tests }), say)
	t.Results = append(t.Results, more...)
	return err
}

func (t *trial) runChecks(ctx context.Context, changes []tree.Change, checks []runners.Check, say func(string)) (results []runners.Result, err error) {
	if len(checks) == 0 {
		return nil, nil
	}
	executor, _, err := t.Installer.For(ctx, changes)
	if err != nil {
		return nil, err
	}
	session, err := executor.Open(ctx, changes...)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	for _, check := range checks {
		say("running " + check.Name)
		result, err := t.suite.Run(ctx, session, tree.With(t.tree, changes), check, t.scope)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// count takes a check that names no tests for one test, and a file that did not load for as many as the others have.
func count(results []runners.Result) (passed, failed int) {
	for _, r := range results {
		statuses := []runners.Status{r.Status}
		if len(r.Tests) > 0 {
			statuses = nil
		}
		for _, test := range r.Tests {
			statuses = append(statuses, test.Status)
		}
		failed += unloaded(r)
		for _, status := range statuses {
			switch status {
			case runners.Passed:
				passed++
			case runners.Failed:
				failed++
			}
		}
	}
	return passed, failed
}

// unloaded guesses how many tests are missing from a run, since their files did not load.
func unloaded(r runners.Result) int {
	files, broken := map[string]bool{}, 0
	for _, test := range r.Tests {
		files[test.File] = true
	}
	for _, d := range r.Diagnostics {
		if d.Test == "" && d.Kind == diag.Compile {
			broken++
		}
	}
	return broken * len(r.Tests) / max(len(files), 1)
}

// mostlyPass allows for one test in twenty that needs the internet.
func (t *trial) mostlyPass() bool { return t.passed > 0 && t.failed*19 <= t.passed }

func (t *trial) findObstacle() string {
	for _, r := range t.judged() {
		if r.Status == runners.NotRun {
			return r.Check.Name + " could not start: " + r.Cause
		}
	}
	if t.installErr != nil {
		return t.installCause()
	}
	for _, r := range t.judged() {
		if passed, failed := count([]runners.Result{r}); failed*19 > passed || r.EndedEarly != "" {
			if cause := likelyCause(troubleOf(r)); cause != "" {
				return cause
			}
		}
		if r.EndedEarly != "" && r.Status != runners.TimedOut && t.passed > 0 {
			return r.Check.Name + " ended early: " + r.EndedEarly
		}
	}
	if t.hasTests && !slices.ContainsFunc(t.Results, func(r runners.Result) bool { return r.Status != runners.NoTests }) {
		return "the repository has tests, but no command was found that runs them"
	}
	return ""
}

// accepted is also true where there is no test to run.
func (t *trial) accepted() bool {
	timedOut := slices.ContainsFunc(t.Results, func(r runners.Result) bool { return r.Status == runners.TimedOut })
	return t.obstacle == "" && !t.blind && (t.mostlyPass() || t.passed+t.failed == 0 && !timedOut && !t.hasTests)
}

// worthKeeping leaves out what a passing fault of the network may have chosen.
func (t *trial) worthKeeping() bool {
	return t.accepted() || t.mostlyPass() || t.passed > 0 && t.installErr == nil
}

// hopeless reports whether the repository has checks that test, and something other than its code stops them all.
func (t *trial) hopeless() bool {
	tried := t.installErr != nil && len(t.Results) == 0 && t.hasTests || slices.ContainsFunc(t.Results, func(r runners.Result) bool { return r.Status != runners.NoTests })
	// A failure with a place in the repository may be the very thing to fix.
	// So may a variable that CI does without.
	variable := missingVariable(t.trouble())
	doubtful := strings.HasSuffix(t.obstacle, cannotImport) || variable != "" && len(t.source.tests) > 0 && !t.source.declares(variable)
	fixable := t.installErr == nil && doubtful && slices.ContainsFunc(t.Results, func(r runners.Result) bool {
		return r.Status == runners.Failed && slices.ContainsFunc(r.Diagnostics, hasPlace)
	})
	return t.obstacle != "" && (t.passed == 0 || t.blind) && tried && !fixable
}

func (t *trial) rank() int {
	switch {
	case t.accepted():
		return 4
	case t.passed == 0, t.blind && t.recipe.From == fromModel:
		return 0
	case t.blind:
		return 1
	case t.obstacle != "":
		return 2
	}
	return 3
}

func (t *trial) beats(other *trial) bool {
	return t.rank() > other.rank() || t.rank() > 0 && t.rank() == other.rank() && t.passed > other.passed ||
		t.passed == 0 && other.hopeless() && t.obstacle == "" && t.failed > 0 && t.recipe.From != fromModel && slices.ContainsFunc(t.Results, func(r runners.Result) bool { return len(r.Tests) > 0 })
}

// trouble is what went wrong, in the tools' own words.
func (t *trial) trouble() string {
	var parts []string
	if t.installErr != nil {
		parts = append(parts, brief.Ends(t.installOutput(), 2500))
	}
	for _, r := range t.judged() {
		if r.Status != runners.Passed || r.EndedEarly != "" {
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("$ %s\n%s", r.Check.Command, troubleOf(r))))
		}
	}
	return brief.Ends(strings.Join(parts, "\n\n"), 6000)
}

var installWarning = lazy.Regexp(`(?m)^npm (?:warn|WARN) .*\n`)

// installOutput is the install's error, without the warnings that would bury it or be taken for its cause.
func (t *trial) installOutput() string {
	return installWarning().ReplaceAllString(t.installErr.Error(), "")
}

func (t *trial) installCause() string {
	return cmp.Or(likelyCause(t.installOutput()), "the dependencies could not be installed")
}

func troubleOf(r runners.Result) string {
	parts := []string{r.Cause, r.EndedEarly}
	for _, d := range r.Diagnostics[:min(len(r.Diagnostics), 5)] {
		parts = append(parts, brief.Ends(d.Message, 300))
	}
	parts = append(parts, brief.Ends(r.Output, 2000))
	return strings.Join(slices.DeleteFunc(slices.Compact(parts), func(part string) bool { return part == "" }), "\n")
}

func (t *trial) notes() []string {
	notes := t.recipe.notes()
	if t.recipe.From == fromModel {
		notes = append(notes, "The model worked out how to test this repository. poing init --write saves that as .github/poing.json.")
	}
	return append(notes, t.warnings()...)
}

// warnings hold for as long as the recipe is used.
func (t *trial) warnings() (notes []string) {
	if t.obstacle != "" {
		notes = append(notes, "Not every test can run here: "+t.obstacle)
	}
	if t.blind {
		notes = append(notes, "The tests still pass with errors planted in the source, so they may not run this tree's code. Name a command that does as test_command in poing.json.")
	}
	return notes
}
