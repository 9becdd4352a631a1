package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"poing/app/githubtest"
)

func TestARunWaitsForTheModelAndHoldsNoWorker(t *testing.T) {
	r := newReview(t, Options{Down: true, Flags: []string{"--workers", "1"}})
	model, _ := url.Parse(r.Model.URL)
	var back atomic.Bool
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !back.Load() {
			http.Error(w, `{"error": {"message": "high demand"}}`, http.StatusServiceUnavailable)
			return
		}
		httputil.NewSingleHostReverseProxy(model).ServeHTTP(w, req)
	}))
	defer gateway.Close()
	r.Setup.Flags = append(r.Setup.Flags, "--api-base", gateway.URL+"/v1")
	r.Serve()

	r.pull.Comment(maintainer, "/fix")
	r.Await("the run to wait", func() bool {
		status := byBot(r.pull.Comments())
		return len(status) == 1 && strings.Contains(status[0].Body, "Waiting for the model")
	})
	r.Ask(r.repo.OpenIssue(maintainer, "Another", ""), "/poing help")
	back.Store(true)
	r.Result(r.pull.Issue, 1)
	r.expectFixed()
}

func TestAStrangersFloodCostsNextToNoCalls(t *testing.T) {
	r := newReview(t, Options{Unchecked: true})
	for range 120 {
		r.pull.Comment(stranger, "/fix")
	}
	r.awaitTurnedDown(120)
	if calls, answers := len(r.GitHub.Calls()), len(byBot(r.pull.Comments())); calls > 30 || answers != 1 {
		t.Errorf("%d calls and %d answers", calls, answers)
	}
}

func TestACommandIsAskedForHoweverOftenItFailed(t *testing.T) {
	r := newReview(t, Options{Down: true})
	r.pull.Comment(maintainer, "/poing help")
	all := r.GitHub.Deliveries()
	for range 6 {
		r.GitHub.Redeliver(all[len(all)-1])
	}
	r.Serve()
	r.Result(r.pull.Issue, 1)
}

func TestAForksCommitAfterTheCommandIsNotWorkedOnInSilence(t *testing.T) {
	var r *review
	var fork *githubtest.Repo
	push := func(login string) string {
		r.before = fork.Commit("farewell", login, githubtest.File{Path: "README", Content: r.before})
		return r.before[:7]
	}
	r = newRepo(t, Options{Flags: []string{"--redeliver-every", "0"}, Model: meanwhile(func() { push(stranger) }, edits(spelling))})
	fork = r.repo.Fork(stranger)
	r.open(fork, githubtest.PullOptions{Author: stranger, MaintainersMayEdit: true})
	ask := func() { r.pull.Comment(maintainer, "/fix") }

	r.whileDown(ask, func() { push(stranger) })
	expectWords(t, r.Result(r.pull.Issue, 1), "`stranger` pushed "+r.before[:7], "comment `/fix` again")
	status := r.fix() // and now while the model is asked
	expectWords(t, status, "`stranger` pushed "+r.before[:7], "Nothing was pushed", "git apply")
	r.expectUntouched()

	r.whileDown(ask, func() { push(maintainer) })
	expectWords(t, r.Result(r.pull.Issue, 3), "`maintainer` pushed "+r.before[:7], "Pushed")
}
