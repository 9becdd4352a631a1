package e2e

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"poing/app/githubtest"
	"poing/internal/redact"
	"poing/internal/testenv"
	"poing/providers/modeltest"
)

// patience is how long anything may take, on a machine that is very busy.
const patience = 2 * time.Minute

// Options configures a World.
type Options struct {
	// Model scripts the model; with none, poing runs with --provider none.
	Model      modeltest.Answer
	Enterprise bool
	Flags      []string // added to those of poing serve
	Env        []string // added to its environment
	Down       bool     // leave it to the test to call Serve
	// Unchecked spares the time that holding traffic against GitHub's descriptions takes.
	Unchecked bool
}

// World is one test's GitHub, model and server. When the test fails it logs
// what the server printed and the calls that GitHub got.
type World struct {
	testing.TB
	GitHub *githubtest.Server
	Model  *modeltest.Server
	Server *Server
	Setup  Setup // what Serve runs

	starting sync.RWMutex
}

// Start makes a World, which ends with the test.
func Start(t testing.TB, options Options) *World {
	t.Helper()
	testenv.Need(t, "bwrap")
	var gh *githubtest.Server
	if options.Unchecked {
		gh = githubtest.Start(githubtest.Options{Dir: t.TempDir(), Enterprise: options.Enterprise})
		t.Cleanup(gh.Close)
	} else {
		gh = githubtest.New(t, githubtest.Options{Enterprise: options.Enterprise})
	}
	w := &World{TB: t, GitHub: gh}
	// What a server asks to have again at its start waits until its address is known.
	gh.Inject(githubtest.Fault{Route: "POST /app/hook/deliveries/{delivery_id}/attempts", Times: math.MaxInt, Do: func() {
		w.starting.RLock()
		defer w.starting.RUnlock()
	}})
	provider := []string{"--provider", "none"}
	if options.Model != nil {
		w.Model = modeltest.Start(options.Model)
		t.Cleanup(w.Model.Close)
		provider = w.Model.Flags()
	}
	w.Setup = Setup{
		Binary: testenv.Binary(t), Dir: t.TempDir(), App: gh.App(), APIURL: gh.APIURL, GraphQLURL: gh.GraphQLURL,
		Flags: slices.Concat(provider, options.Flags),
		Env:   slices.Concat(Environ(), []string{"POING_GITHUB_WRITES_PER_MINUTE=0"}, options.Env),
	}
	t.Cleanup(func() {
		if t.Failed() {
			var calls strings.Builder
			all := gh.Calls()
			for _, call := range all[max(len(all)-60, 0):] {
				fmt.Fprintf(&calls, "\n%s %d %s", call.At.Format("04:05.000"), call.Status, call.Route)
			}
			t.Logf("GitHub's last calls:%s", &calls)
		}
	})
	if !options.Down {
		w.Serve()
	}
	return w
}

// Environ is this process's environment, less its keys and its settings for poing.
func Environ() []string {
	return slices.DeleteFunc(redact.Environ(os.Environ()), func(v string) bool {
		return strings.HasPrefix(v, "POING_") || strings.HasPrefix(v, "GITHUB_")
	})
}

// Serve starts a server as w.Server, and has GitHub's webhooks sent to it.
func (w *World) Serve() *Server {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	defer cancel()
	w.starting.Lock()
	defer w.starting.Unlock()
	server, err := Launch(ctx, w.Setup)
	if err != nil {
		w.Fatal(err)
	}
	w.Server = server
	w.GitHub.SetWebhookURL(server.URL + "/webhook")
	w.Cleanup(func() {
		w.GitHub.SetWebhookURL("")
		server.Kill()
		if w.Failed() {
			w.Logf("poing serve printed:\n%s", server.Output())
		}
	})
	return server
}

// Kill crashes w.Server. Until the next Serve, deliveries fail.
func (w *World) Kill() {
	w.GitHub.SetWebhookURL("")
	w.Server.Kill()
}

// Await waits until done holds, asking again whenever something happens on GitHub.
func (w *World) Await(what string, done func() bool) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	defer cancel()
	if err := w.GitHub.Await(ctx, done); err != nil {
		w.Fatalf("waiting for %s: %v", what, err)
	}
}

// Result waits for the nth run on an issue or pull request to end, counting
// from 1, and returns its status comment.
func (w *World) Result(on *githubtest.Issue, n int) string {
	w.Helper()
	w.Await("the run to end", func() bool { return len(Results(on)) >= n })
	body := Results(on)[n-1].Body
	w.Logf("run %d on #%d ended with:\n%.3000s", n, on.Number, body)
	return body
}

// Ask comments as the maintainer, and returns the status comment of the run that follows.
func (w *World) Ask(on *githubtest.Issue, command string) string {
	w.Helper()
	n := len(Results(on)) + 1
	on.Comment(githubtest.Maintainer, command)
	return w.Result(on, n)
}
