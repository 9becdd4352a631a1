// Package deps installs a repository's dependencies in the sandbox, so that
// its checks can run with no network.
package deps

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"poing/internal/tree"
	"poing/runners/sandbox"
)

// format is part of every cache key. Raise it when installs change.
const format = 1

// Tree is a repository's files.
type Tree = tree.Tree

// Installer provides the dependencies of a tree to a Box on that tree.
type Installer struct {
	tree     Tree
	box      *sandbox.Box
	setup    string
	operator operator
	projects []*project // as they were before any edit
}

// New returns an Installer. A setupCommand replaces the detected installs.
func New(tree Tree, box *sandbox.Box, setupCommand string) *Installer {
	return &Installer{tree: tree, box: box, setup: strings.TrimSpace(setupCommand)}
}

// Install runs before any edit. After an error, the projects that did install
// can still be checked. A project whose toolchain is missing is passed over:
// its checks say so.
func (in *Installer) Install(ctx context.Context) error {
	in.operator = readOperator(in.box.Getenv)
	repo, err := in.survey()
	if err != nil {
		return err
	}
	in.projects = repo.projects()
	in.offer(in.projects)
	if in.setup == "" && !slices.ContainsFunc(in.projects, (*project).hasWork) {
		return nil
	}
	step := in.step(in.projects, func(sh shell) error {
		errs := []error{sh.each(in.projects, func(p *project) action { return p.prepare })}
		if in.setup != "" {
			errs = append(errs, sh.run("sh", "-c", in.setup))
		} else {
			errs = append(errs, sh.each(in.projects, func(p *project) action { return p.install }))
		}
		if in.box.Confined() { // otherwise checks warm the caches themselves
			errs = append(errs, sh.each(in.projects, func(p *project) action { return p.warm }))
		}
		return errors.Join(errs...)
	})
	step.Key, step.Reusable = in.key(repo), in.onlyDependencies
	if err := in.box.Install(ctx, step); err != nil {
		return fmt.Errorf("installing dependencies: %w", err)
	}
	return nil
}

// IsManifest reports whether editing file can change the dependencies.
func (in *Installer) IsManifest(file string) bool {
	names := []string{"go.mod", "package.json", "pnpm-workspace.yaml", "pyproject.toml", "setup.cfg", "Pipfile", "Cargo.toml", "pom.xml"}
	return slices.Contains(names, path.Base(file)) || isRequirements(file) || isDotnetProject(file) || isDotnetSettings(file)
}

// Update installs again, with scripts off, while only the edits to manifests
// are applied. It returns the lock files that changed, by path; go.mod counts
// as one. Each call starts from what Install left, so none undoes them all.
func (in *Installer) Update(ctx context.Context, manifests []string) (map[string][]byte, error) {
	repo, err := in.survey()
	if err != nil {
		return nil, err
	}
	projects := repo.projects()
	var edited []*project
	for i, p := range projects {
		if j := slices.IndexFunc(in.projects, p.sameAs); j >= 0 {
			p.before = in.projects[j]
		}
		switch {
		case p.update != nil && slices.ContainsFunc(manifests, p.reads):
			edited = append(edited, p)
		case p.before != nil:
			projects[i] = p.before
		}
	}
	if len(edited) == 0 {
		in.offer(in.projects)
		return nil, in.box.Amend(ctx, sandbox.Install{})
	}
	locks := map[string][]byte{}
	err = in.box.Amend(ctx, in.step(projects, func(sh shell) error {
		if err := sh.each(edited, func(p *project) action { return p.prepare }); err != nil {
			return err
		}
		if err := sh.each(edited, func(p *project) action { return p.update }); err != nil {
			return err
		}
		return in.collectLocks(sh.session.Root().FS, edited, locks)
	}))
	if err != nil {
		in.offer(in.projects)
		return nil, fmt.Errorf("installing the changed dependencies: %w", err)
	}
	in.offer(projects)
	return locks, nil
}

// collectLocks adds the changed lock files that the repository keeps.
func (in *Installer) collectLocks(after fs.FS, projects []*project, locks map[string][]byte) error {
	for _, p := range projects {
		for _, name := range p.locks {
			file := path.Join(p.dir, name)
			old, err := in.tree.ReadFile(file)
			if err != nil && name != "go.sum" { // Go cannot build without that one
				continue
			}
			content, err := fs.ReadFile(after, file)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return err
			}
			if content, err = in.operator.withoutMirrors(old, content); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
			if !bytes.Equal(old, content) {
				locks[file] = content
			}
		}
	}
	return nil
}

// step wraps work in what every install needs before and after.
func (in *Installer) step(projects []*project, work action) sandbox.Install {
	return sandbox.Install{Mirrors: in.operator.mirrors, Run: func(ctx context.Context, s sandbox.Session) error {
		sh := shell{ctx: ctx, session: s, dir: ".", env: func(dir string) []string {
			return slices.Concat(in.environ(projects, s.Root().Path, dir), in.onlineEnv())
		}}
		settings := path.Join(in.box.Home(), ".m2", "settings.xml")
		err := errors.Join(
			sh.write(path.Join(in.cargoHome(), "config.toml"), in.operator.cargoConfig),
			sh.write(settings, in.operator.mavenSettings(true, in.box.Confined())))
		if err != nil {
			return err
		}
		err = work(sh)
		if in.box.Confined() { // downloads that have been unpacked elsewhere
			cache := in.box.Cache()
			sh.try("rm", "-rf", cache+"/npm", cache+"/yarn", cache+"/pip", cache+"/uv", cache+"/pypoetry")
		}
		if last := sh.write(settings, in.operator.mavenSettings(false, false)); err == nil {
			err = last
		}
		return err
	}}
}

// key stands for everything that an install reads.
func (in *Installer) key(repo *repository) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d %q %q\n", format, in.setup, in.operator)
	var inputs []string
	if in.setup != "" {
		inputs = append([]string{"Makefile", "justfile"}, strings.Fields(in.setup)...)
	}
	for _, p := range in.projects {
		inputs = append(inputs, p.inputs...)
		if info, err := os.Stat(in.box.LookPath(p.tool)); err == nil {
			fmt.Fprintf(hash, "%q %q %d %d\n", p.dir, p.tool, info.Size(), info.ModTime().Unix())
		}
	}
	for _, file := range inputs {
		fmt.Fprintf(hash, "%q %x\n", file, sha256.Sum256(repo.read(path.Clean(file))))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// onlyDependencies reports whether an install added nothing that it may have
// built from the repository's sources, which another commit must not be tested with.
func (in *Installer) onlyDependencies(added fs.FS) bool {
	folders := []string{"node_modules", "obj", "vendor", "deps", "third_party", "venv", "__pycache__"}
	if in.setup == "" { // a detected install leaves nothing of the repository's own in it
		folders = append(folders, "target")
	}
	files := append([]string{"go.sum", "go.work.sum", "Cargo.lock", "uv.lock", "poetry.lock", "Pipfile.lock", "_version.py", "version.py"}, nodeLocks...)
	return fs.WalkDir(added, ".", func(file string, entry fs.DirEntry, err error) error {
		name := path.Base(file)
		switch {
		case err != nil, file == ".":
			return err
		case entry.IsDir() && (name[0] == '.' || path.Ext(name) == ".egg-info" || slices.Contains(folders, name)):
			return fs.SkipDir
		case entry.IsDir(), name[0] == '.', slices.Contains(files, name):
			return nil
		}
		return fs.ErrExist
	}) == nil
}
