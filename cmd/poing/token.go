package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"poing/app/bot"
	"poing/app/github"
	"poing/app/server"
	"poing/app/worker"
	"poing/fixer"
	"poing/internal/redact"
	"poing/runners/sandbox"
	"poing/webhook"
)

// tokenOptions are the settings of the commands that work on GitHub with a token.
type tokenOptions struct {
	*globals
	flags              *pflag.FlagSet
	pace               int
	apiURL, graphQLURL string
	dataDir            string
	sandbox            sandbox.Options
}

func addTokenFlags(cmd *cobra.Command, g *globals) *tokenOptions {
	f := pflag.NewFlagSet("token", pflag.ContinueOnError)
	o := &tokenOptions{globals: g, flags: f}
	f.StringVar(&o.apiURL, "github-api-url", "", "the `URL` of GitHub's REST API (default: GITHUB_API_URL, or github.com's)")
	f.StringVar(&o.graphQLURL, "github-graphql-url", "", "the `URL` of GitHub's GraphQL API (default: GITHUB_GRAPHQL_URL, or beside the REST API)")
	f.StringVar(&o.dataDir, "data-dir", "", "the `DIR` for what is fetched from GitHub (default: in the user's cache folder)")
	addPaceFlag(f, &o.pace)
	addSandboxFlags(f, &o.sandbox)
	cmd.Flags().AddFlagSet(f)
	return o
}

// connect completes the options from the environment and returns the client
// for a request's repository. It makes no call.
func (o *tokenOptions) connect(req webhook.Request) (*github.Client, error) {
	if err := readEnvironment(o.flags); err != nil {
		return nil, err
	}
	config := github.TokenConfig{Token: cmp.Or(os.Getenv("GITHUB_TOKEN"), os.Getenv("GH_TOKEN")), APIURL: o.apiURL, GraphQLURL: o.graphQLURL, Pace: o.pace}
	if config.Token == "" {
		return nil, errors.New("GITHUB_TOKEN is not set: give it a token that can write to the repository's contents, issues and pull requests")
	}
	if o.apiURL == "" { // the two variables go together
		config.APIURL, config.GraphQLURL = os.Getenv("GITHUB_API_URL"), cmp.Or(o.graphQLURL, os.Getenv("GITHUB_GRAPHQL_URL"))
	}
	return github.NewClient(config, req.Owner, req.Repo)
}

// openSandbox also settles the data folder.
func (o *tokenOptions) openSandbox(ctx context.Context) (box *sandbox.Sandbox, err error) {
	if o.dataDir = cmp.Or(o.path(o.dataDir), cacheDir("github")); o.dataDir == "" {
		return nil, errors.New("there is no home folder to keep what is fetched in: give --data-dir")
	}
	if o.dataDir, err = filepath.Abs(o.dataDir); err != nil {
		return nil, err
	}
	o.sandbox.Dir, o.sandbox.Hide = filepath.Join(o.dataDir, "sandbox"), []string{o.dataDir}
	return sandbox.New(ctx, o.sandbox)
}

// tokenCacheSize is the disk that the caches may keep between runs.
const tokenCacheSize = 10 << 30

// work admits one request and works it to its end. The options need only
// hold the choice of model and any Override.
func (o *tokenOptions) work(ctx context.Context, req webhook.Request, options worker.Options, observe func(fixer.Event)) (bot.Report, error) {
	var err error
	if options.Client, err = o.connect(req); err != nil {
		return bot.Report{}, err
	}
	if options.Sandbox, err = o.openSandbox(ctx); err != nil {
		return bot.Report{}, err
	}
	options.DataDir, options.CacheSize, options.Redactor = o.dataDir, tokenCacheSize, redact.FromEnv(os.Environ())
	options.Log = server.NewLog(os.Stderr, "text", slog.LevelWarn, options.Redactor)
	w := worker.New(options)
	report, err := w.Do(ctx, req, observe)
	if ctx.Err() == nil {
		if err := w.Trim(ctx); err != nil {
			warn("trimming the cache: " + err.Error())
		}
	}
	if err == nil && report.Status == bot.StatusError {
		err = errors.New(report.Message)
	}
	return report, err
}
