package runners

import (
	"cmp"
	"maps"
	"strings"
	"testing"

	"poing/config"
	"poing/internal/lang"
)

func commandsOf(t *testing.T, files memory, command string) string {
	t.Helper()
	var lines []string
	for _, c := range detect(t, files, config.Fix{TestCommand: command}).Checks() {
		lines = append(lines, cmp.Or(c.Dir, ".")+": "+c.Command)
	}
	return strings.Join(lines, "; ")
}

func TestEachToolchainIsComplete(t *testing.T) {
	for _, chain := range toolchains() {
		if exts := chain.extensions(); len(exts) == 0 || lang.Of("a"+exts[0]) == nil || len(chain.tools()) == 0 {
			t.Errorf("%T has no language or no tools", chain)
		}
		for _, tool := range chain.tools() {
			if tool.command == "" || tool.kind == "" || tool.install == "" || tool.run == nil {
				t.Errorf("%T has an incomplete tool: %+v", chain, tool)
			}
		}
	}
}

func TestDefaultCommands(t *testing.T) {
	for want, files := range map[string]memory{
		".: ./gradlew test":        {"gradlew": "", "settings.gradle.kts": "", "app/build.gradle.kts": "", "buildSrc/build.gradle": ""},
		".: gradle jvmTest test":   {"build.gradle.kts": "", "src/commonTest/kotlin/A.kt": ""},
		".: mvn test":              {"pom.xml": "", "build.gradle": ""},
		".: bin/rails test":        {"Gemfile": "", "bin/rails": "", "config/application.rb": "", "test/a_test.rb": ""},
		".: bundle exec rake test": {"Gemfile": "", "Rakefile": "Rake::TestTask.new do |t|", "spec/a_spec.rb": "require 'minitest/spec'"},
		"api: phpunit tests":       {"api/composer.json": "", "api/tests/ATest.php": ""},
		".: bun test":              {"package.json": "{}", "a.test.ts": "import 'bun:test'"},
		"libs/a: jest":             {"package.json": `{"devDependencies": {"jest": "*"}}`, "nx.json": "{}", "libs/a/project.json": "{}", "libs/a/jest.config.ts": ""},
		".: python3 -m pytest":     {"setup.py": "", "test_a.py": "def test_a(): pass", "CMakeLists.txt": "project(native)"},
		".: jest":                  {"package.json": `{"scripts": {"test": "jest"}}`, "android/build.gradle": "", "docs/Gemfile": ""},
		".: go test ./...":         {"go.mod": "", "a.go": "", "_examples/a/go.mod": "", "_examples/a/a.go": ""},
		"":                         {"Gemfile": "gem 'jekyll'", "composer.json": "{}"},
	} {
		if got := commandsOf(t, files, ""); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWorkspaceRunners(t *testing.T) {
	files := memory{
		"package.json":        "{}",
		"pnpm-workspace.yaml": "packages:\n  - '*'\n  - '!old'\n",
		"app/package.json":    `{"name": "@shop/app", "dependencies": {"@shop/lib": "*"}, "scripts": {"test": "jest"}}`,
		"lib/package.json":    `{"name": "@shop/lib", "scripts": {"test": "mocha", "build": "tsc"}}`,
		"old/package.json":    `{"name": "old", "scripts": {"test": "ava"}}`,
	}
	const both = "lib: mocha; app: jest"
	for command, want := range map[string]string{
		"pnpm -r test":                             both,
		"pnpm run --recursive --parallel test":     both,
		"npm run test --workspaces":                both,
		"yarn workspaces foreach -A run test":      both,
		"npx turbo run test --concurrency 2":       both,
		"lerna run test --stream":                  both,
		"pnpm nx run-many -t test":                 both,
		"bun run --filter '*' test":                both,
		"yarn workspace @shop/app test":            "app: jest",
		"pnpm --filter ./lib test":                 "lib: mocha",
		"pnpm --filter '...[origin/main]' test":    ".: pnpm --filter '...[origin/main]' test",
		"turbo run test --env-mode=loose -- --all": ".: turbo run test --env-mode=loose -- --all",
	} {
		if got := commandsOf(t, files, command); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
	turbo := maps.Clone(files)
	turbo["turbo.json"] = `{"tasks": {"test": {"dependsOn": ["^build"]}}}`
	for command, want := range map[string]string{
		"turbo test": ".: turbo run build --filter=@shop/lib; " + both,
		"":           "app: turbo run build --filter=@shop/lib; app: jest; lib: mocha; old: ava",
	} {
		if got := commandsOf(t, turbo, command); got != want {
			t.Errorf("%q: got %q, want %q", command, got, want)
		}
	}
}
