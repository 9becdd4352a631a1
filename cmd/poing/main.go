// Command poing turns review comments, issues and failing checks into tested
// commits, as a GitHub App or in a work tree.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"poing/internal/redact"
)

// version is set when a release is linked.
var version = "dev"

// errBroken ends a command that has shown its result, in which something is
// still broken.
var errBroken = errors.New("something is still broken")

func main() { os.Exit(run()) }

func run() int {
	// Only libraries write here. Google's says that it uses GOOGLE_API_KEY when it does not.
	log.SetOutput(io.Discard)
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	root := newRootCommand()
	root.SetArgs(expandFixFlag(root, os.Args[1:]))
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		warn("interrupted")
		return 130
	case errors.Is(err, errBroken):
		return 1
	default:
		warn(redact.FromEnv(os.Environ()).String(err.Error()))
		return 2
	}
}
