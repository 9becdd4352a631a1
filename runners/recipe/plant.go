package recipe

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/lazy"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/deps"
)

// isBlind reports whether the tests miss a syntax error in every source file at
// once, as they do if they run an installed copy.
func (t *trial) isBlind(ctx context.Context, say func(string)) (bool, error) {
	changes := plant(t.tree, t.suite.Checks())
	if len(changes) == 0 {
		return false, nil
	}
	say("planting errors, which the tests must notice")
	for _, before := range t.Results {
		// Some runners take as long to fail as to pass, so a few files go first.
		for _, files := range slices.CompactFunc([][]string{t.fewPassing(before), t.scope.Files}, slices.Equal) {
			if noticed, err := t.notices(ctx, changes, before, files); noticed || err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// fewPassing picks some files in which tests passed, if a check can run just those and has more.
func (t *trial) fewPassing(r runners.Result) (files []string) {
	for _, test := range r.Tests {
		if test.Status == runners.Passed && t.suite.Splits(r.Check) && !slices.Contains(files, test.File) {
			if files = append(files, test.File); len(files) > sampleSize {
				return files[:sampleSize]
			}
		}
	}
	return t.scope.Files
}

// notices reports whether changes break what passed of a check, in some files or else in all.
func (t *trial) notices(ctx context.Context, changes []tree.Change, before runners.Result, files []string) (bool, error) {
	if files != nil {
		before.Tests = slices.DeleteFunc(slices.Clone(before.Tests), func(test runners.Test) bool { return !slices.Contains(files, test.File) })
	}
	passed, _ := count([]runners.Result{before})
	if passed == 0 {
		return false, nil
	}
	part := *t
	part.scope.Files = files
	after, err := part.runChecks(ctx, changes, []runners.Check{before.Check}, func(string) {})
	if errors.As(err, new(*deps.Error)) { // the build noticed
		return true, nil
	} else if err != nil {
		return false, err
	}
	still, _ := count(after)
	if files != nil {
		return still < passed && after[0].Status != runners.NoTests, nil
	}
	return still < passed || after[0].Status != before.Status, nil
}

// plantedError is wrong in every language.
const plantedError = "\n)]} an error that Poing planted {[(\n"

// maxPlanted is for each language, so that a large front end does not use it up before the code that is tested.
const maxPlanted = 1000

// tooling matches what sets tests up, and is no part of the code that they test.
var tooling = lazy.Regexp(`(?:^|/)(?:\.[^/]*|docs?|examples?|scripts|tools|vendor|third_party|node_modules)/|(?:^|/)(?:\.[^/]*|setup\.py|conftest\.py|noxfile\.py|manage\.py|[^/]*\.(?:config|conf|gradle)\.\w+)$`)

func plant(t tree.Tree, checks []runners.Check) (changes []tree.Change) {
	files, _ := t.Files()
	planted := map[string]int{}
	for _, file := range files {
		if planted[lang.Family(file)] == maxPlanted || lang.Family(file) == "" || lang.IsTest(file) || tooling().MatchString(file) ||
			slices.ContainsFunc(checks, func(c runners.Check) bool { return strings.Contains(c.Command, path.Base(file)) }) {
			continue
		}
		if content, err := t.ReadFile(file); err == nil {
			planted[lang.Family(file)]++
			// At both ends: a shell runs what comes before an error, and PHP prints what comes before its tag.
			changes = append(changes, tree.Change{
				Path: file, Before: tree.File{Exists: true, Content: content},
				After: tree.File{Exists: true, Content: slices.Concat([]byte(plantedError), content, []byte(plantedError))},
			})
		}
	}
	return changes
}
