package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"poing/internal/tree"
)

// maxWritten bounds what Written holds in memory.
const maxWritten = 256 << 20

// origin is what a view started from.
type origin struct {
	dirs    []string // the tree, then the installed layers that lie under it
	hidden  []string
	changes []tree.Change
	scratch string    // the session's, as this process sees it
	opened  time.Time // by the file system's clock
}

// mark notes the time once the view is ready. The clock of files lags behind time.Now.
func (o *origin) mark() error {
	now := time.Now()
	if err := os.Chtimes(o.scratch, now, now); err != nil {
		return err
	}
	info, err := os.Stat(o.scratch)
	if err == nil {
		o.opened = changeTime(info)
	}
	return err
}

// written compares the view at dir, in which s runs commands, with its origin.
func (o *origin) written(ctx context.Context, s Session, dir string) (map[string]tree.File, error) {
	names, err := o.candidates(ctx, s)
	if err != nil {
		return nil, fmt.Errorf("listing what the commands wrote: %w", err)
	}
	view, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	changed := map[string]tree.File{}
	for _, c := range o.changes {
		changed[c.Path] = c.After
	}
	written, room := map[string]tree.File{}, int64(maxWritten)
	for _, name := range names {
		var now tree.File
		if info, err := view.Lstat(name); err == nil && info.Mode().IsRegular() {
			if changeTime(info).Before(o.opened) {
				continue
			}
			if info.Size() > room {
				return nil, fmt.Errorf("the commands wrote more than %d MiB of files that git does not ignore", maxWritten>>20)
			}
			if now, err = readFile(guardedFS(dir), name); err != nil {
				return nil, err
			}
		} else if err == nil && !info.IsDir() {
			continue
		}
		before, known := changed[name]
		if !known {
			before, known = o.read(name)
		}
		if known && !before.Equal(now) {
			written[name] = now
			room -= int64(len(now.Content))
		}
	}
	return written, nil
}

// read returns a file as the view got it, unless it has been changed outside the view since.
func (o *origin) read(name string) (file tree.File, known bool) {
	for i, dir := range o.dirs {
		if i == 0 && anyHolds(o.hidden, name) {
			continue
		}
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			file, err := readFile(guardedFS(dir), name)
			return file, err == nil && !changeTime(info).After(o.opened)
		}
	}
	return tree.File{}, true
}

func readFile(dir fs.FS, name string) (tree.File, error) {
	file, err := dir.Open(name)
	if err != nil {
		return tree.File{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return tree.File{}, err
	}
	content, err := io.ReadAll(file)
	return tree.File{Exists: true, Executable: info.Mode()&0o100 != 0, Content: content}, err
}

// candidates lists the files that git does not ignore, in the view or in the tree.
func (o *origin) candidates(ctx context.Context, s Session) ([]string, error) {
	inView, inTree := ".git", ".git"
	if !exists(filepath.Join(o.dirs[0], ".git")) || slices.Contains(o.hidden, ".git") {
		// An empty repository serves to apply the ignore rules.
		empty, err := o.emptyRepository()
		if err != nil {
			return nil, err
		}
		defer func() { _ = removeAll(filepath.Join(o.scratch, empty)) }()
		inView, inTree = filepath.Join(s.Scratch().Path, empty), filepath.Join(o.scratch, empty)
	}
	list := func(gitDir string) []string {
		return []string{"git", "--git-dir", gitDir, "--work-tree", ".", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard"}
	}
	// The tree goes first: once the view has run a command, the empty repository is no longer ours alone.
	outside := exec.CommandContext(ctx, "git", list(inTree)[1:]...)
	outside.Dir = o.dirs[0]
	listed, err := outside.Output()
	if err != nil {
		return nil, fmt.Errorf("git ls-files: %w", err)
	}
	out, complaint := bytes.NewBuffer(listed), &bytes.Buffer{}
	exit, err := s.Run(ctx, Command{Args: list(inView), Stdout: out, Stderr: complaint})
	if err != nil {
		return nil, err
	} else if exit != (Exit{}) {
		return nil, fmt.Errorf("git ls-files ended with status %d: %.500s", exit.Status, complaint)
	}
	names := append(strings.Split(out.String(), "\x00"), tree.Paths(o.changes)...)
	names = slices.DeleteFunc(names, func(name string) bool { return !fs.ValidPath(name) })
	slices.Sort(names)
	return slices.Compact(names), nil
}

// emptyRepository makes the least that git takes for one, in the scratch folder, and returns its name.
func (o *origin) emptyRepository() (string, error) {
	dir, err := os.MkdirTemp(o.scratch, "git-")
	if err != nil {
		return "", err
	}
	head := filepath.Join(dir, "HEAD")
	err = errors.Join(os.WriteFile(head, []byte("ref: refs/heads/main\n"), 0o644), os.Chmod(head, 0o644),
		os.Mkdir(filepath.Join(dir, "objects"), 0o755), os.Mkdir(filepath.Join(dir, "refs"), 0o755))
	for _, name := range []string{"", "objects", "refs"} { // whatever the umask, and whoever runs the commands
		err = errors.Join(err, os.Chmod(filepath.Join(dir, name), 0o755))
	}
	return filepath.Base(dir), err
}

func stat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }
