package recipe

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"poing/config"
	"poing/internal/lazy"
)

// supplied returns a trial's recipe with the programs, libraries, variables and services that it seems to have lacked.
func (s *search) supplied(t *trial) Recipe {
	r, trouble := t.recipe, t.trouble()
	r.Tools = withTools(slices.Concat(s.source.missingTools(trouble, s.host), s.source.systemPackages(s.host)), r.Tools...)
	r.Tools = withTools(r.Tools, demandedTools(trouble)...)
	if name := missingVariable(trouble); name != "" || t.passed == 0 && t.installErr == nil {
		r.Env = merged(s.source.exampleVariables(), r.Env)
		if r.Env[name] == "" && s.source.declares(name) { // CI has it from a secret, and tests seldom need the real one
			r.Env = merged(r.Env, map[string]string{name: "placeholder"})
		}
	}
	if t.installErr != nil && noVersion().MatchString(t.installErr.Error()) && t.Config.SetupCommand == "" {
		r.Unlocked = true
	}
	if t.installErr == nil && t.Config.SetupCommand == "" && noNodeModule().MatchString(trouble) && s.source.hasBuildScript() {
		r.Builds = true
	}
	for _, name := range missingServices(trouble) {
		if !hasTool(r.Services, name) {
			r.Services, r.Env = withTools(r.Services, name), merged(s.source.serviceVariables(name, r.Env), r.Env)
		}
	}
	return r
}

var (
	notFound = lazy.Regexp(`([\w+.-]+)['"]?(?::| is| executable)? (?:command )?(?:not found|not installed|No such file or directory)`)
	// providers names the package on conda-forge for a program that builds and tests often start.
	providers = map[string]string{
		"make": "make", "cmake": "cmake", "ninja": "ninja", "meson": "meson", "pkg-config": "pkg-config", "autoreconf": "autoconf", "just": "just",
		"cc": "c-compiler", "gcc": "c-compiler", "g++": "cxx-compiler", "c++": "cxx-compiler", "pg_config": "libpq", "psql": "postgresql",
		"msgfmt": "gettext", "protoc": "libprotobuf", "jq": "jq", "dot": "graphviz", "ffmpeg": "ffmpeg", "pandoc": "pandoc", "shellcheck": "shellcheck",
		"node": "nodejs", "npm": "nodejs", "bun": "bun", "bunx": "bun", "deno": "deno", "cargo": "rust", "go": "go", "java": "openjdk", "mvn": "maven", "ruby": "ruby", "php": "php", "uv": "uv",
	}
	noVersion      = lazy.Regexp(`(?s)(?:npm|yarn|bun|uv) (?:ci|install|sync).*(?:40[134]\b|Not found|Couldn't find package|ETARGET|NO_MATCHING_VERSION)`)
	wrapperVersion = lazy.Regexp(`(?m)^distributionUrl.*gradle-(\d+)\.`)
)

func (s *source) missingTools(output string, host hostTools) (missing []string) {
	for _, m := range notFound().FindAllStringSubmatch(output, -1) {
		if tool := providers[m[1]]; tool != "" && !host.has(m[1]) {
			missing = append(missing, tool)
		}
	}
	if strings.Contains(output, "org.gradle.wrapper.") { // it could not download its Gradle
		for _, p := range s.suite.Projects() {
			if major := s.find(p.Dir, wrapperVersion(), "gradle/wrapper/gradle-wrapper.properties"); major != "" {
				return append(missing, "gradle="+major)
			}
		}
	}
	return missing
}

// demand matches the lowest version that Maven's enforcer, or one of its plugins, would accept.
var demand = lazy.Regexp(`(?:Detected (Maven|JDK) [Vv]ersion.* is not in the allowed range|requires (Maven) version) \[?(?:1\.)?(\d+(?:\.\d+)?)`)

// demandedTools lists the tools that a build refused to start without. It may have that from a parent POM, which is not in the tree.
func demandedTools(output string) (tools []string) {
	for _, m := range demand().FindAllStringSubmatch(output, -1) {
		if m[1] == "JDK" {
			tools = withTools(tools, "openjdk="+cut(m[3], 1))
		} else {
			tools = withTools(tools, "maven="+m[3])
		}
	}
	return tools
}

func (s *source) hasBuildScript() bool {
	return slices.ContainsFunc(s.files, func(file string) bool {
		return path.Base(file) == "package.json" && strings.Contains(s.read("", file), `"build":`)
	})
}

func missingServices(output string) (names []string) {
	for _, sign := range signs {
		if sign.service != "" && sign.text().MatchString(output) {
			names = append(names, sign.service)
		}
	}
	return names
}

func missingVariable(output string) string {
	if m := noVariable().FindStringSubmatch(output); m != nil {
		return cmp.Or(m[1:]...)
	}
	return ""
}

// exampleVariables reads the files that developers are to copy to .env.
func (s *source) exampleVariables() map[string]string {
	variables := map[string]string{}
	for _, dir := range s.folders() {
		maps.Copy(variables, s.dotenv(dir, ".env.dist", ".env.template", ".env.sample", ".env.example"))
	}
	maps.DeleteFunc(variables, func(name, _ string) bool { return runnersVariable().MatchString(name) || !config.IsVariable(name) })
	return variables
}

// declares reports whether a workflow, a manifest or an example names a variable.
func (s *source) declares(variable string) bool {
	return variable != "" && slices.ContainsFunc(s.declarations(), func(file string) bool { return strings.Contains(s.read("", file), variable) })
}

// serviceVariables sets a service up as an address among env expects it, or else as the repository's Compose file does.
func (s *source) serviceVariables(name string, env map[string]string) map[string]string {
	for _, key := range slices.Sorted(maps.Keys(env)) {
		address, err := url.Parse(env[key])
		if err != nil || address.User == nil {
			continue
		}
		// As in postgresql+psycopg.
		scheme, _, _ := strings.Cut(address.Scheme, "+")
		if prefix := map[string]string{"postgresql": "POSTGRES_", "mysql": "MYSQL_"}[name]; prefix != "" && services[scheme].name == name {
			password, _ := address.User.Password()
			if name == "mysql" && address.User.Username() == "root" { // it is there already, and has a variable of its own
				return map[string]string{"MYSQL_ROOT_PASSWORD": password, "MYSQL_DATABASE": strings.TrimPrefix(address.Path, "/")}
			}
			database := map[string]string{"postgresql": "DB", "mysql": "DATABASE"}[name]
			return map[string]string{prefix + "USER": address.User.Username(), prefix + "PASSWORD": password, prefix + database: strings.TrimPrefix(address.Path, "/")}
		}
	}
	for _, container := range s.containers("", nil) {
		if known, _ := serviceOf(container); known.name == name {
			return known.variables(container)
		}
	}
	return nil
}
