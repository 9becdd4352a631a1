package recipe

import (
	"slices"
	"strings"

	"poing/config"
	"poing/internal/lazy"
	"poing/runners"
)

var browserRunner = lazy.Regexp(`\b(?:karma|playwright test|cypress|wdio|testcafe|nightwatch|web-test-runner|wtr|testem|zuul|airtap)\b|[ =]--browser\b`)

var noBrowser = lazy.Regexp(`Could not find (?:Chrom|expected browser)|Failed to launch the browser|No binary for \w+ browser|browserType\.launch`)

// isImpossible reports whether a check gave nothing for want of a browser, Docker or a network.
func isImpossible(r runners.Result) bool {
	passed, _ := count([]runners.Result{r})
	trouble := troubleOf(r)
	return passed == 0 && r.Status != runners.NoTests &&
		(browserRunner().MatchString(r.Check.Command) || noBrowser().MatchString(trouble) || noDocker().MatchString(trouble) || noNetwork().MatchString(trouble))
}

var audit = lazy.Regexp(`^(?:npx )?(?:npm|pnpm|yarn|bun)(?:@\S+| npm)? audit(?: |$)`)

// audits lists the detected checks that ask a registry about the dependencies.
// To learn by trying that they need a network would change the recipe, and have the model asked anew.
func (s *search) audits() (checks []config.Check) {
	for _, c := range s.source.suite.Checks() {
		if audit().MatchString(c.Command) && !configuresChecks(s.Config) {
			checks = append(checks, config.Check{Dir: c.Dir, Command: c.Command})
		}
	}
	return checks
}

// setAside keeps the inferred checks that no recipe can run from counting against
// this one, provided that others work. One is omitted for good if its folder has
// such another. Otherwise it stays, so that no change there is taken for tested.
func (t *trial) setAside() (err error) {
	working := slices.DeleteFunc(slices.Clone(t.Results), func(r runners.Result) bool {
		return !slices.ContainsFunc(r.Tests, func(test runners.Test) bool { return test.Status == runners.Passed })
	})
	if len(working) == 0 || t.installErr != nil || configuresChecks(t.Config) {
		return nil //nolint:nilerr // a failed install may be why they cannot run
	}
	t.Results = slices.DeleteFunc(t.Results, func(r runners.Result) bool {
		if !isImpossible(r) {
			return false
		}
		if !slices.ContainsFunc(working, func(other runners.Result) bool { return sameProject(other.Check, r.Check) }) {
			t.impossible = append(t.impossible, r.Check)
			return false
		}
		t.recipe.Checks.Omit = append(slices.Clip(t.recipe.Checks.Omit), config.Check{Name: r.Check.Name, Dir: r.Check.Dir, Command: r.Check.Command})
		return true
	})
	if len(t.recipe.Checks.Omit) > len(t.Config.Inferred.Omit) {
		t.Config.Inferred.Omit = t.recipe.Checks.Omit
		t.suite, err = runners.Detect(t.tree, t.Config)
	}
	return err
}

// sameProject reports whether two checks are for one folder and come from one file, such as a package's scripts.
func sameProject(a, b runners.Check) bool {
	first, _, _ := strings.Cut(a.Source, ":")
	second, _, _ := strings.Cut(b.Source, ":")
	return a.Dir == b.Dir && first == second
}

// judged lists the results by which the recipe is judged.
func (t *trial) judged() []runners.Result {
	return slices.DeleteFunc(slices.Clone(t.Results), func(r runners.Result) bool { return slices.Contains(t.impossible, r.Check) })
}
