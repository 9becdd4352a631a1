package runners

import (
	"path"
	"slices"
	"strings"

	"poing/internal/lang"
)

// Reaches reports whether a check compiles, loads or lints files of that
// language and place. It is narrower than Covering: a Python suite covers
// web/app.js, which a test might read, but does not reach it.
func (s *Suite) Reaches(c Check, file string) bool {
	check := s.find(c.Name)
	if check == nil || !slices.Contains(s.Covering([]string{file}), c) {
		return false
	}
	tool := check.step.tool
	if tool == nil && (check.custom || !isSource(file)) {
		return true // nothing can be known of such a command but what it covers
	}
	if check.project == nil && len(check.paths) == 0 && !inside(file, check.Dir) && !check.standsForAny(s.affected([]string{file})) {
		return false
	}
	exts := s.languagesOf(check)
	switch {
	case !isSource(file):
		return check.Kind == Tests && s.isInput(file, check.Dir, exts)
	case !hasExt(file, exts) || foreign(file):
		return false
	case tool != nil && tool.reaches != nil && !tool.reaches(s.repo, check.step, file):
		return false
	}
	return check.Kind == Tests || s.named(check.step, file)
}

// languagesOf lists the extensions of the source that a check reads. A command
// that is no known tool is taken to be for its project's language, or else for
// the commonest one in its folder.
func (s *Suite) languagesOf(c *check) []string {
	if c.step.tool != nil {
		return chainOf(c.step.tool).extensions()
	}
	if c.project != nil {
		return c.project.chain.extensions()
	}
	var commonest []string
	counts := map[string]int{}
	for _, file := range s.repo.under(c.Dir) {
		if exts := family(file); exts != nil && !foreign(file) {
			if counts[exts[0]]++; commonest == nil || counts[exts[0]] > counts[commonest[0]] {
				commonest = exts
			}
		}
	}
	return commonest
}

// isInput reports whether a file that is not source is a manifest or test data,
// or is named by the source in dir.
func (s *Suite) isInput(file, dir string, exts []string) bool {
	if inFolder(file, dataFolders) || slices.ContainsFunc(s.projects, func(p *project) bool {
		return slices.Equal(p.chain.extensions(), exts) && parent(file) == p.dir && (lang.IsManifest(file) || lang.IsLock(file))
	}) {
		return true
	}
	return slices.ContainsFunc(s.repo.under(dir), func(source string) bool {
		return hasExt(source, exts) && !foreign(source) && strings.Contains(s.repo.read("", source), path.Base(file))
	})
}

// named reports whether a file is among those that a linter's or a compiler's
// arguments name. Arguments that name none leave the choice to the tool.
func (s *Suite) named(st step, file string) bool {
	names := false
	for i := max(st.split, 1); i < len(st.words); i++ {
		target := join(st.dir, strings.TrimSuffix(unquote(st.words[i]), "..."))
		if len(s.repo.under(target)) > 0 || isSource(target) && s.repo.has(target) && !strings.HasPrefix(st.words[i-1], "-") {
			if names = true; inside(file, target) {
				return true
			}
		}
	}
	return !names
}

func isSource(file string) bool { return family(file) != nil }

// family lists the extensions of a source file's language, or is nil.
func family(file string) []string {
	if chain := languageOf(file); chain != nil {
		return chain.extensions()
	}
	if l := lang.Of(file); l != nil {
		return l.Extensions
	}
	return nil
}
