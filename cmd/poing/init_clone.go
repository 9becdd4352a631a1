package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"poing/internal/redact"
	"poing/internal/workspace"
)

// cloneWorkTree makes in dir what the App would check out if the user's work were pushed.
func cloneWorkTree(ctx context.Context, tree *workspace.Local, dir string) (*workspace.Local, error) {
	git := func(args ...string) (string, error) {
		out, err := exec.CommandContext(ctx, "git", append([]string{"-C", tree.Root(), "-c", "core.hooksPath=" + os.DevNull}, args...)...).Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			err = fmt.Errorf("cloning the work tree: %s", strings.TrimSpace(string(exit.Stderr)))
		}
		return string(out), err
	}
	submodules, err := git("submodule", "foreach", "--quiet", "--recursive", `printf '\0%s' "$displaypath"`)
	if err != nil {
		return nil, err
	}
	for folder := range strings.SplitSeq(submodules, "\x00") { // the first is the root
		if _, err := git("clone", "--quiet", "--template=", "--", filepath.Join(tree.Root(), folder), filepath.Join(dir, folder)); err != nil {
			return nil, err
		}
	}
	work, err := tree.Work(ctx, workspace.DiffOptions{})
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	guard := redact.New().ForTree(tree, redact.Folder{})
	for _, c := range work {
		mode := os.FileMode(0o644)
		if c.After.Executable {
			mode = 0o755
		}
		// The install has a network, so a secret file that was never committed stays out.
		if err = root.RemoveAll(c.Path); err == nil && c.After.Exists && (c.Before.Exists || guard.CheckContent(c.Path, c.After.Content) == nil) {
			err = errors.Join(root.MkdirAll(filepath.Dir(c.Path), 0o755), root.WriteFile(c.Path, c.After.Content, mode))
		}
		if err != nil {
			return nil, fmt.Errorf("copying the uncommitted changes: %w", err)
		}
	}
	return workspace.OpenLocal(ctx, dir)
}
