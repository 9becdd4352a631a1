package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The user that commands seem to be.
const innerUser = "1000"

// madeFiles stand in for the host's own.
var madeFiles = map[string]string{
	"passwd":        "root:x:0:0::/root:/bin/sh\npoing:x:" + innerUser + ":" + innerUser + "::" + innerHome + ":/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
	"group":         "root:x:0:\npoing:x:" + innerUser + ":\nnogroup:x:65534:\n",
	"hosts":         "127.0.0.1 localhost poing\n::1 localhost\n",
	"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}

// blanks cover hidden files. Maven refuses empty settings.
var blanks = map[string]string{"blank": "", "blank.xml": "<settings/>\n"}

// startJail confines a Box's session, and measures it. With rules it has a network.
func (s *boxSession) startJail(ctx context.Context, layers []string, network *rules) (*jail, error) {
	if network != nil && len(network.logins) > 0 {
		var err error
		if network.trust, err = newTrust(network.logins, s.box.sandbox.environ); err != nil {
			return nil, fmt.Errorf("making a certificate for the mirrors: %w", err)
		}
		s.trust = network.trust
	}
	if err := s.prepare(); err != nil {
		return nil, err
	}
	sandbox := s.box.sandbox
	plan := blueprint{
		launcher: sandbox.launcher, user: sandbox.user, settings: initSettings{Root: innerRoot, Limits: sandbox.limits},
		args: func(st *stage) []string { return s.bwrapArgs(layers, st) },
	}
	if !s.box.overlays {
		plan.launcher.overlays = noOverlays
	}
	if network != nil {
		plan.settings.Ports = network.ports()
	}
	j, err := startJail(ctx, plan)
	if err != nil {
		return nil, err
	}
	j.meter = newMeter(s, j.handed[1], j.handed[2])
	if network != nil {
		if j.proxy, err = startProxy(*network, sandbox.environ, j.handed[handedFiles:]); err != nil {
			j.close()
			return nil, err
		}
	}
	return j, nil
}

// prepare makes what the mounts need besides the session's own folders.
func (s *boxSession) prepare() error {
	user := s.box.sandbox.user
	var errs []error
	for _, name := range []string{"etc", "etc/empty", "trust", "work", "work/repo", "work/home"} {
		errs = append(errs, user.mkdir(filepath.Join(s.dir, name)))
	}
	folders := map[string]map[string]string{"etc": maps.Clone(madeFiles)}
	maps.Copy(folders["etc"], blanks)
	if s.trust != nil {
		files, err := s.trust.files()
		folders["trust"], errs = files, append(errs, err)
	}
	for dir, files := range folders {
		for name, content := range files {
			path := filepath.Join(s.dir, dir, name)
			errs = append(errs, os.WriteFile(path, []byte(content), 0o644), user.take(path))
		}
	}
	if !s.copied {
		for _, path := range outermost(slices.Clone(s.box.tree.Hide)) {
			errs = append(errs, s.whiteOut(path))
		}
	}
	return errors.Join(errs...)
}

// whiteOut makes a path of the tree look deleted, with no mount point inside the tree.
func (s *boxSession) whiteOut(path string) error {
	if !filepath.IsLocal(path) || !exists(filepath.Join(s.box.tree.Dir, path)) {
		return nil
	}
	dir := s.repo
	for name := range strings.SplitSeq(filepath.Dir(path), "/") {
		dir = filepath.Join(dir, name)
		if err := s.box.sandbox.user.mkdir(dir); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	if err := syscall.Mknod(filepath.Join(s.repo, path), syscall.S_IFCHR, 0); err != nil {
		return fmt.Errorf("hiding %s: %w", path, err)
	}
	return nil
}

// bwrapArgs lays out the commands' world. Nothing in it is writable but the
// session's folders, which are on disk, where they are measured.
func (s *boxSession) bwrapArgs(layers []string, st *stage) []string {
	args := []string{
		"--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--uid", innerUser, "--gid", innerUser, "--hostname", "poing", "--cap-drop", "ALL",
		"--die-with-parent", "--new-session", "--as-pid-1",
		"--proc", "/proc", "--dev", "/dev",
	}
	add := func(more ...string) { args = append(args, more...) }
	own := st.reach(s.dir)
	add("--bind", own+"/tmp", "/tmp", "--bind", own+"/shm", "/dev/shm", "--bind", own+"/scratch", innerScratch)

	tools := s.box.sandbox.tools
	for _, path := range tools.shown {
		if exists(path) { // it may have been uninstalled since
			add("--ro-bind", st.reach(path), path)
		}
	}
	for _, set := range s.environment.tools {
		add("--ro-bind", st.reach(set.dir), set.Path)
	}
	if set := s.box.filling; set != nil {
		add("--bind", st.reach(set.dir), set.Path)
	}
	for _, link := range slices.Sorted(maps.Keys(tools.links)) {
		add("--symlink", tools.links[link], link)
	}
	for _, path := range tools.hidden {
		switch {
		case !exists(path) || st.closed(filepath.Dir(path), tools.shown):
		case isDir(path):
			add("--ro-bind", own+"/etc/empty", path)
		case filepath.Ext(path) == ".xml":
			add("--ro-bind", own+"/etc/blank.xml", path)
		default:
			add("--ro-bind", own+"/etc/blank", path)
		}
	}
	if s.trust != nil {
		add("--ro-bind", own+"/trust", innerTrust)
	}
	for name := range madeFiles {
		add("--ro-bind", own+"/etc/"+name, "/etc/"+name)
	}

	for _, part := range []struct{ name, inner string }{{"repo", innerRoot}, {"home", innerHome}} {
		var lower []string
		if s.box.overlays {
			for _, layer := range layers {
				lower = append(lower, "--overlay-src", st.reach(layer)+"/"+part.name)
			}
			if part.inner == innerRoot && !s.copied { // last, so that the tree wins over what was installed
				lower = append(lower, "--overlay-src", st.reachAsOwner(s.box.tree.Dir, s.box.idmap))
			}
		}
		if lower == nil {
			add("--bind", own+"/"+part.name, part.inner)
		} else {
			add(lower...)
			add("--overlay", own+"/"+part.name, own+"/work/"+part.name, part.inner)
		}
	}
	add("--dir", "/root", "--chmod", "0111", "/root") // test suites use it as a folder that cannot be read
	add("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/")
	return args
}
