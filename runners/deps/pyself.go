package deps

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"poing/internal/tree"
)

// An editable install follows a project's sources, but not its metadata, such as its entry points.

// ownMetadata is the part of pyproject.toml that an editable install writes down. Its values are only compared.
type ownMetadata struct {
	Project struct {
		Name, Version string
		Scripts       any
		GUIScripts    any `toml:"gui-scripts"`
		EntryPoints   any `toml:"entry-points"`
	}
	Tool struct {
		Poetry     struct{ Name, Version, Scripts, Plugins, Packages any }
		Hatch      struct{ Build any }
		Setuptools any
	}
}

// changesMetadata reports whether a change may alter what a project's own install wrote.
func changesMetadata(c tree.Change) bool {
	switch path.Base(c.Path) {
	case "setup.py":
		return !isManifestEdit(c)
	case "setup.cfg":
		read := func(f tree.File) string {
			text := string(f.Content)
			return fmt.Sprint(iniSection(text, "options.entry_points").KeysHash(), iniValue(text, "metadata", "name"), iniValue(text, "metadata", "version"),
				iniValue(text, "options", "packages"), iniValue(text, "options", "package_dir"), iniValue(text, "options", "py_modules"))
		}
		return read(c.Before) != read(c.After)
	case "pyproject.toml":
		var before, after ownMetadata
		_, _ = toml.Unmarshal(c.Before.Content, &before), toml.Unmarshal(c.After.Content, &after) // the update names what is wrong with it
		return !reflect.DeepEqual(before, after)
	}
	return false
}

// reinstalled installs the tree's own Python packages again, if changes touch their metadata.
func (in *Installer) reinstalled(ctx context.Context, base, s state, changes []tree.Change) (state, error) {
	edits := only(changes, changesMetadata)
	if len(edits) == 0 {
		return s, nil
	}
	changes = in.withLocks(changes, s.locks)
	made, err := in.reinstalls.get(changes, func() (state, error) {
		repo, err := in.survey(tree.With(in.tree, changes))
		if err != nil {
			return state{}, err
		}
		made := s
		for _, p := range s.projects {
			var dirs []string // several in a workspace
			for _, c := range edits {
				if dir := path.Dir(c.Path); p.python != nil && p.reads(c.Path) && c.After.Exists && !slices.Contains(dirs, dir) {
					dirs = append(dirs, dir)
				}
			}
			if dirs == nil {
				continue
			}
			if made, err = p.python.reinstall(ctx, repo, base, made, dirs, changes); err != nil {
				return state{}, fmt.Errorf("installing the changed project: %w", err)
			}
		}
		made.caveats = slices.Concat(s.caveats, repo.caveats)
		return made, nil
	})
	made.locks = s.locks
	return made, err
}

// isEditable succeeds if an environment has a package of the tree's. An application may be none.
const isEditable = `cd "$1"/lib/*/site-packages && { grep -qs '"editable": *true' *.dist-info/direct_url.json || ls *.egg-link; }`

// reinstall installs the packages in dirs with no network. What builds them is fetched only now, so that a
// first install does not wait for it, and on the untouched tree, where no changed code can run.
func (p *python) reinstall(ctx context.Context, repo *repository, base, s state, dirs []string, changes []tree.Change) (state, error) {
	var requires, targets []string
	for _, dir := range dirs {
		var manifest pyproject
		_ = toml.Unmarshal(repo.read(dir, "pyproject.toml"), &manifest) // pip names what is wrong with it
		// To fetch from an address or a path is to build.
		requires = append(requires, slices.DeleteFunc(manifest.buildRequires(), func(name string) bool { return strings.ContainsAny(name, "@/") })...)
		targets = append(targets, "-e", relative(p.dir, dir+"/"))
	}
	var editable bool
	var archive []byte
	fetch := repo.step(base.projects, func(sh shell) error {
		if editable = sh.run("sh", "-c", isEditable, "sh", p.venv) == nil; editable {
			p.fetchWheels(sh.with("PIP_ONLY_BINARY=:all:"), requires)
			archive, _ = sh.output("tar", "-cC", p.wheels(), ".") // without them the build says what it lacks
		}
		return nil
	})
	fetch.Registries = repo.knownHosts([]*project{p.project})
	if _, err := base.executor.Derive(ctx, nil, fetch); err != nil || !editable {
		return s, err
	}
	made, err := s.executor.Derive(ctx, changes, repo.offlineStep(s.projects, repo.orCaveat("a new install of the Python project's metadata", func(sh shell) error {
		sh.dir = p.dir
		_ = sh.exec(archive, nil, []string{"sh", "-c", `mkdir -p "$1" && tar -xC "$1"`, "sh", p.wheels()})
		return p.versioned(func(sh shell) error {
			return p.installSelf(sh.with("PIP_FIND_LINKS="+p.wheels()), append([]string{"--no-deps"}, targets...)...)
		})(sh)
	})))
	if err == nil {
		s.executor = made.WithEnv(repo.checksEnv(s.projects))
	}
	return s, err
}
