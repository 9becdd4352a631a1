// Package recipe works out how a repository is tested: its tools, services,
// variables, install and checks. [Prepare] is the way in.
package recipe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"poing/config"
)

// Recipe is one way to test a repository. poing.json overrules it, key by key.
type Recipe struct {
	From     string            `json:"from"` // for people, such as "the repository's files"
	Tools    []string          `json:"tools,omitempty"`
	Services []string          `json:"services,omitempty"`
	Env      map[string]string `json:"env,omitempty"`
	Setup    string            `json:"setup,omitempty"`
	Unlocked bool              `json:"unlocked,omitempty"` // the registry lacks a version in a lock file
	Builds   bool              `json:"builds,omitempty"`   // the tests import what a Node project builds
	AsOf     string            `json:"asOf,omitempty"`     // a day; no package that was released on or after it is installed
	LeftOut  []string          `json:"leftOut,omitempty"`  // the packages that its install could not build
	Checks   config.Inferred   `json:"checks"`
}

// under returns settings with the recipe in the keys that they leave open.
// Tools and variables go by name, but an empty list of tools means none.
func (r Recipe) under(settings config.Fix) config.Fix {
	if settings.Tools == nil || len(settings.Tools) > 0 {
		settings.Tools = withTools(r.Tools, settings.Tools...)
	}
	if settings.Services == nil {
		settings.Services = r.Services
	}
	settings.Env = merged(r.variables(), settings.Env)
	settings.SetupCommand = cmp.Or(settings.SetupCommand, r.Setup)
	settings.Inferred.Defaults, settings.Inferred.Tests, settings.Inferred.Omit = r.Checks.Defaults, r.Checks.Tests, r.Checks.Omit
	settings.Inferred.Sandboxed, settings.Inferred.Unlocked, settings.Inferred.Builds = true, r.Unlocked, r.Builds
	return settings
}

// notes is what every report is to say of the recipe.
func (r Recipe) notes() (notes []string) {
	if len(r.LeftOut) > 0 {
		notes = append(notes, fmt.Sprintf(`The tests ran without %s, which could not be installed. If that is for want of a library, name it in "tools" in poing.json.`, strings.Join(r.LeftOut, ", ")))
	}
	if r.Unlocked {
		notes = append(notes, "The registry lacked a version that the lock file names, so the tests may have run with newer dependencies than CI has.")
	}
	if r.AsOf != "" {
		notes = append(notes, "Tests fail with the newest dependencies, so they ran with those from before "+r.AsOf+". CI may fail for that reason.")
	}
	for _, c := range r.Checks.Omit {
		notes = append(notes, fmt.Sprintf("`%s` is not run, since it needs a browser, Docker or a network.", c.Command))
	}
	return notes
}

func merged(lower, upper map[string]string) map[string]string {
	if len(lower)+len(upper) == 0 {
		return nil
	}
	env := map[string]string{}
	maps.Copy(env, lower)
	maps.Copy(env, upper)
	return env
}

// withTools returns tools and more, which replace those of the same name.
func withTools(tools []string, more ...string) []string {
	all := slices.DeleteFunc(slices.Clone(tools), func(spec string) bool { return hasTool(more, toolName(spec)) })
	all = append(all, more...)
	slices.Sort(all)
	return slices.Compact(all)
}

func hasTool(tools []string, name string) bool {
	return slices.ContainsFunc(tools, func(spec string) bool { return toolName(spec) == name })
}

func toolName(spec string) string { return spec[:strings.IndexAny(spec+"=", "=<>!~")] }

func configuresChecks(settings config.Fix) bool {
	return settings.TestCommand != "" || len(settings.Checks) > 0
}
