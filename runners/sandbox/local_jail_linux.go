package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// isolation is what every local view's bubblewrap starts with: the whole host, read-only.
func isolation() []string {
	args := []string{
		"--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
	}
	if os.Geteuid() != 0 {
		return append(args, "--unshare-user")
	}
	// Root keeps its way with files and users. It cannot mount, trace or reach the kernel's settings.
	for _, name := range []string{"DAC_OVERRIDE", "FOWNER", "CHOWN", "SETUID", "SETGID", "KILL", "NET_BIND_SERVICE"} {
		args = append(args, "--cap-add", "CAP_"+name)
	}
	return append(args, "--ro-bind", "/proc/sys", "/proc/sys", "--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger")
}

// chooseLauncher finds the best way in which bubblewrap works, by trying them in the empty folder dir.
func chooseLauncher(ctx context.Context, environ variables, dir string) (*launcher, error) {
	bwrap := lookPath(environ.get("PATH"), "bwrap")
	if bwrap == "" {
		return nil, errors.New("bubblewrap is not installed")
	}
	var complaint []byte
	for _, mode := range []overlayMode{mountedOverlays, bwrapOverlays, noOverlays} {
		l, args := launcher{bwrap, mode}, isolation()
		if mode != noOverlays {
			// As in a view, the upper layer lies inside the lower one.
			upper, work := filepath.Join(dir, fmt.Sprint("upper", mode)), filepath.Join(dir, fmt.Sprint("work", mode))
			if err := errors.Join(os.Mkdir(upper, 0o700), os.Mkdir(work, 0o700)); err != nil {
				return nil, err
			}
			args = append(args, "--overlay-src", dir, "--overlay", upper, work, dir)
		}
		var err error
		if complaint, err = l.command(self, true, append(args, "--", "/bin/sh", "-c", ":")).CombinedOutput(); err == nil {
			return &l, nil
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return nil, fmt.Errorf("bubblewrap does not start (%s)", bytes.TrimSpace(complaint))
}

// openJail starts a confined view.
func (s *localSession) openJail(ctx context.Context, launcher launcher) error {
	user := s.local.user
	p := newPlan(s, launcher)
	if p.canOverlay(user.root) && ownable(user.root) {
		p.overlay(user.root)
	} else {
		var err error
		if s.slot, err = s.fillSlot(ctx, user.root); err != nil {
			return err
		}
		p.mount(user.root, "--bind", s.slot.tree)
	}
	args, err := p.complete()
	if err != nil {
		return err
	}
	s.overlays = p.overlays
	s.jail, err = startJail(ctx, blueprint{
		launcher: launcher, settings: initSettings{Root: user.root, Local: true},
		args: func(*stage) []string { return slices.Concat(isolation(), args) },
	})
	if err != nil {
		return err
	}
	return s.jail.apply(s.origin.changes)
}

// ownable reports whether an overlay can copy up what is in dir. In a user
// namespace it cannot if the owner or the group is another than the user's first.
func ownable(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && (os.Geteuid() == 0 || int(stat(info).Uid) == os.Geteuid() && int(stat(info).Gid) == os.Getegid())
}
