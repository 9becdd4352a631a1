package runners

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Covering lists, in order, the checks that an edit to any of paths can
// affect. Any file may be a test's input, so these are the tests of every
// project around it, and of the projects that depend on those.
func (s *Suite) Covering(paths []string) []Check {
	affected := s.affected(paths)
	var checks []Check
	for _, c := range s.checks {
		var covers bool
		switch {
		case c.custom:
			covers = slices.ContainsFunc(paths, c.matches)
		case c.project == nil:
			covers = slices.ContainsFunc(paths, func(file string) bool { return inside(file, c.Dir) })
		case c.Kind == Lint:
			covers = slices.ContainsFunc(paths, c.project.lints)
		default:
			covers = affected[c.project] || c.Kind == Build && slices.ContainsFunc(paths, c.project.lints)
		}
		if covers || c.standsForAny(affected) {
			checks = append(checks, c.Check)
		}
	}
	return checks
}

func (c *check) standsForAny(affected map[*project]bool) bool {
	return c.Kind != Lint && slices.ContainsFunc(c.standsFor, func(p *project) bool { return affected[p] })
}

func (c *check) matches(file string) bool {
	return len(c.paths) == 0 || slices.ContainsFunc(c.paths, func(glob string) bool {
		glob = path.Clean(glob)
		return doublestar.MatchUnvalidated(glob, file) || inside(file, glob)
	})
}

// lints reports whether the project's linters look at a file, or may be set up by it.
func (p *project) lints(file string) bool {
	settings := []string{".toml", ".cfg", ".ini", ".json", ".yml", ".yaml"}
	return inside(file, p.dir) && hasExt(file, p.chain.extensions()) ||
		parent(file) == p.dir && (hasExt(file, settings) || strings.HasSuffix(file, "rc"))
}

// affected finds the projects that files belong to, and their dependents.
func (s *Suite) affected(files []string) map[*project]bool {
	affected := map[*project]bool{}
	var mark func(p *project)
	mark = func(p *project) {
		if p == nil || affected[p] {
			return
		}
		affected[p] = true
		for _, other := range s.projects {
			if other.chain == p.chain && p.name != "" && slices.Contains(other.needs, p.name) || p.tangle != "" && other.tangle == p.tangle {
				mark(other)
			}
		}
	}
	for _, file := range files {
		// Lock files and shared settings stand above the projects that they govern.
		for _, p := range s.projects {
			if inside(p.dir, parent(file)) && hasExt(file, []string{".work", ".lock", ".json", ".yaml", ".props", ".targets"}) {
				mark(p)
			}
			// A workspace's own files may serve any step of its script.
			if p.runBy != nil && p.runBy == s.owner(p.chain, file) {
				mark(p)
			}
		}
		owned := false
		for _, chain := range toolchains() {
			// A project with no tests of its own is left to the one around it.
			for p := s.owner(chain, file); p != nil; p = s.owner(chain, parent(p.dir)) {
				keeps := p.apart || p.tested() || p.replaced
				owned = owned || keeps || hasExt(file, chain.extensions())
				if mark(p); keeps || p.dir == "" {
					break
				}
			}
		}
		// What lies between the projects, such as a shared schema, may be read by any.
		if !owned {
			for _, p := range s.projects {
				mark(p)
			}
		}
	}
	return affected
}

// owner returns the innermost project of a toolchain that name is in, or nil.
func (s *Suite) owner(chain toolchain, name string) *project {
	var found *project
	for _, p := range s.projects {
		if p.chain == chain && inside(name, p.dir) && (found == nil || len(p.dir) > len(found.dir)) {
			found = p
		}
	}
	return found
}

func languageOf(file string) toolchain {
	for _, chain := range toolchains() {
		if hasExt(file, chain.extensions()) {
			return chain
		}
	}
	return nil
}
