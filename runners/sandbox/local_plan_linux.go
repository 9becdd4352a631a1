package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"poing/internal/lazy"
)

// overlayable are the file systems that an overlay is known to work on.
var overlayable = strings.Fields("ext2 ext3 ext4 xfs btrfs f2fs zfs bcachefs tmpfs overlay")

// toolFolder matches the variables that name a place which a tool writes to.
var toolFolder = lazy.Regexp(`(?i)CACHE|(?:HOME|DIR|ROOT|ENV|ENVIRONMENT|PREFIX|GOPATH|GOBIN|TE?MP)$`)

// plan lays out a local view: what is mounted over the read-only host.
type plan struct {
	session *localSession
	user    surroundings
	mode    overlayMode
	layers  []keptLayer
	caches  []cache
	covers  map[string][]byte
	table   []*mountinfo.Info

	mounts   map[string][]string // by target, bubblewrap's options without it
	overlays []overlay
	made     int
	err      error
}

func newPlan(s *localSession, launcher launcher) *plan {
	user := s.local.user
	p := &plan{session: s, user: user, mode: launcher.overlays, caches: user.caches(), covers: user.covers(), mounts: map[string][]string{}}
	if p.mode != noOverlays {
		p.layers = s.local.store.layersFor(s.origin.changes)
	}
	p.table, p.err = mountinfo.GetMounts(nil)
	return p
}

// complete adds everything but the tree, and returns bubblewrap's options.
func (p *plan) complete() ([]string, error) {
	p.mount("/dev/shm", "--bind", p.private(0o777|fs.ModeSticky))
	p.mount(localScratch, "--bind", p.session.origin.scratch)
	p.services()
	for _, dir := range p.folders() {
		if !p.writable(dir) {
			p.rebuild(dir)
		}
	}
	p.mountCaches()
	p.hide()
	p.sockets()

	slices.SortFunc(p.overlays, func(a, b overlay) int { return strings.Compare(a.dir, b.dir) })
	var args []string
	for _, target := range slices.Sorted(maps.Keys(p.mounts)) { // a folder comes before what is in it
		args = append(append(args, p.mounts[target]...), target)
	}
	return append(args, "--chdir", "/"), p.err
}

func (p *plan) mount(target string, options ...string) { p.mounts[target] = options }

// private makes an empty folder among the session's files.
func (p *plan) private(mode fs.FileMode) string {
	dir := p.newPath()
	p.err = errors.Join(p.err, os.Mkdir(dir, 0o700), os.Chmod(dir, mode))
	return dir
}

func (p *plan) newPath() string {
	p.made++
	return filepath.Join(p.session.dir, fmt.Sprint(p.made))
}

// like makes a private folder with the permissions of dir and, if root asks, its owner.
func (p *plan) like(dir string) string {
	info, err := os.Stat(dir)
	if err != nil {
		return p.private(0o755)
	}
	made := p.private(info.Mode() | 0o700)
	if os.Geteuid() == 0 {
		_ = os.Chown(made, int(stat(info).Uid), int(stat(info).Gid))
	}
	return made
}

// folders lists, outermost first, the places that commands expect to write to.
func (p *plan) folders() []string {
	own, common := gitDirs(p.user.root)
	dirs := []string{"/tmp", "/var/tmp", p.user.home, own, common, p.user.cacheHome()}
	for _, entry := range p.user.environ {
		if name, value, _ := strings.Cut(entry, "="); toolFolder().MatchString(name) {
			dirs = append(dirs, pathsIn(value)...)
		}
	}
	for _, c := range p.caches {
		dirs = append(dirs, c.dir)
	}
	var found []string
	for _, dir := range dirs {
		if dir == "" {
			continue
		}
		for dir = resolve(dir); !exists(dir); { // a tool will make it
			dir = filepath.Dir(dir)
		}
		if dir != "/" && isDir(dir) && unix.Access(dir, unix.W_OK) == nil && !anyHolds([]string{"/dev", "/proc", "/sys", "/run", "/etc"}, dir) {
			found = append(found, dir)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// mountOver returns the innermost of the plan's mounts that holds path, or "".
func (p *plan) mountOver(path string) string {
	for ; path != "/"; path = filepath.Dir(path) {
		if p.mounts[path] != nil {
			return path
		}
	}
	return ""
}

// isWritable reports whether a mount of the plan already takes the writes to path.
func (p *plan) isWritable(path string) bool {
	over := p.mounts[p.mountOver(path)]
	return over != nil && !strings.HasPrefix(over[0], "--ro-bind")
}

// writable gives dir an overlay unless it is in one, and reports whether it now takes writes.
func (p *plan) writable(dir string) bool {
	if !p.isWritable(dir) && p.canOverlay(dir) {
		p.overlay(dir)
	}
	return p.isWritable(dir)
}

// canOverlay reports whether dir is on a fit file system, with no other mounted inside it.
func (p *plan) canOverlay(dir string) bool {
	var on *mountinfo.Info
	for _, m := range p.table {
		if within(m.Mountpoint, dir) && (on == nil || len(m.Mountpoint) >= len(on.Mountpoint)) {
			on = m
		}
	}
	return p.mode != noOverlays && !p.holdsMounts(dir) && (on == nil || slices.Contains(overlayable, on.FSType))
}

func (p *plan) holdsMounts(dir string) bool {
	return slices.ContainsFunc(p.table, func(m *mountinfo.Info) bool { return m.Mountpoint != dir && within(dir, m.Mountpoint) })
}

// overlay mounts the user's dir, with the layers kept for it on top.
func (p *plan) overlay(dir string) {
	var lower []string
	if isDir(dir) {
		lower = []string{"--overlay-src", dir}
	}
	for _, layer := range p.layers {
		// No layer of an overlay may lie inside another.
		if isDir(layer.file(dir)) && !within(dir, layer.dir) && (slices.Contains(p.user.builtIn(), dir) || p.isCache(dir)) {
			lower = append(lower, "--overlay-src", layer.file(dir))
		}
	}
	upper := p.like(dir)
	p.mount(dir, append(lower, "--overlay", upper, p.private(0o700))...)
	p.overlays = append(p.overlays, overlay{dir, upper})
}

func (p *plan) isCache(dir string) bool {
	return slices.ContainsFunc(p.caches, func(c cache) bool { return c.dir == dir })
}

// rebuild stands a private folder in for one that cannot have an overlay, and
// brings each entry into it in the best way that it can be had.
func (p *plan) rebuild(dir string) {
	temporary := dir == "/tmp" || dir == "/var/tmp" || dir == p.user.folder("TMPDIR", "", "")
	if !temporary && dir != p.user.home && !p.holdsMounts(dir) && !p.leadsToCache(dir) {
		return // it stays read-only
	}
	private, named := p.like(dir), p.user.named()
	p.mount(dir, "--bind", private)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		needed := !temporary || slices.ContainsFunc(named, func(name string) bool { return within(path, name) })
		if _, covered := p.covers[path]; covered || !needed || p.mounts[path] != nil {
			continue
		}
		switch info, err := entry.Info(); {
		case err != nil:
		case entry.Type()&fs.ModeSymlink != 0:
			_ = copyLink(path, filepath.Join(private, entry.Name()), dir, dir)
		case info.Mode().IsRegular() && info.Size() <= 1<<20:
			_ = copyFile(path, filepath.Join(private, entry.Name()))
		case info.Mode().IsRegular():
			p.mount(path, "--ro-bind-try", path)
		case entry.IsDir():
			p.mount(path, "--ro-bind-try", path)
			if unix.Access(path, unix.W_OK|unix.R_OK) == nil && !p.writable(path) {
				p.rebuild(path)
			}
		}
	}
}

func (p *plan) leadsToCache(dir string) bool {
	return slices.ContainsFunc(p.caches, func(c cache) bool { return c.dir != dir && within(dir, c.dir) })
}

// mountCaches brings in what earlier views built outside the tree.
func (p *plan) mountCaches() {
	store := p.session.local.store
	for _, c := range slices.Concat(p.caches, []cache{{dir: p.user.folder("VIRTUAL_ENV", "", ""), downloads: true}}) {
		kept := slices.ContainsFunc(p.layers, func(l keptLayer) bool { return isDir(l.file(c.dir)) })
		switch {
		case c.dir == "" || within(p.user.root, c.dir) || !exists(c.dir) && !p.isWritable(c.dir):
		case p.canOverlay(c.dir):
			if kept && !slices.ContainsFunc(p.overlays, func(o overlay) bool { return o.dir == c.dir }) {
				p.overlay(c.dir)
			}
		case c.downloads && exists(c.dir): // read-only is better than empty
		case store == nil:
			p.mount(c.dir, "--bind", p.private(0o700))
		default:
			name := fmt.Sprintf("caches/%.8x", sha256.Sum256([]byte(c.dir)))
			own := store.path(name)
			if slot := p.session.slot; slot != nil && !c.byContent { // it goes by the times of that copy's files
				own = filepath.Join(slot.dir, name)
			}
			p.err = errors.Join(p.err, os.MkdirAll(own, 0o700))
			p.mount(c.dir, "--bind", own)
		}
	}
}

// hide covers the user's credentials, and Poing's own files.
func (p *plan) hide() {
	if own := p.session.local.cacheDir; own != "" {
		p.covers[own] = nil
	}
	for path, content := range p.covers {
		maps.DeleteFunc(p.mounts, func(target string, _ []string) bool { return within(path, target) && !within(p.user.root, target) })
		if isDir(path) {
			p.mount(path, "--bind", p.private(0o700))
			continue
		}
		file := p.newPath()
		p.err = errors.Join(p.err, os.WriteFile(file, content, 0o600))
		p.mount(path, "--bind", file)
	}
	p.overlays = slices.DeleteFunc(p.overlays, func(o overlay) bool { return !slices.Contains(p.mounts[o.dir], o.upper) })
}
