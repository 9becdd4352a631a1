package bot

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"

	"poing/app/github"
	"poing/fixer"
)

const (
	directTries = 4
	// partingTime is how long an interrupted run may take to say so.
	partingTime = 5 * time.Second
)

// Do admits a request and works it, with no queue behind it: it waits out
// pauses, tries again what may pass, and leaves no status comment unfinished.
// It returns an error if the run could not be brought to an end.
func (b *Bot) Do(ctx context.Context, req Request, observe func(fixer.Event)) (report Report, err error) {
	defer b.reactions.Wait()
	var reason string
	if err := b.persist(ctx, observe, func() (err error) {
		reason, err = b.admit(ctx, req)
		return err
	}); err != nil || reason != "" {
		return Report{Status: StatusIgnored, Message: reason}, err
	}
	if req.Action == Stop { // the run that is to stop finds the comment itself
		return Report{Status: StatusStopped, Message: "a run under way will push nothing"}, nil
	}
	run := Run{ID: strings.ToLower(rand.Text()[:12]), Request: req, Journal: &memory{observe: observe}, TokensLeft: -1}
	if err = b.persist(ctx, observe, func() (err error) {
		report, err = b.Handle(ctx, run)
		return err
	}); err == nil {
		return report, nil
	}
	cause := err.Error()
	if ctx.Err() != nil {
		cause = "The run was interrupted."
	}
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	if err := b.GiveUp(parting, run, cause); err != nil {
		b.Log.Warn("the status comment was left unfinished", "error", err)
	}
	return report, err
}

// persist calls do until it succeeds, GitHub refuses it, or the tries run out.
func (b *Bot) persist(ctx context.Context, observe func(fixer.Event), do func() error) error {
	for try := 1; ; {
		err := do()
		wait := 4 * github.Backoff(try)
		if pause, paused := errors.AsType[*PauseError](err); paused {
			wait = time.Until(pause.Until)
		} else if try++; try > directTries || !github.Uncertain(err) || ctx.Err() != nil {
			return err
		}
		observe(fixer.Event{Phase: fixer.Delivering, Text: "Waiting " + wait.Round(time.Second/10).String() + ": " + b.Redact(err.Error())})
		if err := github.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// memory is the journal of a run that no other process will resume.
type memory struct {
	values  sync.Map
	observe func(fixer.Event)
}

func (m *memory) Record(event fixer.Event) { m.observe(event) }

func (m *memory) Load(_ context.Context, key string) ([]byte, error) {
	value, _ := m.values.Load(key)
	data, _ := value.([]byte)
	return data, nil
}

func (m *memory) Save(_ context.Context, key string, value []byte) error {
	m.values.Store(key, value)
	return nil
}
