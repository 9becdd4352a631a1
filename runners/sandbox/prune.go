package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"poing/internal/prune"
)

// Prune removes what dead processes left, caches unused for maxAge, and then
// the least recently used until the rest fit in maxBytes. What a run of any
// process is using stays.
func (s *Sandbox) Prune(ctx context.Context, maxBytes int64, maxAge time.Duration) error {
	live := prune.Policy{MaxBytes: prune.AnySize, MaxAge: time.Minute, Remove: s.discard} // a new folder is not yet claimed
	caches := prune.Policy{MaxBytes: maxBytes, MaxAge: maxAge, Remove: s.discard}
	return errors.Join(live.Apply(ctx, s.dir, "live/*"), caches.Apply(ctx, s.dir, "cache/*"))
}

func (s *Sandbox) discard(dir string) error { return discard(dir, s.dir) }

// discard removes dir unless it is in use. It first moves it among home's live
// folders, so that half a cache is never taken for a whole one.
func discard(dir, home string) error {
	held, err := claim(dir, exclusive)
	if errors.Is(err, errClaimed) || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer held.Close()
	trash := filepath.Join(home, "live", "trash-"+rand.Text())
	if os.Rename(dir, trash) != nil {
		trash = dir // a full disk may have no room even for a name
	}
	return removeAll(trash)
}

const (
	shared    = syscall.LOCK_SH
	exclusive = syscall.LOCK_EX
)

// errClaimed is what claim fails with if somebody else holds the folder.
const errClaimed = syscall.EWOULDBLOCK

// claim locks a folder until the file is closed or the process dies. A shared
// claim counts as a use.
func claim(dir string, how int) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if err == nil && how == shared {
		now := time.Now()
		err = os.Chtimes(dir, now, now) // fails if it was discarded meanwhile
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
