package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"poing/internal/testenv"
)

// TestEachKindOfProviderMakesAFix answers in each service's published form.
func TestEachKindOfProviderMakesAFix(t *testing.T) {
	const answer = `<think>{"summary": "a draft"}</think>` +
		`{"summary": "Greet", "edits": [{"op": "replace", "path": "greet.py", "find": "bye", "replace": "hello"}]}`
	answers := map[string]string{
		"/v1beta/models/gemini-3.7-flash:streamGenerateContent": fmt.Sprintf(`{"candidates": [{"content": {"parts": [{"text": %q}]}, "finishReason": "STOP"}]}`, answer),

		"/v1beta/interactions":    `{"id": "i1", "status": "in_progress"}`,
		"/v1beta/interactions/i1": fmt.Sprintf(`{"status": "completed", "steps": [{"type": "model_output", "content": [{"type": "text", "text": %q}]}]}`, answer),

		"/v1/messages": fmt.Sprintf(`{"type": "message", "content": [{"type": "text", "text": %q}], "stop_reason": "end_turn"}`, answer),
		"/responses":   fmt.Sprintf(`{"status": "completed", "output": [{"type": "message", "content": [{"type": "output_text", "text": %q}]}]}`, answer),

		"/api/tags": `{"models": []}`,
		"/api/show": `{"capabilities": ["thinking"], "model_info": {"general.architecture": "x", "x.context_length": 131072}}`,
		"/api/chat": fmt.Sprintf(`{"message": {"content": %q}, "done": true}`, answer),
	}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/v1beta/interactions" && !strings.Contains(string(body), "/workspace/greet.py") {
			t.Errorf("the agent was not given the file: %s", body)
		}
		w.Header().Set("Content-Type", "application/json")
		if answers[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, answers[r.URL.Path])
	}))
	defer service.Close()

	for _, flags := range []string{"--provider anthropic", "--provider openai", "--provider antigravity", "--provider gemini --model gemini-3.7-flash", "--provider ollama --model deepseek-r1:latest"} {
		dir := testenv.Repo(t, `
-- poing.json --
{"test_command": "sh check.sh"}
-- check.sh --
grep -q hello greet.py || { echo "greet.py:1:1: error: it does not greet"; exit 1; }
-- greet.py --
print("bye")
`)
		cmd := exec.Command(testenv.Binary(t), strings.Fields("--local --fix "+flags)...)
		cmd.Dir = dir
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GEMINI_API_KEY=not-a-real-key", "ANTHROPIC_API_KEY=not-a-real-key", "OPENAI_API_KEY=not-a-real-key", "GOOGLE_API_KEY=another", "POING_API_BASE=" + service.URL}
		out, err := cmd.CombinedOutput()
		content, _ := os.ReadFile(filepath.Join(dir, "greet.py"))
		if err != nil || !strings.Contains(string(content), "hello") || strings.Contains(string(out), "a draft") || strings.Contains(string(out), "GOOGLE_API_KEY") {
			t.Errorf("%s: %v\n%s", flags, err, out)
		}
	}
}

func TestAKilledFixLeavesItsAgentToTheNext(t *testing.T) {
	var started atomic.Int32
	victim := make(chan *os.Process, 1)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodPost {
			fmt.Fprintf(w, `{"id": "i%d", "status": "in_progress"}`, started.Add(1))
			return
		}
		if process := <-victim; process != nil {
			_ = process.Kill()
			return
		}
		fmt.Fprintf(w, `{"status": "completed", "steps": [{"type": "model_output", "content": [{"type": "text", "text": %q}]}]}`,
			`{"summary": "Greet", "edits": [{"path": "a.py", "find": "bye", "replace": "hello"}]}`)
	}))
	defer service.Close()
	dir, home := testenv.Repo(t, "-- a.py --\nprint('bye')\n"), t.TempDir()
	// The first is killed and the second picks its run up. The third asks anew.
	for i, want := range []int32{1, 1, 2} {
		cmd := exec.Command(testenv.Binary(t), "-C", dir, "fix", "Greet", "--dry-run", "--test-command", "true", "-p", "antigravity", "--api-base", service.URL)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GEMINI_API_KEY=not-a-real-key", "POING_EMBEDDING_MODEL=none"}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			victim <- cmd.Process
			close(victim)
		}
		if err := cmd.Wait(); (err != nil) != (i == 0) || started.Load() != want {
			t.Fatalf("fix %d ended with %v, and %d runs were started", i+1, err, started.Load())
		}
	}
}
