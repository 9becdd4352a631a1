package retrieve

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"poing/providers"
)

// memory is a tree that remembers what was read.
type memory struct {
	files map[string]string
	mu    sync.Mutex
	read  []string
}

func treeOf(files map[string]string) *memory { return &memory{files: files} }

func (m *memory) Files() ([]string, error) { return slices.Sorted(maps.Keys(m.files)), nil }

func (m *memory) ReadFile(path string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.read = append(m.read, path)
	content, ok := m.files[path]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(content), nil
}

// ledger is a large file with one function of interest, at lines 1209 to 1212.
var ledger = func() string {
	var b strings.Builder
	b.WriteString("// Licensed to all.\npackage shop\n\nimport (\n\t\"math\"\n)\n\n")
	for i := range 400 {
		if i == 200 {
			b.WriteString("// Refund pays back.\nfunc Refund(cents int) int {\n\tfee := math.Ceil(3)\n\treturn cents - fee\n}\n\n")
		}
		fmt.Fprintf(&b, "func step%d(n int) int {\n\tn++\n\tn--\n\treturn n * %d\n}\n\n", i, i)
	}
	return b.String()
}()

func shop() *memory {
	return treeOf(map[string]string{
		"shop/ledger.go":      ledger,
		"shop/ledger_test.go": "package shop\n\nimport \"testing\"\n\nfunc TestStep(t *testing.T) {}\n",
		"shop/tax.go":         "package shop\n\nfunc Tax() int { return 5 }\n",
		"shop/empty.go":       "",
		"web/page.go":         "package web\n\nfunc Page() {}\n",
		"web/page_test.go":    "package web\n\nfunc TestPage() { Refund(1) }\n",
	})
}

func source(t *testing.T, tree Tree, query Query) []Excerpt {
	t.Helper()
	excerpts, err := New(tree, Options{}).Source(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	return excerpts
}

func ranges(excerpts []Excerpt) string {
	var names []string
	for _, e := range excerpts {
		names = append(names, fmt.Sprintf("%s:%d-%d", e.Path, e.First, e.Last))
	}
	return strings.Join(names, " ")
}

func joined(excerpts []Excerpt) (text string) {
	for _, e := range excerpts {
		text += e.Text + e.Outline
	}
	return text
}

func TestSource(t *testing.T) {
	for name, c := range map[string]struct {
		query Query
		want  string
	}{
		"a small file whole":       {Query{Places: []Place{{Path: "shop/tax.go", Line: 3}}}, "shop/tax.go:1-3"},
		"a definition and imports": {Query{Places: []Place{{Path: "shop/ledger.go", Line: 1210}}}, "shop/ledger.go:2-6 shop/ledger.go:1208-1212"},
		"a guess without imports":  {Query{Places: []Place{{Path: "shop/ledger.go", Line: 1210, Guess: true}}}, "shop/ledger.go:1208-1212"},
		"overlapping places":       {Query{Places: []Place{{Path: "shop/ledger.go", Line: 1210, EndLine: 1216}, {Path: "shop/ledger.go", Line: 1216}}}, "shop/ledger.go:2-6 shop/ledger.go:1208-1218"},
		"a large file by its text": {Query{Text: "The refund fee", Places: []Place{{Path: "shop/ledger.go"}}}, "shop/ledger.go:2-6 shop/ledger.go:1208-1212"},
		"places that are no more":  {Query{Places: []Place{{Path: "gone.go", Line: 1}, {Path: "shop/empty.go", Line: 1}, {Path: "shop/tax.go", Line: 99}}}, "shop/tax.go:1-3"},
		"places before the ranked": {Query{Text: "Refund() keeps a fee", Rank: true, Places: []Place{{Path: "web/page.go"}}}, "web/page.go:1-3 shop/ledger.go:2-6 shop/ledger.go:1208-1212"},
		"a frame's definition":     {Query{Text: "Crash\npanic: no\n\t/src/shop/ledger.go:9 +0x1d", Rank: true}, "shop/ledger.go:1-12"},
	} {
		t.Run(name, func(t *testing.T) {
			c.query.Budget = 20_000
			excerpts := source(t, shop(), c.query)
			if got := ranges(excerpts); !strings.HasPrefix(got, c.want) || !c.query.Rank && got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if tokens := providers.EstimateTokens(joined(excerpts)); tokens > 500 {
				t.Errorf("took %d tokens", tokens)
			}
		})
	}
}

func TestSourceOutlinesWhatIsNearAndReadsNoMore(t *testing.T) {
	tree := shop()
	excerpts := source(t, tree, Query{Places: []Place{{Path: "shop/ledger.go", Line: 1210}}, Budget: 5000})
	if outline := excerpts[len(excerpts)-1].Outline; !strings.Contains(outline, "step200 1214-1218\n") || strings.Contains(outline, "Refund") {
		t.Errorf("outline:\n%s", outline)
	}
	if !slices.Equal(tree.read, []string{"shop/ledger.go"}) {
		t.Errorf("read %v", tree.read)
	}
}

func TestEveryPlaceIsSeenBeforeAnyAtLength(t *testing.T) {
	long := "def f():\n" + strings.Repeat("    value = compute(value)\n", 120)
	got := ranges(source(t, treeOf(map[string]string{"a.py": long, "b.py": long}), Query{Places: []Place{{Path: "a.py", Line: 60}, {Path: "b.py", Line: 60}}, Budget: 150}))
	if !strings.Contains(got, "a.py:58-62") || !strings.Contains(got, "b.py:58-62") {
		t.Errorf("got %s", got)
	}
}

func TestExcerptsAreVerbatimDisjointAndWithinBudget(t *testing.T) {
	tree := shop()
	tree.files["dos.py"] = "\ufeffimport os\r\n\r\ndef refund():\r\n    pass"
	paths, _ := tree.Files()
	rapid.Check(t, func(rt *rapid.T) {
		place := rapid.Custom(func(t *rapid.T) Place {
			return Place{Path: rapid.SampledFrom(paths).Draw(t, "path"), Line: rapid.IntRange(-1, 2500).Draw(t, "line"), EndLine: rapid.IntRange(-1, 2500).Draw(t, "end")}
		})
		query := Query{
			Text: "refund step7", Places: rapid.SliceOfN(place, 0, 3).Draw(rt, "places"),
			Rank: rapid.Bool().Draw(rt, "rank"), Budget: rapid.IntRange(0, 3000).Draw(rt, "budget"),
		}
		excerpts := source(t, tree, query)
		for i, e := range excerpts {
			lines := slices.Collect(strings.Lines(tree.files[e.Path]))
			if e.Total != len(lines) || e.Text != strings.Join(lines[e.First-1:e.Last], "") || i > 0 && excerpts[i-1].Path == e.Path && excerpts[i-1].Last >= e.First {
				rt.Fatalf("excerpt %d of %s is wrong", i, ranges(excerpts))
			}
		}
		if tokens := providers.EstimateTokens(joined(excerpts)); tokens > query.Budget {
			rt.Fatalf("took %d tokens", tokens)
		}
	})
}
