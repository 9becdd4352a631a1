package retrieve

import (
	"bytes"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"poing/fixer/retrieve/rank"
	"poing/internal/lang"
	"poing/internal/lazy"
	"poing/internal/symbols"
)

const (
	maxExample        = 30    // lines of a test that are shown as an example
	usualExample      = 500   // bytes; a longer test has to match better to be chosen
	maxExampleImports = 1_000 // bytes
	maxExamined       = 10    // test files that are read to choose one
	namedByCheck      = 10    // outweighs all other scores, since a test elsewhere would not run
)

// showExample shows a small test file, or the imports of a larger one and the
// test that is closest to q and to some names of the code.
func (s *selection) showExample(p *page, q *rank.Query, names []string) {
	if s.showWhole(p, smallFile/3) {
		return
	}
	s.within(maxExampleImports, func() {
		first, last := p.imports()
		s.showFrom(p, max(first, 1), last)
	})
	passages := rank.Passages(p.content, p.syms)
	if slices.ContainsFunc(passages, isTestFunction) {
		passages = slices.DeleteFunc(passages, func(p rank.Passage) bool { return !isTestFunction(p) })
	} else if blocks := testBlocks(p); len(blocks) > 0 {
		passages = blocks
	}
	if len(passages) == 0 {
		return
	}
	scores := q.ScorePassages(passages)
	for i, test := range passages {
		scores[i] *= (1 + shareUsed(names, test.Text)/2) / math.Sqrt(max(float64(len(test.Text))/usualExample, 1))
	}
	best := passages[bestFirst(scores)[0]]
	last := min(best.Last, best.First+maxExample)
	s.showFrom(p, best.First, last)
	s.showHeadings(p, last)
}

// shareUsed says how many of some names a text holds, from 0 to 1.
func shareUsed(names []string, text []byte) (share float64) {
	for _, name := range names {
		if bytes.Contains(text, []byte(name)) {
			share += 1 / float64(len(names))
		}
	}
	return share
}

var testCall = lazy.Regexp(`^\s*(?:it|test|specify)[ (]\s*["'` + "`]")

// testBlocks finds the tests that are calls and not definitions, as in Jest and RSpec.
func testBlocks(p *page) (blocks []rank.Passage) {
	indent := func(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " \t")) }
	for first, line := range p.lines {
		if !testCall().Match(line) {
			continue
		}
		length := slices.IndexFunc(p.lines[first+1:], func(l []byte) bool { return len(bytes.TrimSpace(l)) > 0 && indent(l) <= indent(line) })
		last := first + length + 2
		blocks = append(blocks, rank.Passage{First: first + 1, Last: last, Text: bytes.Join(p.lines[first:last], nil)})
	}
	return blocks
}

func isTestFunction(p rank.Passage) bool {
	return p.Symbol.Callable() && strings.Contains(strings.ToLower(p.Symbol.Name), "test")
}

// closestTests returns the test files for the selection's first source file,
// the best first. They go by how alike the paths are, by how they rank, by
// whether a command names them, and by how many of some names they use.
func (s *selection) closestTests(ranking rank.Ranking, names, commands []string) ([]*page, error) {
	if len(s.pages) == 0 || lang.IsTest(s.pages[0].path) {
		return nil, nil
	}
	source := s.pages[0]
	if slices.ContainsFunc(source.syms, func(sym symbols.Symbol) bool { return sym.Kind == symbols.Module && sym.Name == "tests" }) {
		return []*page{source}, nil // Rust's are in the file itself
	}
	paths, err := s.tree.Files()
	if err != nil {
		return nil, fmt.Errorf("listing files: %w", err)
	}
	tests, scores := testsByPath(source.path, paths, ranking)
	for i, test := range tests {
		if slices.ContainsFunc(commands, func(command string) bool { return namesTest(command, test) }) {
			scores[i] += namedByCheck
		}
	}
	var pages []*page
	var worth []float64
	for _, i := range bestFirst(scores)[:min(len(tests), maxExamined)] {
		if p, err := s.open(tests[i]); err == nil && len(p.lines) > 0 {
			pages, worth = append(pages, p), append(worth, scores[i]+shareUsed(names, p.content))
		}
	}
	ordered := make([]*page, len(pages))
	for n, i := range bestFirst(worth) {
		ordered[n] = pages[i]
	}
	return ordered, nil
}

// namesTest reports whether a command has a test file's name or, of a file that
// is called only "tests", its folder's.
func namesTest(command, file string) bool {
	name, _, _ := strings.Cut(path.Base(file), ".")
	if name == "test" || name == "tests" || name == "index" {
		name = path.Base(path.Dir(file))
	}
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" ./:='\"", r) })
	return lang.NamedAsTest(file) && name != "test" && name != "tests" && len(words) > 1 && slices.Contains(words[1:], name)
}

// testsByPath scores the tests in a source file's language without reading them.
func testsByPath(source string, paths []string, ranking rank.Ranking) (tests []string, scores []float64) {
	ranks := map[string]int{}
	for _, f := range ranking.Files {
		if lang.IsTest(f.Path) && len(ranks) < maxExamined {
			ranks[f.Path] = len(ranks) + 1
		}
	}
	var names [][]byte
	for _, p := range paths {
		if lang.IsTest(p) && lang.Family(p) == lang.Family(source) {
			tests, names = append(tests, p), append(names, []byte(p))
		}
	}
	if len(tests) == 0 {
		return nil, nil
	}
	subject := strings.Trim(stem(source), "_")
	if slices.Contains([]string{"index", "init", "mod", "lib"}, subject) {
		subject = stem(path.Dir(source))
	}
	scores = rank.NewQuery(source).Score(names)
	highest := max(slices.Max(scores), 1e-9)
	for i, p := range tests {
		scores[i] /= highest
		name := stem(p)
		bare := strings.NewReplacer("tests", "", "test", "", "spec", "").Replace(name)
		if strings.Trim(bare, "_.-") == subject {
			scores[i] += 0.5
		}
		if path.Dir(p) == path.Dir(source) {
			scores[i] += 0.5
		}
		if ranks[p] > 0 {
			scores[i] += 2 / math.Sqrt(float64(ranks[p]))
		}
		if !lang.NamedAsTest(p) && path.Base(path.Dir(p)) != "tests" || name == "conftest" { // a helper or a fixture
			scores[i]--
		}
	}
	return tests, scores
}

func stem(file string) string {
	return strings.ToLower(strings.TrimSuffix(path.Base(file), path.Ext(file)))
}
