package github

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Retry calls try, at most the given number of times, for as long as it fails
// in a way that is [Uncertain]. The waits start at first and grow fourfold.
func Retry[T any](ctx context.Context, tries uint, first time.Duration, try func() (T, error)) (T, error) {
	waits := &backoff.ExponentialBackOff{InitialInterval: first, Multiplier: 4, MaxInterval: time.Minute}
	return backoff.Retry(ctx, func() (T, error) {
		value, err := try()
		if err != nil && !Uncertain(err) {
			err = backoff.Permanent(err)
		}
		return value, err
	}, backoff.WithMaxTries(tries), backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(0))
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
