package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
)

// cloneConfig lets git trust the index in a view, where each file has another
// inode and owner, and take the submodules as they are.
const cloneConfig = `[core]
	repositoryformatversion = 0
	filemode = true
	bare = false
	checkStat = minimal
	trustctime = false
[gc]
	auto = 0
[submodule]
	active = .
[remote "origin"]
	url = %q
`

// gitDir is the .git of a checkout. It names no path outside itself, since the
// sandbox sees nothing else: its objects are hard links to the cache's.
type gitDir string

func (g gitDir) path(name string) string { return filepath.Join(string(g), name) }

func (g gitDir) write(name, content string) error {
	return os.WriteFile(g.path(name), []byte(content), 0o644)
}

// create makes the folder a repository whose HEAD is a commit, with no history and no tags.
func (g gitDir) create(remote Remote, head string) error {
	address, err := url.Parse(remote.URL)
	if err != nil {
		return err
	}
	address.User = nil
	for _, dir := range []string{"objects/pack", "refs/heads", "refs/tags", "hooks", "info"} { // install scripts write to the last two
		err = errors.Join(err, os.MkdirAll(g.path(dir), 0o755))
	}
	return errors.Join(err,
		g.write("config", fmt.Sprintf(cloneConfig, address.String())),
		g.write("HEAD", head+"\n"), g.write("shallow", head+"\n"), g.write("packed-refs", ""),
	)
}

// addHistory adds the tags, and the commits that lead to HEAD.
func (g gitDir) addHistory(ctx context.Context, r *Repo, linked map[string]bool) error {
	unlock, err := r.lock(ctx, historyLock)
	if err != nil {
		return err
	}
	defer unlock()
	tags, err := r.history.git().run(ctx, "", "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
	if err != nil {
		r.history.verify(ctx)
		return err
	}
	if err := g.link(r.history, linked); err != nil {
		return err
	}
	config, err := os.ReadFile(g.path("config"))
	// A promisor remote tells git that older files are absent on purpose.
	return errors.Join(err, g.write("config", string(config)+"\tpromisor = true\n"), g.write("packed-refs", tags), os.Remove(g.path("shallow")))
}

// addObjects adds the commits that were fetched with their files.
func (g gitDir) addObjects(ctx context.Context, r *Repo, linked map[string]bool) error {
	unlock, err := r.lock(ctx, objectsLock)
	if err != nil {
		return err
	}
	defer unlock()
	return g.link(r.store.bareRepo, linked)
}

// link adds a repository's object files, and notes their names in linked.
func (g gitDir) link(from bareRepo, linked map[string]bool) error {
	for _, name := range objectFiles(from.objectsDir()) {
		if linked[name] {
			continue
		}
		linked[name] = true
		source, target := filepath.Join(from.objectsDir(), name), g.path("objects/"+name)
		if sameFile(source, target) {
			continue
		}
		if err := errors.Join(os.RemoveAll(target), os.MkdirAll(filepath.Dir(target), 0o755)); err != nil {
			return err
		}
		if os.Link(source, target) != nil { // some network file systems have no hard links
			if err := copyContent(source, target); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropUnlinked removes the object files that the cache has repacked or forgotten.
func (g gitDir) dropUnlinked(linked map[string]bool) (err error) {
	for _, name := range objectFiles(g.path("objects")) {
		if !linked[name] {
			err = errors.Join(err, os.Remove(g.path("objects/"+name)))
		}
	}
	return err
}

func objectFiles(dir string) []string {
	loose, _ := fs.Glob(os.DirFS(dir), "??/[0-9a-f]*")
	packs, _ := fs.Glob(os.DirFS(dir), "pack/pack-*")
	return append(loose, packs...)
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// copyContent keeps the mode of a target that exists.
func copyContent(source, target string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
