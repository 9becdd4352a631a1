package jobs

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"poing/app/bot"
	"poing/internal/pgtest"
	"poing/webhook"
)

func TestASubjectHasOneRunAtATime(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		h, calls := stepper()
		p := s.open().work(h)
		p.ask("shop#1", "first")
		first := next(s, calls, "first")
		p.await(p.ask("shop#1", "second"), Queued)
		p.ask("shop#2", "other")
		next(s, calls, "other").end <- nil
		first.end <- nil
		next(s, calls, "second")
	})
}

func TestASlowAdmissionKeepsItsPlace(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		h, calls := stepper()
		slow := make(chan struct{})
		h.admit = func(_ context.Context, req webhook.Request) (bool, error) {
			if req.Identity == "first" {
				<-slow
			}
			return true, nil
		}
		p := s.open().work(h)
		p.ask("shop#1", "first")
		p.await(p.ask("shop#1", "second"), Queued)
		p.ask("shop#2", "other")
		next(s, calls, "other")
		close(slow)
		next(s, calls, "first").end <- nil
		next(s, calls, "second")
	})
}

func TestRepositoriesTakeTurns(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.opts.Workers = 1
		h, calls := stepper()
		p := s.open().work(h)
		p.ask("busy#0", "busy#0")
		running := next(s, calls, "busy#0")
		// Each is admitted although the only worker is taken.
		for _, subject := range []string{"busy#1", "busy#2", "busy#3", "blog#1", "blog#2", "wiki#1"} {
			p.await(p.ask(subject, subject), Queued)
		}
		for _, subject := range []string{"blog#1", "wiki#1", "busy#1", "blog#2", "busy#2", "busy#3"} {
			running.end <- nil
			running = next(s, calls, subject)
		}
	})
}

func TestTheRepositoryWithFewestWorkersGoesFirst(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		h, calls := stepper()
		p := s.open().work(h)
		p.ask("slow#1", "slow#1")
		next(s, calls, "slow#1")
		p.ask("quick#1", "quick#1")
		quick := next(s, calls, "quick#1")
		p.await(p.ask("slow#2", "slow#2"), Queued)
		p.await(p.ask("quick#2", "quick#2"), Queued)
		quick.end <- nil
		next(s, calls, "quick#2")
	})
}

// With no sweeps and no polling, only the request's own write can start the run.
func TestARunStartsWithoutPolling(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.limits.tick, s.limits.poll = time.Hour, time.Hour
		p := s.open().work(handler{})
		for i := range 5 {
			p.await(p.ask("shop#1", fmt.Sprint(i)), "fixed")
		}
	})
}

func TestAnotherProcessHearsOfARunAtOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, pgtest.Database(t))
	s.limits.tick, s.limits.poll = time.Hour, time.Hour
	s.open().work(handler{})
	front := s.another()
	for i := range 5 {
		front.await(front.ask("shop#1", fmt.Sprint(i)), "fixed")
	}
}

func TestAShortPauseFreesTheWorkerAndKeepsTheOrder(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.opts.Workers = 1
		h, calls := stepper()
		p := s.open().work(h)
		id := p.ask("shop#1", "first")
		first := next(s, calls, "first")
		if err := first.Journal.Save(s.Context(), "pushed", []byte{0, 255}); err != nil {
			s.Fatal(err)
		}
		p.await(p.ask("shop#1", "second"), Queued)
		first.end <- fmt.Errorf("replying: %w", &bot.PauseError{Until: time.Now().Add(90 * time.Second), Reason: "rate limit"})
		if run := p.await(id, Paused); run.Message != "rate limit" || time.Until(run.Due) < time.Second {
			s.Errorf("%+v", run)
		}
		p.ask("shop#2", "other")
		next(s, calls, "other").end <- nil

		p.exec(`UPDATE runs SET due = 1 WHERE id = $1`, id)
		first = next(s, calls, "first")
		saved, err := first.Journal.Load(s.Context(), "pushed")
		unsaved, _ := first.Journal.Load(s.Context(), "never")
		if err != nil || string(saved) != "\x00\xff" || unsaved != nil || first.ID != id {
			s.Errorf("resumed as %s with %q and %q: %v", first.ID, saved, unsaved, err)
		}
		first.end <- nil
		next(s, calls, "second")
	})
}

func TestALongPauseLetsALaterRequestPass(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		h, calls := stepper()
		p := s.open().work(h)
		id := p.ask("shop#1", "first")
		next(s, calls, "first").end <- &bot.PauseError{Until: time.Now().Add(time.Hour)}
		p.ask("shop#1", "second")
		second := next(s, calls, "second")

		// Once due, it waits for the run that passed it and for no other.
		p.await(p.ask("shop#1", "third"), Queued)
		p.exec(`UPDATE runs SET due = 1 WHERE id = $1`, id)
		p.await(id, Queued)
		p.ask("shop#2", "other")
		next(s, calls, "other").end <- nil
		second.end <- nil
		next(s, calls, "first").end <- nil
		next(s, calls, "third")
	})
}

func TestStop(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.opts.Workers = 1
		h, calls := stepper()
		h.admit = func(_ context.Context, req webhook.Request) (bool, error) { return req.Sender == "mona", nil }
		p := s.open().work(h)
		paused := p.ask("shop#1", "paused")
		next(s, calls, "paused").end <- &bot.PauseError{Until: time.Now().Add(time.Hour)}
		running := p.ask("shop#1", "running")
		c := next(s, calls, "running")
		waiting := p.await(p.ask("shop#1", "waiting"), Queued).ID

		stop := request("shop#1", "a stranger's")
		stop.Action, stop.Sender = webhook.Stop, "eve"
		if p.await(p.send(stop), Ignored); c.ctx.Err() != nil {
			s.Fatal("a stranger stopped the run")
		}
		stop.Identity, stop.Sender = "a writer's", "mona"
		stopID := p.send(stop)
		p.ask("shop#1", "later")

		if run := p.await(stopID, Applied); run.Message != "Runs stopped: 3." {
			s.Error(run.Message)
		}
		if run := p.await(running, Stopped); run.Message != "stopped by mona" {
			s.Error(run.Message)
		}
		p.await(waiting, Stopped)
		// The paused run has a comment to finish; the one that never started has not.
		if next(s, calls, "paused").ctx.Err() == nil {
			s.Error("the paused run was resumed")
		}
		p.await(paused, Stopped)
		if next(s, calls, "later").ctx.Err() != nil {
			s.Error("a later request was stopped")
		}
		if err := p.Cancel(s.Context(), running, "me"); !errors.Is(err, ErrWrongState) {
			s.Errorf("cancelling a finished run: %v", err)
		}
	})
}

func TestCancelReachesAnotherProcess(t *testing.T) {
	t.Parallel()
	s := newScene(t, pgtest.Database(t))
	h, calls := stepper()
	s.open().work(h)
	front := s.another()
	id := front.ask("shop#1", "a")
	next(t, calls, "a")
	if err := front.Cancel(t.Context(), id, "the operator"); err != nil {
		t.Fatal(err)
	}
	if run := front.await(id, Stopped); run.Message != "stopped by the operator" {
		t.Error(run.Message)
	}
}

func TestASaveLearnsOfAStopAtOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, pgtest.Database(t))
	s.limits.tick = time.Hour
	seen := make(chan error, 1)
	front := s.open()
	s.another().work(handler{handle: func(ctx context.Context, run bot.Run) (bot.Report, error) {
		err := errors.Join(front.Cancel(ctx, run.ID, "mona"), run.Journal.Save(ctx, "push", nil))
		seen <- errors.Join(err, context.Cause(ctx))
		return fixed, nil
	}})
	front.ask("shop#1", "a")
	if err := receive(t, seen); err == nil || err.Error() != "stopped by mona" {
		t.Errorf("before the push the context says %v", err)
	}
}

func TestManyProcessesKeepEachSubjectsOrder(t *testing.T) {
	t.Parallel()
	s := newScene(t, pgtest.Database(t))
	s.limits.failures = 100
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	busy, done := map[string]bool{}, map[string]int{}
	h := handler{handle: func(_ context.Context, run bot.Run) (bot.Report, error) {
		subject := run.Request.Subject()
		mu.Lock()
		if busy[subject] || run.Request.Title != fmt.Sprint(done[subject]) {
			t.Errorf("%s: request %s started after %d results, busy %v", subject, run.Request.Title, done[subject], busy[subject])
		}
		busy[subject] = true
		fails := random.IntN(5) == 0
		mu.Unlock()
		time.Sleep(time.Millisecond)
		mu.Lock()
		defer mu.Unlock()
		if busy[subject] = false; fails {
			return bot.Report{}, errors.New("502")
		}
		done[subject]++
		return fixed, nil
	}}
	// They also race to make the schema.
	processes := make([]*process, 3)
	var starting sync.WaitGroup
	for i := range processes {
		machine := *s
		starting.Go(func() { processes[i] = machine.another().work(h) })
	}
	starting.Wait()
	const subjects, each = 6, 15
	for i := range subjects * each {
		req := request(fmt.Sprintf("repo%d#%d", i%2, i%subjects), fmt.Sprint(i))
		req.Title = fmt.Sprint(i / subjects)
		processes[i%len(processes)].send(req)
	}
	p := processes[0]
	eventually(t, "all are fixed", func() bool { return p.count(`runs WHERE status = 'fixed'`) == subjects*each })
	if n := p.count(`(SELECT DISTINCT worker FROM runs) workers`); n < 2 {
		t.Errorf("%d processes did the work", n)
	}
}
