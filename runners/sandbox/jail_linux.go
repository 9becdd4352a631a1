package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"poing/internal/tree"
)

// patience is how long a jail gets to start, or to end its processes.
const patience = time.Minute

// jail is one running bubblewrap, whose first process is this program again
// (see init_linux.go). It lasts for a session.
type jail struct {
	bwrap   *exec.Cmd
	ended   chan struct{} // closed when bwrap has
	control *net.UnixConn
	root    string     // the tree's path inside
	handed  []*os.File // see handedFiles
	meter   *meter     // nil if there are no limits
	proxy   *proxy
	closed  sync.Once
}

func findBubblewrap(environ variables) (string, error) {
	if path := lookPath(environ.get("PATH"), "bwrap"); path != "" {
		return path, nil
	}
	return "", errors.New("the sandbox needs bubblewrap: install the package of that name (apt install bubblewrap, dnf install bubblewrap). " + lastResort)
}

// blueprint says how to start a jail.
type blueprint struct {
	launcher launcher
	user     owner
	settings initSettings
	args     func(*stage) []string // bubblewrap's options
}

func startJail(ctx context.Context, plan blueprint) (*jail, error) {
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	j := &jail{control: control, root: plan.settings.Root, ended: make(chan struct{})}
	var complaint bytes.Buffer
	err = j.launch(plan, theirs, &complaint)
	_ = theirs.Close()
	if err != nil {
		_ = control.Close()
		return nil, err
	}

	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// Early on, bubblewrap's child outlives it, waits for it for ever and holds
	// the socket open. So the whole group is killed.
	spare := context.AfterFunc(waiting, func() { _ = syscall.Kill(-j.bwrap.Process.Pid, syscall.SIGKILL) })
	j.handed, err = receiveFiles(control, handedFiles+len(plan.settings.Ports))
	spare()
	if err != nil {
		j.close()
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("starting bubblewrap: %s", cmp.Or(strings.TrimSpace(complaint.String()), err.Error())))
	}
	return j, nil
}

func (j *jail) launch(plan blueprint, control *os.File, stderr io.Writer) error {
	program, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer program.Close()
	encoded, err := json.Marshal(plan.settings)
	if err != nil {
		return err
	}
	start := func() error {
		st := &stage{}
		if plan.user != self {
			if st, err = enterStage(); err != nil {
				return err
			}
		}
		args := append(plan.args(st), "--", "/proc/self/fd/4", initName, string(encoded))
		if st.err != nil {
			return st.err
		}
		j.bwrap = plan.launcher.command(plan.user, plan.settings.Local, args)
		j.bwrap.Stderr, j.bwrap.ExtraFiles = stderr, []*os.File{control, program}
		j.bwrap.WaitDelay = patience
		return j.bwrap.Start()
	}
	started := make(chan error)
	onOwnThread(func() {
		err := start()
		started <- err
		if err == nil {
			_ = j.bwrap.Wait()
			close(j.ended)
		}
	})
	return <-started
}

// apply has the jail's first process make changes, so that the files are the commands' own.
func (j *jail) apply(changes []tree.Change) error {
	if len(changes) == 0 {
		return nil
	}
	c := call{Dir: j.root}
	for _, change := range changes {
		c.Changes = append(c.Changes, tree.Change{Path: change.Path, After: change.After})
	}
	var complaint bytes.Buffer
	exit, err := j.call(context.Background(), func(error) {}, Command{Stderr: &complaint, Timeout: 10 * patience}, c)
	if err == nil && exit != (Exit{}) {
		err = errors.New(cmp.Or(complaint.String(), "the sandbox ended before it had the changes"))
	}
	return err
}

// run has the jail's first process run a command. It calls stop at a limit.
func (j *jail) run(ctx context.Context, stop func(error), cmd Command, dir string, environ []string) (Exit, error) {
	return j.call(ctx, stop, cmd, call{Dir: dir, Args: cmd.Args, Env: environ})
}

// call takes its streams and its time limit from cmd.
func (j *jail) call(ctx context.Context, stop func(error), cmd Command, c call) (Exit, error) {
	if err := ctx.Err(); err != nil {
		return Exit{}, err
	}
	line, theirs, err := socketPair()
	if err != nil {
		return Exit{}, err
	}
	defer line.Close()
	streams, err := openStreams(cmd)
	if err != nil {
		_ = theirs.Close()
		return Exit{}, err
	}
	defer streams.drain()
	err = sendFiles(j.control, theirs, streams.theirs[0], streams.theirs[1], streams.theirs[2])
	closeAll(append(streams.theirs[:], theirs))
	if err != nil {
		return Exit{}, fmt.Errorf("the sandbox has ended: %w", err)
	}

	limited, cancel := context.WithTimeout(ctx, cmd.Timeout)
	defer cancel()
	spare := context.AfterFunc(limited, func() {
		_ = line.CloseWrite() // asks it to end the command
		_ = line.SetDeadline(time.Now().Add(patience))
	})
	var watching sync.WaitGroup
	if j.meter != nil {
		watching.Go(func() { j.meter.watch(limited, stop) })
	}

	var status int
	if err = gob.NewEncoder(line).Encode(c); err == nil || limited.Err() != nil {
		err = gob.NewDecoder(line).Decode(&status)
	}
	interrupted := !spare()
	cancel()
	watching.Wait()
	if err != nil {
		j.kill()
		<-j.ended
	}
	if j.meter != nil {
		if limit := j.meter.afterwards(status); limit != nil {
			stop(limit)
		}
	}
	switch {
	case interrupted:
		return Exit{Status: statusKilled, TimedOut: true}, ctx.Err()
	case err != nil:
		return Exit{Status: statusKilled, Limit: "the end of its sandbox, which the system or the command itself killed"}, nil
	}
	return Exit{Status: status}, nil
}

// repoView is a path by which this process reads the tree as commands see it.
func (j *jail) repoView() string { return fdPath(j.handed[0]) }

func fdPath(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }

func (j *jail) kill() { _ = j.bwrap.Process.Kill() }

func (j *jail) close() {
	j.closed.Do(func() {
		_ = j.control.Close()
		defer time.AfterFunc(patience, j.kill).Stop()
		<-j.ended
		if j.proxy != nil {
			j.proxy.close()
		}
		closeAll(j.handed)
	})
}

// streams are the pipes to and from a command.
type streams struct {
	theirs  [3]*os.File
	ours    []*os.File
	copying sync.WaitGroup
}

func openStreams(cmd Command) (*streams, error) {
	s := &streams{}
	for i, to := range []io.Writer{nil, cmd.Stdout, cmd.Stderr} {
		if i == 2 && sameWriter(cmd.Stdout, cmd.Stderr) {
			s.theirs[2] = s.theirs[1]
			break
		}
		r, w, err := os.Pipe()
		if err != nil {
			closeAll(s.theirs[:])
			s.drain()
			return nil, err
		}
		_ = r.Chmod(0o666) // so that another user can open /dev/stdout
		if i == 0 {
			s.theirs[i], s.ours = r, append(s.ours, w)
			s.copying.Go(func() {
				_, _ = w.Write(cmd.Stdin)
				_ = w.Close()
			})
		} else {
			s.theirs[i], s.ours = w, append(s.ours, r)
			s.copying.Go(func() { _, _ = io.Copy(cmp.Or(to, io.Discard), r) })
		}
	}
	return s, nil
}

// drain waits for the last output. The deadline is for a pipe whose other end
// outlives every process, as one in transit on a socket can.
func (s *streams) drain() {
	for _, file := range s.ours {
		_ = file.SetDeadline(time.Now().Add(10 * time.Second))
	}
	s.copying.Wait()
	closeAll(s.ours)
}
