package server

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"poing/app/github"
	"poing/app/jobs"
	"poing/app/worker"
	"poing/config"
	"poing/providers/catalog"
)

// work waits until there is an App and GitHub knows it, and then works the
// queue and does the chores until ctx ends.
func (s *server) work(ctx context.Context) error {
	s.reportModel(ctx)
	select {
	case <-s.adopted:
	case <-ctx.Done():
		return nil
	}
	if err := s.connect(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	w := worker.New(worker.Options{
		App: s.app, Pace: s.Pace, DataDir: s.DataDir, CacheSize: s.CacheSize, Provider: s.Provider, Sandbox: s.box,
		AllowOwners: s.AllowOwners, MaxTokens: s.MaxTokens, Redactor: s.redactor, Log: s.log,
	})

	var chores sync.WaitGroup
	defer chores.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	chores.Go(func() { s.repeat(ctx, time.Hour, "trimming the caches", w.Trim) })
	if s.RedeliverEvery > 0 {
		chores.Go(func() { s.repeat(ctx, s.RedeliverEvery, "asking for missed deliveries", s.redeliver) })
	}
	defer context.AfterFunc(ctx, func() { s.log.Info("draining", "for", s.Drain.String()) })()
	return s.queue.Work(ctx, w)
}

// connect asks GitHub for the App's registration until it answers. It fails
// only if GitHub refuses the credentials that the server was started with.
func (s *server) connect(ctx context.Context) error {
	for wait := 250 * time.Millisecond; ctx.Err() == nil; wait = min(2*wait, time.Minute) {
		info, err := s.app.Info(ctx)
		if err == nil {
			s.info.Store(&info)
			close(s.connected)
			s.log.Info("working as the App", "slug", info.Slug, "owner", info.Owner)
			if missing := info.Missing(); len(missing) > 0 {
				s.log.Warn("the App lacks what Poing needs: add it in the App's settings on GitHub", "missing", strings.Join(missing, ", "))
			}
			return nil
		}
		if github.Refused(err) && s.setup == nil {
			return err
		}
		s.log.Warn("GitHub cannot be reached; deliveries are put off until it can", "error", err)
		_ = github.Sleep(ctx, wait)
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

// repeat does a chore now and after each interval, or sooner if it failed.
func (s *server) repeat(ctx context.Context, interval time.Duration, name string, chore func(context.Context) error) {
	for retry := time.Second; ctx.Err() == nil; {
		if err := chore(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("a chore failed", "chore", name, "error", err)
			_ = github.Sleep(ctx, retry)
			retry = min(2*retry, interval)
			continue
		}
		retry = time.Second
		_ = github.Sleep(ctx, interval)
	}
}

// redeliver asks for the deliveries that failed since it last looked, which
// the time of a file records. It looks an hour further back, to see those that
// were still on their way and those that have failed before.
func (s *server) redeliver(ctx context.Context) error {
	stamp, began := filepath.Join(s.DataDir, "deliveries-checked"), time.Now()
	since := began.Add(-jobs.RedeliveryWindow)
	if file, err := os.Stat(stamp); err == nil && file.ModTime().After(since) {
		since = file.ModTime().Add(-time.Hour)
	}
	asked, err := s.app.Redeliver(ctx, since)
	if asked > 0 {
		s.log.Info("asked for missed deliveries", "count", asked)
	}
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(stamp, nil, 0o600), os.Chtimes(stamp, began, began))
}
