// Package tools gives a sandbox the programs, libraries and database servers
// that the host lacks. They come from conda-forge, through micromamba.
package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/lazy"
	"poing/runners/sandbox"
)

// format is part of every key. Raise it when a toolset's layout changes.
const format = 1

// ErrNoMicromamba means that tools are needed and cannot be fetched.
var ErrNoMicromamba = errors.New("micromamba is not on Poing's PATH; it fetches the tools and services that this machine lacks (https://mamba.readthedocs.io)")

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
	Env     []string
	Mirrors []string // the operator's, as in sandbox.Install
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

// Available reports whether tools can be fetched with the operator's environment.
func Available(getenv func(string) string) error {
	for _, dir := range filepath.SplitList(getenv("PATH")) {
		if info, err := os.Stat(filepath.Join(dir, "micromamba")); err == nil && info.Mode()&0o111 != 0 {
			return nil
		}
	}
	return ErrNoMicromamba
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
	c := newConda(e, needs.Mirrors)
	if len(needs.Tools) > 0 {
		set, err := c.toolset(ctx, needs.Tools, activate)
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

// conda fetches toolsets. In each, the packages are in "env" and the programs for the PATH in "bin".
type conda struct {
	environment *sandbox.Environment
	channel     string
	mirrors     []string
}

var channelAlias = lazy.Regexp(`(?m)^channel_alias: *["']?([^\s"']+)`)

// newConda takes the operator's mirror of conda-forge from conda's own setting.
func newConda(e *sandbox.Environment, mirrors []string) conda {
	getenv := e.Box().Getenv
	alias := cmp.Or(getenv("MAMBA_CHANNEL_ALIAS"), getenv("CONDA_CHANNEL_ALIAS"))
	for _, name := range []string{".mambarc", ".condarc"} {
		content, _ := os.ReadFile(filepath.Join(getenv("HOME"), name))
		if match := channelAlias().FindSubmatch(content); match != nil {
			alias = cmp.Or(alias, string(match[1]))
		}
	}
	c := conda{environment: e, channel: "conda-forge", mirrors: mirrors}
	if u, err := url.Parse(alias); err == nil && u.Host != "" {
		u.User = nil
		c.channel, c.mirrors = u.JoinPath("conda-forge").String(), append(slices.Clone(mirrors), alias)
	}
	return c
}

// create installs the packages in "$@" from $CHANNEL. Their downloads go with the session.
const create = `export MAMBA_ROOT_PREFIX="$TMPDIR/mamba"
micromamba create --yes --quiet --no-rc --always-copy --override-channels --channel "$CHANNEL" --prefix "$SET/env" "$@"
cd "$SET"
`

// activate notes the variables that the packages ask for, such as JAVA_HOME.
const activate = `mkdir -p env/bin
ln -s env/bin bin
env -0 >plain
bash -c 'eval "$(micromamba shell activate --shell bash --prefix "$SET/env")" >&2 && env -0' >activated`

func (c conda) toolset(ctx context.Context, specs []string, finish string) (sandbox.Toolset, error) {
	specs = slices.Compact(slices.Sorted(slices.Values(specs)))
	return c.environment.Box().Toolset(ctx, sandbox.ToolStep{
		Key:     fmt.Sprintf("%d %q %q %q", format, c.channel, specs, finish),
		Mirrors: c.mirrors,
		Run: func(ctx context.Context, s sandbox.Session, path string) error {
			if c.environment.LookPath("micromamba") == "" {
				return ErrNoMicromamba
			}
			out := brief.NewWriter(4000)
			exit, err := s.Run(ctx, sandbox.Command{
				Args: append([]string{"sh", "-ec", create + finish, "sh"}, specs...),
				Env:  []string{"SET=" + path, "CHANNEL=" + c.channel}, Stdout: out, Stderr: out,
			})
			switch {
			case err != nil || exit == (sandbox.Exit{}):
				return err
			case exit.TimedOut || exit.Limit != "":
				fmt.Fprintf(out, "\nIt was ended by %s.", cmp.Or(exit.Limit, "the time limit"))
			}
			return &Error{Packages: specs, Output: strings.TrimSpace(out.String())}
		},
	})
}

// variables returns what commands need to use a toolset's programs and to build against its libraries.
func variables(set sandbox.Toolset) []string {
	read := func(name string) []string {
		content, _ := fs.ReadFile(set.FS, name)
		return strings.Split(string(content), "\x00")
	}
	plain, prefix := read("plain"), set.Path+"/env"
	var vars []string
	for _, entry := range read("activated") {
		// Python's installers would take CONDA_PREFIX for a place to write to.
		name, _, _ := strings.Cut(entry, "=")
		if !slices.Contains(plain, entry) && !slices.Contains([]string{"PATH", "PWD", "OLDPWD", "SHLVL", "PS1", "_"}, name) &&
			!strings.Contains(name, "CONDA_") && !strings.Contains(name, "MAMBA_") {
			vars = append(vars, entry)
		}
	}
	// LD_LIBRARY_PATH would give the host's own programs these libraries too.
	return append([]string{
		"PKG_CONFIG_PATH=" + prefix + "/lib/pkgconfig:" + prefix + "/share/pkgconfig", "CMAKE_PREFIX_PATH=" + prefix,
		"C_INCLUDE_PATH=" + prefix + "/include", "CPLUS_INCLUDE_PATH=" + prefix + "/include", "LIBRARY_PATH=" + prefix + "/lib", "LD_RUN_PATH=" + prefix + "/lib",
	}, vars...)
}
