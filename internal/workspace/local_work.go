package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"poing/internal/tree"
)

// maxUntracked bounds the bytes of untracked files that count as work.
const maxUntracked = 64 << 20

// DiffOptions chooses the user's work. The zero value is all that is not
// committed, untracked files included.
type DiffOptions struct {
	Staged bool
	Range  string   // as git diff takes it
	Base   string   // all since this commit, committed or not
	Paths  []string // files or folders, from the root
}

// Untracked lists the files that git neither tracks nor ignores.
func (l *Local) Untracked() ([]string, error) {
	list, err := l.listing()
	return list.untracked, err
}

// Work returns the user's own changes to regular files, by path. Both sides
// are as a checkout would have them. Files too large to edit are left out.
func (l *Local) Work(ctx context.Context, opts DiffOptions) ([]tree.Change, error) {
	list, err := l.listing()
	compares := opts.Range != "" || opts.Base != ""
	if err != nil || l.plain && !compares {
		return nil, err
	}
	var tracked, untracked []tree.Change
	if len(list.modified) > 0 || compares {
		if tracked, err = l.trackedWork(ctx, opts); err != nil {
			return nil, err
		}
	}
	if !opts.Staged && opts.Range == "" {
		untracked = l.untrackedWork(list.untracked, opts.Paths)
	}
	return tree.Compose(tracked, untracked), nil
}

// ChangedPaths lists all that differs by a Base or a Range. Unlike
// Work it has the links, the submodules and the largest files.
func (l *Local) ChangedPaths(ctx context.Context, opts DiffOptions) (paths []string, err error) {
	if l.plain {
		return nil, l.noHistory()
	}
	against, err := l.against(ctx, opts)
	if err != nil {
		return nil, err
	}
	// Names alone would include the files that were only touched.
	counts, errTracked := l.git(ctx, "diff", "--numstat", "-z", "--no-renames", "--ignore-submodules=untracked", "--end-of-options", against, "--")
	for _, entry := range splitNUL(counts) { // "ADDED\tREMOVED\tpath"
		paths = append(paths, strings.SplitN(entry, "\t", 3)[2])
	}
	if opts.Range != "" {
		return paths, errTracked
	}
	others, errOthers := l.untrackedNow(ctx)
	return append(paths, others...), errors.Join(errTracked, errOthers)
}

// untrackedNow is Untracked as the tree is at this moment, links included.
func (l *Local) untrackedNow(ctx context.Context) ([]string, error) {
	names, err := l.git(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	isRepository := func(name string) bool { return strings.HasSuffix(name, "/") }
	return slices.DeleteFunc(splitNUL(names), isRepository), err
}

func (l *Local) noHistory() error {
	return fmt.Errorf("%s is not in a git repository, so there is nothing to compare it with", l.root)
}

func (l *Local) untrackedWork(names, paths []string) []tree.Change {
	var changes []tree.Change
	room := int64(maxUntracked)
	for _, name := range names {
		within := func(p string) bool { return p == "." || strings.HasPrefix(name+"/", p+"/") }
		if len(paths) > 0 && !slices.ContainsFunc(paths, within) {
			continue
		}
		if info, err := os.Lstat(l.path(name)); err != nil || info.Size() > room {
			continue
		}
		if file, _, err := readState(l.root, name); err == nil {
			room -= int64(len(file.Content))
			changes = append(changes, tree.Change{Path: name, After: file})
		}
	}
	return changes
}

func (l *Local) trackedWork(ctx context.Context, opts DiffOptions) ([]tree.Change, error) {
	against, err := l.against(ctx, opts)
	if err != nil {
		return nil, err
	}
	args := []string{"diff", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules"}
	if opts.Staged {
		args = append(args, "--cached")
	}
	args = append(args, "--end-of-options", against, "--")
	for _, name := range opts.Paths {
		args = append(args, ":(literal)"+name)
	}
	out, err := l.git(ctx, args...)
	if err != nil {
		return nil, err
	}
	fields := splitNUL(out) // ":MODE MODE HASH HASH STATUS", then the path
	changes := make([]tree.Change, len(fields)/2)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range changes {
		about, name := strings.Fields(fields[2*i][1:]), fields[2*i+1]
		group.Go(func() error {
			var before tree.File
			after, err := l.version(ctx, name, about[1], about[3])
			if err == nil { // a file that is too large now is not worth fetching from LFS as it was
				before, err = l.version(ctx, name, about[0], about[2])
			}
			if err == nil {
				changes[i] = tree.Change{Path: name, Before: before, After: after}
			} else if errors.Is(err, errNotEditable) {
				return nil
			}
			return err
		})
	}
	return changes, group.Wait() // Compose drops the ones that stayed empty
}

// MergeBase returns the last commit that two others share.
func (l *Local) MergeBase(ctx context.Context, a, b string) (string, error) {
	if l.plain {
		return "", l.noHistory()
	}
	for _, name := range []string{a, b} {
		if _, err := l.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}"); err != nil {
			return "", cmp.Or(ctx.Err(), fmt.Errorf("%s names no branch or commit in %s", name, l.root))
		}
	}
	base, err := l.git(ctx, "merge-base", "--end-of-options", a, b)
	if err != nil {
		return "", fmt.Errorf("finding the commit that %s shares with %s (a shallow clone may lack it): %w", b, a, err)
	}
	return strings.TrimSpace(base), nil
}

// against returns what git diff is to compare with.
func (l *Local) against(ctx context.Context, opts DiffOptions) (string, error) {
	switch {
	case opts.Range != "":
		return opts.Range, nil
	case opts.Base != "":
		return opts.Base, nil
	}
	if _, err := l.git(ctx, "rev-parse", "--verify", "--quiet", "HEAD"); err == nil {
		return "HEAD", nil
	}
	empty, err := l.git(ctx, "hash-object", "-t", "tree", os.DevNull) // no commit yet
	return strings.TrimSpace(empty), err
}

// version reads one side of a line of git's raw diff. A hash of zeros stands for the work tree.
func (l *Local) version(ctx context.Context, name, mode, hash string) (tree.File, error) {
	switch {
	case mode == "000000":
		return tree.File{}, nil
	case !strings.HasPrefix(mode, "100"):
		return tree.File{}, errNotEditable
	case strings.Trim(hash, "0") == "":
		file, _, err := readState(l.root, name)
		file.Executable = file.Exists && mode == "100755" // git may have been told to disregard the disk's
		return file, err
	}
	content, err := l.git(ctx, "cat-file", "--filters", "--path="+name, hash)
	if len(content) > MaxFileSize {
		return tree.File{}, errNotEditable
	}
	return tree.File{Exists: true, Executable: mode == "100755", Content: []byte(content)}, err
}
