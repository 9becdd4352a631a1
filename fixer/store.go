package fixer

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"poing/runners"
)

// baselineLife is how long a baseline is believed: tests can depend on the date.
const baselineLife = 24 * time.Hour

// BaselineStore keeps baselines between runs. It is a cache: it may forget.
type BaselineStore interface {
	Load(key string) (runners.Result, bool)
	Save(key string, result runners.Result)
}

// NewBaselineStore returns a store that keeps its files in dir for a day.
func NewBaselineStore(dir string) BaselineStore { return folderStore(dir) }

type folderStore string

func (s folderStore) path(key string) string {
	return filepath.Join(string(s), fmt.Sprintf("%x.json", sha256.Sum256([]byte(key))))
}

func (s folderStore) Load(key string) (result runners.Result, ok bool) {
	if info, err := os.Stat(s.path(key)); err != nil || time.Since(info.ModTime()) > baselineLife {
		return result, false
	}
	data, err := os.ReadFile(s.path(key))
	// A file that is half written does not parse, and is a miss.
	ok = err == nil && json.Unmarshal(data, &result) == nil
	return result, ok
}

func (s folderStore) Save(key string, result runners.Result) {
	if data, err := json.Marshal(result); err == nil && os.MkdirAll(string(s), 0o700) == nil {
		_ = os.WriteFile(s.path(key), data, 0o600)
	}
	s.prune()
}

// prune removes the old baselines, once an hour: a busy day leaves many.
func (s folderStore) prune() {
	stamp := filepath.Join(string(s), "pruned")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()) < time.Hour {
		return
	}
	_ = os.WriteFile(stamp, nil, 0o600)
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > baselineLife {
			_ = os.Remove(filepath.Join(string(s), entry.Name()))
		}
	}
}
