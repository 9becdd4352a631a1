package jobs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"poing/app/bot"
	"poing/internal/pgtest"
	"poing/providers"
	"poing/webhook"
)

// abandon leaves a run as a worker would that froze or was killed in it.
func (p *process) abandon(subject, identity string) *lease {
	p.t.Helper()
	p.exec(`UPDATE runs SET status = 'queued' WHERE id = $1`, p.ask(subject, identity))
	var l *lease
	err := p.write(func(b *batch) (err error) {
		l, err = p.claimNext(b, execution)
		return err
	})
	if err != nil || l == nil {
		p.t.Fatalf("claimed %v: %v", l, err)
	}
	l.cancel, l.log = func(error) {}, p.opts.Log
	return l
}

func TestASilentWorkerLosesItsRun(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		p := s.open()
		frozen := p.abandon("shop#1", "a")
		var cause error
		frozen.cancel = func(err error) { cause = err }
		if err := frozen.Save(s.Context(), "step", []byte("old")); err != nil {
			s.Fatal(err)
		}
		p.exec(`UPDATE runs SET due = 1`) // the lease runs out
		h, calls := stepper()
		p.work(h)
		heir := next(s, calls, "a")

		// The old worker wakes up, and can do nothing.
		if err := frozen.Save(s.Context(), "step", []byte("late")); !errors.Is(err, ErrTakenOver) || !errors.Is(cause, providers.ErrSuspended) {
			s.Errorf("its Save gave %v, and ended its context with %v", err, cause)
		}
		if err := frozen.finish(bot.Report{Status: "failed"}); !errors.Is(err, ErrTakenOver) {
			s.Errorf("its result gave %v", err)
		}
		if step, _ := heir.Journal.Load(s.Context(), "step"); string(step) != "old" || heir.ID != frozen.id {
			s.Errorf("run %s goes on from %q", heir.ID, step)
		}
		heir.end <- nil
		events, err := p.Timeline(s.Context(), p.await(heir.ID, "fixed"))
		if err != nil || len(events) != 1 || events[0].Phase != Queueing || p.count(`memos`) != 0 {
			s.Errorf("timeline %+v, %d memos: %v", events, p.count(`memos`), err)
		}
	})
}

func TestALivingWorkerKeepsItsRunAndADeadOneDoesNot(t *testing.T) {
	t.Parallel()
	s := newScene(t, pgtest.Database(t))
	s.opts.Lease = 3 * time.Second
	dead := s.open()
	dead.abandon("shop#1", "orphan")
	dead.exit()
	h, calls := stepper()
	p := s.another().work(h)
	id := p.ask("shop#2", "long")
	long := next(t, calls, "long")
	next(t, calls, "orphan").end <- nil
	time.Sleep(s.opts.Lease / 3)
	if long.ctx.Err() != nil || p.count(`runs WHERE crashes > 0`) != 1 {
		t.Errorf("the living worker's context: %v", context.Cause(long.ctx))
	}
	long.end <- nil
	p.await(id, "fixed")
}

func TestARestartResumesItsOwnRunsAtOnce(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.opts.Lease = time.Hour
		p := s.open()
		id := p.abandon("shop#1", "a").id
		p.exit()
		s.open().work(handler{}).await(id, "fixed")
	})
}

func TestARunThatCannotSucceedIsGivenUpWithOneComment(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		fail  func() error
		tries int32
		cause string
	}{
		"crash":     {func() error { panic("nil map") }, 5, "crashed or was killed 5 times"},
		"error":     {func() error { return errors.New("502 with hunter2") }, 3, "Try 3 of 3 failed: 502 with [hidden]"},
		"full disk": {func() error { return fmt.Errorf("cloning: %w", syscall.ENOSPC) }, 1, "disk is full"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "")
			s.limits.failures = 3
			var tries, comments atomic.Int32
			causes := make(chan string, 10)
			p := s.open().work(handler{
				handle: func(_ context.Context, run bot.Run) (bot.Report, error) {
					if run.Request.Identity == "next" {
						return fixed, nil
					}
					tries.Add(1)
					return bot.Report{}, test.fail()
				},
				giveUp: func(_ bot.Run, cause string) error {
					switch comments.Add(1) {
					case 1:
						return errors.New("GitHub is down")
					case 2:
						return &bot.PauseError{Reason: "rate limit"}
					}
					causes <- cause
					return nil
				},
			})
			id, later := p.ask("shop#1", "doomed"), p.ask("shop#1", "next")
			run := p.await(id, Errored)
			p.await(later, "fixed")
			if cause := receive(t, causes); !strings.Contains(cause, test.cause) || run.Message != cause || tries.Load() != test.tries || len(causes) > 0 {
				t.Errorf("after %d tries it said %q and stored %q", tries.Load(), cause, run.Message)
			}
		})
	}
}

func TestARunThatKeepsGettingFurtherIsNotGivenUp(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.limits.crashes, s.limits.failures = 2, 2
		var tries atomic.Int32
		p := s.open().work(handler{
			handle: func(ctx context.Context, run bot.Run) (bot.Report, error) {
				try := tries.Add(1)
				// From the eighth try on it is stuck at one step.
				if err := run.Journal.Save(ctx, fmt.Sprint("step ", min(try, 8)), nil); err != nil {
					s.Error(err)
				}
				if try <= 4 {
					panic("nil map")
				}
				return bot.Report{}, errors.New("502")
			},
			giveUp: func(bot.Run, string) error { return nil },
		})
		if p.await(p.ask("shop#1", "a"), Errored); tries.Load() != 9 {
			s.Errorf("given up after %d tries", tries.Load())
		}
	})
}

func TestARunEndsEvenIfNothingCanBeSaid(t *testing.T) {
	t.Parallel()
	s := newScene(t, "")
	s.limits.failures = 2
	down := errors.New("GitHub is down")
	p := s.open().work(handler{
		admit: func(_ context.Context, req webhook.Request) (bool, error) {
			if req.Identity == "unchecked" {
				return false, down
			}
			return true, nil
		},
		handle: func(context.Context, bot.Run) (bot.Report, error) { return bot.Report{}, down },
		giveUp: func(run bot.Run, _ string) error {
			if run.Request.Identity == "unchecked" {
				t.Error("a sender who may be a stranger got a comment")
			}
			return down
		},
	})
	for _, identity := range []string{"unchecked", "checked"} {
		if run := p.await(p.ask("shop#1", identity), Errored); !strings.Contains(run.Message, down.Error()) {
			t.Errorf("%s: %q", identity, run.Message)
		}
	}
}

func TestAnAdmissionOutlastsTheCrashesThatEndARun(t *testing.T) {
	t.Parallel()
	s := newScene(t, "")
	p := s.open()
	patient, hopeless := p.ask("shop#1", "a"), p.ask("shop#2", "b")
	p.exec(`UPDATE runs SET crashes = CASE id WHEN $1 THEN 5 ELSE 20 END`, patient)
	p.work(handler{}).await(patient, "fixed")
	p.await(hopeless, Errored)
}

func TestDrain(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.opts.Drain = time.Second
		h, calls := stepper()
		p := s.open().work(h)
		short := p.ask("shop#1", "short")
		finishing := next(s, calls, "short")
		long := p.ask("shop#2", "long")
		cut := next(s, calls, "long")
		waiting := p.await(p.ask("shop#3", "waiting"), Queued).ID

		time.AfterFunc(s.opts.Drain/4, func() { finishing.end <- nil })
		p.drain()
		p.await(short, "fixed")
		if !errors.Is(context.Cause(cut.ctx), providers.ErrSuspended) || len(calls) > 0 {
			s.Errorf("the long run ended with %v, and %d more started", context.Cause(cut.ctx), len(calls))
		}
		if n := p.count(`runs WHERE status = 'queued' AND crashes = 0 AND failures = 0`); n != 2 {
			s.Errorf("%d runs are back in the queue with nothing held against them", n)
		}
		p.exit()
		p = s.open().work(handler{})
		p.await(long, "fixed")
		p.await(waiting, "fixed")
	})
}

func TestWorkGoesOnAfterPostgresDropsEveryConnection(t *testing.T) {
	t.Parallel()
	s := newScene(t, pgtest.Database(t))
	h, calls := stepper()
	p := s.open().work(h)
	id := p.ask("shop#1", "a")
	running := next(t, calls, "a")
	p.exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`)
	eventually(t, "a request is accepted", func() bool { return p.Accept(t.Context(), request("shop#2", "b")) == nil })
	next(t, calls, "b")
	running.end <- nil
	eventually(t, "the first run is fixed", func() bool { run, _ := p.Get(t.Context(), id); return run.Status == "fixed" })
}
