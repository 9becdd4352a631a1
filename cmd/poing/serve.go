package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"poing/config"
	"poing/internal/github"
	"poing/internal/jobs"
	"poing/internal/redact"
	"poing/internal/web"
	"poing/runners/sandbox"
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
		return serve(cmd.Context(), options, cmd.ErrOrStderr())
	}
	return cmd
}

// server is one process of the App.
type server struct {
	*serveOptions
	log      *slog.Logger
	redactor *redact.Redactor
	registry *prometheus.Registry
	queue    *jobs.Queue
	box      *sandbox.Sandbox
	token    string

	setup     *web.Setup    // nil if an App was there at the start
	adopted   chan struct{} // closed once app is set
	app       *github.App
	secret    atomic.Pointer[string]         // of the webhook
	connected chan struct{}                  // closed once info is set
	info      atomic.Pointer[github.AppInfo] // the App's registration
}

// serve runs the App until ctx ends, and then drains it.
func serve(ctx context.Context, o *serveOptions, stderr io.Writer) error {
	s := &server{serveOptions: o, registry: prometheus.NewRegistry(), adopted: make(chan struct{}), connected: make(chan struct{})}
	s.redactor = redact.FromEnv(append(os.Environ(), "POING_DATABASE_URL="+o.databaseURL))
	s.log = newServerLog(stderr, o.logFormat, o.logLevel, s.redactor)
	s.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	lock, err := lockDataDir(o.dataDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := s.loadSecrets(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	o.sandbox.Dir, o.sandbox.Hide = filepath.Join(o.dataDir, "sandbox"), []string{o.dataDir}
	if o.app.PrivateKeyFile != "" {
		o.sandbox.Hide = append(o.sandbox.Hide, o.app.PrivateKeyFile)
	}
	if s.box, err = sandbox.New(ctx, o.sandbox); err != nil {
		return err
	}
	s.queue, err = jobs.Open(ctx, jobs.Options{
		Dir: o.dataDir, DatabaseURL: o.databaseURL, Workers: o.workers, DailyTokens: o.dailyTokens,
		History: time.Duration(o.historyDays) * 24 * time.Hour, Lease: o.lease, Drain: o.drain,
		Redact: s.redactor.String, Log: s.log, Metrics: s.registry,
	})
	if err != nil {
		return err
	}
	defer s.queue.Close()
	s.greet(stderr, listener.Addr())
	return s.run(ctx, listener)
}

// run serves HTTP for as long as runs are being worked, the drain included:
// GitHub does not repeat a delivery by itself.
func (s *server) run(ctx context.Context, listener net.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	httpServer := &http.Server{
		Handler:           s.routes(ctx.Done()),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	group.Go(func() error {
		if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serving HTTP: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		err := s.work(ctx)
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if httpServer.Shutdown(grace) != nil {
			httpServer.Close()
		}
		s.log.Info("stopped")
		return err
	})
	return group.Wait()
}

// lockDataDir makes the folder and claims it for this process.
func lockDataDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data folder (choose another with --data-dir): %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	// A process that a killed server had just forked holds the lock for a moment more.
	waiting, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if free, err := lock.TryLockContext(waiting, 20*time.Millisecond); err != nil && waiting.Err() == nil {
		return nil, fmt.Errorf("locking the data folder (choose another with --data-dir): %w", err)
	} else if !free {
		return nil, fmt.Errorf("another poing serve is using %s: stop it, or give this one its own --data-dir", dir)
	}
	return lock, nil
}

// loadSecrets reads the dashboard's token and the App's credentials, or
// prepares the set-up that will bring them.
func (s *server) loadSecrets() (err error) {
	if s.token, err = config.DashboardToken(s.dataDir, os.Getenv("POING_DASHBOARD_TOKEN")); err != nil {
		return err
	}
	s.redactor.Add(s.token)
	credentials, err := config.LoadCredentials(s.dataDir, s.serveOptions.app)
	if errors.Is(err, config.ErrNoApp) {
		s.setup = web.NewSetup(s.apiURL, s.publicURL, func(made github.NewCredentials) error {
			credentials := config.Credentials{AppID: made.ID, PrivateKey: string(made.PrivateKey), WebhookSecret: made.WebhookSecret}
			if err := credentials.Store(s.dataDir); err != nil {
				return err
			}
			return s.adopt(credentials)
		})
		return nil
	} else if err != nil {
		return err
	}
	return s.adopt(credentials)
}

// adopt makes the server the App that credentials name. It succeeds once.
func (s *server) adopt(credentials config.Credentials) (err error) {
	s.redactor.Add(credentials.WebhookSecret)
	s.app, err = github.NewApp(github.AppConfig{
		ID: credentials.AppID, PrivateKey: []byte(credentials.PrivateKey), APIURL: s.apiURL, GraphQLURL: s.graphQLURL,
	})
	if err != nil {
		return err
	}
	if credentials.WebhookSecret == "" {
		s.log.Warn("every delivery will be refused: give the App a webhook secret, and set POING_WEBHOOK_SECRET to it")
	}
	s.secret.Store(&credentials.WebhookSecret)
	close(s.adopted)
	return nil
}

// greet says where the server is, and what the operator does next.
func (s *server) greet(stderr io.Writer, address net.Addr) {
	host, port, _ := net.SplitHostPort(address.String())
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	local := "http://" + net.JoinHostPort(host, port)
	s.log.Info("listening", "address", address.String(), "version", version, "workers", s.workers, "sandbox", s.box.String())
	login := "the token in " + filepath.Join(s.dataDir, config.TokenFile)
	if os.Getenv("POING_DASHBOARD_TOKEN") != "" {
		login = "POING_DASHBOARD_TOKEN"
	}
	s.log.Info("dashboard", "url", local, "login", login)
	if s.setup == nil {
		return
	}
	// Not through the log, which would hide the link or its level drop it.
	format := "\nNo GitHub App is set up yet. Make one with this link, which works once:\n\n    %s\n\n"
	if s.logFormat == "json" {
		format = `{"level":"WARN","msg":"no GitHub App is set up yet: make one with this link, which works once","url":%q}` + "\n"
	}
	fmt.Fprintf(stderr, format, local+s.setup.Link())
}
