package runners

import (
	"cmp"
	"slices"
	"strings"

	"poing/config"
)

// What a recipe tells a suite, and asks of it.

// preferTests puts a recipe's commands in place of the detected tests that they repeat.
func (s *Suite) preferTests(tests []config.Check) {
	for _, c := range tests {
		dir := join(c.Dir)
		steps := s.repo.steps(dir, c.Command, c.Name, Tests)
		here := slices.ContainsFunc(s.projects, func(p *project) bool { return p.dir == dir && p.tested() })
		var replaced []*project
		for _, p := range s.projects {
			if slices.ContainsFunc(steps, func(st step) bool {
				if st.tool == nil {
					return st.kind == Tests && (p.dir == dir || !here && inside(p.dir, dir))
				}
				// One run of these covers the members of a workspace; Go's and Python's stop at the next project.
				wide := p.chain != golang{} && p.chain != python{}
				return st.kind == Tests && chainOf(st.tool) == p.chain && (p == s.owner(p.chain, st.dir) || wide && inside(p.dir, st.dir))
			}) {
				p.giveUp(func(st step) bool { return isTest(st) || st.chained && st.kind == Build })
				replaced = append(replaced, p)
			}
		}
		s.addDetected(steps, nil, replaced...)
	}
}

// preferRunners starts a package's test runner itself, where its test script does so in no way that Poing can read.
func (s *Suite) preferRunners() {
	for _, p := range s.projects {
		if p.chain != (node{}) || !p.tested() || slices.ContainsFunc(p.steps, func(st step) bool { return isTest(st) && st.tool != nil }) {
			continue
		}
		if tests := s.repo.defaultNodeTests(p.dir, s.repo.manifest(p.dir)); tests != nil {
			p.steps = append(tests, slices.DeleteFunc(p.steps, func(st step) bool { return isTest(st) || st.chained })...)
		}
	}
}

// omit removes checks. The others keep their names and their build steps.
func (s *Suite) omit(checks []config.Check) {
	for _, omitted := range checks {
		i := -1
		for j, c := range s.checks {
			// Only their names tell a script's repeats apart.
			if c.Dir == omitted.Dir && c.Command == omitted.Command && (i < 0 || c.Name == omitted.Name) {
				i = j
			}
		}
		if i < 0 {
			continue
		}
		if i > 0 && !s.checks[i].step.chained {
			s.checks[i-1].step.chained = false
		}
		// Their script, as a whole, would run it.
		for _, c := range s.checks {
			if c != s.checks[i] && c.step.origin == s.checks[i].step.origin && c.step.start == s.checks[i].step.start {
				c.step.origin = strings.Join(append(slices.Clip(c.step.prelude), c.Command), " && ")
			}
		}
		s.checks = slices.Delete(s.checks, i, i+1)
	}
}

// addSteps adds the steps of CI that run something which no check does.
func (s *Suite) addSteps(checks []config.Check) {
	for _, c := range checks {
		known := len(s.checks)
		for _, st := range s.repo.steps(join(c.Dir), c.Command, c.Name, cmp.Or(Kind(c.Kind), Lint)) {
			if st.tool == nil || !slices.ContainsFunc(s.checks, func(c *check) bool { return c.step.tool == st.tool && c.Dir == st.dir }) {
				s.addDetected([]step{st}, nil)
			}
		}
		for _, added := range s.checks[known:] {
			added.Optional = true
		}
	}
}

// Project is a folder that has checks of its own.
type Project struct {
	Dir        string
	Extensions []string // of its language's source files
}

// Projects lists those that were detected, whichever checks were chosen for them.
func (s *Suite) Projects() []Project { return s.folders }

// Settings returns checks as they would stand in poing.json, where the steps of a script are one check.
func (s *Suite) Settings(checks []Check) []config.Check {
	var settings []config.Check
	for _, c := range s.checks {
		if !slices.Contains(checks, c.Check) {
			continue
		}
		next := config.Check{Command: cmp.Or(c.step.origin, c.Command), Dir: c.step.start, Paths: c.paths, Kind: string(c.Kind)}
		i := slices.IndexFunc(settings, func(old config.Check) bool { return old.Command == next.Command && old.Dir == next.Dir })
		if i < 0 {
			i, settings = len(settings), append(settings, next)
		}
		if c.Kind == Tests {
			settings[i].Kind = ""
		}
	}
	return settings
}
