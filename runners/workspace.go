package runners

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"poing/internal/lazy"
)

// A workspace runner starts a script in each member of a JavaScript workspace.
// Poing starts those scripts itself, so that each test has a result, no cache
// answers for it, and one member's failure hides no other.

// member is a package of a workspace.
type member struct {
	dir string
	manifest
}

// members lists those of the workspace at root, each after the ones that it needs.
func (r *repo) members(root string) []member {
	var globs []string
	var nested struct{ Packages []string }
	if raw := r.manifest(root).Workspaces; json.Unmarshal(raw, &globs) != nil && json.Unmarshal(raw, &nested) == nil {
		globs = nested.Packages
	}
	for _, name := range []string{"pnpm-workspace.yaml", "lerna.json"} {
		var settings struct{ Packages []string }
		_ = yaml.Unmarshal([]byte(r.read(root, name)), &settings) // one that is broken lists none
		globs = append(globs, settings.Packages...)
	}
	var found, ordered []member
	for _, dir := range r.folders("package.json") {
		listed := false
		for _, glob := range globs {
			if pattern, negated := strings.CutPrefix(glob, "!"); doublestar.MatchUnvalidated(join(root, pattern), dir) {
				listed = !negated
			}
		}
		if listed && dir != root {
			found = append(found, member{dir, r.manifest(dir)})
		}
	}
	seen := map[string]bool{}
	var add func(m member)
	add = func(m member) {
		if !seen[m.dir] {
			seen[m.dir] = true
			for _, other := range found {
				if slices.Contains(m.needs(), other.Name) {
					add(other)
				}
			}
			ordered = append(ordered, m)
		}
	}
	for _, m := range found {
		add(m)
	}
	return ordered
}

// fanOut matches a script that is one command of a workspace runner.
var fanOut = lazy.Regexp(`^(?:npm [^&|;]*(?:--workspaces|-ws)|(?:pnpm|bun) (?:[^&|;]* )?(?:-r|(?:--)?recursive|--filter|--workspaces)|yarn workspaces|` +
	`(?:(?:npx|bunx|pnpm|yarn) (?:exec )?)?(?:turbo|lerna|nx))\b[^&|;]*$`)

// onlyFansOut reports whether a script of a workspace's root does nothing but
// start the members' scripts of the same name, which are checks anyway.
func (r *repo) onlyFansOut(root, name string) bool {
	scripts := r.manifest(root).Scripts
	if !fanOut().MatchString(scripts[name]) || scripts["pre"+name]+scripts["post"+name] != "" {
		return false
	}
	words := strings.FieldsFunc(scripts[name], func(c rune) bool { return strings.ContainsRune(` =,"'`, c) })
	return slices.Contains(words, name) && !slices.ContainsFunc(r.members(root), func(m member) bool {
		return slices.ContainsFunc(words, func(word string) bool { return word != name && m.Scripts[word] != "" })
	})
}

// workspaceRun is a command that runs a script in members.
type workspaceRun struct {
	script string
	only   []string // globs for the members' names or folders; none is all
}

// harmlessRunFlags change the order or the output of a workspace runner, and not what it runs.
var harmlessRunFlags = []string{
	"--if-present", "--parallel", "--stream", "--sequential", "--no-bail", "--bail", "--silent", "--continue", "--force", "--no-cache", "--skip-nx-cache",
	"--concurrency=", "--workspace-concurrency=", "--output-logs=", "--log-order=", "--output-style=", "--aggregate-output", "--no-sort",
	"-A", "--all", "-p", "-v", "--verbose", "-pt", "-Apt", "-At", "--topological", "--topological-dev",
}

// parseWorkspaceRun reads such a command. It gives up at any word that it does not know.
func parseWorkspaceRun(words []string) (run workspaceRun, ok bool) {
	if words[0] == "npx" || len(words) > 1 && slices.Contains([]string{"turbo", "nx", "lerna"}, words[1]) {
		words = words[1:]
	}
	if len(words) < 2 {
		return run, false
	}
	program, rest := words[0], words[1:]
	// take removes some flags, and returns the values of those that have one.
	take := func(flags ...string) (values []string, found bool) {
		for i, word := range rest {
			if name, value, joined := strings.Cut(word, "="); slices.Contains(flags, name+"=") {
				if !joined && i+1 < len(rest) {
					value = rest[i+1]
				}
				values = append(values, strings.Split(unquote(value), ",")...)
			}
		}
		found, rest = hasFlag(rest, flags...), without(rest, flags...)
		return values, found
	}
	switch {
	case program == "npm":
		run.only, ok = take("--workspaces", "-ws", "--workspace=", "-w=")
	case program == "pnpm" || program == "bun":
		run.only, ok = take("-r", "--recursive", "recursive", "--workspaces", "--filter=", "-F=")
	case program == "yarn" && rest[0] == "workspace" && len(rest) > 2:
		run.only, rest, ok = []string{unquote(rest[1])}, rest[2:], true
	case program == "yarn" && rest[0] == "workspaces":
		run.only, ok = take("workspaces", "foreach", "--include=", "-t")
	case program == "turbo" || program == "lerna" && rest[0] == "run":
		run.only, _ = take("--filter=", "-F=", "--scope=")
		ok = true
	case program == "nx" && rest[0] == "run-many":
		run.only, _ = take("-p=", "--projects=")
		targets, _ := take("run-many", "-t=", "--target=", "--targets=")
		rest, ok = append(rest, targets...), true
	}
	rest = without(rest, append([]string{"run", "run-script"}, harmlessRunFlags...)...)
	// Other filters choose members by what changed, or by what they need.
	if !ok || len(rest) != 1 || strings.HasPrefix(rest[0], "-") || strings.ContainsAny(strings.Join(run.only, ""), "![{^$") || strings.Contains(strings.Join(run.only, " "), "...") {
		return run, false
	}
	run.script = unquote(rest[0])
	return run, true
}

// workspaceScript returns the steps that a workspace runner stands for.
func (r *repo) workspaceScript(s step, depth int) []step {
	run, ok := parseWorkspaceRun(s.words)
	if !ok || strings.HasPrefix(run.script, "build") { // builds have no tests to read, and the runner knows their order
		return nil
	}
	var steps []step
	for _, m := range r.members(s.dir) {
		chosen := len(run.only) == 0 || slices.ContainsFunc(run.only, func(glob string) bool {
			return glob == "*" || doublestar.MatchUnvalidated(glob, m.Name) || doublestar.MatchUnvalidated(join(s.dir, glob), m.dir) || glob == path.Base(m.Name)
		})
		if chosen && m.Scripts[run.script] == "" && r.has(path.Join(m.dir, "project.json")) {
			return nil // only Nx knows its targets
		} else if chosen && m.Scripts[run.script] != "" {
			command := "cd " + quote(below(m.dir, s.dir)) + " && " + r.packageManager(m.dir) + " run " + quote(run.script)
			steps = append(steps, r.expand(s, command, depth)...)
		}
	}
	if build := r.buildBefore(s.dir, run.script, ""); build != "" && steps != nil && slices.ContainsFunc(s.words, func(word string) bool { return word == "turbo" || word == "nx" || word == "lerna" }) {
		s.words, s.kind = strings.Fields(build), Build
		steps = slices.Insert(steps, 0, s)
	}
	return steps
}

// buildBefore returns the command for the builds that Turborepo or Nx, set up
// in root, would run before a script of one member or of all. It is "" if there are none.
func (r *repo) buildBefore(root, script, name string) string {
	file := r.find(root, "turbo.json", "turbo.jsonc", "nx.json")
	var settings struct {
		Tasks, Pipeline, TargetDefaults map[string]struct{ DependsOn []json.RawMessage }
	}
	text, _ := hujson.Standardize([]byte(r.read("", file)))
	_ = json.Unmarshal(text, &settings) // one that is broken asks for no builds
	var own, others bool
	for _, task := range slices.Concat(settings.Tasks[script].DependsOn, settings.Pipeline[script].DependsOn, settings.TargetDefaults[script].DependsOn) {
		own, others = own || string(task) == `"build"`, others || string(task) == `"^build"`
	}
	if !own && !others {
		return ""
	}
	members := r.members(root)
	var built []string
	for _, m := range members {
		needed := slices.ContainsFunc(members, func(user member) bool {
			return (name == "" || user.Name == name) && user.Scripts[script] != "" && (own && user.dir == m.dir || slices.Contains(user.needs(), m.Name))
		})
		if needed && m.Scripts["build"] != "" && quote(m.Name) == m.Name {
			built = append(built, m.Name)
		}
	}
	switch {
	case built == nil:
		return ""
	case path.Base(file) == "nx.json":
		return "nx run-many -t build -p " + strings.Join(built, ",")
	}
	return "turbo run build --filter=" + strings.Join(built, " --filter=")
}
