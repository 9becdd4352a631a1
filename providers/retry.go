package providers

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	maxTries = 4
	maxWait  = 3 * time.Minute // for one call, in all
)

// OutageError says that a service is down for now. A caller that can do other
// work meanwhile gets it in place of a long wait.
type OutageError struct {
	Until time.Time // when to try again
	Err   error
}

func (e *OutageError) Error() string { return e.Err.Error() }
func (e *OutageError) Unwrap() error { return e.Err }

// Retrier repeats calls that may succeed later.
type Retrier struct {
	Notify  func(string)  // hears of each wait and each change of model
	Backoff time.Duration // the first wait, where the service names none
}

// Do calls try until it succeeds, fails for a lasting cause or has had its
// tries. It waits as long as the service asks, and gives up at once if that is too long.
func (r Retrier) Do(ctx context.Context, try func() error) error {
	var waited time.Duration
	for n := 1; ; n++ {
		err := try()
		failure, ok := errors.AsType[*Error](err)
		if !ok || !isAny(err, ErrRateLimit, ErrBusy) || n == maxTries {
			return err
		}
		wait := failure.RetryAfter
		if wait <= 0 {
			wait = r.Backoff << (n - 1)
			wait += rand.N(wait/4 + 1) // so that runs that failed together do not return together
		}
		deadline, limited := ctx.Deadline()
		if waited += wait; waited > maxWait || limited && wait > time.Until(deadline) {
			failure.Advice = fmt.Sprintf("try again in %s, or set fallback_models", wait.Round(time.Second))
			return err
		}
		r.Notify(fmt.Sprintf("%s: %v; trying again in %s", failure.Provider, failure.Cause, wait.Round(100*time.Millisecond)))
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}

func isAny(err error, causes ...error) bool {
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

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
		err := c.retrier.Do(ctx, func() error { return call(c.models[i]) })
		failure, ok := errors.AsType[*Error](err)
		if !ok || int(i) == len(c.models)-1 || !isAny(err, ErrUnknownModel, ErrQuota, ErrRateLimit, ErrBusy) {
			return err
		}
		if c.current.CompareAndSwap(i, i+1) {
			c.retrier.Notify(fmt.Sprintf("%s: %v; going on with the next of fallback_models", failure.Provider, failure.Cause))
		}
	}
}

// neverEmpty fills in an empty turn or text, which several services refuse.
func neverEmpty(text string) string {
	if strings.TrimSpace(text) == "" {
		return "(empty)"
	}
	return text
}
