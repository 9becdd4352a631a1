package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// bareRepo is a bare repository of the cache. Each commit that was fetched
// into it is a tip: a ref that is never packed, and whose file's time says when
// it was last used. Whoever changes the repository holds its lock.
type bareRepo struct{ dir string }

const tipPrefix = "refs/tips/"

// git lets the packs that are marked as filtered lack objects.
func (b bareRepo) git() gitRunner {
	return gitRunner{gitDir: b.dir, config: []string{"remote.origin.promisor=true"}}
}

func (b bareRepo) objectsDir() string { return filepath.Join(b.dir, "objects") }

func (b bareRepo) tipsDir() string { return filepath.Join(b.dir, tipPrefix) }

// hasTip counts as a use of the tip.
func (b bareRepo) hasTip(sha string) bool {
	now := time.Now()
	return os.Chtimes(filepath.Join(b.tipsDir(), sha), now, now) == nil
}

// addTip fails if the repository was marked as damaged meanwhile.
func (b bareRepo) addTip(sha string) error {
	return os.WriteFile(filepath.Join(b.tipsDir(), sha), []byte(sha+"\n"), 0o600)
}

// tips lists the tips' files, the last used first.
func (b bareRepo) tips() []fs.FileInfo {
	files, _ := os.ReadDir(b.tipsDir()) // no folder, no tips
	var tips []fs.FileInfo
	for _, file := range files {
		if info, err := file.Info(); err == nil && !strings.HasSuffix(file.Name(), ".lock") {
			tips = append(tips, info)
		}
	}
	slices.SortFunc(tips, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return tips
}

// markDamaged makes the next fetch start afresh.
func (b bareRepo) markDamaged() error { return os.RemoveAll(b.tipsDir()) }

// remove drops the tips first, so that a crash leaves no commit believed whole.
func (b bareRepo) remove() error {
	if err := b.markDamaged(); err != nil {
		return err
	}
	return os.RemoveAll(b.dir)
}

// create makes the repository anew, empty.
func (b bareRepo) create() error {
	if err := b.remove(); err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(b.objectsDir(), 0o700), os.MkdirAll(b.tipsDir(), 0o700),
		os.WriteFile(filepath.Join(b.dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(b.dir, "config"), []byte("[core]\n\tbare = true\n"), 0o600),
	)
}

// verify marks the repository as damaged if git finds fault with it.
func (b bareRepo) verify(ctx context.Context) (damaged bool) {
	_, err := b.git().run(ctx, "", "fsck", "--no-dangling")
	return exitCode(err) > 0 && b.markDamaged() == nil
}

// maxHaves is how many tips the server is offered as bases for its deltas: one request's worth.
const maxHaves = 12

// fetchWhole brings commits with their files and without their history.
func (b bareRepo) fetchWhole(ctx context.Context, remote Remote, shas []string) error {
	// This filter leaves nothing out, but spares git a walk of the whole tree to
	// see that nothing is missing, which is noticed later anyway.
	err := b.fetch(ctx, remote, shas, "blob:limit=2g", "--depth=1")
	marks, _ := fs.Glob(os.DirFS(b.dir), "objects/pack/*.promisor")
	for _, mark := range marks { // a repack would keep such a pack's objects for ever
		err = errors.Join(err, os.Remove(filepath.Join(b.dir, mark)))
	}
	return err
}

// fetch makes tips of some commits, less what git's filter leaves out. The options may end with more refspecs.
func (b bareRepo) fetch(ctx context.Context, remote Remote, shas []string, filter string, options ...string) error {
	try := func(config []string) error {
		args := []string{"fetch", "origin", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"}
		tips := b.tips()
		if len(tips) == 0 {
			if err := b.create(); err != nil {
				return err
			}
		}
		for _, tip := range tips[:min(len(tips), maxHaves)] {
			args = append(args, "--negotiation-tip="+tipPrefix+tip.Name())
		}
		args = append(args, options...)
		git := b.git()
		git.config = append(append(git.config, config...), "remote.origin.partialCloneFilter="+filter)
		for _, sha := range shas {
			args = append(args, "+"+sha+":"+tipPrefix+sha)
		}
		_, err := git.run(ctx, "", args...)
		if err != nil {
			b.removeUnfinished()
		}
		return err
	}
	used := len(b.tips()) > 0
	err := remote.relayed(ctx, try)
	if used && exitCode(err) > 0 { // git's own failure, for which the cache may be to blame
		b.verify(ctx)
		err = remote.relayed(ctx, try)
	}
	return err
}

// removeUnfinished clears what a git that was killed leaves in the way.
func (b bareRepo) removeUnfinished() {
	_ = filepath.WalkDir(b.dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && (strings.HasPrefix(d.Name(), "tmp_") || slices.Contains([]string{".lock", ".keep"}, filepath.Ext(path))) {
			_ = os.Remove(path)
		}
		return nil
	})
}

const (
	// A repack keeps the tips that were used lately, and some more as bases.
	keepTipsFor = 24 * time.Hour
	keepTips    = 8
	// It is due at either of these counts.
	manyLoose = 500
	manyPacks = 20
)

func (b bareRepo) needsRepack() bool {
	loose, _ := fs.Glob(os.DirFS(b.objectsDir()), "??/*")
	packs, _ := fs.Glob(os.DirFS(b.objectsDir()), "pack/*.pack")
	return len(b.tips()) > 0 && (len(loose) >= manyLoose || len(packs) >= manyPacks)
}

// repack puts the objects of the tips worth keeping into one pack, and drops the rest.
func (b bareRepo) repack(ctx context.Context) error {
	for i, tip := range b.tips() {
		if i >= keepTips && time.Since(tip.ModTime()) > keepTipsFor {
			if err := os.Remove(filepath.Join(b.tipsDir(), tip.Name())); err != nil {
				return err
			}
		}
	}
	b.removeUnfinished()
	_, err := b.git().run(ctx, "", "repack", "-a", "-d", "-n", "-q", "--no-write-bitmap-index")
	if err == nil {
		_, err = b.git().run(ctx, "", "prune")
	}
	if err != nil && b.verify(ctx) {
		return b.remove()
	}
	return err
}
