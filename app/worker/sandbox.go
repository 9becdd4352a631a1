package worker

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"poing/app/bot"
	"poing/fixer"
	"poing/fixer/setup"
	"poing/fixer/verify"
	"poing/internal/redact"
	"poing/internal/workspace"
	"poing/runners/deps"
	"poing/runners/recipe"
	"poing/runners/sandbox"
)

// task is work on a checkout whose tests can run.
type task func(context.Context, fixer.Service, fixer.Site) error

// inSandbox puts a checkout in the sandbox and does a task there. It returns the notes on its recipe.
func (o Options) inSandbox(ctx context.Context, work bot.Work, adviser *setup.Adviser, guard func() *redact.Guard, do task) ([]string, error) {
	go guard() // while the dependencies are installed
	defer guard()
	box, err := o.attach(ctx, work.Checkout, work.Repository, work.Trusted)
	if err != nil {
		return nil, err
	}
	defer work.Aside(func() { box.Close() }) // an install takes seconds to delete
	options := recipe.Options{
		Checkout: recipe.Checkout{Tree: work.Checkout, Box: box}, Config: work.Config, Rules: work.Request.Rules, Trusted: work.Trusted,
		Failed: work.FailedSteps, Repository: work.Repository, Dir: filepath.Join(o.DataDir, "recipes"),
		Say: func(text string) { work.Observe(fixer.Event{Phase: fixer.Installing, Text: o.Redactor.String(text)}) },
	}
	if adviser.Model != nil {
		options.Adviser = adviser
	}
	if work.Request.CIFollows {
		options.Patience = work.Config.SelectTestsAfter
	}
	if work.CheckOutDefault != nil {
		options.OpenDefault = func(ctx context.Context) (recipe.Checkout, func(), error) { return o.openDefault(ctx, work) }
	}
	notes, err := recipe.Use(ctx, options, func(ctx context.Context, env *recipe.Environment, baseline recipe.Baseline) error {
		site := SandboxedSite(work.Checkout, box, env.Installer)
		site.Baseline, site.Guard, site.Repository, site.Trusted = baseline, guard, work.Repository, work.Trusted
		// A baseline holds what the code under test printed, so it stays in its repository.
		if work.Trusted {
			site.TreeID = work.Repository + "@" + work.Checkout.TreeID()
		}
		return do(ctx, fixer.Service{
			Config: env.Config, Redactor: o.Redactor, Observe: work.Observe,
			VectorDir: filepath.Join(o.DataDir, "vectors", strings.ToLower(work.Repository)),
			Baselines: verify.Store(filepath.Join(o.DataDir, "baselines")),
		}, site)
	})
	if adviser.Usage.ModelCalls > 0 {
		work.Observe(fixer.Event{Phase: fixer.Asking, Done: true, Text: "Asked how to test this repository", Usage: adviser.Usage})
	}
	if failure, stuck := errors.AsType[*recipe.Failure](err); stuck {
		err = errors.New(adviser.Redact(failure.Error()))
	}
	return notes, err
}

func (o Options) attach(ctx context.Context, c *workspace.Checkout, repository string, trusted bool) (*sandbox.Box, error) {
	return o.Sandbox.Attach(ctx, sandbox.Tree{Dir: c.Dir(), Repository: repository, Trusted: trusted, Clone: true})
}

func (o Options) openDefault(ctx context.Context, work bot.Work) (recipe.Checkout, func(), error) {
	checkout, err := work.CheckOutDefault(ctx)
	if err != nil {
		return recipe.Checkout{}, nil, err
	}
	box, err := o.attach(ctx, checkout, work.Repository, true)
	if err != nil {
		return recipe.Checkout{}, nil, errors.Join(err, checkout.Close())
	}
	return recipe.Checkout{Tree: checkout, Box: box}, func() { box.Close(); checkout.Close() }, nil
}

// SandboxedSite runs a tree's checks, and installs what they need, in a box.
func SandboxedSite(tree fixer.Workspace, box *sandbox.Box, installer *deps.Installer) fixer.Site {
	return fixer.Site{
		Workspace: tree, Executor: box, Installer: installer, Isolated: box.Confined(),
		Confined: func(context.Context) bool { return box.Confined() },
	}
}
