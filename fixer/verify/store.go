package verify

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"poing/fixer/progress"
	"poing/runners"
)

// baselineLife is how long a baseline is believed: tests can depend on the date.
const baselineLife = 24 * time.Hour

// Store is a folder that keeps what runs have shown, and which its owner
// prunes. It is a cache: it may forget. The empty Store keeps nothing.
type Store string

func (s Store) path(key string) string {
	return filepath.Join(string(s), fmt.Sprintf("%x.json", sha256.Sum256([]byte(key))))
}

// load reads a value that was saved within life.
func (s Store) load(key string, life time.Duration, value any) bool {
	if info, err := os.Stat(s.path(key)); s == "" || err != nil || time.Since(info.ModTime()) > life {
		return false
	}
	data, err := os.ReadFile(s.path(key))
	// A file that is half written does not parse, and is a miss.
	return err == nil && json.Unmarshal(data, value) == nil
}

// save keeps a value, if it can.
func (s Store) save(key string, value any) {
	if data, err := json.Marshal(value); s != "" && err == nil && os.MkdirAll(string(s), 0o700) == nil {
		_ = os.WriteFile(s.path(key), data, 0o600)
	}
}

// key holds all that a result of a check on a tree depends on, and the version of what is stored.
func (o Options) key(tree string, check runners.Check) string {
	return fmt.Sprintf("4 %q %#v %s %s", tree, check, o.Config.InstallKey(), o.Config.TestTimeout)
}

// load takes a check's result from the store, if that has it.
func (b *baseline) load(check runners.Check) bool {
	var result runners.Result
	if b.opts.TreeID == "" || !b.opts.Store.load(b.opts.key(b.opts.TreeID, check), baselineLife, &result) {
		return false
	}
	b.results[check.Name], b.stored[check.Name] = result, true
	b.opts.Report.Emit(progress.Event{Phase: progress.Baseline, Done: true, Text: Outcome(result) + " (known from an earlier run)"})
	return true
}

// save keeps a result that would come again, unlike one that a full disk cut short.
func (b *baseline) save(result runners.Result) {
	if b.opts.TreeID != "" && result.Status != runners.NotRun && result.Status != runners.TimedOut && result.Cause == "" && b.views.installErr == nil {
		b.opts.Store.save(b.opts.key(b.opts.TreeID, result.Check), result)
	}
}
