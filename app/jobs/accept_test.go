package jobs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"poing/app/bot"
	"poing/webhook"
)

func TestAcceptedRequestsOutliveTheProcessAndRunOnce(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		p := s.open()
		var senders sync.WaitGroup
		for i := range 60 {
			senders.Go(func() {
				req := request(fmt.Sprint("shop#", i%20), fmt.Sprint("comment ", i%20))
				req.Body = "NUL \x00, 'quotes' and $1"
				if err := p.Accept(s.Context(), req); err != nil {
					s.Error(err)
				}
			})
		}
		senders.Wait()
		p.exit()

		var runs atomic.Int32
		p = s.open().work(handler{handle: func(_ context.Context, run bot.Run) (bot.Report, error) {
			runs.Add(1)
			return bot.Report{Status: "fixed", Message: run.Request.Body + "\xff"}, nil
		}})
		eventually(s, "all are fixed", func() bool { return p.count(`runs WHERE status = 'fixed'`) == 20 })
		run := p.await(p.ask("shop#3", "comment 3"), "fixed")
		if n := p.count(`runs`); n != 20 || runs.Load() != 20 || run.Request.Body != "NUL \x00, 'quotes' and $1" {
			s.Errorf("%d rows, %d runs, body %q", n, runs.Load(), run.Request.Body)
		}
	})
}

func TestAFullQueueRefuses(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.limits.repositoryDepth, s.limits.depth, s.limits.tick = 2, 4, patience
		p := s.open()
		stop := request("shop#1", "stop")
		stop.Action = webhook.Stop
		for _, step := range []struct {
			req  webhook.Request
			want error
		}{
			{request("shop#1", "a"), nil}, {request("shop#2", "b"), nil}, {request("shop#3", "c"), ErrFull},
			{stop, nil}, {request("blog#1", "d"), nil}, {request("wiki#1", "e"), ErrFull},
		} {
			if err := p.Accept(s.Context(), step.req); !errors.Is(err, step.want) {
				s.Errorf("%s: got %v, want %v", step.req.Identity, err, step.want)
			}
		}
		p.work(handler{})
		eventually(s, "there is room again", func() bool {
			return p.sweep() == nil && p.Accept(s.Context(), request("shop#3", "c")) == nil
		})
	})
}

func TestAFullDiskRefusesAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, "")
	p := s.open()
	kept := p.ask("shop#1", "kept")
	p.exec(`PRAGMA max_page_count = 1`) // no more than it has
	large := request("shop#2", "large")
	large.Body = strings.Repeat("x", 1<<20)
	if err := p.Accept(t.Context(), large); err == nil || !strings.Contains(err.Error(), "full") {
		t.Fatalf("got %v, want a full disk", err)
	}
	if err := p.Check(t.Context()); err == nil {
		t.Error("it calls itself healthy")
	}
	p.exec(`PRAGMA max_page_count = 1000000`)
	eventually(t, "it is healthy again", func() bool { return p.Check(t.Context()) == nil })
	p.work(handler{}).await(kept, "fixed")
	p.await(p.send(large), "fixed")
}

func TestOneFailingWriteSparesItsBatch(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		p := s.open()
		results := make([]error, 3)
		var writes []write
		for i, statement := range []string{`INSERT INTO repositories (name) VALUES ('a')`, `NONSENSE`, `INSERT INTO repositories (name) VALUES ('b')`} {
			writes = append(writes, write{
				apply: func(b *batch) error { _, err := b.exec(statement); return err },
				done:  func(err error) { results[i] = err },
			})
		}
		for len(writes) > 0 {
			writes = p.commit(writes)
		}
		if results[0] != nil || results[1] == nil || results[2] != nil || p.count(`repositories`) != 2 {
			s.Errorf("results %v, %d rows", results, p.count(`repositories`))
		}
	})
}

func TestRequestsThatAreTurnedDown(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		var asked atomic.Int32
		p := s.open().work(handler{admit: func(context.Context, webhook.Request) (bool, error) { asked.Add(1); return false, nil }})
		command, issue := request("shop#1", "command"), request("shop#2", "issue")
		command.Body, issue.Trigger = "a stranger's text", webhook.ByOpening
		p.send(issue)
		run := p.await(p.send(command), Ignored)
		eventually(s, "the issue is forgotten", func() bool { return p.count(`runs`) == 1 })
		p.await(p.send(command), Ignored)
		if asked.Load() != 2 || run.Request.Body != "" || run.CanRetry() || run.Message != "mona may not." {
			s.Errorf("asked %d times; %+v", asked.Load(), run)
		}
	})
}

func TestRetry(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		h, calls := stepper()
		p := s.open().work(h)
		id := p.ask("shop#1", "a")
		first := next(s, calls, "a")
		if _, err := p.Retry(s.Context(), id); !errors.Is(err, ErrWrongState) {
			s.Errorf("retrying a running run: %v", err)
		}
		if _, err := p.Retry(s.Context(), "none\x00"); !errors.Is(err, ErrNotFound) {
			s.Errorf("retrying no run: %v", err)
		}
		first.end <- nil
		p.await(id, "fixed")
		again, err := p.Retry(s.Context(), id)
		twice, _ := p.Retry(s.Context(), id)
		second := next(s, calls, "a")
		if err != nil || again == id || twice != again || second.ID != again {
			s.Errorf("%s was retried as %s and %s: %v", id, again, twice, err)
		}
		second.end <- nil
		p.await(again, "fixed")
		later, err := p.Retry(s.Context(), id)
		if err != nil || later == again || next(s, calls, "a").ID != later {
			s.Errorf("after its retry %s had ended, %s was retried as %s: %v", again, id, later, err)
		}
		if retries, err := p.List(s.Context(), Filter{RetryOf: id}, 10); err != nil || len(retries) != 2 || retries[0].RetryOf != id {
			s.Errorf("its retries are %+v: %v", retries, err)
		}
	})
}

func TestTheDatabaseIsPrivate(t *testing.T) {
	t.Parallel()
	s := newScene(t, "")
	s.opts.Dir = filepath.Join(s.opts.Dir, "a b?é#%")
	if err := os.Mkdir(s.opts.Dir, 0o755); err != nil {
		t.Fatal(err)
	}
	s.open().ask("shop#1", "a")
	for _, name := range []string{"poing.db", "poing.db-wal"} {
		if file, err := os.Stat(filepath.Join(s.opts.Dir, name)); err != nil || file.Mode().Perm() != 0o600 || file.Size() == 0 {
			t.Errorf("%s: %v, %v", name, file, err)
		}
	}
}
