package recipe

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"poing/config"
	"poing/internal/brief"
	"poing/runners"
	"poing/runners/deps"
	"poing/runners/sandbox"
	"poing/runners/tools"
)

// search is one call of Prepare.
type search struct {
	Options
	source *source
	host   hostTools
	known  record
	// installers are shared by the trials that install the same, so that a failure too happens only once.
	installers map[installKey]*deps.Installer

	notes     []string
	adviceErr error
	unsettled bool // a tool was left out for what may be a passing fault
}

type installKey struct {
	box     *sandbox.Box
	options string
}

// shared returns the first of the search's installers that does what in would.
func (s *search) shared(box *sandbox.Box, in *deps.Installer) *deps.Installer {
	key := installKey{box, fmt.Sprintf("%#v", in.Options)}
	if s.installers == nil {
		s.installers = map[installKey]*deps.Installer{}
	}
	if s.installers[key] == nil {
		s.installers[key] = in
	}
	return s.installers[key]
}

func (s *search) say(text string) {
	if s.Say != nil {
		s.Say(text)
	}
}

// declared is the recipe that the repository's own files give.
func (s *source) declared(ctx context.Context, host hostTools) Recipe {
	r := Recipe{From: "the repository's files", Tools: withTools(s.runtimeTools(ctx, host), s.linterTools(host)...)}
	r.Services, r.Env = s.ciEnvironment()
	// CTest names each test and builds every target, which a Makefile beside it seldom does.
	r.Checks.Defaults = slices.ContainsFunc(s.suite.Projects(), func(p runners.Project) bool { return p.Dir == "" && slices.Contains(p.Extensions, ".c") }) ||
		s.makeInstalls()
	return r
}

// try installs and runs the tests under a recipe. It asks less of a tool that cannot be had.
func (s *search) try(ctx context.Context, checkout Checkout, r Recipe) (*trial, error) {
	r.Tools = withJDK(ctx, r.Tools, s.host)
	for {
		env, err := s.environment(checkout, r)
		if err != nil {
			return nil, err
		}
		env.Installer = s.shared(checkout.Box, env.Installer)
		if wanted := slices.Concat(env.Config.Tools, env.Config.Services); len(wanted) > 0 {
			s.say("getting " + strings.Join(wanted, ", "))
		}
		if err := env.Installer.Provide(ctx); err != nil && ctx.Err() == nil && len(r.Tools) > 0 {
			r = s.loosen(r, err)
			continue
		}
		s.say("preparing dependencies")
		t := &trial{Environment: env, recipe: r, tree: checkout.Tree, scope: s.scope(checkout, env), source: s.source, hasTests: s.source.hasTests(), installErr: env.Installer.Install(ctx)}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return t, t.run(ctx, s.Everything || !configuresChecks(s.Config), s.say)
	}
}

// loosen takes another release of each inferred tool that err names, then a newer version, or else does without it.
func (s *search) loosen(r Recipe, err error) Recipe {
	failure, answered := errors.AsType[*tools.Error](err)
	named := func(spec string) bool {
		return answered && regexp.MustCompile(`(?m)(?:^|\s)`+regexp.QuoteMeta(toolName(spec))+`[\s=>]`).MatchString(failure.Output)
	}
	s.unsettled = s.unsettled || !errors.Is(err, tools.ErrNoMicromamba) && !slices.ContainsFunc(r.Tools, named)
	var kept []string
	for _, spec := range r.Tools {
		name, version, pinned := strings.Cut(spec, "=")
		switch {
		case slices.ContainsFunc(r.Tools, named) && !named(spec):
			kept = append(kept, spec)
		case named(spec) && pinned && seriesOf(name, version) != version:
			kept = append(kept, name+"="+seriesOf(name, version))
		case named(spec) && pinned && name == toolName(spec):
			kept = append(kept, name+">="+version)
		default:
			s.notes = append(s.notes, fmt.Sprintf("%s could not be installed: %s", spec, brief.Ends(strings.Join(strings.Fields(err.Error()), " "), 300)))
			if toolName(spec) == "go" { // which can fetch itself from the module proxy
				r.Env = merged(map[string]string{"GOTOOLCHAIN": "auto"}, r.Env)
			}
		}
	}
	r.Tools = kept
	return r
}

// improve tries other recipes until one is accepted, and returns the best.
func (s *search) improve(ctx context.Context, checkout Checkout, best *trial) (*trial, error) {
	tried := []*trial{best}
	seen := map[string]bool{best.signature(): true}
	// attempt returns nil for a recipe that has been tried.
	attempt := func(r Recipe) (*trial, error) {
		env, err := s.environment(checkout, r)
		if err != nil || seen[env.signature()] {
			return nil, err
		}
		seen[env.signature()] = true
		s.say("trying a recipe from " + r.From)
		t, err := s.try(ctx, checkout, r)
		if err != nil {
			return nil, err
		}
		seen[t.signature()] = true // its tools may have changed
		if tried = append(tried, t); t.beats(best) {
			best = t
		}
		return t, nil
	}
	searching := func() bool { return !best.accepted() && len(tried) < maxRecipes }
	// supply adds what a trial lacked, and then what the next lacks, for as long as that does no harm.
	supply := func(t *trial) (*trial, error) {
		for t != nil && searching() {
			next, err := attempt(s.supplied(t))
			if err != nil || next == nil || t.beats(next) {
				return t, err
			}
			if best == t && t.passed == 0 { // the later error is the one that is left
				best = next
			}
			t = next
		}
		return t, nil
	}
	var err error
	if old := s.known.Recipe; old != nil && old.From == fromModel && searching() {
		_, err = attempt(*old)
	}
	base := tried[0]
	if err == nil {
		base, err = supply(base)
	}
	if err != nil {
		return nil, err
	}
	for _, r := range s.variants(base) {
		if !searching() {
			break
		}
		t, err := attempt(r)
		if err == nil {
			_, err = supply(t)
		}
		if err != nil {
			return nil, err
		}
	}
	if r, ok := s.dated(ctx, checkout, best); ok {
		if _, err := attempt(r); err != nil {
			return nil, err
		}
	}
	if s.Config.SetupCommand != "" && configuresChecks(s.Config) { // they would overrule the model
		return best, nil
	}
	for round := 0; round < maxAdvice && best.obstacle != "" && s.Adviser != nil && (round > 0 || !s.known.Asked); round++ {
		s.say("asking the model for a recipe")
		r, ok, err := s.Adviser.Advise(ctx, s.question(tried))
		if s.adviceErr = err; err != nil {
			s.notes = append(s.notes, "The model could not be asked for a recipe: "+err.Error())
			return best, ctx.Err()
		}
		if s.known.Asked = true; !ok {
			break
		}
		if r.From = fromModel; slices.ContainsFunc(r.Checks.Tests, func(c config.Check) bool { return !s.source.hasFolder(c.Dir) }) {
			continue
		}
		if _, err := attempt(r); err != nil {
			return nil, err
		}
	}
	return best, nil
}

// The bounds of a search.
const (
	maxRecipes = 7 // before the model is asked
	maxAdvice  = 3
)

const fromModel = "the model"

// alternatives lists the recipes that may do better than a trial's.
func (s *search) alternatives(t *trial) []Recipe {
	return slices.DeleteFunc(append(s.variants(t), s.supplied(t)), func(r Recipe) bool {
		env, err := s.environment(s.Checkout, r)
		return err != nil || env.signature() == t.signature()
	})
}

// variants lists a trial's recipe with other commands, and then with none of its tools.
func (s *search) variants(t *trial) (recipes []Recipe) {
	add := func(from string, checks config.Inferred) {
		r := t.recipe
		r.From, r.Checks = from, checks
		r.Checks.Omit = s.audits()
		recipes = append(recipes, r)
	}
	if t.installErr != nil && t.mostlyPass() { // no command is at fault
		return nil
	}
	if tests := s.source.ciTests(); tests != nil {
		add(s.source.tests[0].File, config.Inferred{Tests: tests})
	}
	add("the repository's files", config.Inferred{})
	add("each language's default", config.Inferred{Defaults: true})
	if t.obstacle != "" && t.passed == 0 {
		recipes = append(recipes, Recipe{From: "this server's own tools", Checks: t.recipe.Checks})
	}
	return recipes
}
