package main

import (
	"context"
	"os/exec"
	"path"
	"slices"

	"poing/internal/tree"
	"poing/internal/workspace"
	"poing/runners/sandbox"
)

// lookupSandbox runs a model's commands on a throw-away copy of the user's
// tree. Most runs never ask for one, so it is set up on first use.
type lookupSandbox struct {
	tree *workspace.Local
	box  *sandbox.Box
}

// newLookupSandbox returns nil where there can be no sandbox.
func newLookupSandbox(tree *workspace.Local) *lookupSandbox {
	if _, err := exec.LookPath("bwrap"); err != nil || cacheDir("sandbox") == "" {
		return nil
	}
	return &lookupSandbox{tree: tree}
}

func (l *lookupSandbox) Open(ctx context.Context, _ ...tree.Change) (sandbox.Session, error) {
	return l.OpenCopy(ctx)
}

func (l *lookupSandbox) OpenCopy(ctx context.Context) (sandbox.Session, error) {
	if l.box == nil {
		ignored, err := l.tree.Ignored(ctx)
		if err != nil {
			return nil, err
		}
		var hide []string
		for _, name := range ignored {
			// Ignored files are the user's own, but tests need their dependencies.
			if !slices.Contains([]string{"node_modules", ".venv", "venv", "vendor"}, path.Base(name)) {
				hide = append(hide, name)
			}
		}
		confined, err := sandbox.New(ctx, sandbox.Options{Dir: cacheDir("sandbox")})
		if err != nil {
			return nil, err
		}
		if l.box, err = confined.Attach(ctx, sandbox.Tree{Dir: l.tree.Root(), Hide: hide}); err != nil {
			return nil, err
		}
	}
	return l.box.OpenCopy(ctx)
}

func (l *lookupSandbox) Close() {
	if l.box != nil {
		_ = l.box.Close()
	}
}
