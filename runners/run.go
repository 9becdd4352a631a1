package runners

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"poing/runners/report"
	"poing/runners/sandbox"
)

// job is one run of one check.
type job struct {
	ctx      context.Context
	session  sandbox.Session
	suite    *Suite
	repo     *repo // as it is now
	check    *check
	scope    Scope
	deadline time.Time
	folder   string // the job's own, within the session's scratch folder

	report   *report.Report
	log      *report.Excerpt
	exit     sandbox.Exit
	narrowed bool
}

// Run runs one of the suite's checks on tree, which session must be open on.
// If the check follows build steps in a script, those that the session has not
// run yet come first. An error means that ctx ended or the executor broke.
func (s *Suite) Run(ctx context.Context, session sandbox.Session, tree Tree, c Check, scope Scope) (Result, error) {
	j := &job{ctx: ctx, session: session, suite: s, check: s.find(c.Name), scope: scope}
	if j.check == nil {
		return Result{}, fmt.Errorf("there is no check named %q", c.Name)
	}
	for _, earlier := range s.buildsFor(j.check) {
		if ran, _ := fs.Glob(session.Scratch().FS, s.folderPrefix(earlier)+"*"); len(ran) == 0 {
			if _, err := s.Run(ctx, session, tree, earlier.Check, Scope{}); err != nil {
				return Result{}, err
			}
		}
	}
	var err error
	if j.repo, err = newRepo(tree); err != nil {
		return Result{}, err
	}
	j.reset()
	began := time.Now()
	j.deadline = began.Add(j.timeout())
	step, run := j.check.step, runScript
	if step.tool != nil {
		run = step.tool.run
	}
	if err := run(j, slices.Clone(step.words[step.split:])); err != nil {
		return Result{}, fmt.Errorf("running %s: %w", c.Name, err)
	}
	result := j.result()
	result.Duration = time.Since(began)
	return result, nil
}

// buildsFor lists the build steps that come before a check in its script.
func (s *Suite) buildsFor(c *check) []*check {
	end := slices.Index(s.checks, c)
	start := end
	for start > 0 && s.checks[start-1].step.chained {
		start--
	}
	return slices.DeleteFunc(slices.Clone(s.checks[start:end]), func(c *check) bool { return c.Kind != Build })
}

// folderPrefix starts the name of each folder that a run of a check makes.
func (s *Suite) folderPrefix(c *check) string {
	return fmt.Sprintf("check%d-", slices.Index(s.checks, c))
}

// reset forgets what the job has run so far.
func (j *job) reset() {
	j.folder = j.suite.folderPrefix(j.check) + strconv.FormatInt(j.suite.jobs.Add(1), 10)
	j.log, j.exit = &report.Excerpt{}, sandbox.Exit{}
	j.report = report.New(&report.Files{Root: j.root(""), Dir: j.check.Dir, List: j.repo.files, Read: j.repo.tree.ReadFile})
}

// root returns a path of the tree as commands see it.
func (j *job) root(name string) string { return path.Join(j.session.Root().Path, name) }

// scratch returns a path in the job's folder as commands see it.
func (j *job) scratch(name string) string {
	return path.Join(j.session.Scratch().Path, j.folder, name)
}

// eventsFile is where our hooks write their results.
const eventsFile = "events"

// exec starts the check's program and reads its output and its hook's events.
func (j *job) exec(l launch) error {
	if j.scope.OrNothing && !j.narrowed {
		return nil
	}
	if l.parser == nil {
		l.parser = j.text(false)
	}
	litter := j.litter(l.litter)
	output := report.NewStream(l.parser)
	exit, err := j.session.Run(j.ctx, sandbox.Command{
		Args:    []string{"sh", "-c", j.script(l)},
		Dir:     j.check.step.start,
		Env:     slices.Concat(j.environment(), l.env),
		Stdin:   []byte(l.hook.content),
		Stdout:  output,
		Stderr:  output,
		Timeout: max(time.Until(j.deadline), time.Millisecond),
	})
	// Where a check takes several runs, any one that fails fails it.
	exit.Status = cmp.Or(exit.Status, j.exit.Status)
	j.exit = exit
	output.End()
	if l.collect != nil {
		l.collect()
	}
	if l.hook.name != "" {
		j.readEvents()
	}
	if litter = slices.DeleteFunc(litter, func(name string) bool { return !j.exists(name) }); len(litter) > 0 {
		// The tree is to be left tidy even if the run was interrupted.
		if _, err := j.session.Run(context.WithoutCancel(j.ctx), sandbox.Command{Args: append([]string{"rm", "-rf", "--"}, litter...)}); err != nil {
			return err
		}
	}
	return err
}

func (j *job) timedOut() bool { return j.exit.TimedOut || j.report.TimedOut }

func (j *job) text(tests bool) report.Parser {
	return j.report.Text(j.suite.goModules(), j.log, tests)
}

// script is the shell script that starts the check's program.
func (j *job) script(l launch) string {
	step := j.check.step
	lines := []string{"mkdir -p " + quote(j.scratch(""))}
	if l.hook.name != "" {
		lines = append(lines, "cat >"+quote(j.scratch(l.hook.name)))
	}
	lines = append(lines, "exec </dev/null", preferLocalTools(j.session, step.dir))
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

// preferLocalTools is a shell line that puts a project's own tools first.
func preferLocalTools(session sandbox.Session, dir string) string {
	var folders []string
	for _, dir := range ancestors(dir) {
		for _, bin := range []string{"node_modules/.bin", ".venv/bin", "venv/bin"} {
			folders = append(folders, path.Join(session.Root().Path, dir, bin))
		}
	}
	return "PATH=" + quote(strings.Join(folders, ":")) + `:"$PATH"`
}

// environment tells our hooks where they are, and keeps caches out of the tree.
func (j *job) environment() []string {
	shared := j.session.Scratch().Path
	return append(quiet(),
		"POING_ROOT="+j.root(""), "POING_EVENTS="+j.scratch(eventsFile), "POING_REPORTS="+j.scratch(""), "POING_ONLY=",
		"MYPY_CACHE_DIR="+shared+"/mypy", "COVERAGE_FILE="+shared+"/coverage", "HYPOTHESIS_STORAGE_DIRECTORY="+shared+"/hypothesis",
	)
}

// quiet turns off tools' caches in the tree, greetings and calls home.
func quiet() []string {
	return []string{
		"PYTHONDONTWRITEBYTECODE=1", "RUFF_NO_CACHE=true", "npm_config_update_notifier=false", "CARGO_TERM_COLOR=never",
		"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1", "DOTNET_CLI_UI_LANGUAGE=en", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1",
	}
}
