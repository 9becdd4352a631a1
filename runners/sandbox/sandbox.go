// Package sandbox runs commands on throw-away views of a tree: a Box for code
// from elsewhere, and a Local for a user's own work tree.
package sandbox

import (
	"context"
	"io"
	"io/fs"
	"time"

	"poing/internal/tree"
)

// Executor opens sessions on one tree, which it never writes to. It is safe
// for concurrent use, and its sessions may overlap.
type Executor interface {
	// Open starts a session on a view of the tree plus changes.
	Open(ctx context.Context, changes ...tree.Change) (Session, error)
}

// Session runs commands that see each other's writes, one at a time.
type Session interface {
	// Run runs a command with CI=true and ends every process that it started.
	// A command that fails, is missing (status 127) or hits a limit is an Exit,
	// not an error; an error means that ctx ended or the executor broke.
	Run(ctx context.Context, cmd Command) (Exit, error)
	// Root is the repository's root.
	Root() Folder
	// Scratch is an empty folder outside the tree, for reports.
	Scratch() Folder
	// Written returns the regular files that commands have created, changed or
	// removed since Open, less those that git ignores.
	Written(ctx context.Context) (map[string]tree.File, error)
	Close() error
}

// Folder is a folder that commands can write to.
type Folder struct {
	Path string // absolute, as commands see it
	FS   fs.FS  // as commands left it: regular files only, never through a link that leaves it
}

// Command is one program to run.
type Command struct {
	Args    []string  // Args[0] is looked up in the session's PATH
	Dir     string    // relative to the root
	Env     []string  // KEY=value, added to the session's own
	Stdin   []byte    // nil is closed input
	Stdout  io.Writer // nil discards; may be the same writer as Stderr
	Stderr  io.Writer
	Timeout time.Duration // 0 is the executor's own limit
	// Untrusted says that a model chose the command. Nothing that its session
	// builds is then kept for later ones.
	Untrusted bool
}

// Exit is how a command ended.
type Exit struct {
	Status   int
	TimedOut bool
	Limit    string // the cap that ended it, in words, or ""
}
