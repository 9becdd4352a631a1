package providers

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// failing is a model that always fails in one way.
type failing struct{ failure Error }

func (m failing) Generate(context.Context, Request) (Response, error) { return Response{}, &m.failure }
func (m failing) Traits(context.Context) (Traits, error)              { return Traits{}, nil }

func TestHowLongAFailureIsWaitedOut(t *testing.T) {
	for name, c := range map[string]struct {
		failure     Error
		fallbacks   int
		pause       bool
		least, most int // seconds
		away        int // seconds of the pause; 0 for none
	}{
		"overloaded":                 {failure: Error{Cause: ErrBusy}, least: 240, most: 360},
		"with a fallback":            {failure: Error{Cause: ErrBusy}, fallbacks: 1, least: 245, most: 370},
		"a wrong address":            {failure: Error{Cause: ErrUnreachable}},
		"the network is gone":        {failure: Error{Cause: ErrUnreachable, Reached: true}, least: 240, most: 360},
		"a local server has stopped": {failure: Error{Cause: ErrUnreachable, Reached: true, Local: true}, least: 25, most: 36},
		"answers that are paid for":  {failure: Error{Cause: ErrBrokeOff}, pause: true, least: 5, most: 9},
		"overloaded, in the App":     {failure: Error{Cause: ErrBusy}, pause: true, least: 5, most: 9, away: 15},
		"asked to stay away":         {failure: Error{Cause: ErrBusy, RetryAfter: time.Minute}, pause: true, away: 60},
		"a rate limit, in the App":   {failure: Error{Cause: ErrRateLimit, RetryAfter: 40 * time.Second}, pause: true, least: 80, most: 80, away: 40},
		"a wrong address in the App": {failure: Error{Cause: ErrUnreachable}, pause: true},
		"a wrong key in the App":     {failure: Error{Cause: ErrKey}, pause: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			models := []Model{failing{c.failure}, failing{c.failure}}[:1+c.fallbacks]
			begun := time.Now()
			_, err := Retrier{Notify: func(string) {}, Backoff: time.Second, Pause: c.pause}.Model(models...).Generate(t.Context(), Request{})
			waited, away := int(time.Since(begun).Seconds()), 0
			if outage, ok := errors.AsType[*OutageError](err); ok {
				away = int(time.Until(outage.Until).Seconds())
			}
			if !errors.Is(err, c.failure.Cause) || waited < c.least || waited > c.most || away != c.away {
				t.Errorf("%s: got %v after %d s, and a pause of %d s", name, err, waited, away)
			}
		})
	}
}
