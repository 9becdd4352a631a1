package retrieve

import (
	"errors"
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
		"the closest test":         {Query{Text: "Refund() keeps a fee", Rank: true, WithTest: true}, "shop/ledger.go:2-6 shop/ledger.go:1208-1212 shop/ledger_test.go:1-5"},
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
	if outline := excerpts[len(excerpts)-1].Outline; !strings.Contains(outline, "1214 step200\n") || strings.Contains(outline, "Refund") {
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
			Rank: rapid.Bool().Draw(rt, "rank"), WithTest: true, Budget: rapid.IntRange(0, 3000).Draw(rt, "budget"),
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

func TestUnfitFilesAreNeverShown(t *testing.T) {
	files := map[string]string{
		".env": "needle=1\n", "deploy/id_rsa": "needle\n", "blob.go": "needle\x00",
		"bundle.js": strings.Repeat("needle();", 1000), "huge.py": strings.Repeat("needle = 1\n", maxFileSize/10),
	}
	r := New(treeOf(files), Options{})
	for path := range files {
		if got := source(t, treeOf(files), Query{Text: "needle in " + path, Places: []Place{{Path: path, Line: 1}}, Rank: true, Budget: 1e6}); got != nil {
			t.Errorf("Source showed %s", ranges(got))
		}
		if e, err := r.Read(path, 1, 1e6); err == nil {
			t.Errorf("Read showed %s", e.Path)
		}
	}
	if got, err := r.Search(t.Context(), "needle", 1000); got != "No line holds that text.\n" || err != nil {
		t.Errorf("Search gave %q, %v", got, err)
	}
}

func TestRead(t *testing.T) {
	r := New(shop(), Options{})
	if e, err := r.Read("./shop/tax.go", 0, 500); err != nil || e.First != 1 || e.Last != e.Total {
		t.Errorf("a small file: %+v, %v", e, err)
	}
	e, err := r.Read("shop/ledger.go", 1211, 500)
	if err != nil || !strings.HasPrefix(e.Text, "// Refund pays back.") || e.Outline == "" || providers.EstimateTokens(e.Text+e.Outline) > 500 {
		t.Errorf("a large file: %+v, %v", e, err)
	}
	for path, hint := range map[string]string{"tax.go": "there is shop/tax.go", "web": "page.go, page_test.go", ".": "shop/, web/", "../x": "no file ../x"} {
		if _, err := r.Read(path, 1, 500); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), hint) {
			t.Errorf("%s: got %v, want %q", path, err, hint)
		}
	}
}

func TestWithoutDropsWhatWasShown(t *testing.T) {
	whole := Excerpt{Path: "a", First: 3, Last: 6, Total: 9, Text: "3\n4\n5\n6\n"}
	for want, shown := range map[string][]Excerpt{
		"3-6 3\n4\n5\n6\n": {{Path: "b", First: 1, Last: 9}, {Path: "a", First: 4, Last: 5}},
		"5-6 5\n6\n":       {{Path: "a", First: 1, Last: 4}},
		"4-4 4\n":          {{Path: "a", First: 5, Last: 9}, {Path: "a", First: 3, Last: 3}},
		"":                 {{Path: "a", First: 5, Last: 6}, {Path: "a", First: 2, Last: 4}},
	} {
		got := ""
		if e, fresh := whole.Without(shown); fresh {
			got = fmt.Sprintf("%d-%d %s", e.First, e.Last, e.Text)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestSearch(t *testing.T) {
	r := New(shop(), Options{})
	for query, want := range map[string]string{
		"Refund":         "shop/ledger.go\n  1209: func Refund(cents int) int {\n  1208: // Refund pays back.\nweb/page_test.go\n",
		"math.Ceil(":     "shop/ledger.go\n  1210: fee := math.Ceil(3)\n",
		`func (tax|vat)`: "shop/tax.go\n  3: func Tax()",
		`^\s+FEE\b.*\)$`: "shop/ledger.go\n  1210: fee",
		"tax.go":         "Paths: shop/tax.go\n",
		"fee of refunds": "No line holds that text.\nRelated: shop/ledger.go",
	} {
		if got, err := r.Search(t.Context(), query, 500); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %v\n%s\nwant\n%s", query, err, got, want)
		}
	}
	if got, _ := r.Search(t.Context(), "return", 50); providers.EstimateTokens(got) > 50 || !strings.HasSuffix(got, "left out.\n") {
		t.Errorf("over the budget:\n%s", got)
	}
	if _, err := r.Search(t.Context(), " ", 50); err == nil {
		t.Error("an empty query was taken")
	}
}
