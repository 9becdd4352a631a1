package jobs

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"poing/app/bot"
	"poing/webhook"
)

func TestRiverRetriesAndSnoozesARunAsOneJob(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.limits.backoff = 20 * time.Millisecond
		failure, pause := errors.New("502 with hunter2"), &bot.PauseError{Reason: "rate limit"}
		ends := []error{failure, failure, pause, failure, nil}
		var tries atomic.Int32
		p := s.open().work(handler{handle: func(context.Context, bot.Run) (bot.Report, error) { return fixed, ends[tries.Add(1)-1] }})
		p.await(p.ask("shop#1", "a"), "fixed")
		list, err := p.river.JobList(s.Context(), river.NewJobListParams().Kinds(retryArgs{}.Kind()))
		s.must(err)
		if len(list.Jobs) != 1 || len(list.Jobs[0].Errors) != 2 || !strings.HasSuffix(list.Jobs[0].Errors[1].Error, "Try 3 of 12 failed: 502 with [hidden]") {
			s.Errorf("River has %d jobs, the first of them %+v", len(list.Jobs), list.Jobs[0])
		}
	})
}

func TestARunWhoseJobIsLostGoesOn(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		h, calls := stepper()
		p := s.open().work(h)
		id := p.ask("shop#1", "a")
		next(s, calls, "a").end <- &bot.PauseError{Until: time.Now().Add(time.Hour)}
		p.await(id, Paused)
		p.exec(`UPDATE runs SET job = -1, due = 1`)
		next(s, calls, "a").end <- nil
		p.await(id, "fixed")
	})
}

func TestARetryWaitsForAWorker(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		s.opts.Workers = 1
		h, calls := stepper()
		p := s.open().work(h)
		id := p.ask("shop#1", "a")
		first := next(s, calls, "a")
		p.await(p.ask("shop#2", "b"), Queued)
		first.end <- &bot.PauseError{Until: time.Now().Add(2 * time.Second)}
		other := next(s, calls, "b")
		if p.await(id, Queued); len(calls) > 0 {
			s.Error("two runs share one worker")
		}
		other.end <- nil
		next(s, calls, "a")
	})
}

func TestANoticeTurnsIntoRequestsAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		p := s.open().work(handler{next: []webhook.Request{request("shop#1", "a"), request("shop#2", "b"), request("shop#1", "a")}})
		notice := request("shop#0", "push")
		notice.Action, notice.Trigger = webhook.Notice, webhook.ByPush
		p.send(notice)
		eventually(s, "two runs are all that is left", func() bool {
			return p.count(`runs WHERE status = 'fixed'`) == 2 && p.count(`runs`) == 2
		})
	})
}

func TestATaskKnowsWhenItLastSucceeded(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		passes := make(chan time.Time, 10)
		var tries atomic.Int32
		s.opts.Tasks = []Task{{Name: "look", Every: time.Hour, Do: func(_ context.Context, last time.Time) error {
			if passes <- last; tries.Add(1) == 1 {
				return errors.New("GitHub is down")
			}
			return nil
		}}}
		began := time.Now()
		p := s.open().work(handler{})
		if failed, retried := receive(s, passes), receive(s, passes); !failed.IsZero() || !retried.IsZero() {
			s.Errorf("before any success it was told of %v and %v", failed, retried)
		}
		eventually(s, "the pass is stored", func() bool { return p.count(`tasks WHERE name = 'look'`) == 1 })
		p.exit()
		s.open().work(handler{})
		if last := receive(s, passes); last.Before(began) {
			s.Errorf("after a restart it was told of %v", last)
		}
	})
}

func TestTheHealthCheckLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		p := s.open()
		s.must(p.Check(s.Context()))
		jobs, err := p.river.JobList(s.Context(), river.NewJobListParams())
		if n := p.count(`runs`) + p.count(`repositories`) + p.count(`totals`) + p.count(`events`); err != nil || n+len(jobs.Jobs) > 0 {
			s.Errorf("%d rows and the jobs %v: %v", n, jobs, err)
		}
		p.exec(`ALTER TABLE memos RENAME TO gone`)
		eventually(s, "the check fails", func() bool { return p.Check(s.Context()) != nil })
		p.exec(`ALTER TABLE gone RENAME TO memos`)
		eventually(s, "the check passes", func() bool { return p.Check(s.Context()) == nil })
	})
}
