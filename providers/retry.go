package providers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// The pauses double from [Retrier.Backoff] up to longestPause times as much.
// The times given here are for a Backoff of one second.
const (
	longestPause = 30
	fewTries     = 4  // 7 seconds
	restartTries = 6  // half a minute
	manyTries    = 15 // five minutes
	// firstOutage is how many times Backoff a paused run stays away.
	firstOutage = 15

	// These bound the waits of one call, in all, whatever the service asks for.
	maxWait       = 6 * time.Minute
	maxWorkerWait = 90 * time.Second
	maxOutageWait = 10 * time.Second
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
	Pause   bool          // a model's long outage gives an [OutageError], not a wait
}

// A limit says how often a call is tried, and how long is waited in all.
type limit struct {
	tries int
	wait  time.Duration
}

// patient is the limit of a caller that has nothing else to do.
func patient(failure *Error) limit {
	switch {
	case errors.Is(failure, ErrBrokeOff): // each try is paid for
		return limit{fewTries, maxWait}
	case !failure.isOutage():
		return limit{}
	case failure.Local: // it is being restarted, or was stopped on purpose
		return limit{restartTries, maxWait}
	}
	return limit{manyTries, maxWait}
}

// Do calls try until it succeeds, fails for a lasting cause or has had its
// tries. It waits as long as the service asks, and gives up at once if that is too long.
func (r Retrier) Do(ctx context.Context, try func() error) error { return r.do(ctx, patient, try) }

func (r Retrier) do(ctx context.Context, limitFor func(*Error) limit, try func() error) error {
	s := &schedule{limitFor: limitFor, tries: map[limit]int{}, ExponentialBackOff: backoff.ExponentialBackOff{
		InitialInterval: r.Backoff, MaxInterval: longestPause * r.Backoff, Multiplier: 2,
		RandomizationFactor: 0.15, // so that runs that failed together do not return together
	}}
	s.deadline, _ = ctx.Deadline()
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := try()
		s.failure, _ = errors.AsType[*Error](err)
		return struct{}{}, err
	}, backoff.WithBackOff(s), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(_ error, wait time.Duration) {
		r.Notify(fmt.Sprintf("%s: %v; trying again in %s", s.failure.Provider, s.failure.Cause, wait.Round(100*time.Millisecond)))
	}))
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// schedule chooses each pause by the failure before it. It counts only the
// pauses as waiting, since one call can take minutes.
type schedule struct {
	backoff.ExponentialBackOff
	limitFor func(*Error) limit
	deadline time.Time
	failure  *Error
	tries    map[limit]int // so that an outage does not use up the tries of another failure
	waited   time.Duration
}

func (s *schedule) NextBackOff() time.Duration {
	if s.failure == nil {
		return backoff.Stop
	}
	limit := s.limitFor(s.failure)
	if s.tries[limit]++; s.tries[limit] >= limit.tries {
		return backoff.Stop
	}
	wait := max(s.ExponentialBackOff.NextBackOff(), s.failure.RetryAfter)
	if s.waited += wait; s.waited > limit.wait || !s.deadline.IsZero() && wait > time.Until(s.deadline) {
		if s.failure.RetryAfter > 0 {
			s.failure.Advice = fmt.Sprintf("try again in %s, or set fallback_models", wait.Round(time.Second))
		}
		return backoff.Stop
	}
	return wait
}

func isAny(err error, causes ...error) bool {
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}
