package bot

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"

	"poing/fixer"
	"poing/internal/github"
)

const (
	directTries = 4
	// partingTime is how long an interrupted run may take to say so.
	partingTime = 5 * time.Second
)

// Do works an admitted request with no queue behind it: it waits out pauses,
// tries again what may pass, and leaves no status comment unfinished. It
// returns an error if the run could not be brought to an end.
func (b *Bot) Do(ctx context.Context, req Request, observe func(fixer.Event)) (Report, error) {
	run := Run{ID: strings.ToLower(rand.Text()[:12]), Request: req, Journal: &memory{observe: observe}, TokensLeft: -1}
	for try := 1; ; {
		report, err := b.Handle(ctx, run)
		if err == nil {
			return report, nil
		}
		wait, why := 4*github.Backoff(try), err.Error()
		if pause, paused := errors.AsType[*PauseError](err); paused {
			wait = time.Until(pause.Until)
		} else {
			try++
		}
		if try <= directTries && ctx.Err() == nil {
			observe(fixer.Event{Phase: fixer.Delivering, Text: "Waiting " + wait.Round(time.Second).String() + ": " + b.Redact(why)})
			if github.Sleep(ctx, wait) == nil {
				continue
			}
		}
		if ctx.Err() != nil {
			why = "The run was interrupted."
		}
		parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
		defer cancel()
		return report, errors.Join(err, b.GiveUp(parting, run, why))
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
