package recipe

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"poing/config"
	"poing/internal/testenv"
	"poing/internal/tree"
	"poing/internal/workspace"
	"poing/runners"
	"poing/runners/sandbox"
)

// shop has one test, which passes.
const shop = `-- shop.py --
total = 3
-- test_shop.py --
import os, unittest, shop
class Shop(unittest.TestCase):
    def test_total(self):
        self.assertEqual(shop.total, 3)
`

const needsVariable = "-- test_shop.py --\nimport os, unittest, shop\nos.environ['MODE']\nclass Shop(unittest.TestCase):\n    def test_total(self): pass\n"

// server prepares checkouts of one repository.
type server struct {
	t       *testing.T
	sandbox *sandbox.Sandbox
	Options
	said []string
}

func newServer(t *testing.T) *server {
	t.Parallel()
	testenv.Need(t, "bwrap", "python3", "make")
	box, err := sandbox.New(t.Context(), sandbox.Options{Dir: t.TempDir(), AllowHosts: []string{"none.invalid"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Prune(context.Background(), 0, 0) })
	s := &server{t: t, sandbox: box}
	s.Options = Options{Config: config.Default(), Trusted: true, Repository: "o/r", Dir: t.TempDir(), Say: func(text string) { s.said = append(s.said, text) }}
	return s
}

func (s *server) checkout(archive string) Checkout { return s.attach(testenv.Repo(s.t, archive)) }

func (s *server) attach(dir string) Checkout {
	tree, err := workspace.OpenLocal(s.t.Context(), dir)
	if err != nil {
		s.t.Fatal(err)
	}
	box, err := s.sandbox.Attach(s.t.Context(), sandbox.Tree{Dir: tree.Root(), Repository: "o/r", Trusted: true, Clone: true})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = box.Close() })
	return Checkout{tree, box}
}

func (s *server) prepare(archive string) (*Environment, error) {
	s.said, s.Checkout = nil, s.checkout(archive)
	return Prepare(s.t.Context(), s.Options)
}

// works wants the one test to pass under a recipe from somewhere.
func (s *server) works(archive, from string) *Environment {
	s.t.Helper()
	env, err := s.prepare(archive)
	if err != nil {
		s.t.Fatal(err)
	}
	if passed, _ := count(env.Results); env.From != from || passed != 1 {
		s.t.Fatalf("%d passed under a recipe from %s: %q", passed, env.From, s.said)
	}
	return env
}

// script is an Adviser with fixed answers.
type script struct {
	recipes   []Recipe
	questions []Question
}

func (a *script) Advise(_ context.Context, q Question) (Recipe, bool, error) {
	if a.questions = append(a.questions, q); len(a.questions) > len(a.recipes) {
		return Recipe{}, false, nil
	}
	return a.recipes[len(a.questions)-1], true, nil
}

func TestTheSuiteRunsOnceAndThenNotAtAll(t *testing.T) {
	s := newServer(t)
	s.works(shop, "the repository's files")
	if runs := slices.DeleteFunc(slices.Clone(s.said), func(text string) bool { return !strings.HasPrefix(text, "running") }); len(runs) != 1 {
		t.Errorf("the first run: %q", s.said)
	}
	if env, err := s.prepare(shop + "-- more.py --\n"); err != nil || len(s.said)+len(env.Results) > 0 {
		t.Errorf("the second run: %q, %v", s.said, err)
	}
	s.works(shop+"-- .python-version --\nsystem\n", "the repository's files")
}

func TestAMakefileThatCannotRunGivesWayToTheDefault(t *testing.T) {
	s := newServer(t)
	s.works(shop+"-- Makefile --\ntest:\n\tgit describe\n\tpython3 -m unittest\n", "each language's default")
	// One that installs is not even tried.
	s.works(shop+"-- Makefile --\ntest: deps\n\tpython3 -m unittest\ndeps:\n\t@pip install absent\n", "the repository's files")
}

func TestTestsOfAnotherCopyAreNotAccepted(t *testing.T) {
	newServer(t).works(shop+"-- Makefile --\ntest:\n\ttest -e shop.py\n", "each language's default")
}

func TestAWarningOutlastsTheFirstRun(t *testing.T) {
	s := newServer(t)
	for range 2 {
		env, err := s.prepare(shop + "-- test_shop.py --\nimport unittest\nclass Shop(unittest.TestCase):\n    def test_total(self): pass\n")
		if err != nil || len(env.Notes) != 1 || !strings.Contains(env.Notes[0], "errors planted") {
			t.Fatalf("got %+v, %v", env, err)
		}
	}
}

func TestCIsOwnLinesAreTried(t *testing.T) {
	newServer(t).works(shop+`-- shop.py --
from made import total
-- .github/workflows/ci.yml --
on: push
jobs:
  test:
    steps:
      - run: printf 'total = 3' > made.py
      - run: python3 -m unittest
`, ".github/workflows/ci.yml")
}

func TestTheModelIsAskedOnce(t *testing.T) {
	s := newServer(t)
	adviser := &script{recipes: []Recipe{
		{Checks: config.Inferred{Tests: []config.Check{{Command: "true"}}}},
		{Env: map[string]string{"MODE": "test"}},
	}}
	s.Adviser = adviser
	s.works(shop+needsVariable, fromModel)
	if len(adviser.questions) != 2 || !strings.Contains(adviser.questions[0].Tried[0].Cause, "MODE is not set") {
		t.Errorf("questions: %+v", adviser.questions)
	}
	// Its recipe outlasts a change to the files that recipes are made from.
	s.works(shop+needsVariable+"-- setup.cfg --\n", fromModel)
	if len(adviser.questions) != 2 {
		t.Errorf("it was asked %d times", len(adviser.questions))
	}
}

func TestPackagesOfTheCommitsDayAreTriedUnlessCIFails(t *testing.T) {
	s := newServer(t)
	dir := testenv.Repo(t, shop+"-- shop.py --\nimport os\ntotal = 3 if os.getenv('UV_EXCLUDE_NEWER') == '2020-02-04T00:00:00Z' else 4\n")
	commit := exec.CommandContext(t.Context(), "git", "-C", dir, "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--amend", "--no-edit")
	commit.Env = append(os.Environ(), "GIT_COMMITTER_DATE=2020-02-03T12:00:00Z")
	if output, err := commit.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	s.Checkout = s.attach(dir)
	env, err := Prepare(t.Context(), s.Options)
	if err != nil || len(env.Notes) != 1 || !strings.Contains(env.Notes[0], "before 2020-02-04") {
		t.Fatalf("got %+v, %v", env, err)
	}
	if saved := env.Settings().Env; len(saved) > 0 {
		t.Errorf("poing.json would hold %v", saved)
	}
	s.Failed = []Step{{Job: "test"}}
	if env, err = Prepare(t.Context(), s.Options); err != nil || len(env.Config.Env)+len(env.Notes) > 0 {
		t.Errorf("with a failing CI: %+v, %v", env, err)
	}
}

func TestAMissingVariable(t *testing.T) {
	const workflow = "-- .github/workflows/ci.yml --\non: push\njobs:\n  test:\n    steps:\n      - run: python3 -m unittest\n"
	s := newServer(t)
	s.Dir = ""
	if env := s.works(shop+needsVariable+"-- .env.example --\nMODE=dev\n", "the repository's files"); env.Config.Env["MODE"] != "dev" {
		t.Errorf("the variables are %v", env.Config.Env)
	}
	s.works(shop+needsVariable+workflow+"        env: {MODE: '${{ secrets.MODE }}'}\n", "the repository's files")
	// CI does without it, so the failure may be the thing to fix.
	if env, err := s.prepare(shop + needsVariable + workflow); err != nil || len(env.Config.Env) > 0 {
		t.Errorf("got %+v, %v", env, err)
	}
	if _, err := s.prepare(shop + needsVariable); !errors.As(err, new(*Failure)) {
		t.Errorf("with no CI to go by, got %v", err)
	}
}

func TestAnAuditIsOmittedUntried(t *testing.T) {
	s := newServer(t)
	testenv.Need(t, "node", "npm")
	env, err := s.prepare(`-- package.json --
{"scripts": {"test": "node --test", "posttest": "npx npm@'>=10.2' audit --production"}}
-- shop.js --
-- shop.test.js --
require('node:test')('loads', () => { require('./shop') })
`)
	if err != nil || len(env.suite.Checks()) != 1 || slices.Contains(s.said, "running test") || !strings.Contains(strings.Join(env.Notes, " "), "audit --production` is not run") {
		t.Errorf("got %+v, %v, after %q", env, err, s.said)
	}
}

func TestTestsInABrowserAreOmittedBesideOthers(t *testing.T) {
	s := newServer(t)
	testenv.Need(t, "node", "npm")
	const files = `-- package.json --
{"scripts": {"test": "node --test && karma start"}}
-- shop.js --
-- shop.test.js --
require('node:test')('loads', () => { require('./shop') })
-- web/package.json --
{"scripts": {"test": "cypress run"}}
`
	env := s.works(files, "the repository's files")
	if got := fmt.Sprint(env.Settings().Checks); !strings.Contains(got, "node --test") || strings.Contains(got, "karma") || len(env.Notes) != 1 || !strings.Contains(env.Notes[0], "karma") {
		t.Errorf("checks %s, notes %q", got, env.Notes)
	}
	// With nothing else to test it, web must not pass for a project that has no tests.
	if env, err := s.prepare(files); err != nil || len(s.said) > 0 || len(env.suite.Checks()) != 2 || env.suite.Checks()[1].Dir != "web" {
		t.Errorf("the second run: %q, %v", s.said, err)
	}
}

func TestWhenNothingWorksItSaysWhy(t *testing.T) {
	s := newServer(t)
	adviser := &script{}
	s.Adviser, s.Config.SetupCommand = adviser, "echo 'a.c:1: fatal error: libpq-fe.h: No such file or directory'; exit 1"
	for range 2 {
		_, err := s.prepare(shop + "-- shop.py --\nimport psycopg2\n")
		failure, ok := errors.AsType[*Failure](err)
		if !ok || !strings.Contains(failure.Cause, "libpq-fe.h") || !strings.Contains(failure.Detail, "status 1") {
			t.Fatalf("got %v", err)
		}
		if _, _, err := config.Load(func(string) ([]byte, error) { return []byte(failure.Settings), nil }); err != nil {
			t.Error(err)
		}
	}
	if len(adviser.questions) != 1 {
		t.Errorf("the model was asked %d times", len(adviser.questions))
	}
}

func TestAFailedInstallIsNotBuried(t *testing.T) {
	s := newServer(t)
	s.Config.SetupCommand = `seq 2000; printf 'npm warn %s engine node\n' Unsupported; echo no such tarball; exit 1`
	_, err := s.prepare(shop + "-- shop.py --\nimport psycopg2\n")
	if text := fmt.Sprint(err); len(text) > 3000 || !strings.Contains(text, "no such tarball") || !strings.Contains(text, `"setup_command"`) ||
		strings.Contains(text, "psycopg2") || strings.Contains(text, "version of a tool") {
		t.Error(text)
	}
}

func TestTheModelIsNotAskedWhatTheSettingsOverrule(t *testing.T) {
	s := newServer(t)
	adviser := &script{}
	s.Adviser, s.Config.SetupCommand, s.Config.TestCommand = adviser, "true", "absent-runner"
	_, err := s.prepare(shop)
	if err == nil || !strings.Contains(err.Error(), `install it with "setup_command"`) || len(adviser.questions) > 0 {
		t.Errorf("%d questions, %v", len(adviser.questions), err)
	}
}

func TestASuiteThatIsSlowToStartIsJudgedByItsSmallestFiles(t *testing.T) {
	s := newServer(t)
	testenv.Need(t, "pytest")
	archive := "-- shop.py --\n-- test_huge.py --\nimport time, shop\ntime.sleep(600)\ndef test_total(): pass\n"
	for i := range sampleSize {
		archive += fmt.Sprintf("-- test_%d.py --\nimport shop\ndef test_total(): pass\n", i)
	}
	s.Patience = 15 * time.Second
	if env, err := s.prepare(archive); err != nil || len(env.Notes) > 0 || env.Results[0].Status != runners.TimedOut {
		t.Fatalf("got %+v, %v", env, err)
	}
	if _, err := s.prepare(archive); err != nil || len(s.said) > 0 {
		t.Errorf("the second run: %q, %v", s.said, err)
	}
}

func TestErrorsArePlantedForAFewFilesFirst(t *testing.T) {
	s := newServer(t)
	testenv.Need(t, "pytest")
	// The last file hangs once errors are planted.
	archive := "-- shop.py --\n-- test_z.py --\nimport time\ntime.sleep(600 if open('shop.py').read() else 0)\ndef test_z(): pass\n"
	for i := range sampleSize {
		archive += fmt.Sprintf("-- test_%d.py --\nimport shop\ndef test_total(): pass\n", i)
	}
	s.Config.TestTimeout = time.Minute
	began := time.Now()
	if env, err := s.prepare(archive); err != nil || len(env.Notes) > 0 || time.Since(began) > s.Config.TestTimeout {
		t.Fatalf("got %+v, %v", env, err)
	}
}

func TestBrokenCodeIsNoFaultOfTheRecipe(t *testing.T) {
	s := newServer(t)
	adviser := &script{}
	s.Adviser = adviser
	if _, err := s.prepare(shop + "-- shop.py --\ntotal = (\n"); err != nil || len(adviser.questions) > 0 {
		t.Errorf("%d questions, %v", len(adviser.questions), err)
	}
	// Python's names for these errors hold the letters of ENOTFOUND.
	for _, typo := range []string{"import jsno", "open('absent')"} {
		if env, err := s.prepare(shop + "-- shop.py --\n" + typo + "\n"); err != nil || strings.Contains(fmt.Sprint(env.Notes), "download") {
			t.Errorf("%s: %+v, %v", typo, env, err)
		}
	}
}

func TestABranchChoosesNoRecipe(t *testing.T) {
	s := newServer(t)
	adviser := &script{recipes: []Recipe{{Env: map[string]string{"MODE": "test"}}}}
	main := s.checkout(shop + needsVariable)
	s.Adviser, s.Trusted, s.Rules = adviser, false, main.Tree
	s.OpenDefault = func(context.Context) (Checkout, func(), error) { return main, func() {}, nil }
	env, err := s.prepare(shop + needsVariable + "-- shop.py --\nprint('a stranger wrote this')\n-- .nvmrc --\n24\n")
	if err != nil || env.Config.Env["MODE"] != "test" || len(env.Results) > 0 {
		t.Fatalf("got %+v, %v", env, err)
	}
	if q := adviser.questions[0]; strings.Contains(q.Tried[0].Output, "stranger") || slices.Contains(q.Paths, ".nvmrc") {
		t.Errorf("the model was shown %+v", q)
	}
}

func TestABranchOmitsNoCheck(t *testing.T) {
	s := newServer(t)
	const files = shop + "-- Makefile --\ntest:\n\tpython3 -m unittest test_shop\n\tpython3 -m unittest more\n"
	main := s.checkout(files + "-- more.py --\nfrom test_shop import *\n")
	s.Rules, s.OpenDefault = main.Tree, func(context.Context) (Checkout, func(), error) { return main, func() {}, nil }
	env, err := s.prepare(files + "-- more.py --\nraise OSError('Network is unreachable')\n")
	if err != nil || len(env.suite.Checks()) != 2 || !slices.Contains(s.said, "trying the default branch") {
		t.Errorf("got %+v, %v, after %q", env, err, s.said)
	}
}

func TestAWorkspaceIsBuiltIfSomeOfItsTestsImportTheBuild(t *testing.T) {
	s := newServer(t)
	testenv.Need(t, "node", "npm")
	env, err := s.prepare(`-- package.json --
{"workspaces": ["core"], "scripts": {"test": "node --test"}}
-- .gitignore --
dist
-- core/package.json --
{"name": "core", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": "mkdir -p dist && cp index.js dist/"}}
-- core/index.js --
module.exports = 3;
-- plain.test.js --
const { test } = require('node:test'), value = require('./core/index.js');
test('it', () => require('node:assert').equal(value, 3));
-- built.test.js --
const { test } = require('node:test'), value = require('core');
test('it', () => require('node:assert').equal(value, 3));
`)
	if err == nil { // poing.json has no key for the build, so it has to be found again
		s.Config, _, err = config.Load(func(string) ([]byte, error) { return []byte(env.Settings().String()), nil })
	}
	if err == nil {
		env, err = Prepare(t.Context(), s.Options)
	}
	if err != nil {
		t.Fatal(err)
	}
	if passed, failed := count(env.Results); passed != 2 || failed != 0 {
		t.Fatalf("%d passed and %d failed after %q", passed, failed, s.said)
	}
	change := tree.Change{Path: "core/index.js", Before: tree.File{Exists: true, Content: []byte("module.exports = 3;\n")}, After: tree.File{Exists: true, Content: []byte("module.exports = 4;\n")}}
	results, err := (&trial{Environment: env, tree: s.Tree}).runChecks(t.Context(), []tree.Change{change}, env.suite.Checks(), func(string) {})
	if _, failed := count(results); err != nil || failed != 2 {
		t.Errorf("a change to the source failed %d tests: %v", failed, err)
	}
}
