package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/aymanbagabas/go-udiff"

	"poing/fixer/patch"
)

// journalVersion is the format on disk. Every later release must read it.
const journalVersion = 1

// journal records each edit of the user's tree before it is made.
type journal struct {
	Version int                      `json:"version"`
	Files   map[string]*journalEntry `json:"files"`
	Folders []string                 `json:"folders,omitempty"` // made for new files

	root, path string
	applied    []patch.Change
}

// journalEntry is one file. A kill leaves it as Before, Previous or After.
type journalEntry struct {
	Mode     fs.FileMode `json:"mode"` // Before's permissions
	Before   patch.File  `json:"before"`
	Previous patch.File  `json:"previous"`
	After    patch.File  `json:"after"`
}

func newJournal(root, path string) *journal {
	return &journal{Version: journalVersion, Files: map[string]*journalEntry{}, root: root, path: path}
}

func readJournal(root, path string) (*journal, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	j := newJournal(root, path)
	if err := json.Unmarshal(data, j); err != nil {
		return nil, fmt.Errorf("the journal %s is damaged; check your files and remove it: %w", path, err)
	}
	if j.Version > journalVersion {
		return nil, fmt.Errorf("the journal %s is from a newer poing; use that one", path)
	}
	for name := range j.Files {
		if err := checkPath(name); err != nil {
			return nil, fmt.Errorf("the journal %s is damaged: %w", path, err)
		}
	}
	return j, nil
}

func (j *journal) paths() []string { return slices.Sorted(maps.Keys(j.Files)) }

func (j *journal) save() error {
	data, err := json.Marshal(j)
	if err == nil {
		err = replaceFile(j.path, data, 0o600, true)
	}
	if err != nil {
		return fmt.Errorf("writing the undo journal: %w", err)
	}
	return nil
}

// check reports a file that is no longer as the journal left it.
func (j *journal) check() error {
	for _, name := range j.paths() {
		if now, _, err := readState(j.root, name); err != nil || !now.Equal(j.Files[name].After) {
			return fmt.Errorf("%s has changed since Poing edited it", name)
		}
	}
	return nil
}

func (j *journal) apply(changes []patch.Change) error {
	if slices.EqualFunc(changes, j.applied, func(a, b patch.Change) bool { return a.Path == b.Path && a.After.Equal(b.After) }) {
		return nil
	}
	if err := j.check(); err != nil {
		return err
	}
	for _, change := range changes {
		if j.Files[change.Path] != nil {
			continue
		}
		now, mode, err := readState(j.root, change.Path)
		if err != nil || !now.Equal(change.Before) {
			return &ChangedError{change.Path}
		}
		j.Files[change.Path] = &journalEntry{Mode: mode, Before: now, After: now}
		for dir := path.Dir(change.Path); !exists(filepath.Join(j.root, dir)); dir = path.Dir(dir) {
			j.Folders = append(j.Folders, dir)
		}
	}
	for _, entry := range j.Files {
		entry.Previous, entry.After = entry.After, entry.Before
	}
	for _, change := range changes {
		j.Files[change.Path].After = change.After
	}
	if err := j.save(); err != nil {
		return err
	}
	j.applied = changes
	for name, entry := range j.Files {
		if !entry.After.Equal(entry.Previous) {
			if err := j.write(name, entry.After); err != nil {
				return err
			}
		}
	}
	j.removeFolders()
	return nil
}

// settle makes sure that the tree holds what was tested, and forgets the files
// that ended as they began.
func (j *journal) settle() error {
	maps.DeleteFunc(j.Files, func(_ string, entry *journalEntry) bool { return entry.After.Equal(entry.Before) })
	if err := j.check(); err != nil {
		return err
	}
	return j.save()
}

// rollBack takes Poing's edits out of the tree and removes the journal. Where
// somebody has changed a file since, their change stays.
func (j *journal) rollBack() (notes []string, err error) {
	for _, name := range j.paths() {
		entry := j.Files[name]
		_ = os.Remove(tempName(filepath.Join(j.root, name)))
		now, _, readErr := readState(j.root, name)
		switch {
		case readErr == nil && now.Equal(entry.Before):
		case readErr == nil && (now.Equal(entry.After) || now.Equal(entry.Previous)):
			err = errors.Join(err, j.write(name, entry.Before))
		case !entry.After.Equal(entry.Before):
			note, keepErr := j.untangle(name, now)
			notes, err = append(notes, note), errors.Join(err, keepErr)
		}
	}
	j.removeFolders()
	if err != nil {
		return notes, fmt.Errorf("restoring the work tree (the next poing command tries again): %w", err)
	}
	return notes, os.RemoveAll(j.path)
}

// untangle handles a file that holds both our edit and somebody else's.
func (j *journal) untangle(name string, now patch.File) (note string, err error) {
	entry := j.Files[name]
	if !entry.Before.Exists {
		return fmt.Sprintf("left %s, which Poing created, because it was changed meanwhile", name), nil
	}
	if ours := string(entry.After.Content); now.Exists && entry.After.Exists {
		if edits, ok := udiff.Merge(udiff.Lines(ours, string(now.Content)), udiff.Lines(ours, string(entry.Before.Content))); ok {
			if merged, err := udiff.Apply(ours, edits); err == nil {
				now.Content = []byte(merged)
				return fmt.Sprintf("%s was changed meanwhile: that change stays, and Poing's is taken out", name), j.write(name, now)
			}
		}
	}
	kept, err := j.keep("original", name, entry.Before.Content)
	return fmt.Sprintf("left %s as it is, because it was changed where Poing edited it; its earlier text is in %s", name, kept), err
}

// keep saves a version of a file beside the journal, and returns where.
func (j *journal) keep(label, name string, content []byte) (string, error) {
	saved, err := os.CreateTemp(filepath.Dir(j.path), label+"-*-"+path.Base(name))
	if err != nil {
		return "", err
	}
	_, err = saved.Write(content)
	return saved.Name(), errors.Join(err, saved.Close())
}

func (j *journal) write(name string, file patch.File) error {
	full := filepath.Join(j.root, name)
	if !file.Exists {
		if err := os.Remove(full); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(full), 0o777); err != nil {
		return err
	}
	entry := j.Files[name]
	mode, exact := entry.Mode, entry.Before.Exists && entry.Before.Executable == file.Executable
	if !exact {
		if mode = 0o666; file.Executable {
			mode = 0o777
		}
	}
	return replaceFile(full, file.Content, mode, exact)
}

// removeFolders removes those of our folders that are empty, deepest first.
func (j *journal) removeFolders() {
	slices.Sort(j.Folders)
	for _, dir := range slices.Backward(j.Folders) {
		_ = syscall.Rmdir(filepath.Join(j.root, dir))
	}
}
