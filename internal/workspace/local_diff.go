package workspace

import (
	"context"
	"os"
	"slices"
	"strings"

	"poing/fixer/patch"
)

// maxUntrackedDiff bounds how much of the untracked files joins a diff.
const maxUntrackedDiff = 2 << 20

// Diff returns the user's own work as a unified diff.
func (l *Local) Diff(ctx context.Context, opts DiffOptions) (string, error) {
	list, err := l.listing()
	if err != nil || l.plain && opts.Range == "" {
		return "", err
	}
	var diff strings.Builder
	if len(list.modified) > 0 || opts.Range != "" {
		tracked, err := l.trackedDiff(ctx, opts)
		if err != nil {
			return "", err
		}
		diff.WriteString(tracked)
	}
	if opts.Staged || opts.Range != "" {
		return diff.String(), nil
	}
	room := maxUntrackedDiff
	for _, name := range list.untracked {
		within := func(p string) bool { return p == "." || strings.HasPrefix(name+"/", p+"/") }
		if len(opts.Paths) > 0 && !slices.ContainsFunc(opts.Paths, within) {
			continue
		}
		if info, err := os.Lstat(l.path(name)); err != nil || info.Size() > int64(room) {
			continue
		}
		if file, _, err := readState(l.root, name); err == nil && file.Exists && checkContent(name, file.Content) == nil {
			room -= len(file.Content) + len(name)
			diff.WriteString(patch.Diff([]patch.Change{{Path: name, After: file}}))
		}
	}
	return diff.String(), nil
}

func (l *Local) trackedDiff(ctx context.Context, opts DiffOptions) (string, error) {
	args := []string{"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--ignore-submodules", "--src-prefix=a/", "--dst-prefix=b/"}
	if opts.Staged {
		args = append(args, "--cached")
	}
	if opts.Range != "" {
		args = append(args, "--end-of-options", opts.Range)
	} else if _, err := l.git(ctx, "rev-parse", "--verify", "--quiet", "HEAD"); err == nil {
		args = append(args, "HEAD")
	} else { // no commit yet: compare with the empty tree
		empty, err := l.git(ctx, "hash-object", "-t", "tree", os.DevNull)
		if err != nil {
			return "", err
		}
		args = append(args, strings.TrimSpace(empty))
	}
	args = append(args, "--")
	for _, name := range opts.Paths {
		args = append(args, ":(literal)"+name)
	}
	return l.git(ctx, args...)
}
