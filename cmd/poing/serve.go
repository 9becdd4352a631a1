package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"poing/app/github"
	"poing/app/jobs"
	"poing/app/server"
	"poing/app/web"
	"poing/config"
)

func newServeCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the GitHub App",
		Long: `Run the GitHub App and its dashboard. With no App set up, it prints a link that makes one.

Each flag is also a variable: --data-dir is POING_DATA_DIR. Secrets are variables only:
POING_WEBHOOK_SECRET, POING_PRIVATE_KEY (in place of the file) and POING_DASHBOARD_TOKEN.`,
		Args: cobra.NoArgs,
	}
	settings := addServeFlags(cmd, g)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options, err := settings()
		if err != nil {
			return err
		}
		return server.Run(cmd.Context(), options, cmd.ErrOrStderr())
	}
	return cmd
}

// serveFlags returns the settings as flags, with their defaults in place. The
// provider's are not among them, because the catalog reads their variables.
func serveFlags(o *server.Options) *pflag.FlagSet {
	f := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	f.StringVar(&o.Listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to serve on")
	f.StringVar(&o.DataDir, "data-dir", config.DefaultDataDir(), "the `DIR` for credentials, caches and the SQLite database")
	f.StringVar(&o.DatabaseURL, "database-url", "", "a PostgreSQL `URL`, to share the queue between machines")
	f.IntVar(&o.Workers, "workers", 4, "how many runs this process works at once")

	f.Func("app-id", "the GitHub App's `ID`; without one, a set-up link is printed", func(text string) (err error) {
		if o.App.ID, err = strconv.ParseInt(text, 10, 64); err != nil || o.App.ID < 0 {
			return errors.New(`give the number that the App's settings show as "App ID", not its client ID`)
		}
		return nil
	})
	f.StringVar(&o.App.PrivateKeyFile, "private-key-file", "", "the App's .pem `FILE`")
	f.StringVar(&o.APIURL, "github-api-url", github.DefaultAPIURL, "the `URL` of GitHub's REST API")
	f.StringVar(&o.GraphQLURL, "github-graphql-url", "", "the `URL` of GitHub's GraphQL API (default: beside the REST API)")
	f.StringVar(&o.GitHubURL, "github-url", "", "the `URL` of GitHub's pages (default: that of the REST API's host)")
	addPaceFlag(f, &o.Pace)
	f.StringVar(&o.PublicURL, "public-url", "", "the `URL` at which GitHub reaches this server, for the set-up")
	f.Var(list{&o.AllowOwners}, "allow-owner", "serve the repositories of these `OWNERS` (default: the App's owner)")

	addSandboxFlags(f, &o.Sandbox)
	o.CacheSize = 40 << 30
	f.Var(byteSize{&o.CacheSize}, "cache-size", "the disk kept for repositories, dependencies and embeddings")

	f.IntVar(&o.MaxTokens, "max-tokens", 0, "cap each run's tokens, whatever its poing.json says; 0 is no cap")
	f.IntVar(&o.DailyTokens, "daily-tokens", 5_000_000, "the tokens that one repository may spend in a UTC day; 0 is no limit")
	f.Float64Var(&o.MaxCost, "max-cost", 0, "cap each run at these US `DOLLARS`, whatever its poing.json says; 0 is no cap")
	f.Float64Var(&o.DailyCost, "daily-cost", 0, "the US `DOLLARS` that all repositories together may spend in a UTC day; 0 is no limit")
	f.IntVar(&o.HistoryDays, "history-days", 90, "how many days finished runs are kept")
	f.DurationVar(&o.Drain, "drain", 25*time.Second, "how long runs may go on after SIGTERM before they are put back in the queue")
	f.DurationVar(&o.Lease, "takeover-after", 20*time.Second, "how long a worker may be silent before another takes its run")
	f.DurationVar(&o.RedeliverEvery, "redeliver-every", 5*time.Minute, "how often to ask GitHub for missed deliveries; 0 is never")
	f.StringVar(&o.LogFormat, "log-format", "text", "text or json")
	f.TextVar(&o.LogLevel, "log-level", slog.LevelInfo, "the least `LEVEL` to log: debug, info, warn or error")
	return f
}

// addServeFlags gives cmd the server's flags. The function that it returns
// completes them from the environment, once they are parsed, and checks them.
func addServeFlags(cmd *cobra.Command, g *globals) func() (server.Options, error) {
	o := server.Options{Version: version}
	provider, flags := addProviderFlags(cmd), serveFlags(&o)
	cmd.Flags().AddFlagSet(flags)
	return func() (_ server.Options, err error) {
		if err := readEnvironment(flags); err != nil {
			return o, err
		}
		if err := checkServeOptions(o); err != nil {
			return o, err
		}
		o.Provider = *provider
		o.App.PrivateKey, o.App.WebhookSecret = os.Getenv("POING_PRIVATE_KEY"), os.Getenv("POING_WEBHOOK_SECRET")
		o.GitHubURL = strings.TrimRight(cmp.Or(o.GitHubURL, pagesURL(o.APIURL)), "/")
		o.App.PrivateKeyFile = g.path(o.App.PrivateKeyFile)
		o.DataDir, err = filepath.Abs(g.path(o.DataDir))
		return o, err
	}
}

func checkServeOptions(o server.Options) error {
	const minLease = 2 * time.Second
	minDays := int(jobs.RedeliveryWindow.Hours() / 24)
	_, _, noAddress := net.SplitHostPort(o.Listen)
	switch {
	case noAddress != nil:
		return errors.New("--listen must be HOST:PORT, such as 127.0.0.1:8080, or :8080 for every interface")
	case o.DataDir == "":
		return errors.New("there is no home folder to keep the server's files in: give --data-dir")
	case o.Workers < 1 || o.Workers > 1000:
		return errors.New("--workers must be from 1 to 1000")
	case o.MaxTokens < 0 || o.DailyTokens < 0 || o.Drain < 0 || o.RedeliverEvery < 0:
		return errors.New("--max-tokens, --daily-tokens, --drain and --redeliver-every cannot be negative")
	case !isAmount(o.MaxCost) || !isAmount(o.DailyCost):
		return errors.New("--max-cost and --daily-cost must be US dollars, such as 2.50, or 0 for no limit")
	case o.HistoryDays < minDays || o.HistoryDays > 36500:
		return fmt.Errorf("--history-days must be from %d, which is how long GitHub may repeat a delivery, to 36500", minDays)
	case o.Lease < minLease:
		return fmt.Errorf("--takeover-after must be at least %s", minLease)
	case o.LogFormat != "text" && o.LogFormat != "json":
		return fmt.Errorf("--log-format must be text or json, not %q", o.LogFormat)
	}
	for name, address := range map[string]string{
		"github-api-url": o.APIURL, "github-graphql-url": o.GraphQLURL, "github-url": o.GitHubURL,
	} {
		if u, err := url.Parse(address); address != "" && (err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http") {
			return fmt.Errorf("--%s must start with https:// or http://", name)
		}
	}
	if err := web.CheckPublicAddress(o.PublicURL); o.PublicURL != "" && err != nil {
		return fmt.Errorf("--public-url %w", err)
	}
	return nil
}

// isAmount is false for NaN too.
func isAmount(dollars float64) bool { return dollars >= 0 && dollars <= 1e9 }

// pagesURL is the site that goes with a REST API: Enterprise Server has its
// API under a path, the others on a host of its own.
func pagesURL(apiURL string) string {
	site, isServer := strings.CutSuffix(strings.TrimRight(cmp.Or(apiURL, github.DefaultAPIURL), "/"), "/api/v3")
	if isServer {
		return site
	}
	return strings.Replace(site, "://api.", "://", 1)
}
