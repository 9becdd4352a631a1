package testenv

import (
	"bufio"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The models that ".ci/setup live-ollama" imports.
const (
	ChatModel      = "smollm2:135m"
	EmbeddingModel = "all-minilm:latest"
)

// Ollama starts a server of the test's own on loopback, with [ChatModel] and
// [EmbeddingModel] installed, and returns its address.
func Ollama(t testing.TB) string {
	t.Helper()
	cmd := exec.Command(Tool(t, "ollama/bin/ollama"), "serve")
	cmd.Env = []string{
		"HOME=" + t.TempDir(), "OLLAMA_MODELS=" + Tool(t, "ollama-models"),
		"OLLAMA_HOST=127.0.0.1:0", "OLLAMA_NO_CLOUD=1", "OLLAMA_NOPRUNE=1",
		"OLLAMA_CONTEXT_LENGTH=512", // for requests that name none; a small one is quick to fill
	}
	return "http://" + Serve(t, cmd, `Listening on (127\.0\.0\.1:\d+)`)
}

// Serve starts a server, ends it and its children with the test, and returns
// what the group in ready matched in the line that announced it.
func Serve(t testing.TB, cmd *exec.Cmd, ready string) string {
	t.Helper()
	output, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stdout = cmd.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait()
	})
	defer time.AfterFunc(3*time.Minute, stop).Stop()

	pattern := regexp.MustCompile(ready)
	var log strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); log.WriteString(lines.Text() + "\n") {
		if m := pattern.FindStringSubmatch(lines.Text()); m != nil {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return m[1]
		}
	}
	t.Fatalf("%s did not start:\n%s", cmd.Path, log.String())
	return ""
}
