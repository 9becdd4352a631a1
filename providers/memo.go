package providers

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
)

// Memo keeps the small values of one run across a crash, so that paid work is
// picked up again instead of being started twice.
type Memo interface {
	// Load returns nil for a key that was never saved.
	Load(ctx context.Context, key string) ([]byte, error)
	Save(ctx context.Context, key string, value []byte) error
}

// FolderMemo is the [Memo] of a run that has no queue behind it. What a killed
// run leaves in Dir is there for the next; a run that ends calls Forget.
type FolderMemo struct {
	Dir  string
	used atomic.Bool
}

func (m *FolderMemo) file(key string) string {
	m.used.Store(true)
	return filepath.Join(m.Dir, url.PathEscape(key))
}

// Load implements [Memo].
func (m *FolderMemo) Load(_ context.Context, key string) ([]byte, error) {
	value, err := os.ReadFile(m.file(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return value, err
}

// Save implements [Memo].
func (m *FolderMemo) Save(_ context.Context, key string, value []byte) error {
	if err := os.MkdirAll(m.Dir, 0o700); err != nil {
		return err
	}
	file := m.file(key)
	if err := os.WriteFile(file+".new", value, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// Forget removes the values, unless this run had no use for them.
func (m *FolderMemo) Forget() error {
	if !m.used.Load() {
		return nil
	}
	return os.RemoveAll(m.Dir)
}
