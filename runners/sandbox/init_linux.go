package sandbox

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// initName is the argument that makes this program a jail's first process.
const initName = "poing-sandbox-init"

// initThreads is how many threads that process keeps at hand.
const initThreads = 6

func init() {
	// Only as the first process of a namespace is it safe to signal all others.
	if len(os.Args) == 3 && os.Args[1] == initName && os.Getpid() == 1 {
		if err := serveJail(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
}

// serveJail runs commands until Poing closes the control socket.
func serveJail(encoded string) error {
	var settings initSettings
	if err := json.Unmarshal([]byte(encoded), &settings); err != nil {
		return err
	}
	control, err := unixConn(os.NewFile(3, "control"))
	if err != nil {
		return err
	}
	if err := harden(settings); err != nil {
		return err
	}
	if err := handOver(control, settings.Root, settings.Ports); err != nil {
		return err
	}
	var services []int
	for {
		files, err := receiveFiles(control, 4)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := serveCall(files[0], files[1:], &services); err != nil {
			return err
		}
	}
}

// harden sets what commands inherit, and puts this process beyond their reach.
func harden(settings initSettings) error {
	inherited, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range inherited {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	// Caught, not ignored: commands would inherit that.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT,
		unix.SIGILL, unix.SIGTRAP, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV, unix.SIGSYS, unix.SIGSTKFLT)
	if settings.Local {
		closeAbstractSockets() // commands are started from this thread: init runs on the main one
		return errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), closeKeyring())
	}
	limits := settings.Limits
	syscall.Umask(0o022)
	// When the machine runs out of memory, the kernel is to pick a command and not the server.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	reserveThreads()
	return errors.Join(
		lowerLimit(unix.RLIMIT_CORE, 0),
		lowerLimit(unix.RLIMIT_FSIZE, uint64(limits.Disk)),
		// With some room, so that the meter sees the limit passed and can say so.
		lowerLimit(unix.RLIMIT_NPROC, uint64(limits.Processes+limits.Processes/4+4*initThreads)),
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		filterSyscalls())
}

func lowerLimit(resource int, value uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return err
	}
	value = min(value, limit.Max)
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: value})
}

// reserveThreads leaves idle threads with the runtime, which would crash if it
// needed a new one while a fork bomb held all that the limit allows.
func reserveThreads() {
	var locked, done sync.WaitGroup
	locked.Add(initThreads)
	for range initThreads {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}

// handOver sends Poing its views into the jail. With the listeners it serves
// the proxy from outside, so the jail needs no route to anywhere.
func handOver(control *net.UnixConn, root string, ports []int) error {
	var files []*os.File
	defer func() { closeAll(files) }()
	for _, path := range []string{root, "/proc", "/proc/sysvipc/shm"} {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) { // a kernel without System V memory
			file, err = os.Open(os.DevNull)
		}
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	for _, port := range ports {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err != nil {
			return err
		}
		file, err := listener.File()
		if err := errors.Join(err, listener.Close()); err != nil {
			return err
		}
		files = append(files, file)
	}
	return sendFiles(control, files...)
}

// serveCall runs one command and leaves no process behind but the services'.
func serveCall(lineFile *os.File, streams []*os.File, services *[]int) error {
	line, err := unixConn(lineFile)
	if err != nil {
		return err
	}
	defer line.Close()
	_ = syscall.Kill(-1, syscall.SIGCONT)
	pid, status := 0, statusKilled
	var c call
	if gob.NewDecoder(line).Decode(&c) == nil {
		pid, status = begin(c, streams)
	}
	closeAll(streams)
	if c.Service && pid != 0 {
		*services, pid = append(*services, pid), 0
	}

	var listening sync.WaitGroup
	defer listening.Wait() // or it might end the next command
	listening.Go(func() {
		_, _ = io.Copy(io.Discard, line)
		killAllBut(*services)
	})
	if pid != 0 {
		status = reapUntil(pid)
	}
	for killAllBut(*services) {
		time.Sleep(time.Millisecond)
		reapEnded()
	}
	return gob.NewEncoder(line).Encode(status)
}

// begin starts what a call asks for. It returns a process to wait for, or else a status.
func begin(c call, streams []*os.File) (pid, status int) {
	if len(c.Args) == 0 {
		if err := applyChanges(c.Dir, c.Changes); err != nil {
			fmt.Fprint(streams[2], err)
			return 0, 1
		}
		return 0, 0
	}
	os.Clearenv()
	for _, entry := range c.Env {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value)
	}
	if !c.Service {
		return spawn(c.Dir, c.Args, streams[0], streams[1], streams[2])
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0) // the call's own streams must end with it
	if err != nil {
		return 0, statusCannotRun
	}
	defer null.Close()
	return spawn(c.Dir, c.Args, null, null, null)
}

// killAllBut kills every process that is not part of a service, and reports
// whether there was any. The services stay stopped until the next call, so
// that nothing runs while the meter does not.
func killAllBut(services []int) bool {
	if len(services) == 0 {
		return syscall.Kill(-1, syscall.SIGKILL) == nil
	}
	_ = syscall.Kill(-1, syscall.SIGSTOP) // none can fork while they are told apart
	table := processes()
	spared := below(table, services...)
	found := false
	for _, p := range table {
		if p.pid != 1 && !slices.Contains(services, p.pid) && !slices.Contains(spared, p) {
			found = syscall.Kill(p.pid, syscall.SIGKILL) == nil || found
		}
	}
	return found
}
