package workspace

import (
	"errors"
	"os"

	"poing/internal/tree"
)

// ChangedError means that a file is no longer as Poing read or left it.
type ChangedError struct{ Path string }

func (e *ChangedError) Error() string { return e.Path + " has changed since Poing read it" }

// Hold keeps other runs out of the tree until release is called. It fails with ErrBusy.
func (l *Local) Hold() (release func(), err error) {
	if l.held {
		return func() {}, nil
	}
	lock, err := l.lock()
	if err != nil {
		return nil, err
	}
	l.held = true
	return func() {
		l.held = false
		_ = lock.Close()
	}, nil
}

// Write makes all of changes or none, and records them for Undo. If a file
// differs from its Before, the error is a *ChangedError.
func (l *Local) Write(changes []tree.Change) error {
	if len(changes) == 0 {
		return nil
	}
	release, err := l.Hold()
	if err != nil {
		return err
	}
	defer release()
	if _, err := l.recover(); err != nil {
		return err
	}
	j := newJournal(l.root, l.statePath(pendingJournal))
	if err = j.apply(changes); err == nil {
		return os.Rename(j.path, l.statePath(undoJournal))
	}
	if !exists(j.path) {
		return err
	}
	_, rollErr := j.rollBack()
	return errors.Join(err, rollErr)
}
