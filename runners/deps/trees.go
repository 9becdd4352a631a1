package deps

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"poing/internal/lazy"
	"poing/internal/tree"
	"poing/runners/sandbox"
)

// Error is a command of an install that failed. From [Installer.For] it means
// that the changes are to blame.
type Error struct {
	Command string
	Ending  string // such as "ended with status 1"
	Output  string // the end of it
}

func (e *Error) Error() string {
	if e.Output == "" {
		return e.Command + " " + e.Ending
	}
	return e.Command + " " + e.Ending + ":\n" + e.Output
}

func failed(err error) bool { return errors.As(err, new(*Error)) }

// state is the dependencies and generated files of one tree.
type state struct {
	executor *sandbox.Environment
	projects []*project
	locks    map[string][]byte
	caveats  []string // what it could not be given
	err      error    // holds an *Error
}

// For returns an executor whose views, opened with changes and the returned
// locks, have that tree's own dependencies and generated files. locks are the
// lock files and vendored files that follow from the changes, by path; nil
// content means that a file is removed.
//
// It installs first if need be, and leaves a failure of that to Install. It is
// safe for concurrent use, and does each piece of work once.
func (in *Installer) For(ctx context.Context, changes []tree.Change) (_ sandbox.Executor, locks map[string][]byte, err error) {
	base, err := in.installed(ctx)
	if err != nil {
		return nil, nil, err
	}
	s, err := in.updated(ctx, base, changes)
	if err == nil && s.err == nil {
		s, err = in.vendored(ctx, s, changes)
	}
	if err == nil && s.err == nil {
		s, err = in.generated(ctx, base, s, changes)
	}
	if err == nil && s.err == nil {
		s, err = in.reinstalled(ctx, base, s, changes)
	}
	if err = errors.Join(err, s.err); err != nil {
		return nil, nil, err
	}
	in.caveats.Store(digest(changes), s.noteOutdated(base.projects, changes).caveats)
	return s.executor, maps.Clone(s.locks), nil
}

// Caveats says what For could not give the tree with these changes.
func (in *Installer) Caveats(changes []tree.Change) []string {
	stored, _ := in.caveats.Load(digest(changes))
	caveats, _ := stored.([]string)
	return slices.Clone(caveats)
}

// withCaveat leaves s as it is, since other trees may share it.
func (s state) withCaveat(format string, args ...any) state {
	s.caveats = append(slices.Clip(s.caveats), fmt.Sprintf(format, args...))
	return s
}

// withLocks returns changes and then those that locks stand for.
func (in *Installer) withLocks(changes []tree.Change, locks map[string][]byte) []tree.Change {
	var more []tree.Change
	for file, content := range locks {
		before, err := in.tree.ReadFile(file)
		more = append(more, tree.Change{Path: file, Before: tree.File{Exists: err == nil, Content: before}, After: tree.File{Exists: content != nil, Content: content}})
	}
	return tree.Compose(changes, more)
}

func only(changes []tree.Change, keep func(tree.Change) bool) []tree.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c tree.Change) bool { return !keep(c) })
}

// memo keeps a state for each set of changes.
type memo struct{ states sync.Map }

func digest(changes []tree.Change) string {
	hash := sha256.New()
	for _, c := range tree.Compose(changes) {
		fmt.Fprintf(hash, "%q %t %t %x\n", c.Path, c.After.Exists, c.After.Executable, sha256.Sum256(c.After.Content))
	}
	return string(hash.Sum(nil))
}

// get keeps a failed command with the state, and no other error.
func (m *memo) get(changes []tree.Change, work func() (state, error)) (state, error) {
	value, _ := m.states.LoadOrStore(digest(changes), &lazy.Value[state]{})
	return value.(*lazy.Value[state]).Get(func() (state, error) {
		s, err := work()
		if failed(err) {
			s.err, err = err, nil
		}
		return s, err
	})
}
