package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"poing/cmd/poing/terminal"
	"poing/config"
	"poing/internal/workspace"
	"poing/runners/sandbox"
)

// project is the user's work tree, with its settings and the means to run its checks.
type project struct {
	tree   *workspace.Local
	config config.Fix
	views  *sandbox.Local
}

// openTree opens the work tree, first taking back what a killed run left in it.
func openTree(ctx context.Context, g *globals) (*workspace.Local, error) {
	tree, err := workspace.OpenLocal(ctx, g.dir)
	if err != nil {
		return nil, err
	}
	notes, err := tree.Recover()
	warn(notes...)
	return tree, err
}

func openProject(ctx context.Context, g *globals) (*project, error) {
	tree, err := openTree(ctx, g)
	if err != nil {
		return nil, err
	}
	// Not through the tree: a user may well keep poing.json out of git.
	settings, warnings, err := config.Load(func(path string) ([]byte, error) { return os.ReadFile(filepath.Join(tree.Root(), path)) })
	if err != nil {
		return nil, err
	}
	warn(warnings...)
	return &project{tree: tree, config: settings, views: newViews(tree, settings, sandbox.LocalOptions{})}, nil
}

// newViews completes the options for the views of a tree.
func newViews(tree *workspace.Local, settings config.Fix, options sandbox.LocalOptions) *sandbox.Local {
	options.Dir, options.Environ, options.CacheDir = tree.Root(), os.Environ(), cacheDir("views")
	for _, name := range slices.Sorted(maps.Keys(settings.Env)) {
		options.Env = append(options.Env, name+"="+settings.Env[name])
	}
	return sandbox.NewLocal(options)
}

// Close waits until the views are cleared away.
func (p *project) Close() {
	if err := p.views.Close(); err != nil {
		warn(err.Error())
	}
}

func warn(messages ...string) {
	for _, message := range messages {
		fmt.Fprintln(os.Stderr, "poing:", terminal.Printable(message))
	}
}
