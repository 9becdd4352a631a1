package runners

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/txtar"

	"poing/config"
	"poing/internal/diag"
	"poing/internal/testenv"
	"poing/runners/sandbox"
)

var update = flag.Bool("update", false, "rewrite the want section of each archive in testdata")

// folder is a Tree on disk.
type folder string

func (f folder) Files() (files []string, err error) {
	err = fs.WalkDir(os.DirFS(string(f)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, name)
		}
		return err
	})
	return files, err
}

func (f folder) ReadFile(name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(string(f), name))
}

// entries lists everything in the folder, empty folders too.
func (f folder) entries() (names []string) {
	_ = fs.WalkDir(os.DirFS(string(f)), ".", func(name string, _ fs.DirEntry, _ error) error {
		names = append(names, name)
		return nil
	})
	return names
}

// example is a project on disk with its settings.
type example struct {
	folder
	config   config.Fix
	rerun    bool
	executor sandbox.Executor // nil is the host
}

// unpack writes an archive of testdata to disk. Its comment holds directives:
//
//	need PROGRAM...  the tools that it runs
//	from NAME        another archive to write first
//	packages         link the shared node_modules
//	command TEXT     the test_command
//	timeout DURATION the test_timeout
//	rerun            also run the first failed test alone
func (e *example) unpack(t *testing.T, name string) *txtar.Archive {
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(archive.Comment)) {
		switch directive, value, _ := strings.Cut(strings.TrimSpace(line), " "); directive {
		case "need":
			testenv.Need(t, strings.Fields(value)...)
		case "from":
			e.unpack(t, value)
			e.rerun = false
		case "packages":
			if err := os.Symlink(testenv.Tool(t, "node/node_modules"), filepath.Join(string(e.folder), "node_modules")); err != nil {
				t.Fatal(err)
			}
		case "command":
			e.config.TestCommand = value
		case "timeout":
			e.config.TestTimeout, _ = time.ParseDuration(value)
		case "rerun":
			e.rerun = true
		}
	}
	files := slices.DeleteFunc(slices.Clone(archive.Files), func(f txtar.File) bool { return f.Name == "want" })
	testenv.Write(t, string(e.folder), string(txtar.Format(&txtar.Archive{Files: files})))
	return archive
}

func (e *example) start(t testing.TB) (*Suite, sandbox.Session) {
	t.Helper()
	suite, err := Detect(e.folder, e.config)
	if err != nil {
		t.Fatal(err)
	}
	if e.executor == nil {
		// golangci-lint would answer from its cache, with an earlier run's paths.
		e.executor = sandbox.NewLocal(sandbox.LocalOptions{Dir: string(e.folder), Environ: append(os.Environ(), "GOLANGCI_LINT_CACHE="+t.TempDir()), Unconfined: true})
	}
	session, err := e.executor.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return suite, session
}

func (e *example) run(t testing.TB, suite *Suite, session sandbox.Session, c Check, scope Scope) Result {
	t.Helper()
	result, err := suite.Run(t.Context(), session, e.folder, c, scope)
	if err != nil {
		t.Fatal(err)
	}
	holdsContract(t, result)
	return result
}

// TestToolchains runs each project in testdata with the real tools.
func TestToolchains(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".txtar")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := &example{folder: folder(t.TempDir())}
			archive := e.unpack(t, name)
			suite, session := e.start(t)
			var got, outputs strings.Builder
			for _, c := range suite.Checks() {
				result := e.run(t, suite, session, c, Scope{})
				got.WriteString(render(result))
				outputs.WriteString(result.Output + "\n")
				if i := slices.IndexFunc(result.Tests, func(test Test) bool { return test.Status == Failed }); e.rerun && i >= 0 {
					again := e.run(t, suite, session, c, Scope{Tests: result.Tests[i : i+1]})
					if !again.Narrowed || !slices.Contains(again.Tests, result.Tests[i]) || len(again.Tests) >= len(result.Tests) {
						t.Errorf("running %s alone gave:\n%s%s", result.Tests[i].ID, render(again), again.Output)
					}
				}
			}
			want := &archive.Files[len(archive.Files)-1]
			if *update {
				want.Data = []byte(got.String())
				_ = os.WriteFile(path, txtar.Format(archive), 0o644)
				t.Log(outputs.String())
			} else if string(want.Data) != got.String() {
				t.Errorf("%s\n%s", udiff.Unified("want", "got", string(want.Data), got.String()), &outputs)
			}
		})
	}
}

// holdsContract checks what Result promises, whichever tool ran.
func holdsContract(t testing.TB, r Result) {
	t.Helper()
	ids := map[string]bool{}
	for _, test := range r.Tests {
		if ids[test.ID] {
			t.Errorf("two tests have the ID %q", test.ID)
		}
		ids[test.ID] = true
		if test.Status == Failed && !slices.ContainsFunc(r.Diagnostics, func(d diag.Diagnostic) bool { return d.Test == test.ID }) {
			t.Errorf("%s failed with no diagnostic", test.ID)
		}
	}
	if broken := r.Status == Failed || r.Status == TimedOut; broken != (len(r.Diagnostics) > 0) {
		t.Errorf("%s is %s with %d diagnostics", r.Check.Name, r.Status, len(r.Diagnostics))
	}
	if (r.Status == NotRun || r.Status == TimedOut) && r.Cause == "" {
		t.Errorf("%s is %s with no cause", r.Check.Name, r.Status)
	}
	for _, d := range r.Diagnostics {
		if d.Check != r.Check.Name || d.Kind == "" || d.Severity == "" || d.Message == "" || len(d.Message) > 400 || len(d.Detail) > 2100 || filepath.IsAbs(d.Path) {
			t.Errorf("incomplete or unbounded: %+v", d)
		}
	}
}

// render lists a result in a fixed order, since runners work in parallel.
func render(r Result) string {
	var lines []string
	for _, test := range r.Tests {
		lines = append(lines, fmt.Sprintf("  %s %s\n", test.ID, test.Status))
	}
	for _, d := range r.Diagnostics {
		text := fmt.Sprintf("  ~ %s %s:%d:%d [%s] %s\n", d.Kind, d.Path, d.Span.Start.Line, d.Span.Start.Column, d.Rule, d.Message)
		if d.Test != "" {
			text += "      test " + d.Test + "\n"
		}
		if d.Expected != nil {
			text += fmt.Sprintf("      actual %q, expected %q\n", d.Actual, d.Expected)
		}
		for _, frame := range d.Frames[min(1, len(d.Frames)):] {
			text += fmt.Sprintf("      from %s:%d\n", frame.Path, frame.Line)
		}
		for _, edit := range d.Fix {
			text += fmt.Sprintf("      fix %s %d-%d %q\n", edit.Path, edit.Start, edit.End, edit.Text)
		}
		lines = append(lines, text)
	}
	if r.EndedEarly != "" {
		lines = append(lines, "  ! "+r.EndedEarly+"\n")
	}
	slices.Sort(lines)
	return strings.TrimSpace(fmt.Sprintf("%s: %s %s", r.Check.Command, r.Status, r.Cause)) + "\n" + strings.Join(lines, "")
}
