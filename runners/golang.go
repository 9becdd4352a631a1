package runners

import (
	"go/build"
	"go/format"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
	"poing/runners/report"
)

type golang struct{}

const installGo = "install Go from go.dev"

var goTools = []*tool{
	{command: "go test", kind: Tests, install: installGo, run: runGoTest},
	{command: "go build", kind: Build, install: installGo, run: runGoBuild},
	{command: "go vet", kind: Lint, install: installGo, run: asText()},
	{command: "golangci-lint run", kind: Lint, install: "install it from golangci-lint.run", run: runGolangci},
}

func (golang) tools() []*tool       { return goTools }
func (golang) extensions() []string { return []string{".go"} }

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
		if !slices.ContainsFunc(r.under(dir), func(file string) bool { return strings.HasSuffix(file, ".go") }) {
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

func runGoTest(j *job, args []string) error {
	args, left := j.narrowGo(without(args, "-failfast", "--failfast", "-json"))
	if !left {
		return nil
	}
	var parser *report.GoTest
	flags := []string{"-json", j.goTimeout()}
	run := func(args []string) error {
		parser = j.report.GoTest(j.suite.goModules(), j.log)
		return j.exec(launch{args: slices.Concat(flags, args), parser: parser})
	}
	err := run(args)

	// Either flag would spoil Go's caches, so each is used only when needed.
	plain := len(flags)
	if parser.Imitated && len(j.report.Cases) > 0 && !hasFlag(args, "-exec") {
		// After one line with the test binary's own mark, Go believes no other kind.
		flags = append(flags, "-exec", quote(`sh -c 'printf "\026=== NAME  \n"; exec "$0" "$@"'`))
	}
	if strings.Contains(j.log.String(), ": too many errors\n") {
		flags = append(flags, "-gcflags=-e")
	}
	if err == nil && len(flags) > plain && !j.timedOut() {
		j.reset()
		err = run(args)
	}

	// A panic ends a package's tests, so go on with those that it kept from running.
	others := slices.DeleteFunc(slices.Clone(args), j.isGoPackage)
	crashed := parser.Crashed
	for _, name := range slices.Sorted(maps.Keys(crashed)) {
		var done []string
		// Where every test panics, going on shows nothing more.
		for runs, next := 0, crashed[name]; len(next) > 0 && runs < 20 && len(done) < 4*maxNarrowed; runs, next = runs+1, parser.Crashed[name] {
			if err != nil || j.timedOut() || len(others) == len(args) || hasFlag(args, "-skip", "-args") {
				return err
			}
			done = append(done, next...)
			err = run(slices.Concat(others, []string{"-skip", quote("^(" + strings.Join(done, "|") + ")$"), quote(name)}))
		}
	}
	return err
}

// goTimeout sets Go's own limit. That one shows where a test hangs, so it is to come before ours.
func (j *job) goTimeout() string { return "-timeout=" + (j.timeout() * 9 / 10).String() }

func (j *job) isGoPackage(arg string) bool {
	module := j.suite.owner(golang{}, j.check.Dir)
	return arg == "." || strings.HasPrefix(arg, "./") || module != nil && module.name != "" && inside(arg, module.name)
}

// narrowGo applies the job's scope to the arguments of go test, and reports
// whether anything is left to run.
func (j *job) narrowGo(args []string) ([]string, bool) {
	module := j.suite.owner(golang{}, j.check.Dir)
	if len(j.scope.Tests)+len(j.scope.Near) == 0 || module == nil {
		return args, true
	}
	all := slices.IndexFunc(args, func(arg string) bool { return arg == "./..." || arg == module.name+"/..." })
	dirs, names := j.goPackagesNear(module, args), []string{}
	for _, test := range j.scope.Tests {
		name, _, _ := strings.Cut(test.Name, "/")
		names = append(names, regexp.QuoteMeta(name))
		if dirs = append(dirs, parent(test.File)); !j.repo.has(test.File) {
			all = -1
		}
	}
	slices.Sort(dirs)
	slices.Sort(names)
	if dirs = slices.Compact(dirs); all >= 0 && len(dirs) <= maxNarrowed {
		var packages []string
		for _, dir := range dirs {
			if inside(dir, j.check.Dir) {
				packages = append(packages, quote("./"+below(dir, j.check.Dir)))
			}
		}
		if j.narrowed = true; len(packages) == 0 {
			return nil, false
		}
		args = slices.Replace(args, all, all+1, packages...)
	}
	if names = slices.Compact(names); len(j.scope.Near) == 0 && len(names) <= maxNarrowed && !hasFlag(args, "-run") {
		j.narrowed = true
		args = slices.Insert(args, 0, "-run", quote("^("+strings.Join(names, "|")+")$"))
	}
	if len(names) > 0 {
		args = slices.Insert(args, 0, "-count=1") // a rerun is not to come from the cache
	}
	return args, true
}

var goTags = lazy.Regexp(`-tags[= ]('[^']*'|"[^"]*"|\S+)`)

// goPackagesNear lists the folders of the scope's packages and of their
// importers. It leaves out those that args do not build: naming one is an error.
func (j *job) goPackagesNear(module *project, args []string) []string {
	var changed, imports, dirs []string
	for _, file := range j.scope.Near {
		dir, _, _ := strings.Cut("/"+parent(file), "/testdata")
		if owner := j.suite.owner(golang{}, file); owner != nil {
			changed = append(changed, strings.TrimPrefix(dir, "/"))
			imports = append(imports, `"`+path.Join(owner.name, below(changed[len(changed)-1], owner.dir))+`"`)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	target := build.Default
	target.BuildTags = strings.Fields(strings.ReplaceAll(unquote(capture(goTags(), strings.Join(args, " "))), ",", " "))
	target.OpenFile = func(file string) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(j.repo.read("", file))), nil
	}
	for _, file := range j.repo.under(module.dir) {
		if !strings.HasSuffix(file, ".go") || foreign(file) || j.suite.owner(golang{}, file) != module {
			continue
		}
		source := j.repo.read("", file)
		if slices.Contains(changed, parent(file)) || slices.ContainsFunc(imports, func(name string) bool { return strings.Contains(source, name) }) {
			if built, err := target.MatchFile(parent(file), path.Base(file)); built || err != nil {
				dirs = append(dirs, parent(file))
			}
		}
	}
	return dirs
}

func runGoBuild(j *job, args []string) error {
	if !hasFlag(args, "-o") && !j.check.step.chained {
		args = slices.Insert(args, 0, "-o", "/dev/null")
	}
	return j.exec(launch{args: args})
}

var golangciRule = lazy.Regexp(`^(.*) \((\w+)\)$`)

func runGolangci(j *job, args []string) error {
	flags := []string{"--fix=false", "--max-issues-per-linter=0", "--max-same-issues=0", "--allow-parallel-runners"}
	err := j.exec(launch{args: append(args, flags...)})
	for i := range j.report.Diagnostics {
		d := &j.report.Diagnostics[i]
		if m := golangciRule().FindStringSubmatch(d.Message); m != nil {
			if d.Message = m[1]; m[2] != "typecheck" {
				d.Kind, d.Rule = diag.Lint, m[2]
			}
		}
	}
	return err
}
