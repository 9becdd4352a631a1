package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"poing/internal/testenv"
	"poing/internal/tree"
)

func open(t testing.TB, opener func(context.Context, ...tree.Change) (Session, error), changes ...tree.Change) Session {
	t.Helper()
	s, err := opener(context.Background(), changes...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// run runs a command and returns how it ended and all that it printed.
func run(t testing.TB, s Session, cmd Command) (Exit, string) {
	t.Helper()
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	exit, err := s.Run(context.Background(), cmd)
	if err != nil {
		t.Fatalf("%q: %v\n%s", cmd.Args, err, &out)
	}
	return exit, strings.TrimSpace(out.String())
}

func script(text string) Command { return Command{Args: []string{"sh", "-c", text}} }

// sh runs a script that must succeed.
func sh(t testing.TB, s Session, text string) string {
	t.Helper()
	exit, out := run(t, s, script(text))
	if exit != (Exit{}) {
		t.Fatalf("%s: %+v\n%s", text, exit, out)
	}
	return out
}

func TestHostRunsInPlace(t *testing.T) {
	dir := t.TempDir()
	s := open(t, NewHost(dir, os.Environ()).Open)
	sh(t, s, "echo $CI > made")
	if got, _ := os.ReadFile(filepath.Join(dir, "made")); string(got) != "true\n" {
		t.Errorf("made = %q", got)
	}
	if exit, _ := run(t, s, Command{Args: []string{"no-such-program"}}); exit.Status != 127 {
		t.Errorf("a missing program gave %+v", exit)
	}
}

func TestHostEndsDetachedChildren(t *testing.T) {
	testenv.Need(t, "setsid")
	const detach = `env -i setsid sh -c 'echo $$ > pid; exec sleep 300' & until [ -s pid ]; do sleep 0.01; done; `
	for _, end := range []string{"exit", "time-out", "cancel"} {
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			s := open(t, NewHost(t.TempDir(), os.Environ()).Open)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			cmd := script(detach + "echo ready; sleep 300")
			cmd.Stdout = &bytes.Buffer{}
			switch end {
			case "exit":
				cmd.Args = script(detach).Args
			case "time-out":
				cmd.Timeout = 3 * time.Second
			case "cancel":
				cmd.Stdout = onWrite(cancel)
			}
			exit, err := s.Run(ctx, cmd)
			if exit.TimedOut != (end == "time-out") || errors.Is(err, context.Canceled) != (end == "cancel") {
				t.Fatalf("got %+v, %v", exit, err)
			}
			text, _ := fs.ReadFile(s.Root().FS, "pid")
			pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
			if err != nil {
				t.Fatal(err)
			}
			if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
				t.Errorf("the detached child is still there: %v", err)
			}
		})
	}
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestHostCopyLeavesTheTreeAlone(t *testing.T) {
	dir, _ := realPath(t.TempDir())
	testenv.Write(t, dir, "-- a --\nold\n-- node_modules/pkg/index.js --\npkg\n-- Cargo.toml --\n-- target/CACHEDIR.TAG --\n")
	if err := os.Symlink(filepath.Join(dir, "a"), filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	s := open(t, NewLocal(LocalOptions{Dir: dir, Environ: os.Environ(), Unconfined: true}).Open)
	if got := sh(t, s, "echo new > link; test ! -e target && cat a node_modules/pkg/index.js"); got != "new\npkg" {
		t.Errorf("the copy holds %q", got)
	}
	if got, _ := os.ReadFile(filepath.Join(dir, "a")); string(got) != "old\n" {
		t.Errorf("the tree holds %q", got)
	}
}
