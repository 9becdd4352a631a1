package sandbox

import (
	"context"
	"time"

	"poing/internal/redact"
	"poing/internal/tree"
)

// localTimeout ends a command in a local view that names no limit of its own.
const localTimeout = time.Hour

// LocalOptions describe a user's work tree and surroundings.
type LocalOptions struct {
	Dir     string
	Environ []string
	// PassEnv names the variables that commands get though they look secret.
	PassEnv []string
	// CacheDir keeps build caches and copies from one run to the next. With
	// none, nothing outlasts a session.
	CacheDir string
}

// Local is an Executor on a user's own work tree.
type Local struct{ options LocalOptions }

// NewLocal returns a Local, which does nothing until it is used. The caller closes it.
func NewLocal(options LocalOptions) *Local { return &Local{options: options} }

// Confined reports whether commands are kept from changing anything outside their view.
func (l *Local) Confined(context.Context) bool { return false }

// Close waits for the clean-up of its sessions, which must have been closed.
func (l *Local) Close() error { return nil }

// OpenCopy is Open.
func (l *Local) OpenCopy(ctx context.Context) (Session, error) { return l.Open(ctx) }

// Open starts a session.
func (l *Local) Open(ctx context.Context, changes ...tree.Change) (Session, error) {
	return (&host{dir: l.options.Dir, environ: redact.Environ(l.options.Environ)}).copy(ctx, changes)
}
