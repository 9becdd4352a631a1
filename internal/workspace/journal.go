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

	"github.com/google/renameio/v2"

	"poing/internal/tree"
)

// journalVersion is the format on disk. Every later release must read it.
const journalVersion = 1

// The journals, in the tree's git folder. A write's journal is pending while
// the files are replaced, and is then renamed for undo.
const (
	pendingJournal = "pending.json"
	undoJournal    = "undo.json"
)

// journal records a write to the user's tree before it is made.
type journal struct {
	Version int                     `json:"version"`
	Files   map[string]journalEntry `json:"files"`
	Folders []string                `json:"folders,omitempty"` // made for new files
}

// journalEntry is one file.
type journalEntry struct {
	Mode   fs.FileMode `json:"mode"` // Before's permissions
	Before tree.File   `json:"before"`
	After  tree.File   `json:"after"`
	// Previous is an earlier attempt, which the first release wrote to the tree too.
	Previous *tree.File `json:"previous,omitempty"`
}

// holds reports whether a file is as Poing wrote it.
func (e journalEntry) holds(now tree.File) bool {
	return !now.Equal(e.Before) && (now.Equal(e.After) || e.Previous != nil && now.Equal(*e.Previous))
}

func readJournal(file string) (*journal, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	j := &journal{}
	if err := json.Unmarshal(data, j); err != nil {
		return nil, fmt.Errorf("the journal %s is damaged; check your files and remove it: %w", file, err)
	}
	if j.Version > journalVersion {
		return nil, fmt.Errorf("the journal %s is from a newer poing; use that one", file)
	}
	for _, name := range slices.Concat(j.paths(), j.Folders) {
		if err := checkPath(name); err != nil {
			return nil, fmt.Errorf("the journal %s is damaged: %w", file, err)
		}
	}
	return j, nil
}

func (j *journal) paths() []string { return slices.Sorted(maps.Keys(j.Files)) }

func (j *journal) save(file string) error {
	data, err := json.Marshal(j)
	if err == nil {
		err = renameio.WriteFile(file, data, 0o600, renameio.WithTempDir(filepath.Dir(file)))
	}
	if err != nil {
		return fmt.Errorf("writing the undo journal: %w", err)
	}
	return nil
}

// batch is a set of files that are written out, and have yet to take their places.
type batch struct {
	root     string
	staged   map[string]*renameio.PendingFile
	removals []string
}

// stage writes one side of the journal's files, for those of names, without touching the tree's own.
func (j *journal) stage(root, state string, names []string, side func(journalEntry) tree.File) (*batch, error) {
	b := &batch{root: root, staged: map[string]*renameio.PendingFile{}}
	for _, name := range names {
		entry := j.Files[name]
		file := side(entry)
		if !file.Exists {
			b.removals = append(b.removals, name)
			continue
		}
		full := filepath.Join(root, name)
		pending, err := renameio.NewPendingFile(full, renameio.WithTempDir(stagingDir(root, state, full)), permissions(entry, file.Executable))
		if err == nil {
			b.staged[name] = pending
			if old, err := os.Lstat(full); err == nil {
				owner := old.Sys().(*syscall.Stat_t)
				_ = pending.Chown(int(owner.Uid), int(owner.Gid)) // only root may, and only root needs to
			}
			_, err = pending.Write(file.Content)
			err = errors.Join(err, pending.Sync())
		}
		if err != nil {
			b.discard()
			return nil, fmt.Errorf("writing %s: %w", name, err)
		}
	}
	return b, nil
}

// stagingDir is out of the user's sight, if a file can be moved from there to full.
func stagingDir(root, state, full string) string {
	dir := filepath.Dir(full)
	for !exists(dir) {
		dir = filepath.Dir(dir)
	}
	var here, there syscall.Stat_t
	if filepath.Dir(filepath.Dir(state)) == root && syscall.Stat(dir, &here) == nil && syscall.Stat(state, &there) == nil && here.Dev == there.Dev {
		return state
	}
	return dir
}

// permissions keeps a file's own, and leaves a new one's to the umask.
func permissions(entry journalEntry, executable bool) renameio.Option {
	switch mode := entry.Mode; {
	case !entry.Before.Exists && executable:
		return renameio.WithPermissions(0o777)
	case !entry.Before.Exists:
		return renameio.WithPermissions(0o666)
	case executable == entry.Before.Executable:
		return renameio.WithStaticPermissions(mode)
	case executable:
		return renameio.WithStaticPermissions(mode | 0o100 | mode&0o044>>2)
	default:
		return renameio.WithStaticPermissions(mode &^ 0o111)
	}
}

// commit puts the files in their places.
func (b *batch) commit() error {
	for _, name := range b.removals {
		if err := os.Remove(filepath.Join(b.root, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for name, pending := range b.staged {
		if err := errors.Join(os.MkdirAll(filepath.Join(b.root, path.Dir(name)), 0o777), pending.CloseAtomicallyReplace()); err != nil {
			return err
		}
	}
	return nil
}

// discard removes the files that have not taken their places.
func (b *batch) discard() {
	for _, pending := range b.staged {
		_ = pending.Cleanup()
	}
}

// takeBack restores the files that are as Poing wrote them. It returns them, and those that somebody has changed since.
func (j *journal) takeBack(root, state string) (restored, changed []string, err error) {
	for _, name := range j.paths() {
		switch now, _, err := readState(root, name); {
		case err == nil && j.Files[name].holds(now):
			restored = append(restored, name)
		case err != nil || !now.Equal(j.Files[name].Before):
			changed = append(changed, name)
		}
	}
	b, err := j.stage(root, state, restored, func(e journalEntry) tree.File { return e.Before })
	if err != nil {
		return nil, nil, err
	}
	defer b.discard()
	err = b.commit()
	for _, dir := range slices.Backward(slices.Sorted(slices.Values(j.Folders))) {
		_ = syscall.Rmdir(filepath.Join(root, dir)) // if it is empty
	}
	return restored, changed, err
}
