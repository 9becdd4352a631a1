package runners

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"poing/config"
)

// Suite is a repository's checks, as they were before any edit. Several
// sessions may use it at once.
type Suite struct {
	repo          *repo
	projects      []*project
	checks        []*check
	timeout       time.Duration
	formatCommand string
	folders       []Project
	sandboxed     bool
}

// check is a Check with what is needed to run it and to tell what it covers.
type check struct {
	Check
	step    step
	project *project // nil if it was configured, or is the whole repository's
	// standsFor are the projects whose own tests it takes the place of.
	standsFor []*project
	custom    bool
	paths     []string // the globs that a configured check covers
}

// Detect finds the checks of a tree: those that cfg names, or else those that
// the repository's own files name, or else each language's default.
func Detect(tree Tree, cfg config.Fix) (*Suite, error) {
	r, err := newRepo(tree)
	if err != nil {
		return nil, err
	}
	s := &Suite{repo: r, timeout: cmp.Or(cfg.TestTimeout, config.Default().TestTimeout), formatCommand: cfg.FormatCommand, sandboxed: cfg.Inferred.Sandboxed}
	for _, chain := range toolchains() {
		for _, p := range chain.projects(r) {
			p.chain = chain
			if s.projects = append(s.projects, p); len(p.steps) > 0 {
				s.folders = append(s.folders, Project{p.dir, chain.extensions()})
			}
		}
	}
	if strings.TrimSpace(cfg.TestCommand) != "" {
		s.configure(config.Check{Command: cfg.TestCommand}, "test_command")
	}
	for _, c := range cfg.Checks {
		if err := s.validate(c); err != nil {
			return nil, fmt.Errorf("poing.json: the check %q %w", cmp.Or(c.Name, c.Command), err)
		}
		s.configure(c, "poing.json: checks")
	}
	if len(s.checks) == 0 {
		s.detect(cfg.Inferred)
	}
	s.addSteps(cfg.Inferred.Steps)
	return s, nil
}

func (s *Suite) validate(c config.Check) error {
	if strings.TrimSpace(c.Command) == "" {
		return fmt.Errorf(`has no command: add one, such as "command": "make test"`)
	}
	if dir := join(c.Dir); dir != "" && len(s.repo.under(dir)) == 0 {
		return fmt.Errorf("has the dir %q, which is no folder of the repository: give its path from the root", c.Dir)
	}
	for _, glob := range c.Paths {
		if !doublestar.ValidatePattern(glob) {
			return fmt.Errorf(`has the path %q, which is no valid glob: write it like "web/**"`, glob)
		}
	}
	return nil
}

func (s *Suite) configure(c config.Check, source string) {
	steps := s.repo.steps(join(c.Dir), c.Command, source, cmp.Or(Kind(c.Kind), Tests))
	for _, step := range steps {
		name := step.name()
		if c.Name != "" && len(steps) > 1 {
			name = c.Name + ": " + name
		} else if c.Name != "" {
			name = c.Name
		}
		s.add(name, &check{step: step, custom: true, paths: c.Paths})
	}
}

func (s *Suite) detect(inferred config.Inferred) {
	if inferred.Defaults {
		s.preferRunners()
	} else if len(inferred.Tests) == 0 {
		s.preferMakefiles()
	}
	s.preferTests(inferred.Tests)
	for _, p := range s.projects {
		s.addDetected(p.steps, p)
	}
	for _, c := range s.checks {
		c.Optional = c.Kind != Tests
	}
	s.omit(inferred.Omit)
}

// addDetected adds steps, but for those that another script has too. What one script repeats, it means to run again.
func (s *Suite) addDetected(steps []step, p *project, standsFor ...*project) {
	known := len(s.checks)
	for _, step := range steps {
		p := s.projectOf(step, p)
		if i := slices.IndexFunc(s.checks, func(c *check) bool {
			repeat := c.step.origin == step.origin && slices.Contains(s.checks[known:], c)
			return (c.project == p || c.project == nil || p == nil) && c.step.sameAs(step) && !repeat
		}); i >= 0 {
			c := s.checks[i]
			if c.standsFor = slices.Concat(c.standsFor, standsFor); p != nil && p != c.project && step.kind != Lint {
				c.standsFor = append(c.standsFor, p)
			}
			continue
		}
		name := step.name()
		if step.dir != "" {
			name += " (" + step.dir + ")"
		}
		s.add(name, &check{step: step, project: p, standsFor: standsFor})
	}
}

// projectOf returns the project that a step of p's is for: p, or the member that it runs in.
func (s *Suite) projectOf(st step, p *project) *project {
	if p == nil || !p.workspace {
		return p
	}
	inner := s.owner(p.chain, st.dir)
	if inner == nil || inner == p || !inside(inner.dir, p.dir) {
		return p
	}
	inner.runBy = p
	return inner
}

// preferMakefiles puts a Makefile's test target in place of the default test
// commands that it would repeat.
func (s *Suite) preferMakefiles() {
	dirs := []string{""}
	for _, p := range s.projects {
		if len(p.steps) > 0 && !slices.Contains(dirs, p.dir) {
			dirs = append(dirs, p.dir)
		}
	}
	for _, dir := range dirs {
		steps := s.repo.makeTest(dir)
		if len(steps) == 0 {
			continue
		}
		if steps[0].tool == nil {
			s.useOpaqueMake(dir, steps[0])
			continue
		}
		for _, p := range s.projects {
			mine := slices.DeleteFunc(slices.Clone(steps), func(st step) bool { return s.owner(chainOf(st.tool), st.dir) != p })
			p.steps = append(slices.DeleteFunc(p.steps, func(old step) bool {
				return slices.ContainsFunc(mine, func(st step) bool { return st.tool == old.tool || st.kind == Tests && old.kind == Tests })
			}), mine...)
		}
		for _, st := range steps {
			if s.owner(chainOf(st.tool), st.dir) == nil {
				s.add(st.name(), &check{step: st})
			}
		}
	}
}

// useOpaqueMake adds a test target that must be left to make. It stands for
// the projects in its folder or, if there are none, for all beneath it.
func (s *Suite) useOpaqueMake(dir string, target step) {
	tested := func(p *project) bool { return p.dir == dir && p.tested() }
	here := slices.IndexFunc(s.projects, tested)
	if here >= 0 && dir != "" {
		p := s.projects[here]
		p.steps = append(slices.DeleteFunc(p.steps, isTest), target)
		return
	}
	c := &check{step: target}
	for _, p := range s.projects {
		if tested(p) || here < 0 && inside(p.dir, dir) {
			p.giveUp(isTest)
			c.standsFor = append(c.standsFor, p)
		}
	}
	s.add(target.name(), c)
}

// giveUp removes the steps that a check of no project takes the place of.
func (p *project) giveUp(replaced func(step) bool) {
	p.replaced = p.replaced || p.tested()
	p.steps = slices.DeleteFunc(p.steps, replaced)
}

func isTest(s step) bool { return s.kind == Tests }

func (p *project) tested() bool { return slices.ContainsFunc(p.steps, isTest) }

func chainOf(t *tool) toolchain {
	chains := toolchains()
	return chains[slices.IndexFunc(chains, func(c toolchain) bool { return slices.Contains(c.tools(), t) })]
}

// name is a short name for a step: its tool, its script or its first words.
func (s step) name() string {
	if s.tool != nil {
		return strings.TrimSpace(s.tool.command + " " + s.tool.flag)
	}
	if s.label != "" {
		return s.label
	}
	words := s.words
	if words == nil {
		words = strings.Fields(s.script)
	}
	if len(words) == 0 {
		return "script"
	}
	if len(words) > 1 && strings.Trim(words[1], "-|&;") == words[1] && quote(words[1]) == words[1] {
		return path.Base(words[0]) + " " + words[1]
	}
	return path.Base(words[0])
}

func (s *Suite) add(name string, c *check) {
	c.Check = Check{Name: name, Kind: c.step.kind, Command: c.step.String(), Dir: c.step.dir, Source: c.step.source}
	for n := 2; s.find(c.Name) != nil; n++ {
		c.Name = fmt.Sprintf("%s #%d", name, n)
	}
	s.checks = append(s.checks, c)
}

func (s *Suite) find(name string) *check {
	if i := slices.IndexFunc(s.checks, func(c *check) bool { return c.Name == name }); i >= 0 {
		return s.checks[i]
	}
	return nil
}

// Checks lists every check, in the order in which to run them.
func (s *Suite) Checks() []Check {
	checks := make([]Check, len(s.checks))
	for i, c := range s.checks {
		checks[i] = c.Check
	}
	return checks
}

// guesses are test commands of tools that Poing does not detect, by the file
// that suggests each.
var guesses = [][2]string{
	{"gradlew", "./gradlew test"},
	{"Gemfile", "bundle exec rake test"},
	{"composer.json", "vendor/bin/phpunit"},
	{"mix.exs", "mix test"},
	{"Package.swift", "swift test"},
	{"pubspec.yaml", "dart test"},
	{"noxfile.py", "nox"},
	{"package.json", "npm test"},
}

// Hint says what to put in poing.json if no check was found, and is "" otherwise.
func (s *Suite) Hint() string {
	if len(s.checks) > 0 {
		return ""
	}
	if text := s.repo.read("", "package.json"); text != "" {
		if err := json.Unmarshal([]byte(text), &struct{}{}); err != nil {
			return fmt.Sprintf("package.json is not valid JSON (%v), so Poing cannot read its test script.", err)
		}
	}
	command := "make test"
	if i := slices.IndexFunc(guesses, func(g [2]string) bool { return s.repo.find("", g[0]) != "" }); i >= 0 {
		command = guesses[i][1]
	}
	return fmt.Sprintf("Poing cannot tell how this repository is tested. Name the command in .github/poing.json, for example:\n\n"+
		"{\n  \"fix\": {\n    \"test_command\": %q\n  }\n}", command)
}
