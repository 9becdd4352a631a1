package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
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

func TestHostEndsDetachedChildren(t *testing.T) {
	testenv.Need(t, "setsid")
	const detach = `env -i setsid sh -c 'echo $$ > pid; exec sleep 300' & until [ -s pid ]; do sleep 0.01; done; `
	for _, end := range []string{"exit", "time-out", "cancel"} {
		t.Run(end, func(t *testing.T) {
			t.Parallel()
			s := open(t, NewLocal(LocalOptions{Dir: t.TempDir(), Environ: os.Environ(), Unconfined: true}).Open)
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
