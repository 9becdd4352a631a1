package deps

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
)

var nodeLocks = []string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"}

type packageJSON struct {
	PackageManager                                      string
	Workspaces                                          json.RawMessage
	Dependencies, DevDependencies, OptionalDependencies map[string]json.RawMessage
}

func nodeProjects(r *repository) []*project {
	var projects []*project
	var workspaces []string
	for _, dir := range r.dirs(named("package.json"), "test", "tests", "__tests__") {
		locked := slices.ContainsFunc(nodeLocks, func(name string) bool { return r.has(dir, name) })
		if inAny(workspaces, dir) && !locked {
			continue
		}
		var manifest packageJSON
		_ = json.Unmarshal(bytes.TrimPrefix(r.read(dir, "package.json"), []byte("\ufeff")), &manifest)
		p := &project{dir: dir, tool: "npm", locks: nodeLocks}
		p.inputs = slices.Concat(joinAll(dir, nodeLocks...), joinAll(dir, "package.json", "pnpm-workspace.yaml", ".npmrc", ".yarnrc", ".yarnrc.yml"),
			r.under(path.Join(dir, "patches"), func(file string) bool { return path.Ext(file) == ".patch" }))
		workspace := manifest.Workspaces != nil || r.has(dir, "pnpm-workspace.yaml")
		if workspace {
			workspaces = append(workspaces, dir)
			p.inputs = append(p.inputs, r.under(dir, named("package.json"))...)
		}
		chooseNodeManager(r, p, manifest.PackageManager)
		if !workspace && len(manifest.Dependencies)+len(manifest.DevDependencies)+len(manifest.OptionalDependencies) == 0 {
			p.install = p.prepare // at most its package manager
		}
		projects = append(projects, p)
	}
	return projects
}

// chooseNodeManager goes by the packageManager field, and then by the lock file.
// A lock file that has fallen behind does not stop the install.
func chooseNodeManager(r *repository, p *project, field string) {
	var name, version string
	if match := regexp.MustCompile(`^(npm|pnpm|yarn)@(\d+\.\d+\.\d+[\w.-]*)`).FindStringSubmatch(field); match != nil {
		name, version = match[1], match[2]
	} else if r.has(p.dir, "pnpm-lock.yaml") {
		name = "pnpm"
		if old := regexp.MustCompile(`lockfileVersion: '?([56])\.`).FindSubmatch(r.read(p.dir, "pnpm-lock.yaml")); old != nil {
			version = map[string]string{"5": "7", "6": "8"}[string(old[1])]
		}
	} else if r.has(p.dir, "yarn.lock") {
		name = "yarn"
		if bytes.Contains(r.read(p.dir, "yarn.lock"), []byte("\n__metadata:")) {
			version = "4"
		}
	}

	switch {
	case name == "pnpm":
		p.useNodeTool(r, "pnpm", "pnpm", version, "10")
		// Left to itself it would keep its store in the tree.
		install := []string{"pnpm", "install", "--no-frozen-lockfile", "--config.confirm-modules-purge=false", "--store-dir", r.box.Cache() + "/pnpm"}
		p.install, p.update = command(install...), command(append(install, "--ignore-scripts", "--ignore-pnpmfile")...)
	case name == "yarn" && (version == "" || strings.HasPrefix(version, "1.")):
		p.useNodeTool(r, "yarn", "yarn", version, "1")
		p.install = command("yarn", "install", "--non-interactive", "--ignore-engines")
		p.update = command("yarn", "install", "--non-interactive", "--ignore-engines", "--ignore-scripts")
	case name == "yarn":
		p.useNodeTool(r, "yarn", "@yarnpkg/cli-dist", version, "")
		p.install = command("yarn", "install", "--no-immutable")
		p.update = command("yarn", "install", "--no-immutable", "--mode=skip-build")
	default:
		p.update = command("npm", "install", "--ignore-scripts")
		p.install = func(sh shell) error {
			if (r.has(p.dir, "package-lock.json") || r.has(p.dir, "npm-shrinkwrap.json")) && sh.run("npm", "ci") == nil {
				return nil
			}
			return sh.run("npm", "install")
		}
	}
}

// useNodeTool has npm fetch a package manager, unless any version will do and the host has one.
func (p *project) useNodeTool(r *repository, program, pkg, version, fallback string) {
	if version == "" {
		if r.box.LookPath(program) != "" {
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
