// Package deps installs a repository's dependencies in the sandbox, so that
// its checks can run with no network.
package deps

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"poing/internal/lazy"
	"poing/internal/tree"
	"poing/runners/recipe/workflow"
	"poing/runners/sandbox"
)

// format is part of every cache key. Raise it when installs change.
const format = 7

// Tree is a repository's files.
type Tree = tree.Tree

// Options are the parts of a recipe that an install follows.
type Options struct {
	Tools, Services []string
	Setup           string // replaces the detected installs
	Env             map[string]string
	Linters         []Linter
	// Lines are the commands of CI's test job, which name the extras and groups that tests need.
	Lines []workflow.Command
	// Checked are the folders that have checks. If it is set, side projects elsewhere are not installed.
	Checked []string
	Go      GoChecks
	// Unlocked lets an install that fails do without its lock file, and without development dependencies that the registry lacks.
	Unlocked bool
	// Builds makes each Node project's build script a part of its install, to be run again for each change.
	Builds bool
}

// Installer provides each tree that is tested in a Box with its dependencies.
type Installer struct {
	Options
	// Default is the default branch, or nil. A merge may bring dependencies from the hosts that it names.
	Default Tree

	tree     Tree
	box      *sandbox.Box
	operator operator
	host     *sandbox.Environment // the tools and services, with nothing installed

	tools, base                               lazy.Value[state]
	updates, vendors, generations, reinstalls memo
	caveats                                   sync.Map // of each tree that For has seen, by the digest of its changes
}

// Installer returns an Installer for tree, which box is attached to.
func (o Options) Installer(tree Tree, box *sandbox.Box) *Installer {
	o.Setup = strings.TrimSpace(o.Setup)
	return &Installer{Options: o, tree: tree, box: box, operator: readOperator(box.Getenv), host: box.Bare()}
}

// Install installs the untouched tree's dependencies, once. After an [*Error],
// the projects that did install can still be checked. A project whose toolchain
// is missing is passed over: its checks say so.
func (in *Installer) Install(ctx context.Context) error {
	base, err := in.installed(ctx)
	return errors.Join(err, base.err)
}

func (in *Installer) installed(ctx context.Context) (state, error) {
	return in.base.Get(func() (state, error) {
		lacking := in.provideAll(ctx)
		if ctx.Err() != nil {
			return state{}, ctx.Err()
		}
		s, err := in.install(ctx)
		if failed(err) {
			s.err, err = fmt.Errorf("installing dependencies: %w", err), nil
		}
		s.err = errors.Join(lacking, s.err)
		return s, err
	})
}

func (in *Installer) install(ctx context.Context) (s state, err error) {
	repo, err := in.survey(in.tree)
	if err != nil {
		return s, err
	}
	s.projects = repo.projects()
	var step sandbox.Install
	var sources string
	var ran bool
	if in.Setup != "" || slices.ContainsFunc(s.projects, (*project).hasWork) || slices.ContainsFunc(in.Linters, in.needsWork) {
		sources = stamp(ctx, repo, in.generators(s.projects))
		step = in.step(s.projects, func(sh shell) error {
			ran = true
			return in.installAll(sh, s.projects, sources)
		})
		if step.Key = in.key(repo, s.projects); sources == "" {
			step.Reusable = onlyDependencies
		}
	}
	if s.executor, err = in.put(ctx, step, s.projects); err != nil || ran || sources == "" {
		return s, err
	}

	// The install came from the cache, with what it generated from some commit's sources.
	if made, err := in.kept(ctx, s, sourcesStamp); err != nil || made == sources {
		return s, err
	}
	again, err := in.generate(ctx, s, nil)
	if !failed(err) {
		return again, err
	}
	step.Key += sources
	s.executor, err = in.put(ctx, step, s.projects)
	return s, err
}

func (in *Installer) installAll(sh shell, projects []*project, sources string) error {
	install := func(sh shell) error { return sh.each(projects, func(p *project) action { return p.install }) }
	if in.Setup != "" {
		install = command("sh", "-c", in.Setup)
	}
	errs := []error{
		sh.each(projects, func(p *project) action { return p.prepare }),
		sh.each(projects, func(p *project) action { return p.fetch }),
		in.recording(sources, install)(sh),
	}
	in.installLinters(sh, projects)
	if in.box.Confined() { // otherwise checks warm the caches themselves
		errs = append(errs, sh.each(projects, func(p *project) action { return p.warm }))
	}
	return errors.Join(errs...)
}

// put runs step, or finds its result in the cache.
func (in *Installer) put(ctx context.Context, step sandbox.Install, projects []*project) (_ *sandbox.Environment, err error) {
	installed := in.host
	if step.Run != nil {
		installed, err = in.host.Install(ctx, step)
	}
	return installed.WithEnv(in.checksEnv(projects)), err
}

// step wraps work in what every install needs before and after.
func (in *Installer) step(projects []*project, work action) sandbox.Install {
	return sandbox.Install{Mirrors: slices.Concat(in.operator.mirrors, in.operator.logins), Run: func(ctx context.Context, s sandbox.Session) error {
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
		if in.box.Confined() && withoutInstalls(in.Setup) == "" { // downloads that have been unpacked, and that no script needs again
			cache := in.box.Cache()
			sh.try("rm", "-rf", cache+"/npm", cache+"/yarn", cache+"/pip", cache+"/uv", cache+"/pypoetry")
		}
		if last := sh.write(settings, in.operator.mavenSettings(false, false)); err == nil {
			err = last
		}
		return err
	}}
}

// offlineStep runs work as a check would be run.
func (in *Installer) offlineStep(projects []*project, work action) sandbox.Install {
	return sandbox.Install{Offline: true, Run: func(ctx context.Context, s sandbox.Session) error {
		return work(shell{ctx: ctx, session: s, dir: ".", extra: []string{"HUSKY=0"}, env: func(dir string) []string {
			return in.checksEnv(projects)(s.Root().Path, dir)
		}})
	}}
}

// key stands for everything that an install reads.
func (in *Installer) key(repo *repository, projects []*project) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d %q %q %q %q\n", format, in.Setup, in.Env, in.Linters, in.operator.settings)
	if in.Unlocked {
		fmt.Fprintln(hash, "unlocked")
	}
	if in.Builds {
		fmt.Fprintln(hash, "builds")
	}
	var inputs []string
	if in.Setup != "" {
		inputs = append([]string{"Makefile", "justfile"}, strings.Fields(in.Setup)...)
	}
	for _, p := range projects {
		inputs = append(inputs, p.inputs...)
		if fmt.Fprintf(hash, "%q\n", p.requires); p.tool == "go" {
			fmt.Fprintln(hash, in.Go)
		}
		if info, err := os.Stat(in.lookPath(p.tool)); err == nil {
			fmt.Fprintf(hash, "%q %q %d %d\n", p.dir, p.tool, info.Size(), info.ModTime().Unix())
		}
	}
	for _, file := range inputs {
		fmt.Fprintf(hash, "%q %x\n", file, sha256.Sum256(repo.read(path.Clean(file))))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
