package runners

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"poing/config"
	"poing/internal/testenv"
)

// memory is a Tree of contents by path.
type memory = testenv.Files

func detect(t testing.TB, tree Tree, cfg config.Fix) *Suite {
	t.Helper()
	suite, err := Detect(tree, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return suite
}

func TestDetect(t *testing.T) {
	const pytestFile, unittestFile = "def test_a(): pass", "import unittest"
	for name, test := range map[string]struct {
		tree    memory
		command string
		want    []string // kind, folder, command and source
	}{
		"a command replaces detection": {memory{"go.mod": "module a", "a.go": ""}, "./build.sh && ./verify.sh --all", []string{
			"build  ./build.sh < test_command", "test  ./verify.sh --all < test_command"}},
		"a script that is more than && steps stays whole": {memory{}, "lint || true; pytest", []string{
			"test  lint || true; pytest < test_command"}},
		"a script that calls itself": {memory{"package.json": `{"scripts": {"test": "npm test"}}`}, "", []string{
			"test  npm test < package.json: scripts.test"}},
		"steps of nested scripts": {memory{"package.json": `{"scripts": {"pretest": "eslint --fix .", "lint": "eslint --fix .",
			"test": "cross-env TZ=UTC npm run zone -- -i && jest --watch", "zone": "date && jest zone"}}`, ".eslintrc": ""}, "", []string{
			"lint  eslint . < package.json: scripts.test",
			"test  TZ=UTC jest zone -i < package.json: scripts.test → scripts.zone",
			"test  jest < package.json: scripts.test"}},
		"a script repeats a step": {memory{"package.json": `{"scripts": {"test": "export TZ=UTC && jest && export TZ=Asia/Tokyo && jest && migrate && jest"}}`}, "", []string{
			"test  jest < package.json: scripts.test", "test  jest < package.json: scripts.test",
			"build  migrate < package.json: scripts.test", "test  jest < package.json: scripts.test"}},
		"two scripts have a step, with other variables": {memory{"package.json": `{"scripts": {"test": "export A=1 && eslint . && jest", "lint": "eslint ."}}`}, "", []string{
			"lint  eslint . < package.json: scripts.test", "test  jest < package.json: scripts.test", "lint  eslint . < package.json: scripts.lint"}},
		"npm's placeholder": {memory{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, "", nil},
		"a workspace's members, not its fan-out": {memory{
			"package.json": `{"scripts": {"test": "pnpm -r test"}}`, "pnpm-workspace.yaml": "",
			"a/package.json": `{"scripts": {"test": "vitest"}}`, "a/tsconfig.json": "", "a/test/fixture/package.json": `{"scripts": {"test": "x"}}`}, "", []string{
			"test a vitest < a/package.json: scripts.test", "build a tsc --noEmit < a/tsconfig.json"}},
		"a member that the root's script leaves out keeps its default": {memory{
			"package.json":   `{"workspaces": ["*"], "scripts": {"test": "turbo run test:ci"}}`,
			"a/package.json": `{"scripts": {"test:ci": "jest --ci"}, "devDependencies": {"jest": "*"}}`, "b/package.json": `{"devDependencies": {"ava": "*"}}`}, "", []string{
			"test a jest --ci < package.json: scripts.test → a/package.json: scripts.test:ci", "test b ava < b/package.json: depends on ava"}},
		"members that the root's runner lists run once": {memory{
			"package.json": `{"scripts": {"test": "vitest run"}}`, "pnpm-workspace.yaml": "", "vitest.config.ts": `test: {projects: ["./lib/*"]}`,
			"lib/a/package.json": `{"scripts": {"test": "vitest"}}`, "lib/b/package.json": `{"scripts": {"test": "vitest -c own.ts"}}`,
			"app/package.json": `{"scripts": {"test": "vitest"}}`}, "", []string{
			"test  vitest run < package.json: scripts.test", "test app vitest < app/package.json: scripts.test",
			"test lib/b vitest -c own.ts < lib/b/package.json: scripts.test"}},
		"a package with a lock file of its own": {memory{"pnpm-workspace.yaml": "", "web/package-lock.json": "",
			"web/package.json": `{"scripts": {"test": "run $npm_package_name"}}`}, "", []string{
			"test web npm run test < web/package.json: scripts.test"}},
		"Yarn without node_modules": {memory{"package.json": `{"scripts": {"test": "jest"}}`, "yarn.lock": "", ".yarnrc.yml": ""}, "", []string{
			"test  yarn exec jest < package.json: scripts.test"}},
		"make and go test are one suite": {memory{"go.mod": "module a", "a.go": "", "tools/go.mod": "module a/tools", "tools/t.go": "", "testdata/go.mod": "",
			"Makefile": "GO ?= go\nFLAGS = -cpu 1,4\n.PHONY: vet\nvet:\n\t$(GO) vet ./...\ntest: vet # all\n\t@echo testing\n\t@$(GO) test $(FLAGS) \\\n\t  a/...\n"}, "", []string{
			"lint  go vet ./... < Makefile: test", "test  go test -cpu 1,4 a/... < Makefile: test", "test tools go test ./... < tools/go.mod"}},
		"a recipe that clears Go's results first": {memory{"go.mod": "module a", "a.go": "", "Makefile": "test:\n\tgo clean -testcache && $(MAKE) race\nrace:\n\tgo test -race .\n"}, "", []string{
			"test  go test -race . < Makefile: test → race"}},
		"a recipe that only make can read": {memory{"go.mod": "module a", "a.go": "", "Makefile": "ifdef X\nF=-race\nendif\ntest:\n\tgo test $(F) ./..."}, "", []string{
			"test  make test < Makefile: test"}},
		"a recipe that needs a file built": {memory{"Makefile": "test: data.bin\n\tpytest\n", "test_a.py": pytestFile}, "", []string{
			"test  make test < Makefile: test"}},
		"tox and a runner of the project's own": {memory{"pyproject.toml": "", "tests/runtests.py": "", "tests/a/tests.py": unittestFile, "a.js": "",
			"package.json": `{"scripts": {"pretest": "eslint .", "test": "grunt test"}}`,
			"tox.ini":      "[testenv]\nchangedir = tests\ncommands =\n    {envpython} runtests.py {posargs}\n\n[testenv:docs]\ncommands = make html\n"}, "", []string{
			"test tests python3 runtests.py < tox.ini: commands"}},
		"tox's set-up is left out": {memory{"test_a.py": "", "tox.ini": "[testenv]\nsetenv =\n  MODE = test\ncommands =\n  pip install pytest\n  pytest {posargs:-q}\n"}, "", []string{
			"test  MODE=test pytest -q < tox.ini: commands"}},
		"make only starts tox": {memory{"test_a.py": "", "Makefile": "test:\n\t# all versions\n\ttox -p\n", "tox.ini": "[testenv]\ncommands = pytest\n"}, "", []string{
			"test  pytest < tox.ini: commands"}},
		"a Django site": {memory{"manage.py": "DJANGO_SETTINGS_MODULE", "shop/tests.py": ""}, "", []string{
			"test  python3 manage.py test < manage.py"}},
		"tests that are a package": {memory{"tests/__init__.py": "", "tests/test_a.py": "from . import b"}, "", []string{
			"test  python3 -m unittest discover tests -t . < tests/test_a.py"}},
		"tests in folders that are no packages": {memory{"tests/a/test_a.py": unittestFile, "tests/b/test_b.py": unittestFile}, "", []string{
			"test  python3 -m unittest discover tests/a < tests/a/test_a.py", "test  python3 -m unittest discover tests/b < tests/a/test_a.py"}},
		"scripts by a pattern": {memory{"pnpm-lock.yaml": "", "package.json": `{"scripts": {"test": "pnpm run \"/^test:/\"", "test:unit": "mocha", "other": "jest"}}`}, "", []string{
			"test  mocha < package.json: scripts.test → scripts.test:unit",
		}},
		"a list of scripts": {memory{"package.json": `{"scripts": {"test": "run-s test:*", "test:unit": "mocha", "test:lint": "prettier --write . && xo --fix | cat"}}`}, "", []string{
			"test  mocha < package.json: scripts.test → scripts.test:unit",
			"lint  prettier --check . < package.json: scripts.test → scripts.test:lint",
			"lint  xo | cat < package.json: scripts.test → scripts.test:lint"}},
		"a script's name says what an unknown program does": {memory{"package.json": `{"scripts": {"test": "npm run build:fixtures && npm run unit && npm run test:types",
			"build:fixtures": "gen test/data", "unit": "prepare && own-runner && rm -r out", "test:types": "own-checker"}}`}, "", []string{
			"build  gen test/data < package.json: scripts.test → scripts.build:fixtures",
			"build  prepare < package.json: scripts.test → scripts.unit",
			"test  own-runner < package.json: scripts.test → scripts.unit",
			"build  rm -r out < package.json: scripts.test → scripts.unit",
			"lint  own-checker < package.json: scripts.test → scripts.test:types"}},
		"a Makefile's exports": {memory{"Makefile": "export MODE := $(HOME)/a\ntest:\n\tpytest\n"}, "", []string{
			`test  MODE="${HOME}/a" pytest < Makefile: test`}},
		"ruff through pre-commit": {memory{"test_a.py": pytestFile, ".pre-commit-config.yaml": "  - id: ruff\n"}, "", []string{
			"test  python3 -m pytest < test_a.py", "lint  ruff check . < .pre-commit-config.yaml"}},
		"a Python project within another": {memory{"test_a.py": pytestFile, "b/setup.py": "", "b/test_b.py": pytestFile, "examples/c/setup.py": "", "examples/c/test_c.py": pytestFile}, "", []string{
			"test  python3 -m pytest --ignore=b --ignore=examples/c < test_a.py", "test b python3 -m pytest < b/test_b.py"}},
		"settings among a project's tests": {memory{"test_a.py": pytestFile, "testing/inner/pytest.ini": "", "testing/inner/test_b.py": pytestFile}, "", []string{
			"test  python3 -m pytest < test_a.py"}},
		"a quiet change of folder": {memory{"web/package.json": `{"scripts": {"test": "jest"}}`}, "cd web >/dev/null && npm test", []string{
			"test web jest < test_command → web/package.json: scripts.test"}},
		"a Cargo workspace": {memory{"Cargo.toml": "[workspace]\n[workspace.lints.clippy]", "a/Cargo.toml": ""}, "", []string{
			"test  cargo test --workspace < Cargo.toml", "lint  cargo clippy --all-targets --workspace < Cargo.toml"}},
		"Maven modules": {memory{"pom.xml": "<module>a</module>", "mvnw": "", "a/pom.xml": ""}, "", []string{
			"test  ./mvnw test < pom.xml"}},
		".NET builds each project once": {memory{"Lib/Lib.csproj": "", "App/App.csproj": "", "T/T.csproj": `xunit <ProjectReference Include="..\Lib\Lib.csproj"`}, "", []string{
			"build App dotnet build App.csproj < App/App.csproj", "test T dotnet test T.csproj < T/T.csproj"}},
	} {
		t.Run(name, func(t *testing.T) {
			suite := detect(t, test.tree, config.Fix{TestCommand: test.command})
			var got []string
			for _, c := range suite.Checks() {
				got = append(got, fmt.Sprintf("%s %s %s < %s", c.Kind, c.Dir, c.Command, c.Source))
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(test.want, "\n"))
			}
			if (suite.Hint() != "") != (got == nil) {
				t.Errorf("the hint is %q", suite.Hint())
			}
		})
	}
}

func TestOmitTellsRepeatsApart(t *testing.T) {
	var cfg config.Fix
	cfg.Inferred.Omit = []config.Check{{Name: "jest #2", Command: "jest"}}
	checks := detect(t, memory{"package.json": `{"scripts": {"test": "jest && export BROWSER=1 && jest"}}`}, cfg).Checks()
	if len(checks) != 1 || checks[0].Name != "jest" {
		t.Errorf("got %v", checks)
	}
}

func TestRecognise(t *testing.T) {
	for command, want := range map[string]string{
		"go test ./... 2>&1":                                       "go test",
		"CGO_ENABLED=0 env A=b /usr/local/go/bin/go test":          "go test",
		"uv run coverage run -m pytest x":                          "pytest",
		"node --experimental-vm-modules node_modules/jest/jest.js": "jest",
		"c8 node --import ./hook.mjs --test":                       "node",
		"node bin/wrapper.js mocha test/":                          "mocha",
		"yarn vitest":                                              "vitest",
		"node build.js jest":                                       "",
		"python3 -m pip install pytest":                            "",
		"python3 -I -m pytest":                                     "",
		"grep pytest requirements.txt":                             "",
		"go test ./... | tee log":                                  "",
	} {
		got := ""
		if tool := (&repo{tree: memory{}}).steps("", command, "", Tests)[0].tool; tool != nil {
			got = tool.command
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestHintHoldsValidSettings(t *testing.T) {
	hint := detect(t, memory{"gradlew": ""}, config.Fix{}).Hint()
	cfg, _, err := config.Load(memory{"poing.json": hint[strings.Index(hint, "{"):]}.ReadFile)
	if err != nil || cfg.TestCommand != "./gradlew test" {
		t.Errorf("%s\ngave %q, %v", hint, cfg.TestCommand, err)
	}
}

func TestHintNamesABrokenManifest(t *testing.T) {
	if hint := detect(t, memory{"package.json": `{"scripts": {"test": "mocha",}}`}, config.Fix{}).Hint(); !strings.Contains(hint, "package.json is not valid JSON") {
		t.Error(hint)
	}
}

func TestBadChecksAreRefused(t *testing.T) {
	for want, c := range map[string]config.Check{
		"no command":    {Name: "a"},
		"no folder":     {Command: "true", Dir: "../outside"},
		"no valid glob": {Command: "true", Paths: []string{"["}},
	} {
		if _, err := Detect(memory{"a": ""}, config.Fix{Checks: []config.Check{c}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCovering(t *testing.T) {
	tree := memory{
		"core/go.mod": "module core", "core/a.go": "",
		"api/go.mod": "module api\nrequire core v0.0.0\nreplace core => ../core", "api/a.go": "",
		"cli/go.mod": "module cli\nrequire core v1.0.0", "cli/a.go": "",
		"ui/package.json":  `{"name": "ui"}`,
		"web/package.json": `{"scripts": {"test": "jest", "lint": "eslint ."}, "dependencies": {"ui": "*"}}`,
		"lib/setup.py":     `name = "shop-lib"`, "lib/test_a.py": "def test_a(): pass",
		"job/requirements.txt": "shop_lib==1", "job/test_a.py": "def test_a(): pass",
	}
	detected := detect(t, tree, config.Fix{})
	custom := detect(t, tree, config.Fix{TestCommand: "all", Checks: []config.Check{{Name: "web", Command: "npm test", Dir: "web", Paths: []string{"web/**"}}}})
	for _, test := range []struct {
		suite      *Suite
		path, want string
	}{
		{detected, "core/a.go", "go test (api), go test (core)"},
		{detected, "api/query.sql", "go test (api)"},
		{detected, "api/testdata/page.md", "go test (api)"},
		{detected, "api/README.md", "go test (api)"},
		{detected, "api/script.py", "go test (api)"},
		{detected, "web/server.rb", "jest (web)"},
		{detected, "lib/speedups.c", "pytest (job), pytest (lib)"},
		{detected, "api/bridge.c", "go test (api)"},
		{detected, "ui/button.js", "jest (web)"},
		{detected, "web/app.js", "jest (web), eslint (web)"},
		{detected, "lib/shop.py", "pytest (job), pytest (lib)"},
		{detected, "go.work", "go test (api), go test (cli), go test (core), pytest (job), pytest (lib), jest (web)"},
		{custom, "README.md", "all"},
		{custom, "web/README.md", "all, web"},
	} {
		var names []string
		for _, c := range test.suite.Covering([]string{test.path}) {
			names = append(names, c.Name)
		}
		if got := strings.Join(names, ", "); got != test.want {
			t.Errorf("%s: got %q, want %q", test.path, got, test.want)
		}
	}
}

// expectRuns checks which checks an edit to a file runs. One that also reaches it has a * after its name.
func expectRuns(t *testing.T, suite *Suite, file, want string) {
	t.Helper()
	var names []string
	for _, c := range suite.Covering([]string{file}) {
		if suite.Reaches(c, file) {
			c.Name += "*"
		}
		names = append(names, c.Name)
	}
	if got := strings.Join(names, ", "); got != want {
		t.Errorf("%s: got %q, want %q", file, got, want)
	}
}

func TestAReplacementRunsForDependents(t *testing.T) {
	tree := memory{
		"package.json": `{"workspaces": ["*"]}`, "shared/package.json": `{"name": "shared"}`,
		"web/package.json": `{"name": "web", "scripts": {"test": "jest"}, "dependencies": {"shared": "*"}}`,
		"cli/package.json": `{"name": "cli", "scripts": {"test": "mocha"}}`, "cli/a.js": "",
	}
	var cfg config.Fix
	cfg.Inferred.Tests = []config.Check{{Dir: "web", Command: "tsc && jest --ci"}, {Dir: "cli", Command: "./test.sh"}}
	suite := detect(t, tree, cfg)
	expectRuns(t, suite, "shared/a.js", "tsc (web), jest (web)*")
	expectRuns(t, suite, "cli/a.js", "test.sh (cli)*")
	expectRuns(t, suite, "web/a.css", "tsc (web), jest (web)")
}

func TestAWorkspacesOwnScriptAndDependents(t *testing.T) {
	for script, want := range map[string][3]string{ // for an edit to a, to b and to the root
		`"pnpm -r test"`:                       {"mocha (a)*", "ava (b)*", ""},
		`"nx affected --target=test"`:          {"mocha (a)*", "ava (b)*", ""},
		`"pnpm -r build && vitest run"`:        {"test*, vitest*, mocha (a)*", "test*, vitest*, ava (b)*", "test*, vitest*"},
		`"jest && npm test --workspaces"`:      {"jest*, mocha (a)*", "jest*, ava (b)*", "jest*, mocha (a)*, ava (b)*"},
		`"turbo run test:ci"`:                  {"jest (a)*, mocha (a)*", "ava (b)*", "jest (a)*, mocha (a)*"},
		`"turbo run test test:ci"`:             {"test*, mocha (a)*", "test*, ava (b)*", "test*"},
		`"pnpm -r test", "posttest": "vitest"`: {"mocha (a)*, vitest*", "ava (b)*, vitest*", "mocha (a)*, ava (b)*, vitest*"},
	} {
		t.Run(script, func(t *testing.T) {
			suite := detect(t, memory{
				"package.json":   `{"workspaces": ["*"], "scripts": {"test": ` + script + `}}`,
				"a/package.json": `{"name": "a", "scripts": {"test": "mocha", "test:ci": "jest"}}`,
				"b/package.json": `{"name": "b", "scripts": {"test": "ava"}}`,
			}, config.Fix{})
			for i, file := range []string{"a/x.js", "b/x.js", "x.js"} {
				expectRuns(t, suite, file, want[i])
			}
		})
	}
}

func TestNxProjectsAreEachOthersDependents(t *testing.T) {
	suite := detect(t, memory{
		"web/nx.json": "{}", "web/package.json": "{}", "other/package.json": `{"scripts": {"test": "ava"}}`,
		"web/lib/project.json": "{}", "web/lib/jest.config.js": "", "web/app/project.json": "{}", "web/app/vitest.config.js": "",
	}, config.Fix{})
	expectRuns(t, suite, "web/lib/a.js", "vitest (web/app)*, jest (web/lib)*")
	expectRuns(t, suite, "other/a.js", "ava (other)*")
}

func FuzzDetect(f *testing.F) {
	f.Add("A = $(A) $(A)\ntest: test\n\t$(A)\n\tcd x && env B=1 go test")
	f.Add(`{"workspaces": [], "scripts": {"test": "yarn test && env && cd && npx"}}`)
	f.Add(`{"scripts": {"test": "run-s test test test test test test test test"}}`)
	f.Add("[testenv]\nchangedir = ..\ncommands = pytest {posargs}")
	f.Fuzz(func(t *testing.T, text string) {
		tree := memory{"Makefile": text, "package.json": text, "tox.ini": text, "go.mod": text, "Cargo.toml": text, "test_a.py": text, "a.go": ""}
		for _, cfg := range []config.Fix{{}, {TestCommand: text}} {
			suite := detect(t, tree, cfg)
			suite.Covering([]string{"a.go", text})
			for _, c := range suite.Checks() {
				if c.Name == "" || suite.find(c.Name).Check != c {
					t.Errorf("%q is no unique name", c.Name)
				}
			}
		}
	})
}

// listed is a Tree whose files are listed once.
type listed struct {
	memory
	files []string
}

func (l listed) Files() ([]string, error) { return l.files, nil }

func BenchmarkDetect15000Files(b *testing.B) {
	tree := memory{"go.mod": "module a", "pyproject.toml": "[tool.pytest.ini_options]", "package.json": `{"scripts": {"test": "jest"}}`}
	for i := range 15000 {
		tree[fmt.Sprintf("services/part%d/inner/%s%d%s", i/30, []string{"test_", "file", "more", "rest"}[i%4], i, []string{".go", ".py", ".ts"}[i%3])] = ""
	}
	files, _ := tree.Files()
	for b.Loop() {
		detect(b, listed{tree, files}, config.Fix{})
	}
}
