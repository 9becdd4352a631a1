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
)

const (
	token    = "correct-horse-battery-staple"
	patience = time.Minute
)

// scene is the site over a real queue, whose runs the test plays by hand.
type scene struct {
	*testing.T
	url    string
	queue  *jobs.Queue
	client *http.Client
	turns  chan turn
}

type turn struct {
	bot.Run
	end chan bot.Report
}

func (*scene) Admit(_ context.Context, req bot.Request) (bool, error) {
	return req.Sender != "stranger", nil
}
func (*scene) GiveUp(context.Context, bot.Run, string) error { return nil }

func (s *scene) Handle(ctx context.Context, run bot.Run) (bot.Report, error) {
	t := turn{run, make(chan bot.Report, 1)}
	s.turns <- t
	select {
	case report := <-t.end:
		return report, nil
	case <-ctx.Done():
		return bot.Report{Status: "stopped", Message: context.Cause(ctx).Error()}, nil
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
	s := &scene{T: t, queue: queue, client: &http.Client{Jar: jar}, turns: make(chan turn, 200)}
	var working sync.WaitGroup
	working.Go(func() { _ = queue.Work(t.Context(), s) })
	options.Runs, options.Token, options.Log = queue, token, log
	options.InstallURL = func() string { return options.GitHubURL + "/apps/poing/installations/new" }
	server := httptest.NewServer(Handler(options))
	s.url = server.URL
	t.Cleanup(func() { server.Close(); working.Wait(); queue.Close() })
	return s
}

func (s *scene) accept(req bot.Request) {
	s.Helper()
	req.Identity = time.Now().String()
	if err := s.queue.Accept(s.Context(), req); err != nil {
		s.Fatal(err)
	}
}

func pullRequest(repo string, number int, title string) bot.Request {
	return bot.Request{Action: bot.FixPR, Trigger: bot.ByComment, Owner: "acme", Repo: repo, Number: number, Title: title, Sender: "maintainer"}
}

func (s *scene) next() turn {
	s.Helper()
	select {
	case t := <-s.turns:
		return t
	case <-time.After(patience):
		s.Fatal("no run started")
		return turn{}
	}
}

func (s *scene) start(req bot.Request) turn {
	s.Helper()
	s.accept(req)
	return s.next()
}

// finish ends a run and waits until that is stored.
func (s *scene) finish(t turn, report bot.Report) {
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
