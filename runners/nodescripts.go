package runners

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"poing/internal/lazy"
)

// packageScript returns the steps of "npm test", "yarn lint" and the like.
func (r *repo) packageScript(s step, depth int) []step {
	manager := s.words[0]
	if manager != "npm" && manager != "pnpm" && manager != "yarn" && manager != "bun" {
		return nil
	}
	words := without(s.words[1:], "-s", "--silent", "--if-present")
	if len(words) > 1 && (words[0] == "run" || words[0] == "run-script") {
		words = words[1:]
	} else if len(words) == 0 || manager == "npm" && words[0] != "test" || manager == "bun" { // bun test is Bun's own runner
		return nil
	}
	name, args := words[0], words[1:]
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	} else if len(args) > 0 && manager == "npm" {
		return nil
	}
	scripts := r.manifest(s.dir).Scripts
	if scripts[name] == "" {
		// yarn and pnpm also start a package's program by its name.
		if s.words = words; manager != "npm" && !strings.HasPrefix(name, "-") {
			if s.recognise(); s.tool != nil {
				return r.throughYarn([]step{s})
			}
		}
		return nil
	}
	if strings.Contains(scripts["pre"+name]+scripts[name]+scripts["post"+name], "npm_") {
		return nil // it needs the variables that the package manager sets
	}
	s.source = via(s.source, path.Join(s.dir, "package.json")+": scripts."+name)
	switch s.label = name; {
	case IsLintScript(name):
		s.kind = Lint
	case buildScript().MatchString(name):
		s.kind = Build
	case testScript().MatchString(name) && s.kind == Build:
		s.kind = ""
	}
	var steps []step
	for i, command := range []string{scripts["pre"+name], strings.Join(append([]string{scripts[name]}, args...), " "), scripts["post"+name]} {
		if command == "" {
			continue
		}
		own := r.expand(s, command, depth)
		if i == 1 && testScript().MatchString(name) {
			markPurpose(own)
		}
		steps = append(steps, own...)
	}
	return r.throughYarn(steps)
}

// A script's name says what a program does that Poing does not know.
var (
	lintScript  = lazy.Regexp(`lint|^(?:tests?|check)[:-](?:format|fmt|prettier|style|types?|typecheck|typings|tsc?|dts|size|spelling|licen[sc]es?)$`)
	buildScript = lazy.Regexp(`^(?:build|compile)\b`)
	testScript  = lazy.Regexp(`^(?:tests?|unit|specs?|coverage)\b`)
)

// IsLintScript reports whether a package's script is named for judging the source, as test:format is.
func IsLintScript(name string) bool { return lintScript().MatchString(name) }

// markPurpose marks the last step of a script that may run tests.
func markPurpose(steps []step) {
	for i, s := range slices.Backward(steps) {
		if s.tool == nil && s.kind == "" && !s.lints() && !s.movesFiles() {
			steps[i].purpose = true
			return
		}
	}
}

// scriptList returns the steps of npm-run-all, which runs scripts by name or
// glob, and of pnpm run with a regular expression.
func (r *repo) scriptList(s step, depth int) []step {
	patterns := without(s.words[1:], "-s", "-p", "-c", "--serial", "--parallel", "--continue-on-error", "--silent")
	matches := func(glob, name string) bool {
		return doublestar.MatchUnvalidated(strings.ReplaceAll(glob, ":", "/"), strings.ReplaceAll(name, ":", "/"))
	}
	if s.words[0] == "pnpm" && len(patterns) == 2 && patterns[0] == "run" && strings.HasPrefix(unquote(patterns[1]), "/") {
		patterns, matches = patterns[1:], func(expression, name string) bool {
			matched, _ := regexp.MatchString(strings.Trim(expression, "/"), name)
			return matched
		}
	} else if !slices.Contains([]string{"npm-run-all", "run-s", "run-p"}, s.words[0]) {
		return nil
	}
	// The scripts run in the order in which package.json has them.
	text := r.read(s.dir, "package.json")
	names := slices.SortedFunc(maps.Keys(r.manifest(s.dir).Scripts), func(a, b string) int {
		return strings.Index(text, `"`+a+`"`) - strings.Index(text, `"`+b+`"`)
	})
	var steps []step
	for _, pattern := range patterns {
		before := len(steps)
		for _, name := range names {
			if matches(unquote(pattern), name) {
				steps = append(steps, r.expand(s, r.packageManager(s.dir)+" run "+quote(name), depth)...)
			}
		}
		if len(steps) == before {
			return nil
		}
	}
	return steps
}

// throughYarn leaves finding programs to Yarn 2 and later, which may keep them
// in archives in place of node_modules.
func (r *repo) throughYarn(steps []step) []step {
	for i := range steps {
		s := &steps[i]
		if s.words != nil && s.words[0] != "yarn" && r.findAbove(s.dir, ".yarnrc.yml") != "" && r.findAbove(s.dir, ".yarnrc.yml node-modules") == "" {
			if s.words = append([]string{"yarn", "exec"}, s.words...); s.tool != nil {
				s.split += 2
			}
		}
	}
	return steps
}
