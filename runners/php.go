package runners

import (
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"poing/runners/report"
)

type php struct{}

var phpTools = []*tool{
	{command: "phpunit", kind: Tests, install: "install PHP, and run composer install", run: runPHPUnit},
	{command: "simple-phpunit", kind: Tests, install: "install PHP, and run composer install", run: runPHPUnit},
}

func (php) tools() []*tool                     { return phpTools }
func (php) extensions() []string               { return extensionsOf("php") }
func (php) formatter(*repo, string) *formatter { return nil }

var phpunitSettings = []string{"phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"}

func (php) projects(r *repo) []*project {
	var projects []*project
	for _, dir := range r.folders(append([]string{"composer.json"}, phpunitSettings...)...) {
		// The packages of a monorepo are tested from its root.
		if inFolder(dir, testFolders) || inFolder(dir, sampleFolders) || dir != "" && r.findAbove(parent(dir), phpunitSettings...) != "" {
			continue
		}
		command, source := "phpunit", r.find(dir, phpunitSettings...)
		if tests := r.under(join(dir, "tests")); source == "" {
			i := slices.IndexFunc(tests, isPHPTest)
			if i < 0 {
				continue
			}
			command, source = "phpunit tests", tests[i]
		}
		if r.find(dir, "composer.json pestphp/pest") != "" {
			command = "pest --log-junit junit.xml"
		}
		projects = append(projects, &project{dir: dir, apart: true, steps: r.steps(dir, command, source, Tests)})
	}
	return projects
}

func isPHPTest(file string) bool { return strings.HasSuffix(file, "Test.php") }

func runPHPUnit(x *execution, args []string) error {
	args = without(args, "--stop-on-failure", "--stop-on-error", "--stop-on-defect", "--log-teamcity=", "--cache-result")
	if !hasFlag(args, "--filter=") {
		files, narrowed := x.testFiles(php{}.extensions(), isPHPTest)
		if narrowed && len(files) == 0 {
			return nil
		}
		for i, file := range files {
			files[i] = regexp.QuoteMeta(strings.TrimSuffix(path.Base(file), ".php"))
		}
		if narrowed {
			args = slices.Insert(args, 0, "--filter", quote(`/\b(?:`+strings.Join(files, "|")+`)::/`))
		}
	}
	// Unlike its JUnit file, this log is written as the tests run.
	args = slices.Insert(args, 0, "--log-teamcity", quote(x.scratch("teamcity")))
	return x.exec(launch{args: args, parser: report.Log(x.log), collect: func() {
		x.readOwn("teamcity", func(log io.Reader) { report.Feed(x.report.PHPUnit(), log) })
	}})
}
