package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"poing/config"
	"poing/internal/github"
	"poing/internal/jobs"
	"poing/runners/sandbox"
)

// serveOptions are the operator's settings.
type serveOptions struct {
	listen, dataDir, databaseURL string
	app                          config.App
	apiURL, graphQLURL           string
	githubURL, publicURL         string
	allowOwners                  []string
	provider                     *config.Provider
	sandbox                      sandbox.Options
	workers, historyDays         int
	maxTokens, dailyTokens       int
	cacheSize                    int64
	drain, lease, redeliverEvery time.Duration
	logFormat                    string
	logLevel                     slog.Level
}

// flags returns the settings as flags, with their defaults in place. The
// provider's are not among them, because the catalog reads their variables.
func (o *serveOptions) flags() *pflag.FlagSet {
	f := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	f.StringVar(&o.listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to serve on")
	f.StringVar(&o.dataDir, "data-dir", config.DefaultDataDir(), "the `DIR` for credentials, caches and the SQLite database")
	f.StringVar(&o.databaseURL, "database-url", "", "a PostgreSQL `URL`, to share the queue between machines")
	f.IntVar(&o.workers, "workers", 4, "how many runs this process works at once")

	f.Int64Var(&o.app.ID, "app-id", 0, "the GitHub App's `ID`; without one, a set-up link is printed")
	f.StringVar(&o.app.PrivateKeyFile, "private-key-file", "", "the App's .pem `FILE`")
	f.StringVar(&o.apiURL, "github-api-url", github.DefaultAPIURL, "the `URL` of GitHub's REST API")
	f.StringVar(&o.graphQLURL, "github-graphql-url", "", "the `URL` of GitHub's GraphQL API (default: beside the REST API)")
	f.StringVar(&o.githubURL, "github-url", "", "the `URL` of GitHub's pages (default: that of the REST API's host)")
	f.StringVar(&o.publicURL, "public-url", "", "the `URL` at which GitHub reaches this server, for the set-up")
	f.StringSliceVar(&o.allowOwners, "allow-owner", nil, "serve the repositories of these `OWNERS` (default: the App's owner)")

	addSandboxFlags(f, &o.sandbox)
	o.cacheSize = 40 << 30
	f.Var(byteSize{&o.cacheSize}, "cache-size", "the disk kept for repositories and dependencies")

	f.IntVar(&o.maxTokens, "max-tokens", 0, "cap each run's tokens, whatever its poing.json says; 0 is no cap")
	f.IntVar(&o.dailyTokens, "daily-tokens", 5_000_000, "the tokens that one repository may spend in a UTC day; 0 is no limit")
	f.IntVar(&o.historyDays, "history-days", 90, "how many days finished runs are kept")
	f.DurationVar(&o.drain, "drain", 25*time.Second, "how long runs may go on after SIGTERM before they are put back in the queue")
	f.DurationVar(&o.lease, "takeover-after", 20*time.Second, "how long a worker may be silent before another takes its run")
	f.DurationVar(&o.redeliverEvery, "redeliver-every", 5*time.Minute, "how often to ask GitHub for missed deliveries; 0 is never")
	f.StringVar(&o.logFormat, "log-format", "text", "text or json")
	f.TextVar(&o.logLevel, "log-level", slog.LevelInfo, "the least `LEVEL` to log: debug, info, warn or error")
	return f
}

// addSandboxFlags is for every command that runs code from GitHub.
func addSandboxFlags(f *pflag.FlagSet, o *sandbox.Options) {
	f.BoolVar(&o.Disabled, "no-sandbox", false, "run repositories' code unconfined; only for a disposable machine")
	f.StringSliceVar(&o.AllowHosts, "allow-host", nil, "the only public `HOSTS` that dependency installs may reach")
	f.StringSliceVar(&o.Mirrors, "mirror", nil, "`HOSTS` that dependency installs may reach at a private address")
	f.Var(byteSize{&o.Limits.Memory}, "max-memory", "the memory that one run's commands may use (default 4 GiB)")
	f.Var(byteSize{&o.Limits.Disk}, "max-disk", "how much one run's commands may write (default 10 GiB)")
	f.Var(byteSize{&o.Limits.Output}, "max-output", "how much one command may print (default 256 MiB)")
}

// addServeFlags gives cmd the server's flags. The function that it returns
// completes them from the environment, once they are parsed, and checks them.
func addServeFlags(cmd *cobra.Command, g *globals) func() (*serveOptions, error) {
	o := &serveOptions{provider: addProviderFlags(cmd)}
	flags := o.flags()
	cmd.Flags().AddFlagSet(flags)
	return func() (*serveOptions, error) {
		if err := readEnvironment(flags); err != nil {
			return nil, err
		}
		o.app.PrivateKey, o.app.WebhookSecret = os.Getenv("POING_PRIVATE_KEY"), os.Getenv("POING_WEBHOOK_SECRET")
		if err := o.check(); err != nil {
			return nil, err
		}
		o.githubURL = strings.TrimRight(cmp.Or(o.githubURL, pagesURL(o.apiURL)), "/")
		if o.app.PrivateKeyFile != "" && !filepath.IsAbs(o.app.PrivateKeyFile) {
			o.app.PrivateKeyFile = filepath.Join(g.dir, o.app.PrivateKeyFile)
		}
		if !filepath.IsAbs(o.dataDir) {
			o.dataDir = filepath.Join(g.dir, o.dataDir)
		}
		var err error
		o.dataDir, err = filepath.Abs(o.dataDir)
		return o, err
	}
}

// readEnvironment gives each flag that was not typed the value of its variable.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "POING_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := strings.TrimSpace(os.Getenv(name)); value != "" && !flag.Changed {
			if bad := flag.Value.Set(value); bad != nil {
				err = errors.Join(err, fmt.Errorf("%s is not a valid --%s: %w", name, flag.Name, bad))
			}
		}
	})
	return err
}

func (o *serveOptions) check() error {
	const minLease = 2 * time.Second
	minDays := int(jobs.RedeliveryWindow.Hours() / 24)
	switch {
	case o.dataDir == "":
		return errors.New("there is no home folder to keep the server's files in: give --data-dir")
	case o.workers < 1 || o.workers > 1000:
		return errors.New("--workers must be from 1 to 1000")
	case o.app.ID < 0 || o.maxTokens < 0 || o.dailyTokens < 0 || o.drain < 0 || o.redeliverEvery < 0:
		return errors.New("--app-id, --max-tokens, --daily-tokens, --drain and --redeliver-every cannot be negative")
	case o.historyDays < minDays || o.historyDays > 36500:
		return fmt.Errorf("--history-days must be from %d, which is how long GitHub may repeat a delivery, to 36500", minDays)
	case o.lease < minLease:
		return fmt.Errorf("--takeover-after must be at least %s", minLease)
	case o.logFormat != "text" && o.logFormat != "json":
		return fmt.Errorf("--log-format must be text or json, not %q", o.logFormat)
	}
	for name, address := range map[string]string{"github-api-url": o.apiURL, "github-url": o.githubURL, "public-url": o.publicURL} {
		if u, err := url.Parse(address); address != "" && (err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http") {
			return fmt.Errorf("--%s must start with https:// or http://", name)
		}
	}
	for i, owner := range o.allowOwners {
		o.allowOwners[i] = strings.TrimSpace(owner)
	}
	return nil
}

// pagesURL is the site that goes with a REST API: Enterprise Server has its
// API under a path, the others on a host of its own.
func pagesURL(apiURL string) string {
	site, isServer := strings.CutSuffix(strings.TrimRight(cmp.Or(apiURL, github.DefaultAPIURL), "/"), "/api/v3")
	if isServer {
		return site
	}
	return strings.Replace(site, "://api.", "://", 1)
}

// byteSize is a flag such as 512MB or 4GiB.
type byteSize struct{ bytes *int64 }

func (byteSize) Type() string { return "SIZE" }

func (s byteSize) String() string {
	if *s.bytes == 0 {
		return ""
	}
	return humanize.IBytes(uint64(*s.bytes))
}

func (s byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n < 1<<20 || n > math.MaxInt64 {
		return errors.New("write a size of at least 1MiB, such as 512MiB or 20GB")
	}
	*s.bytes = int64(n)
	return nil
}
