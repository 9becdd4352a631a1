package providers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Model returns a model that retries, and moves on to the next of models when
// one is unavailable. It stays there, so that the prompt cache keeps hitting.
func (r Retrier) Model(models ...Model) Model { return &chain{retrier: r, models: models} }

type chain struct {
	retrier Retrier
	models  []Model
	current atomic.Int32
}

func (c *chain) Generate(ctx context.Context, req Request) (Response, error) {
	req.Messages = slices.Clone(req.Messages)
	for i, message := range req.Messages {
		req.Messages[i].Text = neverEmpty(message.Text)
	}
	var resp Response
	var usage Usage
	err := c.do(ctx, func(model Model) (err error) {
		resp, err = model.Generate(ctx, req)
		usage.Add(resp.Usage)
		return err
	})
	resp.Usage = usage
	return resp, err
}

func (c *chain) Traits(ctx context.Context) (traits Traits, err error) {
	err = c.do(ctx, func(model Model) (err error) {
		traits, err = model.Traits(ctx)
		return err
	})
	return traits, err
}

func (c *chain) do(ctx context.Context, call func(Model) error) error {
	for {
		i := c.current.Load()
		canMoveOn := func(failure *Error) bool {
			return int(i) < len(c.models)-1 && isAny(failure, ErrUnknownModel, ErrQuota, ErrRateLimit, ErrBusy, ErrBrokeOff)
		}
		limitFor := func(failure *Error) limit { return c.limit(failure, canMoveOn(failure)) }
		err := c.retrier.do(ctx, limitFor, func() error { return call(c.models[i]) })
		failure, ok := errors.AsType[*Error](err)
		switch {
		case !ok:
			return err
		case canMoveOn(failure):
			if c.current.CompareAndSwap(i, i+1) {
				c.retrier.Notify(fmt.Sprintf("%s: %v; going on with the next of fallback_models", failure.Provider, failure.Cause))
			}
		case c.retrier.Pause && failure.isOutage():
			return &OutageError{Until: time.Now().Add(max(failure.RetryAfter, firstOutage*c.retrier.Backoff)), Err: err}
		default:
			return err
		}
	}
}

// limit shortens the wait where there is something better to do.
func (c *chain) limit(failure *Error, canMoveOn bool) limit {
	l := patient(failure)
	switch {
	case !c.retrier.Pause:
	case errors.Is(failure, ErrRateLimit):
		// A paused run starts its conversation again, and would meet the same limit.
		l.wait = maxWorkerWait
	default:
		l = limit{min(l.tries, fewTries), maxOutageWait}
	}
	if canMoveOn {
		l.tries = min(l.tries, fewTries)
	}
	return l
}

// neverEmpty fills in an empty turn or text, which several services refuse.
func neverEmpty(text string) string {
	if strings.TrimSpace(text) == "" {
		return "(empty)"
	}
	return text
}
