package retrieve

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"poing/fixer/retrieve/rank"
	"poing/internal/symbols"
)

// maxExample is the most lines of a test that are shown as an example.
const maxExample = 30

// showTest shows how tests are written here, from the test file that is
// closest to the first source file of the selection.
func (s *selection) showTest(ranking rank.Ranking) error {
	if len(s.pages) == 0 || slices.ContainsFunc(s.pages, func(p *page) bool { return symbols.IsTest(p.path) }) {
		return nil
	}
	source := s.pages[0]
	for _, sym := range source.syms {
		if sym.Kind == symbols.Module && sym.Name == "tests" { // Rust's are in the file itself
			s.showFrom(source, sym.Span.Start.Line-1, min(sym.Span.End.Line, sym.Span.Start.Line+maxExample))
			return nil
		}
	}
	paths, err := s.tree.Files()
	if err != nil {
		return fmt.Errorf("listing files: %w", err)
	}
	tests := closestTests(source.path, paths, ranking)
	for _, test := range tests[:min(len(tests), 5)] {
		p, err := s.open(test)
		if err != nil || len(p.lines) == 0 {
			continue
		}
		if !s.showWhole(p, smallFile/3) {
			s.showExample(p, ranking.Query)
		}
		break
	}
	return nil
}

// showExample shows a test file's imports and its most relevant test.
func (s *selection) showExample(p *page, q *rank.Query) {
	s.showImports(p)
	passages := rank.Passages(p.content, p.syms)
	if slices.ContainsFunc(passages, isTestFunction) {
		passages = slices.DeleteFunc(passages, func(p rank.Passage) bool { return !isTestFunction(p) })
	}
	if len(passages) > 0 {
		best := passages[bestFirst(q.ScorePassages(passages))[0]]
		last := min(best.Last, best.First+maxExample)
		s.showFrom(p, best.First, last)
		s.showHeadings(p, last)
	}
}

func isTestFunction(p rank.Passage) bool {
	return p.Symbol.Callable() && strings.Contains(strings.ToLower(p.Symbol.Name), "test")
}

// closestTests orders the tests in a source file's language by how alike their
// paths are and by how they rank.
func closestTests(source string, paths []string, ranking rank.Ranking) []string {
	family := func(p string) string { return strings.Replace(symbols.Language(p), "typescript", "javascript", 1) }
	ranks := map[string]int{}
	for _, f := range ranking.Files {
		if symbols.IsTest(f.Path) && len(ranks) < 10 {
			ranks[f.Path] = len(ranks) + 1
		}
	}
	var tests []string
	var names [][]byte
	for _, p := range paths {
		if symbols.IsTest(p) && family(p) == family(source) {
			tests, names = append(tests, p), append(names, []byte(p))
		}
	}
	if len(tests) == 0 {
		return nil
	}
	scores := rank.NewQuery(source).Score(names)
	highest := max(slices.Max(scores), 1e-9)
	for i, p := range tests {
		scores[i] /= highest
		name := stem(p)
		bare := strings.NewReplacer("tests", "", "test", "", "spec", "").Replace(name)
		if strings.Trim(bare, "_.-") == strings.Trim(stem(source), "_") {
			scores[i]++
		}
		if path.Dir(p) == path.Dir(source) {
			scores[i] += 0.5
		}
		if ranks[p] > 0 {
			scores[i] += 1.2 / float64(ranks[p])
		}
		if bare == name || name == "conftest" { // a helper or a fixture
			scores[i]--
		}
	}
	ordered := make([]string, len(tests))
	for n, i := range bestFirst(scores) {
		ordered[n] = tests[i]
	}
	return ordered
}

func stem(file string) string {
	return strings.ToLower(strings.TrimSuffix(path.Base(file), path.Ext(file)))
}
