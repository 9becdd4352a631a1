package jobs

import (
	"context"
	"fmt"
	"testing"
	"time"

	"poing/webhook"
)

// written is a comment on one pull request, made at a second.
func written(action webhook.Action, second int, trigger webhook.Trigger, id int64) webhook.Request {
	req := request("shop#1", fmt.Sprint(action, id))
	req.Action, req.At, req.Trigger, req.CommentID = action, time.Unix(1_700_000_000+int64(second), 0), trigger, id
	return req
}

func TestAStopEndsWhatWasWrittenBeforeItWhicheverArrivesFirst(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		h, calls := stepper()
		p := s.open().work(h)
		for i, test := range []struct {
			name                   string
			second                 int
			trigger                webhook.Trigger
			id                     int64
			stoppedIfFirst, ifLate bool
		}{
			{"earlier", -1, webhook.ByReview, 900, true, true},
			{"later", 1, webhook.ByReview, 1, false, false},
			{"a lower id", 0, webhook.ByComment, 49, true, true},
			{"a higher id", 0, webhook.ByComment, 51, false, false},
			{"no way to tell", 0, webhook.ByLabel, 0, true, false},
		} {
			for j, stopped := range []bool{test.stoppedIfFirst, test.ifLate} {
				fix, stop := written(webhook.FixPR, test.second, test.trigger, test.id), written(webhook.Stop, 0, webhook.ByComment, 50)
				fix.Number, stop.Number = 1+2*i+j, 1+2*i+j
				fix.Identity, stop.Identity = fmt.Sprint(test.name, j), fmt.Sprint("stop ", test.name, j)
				late := j == 1
				if late {
					p.await(p.send(stop), Applied)
				}
				id := p.send(fix)
				if late && stopped {
					p.await(id, Stopped)
					continue
				}
				c := next(s, calls, fix.Identity)
				p.await(p.send(stop), Applied)
				if stopped {
					p.await(id, Stopped)
				} else {
					c.end <- nil
					if run := p.await(id, "fixed"); run.StoppedBy != "" {
						s.Errorf("%s was asked to stop", fix.Identity)
					}
				}
			}
		}
	})
}

func TestARunWaitsUntilAStopThatOvertookItIsChecked(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		h, calls := stepper()
		writers := make(chan bool)
		h.admit = func(_ context.Context, req webhook.Request) (bool, error) {
			return req.Action != webhook.Stop || <-writers, nil
		}
		p := s.open().work(h)
		for i, writer := range []bool{false, true} {
			p.send(written(webhook.Stop, 10*i+1, webhook.ByComment, int64(i)))
			fix := written(webhook.FixPR, 10*i, webhook.ByComment, int64(i))
			id := p.await(p.send(fix), Queued).ID
			if writers <- writer; !writer {
				next(s, calls, fix.Identity).end <- nil
				p.await(id, "fixed")
			} else if run := p.await(id, Stopped); !run.Started.IsZero() {
				s.Error("the run started")
			}
		}
		// The operator's retry is a later request than the stop.
		last, _ := p.List(s.Context(), Filter{Status: Stopped}, 1)
		_, err := p.Retry(s.Context(), last[0].ID)
		s.must(err)
		next(s, calls, last[0].Request.Identity)
	})
}

func TestRunsStartInTheOrderInWhichTheyWereWritten(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		p := s.open()
		for _, second := range []int{3, 1, 2} {
			p.send(written(webhook.FixPR, second, webhook.ByComment, int64(second)))
		}
		h, calls := stepper()
		p.work(h)
		for _, identity := range []string{"fix1", "fix2", "fix3"} {
			next(s, calls, identity).end <- nil
		}
	})
}

func TestAFloodDelaysNoStop(t *testing.T) {
	t.Parallel()
	onBoth(t, func(s *scene) {
		h, calls := stepper()
		h.admit = func(ctx context.Context, req webhook.Request) (bool, error) {
			if req.Sender == "eve" {
				<-ctx.Done()
			}
			return true, ctx.Err()
		}
		p := s.open().work(h)
		id := p.ask("shop#1", "a")
		next(s, calls, "a")
		for i := range 40 {
			req := request("shop#1", fmt.Sprint("flood ", i))
			req.Sender, req.Action = "eve", []webhook.Action{webhook.FixPR, webhook.Stop}[i%2]
			p.send(req)
		}
		stop := request("shop#1", "stop")
		stop.Action = webhook.Stop
		p.send(stop)
		p.await(id, Stopped)
	})
}
