package verify

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"poing/fixer/progress"
	"poing/runners"
)

// baselineLife is how long a baseline is believed: tests can depend on the date.
const baselineLife = 24 * time.Hour

// Store keeps baselines between runs. It is a cache: it may forget.
type Store interface {
	Load(key string) (runners.Result, bool)
	Save(key string, result runners.Result)
}

// FolderStore is a Store in a folder, which its owner prunes.
type FolderStore string

func (s FolderStore) path(key string) string {
	return filepath.Join(string(s), fmt.Sprintf("%x.json", sha256.Sum256([]byte(key))))
}

// Load returns a result that was saved within a day.
func (s FolderStore) Load(key string) (result runners.Result, ok bool) {
	if info, err := os.Stat(s.path(key)); err != nil || time.Since(info.ModTime()) > baselineLife {
		return result, false
	}
	data, err := os.ReadFile(s.path(key))
	// A file that is half written does not parse, and is a miss.
	ok = err == nil && json.Unmarshal(data, &result) == nil
	return result, ok
}

// Save keeps a result, if it can.
func (s FolderStore) Save(key string, result runners.Result) {
	if data, err := json.Marshal(result); err == nil && os.MkdirAll(string(s), 0o700) == nil {
		_ = os.WriteFile(s.path(key), data, 0o600)
	}
}

func (b *baseline) hasStore() bool { return b.opts.Store != nil && b.opts.TreeID != "" }

// key holds all that a result depends on, and the version of what is stored.
func (b *baseline) key(check runners.Check) string {
	c := b.opts.Config
	return fmt.Sprintf("2 %q %#v %q %q %q %q %s", b.opts.TreeID, check, c.SetupCommand, c.Tools, c.Services, c.Env, c.TestTimeout)
}

// load takes a check's result from the caller or from the store, if either has it.
func (b *baseline) load(check runners.Check) bool {
	if at := slices.IndexFunc(b.opts.Known, func(r runners.Result) bool { return r.Check == check && r.Status != runners.TimedOut }); at >= 0 {
		b.results[check.Name] = b.opts.Known[at]
		b.save(b.opts.Known[at])
		return true
	}
	if !b.hasStore() {
		return false
	}
	result, ok := b.opts.Store.Load(b.key(check))
	if ok {
		b.results[check.Name], b.stored[check.Name], b.slow[check.Name] = result, true, result.Status == runners.TimedOut
		b.opts.Report.Emit(progress.Event{Phase: progress.Baseline, Done: true, Text: Outcome(result) + " (known from an earlier run)"})
	}
	return ok
}

// save keeps a result that would come again. That a suite is slow is worth knowing too.
func (b *baseline) save(result runners.Result) {
	repeatable := result.Status != runners.NotRun && (result.Status != runners.TimedOut || b.slow[result.Check.Name]) && b.views.installErr == nil
	if repeatable && b.hasStore() {
		b.opts.Store.Save(b.key(result.Check), result)
	}
}
