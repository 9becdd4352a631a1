package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"poing/config"
	"poing/fixer"
	"poing/internal/bot"
	"poing/internal/github"
	"poing/internal/redact"
	"poing/internal/workspace"
	"poing/providers/catalog"
	"poing/runners/deps"
	"poing/runners/sandbox"
)

// botOptions are the operator's settings for work on GitHub.
type botOptions struct {
	// App serves many repositories. Without one, Client acts on one with a token.
	App    *github.App
	Client *github.Client

	DataDir     string
	Provider    config.Provider
	Sandbox     *sandbox.Sandbox
	AllowOwners []string // none means the App's owner
	MaxTokens   int      // for each run; 0 leaves it to the repository
	// Override, if set, lays a command's flags over the repository's settings.
	Override func(*config.Fix)
	Redactor *redact.Redactor
	Log      *slog.Logger
}

// newBot wires up the bot for serve, event and fix --repo alike.
func newBot(o botOptions) (*bot.Bot, error) {
	pace, err := writePace()
	if err != nil {
		return nil, err
	}
	return &bot.Bot{
		Connect: func(req bot.Request) *github.Client {
			if o.App == nil {
				return o.Client
			}
			return o.App.Client(req.Installation, req.Owner, req.Repo, pace)
		},
		Serves: o.serves, Fix: o.fix, Configure: o.configure,
		Cache:  workspace.NewCache(filepath.Join(o.DataDir, "repos")),
		Redact: o.Redactor.String, Log: o.Log, LookForStop: o.App == nil,
	}, nil
}

// writePace is how many replies a minute are written.
func writePace() (int, error) {
	const name = "POING_GITHUB_WRITES_PER_MINUTE"
	value := strings.TrimSpace(os.Getenv(name))
	if value == "" {
		return github.DefaultPace, nil
	}
	pace, err := strconv.Atoi(value)
	if err != nil || pace < 0 {
		return 0, fmt.Errorf("%s is %q: give a whole number, or 0 for no pacing", name, value)
	}
	return pace, nil
}

func (o botOptions) serves(ctx context.Context, owner string) (bool, error) {
	if o.App == nil {
		return true, nil
	}
	allowed := o.AllowOwners
	if len(allowed) == 0 {
		info, err := o.App.Info(ctx)
		if err != nil {
			return false, err
		}
		allowed = []string{info.Owner}
	}
	return slices.ContainsFunc(allowed, func(name string) bool { return strings.EqualFold(name, owner) }), nil
}

func (o botOptions) configure(settings *config.Fix) {
	if o.Override != nil {
		o.Override(settings)
	}
	if o.MaxTokens > 0 {
		settings.MaxTokens = min(settings.MaxTokens, o.MaxTokens)
	}
}

// fix runs the fixer on a checkout, in the sandbox.
func (o botOptions) fix(ctx context.Context, work bot.Work) (*fixer.Result, error) {
	nothing := &fixer.Result{Status: fixer.Failed}
	connection, err := catalog.Open(ctx, catalog.Options{
		Operator: o.Provider, Repo: work.Config, Memo: work.Journal,
		Notify: func(text string) {
			work.Observe(fixer.Event{Phase: fixer.Asking, Done: true, Text: o.Redactor.String(text)})
		},
	})
	if err != nil {
		return nothing, err
	}
	box, err := o.Sandbox.Attach(ctx, sandbox.Tree{Dir: work.Checkout.Dir(), Repository: work.Repository, Trusted: work.Trusted})
	if err != nil {
		return nothing, err
	}
	defer box.Close()
	site := sandboxedSite(work.Checkout, box, work.Config)
	service := fixer.Service{
		Model: connection.Model, Embedder: connection.Embedder, Config: work.Config, Redact: o.Redactor.String, Observe: work.Observe,
		VectorDir: filepath.Join(o.DataDir, "vectors", strings.ToLower(work.Repository)),
		Baselines: fixer.NewBaselineStore(filepath.Join(o.DataDir, "baselines")),
	}
	// A baseline holds what the code under test printed, so it stays in its repository.
	if work.Trusted {
		site.TreeID = work.Repository + "@" + work.Checkout.TreeID()
	}
	return service.Fix(ctx, site, work.Request)
}

// sandboxedSite runs a tree's checks, and installs what they need, in a box.
func sandboxedSite(tree fixer.Workspace, box *sandbox.Box, settings config.Fix) fixer.Site {
	site := fixer.Site{Workspace: tree, Executor: box, Installer: deps.New(tree, box, settings.SetupCommand)}
	if box.Confined() {
		site.Lookups = box
	}
	return site
}
