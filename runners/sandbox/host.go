package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"poing/internal/tree"
)

// hostTimeout ends a command on the host that names no limit of its own.
const hostTimeout = time.Hour

// NewHost returns an Executor that runs commands in dir itself, unconfined,
// with environ as their environment.
func NewHost(dir string, environ []string) Executor {
	return &host{dir: dir, environ: environ}
}

type host struct {
	dir     string
	environ []string
}

func (h *host) Open(ctx context.Context, changes ...tree.Change) (Session, error) {
	if len(changes) > 0 {
		return h.copy(ctx, changes)
	}
	return h.open(ctx)
}

func (h *host) OpenCopy(ctx context.Context) (Session, error) { return h.copy(ctx, nil) }

func (h *host) copy(ctx context.Context, changes []tree.Change) (Session, error) {
	return NewLocal(LocalOptions{Dir: h.dir, Environ: h.environ, Unconfined: true}).Open(ctx, changes...)
}

func (s *hostSession) Written(context.Context) (map[string]tree.File, error) {
	return nil, errors.New("the session runs in place")
}

func (h *host) open(ctx context.Context) (*hostSession, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	root, err := realPath(h.dir)
	if err != nil {
		return nil, err
	}
	parent, err := realPath(os.TempDir())
	if err != nil {
		return nil, err
	}
	temp, err := os.MkdirTemp(parent, "poing-")
	if err != nil {
		return nil, err
	}
	s := &hostSession{root: root, temp: temp, environ: h.environ}
	if err := os.Mkdir(s.Scratch().Path, 0o700); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

type hostSession struct {
	root, temp string
	environ    []string
}

func (s *hostSession) Root() Folder { return folder(s.root, s.root) }

func (s *hostSession) Scratch() Folder {
	dir := filepath.Join(s.temp, "scratch")
	return folder(dir, dir)
}

func (s *hostSession) Close() error { return removeAll(s.temp) }

func (s *hostSession) Run(ctx context.Context, cmd Command) (Exit, error) {
	if err := cmd.check(); err != nil {
		return Exit{}, err
	}
	if cmd.Timeout == 0 {
		cmd.Timeout = hostTimeout
	}
	dir := filepath.Join(s.root, cmd.Dir)
	return supervised(ctx, cmd, dir, slices.Concat(s.environ, []string{"CI=true", "PWD=" + dir}, cmd.Env))
}

// realPath makes path absolute and free of links, which is how tools print it.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
