package workspace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"path/filepath"
	"runtime"
	"syscall"

	"poing/internal/tree"
)

// ChangedError means that a file is no longer as Poing read or left it.
type ChangedError struct{ Path string }

func (e *ChangedError) Error() string { return e.Path + " has changed since Poing read it" }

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
	j := &journal{Version: journalVersion, Files: map[string]journalEntry{}}
	for _, c := range changes {
		if err := errors.Join(checkPath(c.Path), l.checkParents(c.Path)); err != nil {
			return err
		}
		_, mode, _ := readState(l.root, c.Path) // the writer says if it cannot be read
		j.Files[c.Path] = journalEntry{Mode: mode, Before: c.Before, After: c.After}
		for dir := path.Dir(c.Path); !exists(l.path(dir)); dir = path.Dir(dir) {
			j.Folders = append(j.Folders, dir)
		}
	}
	return l.detached(order{Write: j})
}

// No system call replaces several files at once. So the tree is written by this
// program started again in a session of its own, which finishes even if Poing or
// its terminal is killed. The pending journal is for when that dies too.
const writerName = "poing-writer"

// order is what the writer is to do: a write, or else an undo.
type order struct {
	Root, State string
	Write       *journal
}

// outcome is the writer's answer.
type outcome struct{ Changed, Error string }

func init() {
	if len(os.Args) != 1 || os.Args[0] != writerName {
		return
	}
	signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE)
	var o order
	var answer outcome
	err := json.NewDecoder(os.Stdin).Decode(&o)
	if err == nil {
		err = o.carryOut()
	}
	if changed, ok := errors.AsType[*ChangedError](err); ok {
		answer.Changed = changed.Path
	} else if err != nil {
		answer.Error = err.Error()
	}
	_ = json.NewEncoder(os.Stdout).Encode(answer)
	syscall.Exit(0)
}

func (l *Local) detached(o order) error {
	o.Root, o.State = l.root, l.statePath("")
	input, err := json.Marshal(o)
	if err != nil {
		return err
	}
	program := "/proc/self/exe" // even after an upgrade has replaced the file
	if runtime.GOOS != "linux" {
		if program, err = os.Executable(); err != nil {
			return err
		}
	}
	writer := &exec.Cmd{
		Path: program, Args: []string{writerName}, Stdin: bytes.NewReader(input), Stderr: os.Stderr,
		ExtraFiles: []*os.File{l.lock}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	output, err := writer.Output()
	var answer outcome
	switch {
	case err != nil || json.Unmarshal(output, &answer) != nil:
		_, recoverErr := l.recover()
		return errors.Join(errors.New("the process that writes the tree died"), err, recoverErr)
	case answer.Changed != "":
		return &ChangedError{answer.Changed}
	case answer.Error != "":
		return errors.New(answer.Error)
	}
	return nil
}

func (o order) carryOut() error {
	pending, undo := filepath.Join(o.State, pendingJournal), filepath.Join(o.State, undoJournal)
	if o.Write == nil {
		j, err := readJournal(undo)
		if err != nil {
			return err
		}
		if err := os.Rename(undo, pending); err != nil {
			return err
		}
		return o.takeBack(j)
	}
	j := o.Write
	if err := j.save(pending); err != nil {
		return err
	}
	b, err := j.stage(o.Root, o.State, j.paths(), func(e journalEntry) tree.File { return e.After })
	if err != nil {
		return errors.Join(err, os.Remove(pending))
	}
	defer b.discard()
	// At the last moment, since the user may be saving files.
	if err := j.expect(o.Root, func(e journalEntry) tree.File { return e.Before }); err != nil {
		return errors.Join(err, os.Remove(pending))
	}
	if err := b.commit(); err != nil {
		return errors.Join(err, o.takeBack(j))
	}
	for _, name := range b.removals { // as in the views that were tested
		for dir := path.Dir(name); dir != "." && syscall.Rmdir(filepath.Join(o.Root, dir)) == nil; {
			dir = path.Dir(dir)
		}
	}
	return os.Rename(pending, undo)
}

func (o order) takeBack(j *journal) error {
	if _, _, err := j.takeBack(o.Root, o.State); err != nil {
		return fmt.Errorf("restoring the work tree (the next poing command tries again): %w", err)
	}
	return os.Remove(filepath.Join(o.State, pendingJournal))
}

// expect returns a *ChangedError unless every file is as one side of the journal has it.
func (j *journal) expect(root string, side func(journalEntry) tree.File) error {
	for _, name := range j.paths() {
		if now, _, err := readState(root, name); err != nil || !now.Equal(side(j.Files[name])) {
			return &ChangedError{name}
		}
	}
	return nil
}

// ErrCannotUndo means that undo touched nothing.
var ErrCannotUndo = errors.New("cannot undo")

// Undo takes back the last write, and returns its paths.
func (l *Local) Undo() ([]string, error) {
	release, err := l.Hold()
	if err != nil {
		return nil, err
	}
	defer release()
	j, err := readJournal(l.statePath(undoJournal))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: no fix is on record in this tree", ErrCannotUndo)
	} else if err != nil {
		return nil, err
	}
	if changed, ok := errors.AsType[*ChangedError](j.expect(l.root, func(e journalEntry) tree.File { return e.After })); ok {
		return nil, fmt.Errorf("%w: %s has changed since Poing edited it", ErrCannotUndo, changed.Path)
	}
	return j.paths(), l.detached(order{})
}
