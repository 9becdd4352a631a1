// Package checkpoint lets a run be handled again, after a crash at any point,
// without doing anything twice. The keys and their values are a stored format.
package checkpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"poing/app/github"
	"poing/fixer"
	"poing/providers"
)

// Journal is a run's durable memory. Save fails once another worker has taken
// the run over, so it is called before each outside effect.
type Journal interface {
	providers.Memo
	// Record adds to the run's timeline. It is safe for concurrent use.
	Record(fixer.Event)
}

// Load reads a checkpoint into value, and leaves it alone if there is none.
func Load(ctx context.Context, j Journal, key string, value any) error {
	data, err := j.Load(ctx, key)
	if err == nil && data != nil {
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return fmt.Errorf("reading the checkpoint %s: %w", key, err)
	}
	return nil
}

// Save writes a checkpoint.
func Save(ctx context.Context, j Journal, key string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = j.Save(ctx, key, data)
	}
	if err != nil {
		return fmt.Errorf("saving the checkpoint %s: %w", key, err)
	}
	return nil
}

// Remember returns what compute returned when it first succeeded in this run.
func Remember[T any](ctx context.Context, j Journal, key string, compute func() (T, error)) (value T, err error) {
	var saved *T
	if err := Load(context.WithoutCancel(ctx), j, key, &saved); err != nil {
		return value, err
	} else if saved != nil {
		return *saved, nil
	}
	computed, err := compute()
	if err != nil {
		return value, err
	}
	return computed, Save(ctx, j, key, computed)
}

// WriteTries is how often a write is tried before the run is left to be tried again.
const WriteTries = 3

// Once makes a thing on GitHub once in the run. The intent is saved first, and
// wherever an earlier try may have made it, find looks for it before create is
// called again.
func Once[T any](ctx context.Context, j Journal, key string, find func() (*T, error), create func() (T, error)) (T, error) {
	return Remember(ctx, j, key, func() (made T, err error) {
		var tried bool
		if err := Load(ctx, j, key+"/tried", &tried); err != nil {
			return made, err
		}
		// GitHub can show a write a moment after it reported failure.
		return github.Retry(ctx, WriteTries, 400*time.Millisecond, func() (T, error) {
			if tried {
				if found, err := find(); err != nil {
					return made, err
				} else if found != nil {
					return *found, nil
				}
			}
			tried = true
			if err := Save(ctx, j, key+"/tried", tried); err != nil {
				return made, err
			}
			return create()
		})
	})
}

// Step puts one of the bot's own steps on the timeline; call the result when it ends.
func Step(j Journal, text string) (done func()) {
	start := time.Now()
	j.Record(fixer.Event{Phase: fixer.Delivering, Text: text})
	return func() {
		j.Record(fixer.Event{Phase: fixer.Delivering, Text: text, Done: true, Elapsed: time.Since(start)})
	}
}

// Under returns a journal that keeps its keys apart from j's.
func Under(prefix string, j Journal) Journal { return prefixed{j, prefix} }

type prefixed struct {
	Journal
	prefix string
}

func (p prefixed) Load(ctx context.Context, key string) ([]byte, error) {
	return p.Journal.Load(ctx, p.prefix+key)
}

func (p prefixed) Save(ctx context.Context, key string, value []byte) error {
	return p.Journal.Save(ctx, p.prefix+key, value)
}

// Memory is the journal of a run that no other process will resume.
type Memory struct {
	Observe func(fixer.Event)
	values  sync.Map
}

// Record implements [Journal].
func (m *Memory) Record(event fixer.Event) { m.Observe(event) }

// Load implements [Journal].
func (m *Memory) Load(_ context.Context, key string) ([]byte, error) {
	value, _ := m.values.Load(key)
	data, _ := value.([]byte)
	return data, nil
}

// Save implements [Journal].
func (m *Memory) Save(_ context.Context, key string, value []byte) error {
	m.values.Store(key, value)
	return nil
}
