// Package sandbox runs commands on a tree: confined by bubblewrap, or on the
// host for a user's own work tree.
package sandbox

import (
	"context"
	"io"
	"io/fs"
	"time"
)

// Executor opens sessions on one tree. The tree's files must not be changed
// from outside while a session is open.
type Executor interface {
	// Open starts a session on the tree as it is now. Only the host executor
	// lets its commands write to the tree itself.
	Open(ctx context.Context) (Session, error)
	// OpenCopy is like Open, but what commands write never reaches the tree.
	OpenCopy(ctx context.Context) (Session, error)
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
}

// Exit is how a command ended.
type Exit struct {
	Status   int
	TimedOut bool
	Limit    string // the cap that ended it, in words, or ""
}
