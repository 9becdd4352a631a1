// Package fixer is the loop that turns findings into a tested change. It knows
// nothing of GitHub: its callers differ only in where findings come from and
// where the result goes.
//
// The loop is in this file. The baseline is run on the untouched tree; what
// needs no model is applied; the model is asked for the rest; each draft is
// verified against the baseline, and a refusal goes back to the model. Only
// what a runner saw is believed, and only a draft that passed is delivered.
package fixer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"poing/config"
	"poing/fixer/patch"
	"poing/providers"
	"poing/runners/sandbox"
)

// Service fixes findings. One Service can run any number of fixes at once.
type Service struct {
	Model     providers.Model    // nil allows only the fixes that need no model
	Embedder  providers.Embedder // nil leaves retrieval lexical
	VectorDir string
	Config    config.Fix
	Redact    func(string) string
	Baselines BaselineStore // may be nil
	Observe   func(Event)   // may be nil; calls can overlap
}

// Site is a tree and the means to run commands on it.
type Site struct {
	Workspace Workspace
	Executor  sandbox.Executor
	Installer Installer // nil if the dependencies are the user's business
	// Lookups runs the model's own commands. It must be a real sandbox, or nil.
	Lookups sandbox.Executor
	TreeID  string // names the untouched tree in the BaselineStore; "" keeps it out
}

// Fix works on req and leaves the workspace holding Result.Changes. The Result
// is never nil, so that what was spent is known; an error means that Poing
// could not do its job, and then there is nothing to deliver.
func (s *Service) Fix(ctx context.Context, site Site, req Request) (*Result, error) {
	r := newRun(s, site, req)
	limited, cancel := context.WithTimeoutCause(ctx, s.Config.MaxTime, &giveUp{fmt.Sprintf("the run reached its time limit of %s (max_time)", s.Config.MaxTime)})
	err := r.work(limited)
	if err != nil && limited.Err() != nil {
		err = context.Cause(limited)
	}
	cancel()
	_ = r.base.wait() // nothing may be left running in the tree
	if tree, ok := site.Workspace.(inPlace); ok && r.suite != nil {
		tree.OnRollBack(func(strays []patch.Change) (map[string]patch.File, error) { return r.blame(ctx, strays) })
	}
	return r.finish(ctx, err)
}

// giveUp ends a run early, with whatever has passed the gate so far.
type giveUp struct{ reason string }

func (g *giveUp) Error() string { return g.reason }

func (r *run) work(ctx context.Context) error {
	if err := r.startBaseline(ctx); err != nil {
		return err
	}
	for {
		// The model thinks while the baseline runs, if it has something to think about.
		if !r.canAskAhead() {
			if err := r.fixWithoutModel(ctx); err != nil {
				return err
			}
		}
		batch, err := r.nextBatch(ctx)
		if err != nil {
			return err
		}
		if batch == nil {
			if r.base.adopted {
				return r.reproduce(ctx)
			}
			continue
		}
		if err := r.converse(ctx, batch); err != nil {
			return err
		}
		batch.close()
	}
}

// converse works one batch: an attempt, and retries that are told what failed.
func (r *run) converse(ctx context.Context, c *conversation) error {
	for retries := 0; ; {
		d, err := c.propose(ctx)
		if errors.Is(err, errNoProposal) {
			return r.salvage(ctx)
		} else if err != nil {
			return cmp.Or(r.salvage(ctx), err)
		}
		last := retries >= r.Config.MaxRetries
		v, err := r.verify(ctx, d, last)
		if err == nil {
			v, err = r.mend(ctx, v)
		}
		if err != nil {
			return err
		}
		switch c.assess(v) {
		case settled:
			return nil
		case behind:
			if last {
				return nil
			}
			retries++
		case ahead: // all that the model was shown is fixed, so the rest costs no retry
		}
		if err := c.feedBack(ctx, v); err != nil {
			return err
		}
	}
}
