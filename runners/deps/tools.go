package deps

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"poing/runners/tools"
)

// Provide gets the recipe's tools, once. Install does so too, and goes on with the host's if that fails.
func (in *Installer) Provide(ctx context.Context) error {
	provided, err := in.provided(ctx)
	return errors.Join(err, provided.err)
}

func (in *Installer) provided(ctx context.Context) (state, error) {
	return in.tools.Get(func() (state, error) {
		with, err := tools.Provide(ctx, in.box.Bare(), tools.Needs{Tools: in.Tools})
		return state{executor: cmp.Or(with, in.box.Bare()), err: err}, ctx.Err()
	})
}

// provideAll sets the host up with the tools and the services, and returns what could not be had.
func (in *Installer) provideAll(ctx context.Context) error {
	provided, err := in.provided(ctx)
	if err != nil {
		return err
	}
	with, err := tools.Provide(ctx, provided.executor, tools.Needs{Services: in.Services, Env: in.variables()})
	in.host = cmp.Or(with, provided.executor)
	return errors.Join(provided.err, err)
}

func (in *Installer) variables() (env []string) {
	for _, name := range slices.Sorted(maps.Keys(in.Env)) {
		env = append(env, name+"="+in.Env[name])
	}
	return env
}

func (in *Installer) lookPath(program string) string { return in.host.LookPath(program) }

// brings reports whether a program comes from the recipe's tools, and not from the host.
func (in *Installer) brings(program string) bool {
	return in.lookPath(program) != in.box.Bare().LookPath(program)
}
