package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"poing/internal/tree"
)

// boxSession is a session of a Box. Its folder holds what commands wrote:
// repo and home (an overlay's upper layers, or whole copies), tmp, shm and scratch.
type boxSession struct {
	box         *Box
	environment *Environment
	dir         string
	repo        string // where writes to the tree land
	copied      bool   // repo starts as a copy of the tree
	jail        *jail  // nil when unconfined
	proxy       []string
	trust       *trust   // if the proxy adds logins
	redirect    []string // set if it is unconfined, and another session has the path that installs saw
	origin      origin
	closed      sync.Once

	started error // whether the services did, once tried
	tried   bool
}

// open starts a session on the tree and layers. With rules it has a network.
func (e *Environment) open(ctx context.Context, changes []tree.Change, network *rules) (*boxSession, error) {
	b, layers := e.box, e.layers
	dir, err := os.MkdirTemp(b.dir, "session-")
	if err != nil {
		return nil, err
	}
	s := &boxSession{box: b, environment: e, dir: dir, repo: filepath.Join(dir, "repo"), copied: !b.overlays || b.replacesHidden(layers)}
	if b.sandbox.disabled && b.rootBusy.CompareAndSwap(false, true) {
		s.repo = filepath.Join(b.dir, "repo") // editable installs point here
	}
	err = s.fill(ctx, layers)
	if err == nil && b.sandbox.disabled && filepath.Dir(s.repo) == dir {
		s.redirect, err = writeRedirect(dir, filepath.Join(b.dir, "repo"), s.repo)
	}
	if err == nil && !b.sandbox.disabled {
		s.jail, err = s.startJail(ctx, layers, network)
	}
	if err == nil {
		err = s.apply(layers, changes)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	if network != nil {
		s.proxy = b.proxyEnv()
	}
	return s, nil
}

// apply puts changes in the view, and notes what it then holds.
func (s *boxSession) apply(layers []string, changes []tree.Change) error {
	s.origin = origin{dirs: []string{s.box.tree.Dir}, hidden: s.box.tree.Hide, changes: changes, scratch: filepath.Join(s.dir, "scratch")}
	for _, layer := range slices.Backward(layers) {
		s.origin.dirs = append(s.origin.dirs, filepath.Join(layer, "repo"))
	}
	if s.jail == nil {
		return errors.Join(applyChanges(s.repo, changes), s.origin.mark())
	}
	return errors.Join(s.jail.apply(changes), s.origin.mark())
}

func (s *boxSession) Written(ctx context.Context) (map[string]tree.File, error) {
	if s.jail == nil {
		return s.origin.written(ctx, s, s.repo)
	}
	return s.origin.written(ctx, s, s.jail.repoView())
}

// fill makes the session's folders, and copies into them what is not overlaid.
func (s *boxSession) fill(ctx context.Context, layers []string) error {
	b, user := s.box, s.box.sandbox.user
	err := errors.Join(user.take(s.dir), user.mkdir(s.repo))
	for _, name := range []string{"home", "tmp", "shm", "scratch"} {
		err = errors.Join(err, user.mkdir(filepath.Join(s.dir, name)))
	}
	if err == nil && s.copied {
		err = s.copyVisible(ctx)
	}
	if !b.overlays {
		for _, layer := range layers {
			err = errors.Join(err,
				copyTree(ctx, filepath.Join(layer, "repo"), s.repo, user, nil),
				copyTree(ctx, filepath.Join(layer, "home"), filepath.Join(s.dir, "home"), user, nil))
		}
	}
	if err != nil {
		return fmt.Errorf("copying the tree: %w", err)
	}
	return nil
}

// copyVisible copies the tree, less its hidden paths.
func (s *boxSession) copyVisible(ctx context.Context) error {
	tree := s.box.tree
	err := copyTree(ctx, tree.Dir, s.repo, s.box.sandbox.user, func(source, _ string) (bool, error) {
		return slices.Contains(tree.Hide, source[len(tree.Dir)+1:]), nil
	})
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(s.repo)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range tree.Hide { // only folders were passed over
		err = errors.Join(err, root.RemoveAll(path))
	}
	return err
}

func (s *boxSession) Root() Folder {
	if s.jail == nil {
		return folder(s.repo, s.repo)
	}
	return folder(innerRoot, s.jail.repoView())
}

func (s *boxSession) Scratch() Folder {
	dir := filepath.Join(s.dir, "scratch")
	if s.jail == nil {
		return folder(dir, dir)
	}
	return folder(innerScratch, dir)
}

func (s *boxSession) Run(ctx context.Context, cmd Command) (Exit, error) {
	if err := cmd.check(); err != nil {
		return Exit{}, err
	}
	if !s.tried {
		s.tried, s.started = true, s.startServices(ctx)
	}
	if s.started != nil {
		return Exit{}, s.started
	}
	return s.run(ctx, cmd)
}

func (s *boxSession) run(ctx context.Context, cmd Command) (Exit, error) {
	limits := s.box.sandbox.limits
	if cmd.Timeout == 0 {
		cmd.Timeout = limits.Time
	}
	capped, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd.Stdout, cmd.Stderr = capOutput(cmd.Stdout, cmd.Stderr, limits.Output, stop)

	dir := filepath.Join(s.Root().Path, cmd.Dir)
	var exit Exit
	var err error
	if s.jail == nil {
		exit, err = supervised(capped, cmd, dir, s.environ(cmd, dir))
	} else {
		exit, err = s.jail.run(capped, stop, cmd, dir, s.environ(cmd, dir))
	}
	if ctx.Err() != nil {
		return Exit{}, ctx.Err()
	}
	if errors.Is(context.Cause(capped), errFullDisk) {
		return Exit{}, errFullDisk
	}
	if limit, ok := errors.AsType[limitError](context.Cause(capped)); ok {
		return Exit{Status: statusKilled, Limit: string(limit)}, nil
	}
	return exit, err
}

func (s *boxSession) environ(cmd Command, dir string) []string {
	temp := "/tmp"
	if s.jail == nil {
		temp = filepath.Join(s.dir, "tmp")
	}
	env := slices.Concat([]string{
		"PATH=" + s.environment.Path(), "HOME=" + s.box.Home(), "XDG_CACHE_HOME=" + s.box.Cache(), "TMPDIR=" + temp, "PWD=" + dir,
		"USER=poing", "LOGNAME=poing", "LANG=C.UTF-8", "CI=true",
		// .NET would map a file of terabytes, which the disk cap forbids.
		"DOTNET_EnableWriteXorExecute=0",
	}, s.box.sandbox.tools.env, s.environment.vars, s.proxy)
	if s.environment.env != nil {
		env = append(env, s.environment.env(s.Root().Path, filepath.Clean(cmd.Dir))...)
	}
	env = slices.Concat(env, s.redirect, cmd.Env)
	switch {
	case s.trust != nil:
		return trusting(env)
	case s.redirect != nil:
		return withRedirect(env, s.dir)
	}
	return env
}

// Close returns at once. Unmounting an overlay flushes its whole disk, and
// removing files takes time, so both happen behind the caller's back.
func (s *boxSession) Close() (err error) {
	s.closed.Do(func() {
		if filepath.Dir(s.repo) != s.dir {
			if err = os.Rename(s.repo, filepath.Join(s.dir, "repo")); errors.Is(err, os.ErrNotExist) {
				err = nil
			}
			s.box.rootBusy.Store(err != nil)
		}
		s.box.cleanup.Go(func() {
			s.stop()
			_ = removeAll(s.dir) // Box.Close tries again, and reports
		})
	})
	return err
}

// stop ends the jail, after which nothing changes the session's folders.
func (s *boxSession) stop() {
	if s.jail != nil {
		s.jail.close()
	}
}

// errFullDisk is no result of a command: another run may have taken the space.
var errFullDisk = fmt.Errorf("the sandbox's disk is nearly full: %w", syscall.ENOSPC)

// limitError names the cap that a command hit.
type limitError string

func (e limitError) Error() string { return string(e) }

func sizeLimit(what string, bytes int64) limitError {
	if bytes%(1<<30) == 0 {
		return limitError(fmt.Sprintf("the %s limit of %d GiB", what, bytes>>30))
	}
	return limitError(fmt.Sprintf("the %s limit of %d MiB", what, bytes>>20))
}

// capOutput wraps both streams so that together they pass on at most limit
// bytes and then call stop. The same writer twice stays the same writer.
func capOutput(stdout, stderr io.Writer, limit int64, stop func(error)) (io.Writer, io.Writer) {
	total := new(atomic.Int64)
	first := &cappedWriter{stdout, total, limit, stop}
	if sameWriter(stdout, stderr) {
		return first, first
	}
	return first, &cappedWriter{stderr, total, limit, stop}
}

func sameWriter(a, b io.Writer) (same bool) {
	defer func() { _ = recover() }() // not every writer can be compared
	return a == b
}

type cappedWriter struct {
	to    io.Writer
	total *atomic.Int64
	limit int64
	stop  func(error)
}

// Write never fails, so that a command is never left blocked on a full pipe.
func (w *cappedWriter) Write(p []byte) (int, error) {
	size := int64(len(p))
	if over := w.total.Add(size) - w.limit; over > 0 {
		w.stop(sizeLimit("output", w.limit))
		p = p[:max(size-over, 0)]
	}
	if w.to != nil && len(p) > 0 {
		_, _ = w.to.Write(p)
	}
	return int(size), nil
}
