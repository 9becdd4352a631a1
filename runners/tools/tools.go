// Package tools gives a sandbox the programs, libraries and database servers
// that the host lacks. They come from conda-forge, through micromamba.
package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"poing/internal/lazy"
	"poing/runners/sandbox"
)

// format is part of every key. Raise it when a toolset's layout changes.
const format = 1

// Error means that packages could not be found, reconciled or fetched.
type Error struct {
	Packages []string
	Output   string // micromamba's
}

func (e *Error) Error() string {
	return fmt.Sprintf("getting %s from conda-forge:\n%s", strings.Join(e.Packages, ", "), e.Output)
}

// Needs are what a repository's checks need besides its dependencies.
type Needs struct {
	Tools    []string // conda-forge packages, such as "nodejs=22"
	Services []string // such as "postgresql" or "redis=7"
	// Env sets up the services, by the variables of their Docker images.
	Env []string
}

// spec leaves no room for a channel, an address or an option.
var spec = lazy.Regexp(`^[a-z0-9_][a-z0-9_.-]* *(?:(?:[<>=!~]=|[<>=])[0-9][\w.*+!]*(?:[,|](?:[<>=!~]=|[<>=])?[0-9][\w.*+!]*)*)?$`)

// Check reports whether text names a package, with or without a version.
func Check(text string) error {
	if !spec().MatchString(text) || strings.HasSuffix(text, ".conda") || strings.HasSuffix(text, ".tar.bz2") {
		return fmt.Errorf("%q is not a conda-forge package: write nodejs, nodejs=22 or python>=3.11,<3.13", text)
	}
	return nil
}

// Provide returns e with what needs names. Each set of packages is fetched once
// for all repositories. With the sandbox off there is no loopback to give to
// services, so the machine's own are left to answer.
func Provide(ctx context.Context, e *sandbox.Environment, needs Needs) (*sandbox.Environment, error) {
	var errs []error
	for _, tool := range needs.Tools {
		errs = append(errs, Check(tool))
	}
	for _, service := range needs.Services {
		errs = append(errs, CheckService(service))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	c := newConda(e)
	if len(needs.Tools) > 0 {
		finish := activate
		if slices.ContainsFunc(needs.Tools, bringsJava().MatchString) {
			finish += trustInJava
		}
		set, err := c.toolset(ctx, needs.Tools, finish)
		if err != nil {
			return nil, err
		}
		e = e.WithTools(set).WithVariables(variables(set)...)
	}
	started := map[string]bool{}
	for _, text := range needs.Services {
		name, version, _ := strings.Cut(text, "=")
		if started[name] || !e.Box().Confined() {
			continue
		}
		started[name] = true
		server := servers[name]
		set, err := c.toolset(ctx, server.specs(version), server.prepare())
		if err != nil {
			return nil, err
		}
		service, vars, err := server.service(name, set.Path, needs.Env)
		if err != nil {
			return nil, err
		}
		e = e.WithTools(set).WithVariables(vars...).WithServices(service)
	}
	return e, nil
}
