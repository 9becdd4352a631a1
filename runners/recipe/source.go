package recipe

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"poing/config"
	"poing/internal/lang"
	"poing/internal/lazy"
	"poing/internal/makefile"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/deps"
	"poing/runners/recipe/workflow"
)

// source is the default branch, which recipes are made from.
type source struct {
	tree  tree.Tree
	files []string
	jobs  []workflow.Job
	tests []workflow.Job // the job that tests each folder
	suite *runners.Suite // with no recipe
}

func readSource(t tree.Tree, settings config.Fix) (*source, error) {
	files, err := t.Files()
	if err != nil {
		return nil, fmt.Errorf("listing the default branch's files: %w", err)
	}
	s := &source{tree: t, files: files, jobs: workflow.Read(t)}
	s.tests = testJobs(s.jobs)
	// A configured check may name a folder that only the checkout has.
	settings.TestCommand, settings.Checks = "", nil
	s.suite, err = runners.Detect(t, settings)
	return s, err
}

func (s *source) has(file string) bool {
	_, found := slices.BinarySearch(s.files, file)
	return found
}

func (s *source) read(dir, name string) string {
	content, _ := s.tree.ReadFile(path.Join(dir, name))
	return strings.TrimPrefix(string(content), "\ufeff")
}

// find returns the group of the first match in any of some files, in dir or else above it.
func (s *source) find(dir string, re *regexp.Regexp, names ...string) string {
	for ; ; dir = path.Dir(dir) {
		for _, name := range names {
			if m := re.FindStringSubmatch(s.read(dir, name)); m != nil {
				return m[1]
			}
		}
		if dir == "" || dir == "." {
			return ""
		}
	}
}

var declaring = lazy.Regexp(`(?:^|/)(?:\.nvmrc|\.\w+-version|\.tool-versions|\.?mise\.toml|\.sdkmanrc|rust-toolchain(?:\.toml)?|global\.json|package\.json|pyproject\.toml|setup\.(?:py|cfg)|` +
	`tox\.ini|noxfile\.py|pytest\.ini|Pipfile|[\w-]*requirements[\w-]*\.txt|go\.(?:mod|work)|Cargo\.toml|pom\.xml|(?:build|settings)\.gradle(?:\.kts)?|Gemfile|Rakefile|composer\.json|` +
	`CMakeLists\.txt|meson\.build|(?:GNU)?[mM]akefile|[jJ]ustfile|pnpm-workspace\.yaml|\.pre-commit-config\.yaml|\.golangci\.\w+|` +
	`(?:docker-)?compose[\w.-]*\.ya?ml|\.env\.(?:example|sample|template|dist))$|^\.github/(?:workflows|actions)/.*\.ya?ml$`)

// folders lists the root and those of the projects.
func (s *source) folders() []string {
	dirs := []string{"."}
	for _, p := range s.suite.Projects() {
		dirs = append(dirs, cmp.Or(p.Dir, "."))
	}
	return dirs
}

// declarations lists the files that say how the repository is built and tested, those nearest the root first.
func (s *source) declarations() []string {
	dirs := s.folders()
	files := slices.DeleteFunc(slices.Clone(s.files), func(file string) bool {
		return !strings.HasPrefix(file, ".github/") && !slices.Contains(dirs, path.Dir(file)) || !declaring().MatchString(file)
	})
	slices.SortStableFunc(files, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return files
}

// format is part of every key. Raise it when recipes are made in another way.
const format = 3

// key stands for all that a recipe is made from.
func (s *source) key(settings config.Fix, host hostTools) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d %q %q %q %q %q %q %q\n", format, settings.Tools, settings.Services, settings.Env, settings.SetupCommand, settings.TestCommand, settings.Checks, host.stamp())
	fmt.Fprintln(hash, settings.Tools == nil, settings.Services == nil, s.suite.Settings(s.suite.Checks()))
	for _, file := range s.declarations() {
		fmt.Fprintf(hash, "%q %x\n", file, sha256.Sum256([]byte(s.read("", file))))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// makeInstalls reports whether the Makefile's test target fetches something, which no check can.
func (s *source) makeInstalls() bool {
	m := makefile.Parse(s.read("", "Makefile"))
	test := m.Rules["test"]
	if test == nil {
		return false
	}
	return slices.ContainsFunc(append([]string{"test"}, test.Needs...), func(target string) bool {
		return m.Rules[target] != nil && slices.ContainsFunc(m.Rules[target].Recipe, func(line string) bool {
			return slices.ContainsFunc(workflow.Commands("", strings.TrimLeft(m.Expand(line), "@-\t ")), deps.IsInstall)
		})
	})
}

// install says what to install for a suite.
func (s *source) install(settings config.Fix, suite *runners.Suite) deps.Options {
	checked := s.folders()
	var commands []string
	for _, c := range suite.Checks() {
		checked, commands = append(checked, cmp.Or(c.Dir, ".")), append(commands, c.Command)
		if strings.HasPrefix(c.Command, "make ") {
			commands = append(commands, s.read(c.Dir, "Makefile"))
		}
	}
	slices.Sort(checked)
	return deps.Options{
		Tools: settings.Tools, Services: settings.Services, Env: settings.Env, Setup: settings.SetupCommand,
		Linters: s.linters(suite.Checks()), Lines: s.installLines(), Unlocked: settings.Inferred.Unlocked, Checked: slices.Compact(checked),
		Builds: settings.Inferred.Builds, Go: deps.GoChecksIn(strings.Join(commands, "\n")),
	}
}

// hasTests reports whether there is anything for a recipe to run.
func (s *source) hasTests() bool {
	return slices.ContainsFunc(s.files, func(file string) bool { return lang.IsTest(file) && lang.Of(file) != nil })
}
