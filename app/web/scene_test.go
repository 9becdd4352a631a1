package web

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"poing/app/bot"
	"poing/app/jobs"
	"poing/fixer"
	"poing/webhook"
)

const (
	token    = "correct-horse-battery-staple"
	patience = time.Minute
	pushing  = "Pushing" // the title of a run that no stop reaches any more
)

// scene is the site over a real queue, whose runs the test plays by hand.
type scene struct {
	*testing.T
	url    string
	queue  *jobs.Queue
	client *http.Client
	calls  chan call
}

type call struct {
	bot.Run
	end chan bot.Report
}

func (*scene) Decide(_ context.Context, req webhook.Request) (bot.Decision, error) {
	return bot.Decision{Taken: req.Sender != "stranger", Reason: req.Sender + " has no write access."}, nil
}
func (*scene) GiveUp(context.Context, bot.Run, string) error { return nil }

func (s *scene) Handle(ctx context.Context, run bot.Run) (bot.Report, error) {
	t := call{run, make(chan bot.Report, 1)}
	s.calls <- t
	select {
	case report := <-t.end:
		return report, nil
	case <-ctx.Done():
		if run.Request.Title == pushing {
			return <-t.end, nil
		}
		return bot.Report{Status: "stopped", Message: ctx.Err().Error(), Result: &fixer.Result{Status: fixer.Failed, Reason: ctx.Err().Error()}}, nil
	}
}

func newScene(t *testing.T, options Options) *scene {
	log := slog.New(slog.DiscardHandler)
	queue, err := jobs.Open(t.Context(), jobs.Options{
		Dir: t.TempDir(), Workers: 2, Lease: patience, History: time.Hour, Redact: strings.Clone, Log: log,
	})
	if err != nil {
		t.Fatal(err)
	}
	jar, _ := cookiejar.New(nil)
	s := &scene{T: t, queue: queue, client: &http.Client{Jar: jar}, calls: make(chan call, 200)}
	var working sync.WaitGroup
	working.Go(func() { _ = queue.Work(t.Context(), s) })
	options.Runs, options.Token, options.Log = queue, token, log
	options.InstallURL = func(context.Context) string { return options.GitHubURL + "/apps/poing/installations/new" }
	server := httptest.NewServer(Handler(options))
	s.url = server.URL
	t.Cleanup(func() { server.Close(); working.Wait(); queue.Close() })
	return s
}

func (s *scene) accept(req webhook.Request) {
	s.Helper()
	req.Identity = time.Now().String()
	if err := s.queue.Accept(s.Context(), req); err != nil {
		s.Fatal(err)
	}
}

func pullRequest(repo string, number int, title string) webhook.Request {
	return webhook.Request{Action: webhook.FixPR, Trigger: webhook.ByComment, Owner: "acme", Repo: repo, Number: number, Title: title, Sender: "maintainer"}
}

func (s *scene) next() call {
	s.Helper()
	select {
	case t := <-s.calls:
		return t
	case <-time.After(patience):
		s.Fatal("no run started")
		return call{}
	}
}

func (s *scene) start(req webhook.Request) call {
	s.Helper()
	s.accept(req)
	return s.next()
}

// finish ends a run and waits until that is stored.
func (s *scene) finish(t call, report bot.Report) {
	s.Helper()
	t.end <- report
	for deadline := time.Now().Add(patience); ; time.Sleep(2 * time.Millisecond) {
		if run, err := s.queue.Get(s.Context(), t.ID); err != nil || time.Now().After(deadline) {
			s.Fatalf("the run is %s: %v", run.Status, err)
		} else if run.Status.Final() {
			return
		}
	}
}

type answer struct {
	*http.Response
	body string
}

// do gets a path, or posts a form to it, and follows redirects.
func (s *scene) do(path string, form url.Values, header ...string) answer {
	s.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(form.Encode()))
	if err != nil {
		s.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := s.client.Do(req)
	if err != nil {
		s.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		s.Fatal(err)
	}
	return answer{resp, string(body)}
}

func (s *scene) logIn() *scene {
	s.do("/login", url.Values{"token": {token}})
	return s
}

func (s *scene) expect(a answer, status int, words ...string) {
	s.Helper()
	if a.StatusCode != status {
		s.Errorf("%s answered %d, want %d", a.Request.URL, a.StatusCode, status)
	}
	for _, word := range words {
		if !strings.Contains(a.body, word) {
			s.Errorf("%q is missing from %s:\n%.3000s", word, a.Request.URL, a.body)
		}
	}
}
