package runners

import (
	"go/build"
	"go/format"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
	"poing/runners/report"
)

type golang struct{}

const installGo = "install Go from go.dev"

var goTools = []*tool{
	{command: "go test", kind: Tests, install: installGo, run: coverGoTests, locate: locateGo, reaches: goBuilds},
	{command: "go build", kind: Build, install: installGo, run: runGoBuild, reaches: goBuilds},
	{command: "go vet", kind: Lint, install: installGo, run: asText, reaches: goBuilds},
	{command: "golangci-lint run", kind: Lint, install: "install it from golangci-lint.run", run: runGolangci, reaches: goBuilds},
}

func (golang) tools() []*tool       { return goTools }
func (golang) extensions() []string { return extensionsOf("go") }

func (golang) formatter(*repo, string) *formatter { return &formatter{function: format.Source} }

var (
	goModule   = lazy.Regexp(`(?m)^module\s+"?([^\s"]+)`)
	goRequired = lazy.Regexp(`(?m)^(?:require)?\s+(\S+) v\d`)
	goReplaced = lazy.Regexp(`(?m)^(?:replace)?\s+(\S+)(?: v\S+)? => \.`)
)

func (golang) projects(r *repo) []*project {
	var projects []*project
	for _, dir := range r.folders("go.mod") {
		manifest := r.read(dir, "go.mod")
		p := &project{dir: dir, name: capture(goModule(), manifest), needs: captures(goReplaced(), manifest), apart: true}
		// Without a workspace or a replace, a module uses the others' releases.
		if r.findAbove(dir, "go.work") != "" {
			p.needs = append(p.needs, captures(goRequired(), manifest)...)
		}
		projects = append(projects, p)
		sample := inFolder(dir, sampleFolders) && r.findAbove(parent(dir), "go.mod") != ""
		if sample || !slices.ContainsFunc(r.under(dir), func(file string) bool { return strings.HasSuffix(file, ".go") }) {
			continue
		}
		p.steps = r.steps(dir, "go test ./...", path.Join(dir, "go.mod"), Tests)
		if file := r.findAbove(dir, ".golangci.*"); file != "" {
			p.steps = append(p.steps, r.steps(dir, "golangci-lint run", file, Lint)...)
		}
	}
	return projects
}

// goModules maps the paths of the repository's modules to their folders.
func (s *Suite) goModules() map[string]string {
	modules := map[string]string{}
	for _, p := range s.projects {
		if p.chain == (golang{}) {
			modules[p.name] = p.dir
		}
	}
	return modules
}

// goTests runs go test, with the files and the set-up of l.
func (x *execution) goTests(args []string, l launch) error {
	args, left := x.narrowGo(without(args, "-failfast", "--failfast", "-json"))
	if !left {
		return nil
	}
	var parser *report.GoTest
	flags := []string{"-json", "-failfast=false", x.goTimeout()}
	if x.scope.Fresh || len(x.scope.Tests) > 0 {
		flags = append(flags, "-count=1")
	}
	run := func(args []string) error {
		parser = x.report.GoTest(x.suite.goModules(), x.log)
		l.args, l.parser = slices.Concat(flags, args), parser
		return x.exec(l)
	}
	err := run(args)

	// Either flag would spoil Go's caches, so each is used only when needed.
	plain := len(flags)
	if parser.Imitated && len(x.report.Cases) > 0 && !hasFlag(args, "-exec") {
		// After one line with the test binary's own mark, Go believes no other kind.
		flags = append(flags, "-exec", quote(`sh -c 'printf "\026=== NAME  \n"; exec "$0" "$@"'`))
	}
	if strings.Contains(x.log.String(), ": too many errors\n") {
		flags = append(flags, "-gcflags=-e")
	}
	if err == nil && len(flags) > plain && !x.timedOut() {
		x.reset()
		err = run(args)
	}

	// A panic ends a package's tests, so go on with those that it kept from running.
	others := slices.DeleteFunc(slices.Clone(args), x.isGoPackage)
	crashed := parser.Crashed
	for _, name := range slices.Sorted(maps.Keys(crashed)) {
		var done []string
		for runs, next := 0, crashed[name]; next != nil; runs, next = runs+1, parser.Crashed[name] {
			// Where every test panics, going on shows nothing more.
			if err != nil || x.timedOut() || len(others) == len(args) || hasFlag(args, "-skip", "-args") || len(next) == 0 || runs == 20 || len(done) > 4*maxNarrowed {
				x.report.EndEarly(report.GoCrash(name))
				break
			}
			done = append(done, next...)
			err = run(slices.Concat(others, []string{"-skip", quote("^(" + strings.Join(done, "|") + ")$"), quote(name)}))
		}
	}
	return err
}

// prepareScript passes flags to any go test that a command starts.
func (golang) prepareScript(x *execution, l *launch) {
	var flags string
	if len(l.args) > 0 && l.args[0] == "make" {
		flags = x.goTimeout() + " -v" // only with -v does go test name the tests that pass
	}
	if x.scope.Fresh {
		flags += " -count=1"
	}
	if flags != "" && len(x.suite.goModules()) > 0 {
		l.setup = append(l.setup, `export GOFLAGS="`+flags+` $(go env GOFLAGS 2>/dev/null)"`)
	}
}

// goTimeout sets Go's own limit. That one shows where a test hangs, so it is to come before ours.
func (x *execution) goTimeout() string { return "-timeout=" + (x.timeout() * 9 / 10).String() }

func (x *execution) isGoPackage(arg string) bool {
	module := x.suite.owner(golang{}, x.check.Dir)
	return arg == "." || strings.HasPrefix(arg, "./") || module != nil && module.name != "" && inside(arg, module.name)
}

var goTags = lazy.Regexp(`-tags[= ]('[^']*'|"[^"]*"|\S+)`)

// goBuilds reports whether a file's name and build constraints let a step compile it.
func goBuilds(r *repo, s step, file string) bool {
	target := build.Default
	target.CgoEnabled = true
	target.BuildTags = strings.Fields(strings.ReplaceAll(unquote(capture(goTags(), s.String())), ",", " "))
	target.OpenFile = func(file string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(r.read("", file))), nil
	}
	built, err := target.MatchFile(parent(file), path.Base(file))
	return built || err != nil
}

func runGoBuild(x *execution, args []string) error {
	if !hasFlag(args, "-o") && !x.check.step.chained {
		args = slices.Insert(args, 0, "-o", "/dev/null")
	}
	return x.exec(launch{args: args})
}

var golangciRule = lazy.Regexp(`^(.*?) \((\w+)\)(?:; .*)?$`)

func runGolangci(x *execution, args []string) error {
	flags := []string{"--fix=false", "--max-issues-per-linter=0", "--max-same-issues=0", "--allow-parallel-runners"}
	err := x.exec(launch{args: append(args, flags...)})
	for i := range x.report.Diagnostics {
		d := &x.report.Diagnostics[i]
		if m := golangciRule().FindStringSubmatch(d.Message); m != nil {
			if d.Message = m[1]; m[2] != "typecheck" {
				d.Kind, d.Rule = diag.Lint, m[2]
			}
		}
	}
	return err
}
