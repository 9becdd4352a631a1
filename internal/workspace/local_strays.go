package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"poing/internal/tree"

	"poing/fixer/patch"
)

// Checks run in the user's own folder and may rewrite tracked files, such as a
// lock file. So may the user, at the same time. A file that has strayed from
// how the run found it is put back only if the checks are shown to write to it.

// maxStrays bounds the files that are looked into; more is a change of branch.
const maxStrays = 200

// Blame is given each stray's state at the start and now. It returns what the
// checks make of those that they write to, by path.
type Blame = func(strays []patch.Change) (map[string]patch.File, error)

// OnRollBack sets what Edit consults if it has to put the tree back.
func (l *Local) OnRollBack(blame Blame) { l.blame = blame }

// uncommitted reads the tracked files that git could not give back. One that
// cannot be read is nil.
func (l *Local) uncommitted() (map[string]*patch.File, error) {
	list, err := l.listing()
	files := map[string]*patch.File{}
	for _, name := range list.modified {
		files[name] = nil
		if file, _, err := readState(l.root, name); err == nil {
			files[name] = &file
		}
	}
	return files, err
}

// strays returns the tracked files that are no longer as they were at the start.
func (l *Local) strays(start map[string]*patch.File) ([]patch.Change, error) {
	ctx := context.Background() // an interrupted run is put back too
	first, _ := l.listing()
	now, err := l.list(ctx)
	if err != nil || len(now.modified) > len(first.modified)+maxStrays {
		return nil, err
	}
	var strays []patch.Change
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(first.modified, now.modified)))) {
		before, known := start[name]
		if !known {
			before = l.indexed(ctx, first.index, name)
		}
		if after, _, err := readState(l.root, name); err == nil && before != nil && before.Exists && !before.Equal(after) && l.checkParents(name) == nil {
			strays = append(strays, patch.Change{Path: name, Before: *before, After: after})
		}
	}
	return strays, nil
}

// indexed returns a regular file as git would check it out from index, or nil.
func (l *Local) indexed(ctx context.Context, index, name string) *patch.File {
	head, _, found := strings.Cut(index, "\t"+name+"\x00")
	entry := strings.Fields(head[strings.LastIndexByte(head, 0)+1:]) // TAG MODE HASH STAGE
	if !found || len(entry) != 4 || !strings.HasPrefix(entry[1], "100") {
		return nil
	}
	content, err := l.git(ctx, "cat-file", "--filters", "--path="+name, entry[2])
	if err != nil {
		return nil
	}
	return &patch.File{Exists: true, Executable: entry[1] == "100755", Content: []byte(content)}
}

// restoreStrays puts back what the checks rewrote, and brings the roll-back's
// notes up to date.
func (l *Local) restoreStrays(start map[string]*patch.File, notes []string) ([]string, error) {
	strays, err := l.strays(start)
	if len(strays) == 0 {
		return notes, err
	}
	written, err := l.blame(strays)
	if err != nil {
		return append(notes, fmt.Sprintf("left as they are, since you or a check changed them meanwhile: %s", strings.Join(tree.Paths(strays), ", "))), nil //nolint:nilerr // nothing is lost
	}
	j := newJournal(l.root, l.statePath(pendingJournal))
	for _, stray := range strays {
		again, blamed := written[stray.Path]
		now, mode, readErr := readState(l.root, stray.Path)
		if !blamed || readErr != nil || !now.Equal(stray.After) {
			continue
		}
		note := fmt.Sprintf("put back %s, which the checks rewrote", stray.Path)
		if now.Exists && !again.Equal(now) { // then some of it could be the user's
			kept, keepErr := j.keep("rewritten", stray.Path, now.Content)
			if keepErr != nil {
				return notes, keepErr
			}
			note += "; the text that it had is in " + kept
		}
		j.Files[stray.Path] = &journalEntry{Mode: mode, Before: now}
		err = errors.Join(err, j.write(stray.Path, stray.Before))
		notes = append(slices.DeleteFunc(notes, func(earlier string) bool {
			return slices.Contains(strings.Fields(strings.ReplaceAll(earlier, ",", "")), stray.Path)
		}), note)
	}
	return notes, err
}
