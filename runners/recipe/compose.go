package recipe

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/shell"

	"poing/internal/lazy"
	"poing/runners/recipe/workflow"
)

var (
	composeUp   = lazy.Regexp(`^docker[ -]compose (?:\S+ )*up\b(.*)`)
	composeFile = lazy.Regexp(`^(?:docker-)?compose(?:\.override)?\.ya?ml$`)
	secretName  = lazy.Regexp(`(?i)pass|secret|token|key`)
)

// composeStarts lists the containers that a job starts with Docker Compose before its tests.
func (s *source) composeStarts(job workflow.Job) (started []workflow.Service) {
	commands, _ := untilTest(job)
	for _, c := range commands {
		m := composeUp().FindStringSubmatch(strings.Join(c.Words, " "))
		if m == nil {
			continue
		}
		var files []string
		for i, word := range c.Words[1:] {
			if c.Words[i] == "-f" || c.Words[i] == "--file" {
				files = append(files, word)
			}
		}
		all := s.containers(c.Dir, files)
		named := slices.DeleteFunc(slices.Clone(all), func(c workflow.Service) bool { return !slices.Contains(strings.Fields(m[1]), c.Host) })
		if len(named) == 0 {
			named = all
		}
		started = append(started, named...)
	}
	return started
}

// containers reads some Compose files in dir, or else the usual ones.
func (s *source) containers(dir string, files []string) (containers []workflow.Service) {
	if files == nil {
		for _, file := range s.files {
			if name := strings.TrimPrefix(file, dir+"/"); composeFile().MatchString(name) {
				files = append(files, name)
			}
		}
		slices.SortStableFunc(files, func(a, b string) int { return strings.Count(a, ".") - strings.Count(b, ".") })
	}
	// A recipe is shown and saved, so it takes no password from .env. PostgreSQL with none accepts any.
	known := s.dotenv(dir, ".env.example", ".env")
	maps.DeleteFunc(known, func(name, _ string) bool { return secretName().MatchString(name) })
	byName := map[string]workflow.Service{}
	for _, file := range files {
		var written struct {
			Services map[string]struct {
				Image       string
				Ports       []string
				Environment yaml.Node
			}
		}
		_ = yaml.Unmarshal([]byte(s.read(dir, file)), &written) // after a value of the wrong shape it goes on with the rest
		for name, w := range written.Services {
			c := byName[name]
			if c.Host = name; w.Image != "" {
				c.Image = interpolate(w.Image, known)
			}
			for _, ports := range w.Ports {
				c.Ports = append(c.Ports, interpolate(ports, known))
			}
			for key, value := range composeVariables(w.Environment) {
				from := known
				if secretName().MatchString(key) { // whatever .env calls it
					from = nil
				}
				if value = interpolate(value, from); value != "" {
					c.Env = merged(c.Env, map[string]string{key: value})
				}
			}
			byName[name] = c
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		containers = append(containers, byName[name])
	}
	return containers
}

// composeVariables reads a table, or a list of NAME=VALUE.
func composeVariables(node yaml.Node) map[string]string {
	variables := map[string]string{}
	var list []string
	if node.Decode(&list) != nil {
		_ = node.Decode(&variables) // any other shape sets none
	}
	for _, entry := range list {
		name, value, _ := strings.Cut(entry, "=")
		variables[name] = value
	}
	return variables
}

// interpolate puts variables into text as a shell would, and runs nothing. It returns "" if one that is required is not known.
func interpolate(text string, known map[string]string) string {
	text, _ = shell.Expand(text, func(name string) string { return known[name] })
	return text
}

var dotenvLine = lazy.Regexp(`(?m)^(?:export +)?([A-Za-z_]\w*) *= *(?:"([^"\r\n]*)"|'([^'\r\n]*)'|([^\s#]*))`)

// dotenv reads the variables in some files. Later ones win.
func (s *source) dotenv(dir string, names ...string) map[string]string {
	variables := map[string]string{}
	for _, name := range names {
		for _, m := range dotenvLine().FindAllStringSubmatch(s.read(dir, name), -1) {
			variables[m[1]] = interpolate(m[2]+m[4], variables) + m[3]
		}
	}
	return variables
}
