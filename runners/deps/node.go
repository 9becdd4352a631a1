package deps

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"poing/internal/lazy"
	"poing/internal/tree"
	"poing/runners"
)

var nodeLocks = []string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"}

type packageJSON struct {
	PackageManager                                      string
	Scripts                                             map[string]string
	Workspaces                                          json.RawMessage
	Dependencies, DevDependencies, OptionalDependencies map[string]json.RawMessage
}

func nodeProjects(r *repository) []*project {
	var projects []*project
	var workspaces []string
	dirs := r.dirs(named("package.json"), "test", "tests", "__tests__")
	for _, dir := range dirs {
		if inAny(workspaces, dir) && !r.hasNodeLock(dir) {
			continue
		}
		manifest := r.packageJSON(dir)
		p := &project{dir: dir, tool: "npm", locks: nodeLocks}
		p.inputs = slices.Concat(joinAll(dir, nodeLocks...), joinAll(dir, "package.json", "pnpm-workspace.yaml", ".npmrc", ".yarnrc", ".yarnrc.yml"),
			r.under(path.Join(dir, "patches"), isPatch))
		p.outdates = func(c tree.Change) bool { return isPatch(c.Path) && contains(path.Join(dir, "patches"), c.Path) } // a new one too
		workspace := manifest.Workspaces != nil || r.has(dir, "pnpm-workspace.yaml")
		if workspace {
			workspaces = append(workspaces, dir)
			p.inputs = append(p.inputs, r.under(dir, named("package.json"))...)
		}
		manager := chooseNodeManager(r, p, manifest.PackageManager)
		for _, file := range p.inputs {
			if named("package.json")(file) {
				m := r.packageJSON(path.Dir(file))
				p.requires = append(p.requires, fmt.Sprintf("%s", []any{m.Dependencies, m.DevDependencies, m.OptionalDependencies}))
			}
		}
		for _, member := range dirs {
			if workspace && member != dir && contains(dir, member) && !r.hasNodeLock(member) {
				p.generators = append(p.generators, r.installScripts(member, manager)...)
			}
		}
		p.generators = append(p.generators, r.installScripts(dir, manager)...)
		if !workspace && p.generators == nil && len(manifest.Dependencies)+len(manifest.DevDependencies)+len(manifest.OptionalDependencies) == 0 {
			p.install = p.prepare // at most its package manager
		}
		if build := nodeBuild(manifest, manager, workspace); r.Builds && build != nil {
			p.generators, p.install = append(p.generators, generator{dir: dir, run: build}), allOf(p.install, build)
		}
		projects = append(projects, p)
	}
	return projects
}

// nodeBuild runs a project's build script or, in a workspace with none, those of its members.
func nodeBuild(manifest packageJSON, manager string, workspace bool) action {
	switch {
	case manifest.Scripts["build"] != "":
		return command(manager, "run", "build")
	case workspace && manager == "pnpm":
		return command("pnpm", "--recursive", "--if-present", "run", "build")
	case workspace && manager == "npm":
		return command("npm", "run", "build", "--workspaces", "--if-present")
	}
	return nil
}

func (r *repository) packageJSON(dir string) (manifest packageJSON) {
	_ = json.Unmarshal(bytes.TrimPrefix(r.read(dir, "package.json"), []byte("\ufeff")), &manifest) // the package manager names what is wrong with it
	return manifest
}

func (r *repository) hasNodeLock(dir string) bool {
	return slices.ContainsFunc(nodeLocks, func(name string) bool { return r.has(dir, name) })
}

// makesNothing matches a script that only sets up git's hooks or patches dependencies.
var makesNothing = lazy.Regexp(`^(?:(?:[^&|;]*\b(?:husky|simple-git-hooks|lefthook|patch-package|only-allow|is-ci)\b[^&|;]*|[\s(]*(?:git config|echo|true|exit)\b[^&|;>]*)(?:[&|;]+|$))*$`)

// installScripts returns the package's own scripts that its install runs.
func (r *repository) installScripts(dir, manager string) (generators []generator) {
	scripts := r.packageJSON(dir).Scripts
	for _, name := range []string{"preinstall", "install", "postinstall", "prepare"} {
		unused := name == "prepare" && r.has(dir, ".yarnrc.yml") // Yarn 2 and later never run it
		if !unused && !makesNothing().MatchString(scripts[name]) {
			generators = append(generators, generator{dir: dir, run: command(manager, "run", name)})
		} else if name == "install" && scripts[name] == "" && r.has(dir, "binding.gyp") {
			generators = append(generators, generator{dir, isNative, command("npm", "exec", "--call", "node-gyp rebuild")})
		}
	}
	return generators
}

// isNative reports whether an extension may be built from a file.
func isNative(file string) bool {
	return slices.Contains([]string{".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".rs", ".pyx", ".pxd", ".pxi", ".f", ".f90", ".i", ".in", ".gyp", ".gypi", ".cmake", ".build"}, path.Ext(file)) ||
		named("CMakeLists.txt", "Cargo.toml", "Cargo.lock", "setup.py", "build.py")(file)
}

// chooseNodeManager plans the install with the manager that checks use, at the version that the field or the lock file implies.
// A lock file that has fallen behind does not stop the install.
func chooseNodeManager(r *repository, p *project, field string) (manager string) {
	name, version := runners.NodeManager(field, func(file string) bool { return r.has(p.dir, file) }), ""
	if match := regexp.MustCompile(`^` + name + `@(\d+(?:\.\d+\.\d+[\w.-]*)?)`).FindStringSubmatch(field); match != nil {
		version = match[1]
	} else if old := regexp.MustCompile(`lockfileVersion: '?([56])\.`).FindSubmatch(r.read(p.dir, "pnpm-lock.yaml")); name == "pnpm" && old != nil {
		version = map[string]string{"5": "7", "6": "8"}[string(old[1])]
	} else if name == "yarn" && bytes.Contains(r.read(p.dir, "yarn.lock"), []byte("\n__metadata:")) {
		version = "4"
	}

	// Each manager has one chain of tries. An update goes through it with the flags that turn scripts off.
	var chain func(flags ...string) action
	scriptsOff, rebuild := []string{"--ignore-scripts"}, []string{"npm", "rebuild"} // which serves Bun and Yarn 1 too
	plain := func(words ...string) func(flags ...string) action {
		return func(flags ...string) action { return command(slices.Concat(words, flags)...) }
	}
	orUnlocked := func(install func(flags ...string) action, unlock string) func(flags ...string) action {
		return func(flags ...string) action {
			return r.orUnlocked(install(flags...), func(sh shell) error {
				p.offLock = true
				return install(append(slices.Clip(flags), unlock)...)(sh)
			})
		}
	}
	switch {
	case name == "bun" && r.lookPath("bun") != "":
		p.tool, chain = "bun", plain("bun", "install")
	case name == "pnpm":
		p.useNodeTool(r, "pnpm", "pnpm", version, "10")
		// Left to itself it would keep its store in the tree.
		chain = orUnlocked(plain("pnpm", "install", "--no-frozen-lockfile", "--config.confirm-modules-purge=false", "--store-dir", r.box.Cache()+"/pnpm"), "--no-lockfile")
		scriptsOff = append(scriptsOff, "--ignore-pnpmfile")
		rebuild = []string{"pnpm", "rebuild", "--recursive", "--store-dir", r.box.Cache() + "/pnpm"}
	case name == "yarn" && (version == "" || strings.HasPrefix(version+".", "1.")):
		p.useNodeTool(r, "yarn", "yarn", version, "1")
		chain = orUnlocked(plain("yarn", "install", "--non-interactive", "--ignore-engines"), "--no-lockfile")
	case name == "yarn":
		p.useNodeTool(r, "yarn", "@yarnpkg/cli-dist", version, "")
		chain, scriptsOff = plain("yarn", "install", "--no-immutable"), []string{"--mode=skip-build"}
		rebuild = []string{"yarn", "rebuild"}
	default:
		name, chain = "npm", orUnlocked(func(flags ...string) action { return r.npmInstall(p, flags) }, "--no-package-lock")
	}
	install := chain()
	if name == "npm" && (r.has(p.dir, "package-lock.json") || r.has(p.dir, "npm-shrinkwrap.json")) {
		rest := install
		install = func(sh shell) error {
			if sh.run("npm", "ci") == nil {
				return nil
			}
			return rest(sh)
		}
	}
	p.install, p.update = r.withoutLacking(p, install, false), r.withoutLacking(p, chain(scriptsOff...), true)
	p.update = r.thenBuild(p, name, rebuild)
	return name
}

// legacyPeersList, in the home folder, names the projects whose peers conflict as they stand.
const legacyPeersList = "/.poing/legacy-peers"

// npmInstall lets pass the peers that only older versions of npm did. An update
// does so only where the install had to, or was a command of the recipe's: else the conflict is the change's.
func (r *repository) npmInstall(p *project, flags []string) action {
	args, list := append([]string{"npm", "install"}, flags...), r.box.Home()+legacyPeersList
	return func(sh shell) error {
		refused := sh.run(args...)
		if !failed(refused) {
			return refused
		}
		known, updating := sh.read(list), slices.Contains(flags, "--ignore-scripts")
		if updating && r.Setup == "" && !slices.Contains(strings.Split(known, "\n"), p.dir) {
			return refused
		}
		if err := sh.run(append(slices.Clip(args), "--legacy-peer-deps")...); failed(err) {
			return refused
		} else if err != nil {
			return err
		}
		return sh.write(list, known+"\n"+p.dir)
	}
}

// useNodeTool has npm fetch a package manager, unless any version will do and the host has one.
func (p *project) useNodeTool(r *repository, program, pkg, version, fallback string) {
	if version == "" {
		if r.lookPath(program) != "" {
			return
		}
		version = fallback
	}
	prefix := path.Join(r.box.Home(), "tools", program+"-"+version)
	p.bin = prefix + "/node_modules/.bin"
	p.prepare = func(sh shell) error {
		if sh.run("test", "-x", p.bin+"/"+program) == nil {
			return nil
		}
		return sh.run("npm", "install", "--ignore-scripts", "--prefix", prefix, pkg+"@"+version)
	}
}
