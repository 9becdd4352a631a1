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
	// Several services refuse a conversation with an empty turn in it.
	req.Messages = slices.Clone(req.Messages)
	for i, message := range req.Messages {
		if strings.TrimSpace(message.Text) == "" {
			req.Messages[i].Text = "(empty)"
		}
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

// embedBatch is within every service's limits on texts and tokens per request.
const embedBatch = 64

// Embedder returns an embedder that retries, and takes any number of texts.
func (r Retrier) Embedder(embedder Embedder) Embedder { return batches{embedder, r} }

type batches struct {
	Embedder
	retrier Retrier
}

func (b batches) Embed(ctx context.Context, purpose Purpose, texts []string) ([][]float32, error) {
	all := make([][]float32, 0, len(texts))
	for batch := range slices.Chunk(slices.Clone(texts), embedBatch) {
		for i, text := range batch {
			if strings.TrimSpace(text) == "" {
				batch[i] = "(empty)"
			}
		}
		var vectors [][]float32
		err := b.retrier.Do(ctx, func() (err error) {
			vectors, err = b.Embedder.Embed(ctx, purpose, batch)
			return err
		})
		if err != nil {
			return nil, err
		}
		all = append(all, vectors...)
		if len(vectors) != len(batch) || slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(all[0]) }) {
			return nil, fmt.Errorf("%s did not return one vector for each text; check POING_EMBEDDING_MODEL", b.Name())
		}
	}
	return all, nil
}
