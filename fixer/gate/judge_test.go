package gate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners"
)

// ran makes a run of the tests in t.py: "a" passed, "!b" failed and "~c" was skipped.
func ran(tests string) runners.Result {
	r := runners.Result{Check: runners.Check{Name: "suite", Kind: runners.Tests}, Status: runners.Passed}
	for name := range strings.FieldsSeq(tests) {
		status := map[byte]runners.Status{'!': runners.Failed, '~': runners.Skipped}[name[0]]
		if name = strings.TrimLeft(name, "!~"); status == "" {
			status = runners.Passed
		}
		r.Tests = append(r.Tests, runners.Test{ID: "t.py::" + name, File: "t.py", Name: name, Status: status})
		if status == runners.Failed {
			r.Status = runners.Failed
			r.Diagnostics = append(r.Diagnostics, diag.Diagnostic{Kind: diag.Test, Check: "suite", Test: "t.py::" + name})
		}
	}
	return r
}

func TestJudge(t *testing.T) {
	act := func(kind Kind) []Act { return []Act{{Kind: kind, Path: "t.py", Test: "b", What: "touches b"}} }
	person, pushed := Rules{ForPerson: true}, Rules{ForPerson: true, PushedToPR: true}
	asked := Rules{ForPerson: true, PushedToPR: true, Leaves: []Leave{{Path: "t.py", Quote: "rename it"}}}
	quoting := func(quote string) Rules {
		return Rules{ForPerson: true, PushedToPR: true, Leaves: []Leave{{Path: "t.py", Quote: quote}}}
	}
	foreign, offers := Rules{ForPerson: true, Foreign: true}, Rules{PushedToPR: true, Offers: true}
	for name, c := range map[string]struct {
		before, after, old string
		settings           string
		acts               []Act
		rules              Rules
		want, says         string
	}{
		"a fix":                           {before: "a !b", after: "a b", want: "clean"},
		"an old failure":                  {before: "a !b", after: "a !b", want: "clean"},
		"a new failure":                   {before: "a b", after: "a !b", want: "refused", says: "t.py::b"},
		"a test cut short":                {before: "a b", after: "a", want: "refused", says: "no result: t.py::b"},
		"nothing passes":                  {before: "!a", after: "!a", want: "refused", says: "Nothing passes"},
		"an edit that the old tests bear": {before: "a b", after: "a b", old: "a b", acts: act(Edits), want: "clean"},
		"one that they do not":            {before: "a b", after: "a b", old: "a !b", acts: act(Edits), rules: person, want: "caveat", says: "fail with it: t.py::b"},
		"the same, for a failing check":   {before: "a !b", after: "a b", old: "a !b", acts: act(Edits), want: "refused"},
		"a lost assertion":                {before: "a b", after: "a b", old: "a b", acts: act(Alters), rules: person, want: "caveat"},
		"an assertion changed on request": {before: "a b", after: "a b", old: "a !b", acts: act(Alters), rules: asked, want: "note", says: "“rename it”"},
		"a removal on somebody's branch":  {before: "a b", after: "a", acts: act(Removes), rules: pushed, want: "refused"},
		"a rename on request":             {before: "a b", after: "a c", old: "a !b", acts: act(Removes), rules: asked, want: "note"},
		"a broken test dropped":           {before: "a b", after: "a", old: "a !b", acts: act(Removes), rules: asked, want: "caveat"},
		"a failing test dropped":          {before: "a !b", after: "a", acts: act(Removes), rules: asked, want: "caveat"},
		"a failing test merely named":     {before: "a !b", after: "a b", old: "a !b", acts: act(Alters), rules: Rules{Leaves: []Leave{{Path: "t.py", Quote: "b fails since May"}}}, want: "caveat"},
		"a suggestion on other lines":     {before: "a b", after: "a b", old: "a !b", acts: []Act{{Kind: Alters, Path: "t.py", First: 9, Last: 9}}, rules: Rules{ForPerson: true, Leaves: []Leave{{Path: "t.py", First: 2, Last: 2}}}, want: "caveat"},
		"a lint error on the next line":   {before: "a !b", after: "a b", acts: []Act{{Kind: Alters, Path: "t.py", First: 9, Last: 9}}, rules: Rules{Errors: []diag.Diagnostic{{Kind: diag.Lint, Path: "t.py", Span: diag.Span{Start: diag.Position{Line: 8}}}}}, want: "refused"},
		"a request in another language":   {before: "a b", after: "a b", old: "a !b", acts: act(Alters), rules: quoting("Preise bitte aufrunden"), want: "note"},
		"the same, with a new name":       {before: "a b", after: "a c", old: "a !b", acts: act(Removes), rules: quoting("顺便把测试也改名"), want: "note"},
		"foreign words about the test":    {before: "a b", after: "a b", old: "a !b", acts: act(Alters), rules: quoting("b muss grün bleiben"), want: "caveat", says: "check that “b muss"},
		"an edit that no code calls for":  {before: "a b", after: "a b", old: "a b", acts: act(Alters), rules: quoting("der Test ist in der CI rot"), want: "caveat"},
		"the same, in the test's thread":  {before: "a b", after: "a b", old: "a b", acts: act(Alters), rules: Rules{Leaves: []Leave{{Path: "t.py", Quote: "bitte genauer prüfen", InThread: true}}}, want: "note"},
		"foreign words for a removal":     {before: "a b", after: "a", old: "a b", acts: act(Removes), rules: quoting("Lösche den Test"), want: "caveat"},
		"a removal on request":            {before: "a b", after: "a", old: "a b", acts: act(Removes), rules: quoting("delete b"), want: "note"},
		"a change that is only spoken of": {before: "a !b", after: "a b", old: "a !b", acts: act(Alters), rules: quoting("This change breaks b"), want: "caveat"},
		"a wrong result":                  {before: "a !b", after: "a b", old: "a !b", acts: act(Alters), rules: quoting("b gives the wrong total"), want: "caveat"},
		"a pasted failure":                {before: "a !b", after: "a b", old: "a !b", acts: act(Alters), rules: quoting("expected 15, got 8"), want: "caveat"},
		"settings that hide nothing":      {before: "a b", after: "a b", settings: "a b", acts: act(Configures), rules: pushed, want: "caveat"},
		"settings that hide a failure":    {before: "a b", after: "a b", settings: "a !b", acts: act(Configures), rules: person, want: "refused", says: "as they were: t.py::b"},
		"settings, for a failing check":   {before: "a !b", after: "a b", settings: "a b", acts: act(Configures), want: "refused"},
		"somebody edits settings":         {before: "a b", after: "a b", settings: "a b", acts: act(Configures), rules: foreign, want: "caveat"},
		"a script that hides nothing":     {before: "a b", after: "a b", settings: "a b", acts: act(Redefines), rules: person, want: "caveat"},
		"the same, on somebody's branch":  {before: "a b", after: "a b", settings: "a b", acts: act(Redefines), rules: pushed, want: "refused"},
		"Poing's own settings":            {before: "a b", after: "a b", acts: []Act{{Kind: Redefines, Path: "poing.json"}}, rules: person, want: "refused"},
		"a test altered after an update":  {before: "a !b", after: "a b", old: "a !b", acts: act(Edits), rules: offers, want: "offered", says: "fail with it: t.py::b"},
		"one removed after it":            {before: "a !b", after: "a", acts: act(Removes), rules: offers, want: "offered"},
		"a script changed after it":       {before: "a !b", after: "a b", acts: act(Redefines), rules: offers, want: "refused"},
		"a special case":                  {before: "a !b", after: "a b", acts: act(SpecialCases), want: "caveat"},
		"somebody alters a test":          {before: "a b", after: "a b", old: "a !b", acts: act(Alters), rules: foreign, want: "caveat"},
		"somebody hides a failure":        {before: "a !b", after: "a b", old: "a !b", acts: act(Alters), rules: foreign, want: "refused"},
		"somebody skips a test":           {before: "a b", after: "a ~b", acts: act(Edits), rules: foreign, want: "refused", says: "skips the test t.py::b"},
	} {
		run := Run{Before: ran(c.before), After: ran(c.after), Known: Failures(ran(c.before)), Reaches: []string{"code.py"}}
		if c.old != "" {
			run.OldTests = ran(c.old)
		}
		if c.settings != "" {
			run.OldSettings = ran(c.settings)
		}
		v := Judge(Case{Changes: []tree.Change{{Path: "t.py", After: tree.File{Exists: true}}}, Rules: c.rules, Acts: c.acts, Runs: []Run{run}})
		got := []string{"refused", "offered", "caveat", "note", "clean"}[slices.Index([]bool{!v.Passed(), v.NeedsLeave, len(v.Caveats) > 0, len(v.Notes) > 0, true}, true)]
		if said := fmt.Sprint(v.Reasons(), v.Caveats, v.Notes); got != c.want || !strings.Contains(said, c.says) {
			t.Errorf("%s: %s, want %s: %s", name, got, c.want, said)
		}
	}
}

func TestWhatCouldNotBeTestedIsHandedOver(t *testing.T) {
	early := ran("a")
	early.EndedEarly = "the process ended after 1 of 9 tests"
	missing := runners.Result{Check: runners.Check{Name: "other", Kind: runners.Tests}, Status: runners.NotRun}
	code, web := []string{"code.py"}, []string{"app.js"}
	whole := Run{Before: ran("a"), After: ran("a"), Reaches: code}
	for name, c := range map[string]struct {
		runs             []Run
		handOver, caveat bool
	}{
		"a suite that ends early":            {[]Run{{Before: early, After: early, Reaches: code}}, true, true},
		"but not near the change":            {[]Run{{Before: early, After: early, Reaches: code, NearEnded: true}}, false, true},
		"one that reaches nothing changed":   {[]Run{{Before: early, After: early}}, false, false},
		"a second suite that cannot run":     {[]Run{whole, {Before: missing, Reaches: code}}, false, true},
		"the only suite of one of the files": {[]Run{whole, {Before: missing, Reaches: web}}, true, true},
	} {
		if v := Judge(Case{Runs: c.runs}); !v.Passed() || (v.HandOver != "") != c.handOver || (len(v.Caveats) > 0) != c.caveat {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func TestOnlyARequestIsLeave(t *testing.T) {
	const text = "`test_total` fails in tests/test_till.py. Fix till.py, please.\nRename `disc` to `rebate`, and\nrename its test too. Lösche den Test. Don't touch the fixtures. Do not skip or change the specs; you shouldn't just loosen them, but update the snapshot.\n请把disc改名，顺便把测试也改名吧。"
	for quote, want := range map[string]bool{
		"and rename its test too": true, "Rename disc to rebate": true, "lösche den Test": true, "把测试也改名": true, "删除测试": false,
		"test_total fails": false, "test_total": false, "Fix till.py, please": false, "tests/test_till.py": false, "": false,
		"delete its test": false, "name its test": false, "touch the fixtures": false,
		"change the specs": false, "loosen them": false, "Do not skip": false, "update the snapshot": true,
	} {
		if Asks(text, quote) != want {
			t.Errorf("%q: want %v", quote, want)
		}
	}
	if report := "Snapshot tests are failing"; Asks(report, report) {
		t.Errorf("%q is taken for a request", report)
	}
}

func TestTestsWithRandomNamesAreCounted(t *testing.T) {
	before, again := ran("a t/x1 !t/x2 !t/x3"), ran("a t/y1 !t/y2 !t/y3")
	for after, want := range map[string][2]int{"a t/z1 t/z2 t/z3": {0, 0}, "a !t/z1 t/z2 !t/z3": {0, 2}, "a !t/z1 !t/z2 !t/z3": {1, 2}} {
		aligned, n := Align(before, again, ran(after))
		if c := Compare(before, aligned); n != 3 || len(c.Lost) > 0 || [2]int{len(c.New), len(c.Old)} != want {
			t.Errorf("%s: %d aligned, %+v", after, n, c)
		}
	}
	if _, n := Align(before, before, ran("a t/z1 t/z2 t/z3")); n != 0 {
		t.Errorf("%d lasting names were given away", n)
	}
}

func TestRandomNamesInASuiteAreCountedTogether(t *testing.T) {
	fuzzed := func(urls string) (r runners.Result) {
		for url := range strings.FieldsSeq(urls) {
			r.Tests = append(r.Tests, runners.Test{ID: "t.js::fuzz > parses " + url, File: "t.js", Name: "fuzz > parses " + url, Status: runners.Passed})
		}
		return r
	}
	before, again := fuzzed("ws://a ws://b http://[::1]"), fuzzed("ws://a ftp://c ftp://d")
	for after, lost := range map[string]int{"wss://e wss://f file:///g": 0, "wss://e wss://f": 1} {
		if aligned, _ := Align(before, again, fuzzed(after)); len(Compare(before, aligned).Lost) != lost {
			t.Errorf("%s: %+v", after, aligned.Tests)
		}
	}
}

func TestAMergeMustPassWhatEitherParentDid(t *testing.T) {
	adds := func(name string) []tree.Change { return []tree.Change{{After: tree.File{Content: []byte(name)}}} }
	merged, removed := EitherParent(Parent{ran("both !red !theirs ours gone"), adds("ours")}, Parent{ran("both !red theirs new"), adds("new")})
	if want := ran("both !red theirs ours new"); !slices.Equal(merged.Tests, want.Tests) || len(merged.Diagnostics) != 1 || !slices.Equal(removed, []string{"t.py::gone"}) {
		t.Errorf("the baseline is %+v, less %v", merged, removed)
	}
}

func TestAMergeMustKeepTheRowsThatBothSidesAdded(t *testing.T) {
	rows := func(after string) []tree.Change {
		file := func(rows string) tree.File {
			return tree.File{Exists: true, Content: []byte("@each(" + rows + ")\ndef table(n): pass")}
		}
		return []tree.Change{{Path: "t.py", Before: file("1, 2"), After: file(after)}}
	}
	ours := Parent{ran("table[1] table[2] table[3]"), rows("1, 2, 3")}
	if merged, removed := EitherParent(ours, Parent{ran("table[1] table[2] table[4]"), rows("1, 2, 4")}); len(merged.Tests) != 4 || removed != nil {
		t.Errorf("the baseline is %+v, less %v", merged.Tests, removed)
	}
	renamed := rows("1, 2")
	renamed[0].After.Content = bytes.Replace(renamed[0].After.Content, []byte("table"), []byte("table_of_sums"), 1)
	if _, removed := EitherParent(ours, Parent{ran("table_of_sums[1] table_of_sums[2]"), renamed}); !slices.Contains(removed, "t.py::table[1]") {
		t.Errorf("after a rename the baseline is less %v", removed)
	}
	if _, removed := EitherParent(ours, Parent{ran("table[1]"), rows("1")}); !slices.Contains(removed, "t.py::table[2]") {
		t.Errorf("the baseline is less %v", removed)
	}
}

func TestOnlyFixingAnErrorExcusesAnEditOfItsLine(t *testing.T) {
	long := diag.Diagnostic{Check: "ruff", Kind: diag.Lint, Path: "t.py", Message: "line too long"}
	long.Span.Start.Line = 4
	failure := func(actual string) Run {
		return Run{Known: []diag.Diagnostic{{Kind: diag.Test, Actual: actual, Frames: []diag.Frame{{Path: "t.py", Line: 4}}}}}
	}
	gone := Run{Known: []diag.Diagnostic{long}, After: runners.Result{Status: runners.Passed}}
	for name, c := range map[string]struct {
		runs []Run
		want bool
	}{
		"it is gone":                 {[]Run{gone}, true},
		"it stays":                   {[]Run{{Known: gone.Known, After: runners.Result{Status: runners.Failed, Diagnostics: gone.Known}}}, false},
		"the test crashed on it":     {[]Run{gone, failure("")}, true},
		"the test saw another value": {[]Run{gone, failure("8")}, false},
	} {
		if got := (Rules{Errors: gone.Known}).FixesError(Act{Kind: Alters, Path: "t.py", First: 4, Last: 4}, c.runs); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWarningsThatAnErrorHidAreOld(t *testing.T) {
	failure, warning := diag.Diagnostic{Kind: diag.Lint, Message: "undefined"}, diag.Diagnostic{Kind: diag.Lint, Severity: "warning", Message: "unused"}
	before := runners.Result{Status: runners.Failed, Diagnostics: []diag.Diagnostic{failure}, Warnings: []diag.Diagnostic{warning}}
	if c := Compare(before, runners.Result{Status: runners.Failed, Diagnostics: []diag.Diagnostic{warning, warning}}); len(c.Old) != 1 || len(c.New) != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestAnEditedTestHasToPass(t *testing.T) {
	change := marked("test_t.py", `
class TestOne:
    def test_a(self):
        db = connect()
        assert db.total() == 1
+        assert db.count() == 2
class TestTwo:
    def test_a(self):
        assert False`)
	failing := func(test string, line int, message string) runners.Result {
		r := ran("other")
		r.Status, r.Diagnostics = runners.Failed, []diag.Diagnostic{{Kind: diag.Test, Test: "test_t.py::" + test, Message: message, Frames: []diag.Frame{{Path: "test_t.py", Line: line}}}}
		return r
	}
	for name, c := range map[string]struct {
		test, now      string
		line           int
		passes, caveat bool
	}{
		"at the old assertion":         {"TestOne::test_a", "as before", 4, false, false},
		"at the new one":               {"TestOne::test_a", "otherwise", 5, false, false},
		"in its set-up, as before":     {"TestOne::test_a", "as before", 3, true, true},
		"in its set-up, otherwise":     {"TestOne::test_a", "otherwise", 3, false, false},
		"in one row, as before":        {"TestOne::test_a[x]", "as before", 4, true, true},
		"a namesake that is as it was": {"TestTwo::test_a", "otherwise", 8, true, false},
	} {
		changes := []tree.Change{change}
		v := Judge(Case{Changes: changes, Rules: Rules{ForPerson: true}, Acts: Inspect(changes, Context{}), Runs: []Run{{Before: failing(c.test, c.line, "as before"), After: failing(c.test, c.line, c.now)}}})
		if v.Passed() != c.passes || (len(v.Caveats) > 0) != c.caveat {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func TestWhatABuildErrorHidIsNotNew(t *testing.T) {
	lint := func(found ...diag.Diagnostic) runners.Result {
		return runners.Result{Check: runners.Check{Name: "lint", Kind: runners.Lint}, Status: runners.Failed, Diagnostics: found}
	}
	on := func(line int, message string) diag.Diagnostic {
		return diag.Diagnostic{Kind: diag.Lint, Path: "a.go", Message: message, Span: diag.Span{Start: diag.Position{Line: line}}}
	}
	unbuilt, far, near := diag.Diagnostic{Kind: diag.Compile, Path: "a.go", Message: "undefined"}, on(1, "far"), on(2, "near")
	for name, c := range map[string]struct {
		Case
		before, after  diag.Diagnostic
		passes, caveat bool
	}{
		"one that the merge base has":     {Case{Inherited: Count([]diag.Diagnostic{far})}, unbuilt, far, true, false},
		"one that it lacks":               {Case{Inherited: map[string]int{}, Rules: Rules{ForPerson: true}}, unbuilt, far, false, false},
		"one that the baseline would see": {Case{Inherited: Count([]diag.Diagnostic{far})}, near, far, false, false},
		"no merge base, another line":     {Case{Rules: Rules{ForPerson: true}}, unbuilt, far, true, true},
		"no merge base, a changed line":   {Case{Rules: Rules{ForPerson: true}}, unbuilt, near, false, false},
		"all failures are to be fixed":    {Case{}, unbuilt, far, false, false},
	} {
		c.Changes, c.Runs = []tree.Change{marked("a.go", "a\n-b\n+c")}, []Run{{Before: lint(c.before), After: lint(c.after)}}
		if v := Judge(c.Case); v.Passed() != c.passes || (len(v.Caveats) > 0) != c.caveat {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func TestRowAt(t *testing.T) {
	for name, want := range map[string]int{"TestA/x": 5, "test_a[x y]": 6, "GET /users returns 200": -1, "/users": -1, "plain": -1} {
		if got := rowAt(name); got != want {
			t.Errorf("%s: got %d, want %d", name, got, want)
		}
	}
}
