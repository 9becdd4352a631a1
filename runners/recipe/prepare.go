package recipe

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"poing/config"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/deps"
	"poing/runners/sandbox"
)

// Checkout is a commit's files, and a sandbox on them.
type Checkout struct {
	Tree tree.Tree
	Box  *sandbox.Box
}

// Options say what to prepare.
type Options struct {
	Checkout
	Config config.Fix
	// Rules is the default branch, which recipes come from; nil is the checkout.
	Rules tree.Tree
	// OpenDefault checks the default branch out. It is nil if the checkout is that
	// branch, and is called only if the first recipe does not work on the checkout.
	OpenDefault func(ctx context.Context) (_ Checkout, closeIt func(), _ error)
	// Trusted says that only the repository's writers wrote the checkout.
	Trusted bool
	// Failed are the steps of CI that failed. Those that can be run here become checks.
	Failed []Step

	Repository string
	Dir        string  // keeps the recipes that were accepted; "" keeps none
	Adviser    Adviser // nil with no model
	// Everything runs all checks, and plants an error, even under a recipe that is known or configured.
	Everything bool
	Say        func(progress string) // may be nil
	// Patience, if set, is how long to wait for a suite that could be run in parts.
	Patience time.Duration
	// Started, if set, is told of each recipe under which a test passes on the
	// checkout, while its suite still runs. The Environment has no Results yet.
	Started func(*Environment)
}

// Environment is a checkout with a recipe.
type Environment struct {
	From      string     // where the recipe came from
	Config    config.Fix // the settings with the recipe in them, for [runners.Detect]
	Installer *deps.Installer
	// Results are those of the checks that were run, just now, on the untouched checkout.
	Results []runners.Result
	Notes   []string

	suite *runners.Suite
	// undated is Config.Env without the recipe's day, which in poing.json would bar every later release.
	undated map[string]string
}

// Prepare finds the recipe for a checkout. If one was accepted for the same
// files before, it runs nothing. Otherwise it installs and runs the tests, and
// tries other recipes if they do not run. If none does, the error is a [*Failure].
func Prepare(ctx context.Context, o Options) (*Environment, error) {
	if o.Rules == nil {
		o.Rules = o.Tree
	}
	source, err := readSource(o.Rules, o.Config)
	if err != nil {
		return nil, err
	}
	s := &search{Options: o, source: source, host: sandboxTools{o.Box.Bare()}}
	for _, step := range o.Failed {
		if check, ok := source.check(step); ok {
			s.Config.Inferred.Steps = append(slices.Clip(s.Config.Inferred.Steps), check)
		}
	}
	key, store := source.key(o.Config, s.host), newStore(o.Dir, o.Repository)
	s.known = store.load(key)
	if s.known.Accepted && !o.Everything {
		env, err := s.environment(o.Checkout, *s.known.Recipe)
		if err == nil {
			env.Notes = append(env.Notes, s.known.Warnings...)
		}
		return env, err
	}

	here, decided, err := s.decide(ctx)
	if err != nil {
		return nil, err
	}
	if decided != nil {
		if s.known.Accepted = decided.worthKeeping() && !s.unsettled; s.known.Accepted {
			s.known.Recipe, s.known.Warnings = &decided.recipe, decided.warnings()
		}
		if err := store.save(s.known); err != nil {
			s.notes = append(s.notes, fmt.Sprintf("The recipe could not be kept for the next run: %v", err))
		}
	}
	if here.hopeless() && (decided == nil || decided.hopeless()) {
		return nil, s.failure(here)
	}
	if o.Everything {
		if err := here.runRest(ctx, s.say); err != nil {
			return nil, err
		}
	}
	here.Notes = slices.Concat(s.notes, here.notes())
	return here.Environment, nil
}

// decide returns the trial to go on with on the checkout, and the one that
// settled the recipe, which is nil if nothing was seen that may be kept.
func (s *search) decide(ctx context.Context) (here, decided *trial, err error) {
	first := s.known.Recipe
	if !s.known.Accepted {
		first = new(s.source.declared(ctx, s.host))
		first.Checks.Omit = s.audits()
	}
	if here, err = s.try(ctx, s.Checkout, *first); err != nil {
		return nil, nil, err
	}
	// Only the default branch can show that a check is to be omitted.
	omits := s.OpenDefault != nil && len(here.recipe.Checks.Omit) > len(first.Checks.Omit)
	switch {
	case omits:
	case here.accepted() && s.Trusted:
		return here, here, nil
	case s.OpenDefault == nil:
		here, err = s.improve(ctx, s.Checkout, here)
		return here, here, err
	case here.obstacle == "" && (here.passed > 0 && !here.blind || len(s.alternatives(here)) == 0 && !s.mayDate(here)):
		return here, nil, nil // the failures are the branch's own
	}

	// What a branch prints must not choose the recipe, nor reach the model.
	checkout, closeIt, err := s.OpenDefault(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer closeIt()
	s.say("trying the default branch")
	again := here.recipe
	again.Checks.Omit = first.Checks.Omit
	if decided, err = s.try(ctx, checkout, again); err == nil {
		decided, err = s.improve(ctx, checkout, decided)
	}
	if err == nil && decided.signature() != here.signature() {
		here = &trial{recipe: decided.recipe}
		here.Environment, err = s.environment(s.Checkout, decided.recipe)
	}
	return here, decided, err
}

// scope is how a trial runs the tests of env.
func (s *search) scope(checkout Checkout, env *Environment) runners.Scope {
	scope := runners.Scope{Patience: s.Patience}
	if s.Started != nil && checkout.Box == s.Box {
		early := *env
		started := sync.OnceFunc(func() { s.Started(&early) })
		scope.OnTest = func(test runners.Test) {
			if test.Status == runners.Passed {
				started()
			}
		}
	}
	return scope
}

// environment applies a recipe to a checkout, and runs nothing.
func (s *search) environment(checkout Checkout, r Recipe) (*Environment, error) {
	if len(s.Failed) > 0 { // a new release may be the very thing to fix
		r.AsOf = ""
	}
	settings := r.under(s.Config)
	suite, err := runners.Detect(checkout.Tree, settings)
	if err != nil {
		return nil, err
	}
	installer := s.source.install(settings, suite).Installer(checkout.Tree, checkout.Box)
	installer.Default = s.source.tree
	return &Environment{From: r.From, Config: settings, Installer: installer, Notes: r.notes(), suite: suite, undated: merged(r.Env, s.Config.Env)}, nil
}

// Settings returns the recipe as keys of poing.json. It leaves out an inferred
// check that could not run, which would otherwise be a caveat in every report.
func (e *Environment) Settings() config.Recipe {
	c := e.Config
	settings := config.Recipe{Tools: c.Tools, Services: c.Services, Env: e.undated, SetupCommand: c.SetupCommand}
	if !configuresChecks(c) {
		settings.Checks = e.suite.Settings(slices.DeleteFunc(e.suite.Checks(), func(check runners.Check) bool {
			return check.Optional && slices.ContainsFunc(e.Results, func(r runners.Result) bool { return r.Check == check && r.Status == runners.NotRun })
		}))
	}
	return settings
}

// TestsRan reports whether any of Results holds a test that ran.
func (e *Environment) TestsRan() bool {
	return slices.ContainsFunc(e.Results, func(r runners.Result) bool {
		passed, _ := count([]runners.Result{r})
		return r.Check.Kind == runners.Tests && (passed > 0 || r.Status == runners.Failed && r.EndedEarly == "" && len(r.Tests) > 0)
	})
}

// Hint says what to put in poing.json if no check was found, and is "" otherwise.
func (e *Environment) Hint() string { return e.suite.Hint() }
