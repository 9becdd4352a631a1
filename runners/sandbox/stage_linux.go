package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Started by root, bubblewrap's commands would be root on the host. So root
// starts it as an unprivileged user, who cannot enter the folders that hold the
// tree or a home's toolchains. A stage bridges that: a mount namespace of one
// thread, in which those folders also appear under stageDir.

// stageDir exists everywhere and holds nothing that a sandbox needs.
const stageDir = "/sys"

// stage makes paths reachable for bubblewrap. The zero stage changes nothing.
type stage struct {
	active bool
	count  int
	err    error // the first failure
}

// onOwnThread runs f on a thread that ends with it, so that f may change the
// thread's namespaces and be the parent that --die-with-parent watches.
func onOwnThread(f func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			f()
			return
		}
		// The main thread never ends. Keep it busy until another has been taken.
		taken := make(chan struct{})
		onOwnThread(func() {
			close(taken)
			f()
		})
		<-taken
		runtime.UnlockOSThread()
	}()
}

// enterStage gives the calling thread, which must be its own, a stage.
func enterStage() (*stage, error) {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return nil, fmt.Errorf("making a mount namespace as root: %w", err)
	}
	unix.Umask(0o022) // of this thread alone, now
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return nil, fmt.Errorf("detaching the mount namespace: %w", err)
	}
	if err := unix.Mount("tmpfs", stageDir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755,size=1m"); err != nil {
		return nil, fmt.Errorf("mounting the stage: %w", err)
	}
	return &stage{active: true}, nil
}

// reach returns a path at which bubblewrap finds path.
func (s *stage) reach(path string) string {
	if !s.active {
		return path
	}
	point := s.mountPoint(path)
	s.note(path, unix.Mount(path, point, "", unix.MS_BIND|unix.MS_REC, ""))
	return point
}

// reachAsOwner is like reach, and makes the files seem to be the unprivileged user's.
func (s *stage) reachAsOwner(dir string, idmap *os.File) string {
	if !s.active {
		return dir
	}
	point := s.mountPoint(dir)
	mount, err := mappedMount(dir, idmap)
	if err == nil {
		err = unix.MoveMount(mount, "", unix.AT_FDCWD, point, unix.MOVE_MOUNT_F_EMPTY_PATH)
		_ = unix.Close(mount)
	}
	s.note(dir, err)
	return point
}

// closed reports whether the unprivileged user cannot enter dir, which lies in
// one of shown. What is in there needs no cover, and could not be given one.
func (s *stage) closed(dir string, shown []string) bool {
	for ; s.active && anyHolds(shown, dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			return true
		}
	}
	return false
}

func (s *stage) mountPoint(path string) string {
	s.count++
	point := filepath.Join(stageDir, strconv.Itoa(s.count))
	if isDir(path) {
		s.note(path, os.Mkdir(point, 0o755))
	} else {
		s.note(path, os.WriteFile(point, nil, 0o644))
	}
	return point
}

func (s *stage) note(path string, err error) {
	if err != nil {
		s.err = cmp.Or(s.err, fmt.Errorf("mounting %s: %w", path, err))
	}
}

// mapOwner returns a user namespace that maps dir's owner to user, if dir's file system can use one.
func mapOwner(dir string, user owner) (*os.File, error) {
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return nil, err
	}
	// A namespace is born with a process, and lives on in an open file.
	holder := exec.Command("/bin/sh", "-c", "read line")
	holder.Env = []string{}
	holder.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: int(stat.Uid), HostID: int(user), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: int(stat.Gid), HostID: int(user), Size: 1}},
	}
	input, err := holder.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	idmap, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
	_ = input.Close()
	_ = holder.Wait()
	if err != nil {
		return nil, err
	}
	mount, err := mappedMount(dir, idmap)
	if err != nil {
		_ = idmap.Close()
		return nil, err
	}
	return idmap, unix.Close(mount)
}

// mappedMount returns a detached, read-only mount of dir with its owners mapped.
func mappedMount(dir string, idmap *os.File) (int, error) {
	mount, err := unix.OpenTree(unix.AT_FDCWD, dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return -1, err
	}
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP | unix.MOUNT_ATTR_RDONLY, Userns_fd: uint64(idmap.Fd())}
	if err := unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH, &attr); err != nil {
		_ = unix.Close(mount)
		return -1, err
	}
	return mount, nil
}
