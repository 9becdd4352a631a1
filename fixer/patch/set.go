package patch

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"poing/internal/textfile"
)

// Source gives the files that edits start from.
type Source interface {
	// Original returns the untouched file, or why it may not be touched.
	Original(path string) (File, error)
}

// Set is the sum of the edits made to a source. It is a value: its methods
// return a new Set and leave the old one as it was.
type Set struct {
	source  Source
	changes map[string]Change
}

// NewSet returns the set of no edits.
func NewSet(source Source) Set { return Set{source: source, changes: map[string]Change{}} }

// Changes lists, by path, the files that differ from the source.
func (s Set) Changes() []Change {
	var changes []Change
	for _, path := range slices.Sorted(maps.Keys(s.changes)) {
		if change := s.changes[path]; !change.Before.Equal(change.After) {
			changes = append(changes, change)
		}
	}
	return changes
}

// File returns a file with the edits applied.
func (s Set) File(path string) (File, error) {
	change, err := s.Change(path)
	return change.After, err
}

// With returns the set in which path holds content, as a tool wrote it.
func (s Set) With(path string, content []byte) (Set, error) {
	change, err := s.Change(path)
	if err != nil {
		return s, err
	}
	change.After.Exists, change.After.Content = true, content
	s.changes = maps.Clone(s.changes)
	s.changes[path] = change
	return s, nil
}

// Refusal says why an edit was not applied, in words that a model can act on.
type Refusal struct {
	Index int // from 0
	Edit  Edit
	Err   error
}

// Missed reports whether the edit's text, or its file, was not there.
func (r Refusal) Missed() bool { return errors.Is(r.Err, errNoMatch) || errors.Is(r.Err, errNoFile) }

// Refusals is the error of a refused list of edits.
type Refusals []Refusal

func (r Refusals) Error() string {
	lines := make([]string, len(r))
	for i, refusal := range r {
		lines[i] = fmt.Sprintf("edit %d (%s): %v", refusal.Index+1, refusal.Edit.Path, refusal.Err)
	}
	return strings.Join(lines, "\n")
}

// Apply applies edits in order, all or none. Its error is a Refusals.
func (s Set) Apply(edits []Edit) (Set, error) {
	next := Set{source: s.source, changes: maps.Clone(s.changes)}
	var refusals Refusals
	for i, edit := range edits {
		// A later edit of the same file may only fail because this one did.
		if slices.ContainsFunc(refusals, func(r Refusal) bool { return r.Edit.Path == edit.Path || r.Edit.To == edit.Path }) {
			continue
		}
		if err := next.apply(edit, s); err != nil {
			refusals = append(refusals, Refusal{Index: i, Edit: edit, Err: err})
		}
	}
	if refusals != nil {
		return s, refusals
	}
	return next, nil
}

// Outputs turns a Run edit, and the files that its command wrote on top of s,
// into edits that Apply takes. A file may be binary, large or removed.
func (s Set) Outputs(run Edit, written map[string]File) []Edit {
	var removals, writes []Edit // removals first, since a folder may take a file's place
	for _, path := range slices.Sorted(maps.Keys(written)) {
		before, err := s.File(path) // Apply refuses a path that may not be touched
		if err == nil && before.Equal(written[path]) {
			continue
		}
		run.Path, run.Wrote = path, &Change{Path: path, Before: before, After: written[path]}
		if written[path].Exists {
			writes = append(writes, run)
		} else {
			removals = append(removals, run)
		}
	}
	return append(removals, writes...)
}

// apply changes s in place. seen is the set that the edit's author looked at.
func (s Set) apply(edit Edit, seen Set) error {
	if edit.Op == Run && edit.Wrote == nil {
		return errors.New("commands cannot be run here")
	}
	change, err := s.Change(edit.Path)
	if err != nil {
		return err
	}
	switch {
	case edit.Op == Run:
		if change.After.Exists != edit.Wrote.Before.Exists || !bytes.Equal(change.After.Content, edit.Wrote.Before.Content) {
			return errors.New("the file has changed since the command ran")
		}
		executable := change.After.Executable != (edit.Wrote.Before.Executable != edit.Wrote.After.Executable)
		change.After = edit.Wrote.After
		change.After.Executable = executable && change.After.Exists
	case edit.Op == Create:
		if !change.After.Exists { // it may have been deleted only to be written anew
			if err := checkReplacement(string(change.Before.Content), edit.Replace); err != nil {
				return err
			}
		}
		return s.create(edit.Path, File{Exists: true, Content: textfile.Encode([]byte(edit.Replace), change.Before.Content)}, edit.MakesExecutable())
	case !change.After.Exists:
		return errNoFile
	case edit.Op == Replace:
		earlier := change.Before
		if old, ok := seen.changes[edit.Path]; ok {
			earlier = old.After
		}
		if edit.Executable != nil && edit.Find == edit.Replace {
			change.After.Executable = *edit.Executable
		} else {
			change.After.Executable = change.After.Executable || edit.MakesExecutable()
			change.After.Content, err = replace(change.After.Content, earlier.Content, edit)
		}
	case edit.Op == Rename:
		err = s.create(edit.To, change.After, edit.MakesExecutable())
		change.After = File{}
	case edit.Op == Delete:
		change.After = File{}
	default:
		err = fmt.Errorf("%q is not an op; use replace, create, delete, rename or run", edit.Op)
	}
	if err == nil {
		s.changes[edit.Path] = change
	}
	return err
}

func (s Set) create(path string, file File, executable bool) error {
	change, err := s.Change(path)
	if err != nil {
		return err
	}
	if change.After.Exists {
		return fmt.Errorf(`%s already exists; change it with "replace"`, path)
	}
	for other, c := range s.changes {
		if c.After.Exists && (strings.HasPrefix(other, path+"/") || strings.HasPrefix(path, other+"/")) {
			return fmt.Errorf("%s and %s cannot both be files", path, other)
		}
	}
	file.Executable = file.Executable || change.Before.Executable || executable
	change.After = file
	s.changes[path] = change
	return nil
}

// Change returns what has become of path, which may be nothing.
func (s Set) Change(path string) (Change, error) {
	if change, ok := s.changes[path]; ok {
		return change, nil
	}
	file, err := s.source.Original(path)
	return Change{Path: path, Before: file, After: file}, err
}
