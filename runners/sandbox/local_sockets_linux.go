package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"poing/internal/lazy"
)

// A read-only mount does not keep a command from a socket, and most sockets
// lead out of the view: Docker, systemd, D-Bus, tmux, the key agents. So a view
// has a /run of its own, and of the host's sockets only the databases'.

// runFiles are what programs need of /run.
var runFiles = strings.Fields(`systemd/resolve systemd/userdb nscd resolvconf NetworkManager/resolv.conf current-system booted-system opengl-driver wrappers
	postgresql mysqld mariadb redis valkey memcached mongodb`)

// devices are shown if the host has them.
var devices = strings.Fields("dri kfd kvm nvidia* dxg")

var databaseSocket = lazy.Regexp(`(?i)\.s\.PGSQL\.\d+$|(?:mysql|maria|redis|valkey|mongo|memcache)[^/]*(?:/[^/]*)?$`)

// services fills the view's /run and /dev.
func (p *plan) services() {
	p.mount("/run", "--bind", p.private(0o755))
	shown := append(p.user.named(), resolve("/etc/resolv.conf"))
	for _, name := range runFiles {
		shown = append(shown, "/run/"+name)
	}
	runtime := p.user.folder("XDG_RUNTIME_DIR", "", "")
	for _, path := range shown {
		if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeSocket == 0 && within("/run", path) && !within(path, runtime) &&
			filepath.Clean(path) != "/run" && !within(p.user.root, path) && p.mountOver(filepath.Clean(path)) == "/run" {
			p.mount(filepath.Clean(path), "--ro-bind-try", path)
		}
	}
	if isDir(runtime) && !within(runtime, p.user.root) && !within(runtime, p.user.home) && runtime != "/tmp" {
		p.mount(runtime, "--bind", p.private(0o700))
	}
	for _, device := range glob("/dev", devices) {
		p.mount(device, "--dev-bind-try", device)
	}
}

// sockets shows the databases' sockets and those that the user passed, and
// covers the others that could be reached. None can be through an overlay.
func (p *plan) sockets() {
	var passed []string
	for _, name := range p.user.passed {
		passed = append(passed, glob("/", pathsIn(p.user.original.get(name)))...)
	}
	table, _ := os.ReadFile("/proc/net/unix")
	paths := slices.Concat(passed, glob("/tmp", []string{".s.PGSQL.*", "mysql*.sock"}), glob("/", pathsIn(p.user.original.get("DOCKER_HOST"))))
	for row := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(strings.TrimSuffix(row, "\n"), " /"); ok {
			paths = append(paths, "/"+path)
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeSocket == 0 {
			continue
		}
		path = resolve(path)
		switch reachable := !p.isWritable(path); {
		case slices.Contains(passed, path) || databaseSocket().MatchString(path):
			if !reachable {
				p.mount(path, "--ro-bind-try", path)
			}
		case reachable && !within("/run", path):
			p.mount(path, "--ro-bind", os.DevNull)
		}
	}
}

// closeAbstractSockets keeps this thread's children from the sockets that have
// no path, such as X11's, where the kernel can do that: from Linux 6.12 on.
func closeAbstractSockets() {
	rules := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	if fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rules)), unsafe.Sizeof(rules), 0); errno == 0 {
		_, _, _ = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0)
		_ = unix.Close(int(fd))
	}
}
