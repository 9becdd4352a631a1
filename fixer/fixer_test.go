package fixer

import (
	"context"
	"os"
	"testing"

	"poing/config"
	"poing/internal/testenv"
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
	tree, err := workspace.OpenLocal(t.Context(), f.dir)
	if err != nil {
		t.Fatal(err)
	}
	f.site = Site{Workspace: tree, Executor: sandbox.NewHost(tree.Root(), os.Environ())}
	if f.Config, _, err = config.Load(tree.ReadFile); err != nil {
		t.Fatal(err)
	}
	f.Model = model
	return f
}

// fix runs a request, and puts the tree back afterwards.
func (f *fixture) fix(t *testing.T, req Request, want Status) (result *Result) {
	t.Helper()
	var fixErr error
	_, err := f.site.Workspace.(*workspace.Local).Edit(func() bool {
		result, fixErr = f.Fix(t.Context(), f.site, req)
		return false
	})
	if err != nil || fixErr != nil {
		t.Fatal(err, fixErr)
	}
	if result.Status != want {
		t.Fatalf("the status is %s, want %s: %s\n%+v\n%s", result.Status, want, result.Reason, result.Findings, result.Diff)
	}
	return result
}
