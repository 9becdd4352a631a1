package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"poing/internal/lazy"
)

// slot is a place for a copy of the tree. It is used again by later views and
// runs, so that only what differs is copied, and build caches, which go by
// paths, hold good.
type slot struct {
	dir, tree string
	claim     *os.File
}

func (s *slot) release() {
	if s != nil {
		_ = s.claim.Close()
	}
}

// fillSlot copies the tree to the first free slot. Commands will see it at
// seenAt or, with "", where it is.
func (s *localSession) fillSlot(ctx context.Context, seenAt string) (*slot, error) {
	root, parent := s.local.user.root, s.dir
	if store := s.local.store; store != nil {
		parent = store.dir
	}
	kind := "bound"
	if seenAt == "" {
		kind = "copy"
	}
	for i := 0; ; i++ {
		free := &slot{dir: filepath.Join(parent, fmt.Sprint(kind, i))}
		free.tree = filepath.Join(free.dir, "work", filepath.Base(root))
		err := os.MkdirAll(filepath.Dir(free.tree), 0o700)
		if err == nil {
			free.claim, err = claim(free.dir, exclusive)
		}
		if errors.Is(err, errClaimed) {
			continue
		} else if err != nil {
			return nil, err
		}
		m := mirror{ctx: ctx, own: s.dir, root: root, seenAt: cmp.Or(seenAt, free.tree), covers: s.local.user.covers(), tracked: trackedFolders(ctx, root)}
		return free, m.workTree(free.tree)
	}
}

// openCopy starts an unconfined view. What usually leads to the user's tree or
// to their credentials is made to lead elsewhere, but nothing is enforced.
func (s *localSession) openCopy(ctx context.Context) (err error) {
	if s.slot, err = s.fillSlot(ctx, ""); err != nil {
		return err
	}
	user := s.local.user
	s.root, s.environ = s.slot.tree, nil
	for _, entry := range slices.Concat(user.environ, user.virtualEnv(ctx)) {
		s.environ = append(s.environ, string(relocate([]byte(entry), user.root, s.root)))
	}
	// Cargo trusts times, so it would take another copy's build, or the user's, for this one's.
	if target := user.folder("CARGO_TARGET_DIR", "", ""); target != "" && !within(user.root, target) {
		s.environ = append(s.environ, "CARGO_TARGET_DIR="+filepath.Join(s.slot.dir, "target"))
	}
	redirect, err := writeRedirect(s.dir, user.root, s.root)
	s.environ = append(s.environ, redirect...)
	return errors.Join(err, s.linkSiblings(), s.makeHome(), applyChanges(s.root, s.origin.changes))
}

// linkSiblings lets a dependency such as ../lib be found.
func (s *localSession) linkSiblings() error {
	root, work := s.local.user.root, filepath.Dir(s.root)
	left, err := os.ReadDir(work)
	for _, entry := range left {
		if entry.Name() != filepath.Base(root) {
			err = errors.Join(err, removeAll(filepath.Join(work, entry.Name())))
		}
	}
	var manifests []byte
	for _, file := range glob(root, strings.Fields("go.mod go.work Cargo.toml package.json pyproject.toml requirements*.txt pom.xml settings.gradle* Gemfile composer.json")) {
		content, _ := os.ReadFile(file)
		manifests = append(manifests, content...)
	}
	for _, match := range siblingPath().FindAllSubmatch(manifests, -1) {
		if name := string(match[1]); exists(filepath.Join(root, "..", name)) && !exists(filepath.Join(work, name)) {
			err = errors.Join(err, os.Symlink(filepath.Join(root, "..", name), filepath.Join(work, name)))
		}
	}
	return err
}

var siblingPath = lazy.Regexp(`\.\./(\w[\w.-]*)`)

// virtualEnv names the environment that Poetry or Pipenv keeps for the tree.
// They find it by the tree's path, and would make an empty one for a copy.
func (u surroundings) virtualEnv(ctx context.Context) []string {
	for lock, args := range map[string][]string{"poetry.lock": {"poetry", "env", "info", "--path"}, "Pipfile": {"pipenv", "--venv"}} {
		program := lookPath(u.environ.get("PATH"), args[0])
		if program == "" || u.environ.get("VIRTUAL_ENV") != "" || !exists(filepath.Join(u.root, lock)) || exists(filepath.Join(u.root, ".venv")) {
			continue
		}
		cmd := exec.CommandContext(ctx, program, args[1:]...)
		cmd.Dir, cmd.Env = u.root, u.environ
		if out, err := cmd.Output(); err == nil && isDir(strings.TrimSpace(string(out))) {
			return []string{"VIRTUAL_ENV=" + strings.TrimSpace(string(out))}
		}
	}
	return nil
}

// makeHome gives commands a home that links to the user's tools and settings,
// and to none of their documents or credentials.
func (s *localSession) makeHome() error {
	user := s.local.user
	if !isDir(user.home) {
		return nil
	}
	home := filepath.Join(s.slot.dir, "home")
	// Caches keep their own paths, which are part of their keys.
	cacheHome := user.cacheHome()
	if runtime.GOOS == "darwin" {
		cacheHome = filepath.Join(user.home, "Library", "Caches")
	}
	s.environ = append(s.environ, "HOME="+home, "GOPATH="+cmp.Or(user.environ.get("GOPATH"), user.goFolder("GOPATH", user.home, "go")),
		"GOCACHE="+cmp.Or(s.environ.get("GOCACHE"), user.goFolder("GOCACHE", cacheHome, "go-build")),
		"CARGO_HOME="+user.folder("CARGO_HOME", user.home, ".cargo"), "RUSTUP_HOME="+user.folder("RUSTUP_HOME", user.home, ".rustup"))
	if config := user.configHome(); user.environ.get("XDG_CONFIG_HOME") != "" && within(user.home, config) {
		s.environ = append(s.environ, "XDG_CONFIG_HOME="+home+config[len(user.home):])
	}
	named := user.named()[1:]
	wanted := func(path string) bool {
		name := filepath.Base(path)
		return name[0] == '.' || name == "Library" || name == "go" || name == "sdk" ||
			!within(path, user.root) && slices.ContainsFunc(named, func(other string) bool { return within(path, other) })
	}
	return errors.Join(removeAll(home), linkEntries(user.home, home, user.covers(), wanted))
}

// linkEntries makes a folder of links to the wanted folders in from, and of copies of its small files.
func linkEntries(from, to string, covers map[string][]byte, wanted func(path string) bool) error {
	err := os.Mkdir(to, 0o700)
	entries, _ := os.ReadDir(from)
	covered := slices.Collect(maps.Keys(covers))
	for _, entry := range entries {
		source, target := resolve(filepath.Join(from, entry.Name())), filepath.Join(to, entry.Name())
		info, statErr := os.Stat(source)
		content, isCovered := covers[source]
		switch {
		case statErr != nil || !wanted(filepath.Join(from, entry.Name())) || isCovered && content == nil:
		case isCovered:
			err = errors.Join(err, os.WriteFile(target, content, 0o600))
		case info.IsDir() && !within(source, from) && slices.ContainsFunc(covered, func(path string) bool { return within(source, path) }):
			err = errors.Join(err, linkEntries(source, target, covers, func(string) bool { return true }))
		case info.Mode().IsRegular() && info.Size() <= 1<<20:
			if copyErr := copyFile(source, target); !errors.Is(copyErr, fs.ErrPermission) {
				err = errors.Join(err, copyErr)
			}
		case info.Mode()&fs.ModeSocket == 0:
			err = errors.Join(err, os.Symlink(source, target))
		}
	}
	return err
}
