package deps

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/lazy"
	"poing/internal/tree"
)

// action is a part of an install. A nil one has nothing to do.
type action func(sh shell) error

// project is one folder that one package manager installs.
type project struct {
	dir    string
	tool   string   // the program that it cannot do without
	inputs []string // the files that decide what is installed
	locks  []string // the names of those that an update may rewrite

	prepare action // provides the package manager or the environment
	install action
	fetch   action // gets what its generators need
	warm    action // fills the build cache
	update  action // installs with scripts off
	build   action // finishes an update, with scripts on and no network
	vendor  action // brings the repository's copies of its dependencies in step, if they are not
	add     func(sh shell, packages ...string) error

	generators []generator
	outdates   func(tree.Change) bool // whether a change alters its install in a way that inputs do not show

	bin     string   // goes first on the PATH
	env     []string // for installs and checks
	imports string   // a folder of the tree for PYTHONPATH

	requires []string // Go: module@version; Python: what CI asks for; Node: each manifest's dependencies
	offLock  bool     // it was installed without its lock file, or without some of what that names
	declared declared // by a Python project
	python   *python  // set for one that has an environment
	before   *project // during an update, the same project before the edit
}

func (p *project) hasWork() bool { return p.install != nil || p.warm != nil }

func (p *project) sameAs(other *project) bool { return p.dir == other.dir && p.tool == other.tool }

func (p *project) reads(file string) bool { return slices.Contains(p.inputs, file) }

// maxProjects bounds the work in a repository of countless samples. Those nearest the root are kept.
const maxProjects = 50

// repository is a tree being searched for projects.
type repository struct {
	*Installer
	tree  Tree // in place of the untouched one
	files []string
	set   map[string]bool

	caveats []string // what the update to this tree could not do
}

func (r *repository) caveat(format string, args ...any) {
	r.caveats = append(r.caveats, fmt.Sprintf(format, args...))
}

// orCaveat is for the offline part of an update, which runs code of changed dependencies.
// That may fail only for want of a network, so the change is not blamed.
func (r *repository) orCaveat(what string, act action) action {
	return func(sh shell) error {
		if !r.box.Confined() {
			r.caveat("The change was tested without %s, since only the sandbox can keep that from the network.", what)
			return nil
		}
		err := act(sh)
		if failed(err) {
			r.caveat("The change was tested without %s, which failed with no network: %s", what, brief.Ends(strings.Join(strings.Fields(err.Error()), " "), 300))
			return nil
		}
		return err
	}
}

func (in *Installer) survey(t Tree) (*repository, error) {
	files, err := t.Files()
	if err != nil {
		return nil, fmt.Errorf("looking for dependencies: %w", err)
	}
	r := &repository{Installer: in, tree: t, files: files, set: make(map[string]bool, len(files))}
	for _, file := range files {
		r.set[file] = true
	}
	return r, nil
}

func (r *repository) projects() []*project {
	projects := slices.Concat(goProjects(r), pythonProjects(r), nodeProjects(r), cargoProjects(r), mavenProjects(r), gradleProjects(r),
		dotnetProjects(r), rubyProjects(r), phpProjects(r), cmakeProjects(r))
	projects = slices.DeleteFunc(projects, func(p *project) bool { return r.lookPath(p.tool) == "" || r.isAside(p) })
	slices.SortStableFunc(projects, func(a, b *project) int { return depth(a.dir) - depth(b.dir) })
	return projects[:min(len(projects), maxProjects)]
}

var sideFolder = lazy.Regexp(`(?i)(?:^|/)(?:(?:fuzz|bench|perf|profil|_)[\w-]*|demos?|sample|template|playground\w*|sandbox|website|site|www|e2e)(?:/|$)`)

// isAside reports whether no check can need a project. A Python environment serves only its own folder.
func (r *repository) isAside(p *project) bool {
	checked := slices.ContainsFunc(r.Checked, func(dir string) bool { return contains(p.dir, dir) })
	return r.Checked != nil && p.dir != "." && !checked && (p.tool == "python3" || sideFolder().MatchString(p.dir))
}

// orUnlocked is an install by the lock file, and then one without it if the recipe allows that.
func (r *repository) orUnlocked(locked, unlocked action) action {
	return func(sh shell) error {
		if err := locked(sh); !r.Unlocked || !failed(err) {
			return err
		}
		return unlocked(sh)
	}
}

func (r *repository) has(parts ...string) bool { return r.set[path.Join(parts...)] }

// read returns a file's content, or nothing.
func (r *repository) read(parts ...string) []byte {
	if !r.has(parts...) {
		return nil
	}
	content, _ := r.tree.ReadFile(path.Join(parts...))
	return content
}

// under lists the files at or below dir that match.
func (r *repository) under(dir string, match func(file string) bool) []string {
	var files []string
	for _, file := range r.files {
		if contains(dir, file) && match(file) {
			files = append(files, file)
		}
	}
	return files
}

// removeBuilt removes the folders that a build made, or another commit would be tested with them.
func (r *repository) removeBuilt(sh shell, folders ...string) {
	args := []string{"rm", "-rf"}
	for _, folder := range folders {
		if !slices.ContainsFunc(r.files, func(file string) bool { return contains(folder, file) }) {
			args = append(args, relative(sh.dir, folder))
		}
	}
	sh.try(args...)
}

// bystanders are folders whose manifests describe samples or others' code.
var bystanders = []string{
	"testdata", "fixtures", "fixture", "__fixtures__", "examples", "example", "_examples", "_example", "samples", "templates",
	"docs", "doc", "vendor", "third_party", "node_modules",
}

// dirs lists the folders that hold a matching file, outer ones first, but not
// bystanders, hidden ones or those within a folder named in skip.
func (r *repository) dirs(match func(file string) bool, skip ...string) []string {
	var dirs []string
	for _, file := range r.under(".", match) {
		dir := path.Dir(file)
		if dir == "." || !slices.ContainsFunc(strings.Split(dir, "/"), func(name string) bool {
			return name[0] == '.' || slices.Contains(bystanders, name) || slices.Contains(skip, name)
		}) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	slices.SortStableFunc(dirs, func(a, b string) int { return depth(a) - depth(b) })
	return dirs
}

// named matches files by their last name.
func named(names ...string) func(string) bool {
	return func(file string) bool { return slices.Contains(names, path.Base(file)) }
}

func contains(dir, file string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

func inAny(dirs []string, file string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return contains(dir, file) })
}

func depth(dir string) int {
	if dir == "." {
		return 0
	}
	return strings.Count(dir, "/") + 1
}

// relative is file as a command in dir names it; never like an option.
func relative(dir, file string) string {
	if dir != "." {
		file = strings.TrimPrefix(file, dir+"/")
	}
	return "./" + file
}

func joinAll(dir string, names ...string) []string {
	files := make([]string, len(names))
	for i, name := range names {
		files[i] = path.Join(dir, name)
	}
	return files
}
