package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Options are the operator's settings.
type Options struct {
	// Dir holds the caches and the runs' files. Processes may share it.
	Dir string
	// Environ is the operator's environment, where toolchains, mirrors and
	// certificates are found; nil is this process's. Commands never inherit it.
	Environ []string
	// AllowHosts narrows the public hosts that installs may reach, as
	// "example.com" or "*.example.com". None means all.
	AllowHosts []string
	// Mirrors are hosts that installs may reach at any address, private ones
	// too, as "host", "*.domain", "host:port" or a URL.
	Mirrors []string
	// Hide names files and folders, such as the App's key and the data folder,
	// that stay out of sight even if they lie inside a toolchain.
	Hide []string
	// Disabled runs commands unconfined, on a copy of the tree.
	Disabled bool
	Limits   Limits
}

// Limits cap a session. A zero field is the default.
type Limits struct {
	Time      time.Duration // for a command that names no limit of its own: 30 minutes
	Memory    int64         // bytes, all processes together: 4 GiB
	Processes int           // threads included: 4096
	Disk      int64         // bytes written in a session: 10 GiB
	Output    int64         // bytes printed by a command: 256 MiB
}

func (l Limits) orDefaults() Limits {
	return Limits{
		Time:      cmp.Or(l.Time, 30*time.Minute),
		Memory:    cmp.Or(l.Memory, 4<<30),
		Processes: cmp.Or(l.Processes, 4096),
		Disk:      cmp.Or(l.Disk, 10<<30),
		Output:    cmp.Or(l.Output, 256<<20),
	}
}

// Sandbox confines commands. It is safe for concurrent use and needs no closing.
type Sandbox struct {
	dir      string
	environ  variables
	limits   Limits
	rules    rules
	tools    toolchains
	disabled bool
	launcher launcher
	user     owner // whom commands run as
}

// New returns a Sandbox that it has seen work, or an error that says how to get one.
func New(ctx context.Context, options Options) (*Sandbox, error) {
	if options.Dir == "" {
		return nil, errors.New("the sandbox has no data folder")
	}
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the sandbox's folder: %w", err)
	}
	dir, err := realPath(options.Dir)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{dir: dir, environ: options.Environ, limits: options.Limits.orDefaults(), disabled: options.Disabled}
	if s.environ == nil {
		s.environ = os.Environ()
	}
	for _, name := range []string{"live", "cache"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			return nil, fmt.Errorf("making the sandbox's folder: %w", err)
		}
	}
	if s.rules, err = parseRules(options.AllowHosts, options.Mirrors); err != nil {
		return nil, err
	}
	s.tools = findToolchains(s.environ, append([]string{dir}, options.Hide...))
	if s.disabled {
		return s, nil
	}
	if s.launcher.bwrap, err = findBubblewrap(s.environ); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		s.user = unprivileged
	}
	for _, s.launcher.overlays = range []overlayMode{bwrapOverlays, mountedOverlays, noOverlays} {
		if err = s.probe(ctx); err == nil {
			return s, nil
		}
	}
	return nil, cmp.Or(ctx.Err(), fmt.Errorf("the sandbox does not start: %w\n%s", err, remedy))
}

const (
	lastResort = "On a machine that is itself disposable, --no-sandbox runs commands unconfined"
	remedy     = "It needs unprivileged user namespaces. On Ubuntu, set kernel.apparmor_restrict_unprivileged_userns=0 " +
		"or load deploy/poing.apparmor. In Docker, add --security-opt seccomp=unconfined --security-opt apparmor=unconfined " +
		"--security-opt systempaths=unconfined and run as a user other than root. " + lastResort
)

// String says how commands are confined.
func (s *Sandbox) String() string {
	switch {
	case s.disabled:
		return "off: commands run unconfined"
	case s.launcher.overlays != noOverlays:
		return "bubblewrap with overlays"
	}
	return "bubblewrap with copies, which is slower: overlays need Linux 5.13 (5.19 as root)"
}

// probe edits a file of a small tree.
func (s *Sandbox) probe(ctx context.Context) error {
	tree, err := os.MkdirTemp(filepath.Join(s.dir, "live"), "probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(tree)
	if err := os.WriteFile(filepath.Join(tree, "file"), nil, 0o600); err != nil {
		return err
	}
	box, err := s.Attach(ctx, Tree{Dir: tree})
	if err != nil {
		return err
	}
	defer box.Close()
	if s.launcher.overlays != noOverlays && !box.overlays {
		return fmt.Errorf("no id-mapped mounts in %s", s.dir)
	}
	session, err := box.Open(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	var out bytes.Buffer
	exit, err := session.Run(ctx, Command{Args: []string{"/bin/sh", "-c", "echo >>file"}, Stderr: &out})
	if err == nil && exit != (Exit{}) {
		err = fmt.Errorf("a trial command ended with status %d: %s", exit.Status, cmp.Or(exit.Limit, out.String()))
	}
	return err
}
