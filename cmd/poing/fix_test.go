package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"poing/internal/testenv"
	"poing/providers/modeltest"
)

// TestFixStories plays the stories in testdata/fix through the real binary.
// Each starts in "repo", a repository with one commit. Beyond testscript's own:
//
//	model FILE...   answer with these replies in turn
//	prompt N        put the Nth prompt, from 1, on stdout
//	status N ARG... run poing, which must exit with N
//	counter         serve 1, 2, 3… at $COUNTER, for tests that must differ between views
func TestFixStories(t *testing.T) {
	testenv.Need(t, "git", "go", "python3", "node", "npm")
	binary := testenv.Binary(t)
	home, _ := os.UserHomeDir()
	type modelKey struct{}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join(testenv.Root, "testdata", "fix"),
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
			env.Setenv("HOME", home) // for the toolchains and their caches
			env.Setenv("POING_PROVIDER", "none")
			env.Cd = filepath.Join(env.WorkDir, "repo")
			env.Values[modelKey{}] = new(*modeltest.Server)
			testenv.Commit(t, env.Cd)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": func(ts *testscript.TestScript, _ bool, files []string) {
				var replies []string
				for _, file := range files {
					replies = append(replies, ts.ReadFile(filepath.Join(ts.Getenv("WORK"), file)))
				}
				server := modeltest.Start(modeltest.Replies(replies...))
				ts.Defer(server.Close)
				*ts.Value(modelKey{}).(**modeltest.Server) = server
				ts.Setenv("POING_PROVIDER", "openai-compatible")
				ts.Setenv("POING_API_BASE", server.URL+"/v1")
				ts.Setenv("POING_MODEL", "scripted")
			},
			"prompt": func(ts *testscript.TestScript, absent bool, args []string) {
				prompts := (*ts.Value(modelKey{}).(**modeltest.Server)).Prompts()
				var n int
				_, err := fmt.Sscan(args[0], &n)
				ts.Check(err)
				if absent != (n > len(prompts)) {
					ts.Fatalf("there were %d prompts:\n%s", len(prompts), strings.Join(prompts, "\n=====\n"))
				} else if !absent {
					fmt.Fprint(ts.Stdout(), prompts[n-1])
				}
			},
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				got := "exit status 0"
				if err := ts.Exec("poing", args[1:]...); err != nil {
					got = err.Error()
				}
				if got != "exit status "+args[0] {
					ts.Fatalf("poing ended with %s, want %s", got, args[0])
				}
			},
			"counter": func(ts *testscript.TestScript, _ bool, _ []string) {
				var n atomic.Int32
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, n.Add(1)) }))
				ts.Defer(server.Close)
				ts.Setenv("COUNTER", server.URL)
			},
		},
	})
}
