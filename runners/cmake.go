package runners

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"poing/internal/lazy"
	"poing/runners/report"
)

type cmake struct{}

const installCMake = "install CMake 3.21 or later, and a C and C++ compiler"

var cmakeTools = []*tool{
	{command: "cmake", flag: "--build", kind: Build, install: installCMake, run: runCMakeBuild, reaches: cmakeLists},
	{command: "cmake", flag: "-B", kind: Build, install: installCMake, run: asText, reaches: func(*repo, step, string) bool { return false }},
	{command: "ctest", kind: Tests, install: installCMake, run: runCTest, reaches: cmakeLists},
}

func (cmake) tools() []*tool       { return cmakeTools }
func (cmake) extensions() []string { return extensionsOf("c", "cpp") }

func (cmake) formatter(r *repo, file string) *formatter {
	if r.findAbove(parent(file), ".clang-format", "_clang-format") == "" {
		return nil
	}
	return &formatter{dir: parent(file), filter: "clang-format " + quote("--assume-filename="+path.Base(file))}
}

var (
	cmakeTesting = lazy.Regexp(`(?i)\benable_testing\s*\(|\binclude\s*\(\s*CTest\b`)
	// cmakeTestOption matches the switch that builds a project's tests, where it is off.
	cmakeTestOption = lazy.Regexp(`(?i)\boption\s*\(\s*((?:\w+_)?(?:BUILD|ENABLE|WITH)_(?:UNIT_?)?TEST(?:S|ING)?|[a-z0-9]+_TESTS?)\s+"[^"]*"\s*(?:OFF|FALSE|NO|0)?\s*\)`)
)

// CMakeTestFlags returns the flags that turn on the tests in a CMakeLists.txt.
func CMakeTestFlags(lists string) (flags []string) {
	for _, option := range captures(cmakeTestOption(), lists) {
		flags = append(flags, "-D"+option+"=ON")
	}
	return flags
}

// cmakeBuild is a folder of Poing's own. The user's may be set up otherwise, or for another path.
const cmakeBuild = "cmake-build-poing"

func (cmake) projects(r *repo) []*project {
	var projects []*project
	for _, dir := range r.folders("CMakeLists.txt") {
		if dir != "" && r.findAbove(parent(dir), "CMakeLists.txt") != "" || inFolder(dir, testFolders) || inFolder(dir, sampleFolders) {
			continue
		}
		scripts := r.cmakeScripts(dir)
		tested := cmakeTesting().MatchString(scripts)
		// Within another language's project, it is that one's native part.
		if other := r.findAbove(dir, "pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml", "pom.xml", "build.gradle*", "pubspec.yaml"); other != "" && (!tested || parent(other) != dir) {
			continue
		}
		command := strings.Join(append([]string{"cmake", "-B", cmakeBuild}, CMakeTestFlags(r.read(dir, "CMakeLists.txt"))...), " ")
		if command += " && cmake --build " + cmakeBuild; tested {
			command += " && ctest --test-dir " + cmakeBuild
		}
		projects = append(projects, &project{dir: dir, apart: true, steps: r.steps(dir, command, path.Join(dir, "CMakeLists.txt"), Tests)})
	}
	return projects
}

// cmakeScripts joins the CMake files beneath dir.
func (r *repo) cmakeScripts(dir string) string {
	var text strings.Builder
	for _, file := range r.under(dir) {
		if (path.Base(file) == "CMakeLists.txt" || path.Ext(file) == ".cmake") && !foreign(file) {
			text.WriteString(r.read("", file) + "\n")
		}
	}
	return text.String()
}

// cmakeLists reports whether a file may be compiled: it is a header, or the build names it or gathers files.
func cmakeLists(r *repo, s step, file string) bool {
	scripts := r.cmakeScripts(s.start)
	return strings.HasPrefix(path.Ext(file), ".h") || strings.Contains(scripts, "GLOB") || slices.Contains(strings.FieldsFunc(scripts, func(r rune) bool {
		return strings.ContainsRune(" \t\r\n\"()/.}", r)
	}), moduleName(file))
}

func runCMakeBuild(x *execution, args []string) error {
	return x.exec(launch{args: args, setup: []string{`export CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}"`}})
}

func runCTest(x *execution, args []string) error {
	args = append(without(args, "--stop-on-failure", "--rerun-failed", "--output-junit="), "--output-on-failure", "--output-junit", quote(x.scratch("ctest")))
	var names []string
	for _, test := range x.scope.Tests {
		names = append(names, regexp.QuoteMeta(test.Name))
	}
	// CMake's patterns are short.
	if pattern := "^(" + strings.Join(names, "|") + ")$"; len(names) > 0 && len(pattern) < 16<<10 && len(x.scope.Near) == 0 && !hasFlag(args, "-R=", "--tests-regex=") {
		x.narrowed, args = true, append(args, "-R", quote(pattern))
	}
	return x.exec(launch{args: args, parser: report.Log(x.log), collect: func() { x.readOwn("ctest", x.report.CTest) }})
}
