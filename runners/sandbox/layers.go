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

// Install is a step that has a network and whose results later sessions see.
type Install struct {
	// Key stands for all that the result depends on.
	Key string
	// Mirrors are added to the operator's, and must come from the operator too.
	Mirrors []string
	// Offline runs the step with no network.
	Offline bool
	Run     func(ctx context.Context, s Session) error
	// Reusable, if set, is shown what Run added to the tree, and says whether
	// that holds for every tree with the same Key.
	Reusable func(added fs.FS) bool
}

// Install gives later sessions the result of step: the one that a trusted tree
// of the repository left under the same key, or else a new one. The tree must
// be unedited. If step fails, its error is returned and what it did install
// serves this Box alone.
func (b *Box) Install(ctx context.Context, step Install) error {
	cache := b.cacheDir(step.Key)
	cacheable := b.tree.Repository != "" && !b.sandbox.disabled
	if cacheable && b.useCached(cache) {
		return nil
	}
	layer, err := b.makeLayer(ctx, step, nil, nil)
	if layer == "" {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.installed, b.amended = layer, ""
	if err != nil || !cacheable || !b.keeps() {
		return err
	}
	if step.Reusable != nil && !step.Reusable(guardedFS(filepath.Join(layer, "repo"))) {
		return nil
	}
	held, err := claim(layer, shared)
	if err != nil {
		return err
	}
	// If another run was quicker, the rename fails and this layer stays private.
	if os.Rename(layer, cache) == nil {
		b.installed = cache
	}
	_ = b.cached.Close()
	b.cached = held
	return nil
}

// Derive runs step on the tree plus changes, on top of what Install gave. The
// Executor's sessions see the result and have env. It lasts until the Box is
// closed, and nothing of it is kept for another run.
func (b *Box) Derive(ctx context.Context, changes []tree.Change, step Install, env Env) (Executor, error) {
	v := &variant{box: b, env: env}
	b.mu.Lock()
	if b.installed != "" {
		v.layers = []string{b.installed}
	}
	b.mu.Unlock()
	if step.Run == nil {
		return v, nil
	}
	layer, err := b.makeLayer(ctx, step, v.layers, changes)
	if err != nil {
		return nil, err
	}
	if !b.overlays { // made from a copy, it holds the other one too
		v.layers = nil
	}
	v.layers = append(v.layers, layer)
	return v, nil
}

// Amend runs step on top of what Install gave, in place of any earlier Amend.
// The tree may hold edits, so the result is never kept for another run.
func (b *Box) Amend(ctx context.Context, step Install) error {
	b.mu.Lock()
	earlier := b.amended
	b.amended = ""
	layers := b.layers()
	b.mu.Unlock()
	if earlier != "" {
		b.cleanup.Go(func() { _ = removeAll(earlier) })
	}
	if step.Run == nil {
		return nil
	}
	layer, err := b.makeLayer(ctx, step, layers, nil)
	if err == nil {
		b.mu.Lock()
		b.amended = layer
		b.mu.Unlock()
	}
	return err
}

// layers lists the layers in use, lowest first. The caller holds b.mu.
func (b *Box) layers() []string {
	switch {
	case b.amended != "" && b.installed != "" && b.overlays:
		return []string{b.installed, b.amended}
	case b.amended != "": // made from a copy, it holds the other one too
		return []string{b.amended}
	case b.installed != "":
		return []string{b.installed}
	}
	return nil
}

func (b *Box) keeps() bool { return b.tree.Trusted && b.tree.Repository != "" }

func (b *Box) cacheDir(key string) string {
	// GitHub's names ignore case.
	id := fmt.Appendf(nil, "%q %q %q %d", strings.ToLower(b.tree.Repository), key, b.sandbox.tools.stamp, os.Geteuid())
	return filepath.Join(b.sandbox.dir, "cache", fmt.Sprintf("%.16x", sha256.Sum256(id)))
}

func (b *Box) useCached(dir string) bool {
	held, err := claim(dir, shared)
	if err != nil {
		return false
	}
	if !isDir(filepath.Join(dir, "repo")) || !isDir(filepath.Join(dir, "home")) {
		_ = held.Close()
		_ = b.sandbox.discard(dir) // damaged: make room for a new one
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.cached.Close()
	b.installed, b.amended, b.cached = dir, "", held
	return true
}

// makeLayer runs step over layers. It may return both a layer and step's error.
func (b *Box) makeLayer(ctx context.Context, step Install, layers []string, changes []tree.Change) (string, error) {
	network := b.sandbox.rules.withMirrors(step.Mirrors)
	online := &network
	if step.Offline {
		online = nil
	}
	s, err := b.open(ctx, layers, changes, online)
	if err != nil {
		return "", err
	}
	defer s.Close()
	stepErr := step.Run(ctx, s)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if refused := network.refused.list(); stepErr != nil && len(refused) > 0 {
		stepErr = fmt.Errorf("%w\nThe sandbox refused to connect to %s. The operator can name a private mirror with --mirror, and widen --allow-host",
			stepErr, strings.Join(refused, ", "))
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
		case entry.IsDir() && info.IsDir():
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
