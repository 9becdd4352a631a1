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
	"poing/internal/lazy"
	"poing/runners"
	"poing/runners/tools"
)

// search is one call of Prepare.
type search struct {
	Options
	source *source
	host   hostTools
	known  record

	notes     []string
	adviceErr error
	unsettled bool // a tool was left out for what may be a passing fault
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
	r.Checks.Defaults = slices.ContainsFunc(s.suite.Projects(), func(p runners.Project) bool { return p.Dir == "" && slices.Contains(p.Extensions, ".c") })
	return r
}

// try installs and runs the tests under a recipe. It asks less of a tool that cannot be had.
func (s *search) try(ctx context.Context, checkout Checkout, r Recipe) (*trial, error) {
	for {
		env, err := s.environment(checkout, r)
		if err != nil {
			return nil, err
		}
		if wanted := slices.Concat(env.Config.Tools, env.Config.Services); len(wanted) > 0 {
			s.say("getting " + strings.Join(wanted, ", "))
		}
		if err := env.Installer.Provide(ctx); err != nil && ctx.Err() == nil && len(r.Tools) > 0 {
			r = s.loosen(r, err)
			continue
		}
		s.say("installing dependencies")
		t := &trial{Environment: env, recipe: r, tree: checkout.Tree, scope: s.scope(checkout, env), hasTests: s.source.hasTests(), installErr: env.Installer.Install(ctx)}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return t, t.run(ctx, s.Everything || !configuresChecks(s.Config), s.say)
	}
}

// loosen takes a newer version of each inferred tool that err names, or else does without it.
func (s *search) loosen(r Recipe, err error) Recipe {
	failure, answered := errors.AsType[*tools.Error](err)
	named := func(spec string) bool {
		return answered && regexp.MustCompile(`(?m)(?:^|\s)`+regexp.QuoteMeta(toolName(spec))+`[\s=>]`).MatchString(failure.Output)
	}
	s.unsettled = s.unsettled || answered && !slices.ContainsFunc(r.Tools, named)
	var kept []string
	for _, spec := range r.Tools {
		name, version, pinned := strings.Cut(spec, "=")
		switch {
		case slices.ContainsFunc(r.Tools, named) && !named(spec):
			kept = append(kept, spec)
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
	attempt := func(r Recipe) error {
		env, err := s.environment(checkout, r)
		if err != nil || seen[env.signature()] {
			return err
		}
		seen[env.signature()] = true
		s.say("trying a recipe from " + r.From)
		t, err := s.try(ctx, checkout, r)
		if err != nil {
			return err
		}
		if tried = append(tried, t); t.beats(best) {
			best = t
		}
		return nil
	}
	for i := 0; i < len(tried) && len(tried) < maxRecipes; i++ {
		for _, r := range s.alternatives(tried[i]) {
			if !best.accepted() && len(tried) < maxRecipes {
				if err := attempt(r); err != nil {
					return nil, err
				}
			}
		}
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
		if err := attempt(r); err != nil {
			return nil, err
		}
	}
	return best, nil
}

// The bounds of a search.
const (
	maxRecipes = 6 // before the model is asked
	maxAdvice  = 3
)

const fromModel = "the model"

// alternatives lists the recipes that may do better than a trial's.
func (s *search) alternatives(t *trial) (recipes []Recipe) {
	add := func(from string, change func(r *Recipe)) {
		r := t.recipe
		r.From = from
		change(&r)
		if env, err := s.environment(s.Checkout, r); err == nil && env.signature() != t.signature() {
			recipes = append(recipes, r)
		}
	}
	if old := s.known.Recipe; old != nil && old.From == fromModel {
		add(fromModel, func(r *Recipe) { *r = *old })
	}
	if missing := missingTools(t.trouble(), s.host); missing != nil {
		add(t.recipe.From, func(r *Recipe) { r.Tools = withTools(missing, r.Tools...) })
	}
	if tests := s.source.ciTests(); tests != nil {
		add(s.source.tests[0].File, func(r *Recipe) { r.Checks = config.Inferred{Tests: tests} })
	}
	add("the repository's files", func(r *Recipe) { r.Checks = config.Inferred{} })
	add("each language's default", func(r *Recipe) { r.Checks = config.Inferred{Defaults: true} })
	if t.obstacle != "" && t.passed == 0 {
		add("this server's own tools", func(r *Recipe) { r.Tools, r.Services, r.Env = nil, nil, nil })
	}
	return recipes
}

var (
	notFound = lazy.Regexp(`([\w+.-]+)['"]?(?::| is| executable)? (?:command )?(?:not found|not installed|No such file or directory)`)
	// providers names the package on conda-forge for a program that builds and tests often start.
	providers = map[string]string{
		"make": "make", "cmake": "cmake", "ninja": "ninja", "meson": "meson", "pkg-config": "pkg-config", "autoreconf": "autoconf", "just": "just",
		"cc": "c-compiler", "gcc": "c-compiler", "g++": "cxx-compiler", "c++": "cxx-compiler", "pg_config": "libpq", "psql": "postgresql",
		"msgfmt": "gettext", "protoc": "libprotobuf", "jq": "jq", "dot": "graphviz", "ffmpeg": "ffmpeg", "pandoc": "pandoc", "shellcheck": "shellcheck",
		"node": "nodejs", "npm": "nodejs", "bun": "bun", "deno": "deno", "cargo": "rust", "go": "go", "java": "openjdk", "mvn": "maven", "ruby": "ruby", "php": "php", "uv": "uv",
	}
)

func missingTools(output string, host hostTools) (missing []string) {
	for _, m := range notFound().FindAllStringSubmatch(output, -1) {
		if tool := providers[m[1]]; tool != "" && !host.has(m[1]) {
			missing = append(missing, tool)
		}
	}
	return missing
}
