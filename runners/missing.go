package runners

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lazy"
	"poing/runners/sandbox"
)

var (
	missingProgram = lazy.Regexp(`(?m)(?:^(?:/\S+/)?sh: (?:(?:line )?\d+: )?([^\s:]+): (?:command )?not found$|^make(?:\[\d+\])?: ([^\s:]+): No such file or directory$|python[\d.]*: No module named (\S+)$|no such command: .(\w+).)`)
	// missingSigns are tools' own words for what is not installed, with what to do.
	missingSigns = []struct {
		sign func() *regexp.Regexp
		step string
	}{
		{lazy.Regexp(`(?m)^(?:go: |\S+\.go:\d+:\d+: ).*(?:module lookup disabled by|dial tcp|proxyconnect|reading https?://\S+ [45]\d\d|missing go\.sum entry|go\.mod requires go >=|toolchain not available|updates to go\.mod needed).*$`), "run go mod download with a Go as new as go.mod asks for"},
		{lazy.Regexp(`(?m)^error: (?:failed to (?:download|get|load source for)|no matching package named|rustup could not|.* is not installed for the toolchain).*$`), "run cargo fetch, with the toolchain that the project asks for"},
		{lazy.Regexp(`(?m)^\[(?:ERROR|FATAL)\] .*(?:Could not resolve dependencies|could not be resolved|Non-resolvable parent POM|invalid target release|release version \d+ not supported).*$`), "run mvn dependency:go-offline, with the JDK that the project asks for"},
		{lazy.Regexp(`(?m)error (?:NU1100|NU1101|NU1102|NU1301|NETSDK1004|NETSDK1045): .*$|^A compatible \.NET SDK was not found`), "run dotnet restore, with the SDK that the project asks for"},
		{lazy.Regexp(`(?m)No binary for \w+ browser|Cannot start (?:Chrome|Firefox)\w*|browserType\.launch: Executable doesn't exist`), "install the browser that the tests drive"},
		{lazy.Regexp(`(?m)(?:Could not resolve all (?:files|dependencies|artifacts) for|No cached version .* available for offline mode|Plugin \[id: .* was not found|Cannot find a Java installation|SDK location not found|Unsupported class file major version).*$`), "let Gradle fetch the dependencies, with the JDK and SDKs that the project asks for"},
		{lazy.Regexp(`(?m)(?:Could NOT find|Could not find a package configuration file|No CMAKE_\w+_COMPILER could be found|CMake [\d.]+ or higher is required).*$`), "install the libraries and tools that CMake looks for"},
		{lazy.Regexp(`(?m)(?:Could not find (?:gem )?.* in (?:locally installed gems|any of the sources)|bundler: command not found|Your Ruby version is).*$`), "run bundle install, with the Ruby that the project asks for"},
		{lazy.Regexp(`(?m)^.*(?:Cannot open (?:bootstrap script|file)|[Ff]ailed (?:to open|opening)).*vendor/autoload\.php.*$`), "run composer install"},
		{pytestRefusal, "install the project's development dependencies"},
	}
	missingModule = lazy.Regexp(`No module named '([\w.]+)'|Cannot find (?:module|package) '([^']+)'|Failed to (?:load url|resolve import) "?([^"\s]+)|library stub for module named "(\w+)|Cannot find type definition file for '([^']+)'`)
)

// missing says which tool or dependency kept the check from running, or "".
func (x *execution) missing(r Result, log string) string {
	if x.exit.Status == 0 || slices.ContainsFunc(r.Tests, func(t Test) bool { return t.Status == Passed }) {
		return ""
	}
	const elsewhere = ", or name another command as test_command in poing.json"
	if len(r.Tests) == 0 {
		if m := missingProgram().FindStringSubmatch(log); m != nil && len(r.Diagnostics) == 0 {
			step := "install it"
			if t := x.check.step.tool; t != nil && !strings.HasPrefix(m[1], "python") {
				step = t.install
			}
			return strings.Join(m[1:], "") + " is not installed: " + x.suite.advice(step) + elsewhere
		}
		if (x.exit.Status == 126 || x.exit.Status == 127) && len(r.Diagnostics) == 0 {
			return "it could not be started (" + brief.Ends(log, 200) + "): fix that" + elsewhere
		}
		if cause := runnerCrash(r, log); cause != "" {
			return "its runner crashed before it reached the repository's code (" + cause + "): fix the versions of the installed packages"
		}
		for _, m := range missingSigns {
			if line := m.sign().FindString(log); line != "" {
				return "its toolchain or dependencies are missing (" + brief.Ends(strings.TrimSpace(line), 300) + "): " + x.suite.advice(m.step)
			}
		}
	}
	if len(r.Diagnostics) == 0 {
		return x.missingDependency(log)
	}
	for _, d := range r.Diagnostics[:min(len(r.Diagnostics), maxExamined)] {
		if cause := x.missingDependency(d.Message); cause != "" {
			return cause
		}
	}
	return ""
}

// advice returns what to do about something that is missing. Nobody can take a step by hand in the sandbox.
func (s *Suite) advice(step string) string {
	if s.sandboxed {
		return `install it with "setup_command" or "tools" in poing.json`
	}
	return step
}

// CannotStart is [Suite.Missing], and also lets pytest read its options, which
// may need a plugin. It runs no test.
func (s *Suite) CannotStart(ctx context.Context, session sandbox.Session, c Check) (string, error) {
	missing, err := s.Missing(ctx, session, c)
	if missing != "" || err != nil {
		return missing, err
	}
	step := s.find(c.Name).step
	if step.tool == nil || step.tool.command != "pytest" {
		return "", nil
	}
	var out bytes.Buffer
	command := strings.Join(slices.Concat(step.env, step.words, []string{"--markers"}), " ")
	exit, err := session.Run(ctx, sandbox.Command{
		Args: []string{"sh", "-c", strings.Join(slices.Concat([]string{preferLocalTools(session, step.dir)}, step.prelude, []string{command}), "\n")},
		Dir:  step.start, Env: quiet(), Stderr: &out,
	})
	if line := pytestRefusal().FindString(out.String()); err == nil && exit.Status != 0 && line != "" {
		return "it cannot start (" + brief.Ends(line, 300) + "): " + step.tool.install, nil
	}
	return "", err
}

var pytestRefusal = lazy.Regexp(`(?m)error: unrecognized arguments: .*$|ERROR: (?:Missing required plugins|Unknown config option).*$|Error importing plugin.*$`)

// maxExamined is how many diagnostics are looked at for a missing dependency.
const maxExamined = 50

// markMissing says so where a failure, among tests that did run, is no fault of the code.
func (x *execution) markMissing(diagnostics []diag.Diagnostic) {
	for i, d := range diagnostics[:min(len(diagnostics), maxExamined)] {
		if cause := x.missingDependency(d.Message); cause != "" {
			diagnostics[i].Message = brief.Ends(d.Message, 200) + " (" + cause + ")"
		}
	}
}

// missingDependency explains a failed import if it is of a declared dependency.
func (x *execution) missingDependency(text string) string {
	m := missingModule().FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	if name := m[1] + m[4]; name != "" && x.suite.repo.pythonDependency(x.check.Dir, name) {
		return "the dependency " + name + " is not installed: " + x.suite.advice("install the project's dependencies, for example into .venv")
	}
	if name := m[2] + m[3] + m[5]; name != "" && x.nodeDependency(name) {
		return "the dependency " + name + " is not installed: " + x.suite.advice("run "+x.suite.repo.packageManager(x.check.Dir)+" install")
	}
	return ""
}

var installedCrash = lazy.Regexp(`(?m)^  File "[^"]*(?:site|dist)-packages/.*\n(?: .*\n)*(\w[\w.]*(?:Error|Exception)\b.*)\s*\z`)

// runnerCrash returns the error that ended Python inside an installed package,
// if no failure has a place in the repository.
func runnerCrash(r Result, log string) string {
	if slices.ContainsFunc(r.Diagnostics, func(d diag.Diagnostic) bool { return d.Path != "" }) {
		return ""
	}
	return brief.Ends(capture(installedCrash(), log), 300)
}

// distributions are those whose name does not hold that of their module.
var distributions = map[string]string{"pil": "pillow", "bs4": "beautifulsoup4", "sklearn": "scikit_learn", "cv2": "opencv_python", "attr": "attrs"}

// pythonDependency reports whether a module that could not be imported is a
// declared dependency, and so no fault of the repository's own code.
func (r *repo) pythonDependency(dir, module string) bool {
	top, _, nested := strings.Cut(module, ".")
	own := func(file string) bool {
		name := strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__init__")
		return name != file && !foreign(file) && path.Base(name) == top && !r.has(path.Join(parent(name), "__init__.py"))
	}
	if nested || slices.ContainsFunc(r.files, own) {
		return false
	}
	top = normalise(top)
	names := []string{top, "py" + top, "python_" + top, top + "_py", top + "_binary", distributions[top]}
	return top == "pytest" || slices.ContainsFunc(ancestors(dir), func(dir string) bool {
		return slices.ContainsFunc(r.pythonRequirements(dir), func(word string) bool { return slices.Contains(names, word) })
	})
}

// nodeDependency reports whether an import that failed is of a declared
// package that is not installed.
func (x *execution) nodeDependency(specifier string) bool {
	parts := strings.Split(specifier, "/")
	name := parts[0]
	if strings.HasPrefix(name, "@") && len(parts) > 1 {
		name += "/" + parts[1]
	}
	declared := false
	for _, dir := range ancestors(x.check.Dir) {
		needs := x.suite.repo.manifest(dir).needs()
		declared = declared || slices.Contains(needs, name) || slices.Contains(needs, "@types/"+name)
		if _, err := fs.Stat(x.session.Root().FS, path.Join(dir, "node_modules", name)); err == nil {
			return false
		}
	}
	return declared
}
