package recipe

import (
	"encoding/json"
	"regexp"
	"strings"

	"poing/internal/lazy"
)

// runtime is a program that a language's projects need, and the places that name its version.
type runtime struct {
	tool      string   // the package on conda-forge
	program   string   // on the PATH
	extension string   // of the projects that need it
	markers   []string // if any, a project needs it only if it has one of these
	unless    []string // and none of these

	query   string   // the shell command that prints its version
	digits  int      // how many numbers of a version matter
	lasting bool     // a newer one does all that an older one did
	files   []string // that hold just a version
	names   string   // what .tool-versions, mise and setup actions call it, as an expression
	bounds  func(s *source, dir string) string
}

var runtimes = []runtime{
	{tool: "nodejs", program: "node", extension: ".js", query: "node --version", digits: 1, files: []string{".nvmrc", ".node-version"}, names: "node|nodejs", bounds: nodeBounds},
	{tool: "bun", program: "bun", extension: ".js", markers: []string{"bun.lock", "bun.lockb", "bunfig.toml"}, query: "bun --version", digits: 2, lasting: true, files: []string{".bun-version"}, names: "bun",
		bounds: atLeast(lazy.Regexp(`"packageManager":\s*"bun@(\d+\.\d+)`), "package.json")},
	{tool: "python", program: "python3", extension: ".py", query: "python3 --version", digits: 2, files: []string{".python-version"}, names: "python", bounds: pythonBounds},
	{tool: "go", program: "go", extension: ".go", query: "GOTOOLCHAIN=local go version", digits: 2, lasting: true, files: []string{".go-version"}, names: "go|golang",
		bounds: atLeast(lazy.Regexp(`(?m)^go (\d+\.\d+(?:\.\d+)?)`), "go.work", "go.mod")},
	{tool: "rust", program: "cargo", extension: ".rs", query: "rustc --version", digits: 2, files: []string{"rust-toolchain", "rust-toolchain.toml"}, names: "rust",
		bounds: atLeast(lazy.Regexp(`(?m)^rust-version\s*=\s*"(\d[\d.]*)`), "Cargo.toml")},
	{tool: "openjdk", program: "javac", extension: ".java", query: "javac -version", digits: 1, files: []string{".java-version"}, names: "java",
		bounds: atLeast(lazy.Regexp(`(?:<(?:maven\.compiler\.)?(?:release|source)>|<java\.version>|JavaLanguageVersion\.of\(|jvmToolchain\()(\d\d)`), "pom.xml", "build.gradle.kts", "build.gradle")},
	{tool: "maven", program: "mvn", extension: ".java", markers: []string{"pom.xml"}, unless: []string{"mvnw"}},
	{tool: "gradle", program: "gradle", extension: ".java", markers: []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}, unless: []string{"gradlew", "pom.xml"}},
	{tool: "ruby", program: "ruby", extension: ".rb", query: "ruby --version", digits: 2, files: []string{".ruby-version"}, names: "ruby"},
	{tool: "php", program: "php", extension: ".php", query: "php --version", digits: 2, files: []string{".php-version"}, names: "php",
		bounds: func(s *source, dir string) string { return s.find(dir, phpRequired(), "composer.json") }},
	{tool: "composer", program: "composer", extension: ".php", markers: []string{"composer.json"}},
	{tool: "cmake", program: "cmake", extension: ".c", markers: []string{"CMakeLists.txt"}, query: "cmake --version", digits: 2, lasting: true,
		bounds: atLeast(lazy.Regexp(`(?i)cmake_minimum_required\s*\(\s*VERSION (\d+\.\d+)`), "CMakeLists.txt")},
	{tool: "meson", program: "meson", extension: ".c", markers: []string{"meson.build"}, unless: []string{"CMakeLists.txt"}},
	{tool: "make", program: "make", extension: ".c"},
	{tool: "cxx-compiler", program: "c++", extension: ".c"},
	{tool: "dotnet-sdk", program: "dotnet", extension: ".cs", query: "dotnet --version", digits: 1, names: "dotnet",
		bounds: atLeast(lazy.Regexp(`"sdk":\s*\{[^}]*"version":\s*"(\d+)`), "global.json")},
}

var (
	phpRequired    = lazy.Regexp(`"php":\s*"([^"]+)"`)
	pythonRequired = lazy.Regexp(`(?m)^\s*(?:requires-python|python_requires|python)\s*=\s*["']?([<>=~^!\d][^"'\n]*)`)
	compatible     = lazy.Regexp(`~=\s*(\d+\.\d+)(\.\d+)?`)
	pnpmMajor      = lazy.Regexp(`^pnpm@(?:1[1-9]|[2-9]\d)\.`)
)

func atLeast(re func() *regexp.Regexp, files ...string) func(*source, string) string {
	return func(s *source, dir string) string {
		if version := s.find(dir, re(), files...); version != "" {
			return ">=" + version
		}
		return ""
	}
}

// pythonBounds writes Python's operators as semver has them.
func pythonBounds(s *source, dir string) string {
	bounds := compatible().ReplaceAllStringFunc(s.find(dir, pythonRequired(), "pyproject.toml", "setup.cfg", "setup.py"), func(text string) string {
		m := compatible().FindStringSubmatch(text)
		if m[2] == "" {
			return "^" + m[1]
		}
		return "~" + m[1] + m[2]
	})
	return strings.ReplaceAll(bounds, "==", "=")
}

func nodeBounds(s *source, dir string) string {
	var manifest struct {
		PackageManager string
		Engines, Volta struct{ Node string }
	}
	_ = json.Unmarshal([]byte(s.read(dir, "package.json")), &manifest) // the checks say what is wrong with it
	switch {
	case manifest.Volta.Node != "":
		return cut(manifest.Volta.Node, 1) + ".x"
	case pnpmMajor().MatchString(manifest.PackageManager): // which starts on nothing older
		return strings.ReplaceAll(manifest.Engines.Node, "||", ">=22.13 ||") + " >=22.13"
	}
	return manifest.Engines.Node
}
