package retrieve

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"poing/internal/redact"
)

func TestUnfitFilesAreNeverShown(t *testing.T) {
	tree := treeOf(map[string]string{
		".env": "needle=1\n", "deploy/id_rsa": "needle\n", "blob.go": "needle\x00", "docs/needle.md": "# Style\nneedle\n",
		"huge.py": strings.Repeat("needle = 1\n", maxFileSize/10),
	})
	guard := redact.New().ForTree(tree, redact.Folder{Untracked: []string{"docs/needle.md"}})
	r := New(tree, Options{Withhold: guard.CheckContent})
	for path := range tree.files {
		if got, err := r.Overview(t.Context(), Query{Text: "needle in " + path, Places: []Place{{Path: path, Line: 1}}, Rank: true, Budget: 1e6}); got.Source != nil || got.Map != nil || err != nil {
			t.Errorf("Overview showed %s, %v, %v", ranges(got.Source), got.Map, err)
		}
		if _, err := r.Lines(path, 1, 0, 1e6); err == nil {
			t.Errorf("Lines showed %s", path)
		}
	}
	if got, err := r.Find(t.Context(), "needle=", "", 1000); got.Text != "No line holds that text.\n" || err != nil {
		t.Errorf("Find gave %q, %v", got.Text, err)
	}
}

func TestOverviewShowsTheLikelyCodeAndATestAndMapsTheRest(t *testing.T) {
	o, err := New(shop(), Options{}).Overview(t.Context(), Query{Text: "Refund() keeps a fee", Rank: true, WithTest: true, Budget: 5000})
	if err != nil {
		t.Fatal(err)
	}
	got := ranges(o.Source)
	expect(t, got, []string{"shop/ledger.go:2-6", "shop/ledger.go:1208-1212", "_test.go"}, nil)
	if mapped := fmt.Sprint(o.Map); !strings.Contains(mapped, "{step") || strings.Contains(mapped, "Refund") || len(joined(o.Source)) > 1000 {
		t.Errorf("showed %s and mapped %s", got, mapped)
	}
}

func TestOverviewFollowsACallAndShortensProse(t *testing.T) {
	var code strings.Builder
	code.WriteString("def checkout(cart):\n    \"\"\"Ends a sale.\n" + strings.Repeat("    A long story.\n", 40) + "    \"\"\"\n    return settle(cart)\n\n")
	for i := range 60 {
		name := fmt.Sprint("other", i)
		if i == 30 {
			name = "settle"
		}
		fmt.Fprintf(&code, "def %s(x):\n    x = x.lines\n    return sum(x) * %d\n\n", name, i)
	}
	o, err := New(treeOf(map[string]string{"shop.py": code.String()}), Options{}).Overview(t.Context(), Query{Text: "checkout() charges too much", Rank: true, Budget: 5000})
	if got := joined(o.Source); err != nil || strings.Count(got, "A long story") != 2 {
		t.Errorf("got %v:\n%s", err, got)
	}
	expect(t, joined(o.Source), []string{"return settle(cart)"}, []string{"def other10"})
	expect(t, fmt.Sprint(o.Map), []string{"{settle "}, []string{"other40"})
}

func TestTheInnermostFrameIsShownThoughItsLineHasMoved(t *testing.T) {
	var code strings.Builder
	for i := range 30 {
		fmt.Fprintf(&code, "def price%d(cart):\n%s\n", i, strings.Repeat("    cart = cart.discounted()\n", 50))
	}
	code.WriteString("def settle(x):\n" + strings.Repeat("    x = x.next_in_the_line()\n", 50))
	text := "The price of a discounted cart\nTraceback (most recent call last):\n  File \"/lib/shop/till.py\", line 9, in settle\nKeyError: 3"
	o, err := New(treeOf(map[string]string{"shop/till.py": code.String()}), Options{}).Overview(t.Context(), Query{Text: text, Rank: true, Budget: 5000})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, joined(o.Source), []string{"def settle"}, []string{"def price0"})
}

func TestAPassingPlaceLosesItsLongProse(t *testing.T) {
	r := New(treeOf(map[string]string{"shop.py": "def pay():\n    \"\"\"Pays.\n" + strings.Repeat("    A very long story, and told at length.\n", 120) + "    \"\"\"\n    return 1\n"}), Options{})
	for passing, want := range map[bool]int{true: 2, false: 120} {
		o, err := r.Overview(t.Context(), Query{Places: []Place{{Path: "shop.py", Line: 1, Guess: true, Passing: passing}}, Budget: 5000})
		if got := joined(o.Source); err != nil || strings.Count(got, "long story") != want || !strings.Contains(got, "return 1") {
			t.Errorf("in passing (%t) it gave %v:\n%s", passing, err, got)
		}
	}
}

func TestWhereNoCodeStandsOutTheMapGoesAlone(t *testing.T) {
	var code strings.Builder
	code.WriteString("import os\n\n")
	for i := range 8 {
		fmt.Fprintf(&code, "def price%d(cart):\n%s\n", i, strings.Repeat("    cart = cart.discounted()\n", 60))
	}
	r := New(treeOf(map[string]string{"shop.py": code.String(), "test_shop.py": "def test_price():\n    pass\n"}), Options{})
	o, err := r.Overview(t.Context(), Query{Text: "A discounted cart is too dear", Rank: true, WithTest: true, Budget: 5000})
	if err != nil || len(o.Source) > 0 || len(o.Map[0].Definitions) < 8 || o.Tests[0].Path != "test_shop.py" {
		t.Errorf("showed %s, and mapped %v and %v: %v", ranges(o.Source), o.Map, o.Tests, err)
	}
}

func TestLookUpsReturnWhatWasAskedFor(t *testing.T) {
	r := New(shop(), Options{})
	check := func(wantRanges, wantText string) func(Found, error) {
		return func(found Found, err error) {
			t.Helper()
			if ranges(found.Source) != wantRanges || !strings.Contains(found.Text, wantText) || err != nil {
				t.Errorf("got %s, %q, %v; want %s, %q", ranges(found.Source), found.Text, err, wantRanges, wantText)
			}
		}
	}
	check("shop/tax.go:1-3", "")(r.Lines("./shop/tax.go", 0, 0, 500))
	check("shop/ledger.go:100-700", "")(r.Lines("shop/ledger.go", 100, 700, 5000))
	check("shop/ledger.go:1208-1251", "")(r.Lines("shop/ledger.go", 1211, 0, 500))
	check("shop/ledger.go:1-40", "Read the rest")(r.Lines("shop/ledger.go", 0, 0, 5000))
	check("shop/ledger.go:1208-1209", `"line": 1210, "end": 1300`)(r.Lines("shop/ledger.go", 1208, 1300, 32))
	check("shop/ledger.go:1208-1212", "")(r.Definitions(t.Context(), "shop.Refund()", "", 500))
	check("", "1210 (Refund 1209-1212): fee")(r.Definitions(t.Context(), "Ceil", "shop", 500))

	for query, want := range map[string]string{
		"math.Ceil(":     "shop/ledger.go\n  1210 (Refund 1209-1212): fee := math.Ceil(3)\n",
		`func (tax|vat)`: "shop/tax.go\n  3: func Tax()",
		`^\s+FEE\b.*\)$`: "shop/ledger.go\n  1210 ",
		"tax.go":         "Paths: shop/tax.go\n",
		"fee of refunds": "No line holds that text.\nRelated: shop/ledger.go",
	} {
		check("", want)(r.Find(t.Context(), query, "", 500))
	}
	check("shop/ledger.go:1208-1212", "web/page_test.go\n")(r.Find(t.Context(), "Refund", "", 500))
	check("", "web/page_test.go\n")(r.Find(t.Context(), "Refund", "*_test.go", 500))
	check("", "the rest is left out; search")(r.Find(t.Context(), "return", "", 50))

	for path, hint := range map[string]string{"tax.go": "there is shop/tax.go", "web": "page.go, page_test.go", ".": "shop/, web/", "../x": "no file ../x"} {
		if _, err := r.Lines(path, 1, 0, 500); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), hint) {
			t.Errorf("%s: got %v, want %q", path, err, hint)
		}
	}
}

func TestAnyTextCanBeReadAndSearched(t *testing.T) {
	r := New(treeOf(map[string]string{
		"logo.js": "const logo = '" + strings.Repeat("Ab0", 2000) + "needle" + strings.Repeat("Ab0", 2000) + "';\nexport default logo;\n",
		"req.txt": "\xff\xfe" + strings.Join(strings.Split("needle==1\n", ""), "\x00") + "\x00",
		"n.ipynb": `{"cells": [{"cell_type": "code", "source": ["needle(\"a\")"], "outputs": ["noise"]}]}`,
	}), Options{})
	search, err := r.Find(t.Context(), "needle", "", 1000)
	for path, want := range map[string]string{"logo.js": "characters left out]", "req.txt": "needle==1\n", "n.ipynb": "# %% cell 1 [code]\nneedle(\"a\")\n"} {
		found, readErr := r.Lines(path, 0, 0, 1000)
		if text := joined(found.Source); !strings.Contains(text, want) || len(text) > 500 || !strings.Contains(search.Text, path) {
			t.Errorf("%s: read %q, %v; found %q, %v", path, text, readErr, search.Text, err)
		}
	}
}

func TestNoLineIsShownTwice(t *testing.T) {
	tree := shop()
	var seen Seen
	read := func(first, last int, want string) {
		t.Helper()
		found, err := New(tree, Options{}).Lines("shop/ledger.go", first, last, 5000)
		if fresh, _ := seen.Fresh(found.Source); strings.ReplaceAll(ranges(fresh), "shop/ledger.go:", "") != want || err != nil {
			t.Errorf("%d-%d gave %s, %v; want %s", first, last, ranges(fresh), err, want)
		}
	}
	read(20, 40, "20-40")
	read(10, 50, "10-19 41-50")
	read(12, 13, "")
	read(48, 60, "48-60")
	tree.files["shop/ledger.go"] = "// one\n// two\n" + strings.Replace(ledger, "n * 3\n", "n * 33\n", 1)
	read(12, 62, "31-31")
}

func TestATestFileGivesItsClosestTest(t *testing.T) {
	suite := "import { total } from '../cart'\n\ndescribe('cart', () => {\n"
	for i := range 60 {
		suite += fmt.Sprintf("  it('adds item %d', () => {\n    expect(total([%[1]d])).toBe(%[1]d)\n  })\n", i)
		if i == 40 {
			suite += "  it('takes a coupon', () => {\n    expect(total([9], 'half')).toBe(4.5)\n  })\n"
		}
	}
	r := New(treeOf(map[string]string{"cart.test.js": suite + "})\n", "cart.js": suite + "})\n"}), Options{})
	for file, want := range map[string]string{"cart.test.js": "cart.test.js:1-1 cart.test.js:127-129", "cart.js": "cart.js:1-187"} {
		if found, err := r.File(file, "The coupon is ignored", 5000); ranges(found.Source) != want || err != nil {
			t.Errorf("got %s, %v; want %s", ranges(found.Source), err, want)
		}
	}
}

func TestAnOutlineNamesEachTypeOnce(t *testing.T) {
	e := Entry{Definitions: []Definition{{"Cart", 1, 30}, {"Cart.add", 3, 9}, {"Cart.total", 11, 20}, {"Carton.add", 40, 42}, {"tax", 50, 52}}}
	if got, want := e.Outline(), "Cart 1-30, .add 3-9, .total 11-20, Carton.add 40-42, tax 50-52"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestANewTestGoesWhereTheChecksRunIt(t *testing.T) {
	filler := "def test_total():\n    pass\n" + strings.Repeat("# cart total\n", 400)
	r := New(treeOf(map[string]string{
		"cart.py": "def total():\n    pass\n", "tests/test_cart.py": filler, "tests/checkout/tests.py": filler, "tests/test_tax.py": filler,
	}), Options{})
	for command, want := range map[string]string{
		"pytest tests": "tests/test_cart.py", "pytest tests/test_tax.py": "tests/test_tax.py", "./manage.py test checkout": "tests/checkout/tests.py",
	} {
		o, err := r.Overview(t.Context(), Query{Text: "total() of a cart is wrong", Rank: true, WithTest: true, Commands: []string{command}, Budget: 5000})
		if err != nil || o.Source[len(o.Source)-1].Path != want {
			t.Errorf("%s: got %s, %v", command, ranges(o.Source), err)
		}
	}
}

func TestATestFileThatTheChecksNameBeatsACloserOne(t *testing.T) {
	r := New(treeOf(map[string]string{
		"cart.py": "def total():\n    pass\n", "test_cart.py": "def test_total():\n    total()\n", "suite/test_tax.py": "def test_tax():\n    pass\n",
	}), Options{})
	o, err := r.Overview(t.Context(), Query{Text: "total() of a cart is wrong", Rank: true, WithTest: true, Commands: []string{"pytest suite/test_tax.py"}, Budget: 5000})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, ranges(o.Source), []string{"suite/test_tax.py"}, nil)
}

func TestAnOutlineOmitsTheLikelyCode(t *testing.T) {
	o, err := New(shop(), Options{}).Overview(t.Context(), Query{
		Text: "It keeps a fee\nIt pays back `cents - fee`.", Rank: true, Places: []Place{{Path: "shop/ledger.go", Line: 1190}}, Budget: 5000,
	})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, joined(o.Source), []string{"func Refund"}, []string{"Refund 1209"})
}

func TestOfLongImportsThoseInUseAreShown(t *testing.T) {
	var code strings.Builder
	for i := range 30 {
		fmt.Fprintf(&code, "from shop%s import Part%d\n", strings.Repeat(".parts", 30), i)
	}
	code.WriteString("\ndef refund(order):\n    return Part20(order)\n")
	for i := range 60 {
		fmt.Fprintf(&code, "\ndef other%d(x):\n    x = x.lines\n    return sum(x) * %[1]d\n", i)
	}
	o, err := New(treeOf(map[string]string{"shop.py": code.String()}), Options{}).Overview(t.Context(), Query{Text: "refund() pays twice", Rank: true, Budget: 5000})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, joined(o.Source), []string{"def refund", "import Part20"}, []string{"import Part10"})
}
