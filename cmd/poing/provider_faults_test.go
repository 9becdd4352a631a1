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

const greeting = `{"summary": "Greet", "edits": [{"op": "replace", "path": "greet.txt", "find": "bye", "replace": "hello"}]}`

// askToGreet runs poing fix against a service, and reports whether the file was changed.
func askToGreet(t *testing.T, service http.HandlerFunc, settings string, args ...string) (out string, fixed bool) {
	t.Helper()
	server := httptest.NewServer(service)
	defer server.Close()
	dir := testenv.Repo(t, "-- greet.txt --\nbye\n-- poing.json --\n{\"fix\": {"+settings+"}}\n")
	cmd := exec.Command(testenv.Binary(t), append([]string{"-C", dir, "fix", "--test-command", "true", "--api-base", server.URL}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "POING_EMBEDDING_MODEL=none"}
	printed, _ := cmd.CombinedOutput()
	content, _ := os.ReadFile(filepath.Join(dir, "greet.txt"))
	return string(printed), string(content) == "hello\n"
}

// chatOnly is a server that has chat completions alone, and never streams.
func chatOnly(message func(w http.ResponseWriter, request string) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/chat/completions" {
			http.NotFound(w, r)
		} else if said := message(w, string(request)); said != "" {
			fmt.Fprintf(w, `{"choices": [{"message": %s, "finish_reason": "stop"}], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}`, said)
		}
	}
}

func TestAnOutageIsWaitedOut(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	out, fixed := askToGreet(t, chatOnly(func(w http.ResponseWriter, _ string) string {
		if calls.Add(1) <= 4 { // about 15 seconds
			http.Error(w, `{"error": {"message": "high demand"}}`, http.StatusServiceUnavailable)
			return ""
		}
		return fmt.Sprintf(`{"content": %q}`, greeting)
	}), "", "Say hello in greet.txt", "-p", "openai-compatible", "-m", "m")
	if !fixed || !strings.Contains(out, "trying again in") {
		t.Errorf("after %d calls:\n%s", calls.Load(), out)
	}
}

func TestAnAnswerFiledAsReasoningIsAskedForWithoutTheSchema(t *testing.T) {
	t.Parallel()
	for _, field := range []string{"reasoning_content", "reasoning"} {
		var calls atomic.Int32
		out, fixed := askToGreet(t, chatOnly(func(_ http.ResponseWriter, request string) string {
			if calls.Add(1); strings.Contains(request, "response_format") {
				return fmt.Sprintf(`{"content": "", %q: %q}`, field, greeting)
			}
			return fmt.Sprintf(`{"content": %q, %q: "hmm"}`, greeting, field)
		}), "", "Say hello in greet.txt", "-p", "openai-compatible", "-m", "m")
		if !fixed || calls.Load() != 2 {
			t.Errorf("%s, after %d calls:\n%s", field, calls.Load(), out)
		}
	}
}

func TestAnAnswerToHalfAPromptIsRefused(t *testing.T) {
	t.Parallel()
	out, fixed := askToGreet(t, func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/api/show" {
			fmt.Fprint(w, `{"model_info": {"general.architecture": "x", "x.context_length": 131072, "general.parameter_count": 32e9}}`)
		} else if len(request) > 4*2050 {
			fmt.Fprintf(w, `{"message": {"content": %q}, "done": true, "prompt_eval_count": 2050}`, greeting)
		} else {
			fmt.Fprint(w, `{"message": {"content": "{\"summary\": \"Nothing\"}"}, "done": true}`)
		}
	}, "", "Say hello in greet.txt. "+strings.Repeat("It is to be kind to all who come by. ", 400), "-p", "ollama", "-m", "m")
	if fixed || !strings.Contains(out, "too long") || !strings.Contains(out, "2050") {
		t.Errorf("fixed: %t\n%s", fixed, out)
	}
}

func TestCostIsShownOrSaidToBeUnknown(t *testing.T) {
	t.Parallel()
	service := chatOnly(func(http.ResponseWriter, string) string { return fmt.Sprintf(`{"content": %q}`, greeting) })
	for want, flags := range map[string][]string{`"costUSD": 0.003`: {"--price", "2,0.2,10"}, "no cap on cost applies": nil} {
		out, fixed := askToGreet(t, service, `"max_cost": 1`, append(flags, "Say hello in greet.txt", "-o", "json", "-p", "openai-compatible", "-m", "gpt-5")...)
		if !fixed || !strings.Contains(out, want) || strings.Contains(out, "costUSD") != (flags != nil) {
			t.Errorf("want %s in:\n%s", want, out)
		}
	}
}
