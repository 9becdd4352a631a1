// Package fixer turns findings into a tested change. It knows nothing of GitHub:
// its callers differ only in where findings come from and where the result goes.
//
// This package is the loop (loop.go) and the record of findings (record.go),
// and it alone decides what is kept. Drafts come from the proposers in auto,
// agent and small. Package verify runs the checks on them, gate judges what it
// saw, and evidence says how much that proves. This file puts them together.
package fixer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"poing/config"
	"poing/fixer/agent"
	"poing/fixer/ask"
	"poing/fixer/progress"
	"poing/fixer/prompt"
	"poing/fixer/retrieve"
	"poing/fixer/small"
	"poing/fixer/task"
	"poing/fixer/verify"
	"poing/internal/redact"
	"poing/internal/tree"
	"poing/providers"
	"poing/runners"
	"poing/runners/sandbox"
)

// Service fixes findings. One Service can run any number of fixes at once.
type Service struct {
	Model     providers.Model    // nil allows only the fixes that need no model
	Embedder  providers.Embedder // nil leaves retrieval lexical
	VectorDir string
	Config    config.Fix
	Redactor  *redact.Redactor // knows Poing's own secrets; may be nil
	Baselines verify.Store     // may be empty
	Observe   func(Event)      // may be nil; calls can overlap
}

// Site is a tree and the means to run commands on it.
type Site struct {
	Workspace Workspace
	Folder    redact.Folder // what a user's own tree has beyond a commit
	Executor  sandbox.Executor
	Installer verify.Installer // nil if the dependencies are the user's business
	// Confined reports whether views are a real sandbox. Only then may the model
	// run commands of its own. nil means no.
	Confined func(context.Context) bool
	// Isolated says that views share no network, so suites may run side by side.
	Isolated bool
	// Baseline, if set, waits for the caller's own runs of the untouched tree's tests.
	Baseline func(context.Context) ([]runners.Result, error)
	// Repository and TreeID name the suites and the untouched tree among the Baselines. With no TreeID, no baseline is kept.
	Repository, TreeID string
	// Trusted says that only the repository's writers wrote the tree.
	Trusted bool
	// Guard, if set, has searched the tree for secrets already.
	Guard func() *redact.Guard
}

// Fix works on req. It writes to no tree. The Result is never nil, so that what
// was spent is known; an error means that Poing could not do its job, and then
// there is nothing to deliver.
func (s *Service) Fix(ctx context.Context, site Site, req Request) (*Result, error) {
	limited, cancel := context.WithTimeoutCause(ctx, s.Config.MaxTime, &task.LimitError{Reason: fmt.Sprintf("the run reached its time limit of %s (max_time)", s.Config.MaxTime)})
	defer cancel()
	req = req.withConflicts()
	guard := s.guard(site)
	report := &progress.Reporter{Observe: s.Observe, Redactor: guard.String}
	client := &ask.Client{Model: s.Model, MaxTokens: s.Config.MaxTokens, MaxCost: s.Config.MaxCost, Report: report}
	if req.Redo != nil {
		client.Usage, client.Answerer = req.Redo.Usage, req.Redo.Model
		report.Attempts.Store(int32(req.Redo.Attempts))
	}
	options := s.options(site, report)
	options.Failures, options.Work, options.Merge = req.Failures, req.Work, req.Merge
	options.Likely, options.HasRequest, options.Locate = req.likelyPaths(), len(req.Findings) > 0, s.Model != nil
	if options.Log = req.log(); req.CIFollows {
		options.Patience = s.Config.SelectTestsAfter
	}

	req.Work = slices.DeleteFunc(slices.Clone(req.Work), func(c tree.Change) bool {
		return guard.CheckContent(c.Path, c.Before.Content) != nil || guard.CheckContent(c.Path, c.After.Content) != nil
	})
	l := newLoop(req, newEditable(site.Workspace, req, guard, s.Config.ProtectedPaths), s.Config.MaxRetries, report)
	checks, err := verify.Start(limited, options)
	if err == nil {
		if l.verifier, l.checks = checks, checks.Checks(); s.Model != nil {
			l.converse = s.conversations(client, site, req, guard, checks)
		}
		if err = l.run(limited); err != nil && limited.Err() != nil {
			err = context.Cause(limited)
		}
		defer checks.Close()
	}
	result, err := l.finish(ctx, limited, err)
	result.Model, result.Usage = client.Answerer, client.Usage
	return result, err
}

func (s *Service) guard(site Site) *redact.Guard {
	if site.Guard != nil {
		return site.Guard()
	}
	return s.Redactor.ForTree(site.Workspace, site.Folder)
}

func (s *Service) options(site Site, report *progress.Reporter) verify.Options {
	return verify.Options{
		Tree: site.Workspace, Executor: site.Executor, Installer: site.Installer, Isolated: site.Isolated,
		Config: s.Config, Report: report, Known: site.Baseline, Store: s.Baselines,
		Repository: site.Repository, TreeID: site.TreeID, Trusted: site.Trusted,
	}
}

// conversations returns what starts the model's work on a batch.
func (s *Service) conversations(client *ask.Client, site Site, req Request, guard *redact.Guard, views sandbox.Executor) func(context.Context) (conversation, error) {
	shown := prompt.Builder{
		Brief: task.Brief{
			Tree: req.startingTree(site.Workspace), Rules: req.Rules, Engine: s.Config.Engine, Guard: guard,
			Background: strings.TrimSpace(req.Background), Images: req.Images, Work: req.Work, Focus: req.Focus,
			Theirs: req.theirChanges(), Reproduce: req.Reproduce, Pushed: req.Destination != ToWorkTree,
		},
		Report: client.Report,
		Retrieval: retrieve.Options{
			Embedder: s.Embedder, VectorDir: s.VectorDir, Redact: guard.String, Withhold: guard.CheckContent,
			Notify: func(text string) { client.Report.Emit(Event{Phase: LookingUp, Text: text, Done: true}) },
		},
	}
	if shown.Rules == nil {
		shown.Rules = site.Workspace
	}
	return func(ctx context.Context) (conversation, error) {
		if client.Traits.Window == 0 {
			if err := client.LoadTraits(ctx); err != nil {
				return nil, err
			}
		}
		if small.Suits(client.Traits) {
			return small.New(client, shown), nil
		}
		if site.Confined == nil || !site.Confined(ctx) {
			return agent.New(client, shown, nil), nil
		}
		return agent.New(client, shown, views), nil
	}
}
