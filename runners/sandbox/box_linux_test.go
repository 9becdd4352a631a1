package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"poing/internal/testenv"
	"poing/internal/tree"
)

// eachMode runs test with overlays and with copies. TestUnprivileged repeats it as another user.
func eachMode(t *testing.T, test func(t *testing.T, start func(Options) *Sandbox)) {
	for name, mode := range overlayModes {
		t.Run(name, func(t *testing.T) {
			test(t, func(options Options) *Sandbox {
				s := newSandbox(t, options)
				if s.launcher.overlays != bwrapOverlays && mode != noOverlays && mode != s.launcher.overlays {
					t.Skip("this bubblewrap or kernel has no overlays")
				}
				s.launcher.overlays = mode
				return s
			})
		})
	}
}

var overlayModes = map[string]overlayMode{"overlay": bwrapOverlays, "mounted": mountedOverlays, "copy": noOverlays}

func newSandbox(t testing.TB, options Options) *Sandbox {
	t.Helper()
	testenv.Need(t, "bwrap")
	if options.Dir == "" {
		options.Dir = t.TempDir()
		t.Cleanup(func() { _ = removeAll(options.Dir) }) // caches may be read-only
	}
	if options.Environ == nil {
		options.Environ = []string{"PATH=" + filepath.Dir(lookPath(os.Getenv("PATH"), "bwrap"))}
	}
	s, err := New(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// attach gives tree a folder that holds a txtar archive, unless it has one.
func attach(t testing.TB, s *Sandbox, tree Tree, archive string) *Box {
	t.Helper()
	if tree.Dir == "" {
		tree.Dir = t.TempDir()
	}
	testenv.Write(t, tree.Dir, archive)
	box, err := s.Attach(t.Context(), tree)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := box.Close(); err != nil {
			t.Error(err)
		}
	})
	return box
}

func TestSessionsStartFromTheTree(t *testing.T) {
	eachMode(t, func(t *testing.T, start func(Options) *Sandbox) {
		box := attach(t, start(Options{}), Tree{}, "-- a --\nold\n-- dir/b --\nb\n")
		s := open(t, box.Open)
		sh(t, s, "echo new > a; rm dir/b; echo made > dir/c; echo report > "+s.Scratch().Path+"/r")
		if got := sh(t, s, "cat a; ls dir"); got != "new\nc" {
			t.Errorf("the next command saw %q", got)
		}
		if got, err := fs.ReadFile(s.Root().FS, "a"); string(got) != "new\n" {
			t.Errorf("Root holds %q, %v", got, err)
		}
		if _, err := fs.Stat(s.Root().FS, "dir/b"); !os.IsNotExist(err) {
			t.Errorf("a removed file: %v", err)
		}
		if got, err := fs.ReadFile(s.Scratch().FS, "r"); string(got) != "report\n" {
			t.Errorf("Scratch holds %q, %v", got, err)
		}
		_ = s.Close()

		testenv.Write(t, box.tree.Dir, "-- dir/b --\nedited\n")
		if got := sh(t, open(t, box.Open), "cat a dir/*"); got != "old\nedited" {
			t.Errorf("the next session saw %q", got)
		}
	})
}

func TestHostToolchainsWork(t *testing.T) {
	s := open(t, attach(t, newSandbox(t, Options{Environ: os.Environ()}), Tree{}, "").Open)
	for _, program := range []string{"go", "python3", "pytest", "node", "cargo", "mvn", "dotnet", "tsc"} {
		args := []string{program, "--version"}
		if program == "go" {
			args[1] = "version"
		}
		testenv.Need(t, args[0])
		if exit, out := run(t, s, Command{Args: args}); exit != (Exit{}) {
			t.Errorf("%s: %+v\n%s", args[0], exit, out)
		}
	}
}

func BenchmarkOpenAndRun(b *testing.B) {
	box := attach(b, newSandbox(b, Options{Environ: os.Environ()}), Tree{}, "")
	for i := range 15000 {
		testenv.Write(b, box.tree.Dir, fmt.Sprintf("-- %d/%d --\nx\n", i/100, i))
	}
	for b.Loop() {
		s, err := box.Open(b.Context())
		if err != nil {
			b.Fatal(err)
		}
		run(b, s, Command{Args: []string{"true"}})
		_ = s.Close()
	}
}

func TestBoxViewsHoldTheirChanges(t *testing.T) {
	eachMode(t, func(t *testing.T, start func(Options) *Sandbox) {
		box := attach(t, start(Options{}), Tree{}, viewFiles)
		checkViews(t, box, box.tree.Dir)
	})
	box := attach(t, newSandbox(t, Options{Disabled: true, Environ: os.Environ()}), Tree{}, viewFiles)
	checkViews(t, box, box.tree.Dir)
}

func TestDerivedExecutorsExistSideBySide(t *testing.T) {
	eachMode(t, func(t *testing.T, start func(Options) *Sandbox) {
		box := attach(t, start(Options{}), Tree{}, "-- manifest --\n1\n")
		step := Install{Run: func(_ context.Context, s Session) error {
			sh(t, s, "mkdir -p deps; cat manifest >> deps/history")
			return nil
		}}
		installed, err := box.Bare().Install(t.Context(), step)
		if err != nil {
			t.Fatal(err)
		}
		derived := map[string]Executor{"1": installed}
		for _, version := range []string{"2", "3"} {
			e, err := installed.Derive(t.Context(), []tree.Change{{Path: "manifest", After: text(version + "\n")}, {Path: "added", After: text("")}}, step)
			if err != nil {
				t.Fatal(err)
			}
			derived["1\n"+version] = e
		}
		for want, e := range derived {
			s := open(t, e.Open)
			if got := sh(t, s, "test ! -e added && cat deps/history"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
			if got, err := s.Written(t.Context()); len(got) != 0 || err != nil {
				t.Errorf("installed files count as written: %v, %v", got, err)
			}
		}
	})
}
