package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"poing/config"
	"poing/internal/bot"
	"poing/internal/github"
	"poing/internal/jobs"
	"poing/providers/catalog"
)

// work waits until there is an App and GitHub knows it, and then works the
// queue and does the chores until ctx ends.
func (s *server) work(ctx context.Context) error {
	select {
	case <-s.adopted:
	case <-ctx.Done():
		return nil
	}
	if err := s.connect(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	b, err := newBot(botOptions{
		App: s.app, DataDir: s.dataDir, Provider: *s.provider, Sandbox: s.box,
		AllowOwners: s.allowOwners, MaxTokens: s.maxTokens, Redactor: s.redactor, Log: s.log,
	})
	if err != nil {
		return err
	}

	s.reportModel(ctx)

	var chores sync.WaitGroup
	defer chores.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	chores.Go(func() {
		s.repeat(ctx, time.Hour, "trimming the caches", func(ctx context.Context) error { return s.trimCaches(ctx, b, s.cacheSize) })
	})
	if s.redeliverEvery > 0 {
		chores.Go(func() { s.repeat(ctx, s.redeliverEvery, "asking for missed deliveries", s.redeliver) })
	}
	defer context.AfterFunc(ctx, func() { s.log.Info("draining", "for", s.drain.String()) })()
	return s.queue.Work(ctx, roomyBot{b, s})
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
		sleep(ctx, wait)
	}
	return nil
}

// reportModel tells the operator now what runs would otherwise find out. It is
// no reason to stop, since a repository may choose a provider that works.
func (s *server) reportModel(ctx context.Context) {
	switch connection, err := catalog.Open(ctx, catalog.Options{Operator: *s.provider, Repo: config.Default()}); {
	case err != nil:
		s.log.Warn("the default provider cannot be used", "error", err)
	case connection.Model == nil:
		s.log.Warn("there is no model, so only fixes that need none are made: set a provider's key, or start Ollama")
	default:
		s.log.Info("default provider", "name", connection.Name)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// repeat does a chore now and after each interval, or sooner if it failed.
func (s *server) repeat(ctx context.Context, interval time.Duration, name string, chore func(context.Context) error) {
	for retry := time.Second; ctx.Err() == nil; {
		if err := chore(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("a chore failed", "chore", name, "error", err)
			sleep(ctx, retry)
			retry = min(2*retry, interval)
			continue
		}
		retry = time.Second
		sleep(ctx, interval)
	}
}

// redeliver asks for the deliveries that failed since it last looked, which
// the time of a file records. It looks an hour further back, to see those that
// were still on their way and those that have failed before.
func (s *server) redeliver(ctx context.Context) error {
	stamp, began := filepath.Join(s.dataDir, "deliveries-checked"), time.Now()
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

// trimCaches brings repositories and dependencies within size, half of it each.
func (s *server) trimCaches(ctx context.Context, b *bot.Bot, size int64) error {
	return errors.Join(b.Cache.Prune(ctx, size/2), s.box.Prune(ctx, size/2, 7*24*time.Hour), s.trimVectors())
}

// trimVectors forgets the embeddings of repositories that had no run for a
// month. Those of one repository are bounded where they are written.
func (s *server) trimVectors() error {
	files, err := fs.Glob(os.DirFS(s.dataDir), "vectors/*/*/*")
	for _, name := range files {
		path := filepath.Join(s.dataDir, name)
		if file, statErr := os.Stat(path); statErr == nil && time.Since(file.ModTime()) > 30*24*time.Hour {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// reserve is the free disk without which no run starts, so that the queue can
// still store requests and results.
const reserve = 256 << 20

// roomyBot is a bot that looks for room on the disk before each run.
type roomyBot struct {
	*bot.Bot
	server *server
}

func (b roomyBot) Handle(ctx context.Context, run bot.Run) (bot.Report, error) {
	if s := b.server; ctx.Err() == nil && diskIsFull(s.dataDir) {
		s.log.Warn("the disk is nearly full, so the caches are emptied", "run", run.ID)
		if err := s.trimCaches(ctx, b.Bot, 0); diskIsFull(s.dataDir) {
			return bot.Report{}, errors.Join(fmt.Errorf("starting a run in %s: %w", s.dataDir, syscall.ENOSPC), err)
		}
	}
	return b.Bot.Handle(ctx, run)
}

func diskIsFull(dir string) bool {
	var disk syscall.Statfs_t
	// Some network file systems report no size at all.
	return syscall.Statfs(dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < reserve
}
