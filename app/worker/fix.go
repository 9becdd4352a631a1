package worker

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"poing/app/bot"
	"poing/config"
	"poing/fixer"
	"poing/fixer/setup"
	"poing/fixer/verify"
	"poing/internal/redact"
	"poing/internal/workspace"
	"poing/providers/catalog"
	"poing/runners/deps"
	"poing/runners/recipe"
	"poing/runners/sandbox"
)

// fix runs the fixer on a checkout, in the sandbox.
func (o Options) fix(ctx context.Context, work bot.Work) (*fixer.Result, error) {
	result := &fixer.Result{Status: fixer.Failed}
	connection, err := catalog.Open(ctx, catalog.Options{
		Operator: o.Provider, Repo: work.Config, Memo: work.Journal, Pause: o.App != nil,
		Notify: func(text string) {
			work.Observe(fixer.Event{Phase: fixer.Asking, Done: true, Text: o.Redactor.String(text)})
		},
	})
	if err != nil {
		return result, err
	}
	hide := o.guard(work)
	adviser := &setup.Adviser{Model: connection.Model, Redact: hide}
	b, err := o.setUp(ctx, work, adviser)
	if err == nil {
		defer b.box.Close()
		b.service.Model, b.service.Embedder = connection.Model, connection.Embedder
		result, err = b.service.Fix(ctx, b.site, work.Request)
		result.Notes = append(result.Notes, b.notes...)
	}
	if note := connection.CostNote(); note != "" && work.Config.MaxCost > 0 {
		result.Notes = append(result.Notes, note)
	}
	if result.Usage.Add(adviser.Usage); result.Status == fixer.Failed && result.Diff != "" { // it is only shown
		result.Diff = hide(result.Diff)
	}
	return result, err
}

// verify puts a checkout's own change through the gate, in the sandbox.
func (o Options) verify(ctx context.Context, work bot.Work) (*fixer.Verification, error) {
	b, err := o.setUp(ctx, work, &setup.Adviser{Redact: o.guard(work)})
	if err != nil {
		return nil, err
	}
	defer b.box.Close()
	v, err := b.service.Verify(ctx, b.site, work.Request.Work)
	if err == nil {
		v.Notes = append(v.Notes, b.notes...)
	}
	return v, err
}

// guard returns what hides the checkout's secrets as well as Poing's. It reads the tree only if it is used.
func (o Options) guard(work bot.Work) func(string) string {
	guard := sync.OnceValue(func() *redact.Guard { return o.Redactor.ForTree(work.Checkout, redact.Folder{}) })
	return func(text string) string { return guard().String(text) }
}

// bench is a checkout in its sandbox, with a recipe under which its tests run.
type bench struct {
	box     *sandbox.Box
	service fixer.Service
	site    fixer.Site
	notes   []string
}

// setUp finds the recipe, with the adviser's help if that has a model. The caller closes the box.
func (o Options) setUp(ctx context.Context, work bot.Work, adviser *setup.Adviser) (*bench, error) {
	box, err := o.attach(ctx, work.Checkout, work.Repository, work.Trusted)
	if err != nil {
		return nil, err
	}
	options := recipe.Options{
		Checkout: recipe.Checkout{Tree: work.Checkout, Box: box}, Config: work.Config, Rules: work.Request.Rules, Trusted: work.Trusted,
		Failed: work.FailedSteps, Repository: work.Repository, Dir: filepath.Join(o.DataDir, "recipes"),
		Say: func(text string) { work.Observe(fixer.Event{Phase: fixer.Installing, Text: o.Redactor.String(text)}) },
	}
	if adviser.Model != nil {
		options.Adviser = adviser
	}
	if work.CheckOutDefault != nil {
		options.OpenDefault = func(ctx context.Context) (recipe.Checkout, func(), error) { return o.openDefault(ctx, work) }
	}
	env, err := recipe.Prepare(ctx, options)
	if adviser.Usage.ModelCalls > 0 {
		work.Observe(fixer.Event{Phase: fixer.Asking, Done: true, Text: "Asked how to test this repository", Usage: adviser.Usage})
	}
	if err != nil {
		box.Close()
		if failure, stuck := errors.AsType[*recipe.Failure](err); stuck {
			err = errors.New(adviser.Redact(failure.Error()))
		}
		return nil, err
	}
	b := &bench{box: box, site: boxedSite(work.Checkout, box, env.Installer), notes: env.Notes, service: fixer.Service{
		Config: env.Config, Redactor: o.Redactor, Observe: work.Observe,
		VectorDir: filepath.Join(o.DataDir, "vectors", strings.ToLower(work.Repository)),
		Baselines: verify.FolderStore(filepath.Join(o.DataDir, "baselines")),
	}}
	// A baseline holds what the code under test printed, so it stays in its repository.
	if b.site.Baseline = env.Results; work.Trusted {
		b.site.TreeID = work.Repository + "@" + work.Checkout.TreeID()
	}
	return b, nil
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
func SandboxedSite(tree fixer.Workspace, box *sandbox.Box, settings config.Fix) fixer.Site {
	return boxedSite(tree, box, deps.New(tree, box, settings.SetupCommand))
}

func boxedSite(tree fixer.Workspace, box *sandbox.Box, installer *deps.Installer) fixer.Site {
	return fixer.Site{
		Workspace: tree, Executor: box, Installer: installer, Isolated: box.Confined(),
		Confined: func(context.Context) bool { return box.Confined() },
	}
}
