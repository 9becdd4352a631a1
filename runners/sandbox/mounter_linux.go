package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The mounter is this program started again, in namespaces of its own. It takes
// bubblewrap's command line, mounts the overlays in it, and becomes bubblewrap
// with plain binds in their place. Most distributions' bubblewrap has no overlays.
const mounterName = "poing-mounter"

func init() {
	if len(os.Args) > 2 && os.Args[0] == mounterName {
		fmt.Fprintln(os.Stderr, mountAndExec(os.Args[1], os.Args[2:]))
		syscall.Exit(1)
	}
}

// command returns the process that runs bubblewrap with args, as user. Volatile
// overlays are never flushed, which saves writing out the whole disk at their end.
func (l launcher) command(user owner, volatile bool, args []string) *exec.Cmd {
	cmd := exec.Command(l.bwrap, args...)
	cmd.Dir, cmd.Env = "/", []string{"GOMAXPROCS=1"}
	attr := &syscall.SysProcAttr{Setsid: true}
	cmd.SysProcAttr = attr
	uid, gid := os.Geteuid(), os.Getegid()
	if user != self {
		uid, gid = int(user), int(user)
		attr.Credential = &syscall.Credential{Uid: uint32(user), Gid: uint32(user)}
	}
	if l.overlays != mountedOverlays {
		return cmd
	}
	options := "userxattr"
	if volatile {
		options += ",volatile"
	}
	cmd.Path, cmd.Args = "/proc/self/exe", slices.Concat([]string{mounterName, options}, cmd.Args)
	attr.Cloneflags = syscall.CLONE_NEWNS
	if uid != 0 {
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.GidMappingsEnableSetgroups = user != self // to drop root's groups
		// An overlay does its own work with the rights of whoever mounted it.
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_MKNOD}
	}
	return cmd
}

// mountAndExec returns only if it fails.
func mountAndExec(options string, args []string) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("detaching the mount namespace: %w", err)
	}
	escape := strings.NewReplacer(`\`, `\\`, ",", `\,`, ":", `\:`).Replace
	var plain, lower []string
	for ; len(args) > 0 && args[0] != "--"; args = args[1:] {
		switch args[0] {
		case "--overlay-src":
			lower, args = slices.Insert(lower, 0, escape(args[1])), args[1:]
		case "--overlay":
			upper, work, target := args[1], args[2], args[3]
			merged := work + "-merged"
			data := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,%s", strings.Join(lower, ":"), escape(upper), escape(work), options)
			if err := cmp.Or(os.Mkdir(merged, 0o700), unix.Mount("overlay", merged, "overlay", unix.MS_NOSUID|unix.MS_NODEV, data)); err != nil {
				return fmt.Errorf("mounting an overlay on %s: %w", target, err)
			}
			plain, lower, args = append(plain, "--bind", merged, target), nil, args[3:]
		default:
			plain = append(plain, args[0])
		}
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	return syscall.Exec(plain[0], append(plain, args...), os.Environ())
}
