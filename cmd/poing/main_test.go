package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/pflag"

	"poing/internal/testenv"
	"poing/providers/modeltest"
)

func TestTheFixFlagStandsForTheCommandOnly(t *testing.T) {
	for typed, want := range map[string]string{
		"--local --fix -p ollama": "fix --local -p ollama",
		"-C check --fix":          "fix -C check",
		"check --fix":             "check --fix",
		"fix --local --fix":       "fix --local --fix",
	} {
		if got := expandFixFlag(newRootCommand(), strings.Fields(typed)); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s is read as %s", typed, got)
		}
	}
}

// greeter is a repository, a model that edits it, and the fix that brings them together.
func greeter(t *testing.T, args ...string) (*exec.Cmd, *modeltest.Server) {
	model := modeltest.Start(modeltest.Replies(`{"summary": "Greet", "edits": [{"path": "a.py", "find": "bye", "replace": "hello"}]}`))
	t.Cleanup(model.Close)
	cmd := exec.Command(testenv.Binary(t), slices.Concat([]string{"fix", "--test-command", "true"}, model.Flags(), args)...)
	cmd.Dir = testenv.Repo(t, "-- a.py --\nprint('bye')\n-- b.py --\n")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	return cmd, model
}

func TestFilesFromAGlobAreNoRequest(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, "-- a.py --\n-- b.py --\n-- my c.py --\n")
	for typed, want := range map[string]string{
		"-f|a.py|b.py|my c.py":          "a.py,b.py,my c.py: ",
		"-f|a.py|b.py|Fix the discount": "a.py,b.py: Fix the discount",
		"-f|a.py|Fix the discount|b.py": "a.py,b.py: Fix the discount",
		"Tidy|b.py|-f|a.py":             "a.py: Tidy b.py",
		"-f|a.py|修复折扣":                  "a.py: 修复折扣",
		"-f|a.py|make|b.py|pass":        "a.py: make b.py pass",
		"Tidy|b.py":                     ": Tidy b.py",
		"-f|a.py|b.py|typo.py":          `there is no file "typo.py"; a request goes in quotes, or before --files`,
	} {
		o, flags := &fixOptions{globals: &globals{dir: dir}}, pflag.NewFlagSet("", pflag.ContinueOnError)
		o.addFilesFlag(flags)
		err := errors.Join(flags.Parse(strings.Split(typed, "|")), o.readArgs(flags.Args()))
		got := strings.Join(o.files, ",") + ": " + o.request
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s is read as %q", typed, got)
		}
	}
}

func TestAFixOutlivesItsReader(t *testing.T) {
	cmd, _ := greeter(t, "Greet")
	progress, err := cmd.StderrPipe()
	if err := errors.Join(err, progress.Close(), cmd.Run()); err != nil {
		t.Fatal(err)
	}
	if content, _ := os.ReadFile(filepath.Join(cmd.Dir, "a.py")); !strings.Contains(string(content), "hello") {
		t.Errorf("a.py holds %s", content)
	}
}

func TestAnInterruptEndsTheWaitForInput(t *testing.T) {
	input, _ := io.Pipe()
	defer input.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if _, err := locateText(ctx, []string{"-"}, input); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAServerUnderNohupOutlivesTheTerminal(t *testing.T) {
	cmd := exec.Command("nohup", testenv.Binary(t), "serve", "--no-sandbox", "--listen", "127.0.0.1:0", "--data-dir", t.TempDir())
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	url := testenv.Serve(t, cmd, `url=(http://\S+)`)
	if err := cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	for range 20 { // a signal takes a moment to arrive
		resp, err := http.Get(url + "/healthz")
		if err != nil || resp.Body.Close() != nil || resp.StatusCode != http.StatusOK {
			t.Fatalf("got %v, %v", resp, err)
		}
	}
}
