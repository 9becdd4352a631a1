package fixer

import (
	"context"
	"slices"

	"poing/internal/tree"

	"poing/fixer/patch"
	"poing/internal/brief"
)

// complete adds to a draft what tools make of it: new lock files and the
// formatter's output.
func (r *run) complete(ctx context.Context, v *verdict) error {
	if err := r.updateDependencies(ctx, v); err != nil || len(v.Refusals) > 0 {
		return err
	}
	if err := r.site.Workspace.Apply(v.set.Changes()); err != nil {
		return err
	}
	formatted, err := r.suite.Format(ctx, r.site.Executor, v.set.Changes())
	v.adopt(formatted)
	return err
}

func (r *run) updateDependencies(ctx context.Context, v *verdict) error {
	if r.site.Installer == nil {
		return nil
	}
	manifests := r.manifestEdits(v.draft)
	if patch.Diff(manifests) == r.installed {
		return nil
	}
	// The install has a network, so it must not see any code that the model wrote.
	if err := r.site.Workspace.Apply(manifests); err != nil {
		return err
	}
	end := r.begin(Event{Phase: Installing, Text: "installing the changed dependencies"})
	r.installed = "unknown" // an install that fails leaves neither state
	locks, err := r.site.Installer.Update(ctx, tree.Paths(manifests))
	if err != nil {
		end(Event{Text: "the changed dependencies could not be installed", Detail: err.Error()})
		v.Refusals = append(v.Refusals, "The changed dependencies could not be installed: "+brief.Ends(r.redact(err.Error()), 1500))
		return ctx.Err()
	}
	end(Event{Text: "dependencies are ready"})
	v.adopt(locks)
	for path := range locks {
		r.locks[path] = true
	}
	r.installed = patch.Diff(r.manifestEdits(v.draft))
	return nil
}

func (r *run) manifestEdits(d draft) []patch.Change {
	return slices.DeleteFunc(d.set.Changes(), func(c patch.Change) bool { return !r.site.Installer.IsManifest(c.Path) })
}

// adopt takes in files that a tool wrote, except those that may not be touched,
// such as a lock file that the repository ignores.
func (d *draft) adopt(files map[string][]byte) {
	for path, content := range files {
		if set, err := d.set.With(path, content); err == nil {
			d.set = set
		}
	}
}
