package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"poing/app/e2e"
	"poing/internal/testenv"
)

// command is a program to run.
type command struct {
	dir  string
	env  []string // added to the environment that e2e gives poing
	args []string
}

func (b *bench) poing(dir string, args ...string) command {
	return command{dir: dir, args: append([]string{testenv.Binary(b)}, args...)}
}

// cost is what a command took. peak is that of its largest process.
type cost struct {
	wall, cpu time.Duration
	peak      megabytes
}

func (c cost) String() string {
	return fmt.Sprintf("%s (CPU %s), %s", brief(c.wall), brief(c.cpu), c.peak)
}

// ending is how a command ended.
type ending struct {
	cost
	status         int
	stdout, stderr string
}

func (e ending) String() string {
	return fmt.Sprintf("exit status %d\n%.4000s\n%.4000s", e.status, e.stdout, e.stderr)
}

// run runs a command under GNU time: asked directly, the kernel would count
// this process's own memory as the child's.
func (b *bench) run(c command) ending {
	peak := filepath.Join(b.TempDir(), "peak")
	cmd := exec.CommandContext(b.ctx, "time", append([]string{"--quiet", "--format=%M", "--output", peak}, c.args...)...)
	cmd.Dir, cmd.Env = c.dir, append(e2e.Environ(), c.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	err := cmd.Run()
	wall, state := time.Since(start), cmd.ProcessState
	if state == nil || b.ctx.Err() != nil {
		b.check(cmp.Or(b.ctx.Err(), err))
	}
	e := ending{cost{wall, state.UserTime() + state.SystemTime(), kibibytes(strings.TrimSpace(b.read(peak)))}, state.ExitCode(), stdout.String(), stderr.String()}
	b.Logf("%.200s: %s", strings.Join(c.args, " "), e)
	return e
}

// expect runs a command that has to end with the given status.
func (b *bench) expect(status int, c command) ending {
	e := b.run(c)
	if e.status != status {
		b.Fatalf("%.200s: %s", strings.Join(c.args, " "), e)
	}
	return e
}

// typical returns the medians of several costs, after one that fills the caches.
func (b *bench) typical(once func() cost) cost {
	once()
	var walls, cpus []time.Duration
	var peaks []megabytes
	for range b.repeat {
		c := once()
		walls, cpus, peaks = append(walls, c.wall), append(cpus, c.cpu), append(peaks, c.peak)
	}
	return cost{median(walls), median(cpus), median(peaks)}
}

// cpuTime is what a process and its finished children have used.
func (b *bench) cpuTime(pid int) (total time.Duration) {
	const tick = 10 * time.Millisecond
	for _, field := range strings.Fields(b.read(fmt.Sprintf("/proc/%d/stat", pid)))[13:17] {
		var ticks time.Duration
		_, err := fmt.Sscan(field, &ticks)
		b.check(err)
		total += ticks * tick
	}
	return total
}

// memory returns a server's resident memory now, and at its highest.
func memory(server *e2e.Server) (now, peak megabytes) {
	status := fmt.Sprint(server.PID(), "/status")
	return kibibytes(procField(status, "VmRSS")), kibibytes(procField(status, "VmHWM"))
}

// idleTime is how long all the cores together have had nothing to do.
func (b *bench) idleTime() time.Duration {
	idle, err := time.ParseDuration(strings.Fields(b.read("/proc/uptime"))[1] + "s")
	b.check(err)
	return idle
}
