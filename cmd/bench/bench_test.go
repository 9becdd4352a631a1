package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"poing/cmd/bench/jsonl"
	"poing/internal/testenv"
)

// The measures check that the work they time gets done, so these tests run them
// at toy sizes, with no peers, and look at no figure that is a time.

func take(t *testing.T, args ...string) (string, error) {
	t.Helper()
	testenv.Need(t, "time", "bwrap")
	var out strings.Builder
	cmd := newCommand(&out)
	cmd.SetErr(&out)
	cmd.SetArgs(append([]string{"--tools=poing", "--repeat=1", "--files=20", "--keep", t.TempDir()}, args...))
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func expectLines(t *testing.T, args []string, lines ...string) {
	t.Helper()
	t.Parallel()
	out, err := take(t, args...)
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, line := range lines {
		if !strings.Contains(out, line) {
			t.Errorf("want %q in:\n%s", line, out)
		}
	}
}

func TestLocalMeasures(t *testing.T) {
	expectLines(t, []string{"fix", "commands"}, "generated, 20 files", "poing: ", "undo", "event, with no cache")
}

func TestServerMeasures(t *testing.T) {
	testenv.Tool(t, "postgres")
	expectLines(t, strings.Fields("push deliveries flows dashboard --deliveries=40 --threads=2 --history=100"),
		"times as fast", "a second, p99", "2 threads: pushed", "an issue", "PostgreSQL, history: 100")
}

func TestTokensCountsTheLookUpForCodeThatWasNotShown(t *testing.T) {
	clone := testenv.Repo(t, "-- cart.py --\ndef discount():\n    return 0\n-- far.py --\nLIMIT = 1\n-- other.py --\n")
	var tasks []task
	for i, file := range []string{"-- cart.py --\ndef discount():\n    return 5\n", "-- far.py --\nLIMIT = 2\n"} {
		testenv.Write(t, clone, file)
		testenv.Git(t, clone, "commit", "-qam", "Fix")
		tasks = append(tasks, task{
			Kind: fmt.Sprint("kind", i), Repo: "owner/" + filepath.Base(clone), Commit: testenv.Git(t, clone, "rev-parse", "HEAD"),
			Fix: []string{strings.Fields(file)[1]}, Test: "true", Issue: "The discount is wrong",
		})
	}
	file := filepath.Join(t.TempDir(), "tasks")
	if err := jsonl.Write(file, tasks); err != nil {
		t.Fatal(err)
	}
	expectLines(t, []string{"tokens", "--tasks", file, "--clones", filepath.Dir(clone)},
		"in 1 calls", "first prompt: 1", "in 2 calls", "first prompt: 0")
}

func TestAMeasureNamesTheInputThatItLacks(t *testing.T) {
	if _, err := take(t, "tokens"); err == nil || !strings.Contains(err.Error(), "--tasks") {
		t.Errorf("got %v", err)
	}
}
