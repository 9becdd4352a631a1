package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"poing/fixer/patch"
)

// The journals, in the tree's git folder. A run's journal is pending while it
// runs, and is renamed for undo when its change is kept.
const (
	pendingJournal = "pending.json"
	undoJournal    = "undo.json"
)

var (
	// ErrBusy means that another run holds the work tree.
	ErrBusy = errors.New("another poing is working in this tree; wait for it to end")
	// ErrCannotUndo means that undo touched nothing.
	ErrCannotUndo = errors.New("cannot undo")
)

func (l *Local) statePath(name string) string { return filepath.Join(l.gitDir, "poing", name) }

func (l *Local) lock() (*flock.Flock, error) {
	if err := os.MkdirAll(l.statePath(""), 0o700); err != nil {
		return nil, fmt.Errorf("making room for the undo journal: %w", err)
	}
	lock := flock.New(l.statePath("lock"))
	held, err := lock.TryLock()
	if err == nil && !held {
		err = ErrBusy
	}
	return lock, err
}

// Recover takes back the edits of a run that was killed, and returns what to
// tell the user. It leaves a live run alone.
func (l *Local) Recover() ([]string, error) {
	if !exists(l.statePath(pendingJournal)) {
		return nil, nil
	}
	lock, err := l.lock()
	if errors.Is(err, ErrBusy) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer lock.Close()
	return l.recover()
}

func (l *Local) recover() ([]string, error) {
	j, err := readJournal(l.root, l.statePath(pendingJournal))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	notes, err := j.rollBack()
	return append([]string{"took back the edits of a run that did not finish"}, notes...), err
}

// Edit holds the tree while work runs, and lets it call Apply. If work returns
// true its last Apply stays, and can be undone; otherwise the tree is put back.
// The notes are for the user.
func (l *Local) Edit(work func() (keep bool)) (notes []string, err error) {
	lock, err := l.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if notes, err = l.recover(); err != nil {
		return notes, err
	}
	start, err := l.uncommitted()
	if err != nil {
		return notes, err
	}
	j := newJournal(l.root, l.statePath(pendingJournal))
	l.journal = j
	defer func() { l.journal, l.blame = nil, nil }()

	if work() && len(j.applied) > 0 {
		if err = j.settle(); err == nil {
			return notes, os.Rename(j.path, l.statePath(undoJournal))
		}
	}
	more, rollErr := j.rollBack()
	if rollErr == nil && l.blame != nil {
		more, rollErr = l.restoreStrays(start, more)
	}
	return append(notes, more...), errors.Join(err, rollErr)
}

// Apply makes the tree the untouched one plus changes. It stops at a file that
// somebody else has changed meanwhile.
func (l *Local) Apply(changes []patch.Change) error {
	if l.journal == nil {
		return errors.New("the work tree is not open for editing")
	}
	return l.journal.apply(changes)
}

// Undo takes back the last fix that was kept, and returns its paths.
func (l *Local) Undo() ([]string, error) {
	lock, err := l.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	j, err := readJournal(l.root, l.statePath(undoJournal))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: no fix is on record in this tree", ErrCannotUndo)
	} else if err != nil {
		return nil, err
	}
	if err := j.check(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotUndo, err)
	}
	// As a pending journal, an undo that is killed is finished at the next start.
	if err := os.Rename(j.path, l.statePath(pendingJournal)); err != nil {
		return nil, err
	}
	j.path = l.statePath(pendingJournal)
	_, err = j.rollBack()
	return j.paths(), err
}
