package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"poing/internal/tree"
)

// A supervisor is this program started again under another name. It outlives
// the command and ends whatever that left running, even if Poing was killed.
// Hooking it into init makes it work in any binary, tests included.
const supervisorName = "poing-supervisor"

func init() {
	if len(os.Args) > 2 && os.Args[0] == supervisorName {
		syscall.Exit(supervise(os.Args[1], os.Args[2:], os.NewFile(3, "lifeline")))
	}
}

// The statuses that shells give to commands that never ran or were killed.
const (
	statusCannotRun = 126
	statusMissing   = 127
	statusSignal    = 128
	statusKilled    = statusSignal + int(syscall.SIGKILL)
)

// call is what a jail is asked for: a command, or with no Args the changes to make in Dir.
type call struct {
	Dir     string
	Args    []string
	Env     []string
	Changes []tree.Change
	Service bool // start it, and let it live through later calls
}

func (c Command) check() error {
	if len(c.Args) == 0 {
		return errors.New("the command is empty")
	}
	if slices.ContainsFunc(slices.Concat(c.Args, c.Env), func(s string) bool { return strings.Contains(s, "\x00") }) {
		return errors.New("the command holds a NUL byte")
	}
	if c.Dir != "" && !filepath.IsLocal(c.Dir) {
		return fmt.Errorf("the folder %q is outside the repository", c.Dir)
	}
	return nil
}

// supervised runs cmd on the host, in dir and with exactly environ.
func supervised(ctx context.Context, cmd Command, dir string, environ []string) (Exit, error) {
	program, err := executable()
	if err != nil {
		return Exit{}, err
	}
	lifeline, held, err := os.Pipe()
	if err != nil {
		return Exit{}, err
	}
	defer lifeline.Close()
	defer held.Close()

	limited, cancel := context.WithTimeout(ctx, cmd.Timeout)
	defer cancel()
	process := exec.CommandContext(limited, program)
	process.Args = append([]string{supervisorName, dir}, cmd.Args...)
	process.Env = environ
	process.Stdout, process.Stderr = cmd.Stdout, cmd.Stderr
	if cmd.Stdin != nil {
		process.Stdin = bytes.NewReader(cmd.Stdin)
	}
	process.ExtraFiles = []*os.File{lifeline}
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the user's terminal
	process.Cancel = held.Close
	process.WaitDelay = 5 * time.Second

	err = process.Run()
	switch {
	case ctx.Err() != nil:
		return Exit{}, ctx.Err()
	case limited.Err() != nil && err != nil:
		return Exit{Status: statusKilled, TimedOut: true}, nil
	case process.ProcessState == nil:
		return Exit{}, fmt.Errorf("starting %s: %w", cmd.Args[0], err)
	}
	return Exit{Status: shellStatus(process.ProcessState.Sys().(syscall.WaitStatus))}, nil
}

// supervise runs args until they end or the lifeline closes, and then ends
// every process below this one.
func supervise(dir string, args []string, lifeline *os.File) int {
	syscall.CloseOnExec(int(lifeline.Fd()))
	adoptOrphans()
	pid, status := spawn(dir, args, os.Stdin, os.Stdout, os.Stderr)
	if pid == 0 {
		return status
	}
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		killBelow(pid)
	}()
	status = reapUntil(pid)
	// The bound is for a process that cannot be killed, such as one under sudo.
	for range 500 {
		if killed := killBelow(pid); !reapEnded() && !killed {
			break
		}
		time.Sleep(2 * time.Millisecond)
	}
	return status
}

// reapEnded collects the children that have ended, and reports whether any is left.
func reapEnded() bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG|waitAll, nil); pid <= 0 {
			return !errors.Is(err, syscall.ECHILD)
		}
	}
}

// spawn starts args in a process group of their own. If it cannot, it says
// why on standard error and returns no pid and the status that a shell would.
func spawn(dir string, args []string, stdin, stdout, stderr *os.File) (pid, status int) {
	if err := os.Chdir(dir); err != nil {
		fmt.Fprintln(stderr, err)
		return 0, statusMissing
	}
	path, err := exec.LookPath(args[0])
	if err == nil || errors.Is(err, exec.ErrDot) {
		pid, err = syscall.ForkExec(path, args, &syscall.ProcAttr{
			Env:   os.Environ(),
			Files: []uintptr{stdin.Fd(), stdout.Fd(), stderr.Fd()},
			Sys:   &syscall.SysProcAttr{Setpgid: true},
		})
	}
	switch {
	case err == nil:
		return pid, 0
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		fmt.Fprintf(stderr, "%s: command not found\n", args[0])
		return 0, statusMissing
	default:
		fmt.Fprintf(stderr, "%s: %v\n", args[0], err)
		return 0, statusCannotRun
	}
}

// reapUntil collects ended children, adopted ones too, until pid is among them.
func reapUntil(pid int) int {
	for {
		var status syscall.WaitStatus
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		if ended == pid {
			return shellStatus(status)
		}
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return statusKilled
		}
	}
}

// killBelow kills the command's group and this process's living descendants,
// and reports whether there were any of the latter.
func killBelow(group int) bool {
	pids := descendants(os.Getpid())
	_ = syscall.Kill(-group, syscall.SIGKILL)
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	return len(pids) > 0
}

// process is a row of the process table.
type process struct {
	pid, parent int
	ended       bool
}

// descendants lists the living processes below root.
func descendants(root int) (pids []int) {
	for _, p := range below(processes(), root) {
		if !p.ended {
			pids = append(pids, p.pid)
		}
	}
	return pids
}

// below returns the rows of table that descend from one of roots.
func below(table []process, roots ...int) (found []process) {
	children := map[int][]process{}
	for _, p := range table {
		children[p.parent] = append(children[p.parent], p)
	}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		for _, p := range children[queue[0]] {
			found, queue = append(found, p), append(queue, p.pid)
		}
		delete(children, queue[0])
	}
	return found
}

func shellStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return statusSignal + int(status.Signal())
	}
	return status.ExitStatus()
}
