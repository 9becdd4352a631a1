package recipe

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"poing/config"
	"poing/internal/lazy"
	"poing/runners"
	"poing/runners/deps"
	"poing/runners/recipe/workflow"
)

// starter matches a program, with its options, whose next word is what it runs.
const starter = `(?:\S*/)?(?:env|time|timeout|exec|xargs|xvfb-run|(?:ba)?sh|python[\d.]*|npx|bunx|(?:npm|pnpm|yarn|bun)(?:@\S+)?|cargo|composer|bundle|make|just)(?: (?:-\S+|\w+=\S*|\d\w*|run|exec|dlx))* `

var (
	// launcher matches what only starts a program from the project's environment, which checks have on their PATH.
	launcher = lazy.Regexp(`^(?:(?:uv|poetry|pipenv|pdm|pipx) run|uvx|uv tool run)(?: +(?:(?:--(?:with|extra|group|only-group|python|package|from|resolution)|-p) +\S+|--?[\w=.,-]*))* +`)
	testLine = lazy.Regexp(`^(?:(?:\S*python[\d.]* (?:-\w+ )*|coverage run (?:\S+ )*)?(?:pytest|unittest|tox|nox|\S*manage\.py test|\S*runtests\.py)|go test|gotestsum|cargo (?:\+\S+ )?(?:test|nextest)|` +
		`(?:npm|pnpm|yarn|bun)(?: run)? (?:[\w:-]*[:-])?(?:test|tests|coverage|unit|spec)(?:[:-]\S+)?|(?:npx|pnpm|yarn|bunx|bun)(?: exec)? (?:jest|vitest|mocha|ava)|node (?:\S+ )*--test|` +
		`(?:make|just) (?:\S+ )*(?:\S*test\S*|check)|\S*(?:mvnw?|gradlew?) (?:\S+ )*(?:test|verify|check|build|package|install)|ctest|meson test|(?:bundle exec )?(?:rake$|rake (?:test|spec)\S*|rspec)|\S*phpunit|composer (?:run )?test|` +
		`dotnet test|(?:(?:ba)?sh )?[\w./-]*test[\w-]*\.sh|\S*scripts/test)(?: |$)`)
	scriptName   = lazy.Regexp(`^\w+(?: run)? (tests?[:-]\S+)`)
	matrixRunner = lazy.Regexp(`\b(?:tox|nox)\b`)
	// needsRunner matches a call whose program or script needs a network, root or the runner itself.
	needsRunner = lazy.Regexp(`^(?:` + starter + `)*(?:\S*/)?(?:sudo|apt|brew|choco|docker|curl|wget|gh|codecov|coveralls|pre[-_]commit|playwright install|scripts/install|` +
		`git (?:config|fetch|clone|push|submodule)|npm config|(?:\w+[-_])?audit)\b[^/ ]*(?: |$)`)
	sideJob = lazy.Regexp(`(?i)e2e|integration|browser|fuzz|bench|doc|release|publish|deploy|lint|nightly|miri|wasm|cross|minim|min[_-]|msrv|native|multiple|\bold|pages|compat|downstream|smoke|example`)
)

// bare returns a command's words and text without a launcher.
func bare(c workflow.Command) (words, text string) {
	return launcher().ReplaceAllString(strings.Join(c.Words, " "), ""), launcher().ReplaceAllString(c.Text, "")
}

func isTest(c workflow.Command) bool {
	words, _ := bare(c)
	script := scriptName().FindStringSubmatch(words)
	return testLine().MatchString(words) && (script == nil || !runners.IsLintScript(script[1]))
}

// untilTest returns what a job runs up to and with its first test command, or nil if it has none.
func untilTest(job workflow.Job) (commands []workflow.Command, step workflow.Step) {
	for _, step := range job.Steps {
		for _, c := range step.Commands() {
			if isTest(c) {
				return append(commands, c), step
			} else if !step.Conditional {
				commands = append(commands, c)
			}
		}
	}
	return nil, step
}

// sideRank is the rank from which a job tests something other than the usual suite.
const sideRank = 2

// rank is lowest for what looks most like the main test job.
func rank(j workflow.Job) (rank int) {
	if sideJob().MatchString(j.ID + " " + path.Base(j.File)) {
		rank = sideRank
	}
	if !strings.Contains(strings.ToLower(j.ID+j.Name), "test") {
		rank++
	}
	return rank
}

// testJobs picks, for each folder that CI tests, the job that looks most like the main one.
func testJobs(jobs []workflow.Job) (chosen []workflow.Job) {
	seen := map[string]bool{}
	for _, job := range slices.SortedStableFunc(slices.Values(jobs), func(a, b workflow.Job) int { return rank(a) - rank(b) }) {
		commands, _ := untilTest(job)
		if commands == nil || len(chosen) > 0 && rank(job) >= sideRank {
			continue
		}
		if dir := commands[len(commands)-1].Dir; !seen[dir] {
			seen[dir], chosen = true, append(chosen, job)
		}
	}
	return chosen
}

// installLines are the commands in which the test jobs name dependencies.
func (s *source) installLines() (lines []workflow.Command) {
	for _, job := range s.tests {
		commands, _ := untilTest(job)
		lines = append(lines, commands...)
	}
	return lines
}

// ciTests returns each test job's command, after those that build for it.
func (s *source) ciTests() (checks []config.Check) {
	for _, job := range s.tests {
		commands, _ := untilTest(job)
		test := commands[len(commands)-1]
		builds := slices.DeleteFunc(commands[:len(commands)-1], func(c workflow.Command) bool {
			return !canRun(c) || deps.IsInstall(c) || c.Starts("echo", "uv", "pip") && !launcher().MatchString(c.Text) || strings.HasSuffix(c.Text, "version") ||
				matrixRunner().MatchString(c.Text)
		})
		tests := lines(test.Dir, []workflow.Command{test})
		// tox and nox need a network, and test an installed copy.
		if words, _ := bare(test); !canRun(test) || matrixRunner().MatchString(words) {
			if tests = s.detectedTests(test.Dir); len(builds) == 0 {
				continue
			}
		}
		if len(tests) > 0 && s.hasFolder(test.Dir) {
			checks = append(checks, config.Check{Name: job.File + ": " + job.ID, Dir: test.Dir, Command: strings.Join(append(lines(test.Dir, builds), tests...), " && ")})
		}
	}
	return checks
}

// detectedTests lists the commands that test a folder with no recipe.
func (s *source) detectedTests(dir string) (commands []string) {
	for _, c := range s.suite.Settings(slices.DeleteFunc(s.suite.Checks(), func(c runners.Check) bool { return c.Kind != runners.Tests })) {
		if c.Dir == dir {
			commands = append(commands, c.Command)
		}
	}
	return commands
}

func canRun(c workflow.Command) bool {
	return c.Plain && !slices.ContainsFunc(c.Calls(), func(call string) bool { return needsRunner().MatchString(launcher().ReplaceAllString(call, "")) })
}

func (s *source) hasFolder(dir string) bool {
	return dir == "" || slices.ContainsFunc(s.files, func(file string) bool { return strings.HasPrefix(file, dir+"/") })
}

// lines returns commands as they are run from dir.
func lines(dir string, commands []workflow.Command) (texts []string) {
	for _, c := range commands {
		_, text := bare(c)
		if to, _ := filepath.Rel("/"+dir, "/"+c.Dir); to != "." { // both are absolute
			text = "(cd '" + strings.ReplaceAll(to, "'", `'\''`) + "' && " + text + ")"
		}
		texts = append(texts, text)
	}
	return texts
}

// Step is a step of CI, by the names that GitHub shows.
type Step struct {
	Workflow string // its name or path; "" is any
	Job      string
	Name     string
}

// check returns the command of a step, if it is one that Poing can run and that the tests do not stand for.
func (s *source) check(step Step) (config.Check, bool) {
	job, found, ok := workflow.Find(s.jobs, step.Workflow, step.Job, step.Name)
	commands := slices.DeleteFunc(found.Commands(), deps.IsInstall)
	if !ok || len(commands) == 0 || !s.hasFolder(found.Dir) || slices.ContainsFunc(commands, func(c workflow.Command) bool {
		return !canRun(c) || isTest(c) || matrixRunner().MatchString(c.Text)
	}) {
		return config.Check{}, false
	}
	// As one script, since a later command may look at what an earlier one wrote.
	texts := lines(found.Dir, commands)
	if len(texts) > 1 {
		texts = slices.Insert(texts, 0, "set -e")
	}
	return config.Check{Name: job.File + ": " + cmp.Or(found.Name, job.ID), Dir: found.Dir, Command: strings.Join(texts, "; "), Kind: "lint"}, true
}
