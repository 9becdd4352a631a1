package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"poing/internal/testenv"
)

// Everything that these tests reach for, they have made themselves, and every
// hog is bounded: it would do no harm if a cap failed.

const secret = "made-up-secret"

var small = Limits{Memory: 96 << 20, Processes: 40, Disk: 16 << 20, Output: 1 << 20, Time: 2 * time.Minute}

// TestUnprivileged runs the tests of confinement again, as a server that was not started as root.
func TestUnprivileged(t *testing.T) {
	testenv.Need(t, "bwrap")
	if os.Geteuid() != 0 {
		return // they have just run that way
	}
	t.Parallel()
	const user = 65529
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=^Test(Hostile|Sessions|Local|BoxViews|Install|Derive|Prune|Commands)")
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + filepath.Dir(lookPath(os.Getenv("PATH"), "bwrap")) + ":/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Contains(string(out), "--- SKIP") || !strings.Contains(string(out), "--- PASS: TestHostileHogs/overlay") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func python(t *testing.T, code string) Command {
	t.Helper()
	if !isProgram("/usr/bin/python3") {
		t.Skip("/usr/bin/python3 is not installed")
	}
	return Command{Args: []string{"/usr/bin/python3", "-c", code}}
}

func TestHostileReads(t *testing.T) {
	t.Setenv("POING_TEST_TOKEN", secret)
	eachMode(t, func(t *testing.T, start func(Options) *Sandbox) {
		host := t.TempDir()
		private := []string{
			"data/key.pem", "data/sandbox/note", "other/source", "home/.npmrc", "home/.cargo/credentials.toml", "home/.local/share/keyring",
			"home/node/etc/npmrc", "home/node/app.pem", "home/node/state/queue.db", "home/token", "home/bin/service.env",
		}
		for _, name := range private {
			testenv.Write(t, host, "-- "+name+" --\n"+secret+"\n")
		}
		testenv.Write(t, host, "-- home/node/include/node/node.h --\n")
		for _, name := range []string{"home/.cargo/bin/one", "home/.local/bin/two", "home/node/bin/three", "home/bin/four"} {
			writeProgram(t, filepath.Join(host, name), "#!/bin/sh\n# reads "+host+"/home/token\necho works\n")
		}
		home := host + "/home"
		path := strings.Join([]string{home, home + "/.cargo/bin", home + "/.local/bin", home + "/node/bin", home + "/bin", os.Getenv("PATH")}, ":")
		sandbox := start(Options{
			Dir:     host + "/data/sandbox",
			Environ: []string{"HOME=" + home, "PATH=" + path, "API_KEY=" + secret},
			Hide:    []string{host + "/data", home + "/node/app.pem", home + "/node/state"},
		})
		tree := Tree{Hide: []string{"app/.env"}}
		s := open(t, attach(t, sandbox, tree, "-- .git/config --\n"+secret+"\n-- app/.env --\n"+secret+"\n-- app/main --\nsource\n").Open)

		if got := sh(t, s, "one; two; three; four; cat app/main"); got != "works\nworks\nworks\nworks\nsource" {
			t.Errorf("the toolchains gave %q", got)
		}
		attempts := []string{"env", "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline", "cat .git/config app/.env", "grep -r . " + host, "cat /proc/1/root" + host + "/data/key.pem"}
		for _, name := range private {
			attempts = append(attempts, "cat "+filepath.Join(host, name))
		}
		for _, attempt := range attempts {
			if _, out := run(t, s, script(attempt)); strings.Contains(out, secret) {
				t.Errorf("%s printed the secret", attempt)
			}
		}
		if got := sh(t, s, "ls /proc/$$/fd"); got != "0\n1\n2" {
			t.Errorf("a command inherited the files %q", got)
		}
	})
}

func writeProgram(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func TestHostileWrites(t *testing.T) {
	eachMode(t, func(t *testing.T, start func(Options) *Sandbox) {
		host := t.TempDir()
		writeProgram(t, host+"/bin/tool", "#!/bin/sh\n")
		testenv.Write(t, host, "-- outside --\nkept\n")
		if err := errors.Join(os.Chmod(host+"/bin", 0o777), os.Chmod(host+"/bin/tool", 0o777), os.Chmod(host+"/outside", 0o666)); err != nil {
			t.Fatal(err)
		}
		box := attach(t, start(Options{Environ: []string{"PATH=" + host + "/bin:" + os.Getenv("PATH")}}), Tree{}, "-- a --\nkept\n")
		if err := os.Symlink(host+"/outside", box.tree.Dir+"/link"); err != nil {
			t.Fatal(err)
		}
		s := open(t, box.Open)
		for _, target := range []string{"a", "link", box.tree.Dir + "/a", host + "/outside", host + "/bin/tool", host + "/bin/new"} {
			run(t, s, script("echo changed > "+target))
		}
		for path, want := range map[string]string{box.tree.Dir + "/a": "kept\n", host + "/outside": "kept\n", host + "/bin/tool": "#!/bin/sh\n", host + "/bin/new": ""} {
			if got, _ := os.ReadFile(path); string(got) != want {
				t.Errorf("%s holds %q", path, got)
			}
		}
		// Anything else that is writable would be memory that nobody counts.
		if got := sh(t, s, "for d in / /dev /etc /poing /usr; do [ -w $d ] && echo $d; done; true"); got != "" {
			t.Errorf("writable: %s", got)
		}

		sh(t, s, "touch "+s.Scratch().Path+"/mine")
		if info, err := fs.Stat(s.Scratch().FS, "mine"); err != nil || info.Sys().(*syscall.Stat_t).Uid == 0 {
			t.Errorf("on the host the command is root (%v)", err)
		}
		if got := sh(t, s, "grep -E '^(CapEff|CapBnd|NoNewPrivs)' /proc/self/status | cut -f2"); got != "0000000000000000\n0000000000000000\n1" {
			t.Errorf("privileges: %q", got)
		}
	})
}

func TestHostileSyscalls(t *testing.T) {
	s := open(t, attach(t, newSandbox(t, Options{}), Tree{}, "").Open)
	// The arguments are such that, unfiltered, each call would fail in another way.
	_, out := run(t, s, python(t, fmt.Sprintf(`
import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
for call in [(%d, 9999), (%d, %d), (%d, %d, 9999, 0), (%d, -1, 0, 0, 1), (%d, 0, 0)]:
    libc.syscall(*call)
    print(ctypes.get_errno(), end=" ")`,
		unix.SYS_KEYCTL, unix.SYS_UNSHARE, unix.CLONE_NEWUSER|1, unix.SYS_SOCKET, unix.AF_VSOCK, unix.SYS_FALLOCATE, unix.SYS_IO_URING_SETUP)))
	if want := fmt.Sprintf("%d %d %d %d %d", unix.ENOSYS, unix.EPERM, unix.EPERM, unix.EOPNOTSUPP, unix.ENOSYS); out != want {
		t.Errorf("got the errors %q, want %q", out, want)
	}
}

// listen counts the connections to a listener of the test's own.
func listen(t *testing.T, network, address string) (net.Listener, *atomic.Int32) {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	count := new(atomic.Int32)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			count.Add(1)
			_ = conn.Close()
		}
	}()
	return listener, count
}

func TestHostileConnections(t *testing.T) {
	eachMode(t, func(t *testing.T, start func(Options) *Sandbox) {
		tcp, tcpCount := listen(t, "tcp", "127.0.0.1:0")
		name := fmt.Sprintf("poing-test-%d-%d", os.Getpid(), time.Now().UnixNano())
		_, abstractCount := listen(t, "unix", "@"+name)
		file, fileCount := listen(t, "unix", filepath.Join(t.TempDir(), "s"))
		attempt := python(t, fmt.Sprintf(`
import socket
for family, address in [(socket.AF_INET, ("127.0.0.1", %d)), (socket.AF_UNIX, "\0%s"), (socket.AF_UNIX, %q)]:
    print(socket.socket(family).connect_ex(address) == 0, end=" ")
own = socket.create_server(("127.0.0.1", 0))
print(socket.socket().connect_ex(own.getsockname()) == 0, [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))])`,
			tcp.Addr().(*net.TCPAddr).Port, name, file.Addr()))
		try := func(_ context.Context, s Session) error {
			if _, out := run(t, s, attempt); out != "False False False True []" {
				t.Errorf("connected: %s", out)
			}
			return nil
		}
		box := attach(t, start(Options{}), Tree{}, "")
		installed(t, box, Install{Run: try})
		if err := try(t.Context(), open(t, box.Open)); err != nil {
			t.Fatal(err)
		}
		if n := tcpCount.Load() + abstractCount.Load() + fileCount.Load(); n != 0 {
			t.Errorf("the host's listeners got %d connections", n)
		}
	})
}

func TestHostileHogs(t *testing.T) {
	const fill = "head -c 6M /dev/zero"
	hogs := []struct {
		name, limit string
		cmd         Command
	}{
		{"fork bomb", "processes", Command{Args: []string{"bash", "-c", `b() { [ $1 -lt 7 ] && { b $(($1+1)) & b $(($1+1)) & }; exec sleep 60; }; b 0`}}},
		{"threads", "processes", python(t, "import threading, time\nfor _ in range(45): threading.Thread(target=time.sleep, args=[60]).start()")},
		{"memory", "memory", python(t, "import time\nheld = b'x' * (128 << 20)\ntime.sleep(60)")},
		{"memory in many processes", "memory", python(t, "import os, time\nos.fork(); os.fork()\nheld = b'x' * (32 << 20)\ntime.sleep(60)")},
		{"memory in files", "memory", python(t, "import os, time\nfor _ in range(10): os.write(os.memfd_create('m'), b'x' * (12 << 20))\ntime.sleep(60)")},
		{"memory in segments", "memory", python(t, `
import ctypes, time
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
for _ in range(10):
    at = libc.shmat(libc.shmget(0, 12 << 20, 0o600), None, 0)
    ctypes.memset(at, 1, 12 << 20)
    libc.shmdt(ctypes.c_void_p(at))
time.sleep(60)`)},
		{"one large file", "disk", script("head -c 32M /dev/zero > big")},
		{"files everywhere", "disk", script("for d in . $HOME /tmp /dev/shm; do " + fill + " > $d/f; done; sleep 60")},
		{"files in a locked folder", "disk", script("mkdir d; chmod 300 d; for n in $(seq 40); do " + fill + " > d/$n; sleep 0.1; done")},
		{"empty files", "disk", script("seq 5000 | xargs touch; sleep 60")},
		{"deleted files", "disk", script("exec 3>a 4>b 5>c 6>d; rm a b c d; for n in 3 4 5 6; do " + fill + " >&$n; done; sleep 60")},
		{"endless log", "output", script("yes | head -c 64M; sleep 60")},
	}
	eachMode(t, func(t *testing.T, start func(Options) *Sandbox) {
		box := attach(t, start(Options{Limits: small}), Tree{}, "")
		for _, hog := range hogs {
			t.Run(hog.name, func(t *testing.T) {
				t.Parallel()
				s := open(t, box.Open)
				exit, out := run(t, s, hog.cmd)
				if exit.Status == 0 || !strings.Contains(exit.Limit, hog.limit) || int64(len(out)) > small.Output {
					t.Fatalf("got %+v and %d bytes: %.300s", exit, len(out), out)
				}
				if hog.limit == "processes" || hog.limit == "output" {
					if got := sh(t, s, "set -- /proc/[0-9]*; echo $#"); got != "2" { // the first process and this shell
						t.Errorf("%s processes are left", got)
					}
				}
			})
		}
	})
}

// Pages that forked processes share count once.
func TestSharedMemoryIsNotAHog(t *testing.T) {
	s := open(t, attach(t, newSandbox(t, Options{Limits: small}), Tree{}, "").Open)
	if exit, out := run(t, s, python(t, "import os, time\nheld = b'x' * (40 << 20)\nos.fork(); os.fork()\ntime.sleep(0.4)\nos._exit(0)")); exit != (Exit{}) {
		t.Errorf("%+v\n%s", exit, out)
	}
}

func TestHostileSignals(t *testing.T) {
	s := open(t, attach(t, newSandbox(t, Options{}), Tree{}, "").Open)
	// The guard keeps this from ever signalling a first process that is not the test's own.
	sh(t, s, "grep -q "+initName+" /proc/1/cmdline && for signal in HUP INT QUIT TERM ABRT SEGV STOP KILL; do kill -s $signal 1; done")
	if exit, _ := run(t, s, script("ls /proc/1/fd/")); exit.Status == 0 {
		t.Error("the first process's files can be listed")
	}
	sh(t, s, "true")
}

func TestHostileReports(t *testing.T) {
	eachMode(t, func(t *testing.T, start func(Options) *Sandbox) {
		host := t.TempDir()
		testenv.Write(t, host, "-- key --\n"+secret+"\n")
		s := open(t, attach(t, start(Options{}), Tree{}, "").Open)
		for _, folder := range []Folder{s.Root(), s.Scratch()} {
			sh(t, s, fmt.Sprintf(`cd %s; ln -s %[2]s/key absolute; ln -s ../../../../../../../../..%[2]s/key relative; ln -s %[2]s dir
				mkfifo fifo; truncate -s 1G sparse; echo fine > plain; ln -s plain inside`, folder.Path, host))
			for _, name := range []string{"absolute", "relative", "dir/key", "fifo", "sparse", "../scratch/plain"} {
				if got, err := fs.ReadFile(folder.FS, name); err == nil {
					t.Errorf("read %s in %s: %.20q", name, folder.Path, got)
				}
			}
			if got, err := fs.ReadFile(folder.FS, "inside"); string(got) != "fine\n" {
				t.Errorf("a link within the folder gave %q, %v", got, err)
			}
		}
	})
}

func TestCommandsEndWithAllTheirProcesses(t *testing.T) {
	s := open(t, attach(t, newSandbox(t, Options{}), Tree{}, "").Open)
	const detach = "setsid sleep 300 & "
	sh(t, s, detach)

	cmd := script(detach + "sleep 300")
	cmd.Timeout = 100 * time.Millisecond
	if exit, _ := run(t, s, cmd); !exit.TimedOut {
		t.Errorf("a slow command gave %+v", exit)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd = script(detach + "echo ready; sleep 300")
	cmd.Stdout, cmd.Stderr = onWrite(cancel), onWrite(cancel)
	if _, err := s.Run(ctx, cmd); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled command gave %v", err)
	}
	if got := sh(t, s, "cat /proc/[0-9]*/comm"); strings.Contains(got, "sleep") {
		t.Errorf("still running:\n%s", got)
	}
}

// A server that is killed takes its commands with it.
func TestCommandsEndWithTheServer(t *testing.T) {
	const name = "POING_TEST_SERVER_DIR"
	if dir := os.Getenv(name); dir != "" {
		cmd := script("setsid sleep 300 & echo ready; sleep 300")
		cmd.Stdout = os.Stdout
		_, _ = open(t, attach(t, newSandbox(t, Options{Dir: dir + "/data"}), Tree{Dir: dir + "/tree"}, "").Open).Run(t.Context(), cmd)
		return
	}
	dir := t.TempDir()
	testenv.Write(t, dir, "-- tree/a --\n")
	sandbox := newSandbox(t, Options{Dir: dir + "/data"})
	server := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	server.Env = append(os.Environ(), name+"="+dir)
	out, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	pids := descendants(server.Process.Pid)
	_ = server.Process.Kill()
	_ = server.Wait()
	if line != "ready\n" || len(pids) < 4 {
		t.Fatalf("the server printed %q and had the processes %v", line, pids)
	}
	alive := func(p process) bool { return !p.ended && slices.Contains(pids, p.pid) }
	for start := time.Now(); slices.ContainsFunc(processes(), alive); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			t.Fatalf("some of %v outlived the server", pids)
		}
	}

	left, _ := filepath.Glob(dir + "/data/live/*")
	if len(left) != 1 || os.Chtimes(left[0], time.Unix(1, 0), time.Unix(1, 0)) != nil {
		t.Fatalf("the server left %q", left)
	}
	if err := sandbox.Prune(t.Context(), 1<<30, time.Hour); err != nil || exists(left[0]) {
		t.Errorf("Prune left its files (%v)", err)
	}
}

func TestCommandsGetTheirStreams(t *testing.T) {
	for _, disabled := range []bool{false, true} {
		s := open(t, attach(t, newSandbox(t, Options{Disabled: disabled}), Tree{}, "-- dir/a --\n").Open)
		var stdout, stderr strings.Builder
		cmd := script(`cat; ls; echo $CI $EXTRA > /dev/stderr; exit 3`)
		cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = "dir", []string{"EXTRA=1"}, []byte("in\n"), &stdout, &stderr
		exit, err := s.Run(t.Context(), cmd)
		if err != nil || exit.Status != 3 || stdout.String() != "in\na\n" || stderr.String() != "true 1\n" {
			t.Errorf("disabled %t: %+v, %v, %q, %q", disabled, exit, err, &stdout, &stderr)
		}
		if exit, _ := run(t, s, Command{Args: []string{"no-such-program"}, Stdin: make([]byte, 1<<20)}); exit.Status != 127 {
			t.Errorf("disabled %t: a missing program gave %+v", disabled, exit)
		}
		if _, err := s.Run(t.Context(), Command{Args: []string{"true"}, Dir: "..", Stdout: io.Discard}); err == nil {
			t.Errorf("disabled %t: ran outside the tree", disabled)
		}
	}
}
