package deps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"poing/internal/lazy"
	"poing/internal/tree"
)

// manifests are the files that hold only data about dependencies.
var manifests = slices.Concat(nodeLocks, pythonLocks, []string{
	"go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt", "package.json", "pnpm-workspace.yaml", "pyproject.toml", "setup.cfg", "Pipfile",
	"constraints.txt", "tox.ini", "Cargo.toml", "Cargo.lock", "pom.xml", "packages.lock.json", "Gemfile.lock", "composer.json", "composer.lock",
	"libs.versions.toml", "gradle.lockfile",
})

// The lines of manifests that are programs, in which only a dependency is named.
var (
	gemLine    = lazy.Regexp(`^(?:gem|\w+\.add_\w*dependency)[ (](?:\s*["'][\w .<>=~!/-]+["']\s*,?)+(?:\s*require: false)?\)?$`)
	gradleLine = lazy.Regexp(`^(?:api|\w*[iI]mplementation|\w+Only|annotationProcessor)[ (](?:platform\()?["'][\w.:+-]+["']\)*$`)
	setupLine  = lazy.Regexp(`^(?:\w+_requires?\s*=\s*\[)?(?:\s*["'][\w .,<>=~!*\[\]-]+["']\s*,?)*\]?,?$`)
)

// dependencyLine returns the form of those lines, or nil if file is no such program.
func dependencyLine(file string) *regexp.Regexp {
	switch name := path.Base(file); {
	case name == "Gemfile", path.Ext(name) == ".gemspec":
		return gemLine()
	case isGradleBuild(name):
		return gradleLine()
	case name == "setup.py":
		return setupLine()
	}
	return nil
}

// isManifestEdit reports whether an install that has a network may see a change.
func isManifestEdit(c tree.Change) bool {
	if form := dependencyLine(c.Path); form != nil {
		return !changesLines(c, func(line string) bool { return !form.MatchString(line) })
	}
	name := path.Base(c.Path)
	return slices.Contains(manifests, name) || isRequirements(c.Path) || isDotnetProject(name) || isDotnetSettings(name)
}

// changesLines reports whether a change touches the lines of one kind.
func changesLines(c tree.Change, kind func(line string) bool) bool {
	lines := func(f tree.File) []string {
		return slices.DeleteFunc(strings.Split(string(f.Content), "\n"), func(line string) bool {
			line = strings.TrimSpace(line)
			return line == "" || !kind(line)
		})
	}
	return !slices.Equal(lines(c.Before), lines(c.After))
}

// outdatedBy reports whether a change would alter a project's install, but may not be seen by an update.
func (p *project) outdatedBy(c tree.Change) bool {
	if p.outdates != nil && p.outdates(c) {
		return true
	}
	// The rest of a program or of CMake's lists is run by the checks, or by the project's own build.
	form := dependencyLine(c.Path)
	return p.reads(c.Path) && !isManifestEdit(c) && !isCMake(c.Path) && (form == nil || changesLines(c, form.MatchString))
}

// noteOutdated adds a caveat for each such change.
func (s state) noteOutdated(projects []*project, changes []tree.Change) state {
	for _, c := range changes {
		if slices.ContainsFunc(projects, func(p *project) bool { return p.outdatedBy(c) }) {
			s = s.withCaveat("The dependencies were not installed anew for the edit to %s, so the tests may not show what it does.", c.Path)
		}
	}
	return s
}

// bearsOnUpdate is also true of a patch, which a bump often renews. Only the offline build sees that.
func bearsOnUpdate(c tree.Change) bool { return isManifestEdit(c) || isPatch(c.Path) }

// updated installs again, with scripts off, in a view that holds only the edits to manifests.
func (in *Installer) updated(ctx context.Context, base state, changes []tree.Change) (state, error) {
	edits := only(changes, bearsOnUpdate)
	if !slices.ContainsFunc(edits, isManifestEdit) {
		return state{executor: base.executor, projects: base.projects}, nil
	}
	s, err := in.updates.get(edits, func() (state, error) { return in.update(ctx, base, edits) })
	if len(s.locks) > 0 { // the same edits come back with their locks
		_, _ = in.updates.get(in.withLocks(edits, s.locks), func() (state, error) {
			return state{executor: s.executor, projects: s.projects, caveats: s.caveats}, nil
		})
	}
	return s, err
}

func (in *Installer) update(ctx context.Context, base state, changes []tree.Change) (state, error) {
	edits := only(changes, isManifestEdit)
	repo, err := in.survey(tree.With(in.tree, edits))
	if err != nil {
		return state{}, err
	}
	s := state{executor: base.executor, projects: repo.projects(), locks: map[string][]byte{}}
	var edited []*project
	for i, p := range s.projects {
		if j := slices.IndexFunc(base.projects, p.sameAs); j >= 0 {
			p.before = base.projects[j]
		}
		switch {
		case slices.ContainsFunc(tree.Paths(edits), func(file string) bool { return p.reads(file) || p.before != nil && p.before.reads(file) }):
			if p.update != nil {
				edited = append(edited, p)
			}
		case p.before != nil:
			s.projects[i] = p.before
		}
	}
	if len(edited) == 0 {
		return s, nil
	}
	step := in.step(s.projects, func(sh shell) error {
		if err := sh.each(edited, func(p *project) action { return p.prepare }); err != nil {
			return err
		}
		if err := sh.each(edited, func(p *project) action { return p.update }); err != nil {
			return err
		}
		return in.collectLocks(repo, sh.session.Root().FS, edited, s.locks)
	})
	step.Registries = in.knownHosts(edited)
	if s.executor, err = base.executor.Derive(ctx, edits, step); err == nil {
		repo.noteRefused(s.executor.Refused(), edits)
	}
	if err == nil && slices.ContainsFunc(edited, func(p *project) bool { return p.build != nil }) {
		s.executor, err = s.executor.Derive(ctx, in.withLocks(changes, s.locks), in.offlineStep(s.projects, func(sh shell) error {
			return sh.each(edited, func(p *project) action { return p.build })
		}))
	}
	if err != nil {
		return state{}, fmt.Errorf("installing the changed dependencies: %w", err)
	}
	s.executor, s.caveats = s.executor.WithEnv(in.checksEnv(s.projects)), repo.caveats
	return s, nil
}

// collectLocks adds the changed lock files that the repository keeps.
func (in *Installer) collectLocks(before *repository, after fs.FS, projects []*project, locks map[string][]byte) error {
	for _, p := range projects {
		for _, name := range p.locks {
			file := path.Join(p.dir, name)
			if !before.has(file) && name != "go.sum" { // Go cannot build without that one
				continue
			}
			if p.offLock { // what it now says is not true of the manifest
				if old, _ := in.tree.ReadFile(file); p.before == nil || !slices.Equal(p.requires, p.before.requires) || !bytes.Equal(old, before.read(file)) {
					before.caveat("%s was neither tested nor brought in step with the change, since the registry lacks some of what it names.", file)
				}
				continue
			}
			content, err := fs.ReadFile(after, file)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return err
			}
			old := before.read(file)
			if content, err = in.operator.withoutMirrors(old, content); err != nil {
				return &Error{Command: "the update of " + file, Ending: "was dropped", Output: err.Error()}
			}
			if !bytes.Equal(old, content) {
				locks[file] = content
			}
		}
	}
	return nil
}

// vendored adds to the locks the copies of dependencies that the repository
// keeps. Which are needed depends on the sources, so it has no network.
func (in *Installer) vendored(ctx context.Context, s state, changes []tree.Change) (state, error) {
	behind := slices.DeleteFunc(slices.Clone(s.projects), func(p *project) bool { return p.vendor == nil || !slices.ContainsFunc(tree.Paths(changes), p.reads) })
	if len(behind) == 0 {
		return s, nil
	}
	return in.vendors.get(changes, func() (state, error) {
		session, err := s.executor.Open(ctx, in.withLocks(changes, s.locks)...)
		if err != nil {
			return state{}, err
		}
		defer session.Close()
		if err := plainShell(ctx, session).each(behind, func(p *project) action { return p.vendor }); err != nil {
			return state{}, fmt.Errorf("copying the changed dependencies into vendor: %w", err)
		}
		written, err := session.Written(ctx)
		s.locks = maps.Collect(maps.All(s.locks))
		for name, file := range written {
			if s.locks[name] = nil; file.Exists {
				s.locks[name] = append([]byte{}, file.Content...)
			}
		}
		return s, err
	})
}
