package server

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"poing/app/github"
	"poing/app/jobs"
	"poing/app/worker"
	"poing/config"
	"poing/providers/catalog"
)

// work waits until there is an App and GitHub knows it, and then works the
// queue until ctx ends.
func (s *server) work(ctx context.Context) error {
	s.reportModel(ctx)
	select {
	case <-s.adopted:
	case <-ctx.Done():
		return nil
	}
	if err := s.connect(ctx); ctx.Err() != nil {
		return nil // asked to stop
	} else if err != nil {
		return err
	}
	w := worker.New(worker.Options{
		App: s.app, Pace: s.Pace, DataDir: s.DataDir, CacheSize: s.CacheSize, Provider: s.Provider, Sandbox: s.box,
		AllowOwners: s.AllowOwners, MaxTokens: s.MaxTokens, MaxCost: s.MaxCost, Redactor: s.redactor, Log: s.log,
	})

	var trimming sync.WaitGroup
	defer trimming.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	trimming.Go(func() { s.trimCaches(ctx, w) })
	defer context.AfterFunc(ctx, func() { s.log.Info("draining", "for", s.Drain.String()) })()
	return s.queue.Work(ctx, w)
}

// connect asks GitHub for the App's registration until it answers. It fails
// only if GitHub refuses the credentials that the server was started with.
func (s *server) connect(ctx context.Context) error {
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval = 250 * time.Millisecond
	info, err := backoff.Retry(ctx, func() (github.AppInfo, error) {
		info, err := s.app.Info(ctx)
		if github.Refused(err) && s.setup == nil {
			return info, backoff.Permanent(err)
		}
		return info, err
	}, backoff.WithBackOff(waits), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
		s.log.Warn("GitHub cannot be reached; deliveries are put off until it can", "error", err)
	}))
	if err != nil {
		return err
	}
	s.info.Store(&info)
	close(s.connected)
	s.log.Info("working as the App", "slug", info.Slug, "owner", info.Owner)
	if missing := info.Missing(); len(missing) > 0 {
		s.log.Warn("the App lacks what Poing needs: add it in the App's settings on GitHub", "missing", strings.Join(missing, ", "))
	}
	if events := info.SwitchOn(); len(events) > 0 {
		s.log.Warn("the App does not hear of some events: subscribe to them in its settings on GitHub", "events", strings.Join(events, "; "))
	}
	return nil
}

// reportModel tells the operator now what runs would otherwise find out. It is
// no reason to stop: the set-up needs no model, and each run says what it lacks.
func (s *server) reportModel(ctx context.Context) {
	switch connection, err := catalog.Open(ctx, catalog.Options{Operator: s.Provider, Repo: config.Default()}); {
	case err != nil:
		s.log.Warn("the default provider cannot be used", "error", err)
	case connection.Model == nil:
		s.log.Warn("there is no model, so only fixes that need none are made: set a provider's key, or start Ollama")
	default:
		s.log.Info("default provider", "name", connection.Name)
	}
}

// trimCaches runs now and each hour. The caches are this machine's own, so it
// is no task for the queue.
func (s *server) trimCaches(ctx context.Context, w *worker.Worker) {
	for hourly := time.Tick(time.Hour); ; {
		if err := w.Trim(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("the caches could not be trimmed", "error", err)
		}
		select {
		case <-hourly:
		case <-ctx.Done():
			return
		}
	}
}

// tasks are what one of the servers does for all.
func (s *server) tasks() []jobs.Task {
	if s.RedeliverEvery == 0 {
		return nil
	}
	return []jobs.Task{{Name: "asking for missed deliveries", Every: s.RedeliverEvery, Do: s.redeliver}}
}

// redeliver asks for the deliveries that failed since it last looked. It looks
// an hour further back, to see those that were still on their way. One that
// fails again is listed again, so it stays in view for as long as GitHub keeps it.
func (s *server) redeliver(ctx context.Context, last time.Time) error {
	since := time.Now().Add(-jobs.RedeliveryWindow)
	if last.After(since) {
		since = last.Add(-time.Hour)
	}
	asked, err := s.app.Redeliver(ctx, since)
	if asked > 0 {
		s.log.Info("asked for missed deliveries", "count", asked)
	}
	return err
}
