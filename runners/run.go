package runners

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"poing/runners/coverage"
	"poing/runners/report"
	"poing/runners/sandbox"
)

// execution is one run of one check.
type execution struct {
	ctx      context.Context
	session  sandbox.Session
	suite    *Suite
	repo     *repo // as it is now
	check    *check
	scope    Scope
	deadline time.Time
	folder   string // the execution's own, within the session's scratch folder

	report   *report.Report
	log      *report.Excerpt
	exit     sandbox.Exit
	narrowed bool
	profile  *coverage.Profile
	locating bool // the profile is for Suspects
}

// Run runs one of the suite's checks on tree, which session must be open on.
// If the check follows build steps in a script, those that the session has not
// run yet come first. Runs in different sessions may overlap. An error means
// that ctx ended or the executor broke.
func (s *Suite) Run(ctx context.Context, session sandbox.Session, tree Tree, c Check, scope Scope) (Result, error) {
	x, err := s.prepare(ctx, session, tree, c, scope)
	if err != nil {
		return Result{}, err
	}
	if scope.OnStart != nil {
		scope.OnStart()
	}
	began, run := time.Now(), runScript
	if tool := x.check.step.tool; tool != nil {
		run = tool.run
	}
	if err := run(x, x.check.args()); err != nil {
		return Result{}, fmt.Errorf("running %s: %w", c.Name, err)
	}
	result := x.result()
	result.Duration = time.Since(began)
	if lines := x.profile.Lines(); len(lines) > 0 && len(result.Tests) > 0 {
		result.Coverage = lines
	}
	return result, nil
}

// prepare runs the build steps that a check needs, and starts its clock.
func (s *Suite) prepare(ctx context.Context, session sandbox.Session, tree Tree, c Check, scope Scope) (*execution, error) {
	x := &execution{ctx: ctx, session: session, suite: s, check: s.find(c.Name), scope: scope, profile: coverage.New(scope.Cover)}
	if x.check == nil {
		return nil, fmt.Errorf("there is no check named %q", c.Name)
	}
	for _, earlier := range s.buildsFor(x.check) {
		if ran, _ := fs.Glob(session.Scratch().FS, s.folderPrefix(earlier)+"*"); len(ran) == 0 {
			if _, err := s.Run(ctx, session, tree, earlier.Check, Scope{}); err != nil {
				return nil, err
			}
		}
	}
	var err error
	if x.repo, err = newRepo(tree); err != nil {
		return nil, err
	}
	x.reset()
	x.deadline = time.Now().Add(x.timeout())
	return x, nil
}

// args are the words that follow the tool's command.
func (c *check) args() []string { return slices.Clone(c.step.words[c.step.split:]) }

// buildsFor lists the build steps that come before a check in its script.
func (s *Suite) buildsFor(c *check) []*check {
	end := slices.Index(s.checks, c)
	start := end
	for start > 0 && s.checks[start-1].step.chained {
		start--
	}
	return slices.DeleteFunc(slices.Clone(s.checks[start:end]), func(c *check) bool { return !c.step.builds() })
}

// StandsApart reports whether a check needs no other before it and leaves nothing that another needs, so that it can run beside them.
func (s *Suite) StandsApart(c Check) bool {
	at := slices.Index(s.checks, s.find(c.Name))
	step := s.checks[at].step
	if c.Kind == Lint || step.tool == nil || step.tool.command != "tsc" {
		return c.Kind == Lint
	}
	return !slices.ContainsFunc(s.checks[:at], func(earlier *check) bool { return earlier.step.builds() }) &&
		(!step.builds() || !slices.ContainsFunc(s.checks[at+1:], func(later *check) bool { return later.Kind != Lint }))
}

// folderPrefix starts the name of each folder that a run of a check makes.
func (s *Suite) folderPrefix(c *check) string {
	return fmt.Sprintf("check%d-", slices.Index(s.checks, c))
}

// reset forgets what the execution has run so far.
func (x *execution) reset() {
	x.folder = x.suite.folderPrefix(x.check) + strconv.FormatUint(rand.Uint64(), 36)
	x.log, x.exit = &report.Excerpt{}, sandbox.Exit{}
	x.report = report.New(x.files())
}

func (x *execution) files() *report.Files {
	return &report.Files{Root: x.root(""), Dir: x.check.Dir, List: x.repo.files, Read: x.repo.tree.ReadFile}
}

// root returns a path of the tree as commands see it.
func (x *execution) root(name string) string { return path.Join(x.session.Root().Path, name) }

// scratch returns a path in the execution's folder as commands see it.
func (x *execution) scratch(name string) string {
	return path.Join(x.session.Scratch().Path, x.folder, name)
}

// eventsFile is where our hooks write their results.
const eventsFile = "events"

// exec starts the check's program and reads its output and its hook's events.
func (x *execution) exec(l launch) error {
	if x.scope.OrNothing && !x.narrowed {
		return nil
	}
	if l.parser == nil {
		l.parser = x.text(false)
	}
	output := report.NewStream(x.watch(l.parser, x.report))
	stopWatching := x.watchEvents()
	exit, err := x.session.Run(x.ctx, sandbox.Command{
		Args:    []string{"sh", "-c", x.script(l)},
		Dir:     x.check.step.start,
		Env:     slices.Concat(x.environment(), l.env),
		Stdin:   archive(l.files),
		Stdout:  output,
		Stderr:  output,
		Timeout: max(time.Until(x.deadline), time.Millisecond),
	})
	stopWatching()
	// Where a check takes several runs, any one that fails fails it.
	exit.Status = cmp.Or(exit.Status, x.exit.Status)
	x.exit = exit
	output.End()
	if l.collect != nil {
		l.collect()
	}
	x.readEvents()
	return err
}

func (x *execution) timedOut() bool { return x.exit.TimedOut || x.report.TimedOut }

func (x *execution) text(tests bool) report.Parser {
	return x.report.Text(x.suite.goModules(), x.log, tests)
}

// script is the shell script that starts the check's program.
func (x *execution) script(l launch) string {
	step := x.check.step
	lines := []string{"mkdir -p " + quote(x.scratch(""))}
	if len(l.files) > 0 {
		lines = append(lines, "tar -xmof - -C "+quote(x.scratch(""))+" || exit 127")
	}
	lines = append(lines, "exec </dev/null", preferLocalTools(x.session, step.dir))
	for _, line := range step.prelude {
		lines = append(lines, line+" || exit 127")
	}
	for _, assignment := range step.env {
		lines = append(lines, "export "+assignment)
	}
	command := step.script
	if step.words != nil {
		command = strings.Join(slices.Concat(step.words[:step.split], l.args), " ")
	}
	return strings.Join(slices.Concat(lines, l.setup, []string{command}), "\n")
}

// archive packs files for tar.
func archive(files map[string]string) []byte {
	if len(files) == 0 {
		return nil
	}
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for name, content := range files {
		// Writing to memory cannot fail.
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})
		_, _ = io.WriteString(w, content)
	}
	_ = w.Close()
	return packed.Bytes()
}

// preferLocalTools is a shell line that puts a project's own tools first.
func preferLocalTools(session sandbox.Session, dir string) string {
	var folders []string
	for _, dir := range ancestors(dir) {
		for _, bin := range []string{"node_modules/.bin", ".venv/bin", "venv/bin", "vendor/bin"} {
			folders = append(folders, path.Join(session.Root().Path, dir, bin))
		}
	}
	return "PATH=" + quote(strings.Join(folders, ":")) + `:"$PATH"`
}

// WithLocalTools makes a program find the tools of the project in dir, as a check does.
func WithLocalTools(session sandbox.Session, dir string, args []string) []string {
	return append([]string{"sh", "-c", preferLocalTools(session, dir) + "\n" + `exec "$@"`, "sh"}, args...)
}

// environment tells our hooks where they are, and where tools keep their caches.
func (x *execution) environment() []string {
	caches := x.session.Scratch().Path
	env := append(quiet(), "POING_ROOT="+x.root(""), "POING_EVENTS="+x.scratch(eventsFile), "POING_REPORTS="+x.scratch(""), "POING_ONLY=", "POING_TESTS=", "POING_STOP_AFTER=", "POING_BYTECODE=")
	if x.scope.Fresh {
		caches = x.scratch("")
		env = append(env, "GOLANGCI_LINT_CACHE="+caches+"/golangci", "TURBO_FORCE=true", "NX_SKIP_NX_CACHE=true", "WIREIT_CACHE=none")
	}
	return append(env, "MYPY_CACHE_DIR="+caches+"/mypy", "COVERAGE_FILE="+caches+"/coverage", "HYPOTHESIS_STORAGE_DIRECTORY="+caches+"/hypothesis")
}

// quiet lists the variables that turn off tools' greetings, colours and calls home.
func quiet() []string {
	var env []string
	for _, chain := range toolchains() {
		if chain, ok := chain.(noisy); ok {
			env = append(env, chain.quiet()...)
		}
	}
	return env
}
