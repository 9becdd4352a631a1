package sandbox

import (
	"context"
	"errors"
	"os"

	"poing/internal/tree"
)

var errNeedsLinux = errors.New("the sandbox needs Linux: run Poing in its container or in a virtual machine. " + lastResort)

// jail does not exist on macOS, where New succeeds only with Options.Disabled.
type jail struct{}

func findBubblewrap(variables) (string, error) { return "", errNeedsLinux }

func mapOwner(string, owner) (*os.File, error) { return nil, errNeedsLinux }

func chooseLauncher(context.Context, variables, string) (*launcher, error) {
	return nil, errors.New("bubblewrap needs Linux")
}

func (*localSession) openJail(context.Context, launcher) error { return errNeedsLinux }

func (*boxSession) startJail(context.Context, []string, *rules) (*jail, error) {
	return nil, errNeedsLinux
}

func (*jail) run(context.Context, func(error), Command, string, []string) (Exit, error) {
	return Exit{}, errNeedsLinux
}

func (*jail) apply([]tree.Change) error { return errNeedsLinux }

func (*jail) call(context.Context, func(error), Command, call) (Exit, error) {
	return Exit{}, errNeedsLinux
}

func (*jail) repoView() string { return "" }

func (*jail) close() {}
