package recipe

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"poing/config"
	"poing/internal/testenv"
	"poing/runners"
	"poing/runners/deps"
	"poing/runners/recipe/workflow"
	"poing/runners/tools"
)

type memory = testenv.Files

// fakeHost has a version for each of its programs.
type fakeHost map[string]string

func (h fakeHost) has(program string) bool { return h[program] != "" }
func (h fakeHost) stamp() string           { return fmt.Sprint(map[string]string(h)) }

func (h fakeHost) version(_ context.Context, query string) string {
	return h[runtimes[slices.IndexFunc(runtimes, func(r runtime) bool { return r.query == query })].program]
}

var usualHost = fakeHost{"node": "20.20.2", "python3": "3.11.7", "go": "1.26.8", "javac": "17.0.15", "mvn": "3"}

func read(t *testing.T, files ...memory) *source {
	t.Helper()
	all := memory{}
	for _, more := range files {
		maps.Copy(all, more)
	}
	s, err := readSource(all, config.Default())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func ci(job string) memory {
	return memory{".github/workflows/ci.yml": "name: CI\non: [pull_request]\njobs:\n  test:\n    " + strings.ReplaceAll(job, "\n", "\n    ")}
}

var (
	nodeProject   = memory{"package.json": `{"scripts": {"test": "jest"}}`}
	pythonProject = memory{"pyproject.toml": "[tool.pytest]", "test_a.py": "def test_a(): pass"}
	goProject     = memory{"go.mod": "module a\ngo 1.21", "a.go": ""}
)

func TestToolsComeFromThePins(t *testing.T) {
	matrix := func(input, versions, command string) memory {
		return ci("strategy: {matrix: {v: " + versions + "}}\nsteps:\n- {uses: setup, with: {" + input + ": '${{ matrix.v }}'}}\n- run: " + command)
	}
	for i, c := range []struct {
		project, pins memory
		want          string
	}{
		{nodeProject, nil, ""},
		{nodeProject, memory{".nvmrc": "\ufeffv24.1.0\r\n"}, "nodejs=24"},
		{nodeProject, memory{".nvmrc": "20.11"}, ""},
		{nodeProject, memory{".nvmrc": "lts/iron"}, ""},
		{nodeProject, memory{".tool-versions": "ruby 3.1\nnodejs 18.2.0"}, "nodejs=18"},
		{nodeProject, memory{"mise.toml": "[tools]\nnode = \"22\""}, "nodejs=22"},
		{nodeProject, memory{"bun.lock": ""}, "bun"},
		{memory{"web/package.json": nodeProject["package.json"]}, memory{"bun.lock": ""}, "bun"},
		{nodeProject, matrix("node-version", "[18.x, 20.x]", "npm test"), ""},
		{nodeProject, matrix("node-version", "[26, 22, 24]", "npm test"), "nodejs=22"},
		{nodeProject, matrix("node-version", "['lts/*']", "npm test"), "nodejs"},
		{nodeProject, memory{"package.json": `{"scripts": {"test": "jest"}, "engines": {"node": ">=18"}}`}, ""},
		{nodeProject, memory{"package.json": `{"scripts": {"test": "jest"}, "engines": {"node": "^22.12 || >=24"}}`}, "nodejs=22"},
		{nodeProject, memory{"package.json": `{"scripts": {"test": "jest"}, "engines": {"node": "^18 || >=20"}, "packageManager": "pnpm@11.1.0"}`}, "nodejs=22"},
		{nodeProject, memory{"package.json": `{"scripts": {"test": "jest"}, "engines": {"node": "20.11.1"}}`, ".nvmrc": "20.11.1"}, "nodejs=20.11.1"},
		{nodeProject, memory{"package.json": `{"scripts": {"test": "jest"}, "engines": {"node": "~22.3.1"}}`}, "nodejs=22.3"},
		{pythonProject, memory{"pyproject.toml": "[tool.poetry.dependencies]\npython = \"3.11.9\""}, "python=3.11.9"},
		{pythonProject, memory{".python-version": "3.13.1"}, "python=3.13"},
		{pythonProject, memory{"pyproject.toml": "[project]\nrequires-python = \"~=3.12\""}, "python=3.12"},
		{pythonProject, matrix("python-version", "[3.10, pypy3.11]", "pytest"), "python=3.10"},
		{goProject, matrix("go-version", "[1.22.x]", "go test ./..."), ""},
		{goProject, memory{"go.mod": "module a\ngo 1.27.1"}, "go=1.27"},
		{goProject, memory{".golangci.yml": `version: "2"`}, "golangci-lint=2"},
		{goProject, memory{".golangci.yml": "", ".pre-commit-config.yaml": "repos:\n- {rev: v1.64.8, hooks: [{id: golangci-lint}]}"}, "golangci-lint=1.64.8"},
		{memory{"pom.xml": "", "ci/java": "21\n"}, ci("steps:\n- {uses: setup, with: {java-version-file: ci/java}}\n- run: mvn test"), "openjdk=21"},
		{memory{"pom.xml": "<release>21</release>"}, nil, "openjdk=21"},
		{memory{"Cargo.toml": "[package]"}, nil, "rust"},
	} {
		if got := read(t, c.project, c.pins).declared(t.Context(), usualHost).Tools; strings.Join(got, " ") != c.want {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
	for bounds, want := range map[string]string{"^18": "nodejs=18", ">=18": "nodejs"} {
		if got := runtimes[0].choose(t.Context(), demands{bounds: bounds}, fakeHost{}); got != want {
			t.Errorf("%s with no Node on the host: got %q", bounds, got)
		}
	}
	r := Recipe{Tools: []string{"nodejs=20.11.1"}}
	for _, want := range []string{"nodejs=20", "nodejs>=20"} {
		if r = new(search).loosen(r, &tools.Error{Output: "nodejs =20 does not exist"}); r.Tools[0] != want {
			t.Errorf("got %q, want %q", r.Tools, want)
		}
	}
}

func TestServicesAndVariablesComeFromTheTestJob(t *testing.T) {
	got := read(t, pythonProject, ci(`env: {DB: "postgres://me:pw@db:5432/app", KEY: "${{ secrets.KEY }}", FORCE_COLOR: 1, PIPELINE: fast}
services:
  db: {image: "postgres:16", env: {POSTGRES_USER: me}, ports: [5432]}
  cache: {image: redis, ports: ["6380:6379"]}
  other: {image: mongo}
steps:
- run: uv run --all-extras pytest
  env: {URL: "${{ env.DB }}"}`)).declared(t.Context(), usualHost)
	const want = "[postgresql redis] map[DB:postgres://me:pw@localhost:5432/app PIPELINE:fast POSTGRES_USER:me REDIS_PORT:6380 URL:postgres://me:pw@localhost:5432/app]"
	if text := fmt.Sprint(got.Services, got.Env); text != want {
		t.Errorf("got %s", text)
	}
}

func TestCIsTestLineKeepsOnlyWhatBuilds(t *testing.T) {
	got := read(t, nodeProject, ci(`steps:
- run: sudo apt-get install -y jq
- run: |
    pnpm install --frozen-lockfile
    echo "A=1" >> $GITHUB_ENV
    pnpm build
- {run: choco-only.bat, if: "runner.os == 'Windows'"}
- run: pnpm test:unit --title ${{ runner.os }}
- run: pnpm publish`)).ciTests()
	if len(got) != 1 || got[0].Command != "pnpm build && pnpm test:unit --title Linux" {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyWhatALineStartsCanNeedTheRunner(t *testing.T) {
	for line, want := range map[string]bool{
		`pytest -m "not docker"`: true, "python -m pytest tests/audit -k 'not curl'": true, "go test ./cmd/gh/...": true, "python tests/audit/run.py": true,
		"A=1 docker-compose up": false, "bash <(curl -s a)": false, "cat a | sudo tee b": false, "uv run pre-commit run": false, "npm audit": false,
		"npx playwright install": false, "timeout 60 ./scripts/install.sh": false, "if true; then apt-get update; fi": false, "npm run docker:up": false,
	} {
		if got := canRun(workflow.Commands("", line)[0]); got != want {
			t.Errorf("%s can run: %t", line, got)
		}
	}
}

func TestCIsBuildsGoBeforeTheDetectedTests(t *testing.T) {
	for _, line := range []string{"tox -e py", `./run-tests.sh "${{ secrets.KEY }}"`} {
		got := read(t, pythonProject, ci("steps:\n- run: make cython\n- run: "+line)).ciTests()
		if len(got) != 1 || got[0].Command != "make cython && python3 -m pytest" {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}

func TestAScriptThatChecksTheFormatIsNotTheTestLine(t *testing.T) {
	got := read(t, nodeProject, ci("steps:\n- run: pnpm run test:format\n- run: pnpm test:types\n- run: pnpm test:spec")).ciTests()
	if len(got) != 1 || !strings.HasSuffix(got[0].Command, "test:spec") {
		t.Errorf("got %+v", got)
	}
}

func TestAptLinesBecomeTools(t *testing.T) {
	got := read(t, pythonProject, ci(`steps:
- run: sudo apt-get update && sudo DEBIAN_FRONTEND=noninteractive apt-get -y install --no-install-recommends build-essential libpq-dev libssl-dev=3.0 "$MORE"
- run: apt install -y libsqlite3-dev libpcre2-dev graphviz python3-dev mvn ../a.deb
- run: pytest`)).systemPackages(usualHost)
	if text := strings.Join(got, " "); text != "libpq openssl sqlite pcre2 graphviz" {
		t.Errorf("got %s", text)
	}
}

func TestServicesComeFromCompose(t *testing.T) {
	got := read(t, pythonProject, ci("steps:\n- run: docker compose up -d db\n- run: pytest"), memory{
		".env": "DB_USER=\"shop\"\r\nDB_PASSWORD=hunter2\r\n",
		"compose.yml": `services:
  cache: {image: redis}
  db:
    image: postgres:${TAG:-18}
    environment: [POSTGRES_DB=app, "POSTGRES_USER=${DB_USER}", "POSTGRES_PASSWORD=${DB_PASSWORD:?unset}", "A=$(id)"]`,
		"compose.override.yml": `services: {db: {ports: ["5433:5432"]}}`,
	}).declared(t.Context(), usualHost)
	if text := fmt.Sprint(got.Services, got.Env); text != "[postgresql] map[PGPORT:5433 POSTGRES_DB:app POSTGRES_USER:shop]" {
		t.Errorf("got %s", text)
	}
}

func TestComposeTakesNoPasswordUnderAnotherName(t *testing.T) {
	got := read(t, pythonProject, ci("steps:\n- run: docker compose up -d\n- run: pytest"), memory{
		".env":        "DB_PWD=hunter2\n",
		"compose.yml": `services: {db: {image: postgres, environment: {POSTGRES_PASSWORD: "${DB_PWD:-postgres}"}}}`,
	}).declared(t.Context(), usualHost)
	if password := got.Env["POSTGRES_PASSWORD"]; password != "postgres" {
		t.Errorf("got %q", password)
	}
}

func TestWhatATrialLackedIsSupplied(t *testing.T) {
	s := &search{host: usualHost, source: read(t, memory{
		"gradlew": "", "build.gradle": "", "gradle/wrapper/gradle-wrapper.properties": `distributionUrl=https\://example.com/gradle-8.14-bin.zip`,
		".env.example": "export DATABASE_URL=postgresql+psycopg://me:pw@localhost/shop # local\n",
	})}
	for output, want := range map[string]string{
		"at org.gradle.wrapper.Install.forceFetch": "[gradle=8] [] ",
		"sh: 1: protoc: not found":                 "[libprotobuf] [] ",
		"connect ECONNREFUSED 127.0.0.1:5432":      "[] [postgresql] me pw shop",
	} {
		r := s.supplied(&trial{Environment: &Environment{Results: []runners.Result{{Status: runners.Failed, Output: output}}}})
		if got := fmt.Sprint(r.Tools, r.Services, " ", strings.TrimSpace(r.Env["POSTGRES_USER"]+" "+r.Env["POSTGRES_PASSWORD"]+" "+r.Env["POSTGRES_DB"])); got != want {
			t.Errorf("%s: got %q", output, got)
		}
	}
	if got := fmt.Sprint(s.source.serviceVariables("mysql", map[string]string{"URL": "mysql://root:pw@localhost/shop"})); got != "map[MYSQL_DATABASE:shop MYSQL_ROOT_PASSWORD:pw]" {
		t.Errorf("got %s", got)
	}
	gone := &deps.Error{Command: "pnpm install", Ending: "ended with status 1", Output: "ERR_PNPM_FETCH_404  GET a.tgz"}
	if r := s.supplied(&trial{Environment: &Environment{}, installErr: gone}); !r.Unlocked || len(r.notes()) != 1 {
		t.Errorf("got %+v", r)
	}
	if got := fmt.Sprint(withJDK(t.Context(), []string{"gradle=8"}, usualHost)); got != "[gradle=8 openjdk=17]" {
		t.Errorf("got %s", got)
	}
}

func TestAFailedStepBecomesACheck(t *testing.T) {
	s := read(t, pythonProject, memory{".pre-commit-config.yaml": "repos:\n- rev: abc123 # frozen: 24.1.0\n  hooks: [{id: black}]"}, ci(`name: Lint ${{ matrix.v }}
steps:
- {name: Format, run: uvx black --check .}
- run: |
    make generate
    git diff --exit-code
- {name: Upload, run: "curl -T a ${{ secrets.URL }}"}
- {name: Tests, run: pytest}`))
	for name, want := range map[string]string{
		"Format": "black --check .", "Run make generate": "set -e; make generate; git diff --exit-code", "Upload": "", "Tests": "", "Other": "",
	} {
		if got, _ := s.check(Step{Workflow: "CI", Job: "Lint 3.12", Name: name}); got.Command != want {
			t.Errorf("%s: got %q, want %q", name, got.Command, want)
		}
	}
	format, _ := s.check(Step{Job: "Lint 3.12", Name: "Format"})
	suite, err := runners.Detect(s.tree, config.Fix{Inferred: config.Inferred{Steps: []config.Check{format}}})
	if checks := suite.Checks(); err != nil || len(checks) != 2 || checks[0].Optional || !checks[1].Optional || checks[1].Kind != runners.Lint {
		t.Fatalf("got %+v, %v", checks, err)
	}
	if got := fmt.Sprint(s.linters(suite.Checks())); got != "[{ black 24.1.0 []}]" {
		t.Errorf("linters: %s", got)
	}
}

func TestSettingsOverruleARecipe(t *testing.T) {
	r := Recipe{Tools: []string{"nodejs=24", "python=3.12"}, Services: []string{"redis"}, Env: map[string]string{"A": "ci", "B": "ci"}}
	got := r.under(config.Fix{Tools: []string{"nodejs=22", "libpq"}, Services: []string{}, Env: map[string]string{"A": "mine"}})
	if text := fmt.Sprint(got.Tools, got.Services, got.Env); text != "[libpq nodejs=22 python=3.12] [] map[A:mine B:ci]" {
		t.Errorf("got %s", text)
	}
	if got := r.under(config.Fix{Tools: []string{}}); len(got.Tools) != 0 {
		t.Errorf("an empty list gave %q", got.Tools)
	}
}

func FuzzWorkflow(f *testing.F) {
	f.Add("strategy: {matrix: {a: [1, {b: 2}], include: [{a: x}]}}\nservices: {a: {image: redis}}\nsteps:\n- run: cd ${{ matrix.a }} && npm test\n- uses: ./")
	f.Add("env: &a {A: '${{ env.A }}${{ env.A }}'}\nsteps: [{env: *a, run: 'A=1; uv run'}, 5, {run: pytest}]")
	f.Fuzz(func(t *testing.T, job string) {
		s := read(t, nodeProject, ci(job))
		r := s.declared(t.Context(), usualHost)
		r.Checks.Tests = s.ciTests()
		if _, err := runners.Detect(s.tree, r.under(config.Default())); err != nil {
			t.Error(err)
		}
	})
}

func TestOnlyAShellSaysThatAProgramIsMissing(t *testing.T) {
	for output, missing := range map[string]bool{
		"sh: 1: jq: not found": true, "./run.sh: 3: jq: not found": true, "bash: jq: command not found": true, "a_test.go:9: get user: not found": false,
	} {
		if cause := likelyCause(output); strings.HasPrefix(cause, "jq is not installed") != missing || !missing && cause != "" {
			t.Errorf("%s: %q", output, cause)
		}
	}
}

func TestAVersionThatABuildDemands(t *testing.T) {
	for output, want := range map[string]string{
		"[ERROR] Detected Maven Version: 3.8.7 is not in the allowed range [3.9,).":                  "maven=3.9",
		"[ERROR] The plugin org.example:check:2.0 requires Maven version 3.9.6":                      "maven=3.9",
		"[ERROR] Detected JDK version 17.0.15 (JAVA_HOME=/jdk) is not in the allowed range [21,22).": "openjdk=21",
		"[WARNING] Detected JDK Version: 17.0.15 is not in the allowed range [1.8,9).":               "openjdk=8",
	} {
		if got := strings.Join(demandedTools(output), " "); got != want || !strings.Contains(likelyCause(output), "version") {
			t.Errorf("%s: got %q, because %q", output, got, likelyCause(output))
		}
	}
}
