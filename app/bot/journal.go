package bot

import (
	"context"
	"encoding/json"
	"fmt"

	"poing/app/github"
)

// load reads a checkpoint into value, and leaves it alone if there is none.
func (j *job) load(ctx context.Context, key string, value any) error {
	data, err := j.Journal.Load(ctx, key)
	if err == nil && data != nil {
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return fmt.Errorf("reading the checkpoint %s: %w", key, err)
	}
	return nil
}

func (j *job) save(ctx context.Context, key string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = j.Journal.Save(ctx, key, data)
	}
	if err != nil {
		return fmt.Errorf("saving the checkpoint %s: %w", key, err)
	}
	return nil
}

// remember returns what compute returned when it first succeeded in this run.
func remember[T any](ctx context.Context, j *job, key string, compute func() (T, error)) (value T, err error) {
	var saved *T
	if err := j.load(context.WithoutCancel(ctx), key, &saved); err != nil {
		return value, err
	} else if saved != nil {
		return *saved, nil
	}
	computed, err := compute()
	if err != nil {
		return value, err
	}
	return computed, j.save(ctx, key, computed)
}

// writeTries is how often a write is tried before the run is left to be tried again.
const writeTries = 3

// once makes a thing on GitHub once in the run. The intent is saved first, and
// wherever an earlier try may have made it, find looks for it before create is
// called again.
func once[T any](ctx context.Context, j *job, key string, find func() (*T, error), create func() (T, error)) (T, error) {
	return remember(ctx, j, key, func() (made T, err error) {
		var tried bool
		if err := j.load(ctx, key+"/tried", &tried); err != nil {
			return made, err
		}
		for try := 1; ; try++ {
			if tried {
				if found, err := find(); err != nil {
					return made, err
				} else if found != nil {
					return *found, nil
				}
			}
			tried = true
			if err := j.save(ctx, key+"/tried", tried); err != nil {
				return made, err
			}
			if made, err = create(); !github.Uncertain(err) || try == writeTries {
				return made, err
			}
			// GitHub can show a write a moment after it reported failure.
			if err := github.Sleep(ctx, github.Backoff(try+1)); err != nil {
				return made, err
			}
		}
	})
}

// first returns the first item that matches, or nil.
func first[T any](items []T, matches func(T) bool) *T {
	for i := range items {
		if matches(items[i]) {
			return &items[i]
		}
	}
	return nil
}
