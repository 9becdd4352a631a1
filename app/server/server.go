// Package server is one process of the GitHub App: it stores deliveries in the
// queue, works them, and serves the dashboard.
package server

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
	"golang.org/x/sync/errgroup"

	"poing/app/github"
	"poing/app/jobs"
	"poing/app/web"
	"poing/config"
	"poing/internal/redact"
	"poing/runners/sandbox"
)

// Options are the operator's settings, as docs/operations.md describes them.
type Options struct {
	Version                      string
	Listen, DataDir, DatabaseURL string
	App                          config.App
	APIURL, GraphQLURL           string
	GitHubURL, PublicURL         string
	Pace                         int // writes to GitHub a minute
	AllowOwners                  []string
	Provider                     config.Provider
	Sandbox                      sandbox.Options
	Workers, HistoryDays         int
	MaxTokens, DailyTokens       int
	MaxCost, DailyCost           float64 // in dollars
	CacheSize                    int64
	Drain, Lease, RedeliverEvery time.Duration
	LogFormat                    string
	LogLevel                     slog.Level
}

type server struct {
	Options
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

// Run runs the App until ctx ends, and then drains it.
func Run(ctx context.Context, o Options, stderr io.Writer) error {
	s := &server{Options: o, registry: prometheus.NewRegistry(), adopted: make(chan struct{}), connected: make(chan struct{})}
	s.redactor = redact.FromEnv(append(os.Environ(), "POING_DATABASE_URL="+o.DatabaseURL))
	s.log = NewLog(stderr, o.LogFormat, o.LogLevel, s.redactor)
	s.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	lock, err := lockDataDir(o.DataDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := s.loadSecrets(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	o.Sandbox.Dir, o.Sandbox.Hide = filepath.Join(o.DataDir, "sandbox"), []string{o.DataDir}
	if o.App.PrivateKeyFile != "" {
		o.Sandbox.Hide = append(o.Sandbox.Hide, o.App.PrivateKeyFile)
	}
	if s.box, err = sandbox.New(ctx, o.Sandbox); err != nil {
		return err
	}
	s.queue, err = jobs.Open(ctx, jobs.Options{
		Dir: o.DataDir, DatabaseURL: o.DatabaseURL, Workers: o.Workers, DailyTokens: o.DailyTokens, DailyCost: o.DailyCost,
		History: time.Duration(o.HistoryDays) * 24 * time.Hour, Lease: o.Lease, Drain: o.Drain, Tasks: s.tasks(),
		Redact: s.redactor.String, Log: s.log, Metrics: s.registry,
	})
	if err != nil {
		return err
	}
	defer s.queue.Close()
	s.greet(stderr, listener.Addr())
	return s.serve(ctx, listener)
}

// serve answers HTTP for as long as runs are being worked, the drain included:
// GitHub does not repeat a delivery by itself.
func (s *server) serve(ctx context.Context, listener net.Listener) error {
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
	if s.token, err = config.DashboardToken(s.DataDir, os.Getenv("POING_DASHBOARD_TOKEN")); err != nil {
		return err
	}
	s.redactor.Add(s.token)
	credentials, err := config.LoadCredentials(s.DataDir, s.App)
	if errors.Is(err, config.ErrNoApp) {
		s.setup = web.NewSetup(s.APIURL, s.PublicURL, func(made github.NewCredentials) error {
			credentials := config.Credentials{AppID: made.ID, PrivateKey: string(made.PrivateKey), WebhookSecret: made.WebhookSecret}
			if err := credentials.Store(s.DataDir); err != nil {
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
		ID: credentials.AppID, PrivateKey: []byte(credentials.PrivateKey), APIURL: s.APIURL, GraphQLURL: s.GraphQLURL,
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
	s.log.Info("listening", "address", address.String(), "version", s.Version, "workers", s.Workers, "sandbox", s.box.String())
	login := "the token in " + filepath.Join(s.DataDir, config.TokenFile)
	if os.Getenv("POING_DASHBOARD_TOKEN") != "" {
		login = "POING_DASHBOARD_TOKEN"
	}
	s.log.Info("dashboard", "url", local, "login", login)
	if s.setup == nil {
		return
	}
	// Not through the log, which would hide the link or its level drop it.
	format := "\nNo GitHub App is set up yet. Make one with this link, which works once:\n\n    %s\n\n"
	if s.LogFormat == "json" {
		format = `{"level":"WARN","msg":"no GitHub App is set up yet: make one with this link, which works once","url":%q}` + "\n"
	}
	fmt.Fprintf(stderr, format, local+s.setup.Link())
}
