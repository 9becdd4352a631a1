// Package antigravity adapts Google's managed agent, which works in a remote
// sandbox while it is polled. Each interaction costs money, so none is ever
// started twice, and one that is no longer wanted is cancelled.
package antigravity

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/genai"
	"google.golang.org/genai/interactions/models/interactions"
	"google.golang.org/genai/interactions/models/operations"
	"google.golang.org/genai/interactions/retry"

	"poing/providers"
	"poing/providers/gemini"
)

const (
	// createTimeout and cancelTimeout bound the calls that outlive a stop.
	createTimeout = 2 * time.Minute
	cancelTimeout = 10 * time.Second
	// maxRun ends an interaction that the service never finishes.
	maxRun = 2 * time.Hour
)

// once turns off the SDK's retries, which could start a run several times.
var once = operations.WithRetries(retry.Config{Strategy: "none"})

// Agent is one agent, for one run.
type Agent struct {
	Endpoint providers.Endpoint
	Client   *genai.Client
	Name     string
	Memo     providers.Memo // nil if the run cannot be resumed
	// Retrier repeats failed polls. Its Backoff also paces the good ones.
	Retrier providers.Retrier
}

// Traits implements [providers.Model].
func (a Agent) Traits(context.Context) (providers.Traits, error) {
	return providers.Traits{Name: a.Name, Window: gemini.Window, TakesFiles: true}, nil
}

// Generate implements [providers.Model].
func (a Agent) Generate(ctx context.Context, req providers.Request) (providers.Response, error) {
	if err := ctx.Err(); err != nil {
		return providers.Response{}, err
	}
	book := newLedger(a.Memo, a.Name, req)
	run, err := a.start(ctx, req, book)
	if err != nil {
		return providers.Response{}, err
	}
	run, err = a.await(ctx, run)
	switch {
	case err == nil:
		if run.Status == interactions.InteractionStatusRequiresAction {
			a.cancel(ctx, value(run.ID))
		}
		book.close(ctx, value(run.ID))
		return a.read(run)
	case a.Memo == nil || !errors.Is(context.Cause(ctx), providers.ErrSuspended):
		a.cancel(ctx, value(run.ID))
	}
	return providers.Response{Model: a.Name, Usage: usage(run)}, err
}

// start creates the interaction for req, or finds the one that was created
// before a crash.
func (a Agent) start(ctx context.Context, req providers.Request, book ledger) (*interactions.Interaction, error) {
	id, orphan, err := book.open(ctx)
	switch {
	case err != nil:
		return nil, err
	case id == unconfirmed:
		return nil, a.unsure("an earlier request was never answered")
	case id != "":
		return &interactions.Interaction{ID: &id}, nil
	case orphan != "":
		a.cancel(ctx, orphan)
	}

	// A stop must wait for the id, or the run could not be cancelled.
	ctx, done := context.WithTimeout(context.WithoutCancel(ctx), createTimeout)
	defer done()
	created, err := a.Client.Interactions.Create(ctx, newRequest(a.Name, req), once)
	if err = a.Endpoint.Explain(ctx, err); err != nil {
		if !neverStarted(err) {
			return nil, a.unsure(detail(err))
		}
		return nil, errors.Join(err, book.note(ctx, ""))
	}
	run := created.Interaction
	if run == nil || value(run.ID) == "" {
		return nil, a.unsure("the answer holds no id")
	}
	if err := book.note(ctx, *run.ID); err != nil {
		a.cancel(ctx, *run.ID)
		return nil, err
	}
	return run, nil
}

// neverStarted reports whether err proves that the service took nothing on.
func neverStarted(err error) bool {
	_, known := errors.AsType[*providers.Error](err)
	return known && !errors.Is(err, providers.ErrBusy) && !errors.Is(err, providers.ErrBrokeOff) && !errors.Is(err, providers.ErrFailed)
}

// unsure is an error that nothing retries.
func (a Agent) unsure(why string) error {
	err := a.Endpoint.Errorf(providers.ErrFailed, "%s", why)
	err.Advice = "a paid run may have started, so no second one was; ask again to start anew"
	return err
}

func detail(err error) string {
	failure, ok := errors.AsType[*providers.Error](err)
	switch {
	case !ok:
		return err.Error()
	case failure.Status != 0:
		return fmt.Sprintf("HTTP %d: %s", failure.Status, failure.Detail)
	}
	return failure.Detail
}

// await polls until the run ends. It returns the last state seen, with an error too.
func (a Agent) await(ctx context.Context, run *interactions.Interaction) (*interactions.Interaction, error) {
	id, begun := run.ID, time.Now()
	// The first polls come sooner, so that a short run is not kept waiting.
	for pause := a.Retrier.Backoff / 4; running(run.Status); pause = min(2*pause, 5*a.Retrier.Backoff) {
		if time.Since(begun) > maxRun {
			return run, a.Endpoint.Errorf(providers.ErrFailed, "the agent was still working after %s", maxRun)
		}
		select {
		case <-ctx.Done():
			return run, ctx.Err()
		case <-time.After(pause):
		}
		err := a.Retrier.Do(ctx, func() error {
			got, err := a.Client.Interactions.Get(ctx, operations.GetInteractionByIDRequest{ID: *id}, once)
			err = a.Endpoint.Explain(ctx, err)
			if errors.Is(err, providers.ErrUnreachable) { // paid work is worth waiting out a gap in the network
				return a.Endpoint.Errorf(providers.ErrBusy, "%s", detail(err))
			}
			if err == nil && got.Interaction != nil {
				run = got.Interaction
				run.ID = id
			}
			return err
		})
		if ctx.Err() != nil && err != nil {
			return run, ctx.Err()
		}
		if err != nil { // not as its own cause, which the caller might retry with a new run
			return run, a.Endpoint.Errorf(providers.ErrFailed, "lost touch with the agent: %s", detail(err))
		}
	}
	return run, nil
}

func running(status interactions.InteractionStatus) bool {
	return status == "" || status == interactions.InteractionStatusQueued || status == interactions.InteractionStatusInProgress
}

func (a Agent) cancel(ctx context.Context, id string) {
	ctx, done := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer done()
	err := a.Retrier.Do(ctx, func() error {
		_, err := a.Client.Interactions.Cancel(ctx, operations.CancelInteractionByIDRequest{ID: id}, once)
		return a.Endpoint.Explain(ctx, err)
	})
	// The service refuses to cancel what has already ended.
	if err != nil && !errors.Is(err, providers.ErrRejected) {
		a.Retrier.Notify(fmt.Sprintf("antigravity: could not cancel interaction %s, which may go on until its token limit: %s", id, detail(err)))
	}
}

// value reads one of the SDK's optional fields.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
