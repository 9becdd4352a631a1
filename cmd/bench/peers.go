package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"poing/internal/testenv"
)

// The peers, as PyPI knows them.
const (
	aiderPackage = "aider-chat==0.86.2"
	miniPackage  = "mini-swe-agent==2.4.6"
)

// attempts is what each tool gets: one try and three more. Aider has no setting for it.
const attempts = 4

// model is a model server on loopback: Ollama, or a script behind OpenAI's API.
type model struct {
	url, name string
	ollama    bool
	window    int
}

// scripted has the window that poing takes an unknown model to have.
func scripted(url string) model { return model{url: url, name: "scripted", window: 128_000} }

// job is all that a tool is told.
type job struct {
	dir   string
	file  string // where the fault is; only the peers are told
	text  string // with none, the failing tests are the job
	issue bool   // the text's first line is an issue's title
	test  string
	limit time.Duration // of the test, if it may hang
}

// task is what a peer is asked, if anything.
func (j job) task() string {
	if j.file == "" {
		return j.text
	}
	return "Fix the bug in " + j.file + " so that the tests pass."
}

// limitedTest is for the tools that have no time limit of their own.
func (j job) limitedTest() string {
	if j.limit == 0 {
		return j.test
	}
	return fmt.Sprintf("timeout %.0f %s", j.limit.Seconds(), j.test)
}

// tool is poing or a peer.
type tool struct {
	name    string
	command func(model, job) command
}

// tools returns, of poing and the named peers, those that --tools asks for. It installs the peers.
func (b *bench) tools(peers ...string) (tools []tool) {
	if slices.Contains(b.wanted, "poing") {
		tools = append(tools, tool{"poing", b.poingFix})
	}
	install := map[string]func() func(model, job) command{"aider": b.aider, "mini-swe-agent": b.mini}
	for _, peer := range peers {
		if slices.Contains(b.wanted, peer) {
			tools = append(tools, tool{peer, install[peer]()})
		}
	}
	return tools
}

// besidePeers reports whether tools are poing and at least one peer.
func besidePeers(tools []tool) bool { return len(tools) > 1 && tools[0].name == "poing" }

func (b *bench) poingFix(m model, j job) command {
	args := []string{"fix", "-o", "json", "--test-command", j.test, "--max-retries", fmt.Sprint(attempts - 1), "--model", m.name}
	if m.ollama {
		args = append(args, "--provider", "ollama", "--api-base", m.url)
	} else {
		args = append(args, "--provider", "openai-compatible", "--api-base", m.url+"/v1")
	}
	if j.limit > 0 {
		args = append(args, "--test-timeout", j.limit.String())
	}
	if title, body, _ := strings.Cut(j.text, "\n"); j.issue {
		args = append(args, "--issue-title", title, "--issue-body", body)
	} else if j.text != "" {
		args = append(args, j.text)
	}
	return b.poing(j.dir, args...)
}

// peer is a Python program in an environment of its own.
type peer struct {
	bin string
	env []string
}

// install fetches a peer on first use. The peer gets a home folder of its own,
// and a proxy that refuses, and reports, any request beyond loopback.
func (b *bench) install(spec string) peer {
	dir := b.kept(spec, func(dir string) {
		fmt.Fprintln(b.out, "  installing", spec)
		b.expect(0, command{args: []string{"python3", "-m", "venv", dir}})
		b.expect(0, command{args: []string{filepath.Join(dir, "bin/pip"), "install", "-q", "--disable-pip-version-check", spec}})
	})
	var refused atomic.Value
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refused.Store(r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	b.Cleanup(func() {
		if proxy.Close(); refused.Load() != nil {
			fmt.Fprintf(b.out, "  %s asked for %s, and was refused\n", spec, refused.Load())
		}
	})
	env := []string{
		"HOME=" + b.kept("home", func(string) {}), "BROWSER=true", "LITELLM_LOCAL_MODEL_COST_MAP=True", "OPENAI_API_KEY=none",
		"http_proxy=" + proxy.URL, "https_proxy=" + proxy.URL, "no_proxy=127.0.0.1,localhost",
	}
	for _, name := range []string{"GOCACHE", "GOPATH"} { // they would move with the home folder
		env = append(env, name+"="+strings.TrimSpace(b.expect(0, command{args: []string{"go", "env", name}}).stdout))
	}
	return peer{filepath.Join(dir, "bin"), env}
}

// command runs one of the peer's programs, which reach models through LiteLLM.
func (p peer) command(m model, dir, program string, args ...string) command {
	return command{
		dir: dir, env: append(slices.Clip(p.env), "OPENAI_API_BASE="+m.url+"/v1", "OLLAMA_API_BASE="+m.url),
		args: append([]string{filepath.Join(p.bin, program), "--model", m.liteName()}, args...),
	}
}

func (m model) liteName() string {
	if m.ollama {
		return "ollama_chat/" + m.name
	}
	return "openai/" + m.name
}

// aider has the settings that it ships: for a strong model a map of the
// repository and search-and-replace edits, and for a local one whole files.
func (b *bench) aider() func(model, job) command {
	p := b.install(aiderPackage)
	return func(m model, j job) command {
		dir := b.TempDir()
		metadata, modelSettings := filepath.Join(dir, "metadata.json"), filepath.Join(dir, "settings.yml")
		// With the window given, it downloads no price list.
		b.write(metadata, fmt.Sprintf(`{%q: {"max_input_tokens": %d, "max_output_tokens": 4096, "mode": "chat"}}`, m.liteName(), m.window))
		settings := `"edit_format": "diff", "use_repo_map": true`
		if m.ollama { // left to itself it asks for a new context size each time, and Ollama reloads the model
			settings = fmt.Sprintf(`"edit_format": "whole", "extra_params": {"num_ctx": %d}`, m.window)
		}
		b.write(modelSettings, fmt.Sprintf(`[{"name": %q, %s}]`, m.liteName(), settings))
		args := []string{
			"--model-metadata-file", metadata, "--model-settings-file", modelSettings, "--auto-test", "--test-cmd", j.limitedTest(),
			"--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-show-model-warnings", "--no-detect-urls",
			"--yes-always", "--no-auto-commits", "--no-dirty-commits", "--no-gitignore", "--no-stream", "--no-pretty", "--no-fancy-input",
			"--chat-history-file", filepath.Join(dir, "chat.md"), "--input-history-file", filepath.Join(dir, "input"), "--timeout", "3600",
			"--max-chat-history-tokens", fmt.Sprint(m.window), // or it pays for summaries of its retries
		}
		if j.file != "" { // given only the tests' output, a small model does not see what is wanted
			b.write(filepath.Join(dir, "first"), "/test\n")
			args = append(args, "--file", j.file, "--load", filepath.Join(dir, "first"))
		}
		// Its --test flag runs the tests but never asks the model; /test does both.
		return p.command(m, j.dir, "aider", append(args, "--message", cmp.Or(j.task(), "/test"))...)
	}
}

// mini has the prompts that it ships for models without tool calls. One of its
// steps is one command, so an attempt is three: read, edit, test. The commands
// are the model's own, so they run with no network and can write only to the tree.
func (b *bench) mini() func(model, job) command {
	testenv.Need(b, "bwrap")
	p := b.install(miniPackage)
	p.env = append(p.env, "MSWEA_CONFIGURED=true", "MSWEA_COST_TRACKING=ignore_errors", "MSWEA_SILENT_STARTUP=1")
	confined, err := json.Marshal(strings.Fields("--unshare-all --cap-drop ALL --die-with-parent --new-session --ro-bind / / --tmpfs /tmp --tmpfs /run --dev /dev"))
	b.check(err)
	return func(m model, j job) command {
		return p.command(m, j.dir, "mini",
			"--agent-class", "default", "--model-class", "litellm_textbased", "--environment-class", "bubblewrap",
			"--config", "mini_textbased.yaml", "--config", fmt.Sprint("agent.step_limit=", 3*attempts), "--config", "model.model_kwargs.temperature=0",
			"--config", "model.model_kwargs.timeout=3600", "--config", "environment.cwd="+j.dir, "--config", "environment.wrapper_args="+string(confined),
			"--task", strings.TrimSpace(j.task()+"\n\nMake this pass: "+j.limitedTest()))
	}
}
