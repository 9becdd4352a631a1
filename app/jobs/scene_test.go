package jobs

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"poing/app/bot"
	"poing/internal/pgtest"
	"poing/webhook"
)

const patience = time.Minute

// handler does what a test says. By default it admits and fixes everything.
type handler struct {
	admit  func(context.Context, webhook.Request) (bool, error)
	handle func(context.Context, bot.Run) (bot.Report, error)
	giveUp func(bot.Run, string) error
	next   []webhook.Request // what a notice turns into
}

var fixed = bot.Report{Status: "fixed"}

func (h handler) Decide(ctx context.Context, req webhook.Request) (bot.Decision, error) {
	if req.Action == webhook.Notice {
		return bot.Decision{Next: h.next}, nil
	}
	if h.admit == nil {
		return bot.Decision{Taken: true}, nil
	}
	taken, err := h.admit(ctx, req)
	return bot.Decision{Taken: taken, Reason: req.Sender + " may not."}, err
}

func (h handler) Handle(ctx context.Context, run bot.Run) (bot.Report, error) {
	if h.handle == nil {
		return fixed, nil
	}
	return h.handle(ctx, run)
}

func (h handler) GiveUp(_ context.Context, run bot.Run, cause string) error {
	return h.giveUp(run, cause)
}

// call is a run that waits in Handle for the test to end it.
type call struct {
	bot.Run
	ctx context.Context
	end chan error
}

// stepper hands the test each run that starts. Like the bot, it reports a run
// whose context a person ended as stopped.
func stepper() (handler, chan call) {
	calls := make(chan call, 100)
	return handler{handle: func(ctx context.Context, run bot.Run) (bot.Report, error) {
		c := call{run, ctx, make(chan error, 1)}
		calls <- c
		select {
		case err := <-c.end:
			return fixed, err
		case <-ctx.Done():
			if stop, ok := context.Cause(ctx).(*bot.StoppedError); ok { //nolint:errorlint // the cause itself
				return bot.Report{Status: "stopped", Message: stop.Error()}, nil
			}
			return bot.Report{}, ctx.Err()
		}
	}}, calls
}

// scene is one database, and the settings of the processes that use it.
type scene struct {
	testing.TB
	opts   Options
	limits limits
}

func newScene(t testing.TB, databaseURL string) *scene {
	s := &scene{TB: t, limits: defaultLimits, opts: Options{
		Dir: t.TempDir(), DatabaseURL: databaseURL, Workers: 2, History: 90 * 24 * time.Hour, Lease: patience,
		Redact: strings.NewReplacer("hunter2", "[hidden]").Replace,
		Log:    slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}}
	// Any oftener, and the sweeps and polls would take more time than what is tested.
	s.limits.tick, s.limits.poll, s.limits.backoff = 100*time.Millisecond, 100*time.Millisecond, time.Millisecond
	if databaseURL == "" {
		empty, err := emptySQLite()
		if err = cmp.Or(err, os.WriteFile(filepath.Join(s.opts.Dir, "poing.db"), empty, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

// emptySQLite is a new database's file. Migrating one costs more than most tests do.
var emptySQLite = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "poing-jobs-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	db, err := openSQLite(context.Background(), dir)
	if err != nil {
		return nil, err
	}
	db.close()
	return os.ReadFile(filepath.Join(dir, "poing.db"))
})

// onBoth runs a test on SQLite and on PostgreSQL.
func onBoth(t *testing.T, test func(*scene)) {
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(newScene(t, "")) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(newScene(t, pgtest.Database(t))) })
}

// process is a queue that the test's end closes.
type process struct {
	*Queue
	t     testing.TB
	drain func()
	exit  func()
}

func (s *scene) open() *process {
	s.Helper()
	opts := s.opts
	opts.Metrics = prometheus.NewRegistry()
	q, err := open(s.Context(), opts, s.limits)
	if err != nil {
		s.Fatal(err)
	}
	p := &process{Queue: q, t: s.TB, drain: func() {}}
	p.exit = sync.OnceFunc(func() { p.drain(); q.Close() })
	s.Cleanup(p.exit)
	return p
}

// another opens the database as a second machine would.
func (s *scene) another() *process {
	s.opts.Dir = s.TempDir()
	return s.open()
}

func (p *process) work(h Handler) *process {
	ctx, cancel := context.WithCancel(context.Background())
	var working sync.WaitGroup
	working.Go(func() {
		if err := p.Work(ctx, h); err != nil {
			p.t.Error(err)
		}
	})
	p.drain = func() { cancel(); working.Wait() }
	return p
}

// request reads "repo#number" and gives it an identity.
func request(subject, identity string) webhook.Request {
	repo, number, _ := strings.Cut(subject, "#")
	req := webhook.Request{Identity: identity, Action: webhook.FixPR, Owner: "acme", Repo: repo, Sender: "mona", Trigger: webhook.ByComment}
	_, _ = fmt.Sscan(number, &req.Number)
	return req
}

func (p *process) send(req webhook.Request) string {
	p.t.Helper()
	id, err := p.add(req, "")
	if err != nil {
		p.t.Fatal(err)
	}
	return id
}

func (p *process) ask(subject, identity string) string {
	p.t.Helper()
	return p.send(request(subject, identity))
}

func (p *process) await(id string, status Status) Run {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(15 * time.Millisecond) {
		run, err := p.Get(context.Background(), id)
		if err == nil && run.Status == status {
			return run
		}
		if err != nil || run.Status.Final() || time.Now().After(deadline) {
			p.t.Fatalf("run %s is %s (%q, %v), want %s", run.Request.Identity, run.Status, run.Message, err, status)
		}
	}
}

func (p *process) exec(statement string, args ...any) {
	p.t.Helper()
	if _, err := p.db.writer.Exec(statement, args...); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) count(query string) int {
	p.t.Helper()
	n, err := column[int](p.db.reader.QueryRow(`SELECT count(*) FROM ` + query))
	if err != nil {
		p.t.Fatal(err)
	}
	return n
}

func receive[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

// next returns the next run to start, which must be the one named.
func next(t testing.TB, calls chan call, identity string) call {
	t.Helper()
	c := receive(t, calls)
	if c.Request.Identity != identity {
		t.Fatalf("%s started, want %s", c.Request.Identity, identity)
	}
	return c
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(15 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}
