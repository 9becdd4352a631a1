package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"poing/internal/tree"
)

// ErrBusy means that another run holds the work tree.
var ErrBusy = errors.New("another poing is working in this tree; wait for it to end")

// writerWait is how long a killed run's writer may take to let go of the tree.
const writerWait = 2 * time.Second

func (l *Local) statePath(name string) string { return filepath.Join(l.gitDir, "poing", name) }

// Hold keeps other runs out of the tree until release is called. It fails with ErrBusy.
func (l *Local) Hold() (release func(), err error) {
	if l.lock != nil {
		return func() {}, nil
	}
	if err := os.MkdirAll(l.statePath(""), 0o700); err != nil {
		return nil, fmt.Errorf("making room for the undo journal: %w", err)
	}
	lock, err := os.OpenFile(l.statePath("lock"), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("locking the work tree: %w", err)
	}
	_, err = backoff.Retry(context.Background(), func() (struct{}, error) {
		return struct{}{}, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(writerWait))
	if err != nil {
		_ = lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrBusy
		}
		return nil, fmt.Errorf("locking the work tree: %w", err)
	}
	l.lock = lock
	return func() {
		l.lock = nil
		_ = lock.Close()
	}, nil
}

// Recover takes back a write that was cut short, and returns what to tell the
// user. It leaves a live run alone, and whatever the user has committed since.
func (l *Local) Recover() ([]string, error) {
	if !exists(l.statePath(pendingJournal)) {
		return nil, nil
	}
	release, err := l.Hold()
	if errors.Is(err, ErrBusy) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer release()
	return l.recover()
}

// recover needs the tree held.
func (l *Local) recover() (notes []string, err error) {
	pending := l.statePath(pendingJournal)
	j, err := readJournal(pending)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l.removeStaged(j)
	if j == nil {
		return nil, nil
	}
	left, why := j.paths(), "you have committed or checked out since"
	if !l.headMoved(j) {
		var restored []string
		if restored, left, err = j.takeBack(l.root, l.statePath("")); err != nil {
			return nil, fmt.Errorf("restoring the work tree (the next poing command tries again): %w", err)
		}
		if why = "you have changed the same files since"; len(restored) > 0 {
			notes = append(notes, "took back the edits of a run that did not finish")
		}
	}
	left = slices.DeleteFunc(left, func(name string) bool {
		now, _, err := readState(l.root, name)
		return err == nil && now.Equal(j.Files[name].Before)
	})
	if len(left) > 0 {
		kept, err := l.keepOriginals(j, left)
		if err != nil {
			return notes, err
		}
		notes = append(notes, fmt.Sprintf("a run that did not finish had edited %s, and that stays, as %s; the earlier text is in %s", strings.Join(left, ", "), why, kept))
	}
	return notes, os.Remove(pending)
}

// headMoved reports whether HEAD has changed since the pending journal j was written.
func (l *Local) headMoved(j *journal) bool {
	ctx := context.Background()
	pending, err := os.Stat(l.statePath(pendingJournal))
	if log, logErr := os.Stat(filepath.Join(l.gitDir, "logs", "HEAD")); err == nil && logErr == nil && log.ModTime().After(pending.ModTime()) {
		return true
	}
	// Not every repository keeps that log, but then a commit shows in what it holds.
	listed, err := l.git(ctx, append([]string{"--literal-pathspecs", "diff", "--name-only", "-z", "--no-renames", "HEAD", "--"}, j.paths()...)...)
	if err != nil {
		return false // there is no commit
	}
	uncommitted := splitNUL(listed)
	return slices.ContainsFunc(j.paths(), func(name string) bool {
		now, _, err := readState(l.root, name)
		if err != nil || !j.Files[name].holds(now) || slices.Contains(uncommitted, name) {
			return false
		}
		_, missing := l.git(ctx, "cat-file", "-e", "HEAD:"+name) // git's diff passes over untracked files
		return missing == nil && now.Exists || !now.Exists && l.removedByHead(ctx, name)
	})
}

// removedByHead tells a file that a commit removed from one that git never had.
func (l *Local) removedByHead(ctx context.Context, name string) bool {
	_, err := l.git(ctx, "cat-file", "-e", "HEAD~:"+name)
	return err == nil
}

// keepOriginals saves the files' earlier texts beside the journal, and returns where.
func (l *Local) keepOriginals(j *journal, names []string) (string, error) {
	dir, err := os.MkdirTemp(l.statePath(""), "original-")
	if err != nil {
		return "", err
	}
	b, err := j.stage(dir, "", names, func(e journalEntry) tree.File { return e.Before })
	if err != nil {
		return "", err
	}
	defer b.discard()
	return dir, b.commit()
}

// removeStaged removes the files that a writer had not yet moved when it died.
func (l *Local) removeStaged(j *journal) {
	remove := func(dir string, staged func(name string) bool) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if staged(entry.Name()) {
				_ = os.Remove(filepath.Join(dir, entry.Name()))
			}
		}
	}
	remove(l.statePath(""), func(name string) bool { return name[0] == '.' })
	if j == nil {
		return
	}
	for name := range j.Files {
		remove(stagingDir(l.root, "", l.path(name)), func(other string) bool {
			number, ok := strings.CutPrefix(other, "."+filepath.Base(name)) // renameio adds a random one
			return ok && len(number) > 12 && strings.Trim(number, "0123456789") == "" || other == ".poing-tmp"
		})
	}
}
