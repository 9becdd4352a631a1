package tools

import (
	"cmp"
	"context"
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

// conda fetches toolsets. In each, the packages are in "env" and the programs for the PATH in "bin".
type conda struct {
	environment *sandbox.Environment
	channel     string
	mirrors     []string
}

var channelAlias = lazy.Regexp(`(?m)^channel_alias: *["']?([^\s"']+)`)

// newConda takes the operator's mirror of conda-forge from conda's own setting.
func newConda(e *sandbox.Environment) conda {
	getenv := e.Box().Getenv
	alias := cmp.Or(getenv("MAMBA_CHANNEL_ALIAS"), getenv("CONDA_CHANNEL_ALIAS"))
	for _, name := range []string{".mambarc", ".condarc"} {
		content, _ := os.ReadFile(filepath.Join(getenv("HOME"), name))
		if match := channelAlias().FindSubmatch(content); match != nil {
			alias = cmp.Or(alias, string(match[1]))
		}
	}
	c := conda{environment: e, channel: "conda-forge"}
	if u, err := url.Parse(alias); err == nil && u.Host != "" {
		u.User = nil
		c.channel, c.mirrors = u.JoinPath("conda-forge").String(), []string{alias}
	}
	return c
}

// create installs the packages in "$@" from $CHANNEL, with the micromamba on
// its input. Their downloads go with the session.
const create = `export MAMBA_ROOT_PREFIX="$TMPDIR/mamba" CONDA_PKGS_DIRS="$TMPDIR/packages"
cat >"$TMPDIR/micromamba"
chmod +x "$TMPDIR/micromamba"
"$TMPDIR/micromamba" create --yes --no-rc --always-copy --override-channels --channel "$CHANNEL" --prefix "$SET/env" "$@" >/dev/null
cd "$SET"
`

// activate notes the variables that the packages ask for, such as JAVA_HOME. It links
// every folder and not only bin, since a launcher such as Maven's finds its files by "cd bin/../opt".
const activate = `mkdir -p env/bin
ln -s env/* .
env -0 >plain
bash -c 'eval "$("$TMPDIR/micromamba" shell activate --shell bash --prefix "$SET/env")" >&2 && env -0' >activated`

// trustInJava gives a JDK, which has a list of its own, the authorities that the operator added to the system's.
const trustInJava = `
for file in /usr/local/share/ca-certificates/*.crt /etc/pki/ca-trust/source/anchors/*; do
	[ ! -r "$file" ] || env/bin/keytool -importcert -noprompt -cacerts -storepass changeit -alias "$file" -file "$file" || true
done`

var bringsJava = lazy.Regexp(`^(?:openjdk|gradle|maven|kotlin)\b`)

func (c conda) toolset(ctx context.Context, specs []string, finish string) (sandbox.Toolset, error) {
	specs = slices.Compact(slices.Sorted(slices.Values(specs)))
	return c.environment.Box().Toolset(ctx, sandbox.ToolStep{
		Key:     fmt.Sprintf("%d %q %q %q", format, c.channel, specs, finish),
		Mirrors: c.mirrors,
		Run: func(ctx context.Context, s sandbox.Session, path string) error {
			micromamba, err := findMicromamba(c.environment.Box().Getenv)
			if err != nil {
				return err
			}
			program, err := os.ReadFile(micromamba) // where it lies, the sandbox may not see it
			if err != nil {
				return err
			}
			out := brief.NewWriter(4000)
			exit, err := s.Run(ctx, sandbox.Command{
				Args: append([]string{"sh", "-ec", create + finish, "sh"}, specs...),
				Env:  []string{"SET=" + path, "CHANNEL=" + c.channel}, Stdin: program, Stdout: out, Stderr: out,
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
