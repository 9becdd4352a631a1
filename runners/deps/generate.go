package deps

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/tree"
)

// generator is the part of an install that makes files from the repository's sources.
type generator struct {
	dir   string
	reads func(file string) bool // nil is every file
	run   action                 // with no network
}

func (in *Installer) generators(projects []*project) []generator {
	var all []generator
	for _, p := range projects {
		all = append(all, p.generators...)
	}
	if script := withoutInstalls(in.Setup); script != "" {
		all = append(all, generator{dir: ".", run: command("sh", "-c", script)})
	}
	return all
}

func anyReads(generators []generator, file string) bool {
	return slices.ContainsFunc(generators, func(g generator) bool { return g.reads == nil || g.reads(file) })
}

// An install keeps these in the home folder: what it generated, and from what.
const (
	generatedList = "/.poing/generated"
	sourcesStamp  = "/.poing/sources"
)

// generated makes the generated files again if changes touch their sources.
func (in *Installer) generated(ctx context.Context, base, s state, changes []tree.Change) (state, error) {
	generators := in.generators(s.projects)
	changes = in.withLocks(changes, s.locks)
	if !slices.ContainsFunc(changes, func(c tree.Change) bool { return anyReads(generators, c.Path) }) {
		return s, nil
	}
	key := only(changes, func(c tree.Change) bool { return anyReads(generators, c.Path) || bearsOnUpdate(c) })
	made, err := in.generations.get(key, func() (state, error) { return in.generate(ctx, s, changes) })
	if err == nil && made.err != nil {
		// What fails on the untouched tree too, such as a download, is not the fault of the changes.
		var untouched state
		if untouched, err = in.generations.get(nil, func() (state, error) { return in.generate(ctx, base, nil) }); untouched.err != nil {
			return in.noteStale(ctx, base, s, untouched.err)
		}
	}
	made.locks, made.caveats = s.locks, s.caveats
	return made, err
}

// generate removes what the install generated, and runs the generators on the tree plus changes.
func (in *Installer) generate(ctx context.Context, s state, changes []tree.Change) (state, error) {
	generators := in.generators(s.projects)
	if len(generators) == 0 {
		return s, nil
	}
	made, err := s.executor.Derive(ctx, changes, in.offlineStep(s.projects, func(sh shell) error {
		old := slices.DeleteFunc(strings.Split(sh.read(in.box.Home()+generatedList), "\x00"), func(name string) bool {
			return name == "" || slices.ContainsFunc(changes, func(c tree.Change) bool { return contains(name, c.Path) })
		})
		for names := range slices.Chunk(old, 200) {
			if err := sh.run(append([]string{"rm", "-rf", "--"}, names...)...); err != nil {
				return err
			}
		}
		for _, g := range generators {
			sh.dir = g.dir
			if err := g.run(sh); err != nil {
				return err
			}
		}
		return nil
	}))
	if err != nil {
		return state{}, fmt.Errorf("generating what the install makes from the sources: %w", err)
	}
	return state{executor: made.WithEnv(in.checksEnv(s.projects)), projects: s.projects}, nil
}

// noteStale says that the generators could not run again. The list of what they made
// may be empty all the same, since it leaves out hidden folders and those of dependencies.
func (in *Installer) noteStale(ctx context.Context, base, s state, cause error) (state, error) {
	list, err := in.kept(ctx, base, generatedList)
	if names := strings.Split(list, "\x00"); list != "" {
		list = " (" + strings.Join(names[:min(len(names), 3)], ", ") + ")"
	}
	return s.withCaveat("What the install generates%s could not be made again with no network, so the change was tested with the old files: %s", list, brief.Line(cause.Error())), err
}

// kept reads a file that the install left in the home folder.
func (in *Installer) kept(ctx context.Context, s state, name string) (string, error) {
	session, err := s.executor.Open(ctx)
	if err != nil {
		return "", err
	}
	defer session.Close()
	return plainShell(ctx, session).read(in.box.Home() + name), ctx.Err()
}

// recording wraps an install so that it notes what it generates, and from which sources.
func (in *Installer) recording(stamp string, install action) action {
	if stamp == "" {
		return install
	}
	return func(sh shell) error {
		before := map[string]bool{}
		walkOwn(sh.session.Root().FS, func(name string) bool { before[name] = true; return true })
		err := install(sh)
		var made []string
		walkOwn(sh.session.Root().FS, func(name string) bool {
			if !before[name] {
				made = append(made, name)
			}
			return before[name]
		})
		if err := sh.write(in.box.Home()+generatedList, strings.Join(made, "\x00")); err != nil {
			return err
		}
		if err != nil {
			return err
		}
		return sh.write(in.box.Home()+sourcesStamp, stamp)
	}
}

// stamp stands for the files that generators read. With no generator it is "".
func stamp(ctx context.Context, repo *repository, generators []generator) string {
	if len(generators) == 0 {
		return ""
	}
	files := repo.under(".", func(file string) bool { return anyReads(generators, file) })
	sums := make([][sha256.Size]byte, len(files))
	tree.ReadEach(ctx, repo.tree, files, func(i int, content []byte) { sums[i] = sha256.Sum256(content) })
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %x", files, sums)))
}

// walkOwn visits the files and folders that are not dependencies. It enters a folder if visit returns true.
func walkOwn(root fs.FS, visit func(name string) bool) {
	_ = fs.WalkDir(root, ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && file != "." && (isDependency(path.Base(file), entry.IsDir()) || !visit(file)) && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

func isDependency(name string, folder bool) bool {
	if folder {
		return name[0] == '.' || path.Ext(name) == ".egg-info" || slices.Contains([]string{"node_modules", "obj", "vendor", "deps", "third_party", "venv", "__pycache__"}, name)
	}
	return name[0] == '.' || slices.Contains(manifests, name) || name == "_version.py" || name == "version.py"
}

// onlyDependencies reports whether an install added nothing that it may have
// built from the repository's sources, which another commit must not be tested with.
func onlyDependencies(added fs.FS) bool {
	only := true
	walkOwn(added, func(name string) bool {
		info, err := fs.Stat(added, name)
		only = only && err == nil && info.IsDir()
		return path.Base(name) != "target" // a detected install leaves nothing of the repository's own in it
	})
	return only
}
