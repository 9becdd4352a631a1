package sandbox

import (
	"context"
	"slices"
	"strings"

	"poing/internal/tree"
)

// Environment is an Executor on a Box's tree with one set of tools, services
// and dependencies. It never changes: its methods return new ones, which all
// last until the Box is closed.
type Environment struct {
	box      *Box
	layers   []string // lowest first
	reached  []string // the addresses that its install connected to
	refused  []string // those that its last derived step was kept from
	env      Env
	tools    []Toolset
	vars     variables // what its tools and services need
	services []Service
}

// Env gives what is added to the environment of a command that runs in dir,
// where root is the session's Root().Path.
type Env = func(root, dir string) []string

// Bare returns the Environment that has only the host's toolchains.
func (b *Box) Bare() *Environment { return &Environment{box: b} }

// Open starts a session with no network.
func (e *Environment) Open(ctx context.Context, changes ...tree.Change) (Session, error) {
	s, err := e.open(ctx, changes, nil)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// WithEnv returns e with env in place of its own. Install steps do not get it.
func (e *Environment) WithEnv(env Env) *Environment {
	next := *e
	next.env = env
	return &next
}

func (e *Environment) withLayers(layers ...string) *Environment {
	next := *e
	next.layers = layers
	return &next
}

// Path is the commands' PATH.
func (e *Environment) Path() string {
	var dirs []string
	for _, set := range e.tools {
		dirs = append(dirs, set.Path+"/bin")
	}
	return strings.Join(append(dirs, e.box.sandbox.tools.path), ":")
}

// LookPath returns the file on the host that a program's name stands for, or "".
func (e *Environment) LookPath(program string) string {
	for _, set := range e.tools {
		if file := set.lookPath(program); file != "" {
			return file
		}
	}
	return lookPath(e.box.sandbox.tools.path, program)
}

// Getenv reads the variables that the tools and services set.
func (e *Environment) Getenv(name string) string { return e.vars.get(name) }

// WithVariables returns e with more variables, each as KEY=value, for all commands and steps.
func (e *Environment) WithVariables(vars ...string) *Environment {
	next := *e
	next.vars = slices.Concat(e.vars, vars)
	return &next
}

// Refused lists the addresses that the step which e was derived by was kept from.
func (e *Environment) Refused() []string { return e.refused }

// Box is the Box that e belongs to.
func (e *Environment) Box() *Box { return e.box }
