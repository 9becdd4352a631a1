package deps

import (
	"context"
	"errors"
	"maps"
	"slices"

	"poing/runners/tools"
)

// Provide gets the recipe's tools, once. Install does so too, and goes on with the host's if that fails.
func (in *Installer) Provide(ctx context.Context) error {
	provided, err := in.tools.Get(func() (s state, _ error) {
		s.executor, s.err = tools.Provide(ctx, in.box.Bare(), tools.Needs{Tools: in.Tools})
		if s.err == nil {
			in.host = s.executor
		}
		return s, ctx.Err()
	})
	return errors.Join(err, provided.err)
}

// provideAll adds the services, and returns what could not be had.
func (in *Installer) provideAll(ctx context.Context) error {
	toolsErr := in.Provide(ctx)
	host, err := tools.Provide(ctx, in.host, tools.Needs{Services: in.Services, Env: in.variables()})
	if err == nil {
		in.host = host
	}
	return errors.Join(toolsErr, err)
}

func (in *Installer) variables() (env []string) {
	for _, name := range slices.Sorted(maps.Keys(in.Env)) {
		env = append(env, name+"="+in.Env[name])
	}
	return env
}

func (in *Installer) lookPath(program string) string { return in.host.LookPath(program) }

// ownPython reports whether Python comes from the recipe, and so has none of the host's packages.
func (in *Installer) ownPython() bool {
	return in.lookPath("python3") != in.box.Bare().LookPath("python3")
}
