package fixer

import (
	"context"
	"fmt"
	"os"
	"testing"

	"poing/config"
	"poing/internal/testenv"
	"poing/internal/tree"
	"poing/internal/workspace"
	"poing/providers"
	"poing/providers/modeltest"
	"poing/runners/sandbox"
)

// scripted is a model that gives prepared answers.
type scripted struct {
	traits   providers.Traits
	answer   modeltest.Answer
	stops    []providers.Stop // of the first answers
	requests []providers.Request
}

func replying(replies ...string) *scripted { return &scripted{answer: modeltest.Replies(replies...)} }

func (s *scripted) Traits(context.Context) (providers.Traits, error) { return s.traits, nil }

func (s *scripted) Generate(_ context.Context, req providers.Request) (providers.Response, error) {
	call := len(s.requests)
	s.requests = append(s.requests, req)
	response := providers.Response{Text: s.answer(call, req.Text()), Stop: providers.Done, Usage: providers.Usage{ModelCalls: 1}}
	if call < len(s.stops) {
		response.Stop = s.stops[call]
	}
	return response, nil
}

// fixture is a service and a repository, with real tools run on the host.
type fixture struct {
	Service
	site Site
	dir  string
}

func newFixture(t *testing.T, archive string, model providers.Model) *fixture {
	t.Helper()
	f := &fixture{dir: testenv.Repo(t, archive)}
	f.site = f.reopened(t)
	var err error
	if f.Config, _, err = config.Load(f.site.Workspace.ReadFile); err != nil {
		t.Fatal(err)
	}
	f.Model = model
	return f
}

// fix runs a request, which must end with a status.
func (f *fixture) fix(t *testing.T, req Request, want Status) *Result {
	t.Helper()
	result, err := f.Fix(t.Context(), f.site, req)
	if err != nil {
		t.Fatal(err)
	}
	if result.Status != want {
		t.Fatalf("the status is %s, want %s: %s\n%.600s\n%.600s", result.Status, want, result.Reason, fmt.Sprint(result.Findings), result.Diff)
	}
	return result
}

// work is the author's change of a file, from what it was to what it is.
func (f *fixture) work(path, was string) []tree.Change {
	is, _ := f.site.Workspace.Original(path)
	return []tree.Change{{Path: path, Before: tree.File{Exists: true, Content: []byte(was)}, After: is}}
}

// reopened is the repository as it is now.
func (f *fixture) reopened(t *testing.T) Site {
	local, err := workspace.OpenLocal(t.Context(), f.dir)
	if err != nil {
		t.Fatal(err)
	}
	return Site{Workspace: local, Executor: sandbox.NewLocal(sandbox.LocalOptions{Dir: local.Root(), Environ: os.Environ(), Unconfined: true})}
}
