package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"poing/internal/tree"
)

// A layer is what an install left behind: a folder with "repo", the files that
// it added to the tree, and "home". Sessions see layers but never write to them.

// reachedFile lists, beside those, the addresses that the install connected to.
const reachedFile = "reached"

// Install is a step that has a network and whose results later sessions see.
type Install struct {
	// Key stands for all that the result depends on.
	Key string
	// Mirrors are added to the operator's, and must come from the operator too.
	// The proxy adds the login in such a URL to requests; commands never see it.
	Mirrors []string
	// Registries are the public hosts that a derived step may reach, besides those
	// that the install did. What a change names or brings could send the tree elsewhere.
	Registries []string
	// Offline runs the step with no network.
	Offline bool
	Run     func(ctx context.Context, s Session) error
	// Reusable, if set, is shown what Run added to the tree, and says whether
	// that holds for every tree with the same Key.
	Reusable func(added fs.FS) bool
}

// Install returns e with the result of step in place of its layers: the one
// that a trusted tree of the repository left under the same key, or else a new
// one. If step fails, what it did install comes beside its error, and serves
// this Box alone.
func (e *Environment) Install(ctx context.Context, step Install) (*Environment, error) {
	b := e.box
	cache := b.cacheDir(step.Key + e.stamp())
	cacheable := b.tree.Repository != "" && !b.sandbox.disabled
	if cacheable && b.useCached(cache) {
		return e.installedIn(cache), nil
	}
	layer, err := e.withLayers().makeLayer(ctx, step, nil, b.sandbox.rules.withMirrors(step.Mirrors))
	if layer == "" {
		return e.withLayers(), err
	}
	if err != nil || !cacheable || !b.keeps() || step.Reusable != nil && !step.Reusable(guardedFS(filepath.Join(layer, "repo"))) {
		return e.installedIn(layer), err
	}
	// If another run was quicker, the rename fails and this layer stays private.
	if err = b.hold(layer); err == nil && os.Rename(layer, cache) == nil {
		layer = cache
	}
	return e.installedIn(layer), err
}

func (e *Environment) installedIn(layer string) *Environment {
	next := e.withLayers(layer)
	reached, _ := os.ReadFile(filepath.Join(layer, reachedFile)) // without it, updates have only the registries
	next.reached = strings.Fields(string(reached))
	return next
}

// stamp stands for what an install gets from e.
func (e *Environment) stamp() (stamp string) {
	for _, set := range e.tools {
		// Tools that were pruned and fetched again may be newer ones.
		made, _ := os.Readlink(filepath.Join(filepath.Dir(set.dir), "done"))
		stamp += fmt.Sprintf(" %q %q", set.Path, made)
	}
	for _, service := range e.services {
		stamp += fmt.Sprintf(" %q", service)
	}
	return stamp
}

// Derive returns e plus the result of step, which runs on the tree plus
// changes. Nothing of it is kept for another run.
func (e *Environment) Derive(ctx context.Context, changes []tree.Change, step Install) (*Environment, error) {
	if step.Run == nil {
		return e, nil
	}
	network := e.box.sandbox.rules.withMirrors(step.Mirrors).within(slices.Concat(e.reached, step.Registries))
	layer, err := e.makeLayer(ctx, step, changes, network)
	if err != nil {
		return nil, err
	}
	next := e.withLayers(layer) // made from a copy, it holds the others too
	if next.refused = network.refused.list(); e.box.overlays {
		next.layers = append(slices.Clone(e.layers), layer)
	}
	return next, nil
}

func (b *Box) keeps() bool { return b.tree.Trusted && b.tree.Repository != "" }

func (b *Box) cacheDir(key string) string {
	// GitHub's names ignore case.
	id := fmt.Appendf(nil, "%q %q %q %d", strings.ToLower(b.tree.Repository), key, b.sandbox.tools.stamp, os.Geteuid())
	return filepath.Join(b.sandbox.dir, "cache", fmt.Sprintf("%.16x", sha256.Sum256(id)))
}

func (b *Box) useCached(dir string) bool {
	if exists(dir) && (!isDir(filepath.Join(dir, "repo")) || !isDir(filepath.Join(dir, "home"))) {
		_ = b.sandbox.discard(dir) // damaged: make room for a new one
		return false
	}
	return b.hold(dir) == nil
}

// makeLayer runs step over e's layers. It may return both a layer and step's error.
func (e *Environment) makeLayer(ctx context.Context, step Install, changes []tree.Change, network rules) (string, error) {
	b := e.box
	online := &network
	if step.Offline {
		online = nil
	}
	s, err := e.WithEnv(nil).open(ctx, changes, online)
	if err != nil {
		return "", err
	}
	defer s.Close()
	stepErr := network.explain(step.Run(ctx, s))
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	s.stop()

	layer, err := os.MkdirTemp(b.dir, "layer-")
	if err != nil {
		return "", err
	}
	home := filepath.Join(s.dir, "home")
	err = errors.Join(
		os.Chmod(s.repo, 0o755), os.Chmod(home, 0o755), // whatever the step made of them
		dropChanged(s.repo, changes), b.dropShadowed(s.repo, ""),
		os.Rename(s.repo, filepath.Join(layer, "repo")),
		os.Rename(home, filepath.Join(layer, "home")),
		os.WriteFile(filepath.Join(layer, reachedFile), []byte(strings.Join(network.reached.list(), "\n")), 0o644),
		b.sandbox.user.take(layer))
	if err != nil {
		return "", fmt.Errorf("keeping what was installed: %w", err)
	}
	return layer, stepErr
}

// dropChanged removes from a layer the files that came from changes and not from the install.
func dropChanged(layer string, changes []tree.Change) error {
	var removals []tree.Change
	for _, c := range changes {
		if c.After.Exists {
			removals = append(removals, tree.Change{Path: c.Path})
		}
	}
	return applyChanges(layer, removals)
}

// dropShadowed removes from a folder of layer whatever the tree shows too, so
// that no old copy of a file can outlive the file's removal from the tree.
func (b *Box) dropShadowed(layer, dir string) error {
	entries, err := os.ReadDir(filepath.Join(layer, dir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		ours, whiteOut := filepath.Join(layer, name), entry.Type()&fs.ModeCharDevice != 0
		info, err := os.Lstat(filepath.Join(b.tree.Dir, name))
		switch {
		case errors.Is(err, fs.ErrNotExist), !whiteOut && slices.Contains(b.tree.Hide, name):
			err = nil
		case err != nil:
		case entry.IsDir() && info.IsDir() && entry.Name() != ".git":
			err = errors.Join(os.Chmod(ours, 0o755), b.dropShadowed(layer, name))
			_ = os.Remove(ours) // if that left it empty
		default:
			err = removeAll(ours)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replacesHidden reports whether an install made something, such as
// node_modules, at a hidden path. An overlay of the tree would hide both.
func (b *Box) replacesHidden(layers []string) bool {
	for _, layer := range layers {
		for _, path := range b.tree.Hide {
			if exists(filepath.Join(layer, "repo", path)) && exists(filepath.Join(b.tree.Dir, path)) {
				return true
			}
		}
	}
	return false
}
