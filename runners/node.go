package runners

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"poing/internal/lang"
	"poing/internal/lazy"
)

type node struct{}

func (node) tools() []*tool { return nodeTools }

func (node) extensions() []string { return extensionsOf("javascript", "typescript") }

func (node) quiet() []string {
	return []string{
		"npm_config_update_notifier=false", "TURBO_TELEMETRY_DISABLED=1", "NX_DAEMON=false", "NX_NO_CLOUD=true",
	}
}

func (node) formatter(r *repo, file string) *formatter {
	settings := r.findAbove(parent(file), ".prettierrc*", "prettier.config.*", `package.json "prettier":`)
	if settings == "" {
		return nil
	}
	dir := parent(settings)
	return &formatter{dir: dir, filter: "prettier --stdin-filepath " + quote("./"+below(file, dir))}
}

// manifest is a package.json.
type manifest struct {
	Name, PackageManager                            string
	Scripts                                         map[string]string
	Workspaces                                      json.RawMessage
	Dependencies, DevDependencies, PeerDependencies map[string]string
}

func (r *repo) manifest(dir string) manifest {
	var m manifest
	_ = json.Unmarshal([]byte(r.read(dir, "package.json")), &m) // Hint says what is wrong with it
	return m
}

func (m manifest) needs() []string {
	return slices.Concat(slices.Collect(maps.Keys(m.Dependencies)), slices.Collect(maps.Keys(m.DevDependencies)), slices.Collect(maps.Keys(m.PeerDependencies)))
}

// NodeManager names the package manager that a folder asks for, by the packageManager
// field of its package.json and then by the files that it has. It is "" if neither says.
func NodeManager(field string, has func(name string) bool) string {
	switch name, _, _ := strings.Cut(field, "@"); {
	case name == "pnpm" || name == "yarn" || name == "npm" || name == "bun":
		return name
	case has("pnpm-lock.yaml") || has("pnpm-workspace.yaml"):
		return "pnpm"
	case (has("bun.lock") || has("bun.lockb")) && !has("package-lock.json"):
		return "bun"
	case has("yarn.lock"):
		return "yarn"
	case has("package-lock.json") || has("npm-shrinkwrap.json"):
		return "npm"
	}
	return ""
}

// packageManager is the one that installs dir: its own, or else that of a workspace around it.
func (r *repo) packageManager(dir string) string {
	for _, at := range ancestors(dir) {
		m := r.manifest(at)
		name := NodeManager(m.PackageManager, func(name string) bool { return r.has(path.Join(at, name)) })
		if name != "" && (at == dir || m.Workspaces != nil || r.has(path.Join(at, "pnpm-workspace.yaml"))) {
			return name
		}
	}
	return "npm"
}

func (node) projects(r *repo) []*project {
	marks := []string{"package.json"}
	if len(r.folders("nx.json")) > 0 {
		marks = append(marks, "project.json")
	}
	dirs := slices.DeleteFunc(r.folders(marks...), func(dir string) bool {
		return inFolder(dir, testFolders) || r.find(dir, "package.json") == "" && r.findAbove(dir, "nx.json") == ""
	})
	// Nx works out from the imports what such a project needs, and what needs it.
	tangled := map[string]bool{}
	for _, dir := range dirs {
		if r.find(dir, "project.json") != "" {
			tangled[r.findAbove(dir, "nx.json")] = true
		}
	}
	if len(dirs) == 0 && r.find("", "tsconfig.json", "eslint.config.*") != "" || len(dirs) == 0 && r.nodeTestFile("") != "" {
		dirs = []string{""}
	}
	var projects []*project
	for _, dir := range dirs {
		m := r.manifest(dir)
		p := &project{dir: dir, name: m.Name, needs: m.needs(), apart: inFolder(dir, sampleFolders)}
		if projects = append(projects, p); p.apart {
			continue
		}
		if nx := r.findAbove(dir, "nx.json"); tangled[nx] {
			p.tangle = nx
		}
		workspace := m.Workspaces != nil || r.find(dir, "pnpm-workspace.yaml", "lerna.json") != "" || r.find(dir, "nx.json") != "" && len(dirs) > 1
		if p.workspace = workspace; workspace {
			for _, member := range dirs {
				if member != dir && inside(member, dir) {
					p.needs = append(p.needs, r.manifest(member).Name)
				}
			}
		}
		script := func(kind Kind, names ...string) []step {
			for _, name := range names {
				if text := m.Scripts[name]; text != "" && !strings.Contains(text, "no test specified") && (!workspace || !r.onlyFansOut(dir, name)) {
					command := r.packageManager(dir) + " run " + name
					if settings := r.findAbove(dir, "turbo.json* dependsOn", "nx.json"); settings != "" && kind == Tests && m.Name != "" && !workspace {
						if build := r.buildBefore(parent(settings), name, m.Name); build != "" {
							command = build + " && " + command
						}
					}
					return r.steps(dir, command, path.Join(dir, "package.json")+": scripts."+name, kind)
				}
			}
			return nil
		}
		p.steps = script(Tests, "test", "test:unit")
		if len(p.steps) == 1 && slices.ContainsFunc(projects, func(above *project) bool { return r.runsFor(above, p.steps[0]) }) {
			p.steps = nil
		}
		if p.steps == nil && !workspace && !slices.ContainsFunc(projects, func(above *project) bool { return above.testsIn(dir) }) {
			p.steps = r.defaultNodeTests(dir, m)
		}
		// Beside another language's manifest, a package.json with no known test
		// runner is that project's tooling.
		if r.find(dir, "pyproject.toml", "setup.py", "go.mod", "Cargo.toml", "pom.xml") != "" &&
			!slices.ContainsFunc(p.steps, func(s step) bool { return s.tool != nil && s.kind == Tests }) && p.steps != nil {
			p.steps = nil
			continue
		}
		p.steps = slices.Concat(p.steps, script(Build, "typecheck", "type-check", "check-types"), script(Lint, "lint"))
		p.steps = append(p.steps, r.defaultNodeLinters(dir, p.steps)...)
	}
	return projects
}

// testsIn reports whether a project's tests may take in a folder. A workspace's steps in one member test no other.
func (p *project) testsIn(dir string) bool {
	return inside(dir, p.dir) && slices.ContainsFunc(p.steps, func(s step) bool { return isTest(s) && (!p.workspace || inside(dir, s.dir)) })
}

var (
	listedProjects = lazy.Regexp(`\b(?:projects|workspace)["']?: *\[([^\]{]*)\]`)
	quotedText     = lazy.Regexp(`["'](?:<rootDir>/)?([^"']+)["']`)
)

// runsFor reports whether a workspace's own run of Vitest or Jest takes in a member's, by the projects that its settings list.
func (r *repo) runsFor(root *project, member step) bool {
	plain := func(s step) bool {
		return s.tool != nil && s.tool == member.tool && s.env == nil && len(without(s.words[s.split:], "run", "--run")) == 0
	}
	if member.dir == root.dir || !plain(member) || !slices.ContainsFunc(root.steps, plain) {
		return false
	}
	globs := captures(quotedText(), capture(listedProjects(), r.read("", r.find(root.dir, member.tool.command+".config.*"))))
	return !slices.ContainsFunc(globs, func(glob string) bool { return glob[0] == '!' }) &&
		slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(join(root.dir, glob), member.dir) })
}

func (r *repo) defaultNodeTests(dir string, m manifest) []step {
	for _, runner := range [][2]string{{"vitest", "vitest run"}, {"jest", "jest"}, {"mocha", "mocha"}, {"ava", "ava"}} {
		if slices.Contains(m.needs(), runner[0]) {
			return r.steps(dir, runner[1], path.Join(dir, "package.json")+": depends on "+runner[0], Tests)
		}
	}
	// In an Nx workspace, the runner is a dependency of the root alone.
	for _, runner := range [][2]string{{"vitest.config.*", "vitest run"}, {"vite.config.* test:", "vitest run"}, {"jest.config.*", "jest"}} {
		if file := r.find(dir, runner[0]); file != "" && r.findAbove(dir, "nx.json") != "" {
			return r.steps(dir, runner[1], file, Tests)
		}
	}
	if file := r.nodeTestFile(dir); strings.Contains(r.read("", file), "bun:test") {
		return r.steps(dir, "bun test", file, Tests)
	} else if file != "" {
		return r.steps(dir, "node --test", file, Tests)
	}
	return nil
}

// nodeTestFile returns a test that is written for Node's or Bun's own runner, or "".
func (r *repo) nodeTestFile(dir string) string {
	tries, exts := 10, node{}.extensions()
	for _, file := range r.under(dir) {
		if hasExt(file, exts) && isNodeTest(file) && !foreign(file) {
			if source := r.read("", file); strings.Contains(source, "bun:test") || strings.HasSuffix(file, "js") && strings.Contains(source, "node:test") {
				return file
			} else if tries--; tries == 0 {
				break
			}
		}
	}
	return ""
}

// isNodeTest is generous, since Mocha and Node run whatever is in a test folder.
func isNodeTest(file string) bool { return lang.NamedAsTest(file) || inFolder(file, testFolders) }

// defaultNodeLinters runs the tools that are set up in dir and that no script runs.
func (r *repo) defaultNodeLinters(dir string, scripted []step) []step {
	runs := func(name string) bool {
		return slices.ContainsFunc(scripted, func(s step) bool { return strings.Contains(s.String(), name) })
	}
	var steps []step
	if file := r.find(dir, "tsconfig.json"); file != "" && !runs("tsc") && !runs("tsgo") && !strings.Contains(r.read("", file), `"references"`) {
		steps = r.steps(dir, "tsc --noEmit", file, Build)
	}
	if file := r.find(dir, "eslint.config.*", ".eslintrc*", `package.json "eslintConfig"`); file != "" && !runs("lint") {
		steps = append(steps, r.steps(dir, "eslint .", file, Lint)...)
	}
	return steps
}
