package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"poing/internal/lazy"
)

const (
	// maxCopied is the size above which a file is data, and is linked.
	maxCopied = 256 << 20
	// maxRelocated is the size above which a file is not searched for the tree's path.
	maxRelocated = 4 << 20
)

// mirror brings a copy of a user's tree up to date, and touches only what differs.
type mirror struct {
	ctx          context.Context
	root, seenAt string
	own          string // the session's folder, which may lie in the tree
	covers       map[string][]byte
	tracked      func() map[string]bool // the folders that hold tracked files
}

// trackedFolders asks git, at most once, which folders of a tree hold tracked files.
func trackedFolders(ctx context.Context, root string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		listed, _ := exec.CommandContext(ctx, "git", "-C", root, "ls-files", "-z", "--recurse-submodules").Output() // a plain folder has none
		folders := map[string]bool{}
		for file := range strings.SplitSeq(string(listed), "\x00") {
			for dir := filepath.Dir(file); dir != "."; dir = filepath.Dir(dir) {
				folders[filepath.Join(root, dir)] = true
			}
		}
		return folders
	})
}

// workTree mirrors the tree to dir. A linked work tree gets a repository of its own.
func (m mirror) workTree(dir string) error {
	own, common := gitDirs(m.root)
	linked := own != "" && own != filepath.Join(m.root, ".git")
	if !linked {
		return m.folder(m.root, dir, false)
	}
	git := filepath.Join(dir, ".git")
	err := errors.Join(m.folder(m.root, dir, false, ".git"), m.folder(common, git, false))
	for _, name := range []string{"HEAD", "index"} {
		if err == nil && exists(filepath.Join(own, name)) {
			err = errors.Join(os.RemoveAll(filepath.Join(git, name)), copyFile(filepath.Join(own, name), filepath.Join(git, name)))
		}
	}
	// The original may be bare, or say where its work tree is.
	config, readErr := os.ReadFile(filepath.Join(git, "config"))
	config = append(workTreeSetting().ReplaceAll(config, nil), "[core]\n\tbare = false\n"...)
	return errors.Join(err, readErr, os.WriteFile(filepath.Join(git, "config"), config, 0o600))
}

var workTreeSetting = lazy.Regexp(`(?m)^\s*worktree\s*=.*\n`)

// folder mirrors a folder but for the entries in except. If generated is set,
// a tool wrote its files, and they may name the tree by its full path.
func (m mirror) folder(from, to string, generated bool, except ...string) error {
	theirs, err := os.ReadDir(from)
	if errors.Is(err, fs.ErrPermission) || absent(err) {
		err = nil // a command could not have read it either
	}
	if err = cmp.Or(err, m.ctx.Err(), ensureFolder(to)); err != nil {
		return err
	}
	has := func(name string) bool {
		_, found := slices.BinarySearchFunc(theirs, name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
		return found
	}
	isGit := has("HEAD") && has("objects") && has("refs") && strings.Contains(from, ".git")
	switch {
	case isGit && m.seenAt == m.root && within(m.root, from): // the original is out of sight there, so its history is copied
		except = append(except, "poing")
	case isGit: // the history is borrowed, and the other work trees are none of the copy's business
		except = append(except, "objects", "lfs", "logs", "poing", "worktrees")
		for _, name := range except {
			err = errors.Join(err, removeAll(filepath.Join(to, name)))
		}
		alternates := filepath.Join(to, "objects", "info", "alternates")
		err = errors.Join(err, os.MkdirAll(filepath.Dir(alternates), 0o755), os.WriteFile(alternates, []byte(filepath.Join(from, "objects")+"\n"), 0o644))
	}
	ours, readErr := os.ReadDir(to)
	err = errors.Join(err, readErr)
	for _, entry := range ours {
		if path := filepath.Join(to, entry.Name()); !has(entry.Name()) && !slices.Contains(except, entry.Name()) && !keepsOwn(path, entry, from) {
			err = errors.Join(err, removeAll(path))
		}
	}
	generated = generated || has("CMakeCache.txt") || filepath.Base(from) == ".bin" ||
		filepath.Base(from) == "bin" && exists(filepath.Join(from, "..", "pyvenv.cfg"))
	for _, entry := range theirs {
		if !slices.Contains(except, entry.Name()) && err == nil {
			err = m.entry(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), entry, generated)
		}
	}
	return err
}

// keepsOwn reports whether a copy may have its own version of an entry. A virtual environment follows the user's.
func keepsOwn(path string, entry fs.DirEntry, project string) bool {
	return isBuildOutput(path, entry, project) && !exists(filepath.Join(path, "pyvenv.cfg"))
}

func ensureFolder(dir string) error {
	info, err := os.Lstat(dir)
	switch {
	case err != nil || !info.IsDir():
		return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755))
	case info.Mode().Perm() != 0o755:
		return os.Chmod(dir, 0o755)
	}
	return nil
}

func (m mirror) entry(from, to string, entry fs.DirEntry, generated bool) error {
	if from == m.own {
		return nil
	}
	if entry.IsDir() {
		// The copy keeps its own build outputs. Those that tools mark as caches it starts without.
		if keepsOwn(from, entry, filepath.Dir(from)) &&
			(exists(to) || entry.Name() == "__pycache__" || exists(filepath.Join(from, "CACHEDIR.TAG"))) && !m.tracked()[from] {
			return nil
		}
		return m.folder(from, to, generated)
	}
	info, err := entry.Info()
	switch {
	case err != nil:
	case entry.Type()&fs.ModeSymlink != 0:
		var link string
		if link, err = os.Readlink(from); err == nil {
			err = ensureLink(m.relink(from, link), to)
		}
	case !info.Mode().IsRegular() || info.Size() > maxCopied:
		if m.seenAt != m.root {
			err = ensureLink(from, to)
		} else if info.Mode().IsRegular() {
			err = m.file(from, to, info, false)
		}
	default:
		name := entry.Name()
		generated = generated || name == ".git" || strings.HasPrefix(name, "__editable__") || slices.Contains([]string{".pth", ".egg-link"}, filepath.Ext(name)) || name == "direct_url.json"
		err = m.file(from, to, info, generated && m.seenAt != m.root && info.Size() <= maxRelocated)
	}
	if errors.Is(err, fs.ErrPermission) || absent(err) {
		return removeAll(to)
	}
	return err
}

// relink makes a link lead to the copy if it led into the tree, and otherwise to where it did.
func (m mirror) relink(from, link string) string {
	switch target := filepath.Join(filepath.Dir(from), link); {
	case filepath.IsAbs(link) && within(m.root, link):
		return m.seenAt + link[len(m.root):]
	case !filepath.IsAbs(link) && !within(m.root, target):
		return target
	}
	return link
}

func ensureLink(link, at string) error {
	if now, err := os.Readlink(at); err == nil && now == link {
		return nil
	}
	return errors.Join(removeAll(at), os.Symlink(link, at))
}

func (m mirror) file(from, to string, info fs.FileInfo, relocated bool) error {
	old, err := os.Lstat(to)
	content, covered := m.covers[from]
	switch {
	case err != nil && !relocated && !covered:
		return copyFile(from, to)
	case err == nil && old.Mode() == info.Mode() && old.Size() == info.Size() && old.ModTime().Equal(info.ModTime()):
		return nil
	case !covered:
		if content, err = os.ReadFile(from); err != nil {
			return err
		}
	}
	binary := bytes.IndexByte(content, 0) >= 0
	if relocated && !binary {
		content = relocate(content, m.root, m.seenAt)
	}
	if old != nil && old.Mode() == info.Mode() {
		if now, err := os.ReadFile(to); err == nil && bytes.Equal(now, content) {
			return nil
		}
	}
	setTime := func(t time.Time) error { return os.Chtimes(to, t, t) }
	if err := errors.Join(removeAll(to), os.WriteFile(to, content, 0o600), os.Chmod(to, info.Mode())); err != nil {
		return err
	}
	// Nothing old may pass for fresh: neither an object file, nor what was built from a source's last content.
	if binary {
		return setTime(info.ModTime())
	}
	return outdate(old, setTime)
}

// relocate replaces the path from, and those below it, in text.
func relocate(text []byte, from, to string) []byte {
	if !bytes.Contains(text, []byte(from)) {
		return text
	}
	whole := regexp.MustCompile(`(^|[^\w./-]|-[IL]|://)` + regexp.QuoteMeta(from) + `($|[^\w.-])`)
	return whole.ReplaceAll(text, []byte("${1}"+strings.ReplaceAll(to, "$", "$$")+"${2}"))
}
