package recipe

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// record is what is known of one repository.
type record struct {
	Key string `json:"key"`
	// Recipe is the last that worked. It is Accepted only for the files that Key stands for.
	Recipe   *Recipe `json:"recipe,omitempty"`
	Accepted bool    `json:"accepted"`
	Asked    bool    `json:"asked"` // the model has had its turn
	// Warnings say what the trial of an accepted Recipe found wanting.
	Warnings []string `json:"warnings,omitempty"`
}

// store is the file of a repository's record, or "" if none is kept.
type store string

func newStore(dir, repository string) store {
	if dir == "" {
		return ""
	}
	return store(filepath.Join(dir, fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(strings.ToLower(repository))))))
}

// load takes a file that cannot be read for none.
func (s store) load(key string) (r record) {
	data, _ := os.ReadFile(string(s))
	if json.Unmarshal(data, &r) != nil {
		return record{Key: key}
	}
	if r.Key != key {
		return record{Key: key, Recipe: r.Recipe}
	}
	r.Accepted = r.Accepted && r.Recipe != nil
	return r
}

func (s store) save(r record) error {
	if s == "" {
		return nil
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(string(s)), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(string(s), data, 0o600)
}
