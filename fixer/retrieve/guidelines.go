package retrieve

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"poing/fixer/retrieve/rank"
	"poing/internal/lazy"
)

const (
	maxDocuments   = 120   // that are read; those whose paths match best
	shortRules     = 1_500 // bytes; an agent's file of this size is shown whole
	maxSection     = 1_200 // bytes; a longer section is cut between paragraphs
	maxRulePassage = 6     // passages from files of rules
	maxDocPassage  = 2     // passages from other documents
)

//go:embed engines/*.md
var engines embed.FS

// Guidelines returns, within a budget in tokens, the rules for a change to
// paths that text describes: the nearest AGENTS.md, the guidelines of the game
// engine, and the relevant passages of other documents. The engine is godot,
// unity, unreal or generic; "auto" or "" goes by the tree's files.
func (r *Retriever) Guidelines(engine string, paths []string, text string, budget int) ([]Excerpt, error) {
	files, err := r.tree.Files()
	if err != nil {
		return nil, fmt.Errorf("listing files: %w", err)
	}
	s := newSelection(r.tree, budget)
	q := rank.NewQuery(text + "\n" + strings.Join(paths, "\n"))
	for _, file := range nearestAgents(files, paths) {
		if p, err := s.open(file); err == nil && !s.showWhole(p, s.left*3/4) {
			s.within(s.left-s.left/4, func() {
				for _, section := range rankSections([]*page{p}, q) {
					s.show(p, section.first, section.last)
				}
			})
		}
	}
	if engine == "" || engine == "auto" {
		engine = detectEngine(files, paths)
	}
	if content, err := engines.ReadFile("engines/" + engine + ".md"); err == nil {
		p := newPage("Poing's "+engine+" guidelines", content)
		s.pages = append(s.pages, p)
		s.showFrom(p, 1, len(p.lines))
	}

	var pages []*page
	for _, file := range documents(files, paths, q) {
		p, err := s.open(file)
		if err != nil || p.isShown() || s.isCopy(p) {
			continue
		}
		if !isAgentFile(file) || !s.showWhole(p, shortRules) {
			pages = append(pages, p)
		}
	}
	title, _, _ := strings.Cut(text, "\n")
	rules, docs, subject := 0, 0, rank.NewQuery(title)
	sections := rankSections(pages, q)
	for _, section := range sections {
		shared, close := q.Shared(section.text), section.score >= sections[0].score/3
		switch {
		case !section.aboutCode && (!close || section.pointsElsewhere()):
		case !holdsRules(section.page.path):
			if docs < maxDocPassage && close && shared >= 3 && (section.aboutCode || !section.isReference && subject.Shared(section.text) >= 2) && s.show(section.page, section.first, section.last) {
				docs++
			}
		case rules < maxRulePassage && (section.aboutCode || shared >= 2):
			if s.show(section.page, section.first, section.last) {
				rules++
			}
		}
	}
	return s.excerpts(), nil
}

// isCopy reports whether an earlier file is the same, as CLAUDE.md and AGENTS.md often are.
func (s *selection) isCopy(p *page) bool {
	return slices.ContainsFunc(s.pages[:slices.Index(s.pages, p)], func(other *page) bool { return bytes.Equal(other.content, p.content) })
}

// nearestAgents finds the AGENTS.md that governs each path, or else the root's.
func nearestAgents(files, paths []string) (nearest []string) {
	all := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return path.Base(file) != "AGENTS.md" })
	slices.SortStableFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	if len(paths) == 0 {
		paths = []string{""}
	}
	for _, p := range paths {
		i := slices.IndexFunc(all, func(file string) bool { return governs(file, p) })
		if i >= 0 && !slices.Contains(nearest, all[i]) {
			nearest = append(nearest, all[i])
		}
	}
	return nearest
}

// governs reports whether a file stands in one of the folders above p.
func governs(file, p string) bool {
	dir, _ := path.Split(file)
	return strings.HasPrefix(p, dir)
}

func isAgentFile(file string) bool {
	return slices.Contains([]string{"AGENTS.md", "CLAUDE.md", "GEMINI.md"}, path.Base(file)) || file == ".github/copilot-instructions.md"
}

func inFolder(file string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains("/"+file, "/"+name+"/") })
}

// holdsRules tells files that are written as rules from general documents.
func holdsRules(file string) bool {
	return isAgentFile(file) || stem(file) == "contributing" || inFolder(file, ".agents", "guidelines", "rules") && !inFolder(file, "docs")
}

// documents lists the files that are worth reading, judged by their paths alone.
func documents(files, paths []string, q *rank.Query) []string {
	var named, others []string
	var names [][]byte
	english := map[string]bool{} // the folders that hold an en/
	for _, file := range files {
		if parent, _, ok := strings.Cut(file, "/en/"); ok {
			english[parent] = true
		}
	}
	for _, file := range files {
		switch ext := path.Ext(file); {
		case ext != ".md" && ext != ".mdx" && ext != ".mdc" && ext != ".markdown":
		case inFolder(file, "node_modules", "vendor", "third_party", "testdata"), isTranslation(file, english):
		case isAgentFile(file) || stem(file) == "contributing" && !inFolder(file, "docs"):
			if dir := path.Dir(file); dir == "." || dir == ".github" || slices.ContainsFunc(paths, func(p string) bool { return governs(file, p) }) {
				named = append(named, file)
			}
		case inFolder(file, "docs", ".agents", "guidelines", "rules"):
			others, names = append(others, file), append(names, []byte(strings.TrimSuffix(file, ext)))
		}
	}
	scores := q.Score(names)
	for i, file := range others {
		scores[i] -= float64(strings.Count(file, "/")) / 10
		if holdsRules(file) || aboutCode(stem(file)) {
			scores[i] += 5
		}
	}
	for _, i := range bestFirst(scores)[:min(len(others), maxDocuments)] {
		named = append(named, others[i])
	}
	return named
}

var localeFolder = lazy.Regexp(`^(.+?)/([a-z]{2}(?:[-_][a-zA-Z]{2,4})?)/`)

// isTranslation knows docs/ja/api.md by the docs/en beside it.
func isTranslation(file string, english map[string]bool) bool {
	m := localeFolder().FindStringSubmatch(file)
	return m != nil && m[2] != "en" && english[m[1]]
}

// detectEngine goes by marker files, for a change that touches the engine's kinds of file.
func detectEngine(files, paths []string) string {
	touches := func(extensions ...string) bool {
		return len(paths) == 0 || slices.ContainsFunc(paths, func(p string) bool { return slices.Contains(extensions, path.Ext(p)) })
	}
	for _, file := range files {
		switch ext := path.Ext(file); {
		case path.Base(file) == "project.godot" && touches(".gd", ".cs", ".tscn", ".tres", ".gdshader", ".godot"):
			return "godot"
		case strings.HasSuffix(file, "ProjectSettings/ProjectVersion.txt") && touches(".cs", ".unity", ".prefab", ".asset", ".shader"):
			return "unity"
		case (ext == ".uproject" || ext == ".uplugin") && touches(".cpp", ".h", ".hpp", ".cs", ".ini"):
			return "unreal"
		}
	}
	return "generic"
}
