package deps

import (
	"path"
	"slices"
	"strings"

	"poing/internal/lazy"
	"poing/runners/recipe/workflow"
)

var (
	installLine = lazy.Regexp(`^(?:(?:npm|pnpm|yarn|bun) (?:ci|install|i|add|clean-install)|yarn(?: --\S+)*$|corepack|(?:uv|pdm) sync|(?:poetry|pipenv|pdm|bundle|composer|cargo|pipx|uv tool|uv python) install|` +
		`composer update|go (?:mod download|get|install \S+@\S+)|cargo fetch|dotnet restore|rustup)(?: |$)`)
	pipLine      = lazy.Regexp(`^(?:\S*python[\d.]* -I?m |uv )?\S*pip3? install `)
	localPackage = lazy.Regexp(`^\.[^\[]*(?:\[([^\]]*)\])?$`)
)

// IsInstall reports whether a command only fetches dependencies or tools.
func IsInstall(c workflow.Command) bool {
	line := strings.Join(c.Words, " ")
	return installLine().MatchString(line) || pipLine().MatchString(line)
}

// withoutInstalls returns what a script does besides fetching dependencies, or "".
func withoutInstalls(script string) string {
	commands := workflow.Commands("", script)
	rest := slices.DeleteFunc(slices.Clone(commands), func(c workflow.Command) bool {
		copies := slices.ContainsFunc(c.Words, localPackage().MatchString) && !slices.Contains(c.Words, "-e") && !slices.Contains(c.Words, "--editable")
		return IsInstall(c) && !copies
	})
	switch {
	case len(rest) == len(commands):
		return script
	case len(rest) == 0:
		return ""
	}
	lines := []string{`set -e; poing_root=$PWD`}
	for _, c := range rest {
		lines = append(lines, `cd "$poing_root/`+c.Dir+`"`, c.Text)
	}
	return strings.Join(lines, "\n")
}

// pythonWants is what the repository's CI installs for a project.
type pythonWants struct {
	names                []string // of extras and groups
	allExtras, allGroups bool
	files                []string // of requirements
	packages             []string
	builds               []string // the commands that come before the project's own install
}

var (
	pythonManager = lazy.Regexp(`^(?:uv (?:sync|run)|(?:poetry|pdm) (?:install|sync)) `)
	packageName   = lazy.Regexp(`^[A-Za-z][\w.-]*(?:\[[\w,-]+\])?(?:[<>=~!]=?[\w.*,<>=!]+)?$`)
	buildLine     = lazy.Regexp(`^(?:make|cython|cythonize|python[\d.]*|(?:ba)?sh|\./\S+) `)
	// ciTool matches what CI needs and the tests do not.
	ciTool = lazy.Regexp(`^(?:pip|pipx|wheel|uv|tox[\w-]*|nox|poetry|pipenv|pdm|hatch|flit|build|twine|coveralls|codecov|pre-commit|virtualenv)(?:$|[^\w-])`)
)

func readPythonWants(lines []workflow.Command, dir string) (w pythonWants) {
	var builds []string
	for _, c := range lines {
		line := strings.Join(c.Words, " ") + " "
		start := pipLine().FindString(line)
		pip := start != ""
		if c.Plain && !pip && buildLine().MatchString(line) && path.Join(".", c.Dir) == dir {
			builds = append(builds, c.Text)
		}
		if start += pythonManager().FindString(line); start == "" || path.Join(".", c.Dir) != dir {
			continue
		}
		args := c.Words[len(strings.Fields(start)):]
		for i := 0; i < len(args); i++ {
			flag, joined, hasValue := strings.Cut(args[i], "=")
			value := func() string {
				if !hasValue && i+1 < len(args) {
					i++
					return args[i]
				}
				return joined
			}
			switch flag {
			case "--all-extras":
				w.allExtras = true
			case "--all-groups":
				w.allGroups = true
			case "--extra", "--extras", "-E", "--group", "-G", "--with", "--only-group":
				w.names = append(w.names, strings.Fields(strings.ReplaceAll(value(), ",", " "))...)
			case "-r", "--requirement":
				w.files = append(w.files, path.Join(dir, value()))
			case "-c", "--constraint", "-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--python", "-p", "--no-binary", "--only-binary", "--upgrade-strategy", "--resolution":
				value()
			default:
				if local := localPackage().FindStringSubmatch(args[i]); local != nil {
					w.builds = builds
					w.names = append(w.names, strings.Fields(strings.ReplaceAll(local[1], ",", " "))...)
				} else if pip && packageName().MatchString(args[i]) && !ciTool().MatchString(args[i]) {
					w.packages = append(w.packages, args[i])
				}
			}
		}
	}
	return w
}
