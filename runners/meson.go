package runners

import (
	"path"
	"slices"
	"strings"

	"poing/internal/lazy"
	"poing/runners/report"
)

type meson struct{}

const installMeson = "install Meson, Ninja, and a C and C++ compiler"

var mesonTools = []*tool{
	{command: "meson setup", kind: Build, install: installMeson, run: asText, reaches: func(*repo, step, string) bool { return false }},
	{command: "meson compile", kind: Build, install: installMeson, run: asText, reaches: mesonBuilds},
	{command: "meson test", kind: Tests, install: installMeson, run: runMesonTests, reaches: mesonBuilds},
}

func (meson) tools() []*tool                            { return mesonTools }
func (meson) extensions() []string                      { return cmake{}.extensions() }
func (meson) formatter(r *repo, file string) *formatter { return cmake{}.formatter(r, file) }

var (
	mesonTest = lazy.Regexp(`(?m)^\s*test\s*\(`)
	// mesonTestOption matches the switch that builds a project's tests, where it is off.
	mesonTestOption = lazy.Regexp(`option\s*\(\s*'((?:build[_-]|enable[_-]|unit[_-]?)?tests?)'[^)]*value\s*:\s*false`)
)

const mesonBuild = "meson-build-poing"

func (meson) projects(r *repo) []*project {
	// Beside another build system it is a second way to build, or another language's native part.
	if !r.has("meson.build") || r.find("", "CMakeLists.txt", "pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml") != "" {
		return nil
	}
	command := "meson setup " + mesonBuild
	for _, option := range captures(mesonTestOption(), r.read("", "meson.options")+r.read("", "meson_options.txt")) {
		command += " -D" + option + "=true"
	}
	if command += " && meson compile -C " + mesonBuild; mesonTest().MatchString(r.mesonScripts()) {
		command += " && meson test -C " + mesonBuild
	}
	return []*project{{apart: true, steps: r.steps("", command, "meson.build", Tests)}}
}

func (r *repo) mesonScripts() string {
	var text strings.Builder
	for _, dir := range r.folders("meson.build") {
		text.WriteString(r.read(dir, "meson.build") + "\n")
	}
	return text.String()
}

// mesonBuilds reports whether a file may be compiled: it is a header, or the build names it.
func mesonBuilds(r *repo, _ step, file string) bool {
	return strings.HasPrefix(path.Ext(file), ".h") || slices.Contains(strings.FieldsFunc(r.mesonScripts(), func(r rune) bool {
		return strings.ContainsRune("'/.", r)
	}), moduleName(file))
}

func runMesonTests(x *execution, args []string) error {
	args = append(without(args, "--maxfail=", "--logbase="), "--print-errorlogs", "--logbase", quote(x.scratch("meson")))
	return x.exec(launch{args: args, parser: report.Log(x.log), collect: func() { x.readOwn("meson.junit.xml", x.report.Document) }})
}
