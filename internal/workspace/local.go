package workspace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"poing/internal/tree"

	"golang.org/x/sync/errgroup"
)

// Local is the user's own work tree. It asks git about the tree, since go-git
// cannot open every kind of clone, and it never writes to the index.
type Local struct {
	root   string
	gitDir string
	plain  bool // no repository: gitDir is an empty one of ours, for the ignore rules

	lock    *os.File // while the tree is held
	listing func() (listing, error)
}

// listing is the tree as git first saw it.
type listing struct {
	files      []string
	untracked  []string
	modified   []string // the tracked files that differ from HEAD
	submodules []string // and repositories nested in the tree
	sparse     []string // tracked, but not checked out
}

// OpenLocal opens the work tree that holds dir. A folder outside any
// repository is a tree of its own.
func OpenLocal(ctx context.Context, dir string) (*Local, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the work tree: %w", err)
	}
	l := &Local{root: dir}
	out, err := l.git(ctx, "rev-parse", "--show-toplevel", "--absolute-git-dir")
	switch {
	case err == nil:
		l.root, l.gitDir, _ = strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
	case strings.Contains(err.Error(), "not a git repository (or any"):
		err = l.openPlain(ctx)
	case errors.Is(err, exec.ErrNotFound):
		err = errors.New("git is not on the PATH; install it, since Poing asks it about the work tree")
	}
	l.listing = sync.OnceValues(func() (listing, error) { return l.list(ctx) })
	return l, err
}

func (l *Local) openPlain(ctx context.Context) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return fmt.Errorf("%s is not in a git repository, and there is no other place for the undo journal: %w", l.root, err)
	}
	l.gitDir = filepath.Join(cache, "poing", "folders", fmt.Sprintf("%.8x", sha256.Sum256([]byte(l.root))))
	_, err = l.git(ctx, "init", "--quiet", "--bare", "--template=", l.gitDir)
	l.plain = true
	return err
}

// Root is the tree's top folder.
func (l *Local) Root() string { return l.root }

func (l *Local) git(ctx context.Context, args ...string) (string, error) {
	// Both settings keep git from refreshing, and so rewriting, the index.
	flags := []string{"--no-optional-locks", "-c", "diff.autoRefreshIndex=false", "-c", "core.quotePath=false"}
	if l.plain {
		flags = append(flags, "--git-dir", l.gitDir, "--work-tree", l.root)
	}
	cmd := exec.CommandContext(ctx, "git", append(flags, args...)...)
	cmd.Dir = l.root
	cmd.Env = append(os.Environ(), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

func (l *Local) list(ctx context.Context) (listing, error) {
	var index, status string
	var group errgroup.Group
	group.Go(func() (err error) { index, err = l.git(ctx, "ls-files", "-z", "-t", "--stage"); return })
	group.Go(func() (err error) {
		status, err = l.git(ctx, "status", "-z", "--porcelain", "--untracked-files=all", "--no-renames", "--ignore-submodules")
		return
	})
	if err := group.Wait(); err != nil {
		return listing{}, err
	}

	list := listing{}
	changed := map[string]bool{}
	for _, entry := range splitNUL(status) { // "XY path"
		name, untracked := entry[3:], entry[0] == '?'
		changed[name] = true
		if !untracked {
			list.modified = append(list.modified, name)
		}
		if nested, ok := strings.CutSuffix(name, "/"); ok {
			list.submodules = append(list.submodules, nested)
		} else if isRegular(l.path(name)) && l.checkParents(name) == nil {
			list.files = append(list.files, name)
			if untracked {
				list.untracked = append(list.untracked, name)
			}
		}
	}
	for _, entry := range splitNUL(index) { // "TAG MODE HASH STAGE\tpath"
		about, name, _ := strings.Cut(entry, "\t")
		switch {
		case strings.HasPrefix(about[2:], "160000"):
			list.submodules = append(list.submodules, name)
		case about[0] == 'S' && !exists(l.path(name)):
			list.sparse = append(list.sparse, name)
		case strings.HasPrefix(about[2:], "100") && !changed[name]:
			list.files = append(list.files, name)
		}
	}
	slices.Sort(list.files)
	list.files = slices.Compact(list.files)
	return list, nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func isRegular(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}

func (l *Local) path(name string) string { return filepath.Join(l.root, filepath.FromSlash(name)) }

// Files lists, in order, the regular files that are tracked or not ignored.
func (l *Local) Files() ([]string, error) {
	list, err := l.listing()
	return list.files, err
}

// ReadFile reads a listed file.
func (l *Local) ReadFile(name string) ([]byte, error) {
	list, err := l.listing()
	if err != nil {
		return nil, err
	}
	if _, listed := slices.BinarySearch(list.files, name); !listed {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return os.ReadFile(l.path(name))
}

// Original returns a file as it is, or why it may not be touched.
func (l *Local) Original(name string) (tree.File, error) {
	list, err := l.listing()
	if err = errors.Join(err, checkPath(name)); err != nil {
		return tree.File{}, err
	}
	for _, module := range list.submodules {
		if strings.HasPrefix(name+"/", module+"/") {
			return tree.File{}, fmt.Errorf("%s is in the submodule %s", name, module)
		}
	}
	if slices.Contains(list.sparse, name) {
		return tree.File{}, fmt.Errorf("%s is outside the sparse checkout", name)
	}
	if err := l.checkParents(name); err != nil {
		return tree.File{}, err
	}
	if _, listed := slices.BinarySearch(list.files, name); !listed {
		// The answer is the exit status; "./" keeps the name from being read as a pattern.
		if _, err := l.git(context.Background(), "check-ignore", "--quiet", "--", "./"+name); err == nil {
			return tree.File{}, fmt.Errorf("%s is ignored by git", name)
		}
	}
	file, _, err := readState(l.root, name)
	if err != nil {
		return tree.File{}, err
	}
	return file, checkContent(name, file.Content)
}

// checkParents refuses a path that leads through anything but real folders.
func (l *Local) checkParents(name string) error {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(l.path(dir)); err == nil && !info.IsDir() {
			return fmt.Errorf("%s leads through %s, which is a symbolic link or a file", name, dir)
		}
	}
	return nil
}

// Ignored lists the files and folders that git ignores, in submodules too, and those submodules' own .git.
func (l *Local) Ignored(ctx context.Context) ([]string, error) {
	list, err := l.listing()
	if err != nil {
		return nil, err
	}
	out, err := l.git(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	ignored := splitNUL(strings.ReplaceAll(out, "/\x00", "\x00")) // git ends a folder's name in a slash
	for _, module := range list.submodules {
		if err != nil || !exists(l.path(module+"/.git")) {
			continue
		}
		var inner *Local
		var names []string
		if inner, err = OpenLocal(ctx, l.path(module)); err == nil && inner.root != l.root {
			names, err = inner.Ignored(ctx)
		}
		for _, name := range append(names, ".git") {
			ignored = append(ignored, path.Join(module, name))
		}
	}
	return ignored, err
}

// Watch notes the state of the listed files. The function that it returns lists those that have been written or created since.
func (l *Local) Watch(ctx context.Context) func() []string {
	files, _ := l.Files() // whoever needs them reports the error
	type stamp struct{ size, time int64 }
	stamps := func() []stamp {
		all := make([]stamp, len(files))
		for i, name := range files {
			if info, err := os.Lstat(l.path(name)); err == nil {
				all[i] = stamp{info.Size(), info.ModTime().UnixNano()}
			}
		}
		return all
	}
	before := make(chan []stamp, 1)
	go func() { before <- stamps() }()
	return func() (written []string) {
		untracked := make(chan []string, 1)
		go func() {
			names, _ := l.untrackedNow(ctx) // with no answer, none is known
			untracked <- names
		}()
		then := <-before
		for i, now := range stamps() {
			if now != then[i] {
				written = append(written, files[i])
			}
		}
		for _, name := range <-untracked {
			if _, listed := slices.BinarySearch(files, name); !listed && isRegular(l.path(name)) {
				written = append(written, name)
			}
		}
		return written
	}
}
