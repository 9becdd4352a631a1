package patch

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"poing/internal/tree"

	"pgregory.net/rapid"

	"poing/internal/redact"
	"poing/internal/testenv"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1500")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

type files map[string]string

func (f files) Original(path string) (File, error) {
	if path == "forbidden" {
		return File{}, errors.New("not allowed")
	}
	content, ok := f[path]
	return File{Exists: ok, Executable: strings.HasSuffix(path, ".sh") && ok, Content: []byte(content)}, nil
}

func edit(content string, edits ...Edit) (string, error) {
	for i := range edits {
		edits[i].Op, edits[i].Path = Replace, "f"
	}
	set, err := NewSet(files{"f": content}).Apply(edits)
	file, _ := set.File("f")
	return string(file.Content), err
}

func TestReplace(t *testing.T) {
	for _, c := range []struct {
		name, file, find, with string
		line                   int
		want                   string
	}{
		{"exact", "a b c\n", "b", "x", 0, "a x c\n"},
		{"new lines take CRLF", "a\r\nb\r\n", "a", "x\ny", 0, "x\r\ny\r\nb\r\n"},
		{"LF text in a CRLF file", "xa\r\nby\r\n", "a\nb", "a\nc", 0, "xa\r\ncy\r\n"},
		{"mixed ends stay", "a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nb\nx\n", 0, "a\r\nb\nx\r\nd\n"},
		{"a line end is not split", "a\r\nb\r\n", "\nb", "\nc\nd", 0, "a\r\nc\r\nd\r\n"},
		{"spaces for tabs", "f() {\n\tif a {\n\t\tb()\n\t}\n}\n", "    if a {\n        b()\n    }\n", "    if a {\n        for {\n            b()\n        }\n    }\n", 0,
			"f() {\n\tif a {\n\t\tfor {\n\t\t\tb()\n\t\t}\n\t}\n}\n"},
		{"tabs for spaces", "if a:\n  b()\n", "\tb()\n", "\tif c:\n\t\tb()\n", 0, "if a:\n  if c:\n    b()\n"},
		{"dedented text", "class A:\n    def f():\n        x\n", "def f():\n    x\n", "def f():\n    if y:\n        x\ndef g():\n    z\n", 0,
			"class A:\n    def f():\n        if y:\n            x\n    def g():\n        z\n"},
		{"two spaces for four", "if a:\n    if b:\n        c\n", "  if b:\n    c\n", "  if b:\n    if d:\n      c\n", 0, "if a:\n    if b:\n        if d:\n            c\n"},
		{"outward line", "if a:\n\tif b:\n\t\tc\n", "        c\n", "        c\n    d\n", 0, "if a:\n\tif b:\n\t\tc\n\td\n"},
		{"trailing space and blank lines stay", "a  \n\n\nb\nc\n", "a\nb\nc", "a\nb\nx", 0, "a  \n\n\nb\nx\n"},
		{"blank line that the file lacks", "a\nb\n", "a\n\nb\n", "a\n\nx\n", 0, "a\nx\n"},
		{"no final newline", "a\nb", "b\n", "b\nc\n", 0, "a\nb\nc"},
		{"BOM", bom + "  a\nb\n", "\ta\n", "\tx\n", 0, bom + "  x\nb\n"},
		{"Latin-1", "caf\xe9\nb\n", "b", "c", 0, "caf\xe9\nc\n"},
		{"line picks one", "x\ny\nx\n", "x", "z", 3, "x\ny\nz\n"},
		{"exact beats loose", "\ta\n a\n", " a\n", " b\n", 0, "\ta\n b\n"},
		{"empty file", "", "", "a\n", 0, "a\n"},
		{"an honest comment", "a()\n", "a()", "// The rest of the list is sorted already.\nb()", 0, "// The rest of the list is sorted already.\nb()\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := edit(c.file, Edit{Find: c.find, Replace: c.with, Line: c.line})
			if err != nil || got != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	source := files{"f": "func a() {\n\treturn nil\n}\nfunc total(items) {\n\treturn nil\n}\n", "o": "aaa", "l": "caf\xe9"}
	replace := func(path, find, with string) Edit { return Edit{Op: Replace, Path: path, Find: find, Replace: with} }
	for want, edits := range map[string][]Edit{
		"at lines 2, 5":               {replace("f", "return nil", "x")},
		"matches 2 places":            {replace("o", "aa", "b")},
		"at lines 2, 5; add":          {{Op: Replace, Path: "f", Find: "    return nil", Line: 3}},
		"func total(items) {":         {replace("f", "func total(item) {", "x")},
		"nor is anything like it":     {replace("f", "zebra", "x")},
		`"find" is empty`:             {replace("f", "", "x")},
		"no such file":                {replace("g", "a", "b")},
		"not allowed":                 {{Op: Rename, Path: "f", To: "forbidden"}},
		"f already exists":            {{Op: Create, Path: "f"}},
		"o already exists":            {{Op: Rename, Path: "f", To: "o"}},
		"cannot both be files":        {{Op: Create, Path: "n"}, {Op: Create, Path: "n/m"}},
		"is not an op":                {{Op: "append", Path: "f"}},
		"text that you are not shown": {replace("o", "aaa", redact.Marker)},
		"may add only ASCII":          {replace("l", "caf", "é")},
		"edit 2 (f)":                  {replace("o", "aaa", "b"), replace("f", "zebra", "x")},
		`"// ... rest unchanged"`:     {replace("o", "aaa", "b\n// ... rest unchanged")},
		`"# ... the rest"`:            {{Op: Delete, Path: "o"}, {Op: Create, Path: "o", Replace: "b\n# ... the rest"}},
		`"# existing code here"`:      {replace("o", "aaa", "# existing code here")},
		`"/* Rest of the file */"`:    {replace("o", "aaa", "/* Rest of the file */")},
	} {
		set, err := NewSet(source).Apply(edits)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v lacks %q", err, want)
		}
		if len(set.Changes()) > 0 {
			t.Errorf("%s: a refused set changed %v", want, tree.Paths(set.Changes()))
		}
	}
}

func TestLineCountsFromWhatWasShown(t *testing.T) {
	got, err := edit("top\nx\ny\nz\nx\n", Edit{Find: "top", Replace: "1\n2"}, Edit{Find: "x", Replace: "!", Line: 5})
	if want := "1\n2\nx\ny\nz\n!\n"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	// After three more lines the first x stands where the second stood.
	if _, err := edit("top\nx\ny\nz\nx\n", Edit{Find: "top", Replace: "1\n2\n3\n4"}, Edit{Find: "x", Replace: "!", Line: 5}); err == nil {
		t.Error("a line that can mean either match was accepted")
	}
}

func TestGitAppliesTheDiff(t *testing.T) {
	source := files{"run.sh": "a\n", "gone": "x\n", "my café.txt": "a\r\nb", "empty": "", `q"q`: "1\n", "wiped": "1\n"}
	dir := testenv.Repo(t, "")
	for path := range source {
		file, _ := source.Original(path)
		if err := os.WriteFile(filepath.Join(dir, path), file.Content, map[bool]os.FileMode{true: 0o755, false: 0o644}[file.Executable]); err != nil {
			t.Fatal(err)
		}
	}
	set, err := NewSet(source).Apply([]Edit{
		{Op: Rename, Path: "run.sh", To: "bin/go.sh"}, {Op: Replace, Path: "bin/go.sh", Find: "a", Replace: "b"},
		{Op: Delete, Path: "gone"}, {Op: Delete, Path: "empty"}, {Op: Create, Path: "new"},
		{Op: Replace, Path: "my café.txt", Find: "b", Replace: "c\nd"}, {Op: Replace, Path: `q"q`, Find: "1", Replace: "2"},
		{Op: Replace, Path: "wiped", Find: "1\n"},
	})
	if err != nil {
		t.Fatal(err)
	}
	name := filepath.Join(t.TempDir(), "patch")
	if err := os.WriteFile(name, []byte(Diff(set.Changes())), 0o600); err != nil {
		t.Fatal(err)
	}
	testenv.Git(t, dir, "apply", name)
	for _, change := range set.Changes() {
		var got File
		if info, err := os.Stat(filepath.Join(dir, change.Path)); err == nil {
			content, _ := os.ReadFile(filepath.Join(dir, change.Path))
			got = File{Exists: true, Executable: info.Mode()&0o100 != 0, Content: content}
		}
		if !got.Equal(change.After) {
			t.Errorf("%s is %+v, want %+v", change.Path, got, change.After)
		}
	}
	if moved, _ := set.File("bin/go.sh"); !moved.Executable || string(moved.Content) != "b\n" {
		t.Errorf("the renamed file is %+v", moved)
	}
}

func text(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 14), func(s []string) string { return strings.Join(s, "") })
}

func TestBytesOutsideAnEditNeverChange(t *testing.T) {
	noise := text("a", "b", "\n", "\r\n", "\t", "  ", "\xe9", "\r")
	rapid.Check(t, func(t *rapid.T) {
		head := rapid.SampledFrom([]string{"", bom}).Draw(t, "bom") + noise.Draw(t, "head") + "\n"
		end := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
		tail := end + noise.Draw(t, "tail")
		find := rapid.SampledFrom([]string{"\tONE" + end + "\tTWO", "\tONE\n\tTWO", "  ONE\n\n  TWO "}).Draw(t, "find")
		got, err := edit(head+"\tONE"+end+"\tTWO"+tail, Edit{Find: find, Replace: text("x", "\n", "  ").Draw(t, "with")})
		if err != nil || !strings.HasPrefix(got, head) || !strings.HasSuffix(got[len(head):], tail) || strings.Contains(got, "ONE") {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestARefusedSetChangesNothing(t *testing.T) {
	piece := text("a", "b", "\n", "\r\n", "\r", " ", "\t")
	path := rapid.SampledFrom([]string{"f", "g", "h"})
	rapid.Check(t, func(t *rapid.T) {
		start, _ := NewSet(files{"f": piece.Draw(t, "f"), "g": "a\n"}).With("g", []byte("b\n"))
		before := Diff(start.Changes())
		got, err := start.Apply(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Edit {
			op := rapid.SampledFrom([]Op{Replace, Replace, Replace, Create, Delete, Rename}).Draw(t, "op")
			return Edit{Op: op, Path: path.Draw(t, "path"), To: path.Draw(t, "to"), Find: piece.Draw(t, "find"), Replace: piece.Draw(t, "with"), Line: rapid.IntRange(0, 3).Draw(t, "line")}
		}), 1, 3).Draw(t, "edits"))
		if Diff(start.Changes()) != before || err != nil && Diff(got.Changes()) != before {
			t.Fatalf("the set changed; error %v", err)
		}
	})
}

func TestDerivedEditsReachTheTarget(t *testing.T) {
	piece := text("a\n", "b\n", "\n", "  a\n", "c")
	rapid.Check(t, func(t *rapid.T) {
		before, after := piece.Draw(t, "before"), piece.Draw(t, "after")
		if got, err := edit(before, Derive("f", []byte(before), []byte(after))...); err != nil || got != after {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestReplaceLines(t *testing.T) {
	for with, want := range map[string]string{"": bom + "c", "x\ny\n": bom + "x\r\ny\r\nc", "\n": bom + "\r\nc"} {
		if got, ok := ReplaceLines([]byte(bom+"a\r\nb\r\nc"), 1, 2, with); !ok || string(got) != want {
			t.Errorf("%q gave %q, want %q", with, got, want)
		}
	}
	if _, ok := ReplaceLines([]byte("a\n"), 1, 2, "x"); ok {
		t.Error("lines past the end were replaced")
	}
}

func TestAMissNeverQuotesHalfAWord(t *testing.T) {
	_, err := edit("name = "+strings.Repeat("x ", 90)+"sk-0123456789abcdefghij\n", Edit{Find: "name = y"})
	if err == nil || !strings.Contains(err.Error(), "name = x") || strings.Contains(err.Error(), "sk-") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkDeriveAmongEqualLines(b *testing.B) {
	half := strings.Repeat("int x;\n", 5000)
	for b.Loop() {
		Derive("f", []byte(half+half), []byte(half+"int y;\n"+half))
	}
}
