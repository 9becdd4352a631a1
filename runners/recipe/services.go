package recipe

import (
	"maps"
	"path"
	"slices"
	"strings"

	"poing/config"
	"poing/internal/lazy"
	"poing/runners/recipe/workflow"
)

// service is how a container's image becomes a service of the sandbox.
type service struct{ name, port, portVariable string }

var services = map[string]service{
	"postgres": {"postgresql", "5432", "PGPORT"}, "postgresql": {"postgresql", "5432", "PGPORT"},
	"mysql": {"mysql", "3306", "MYSQL_TCP_PORT"}, "mariadb": {"mysql", "3306", "MYSQL_TCP_PORT"},
	"redis": {"redis", "6379", "REDIS_PORT"}, "valkey": {"redis", "6379", "REDIS_PORT"},
}

func serviceOf(container workflow.Service) (service, bool) {
	image, _, _ := strings.Cut(path.Base(container.Image), ":")
	known, ok := services[strings.TrimSuffix(image, "@sha256")]
	return known, ok
}

// variables returns those that set the service up as the container is.
func (s service) variables(container workflow.Service) map[string]string {
	variables := map[string]string{}
	for name, value := range container.Env {
		if name = strings.Replace(name, "MARIADB_", "MYSQL_", 1); config.IsVariable(name) && name != "PGDATA" {
			variables[name] = value
		}
	}
	for _, ports := range container.Ports {
		if outer, inner, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(ports, "127.0.0.1:"), "/tcp"), ":"); inner == s.port && outer != inner && number().FindString(outer) == outer {
			variables[s.portVariable] = outer
		}
	}
	return variables
}

// runnersVariable matches the variables that belong to CI's own machine, display or mirrors.
var runnersVariable = lazy.Regexp(`(?i)^(?:path|home|ci|tmpdir|term|node_env|rustflags|rustdocflags|cgo_enabled|go(?:proxy|path|bin|toolchain|os|arch)|cc|cxx|` +
	`(?:github|gh|actions|runner|pip|uv|poetry|npm_config|yarn|cargo|rustup|maven|gradle|codecov|coveralls|cibw|turbo|nx)_.*|tox.*|.*(?:colors?|_version|_proxy|_cache|_dir))$`)

// ciEnvironment returns the services and variables of the test jobs.
func (s *source) ciEnvironment() (names []string, env map[string]string) {
	for _, job := range slices.Backward(s.tests) {
		_, step := untilTest(job)
		variables := merged(job.Env, step.Env)
		maps.DeleteFunc(variables, func(name, _ string) bool { return runnersVariable().MatchString(name) })
		for _, container := range slices.Concat(job.Services, s.composeStarts(job)) {
			known, ok := serviceOf(container)
			if !ok {
				continue
			}
			names = append(names, known.name)
			for name, value := range variables {
				if value == container.Host && strings.Contains(name, "HOST") {
					variables[name] = "localhost"
				} else {
					variables[name] = strings.NewReplacer("@"+container.Host+":", "@localhost:", "@"+container.Host+"/", "@localhost/", "//"+container.Host+":"+known.port, "//localhost:"+known.port).Replace(value)
				}
			}
			variables = merged(variables, known.variables(container))
		}
		env = merged(env, variables)
	}
	maps.DeleteFunc(env, func(name, _ string) bool { return !config.IsVariable(name) })
	slices.Sort(names)
	return slices.Compact(names), env
}
