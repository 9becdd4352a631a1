// Package worker puts together what works a request from GitHub: the bot, the
// fixer with its model and sandbox, and their caches.
package worker

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"poing/app/bot"
	"poing/app/github"
	"poing/config"
	"poing/internal/redact"
	"poing/internal/workspace"
	"poing/runners/sandbox"
	"poing/webhook"
)

// Options are the operator's settings for work on GitHub.
type Options struct {
	// App serves many repositories. Without one, Client acts on one with a token.
	App    *github.App
	Pace   int // of the App's writes, a minute
	Client *github.Client

	DataDir     string
	CacheSize   int64 // bytes that the caches in DataDir may keep
	Provider    config.Provider
	Sandbox     *sandbox.Sandbox
	AllowOwners []string // none means the App's owner
	MaxTokens   int      // for each run; 0 leaves it to the repository
	MaxCost     float64  // likewise, in dollars
	// Override, if set, lays a command's flags over the repository's settings.
	Override func(*config.Fix)
	Redactor *redact.Redactor
	Log      *slog.Logger
}

// Worker is a bot that is ready to work.
type Worker struct {
	*bot.Bot
	opts Options
}

// New makes the worker for serve, event and fix --repo alike.
func New(o Options) *Worker {
	return &Worker{opts: o, Bot: &bot.Bot{
		Connect: o.connect, Serves: o.serves, Fix: o.fix, Verify: o.verify, Configure: o.configure,
		Cache:  workspace.NewCache(filepath.Join(o.DataDir, "repos")),
		Redact: o.Redactor.String, Log: o.Log, App: o.App,
	}}
}

func (o Options) connect(req webhook.Request) *github.Client {
	if o.App == nil {
		return o.Client
	}
	return o.App.Client(req.Installation, req.Owner, req.Repo, o.Pace)
}

func (o Options) serves(ctx context.Context, owner string) (bool, error) {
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

func (o Options) configure(settings *config.Fix) {
	if o.Override != nil {
		o.Override(settings)
	}
	if o.MaxTokens > 0 {
		settings.MaxTokens = min(settings.MaxTokens, o.MaxTokens)
	}
	bot.CapCost(settings, o.MaxCost)
}
