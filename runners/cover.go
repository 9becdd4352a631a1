package runners

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Covering lists, in order, the checks that an edit to any of paths can
// affect, those of the projects that depend on the edited ones included.
func (s *Suite) Covering(paths []string) []Check {
	code := slices.DeleteFunc(slices.Clone(paths), isProse)
	affected := s.affected(code)
	var checks []Check
	for _, c := range s.checks {
		var covers bool
		switch {
		case c.custom:
			covers = slices.ContainsFunc(paths, c.matches)
		case c.project == nil:
			covers = slices.ContainsFunc(code, func(file string) bool { return inside(file, c.Dir) })
		case c.Kind == Lint:
			covers = slices.ContainsFunc(code, c.project.lints)
		default:
			covers = affected[c.project] || c.Kind == Build && slices.ContainsFunc(code, c.project.lints)
		}
		if covers {
			checks = append(checks, c.Check)
		}
	}
	return checks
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
			if other.chain == p.chain && p.name != "" && slices.Contains(other.needs, p.name) {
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
		}
		for _, chain := range toolchains() {
			if !reaches(chain, file) {
				continue
			}
			// A project with no tests of its own is left to the one around it.
			for p := s.owner(chain, file); p != nil; p = s.owner(chain, parent(p.dir)) {
				if mark(p); p.apart || p.tested() || p.dir == "" {
					break
				}
			}
		}
	}
	return affected
}

// reaches reports whether an edit to a file can show in a toolchain's tests.
func reaches(chain toolchain, file string) bool {
	switch language := languageOf(file); {
	case inFolder(file, dataFolders):
		return true
	case language != nil:
		return language == chain
	case hasExt(file, []string{".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".m"}):
		return chain == golang{} || chain == rust{} // the others do not compile before they test
	case hasExt(file, []string{".scala", ".groovy"}):
		return chain == maven{}
	}
	return !hasExt(file, []string{".rb", ".php", ".swift", ".dart", ".ex", ".exs", ".erl", ".hs", ".ml", ".clj", ".jl", ".zig", ".pyx"})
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

// isProse reports whether a file is only for people or for the hosting site.
func isProse(file string) bool {
	name := strings.ToLower(path.Base(file))
	if languageOf(file) != nil || inFolder(file, dataFolders) || inFolder(file, testFolders) {
		return false
	}
	for _, start := range []string{"readme", "license", "licence", "copying", "notice", "authors", "changelog", "changes", "codeowners"} {
		if strings.TrimSuffix(name, ".txt") == start {
			return true
		}
	}
	return hasExt(name, []string{".md", ".mdx", ".rst", ".adoc", ".gitignore", ".editorconfig"}) ||
		inside(file, ".github") || inside(file, "docs") || inside(file, "doc")
}
