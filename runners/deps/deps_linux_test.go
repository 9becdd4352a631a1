package deps

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/rogpeppe/go-internal/txtar"

	"poing/internal/testenv"
	"poing/internal/tree"
	"poing/runners/sandbox"
)

type folder string

func (dir folder) Files() (files []string, err error) {
	err = fs.WalkDir(os.DirFS(string(dir)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	return files, err
}

func (dir folder) ReadFile(path string) ([]byte, error) {
	return os.ReadFile(filepath.Join(string(dir), path))
}

// site is a tree in a sandbox that can reach nothing but the mirrors that the operator's settings name.
type site struct {
	*Installer
	t       *testing.T
	sandbox *sandbox.Sandbox
	data    string
	dir     string
	changes []tree.Change

	goChecks GoChecks
}

func newSite(t *testing.T, disabled bool, archive string, settings ...string) *site {
	t.Helper()
	testenv.Need(t, "bwrap")
	s := &site{t: t, data: t.TempDir(), dir: t.TempDir()}
	var err error
	s.sandbox, err = sandbox.New(t.Context(), sandbox.Options{
		Dir: s.data, Environ: append(os.Environ(), settings...), AllowHosts: []string{"none.invalid"}, Disabled: disabled,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.sandbox.Prune(context.Background(), 0, 0) })
	testenv.Write(t, s.dir, archive)
	return s
}

// start begins a new run on the tree.
func (s *site) start(setup string) error {
	box, err := s.sandbox.Attach(s.t.Context(), sandbox.Tree{Dir: s.dir, Repository: "o/r", Trusted: true})
	if err != nil {
		return err
	}
	s.t.Cleanup(func() { _ = box.Close() })
	s.changes = nil
	s.Installer = Options{Setup: setup, Go: s.goChecks}.Installer(folder(s.dir), box)
	return s.Install(s.t.Context())
}

func (s *site) install() *site {
	s.t.Helper()
	if err := s.start(""); err != nil {
		s.t.Fatal(err)
	}
	return s
}

// expect runs a script as a check would be run.
func (s *site) expect(dir, script, want string) {
	s.t.Helper()
	executor, locks, err := s.For(s.t.Context(), s.changes)
	if err != nil || len(locks) > 0 {
		s.t.Fatalf("%d more locks, %v", len(locks), err)
	}
	session, err := executor.Open(s.t.Context(), s.changes...)
	if err != nil {
		s.t.Fatal(err)
	}
	defer session.Close()
	var out bytes.Buffer
	_, err = session.Run(s.t.Context(), sandbox.Command{Args: []string{"sh", "-c", script}, Dir: dir, Stdout: &out, Stderr: &out})
	if got := strings.TrimSpace(out.String()); err != nil || got != want {
		s.t.Errorf("%s: got %q (%v), want %q", script, got, err, want)
	}
}

// change adds the files of an archive to the changes, and then the locks that follow, whose names it returns.
func (s *site) change(archive string) string {
	s.t.Helper()
	files := map[string][]byte{}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		files[file.Name] = file.Data
	}
	s.changes = s.withLocks(s.changes, files)
	_, locks, err := s.For(s.t.Context(), s.changes)
	if err != nil {
		s.t.Fatal(err)
	}
	s.changes = s.withLocks(s.changes, locks)
	if _, _, err := s.For(s.t.Context(), s.changes); err != nil {
		s.t.Fatal(err)
	}
	return strings.Join(slices.Sorted(maps.Keys(locks)), " ")
}

func (s *site) edit(manifest, old, new string) string {
	s.t.Helper()
	content, _ := folder(s.dir).ReadFile(manifest)
	return s.change("-- " + manifest + " --\n" + strings.Replace(string(content), old, new, 1))
}

func (s *site) write(archive string) { testenv.Write(s.t, s.dir, archive) }

// reinstall checks that a second run fetches nothing.
func (s *site) reinstall(m *mirror) {
	s.t.Helper()
	before := m.hits.Load()
	if s.install(); before == 0 || m.hits.Load() != before {
		s.t.Errorf("the first run made %d requests, and the second %d", before, m.hits.Load()-before)
	}
}

func TestGo(t *testing.T) {
	t.Parallel()
	m := newMirror(t)
	m.goModule("second")
	s := newSite(t, false, `-- go.mod --
module app

go 1.21

require example.com/first v1.0.0
-- app.go --
package app

import _ "example.com/first"
-- go.sum --
`+m.goModule("first"), "GOPROXY="+m.url, "GOSUMDB=off").install()
	s.write("-- more.go --\npackage app\n")
	s.reinstall(m)
	s.expect(".", "go build -v ./...", "app") // and not what it imports

	if locks := s.edit("go.mod", "require", "require example.com/second v1.0.0\nrequire"); !strings.Contains(locks, "go.sum") {
		t.Errorf("changed locks: %q", locks)
	}
	s.change("-- more.go --\npackage app\n\nimport _ \"example.com/second\"\n")
	s.expect(".", "go build ./... && echo built", "built")
	s.changes = nil
	s.expect(".", "ls $GOMODCACHE/example.com", "first@v1.0.0")
}

func TestGoIsWarmForTheRaceDetector(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	s := newSite(t, false, "-- go.mod --\nmodule app\n\ngo 1.21\n-- app.go --\npackage app\n\nimport _ \"errors\"\n", "CGO_ENABLED=1")
	s.goChecks = GoChecksIn("go test -race ./...")
	s.install().change("-- more.go --\npackage app\n")
	s.expect(".", "go build -race -v ./...", "app")
}

// backend builds an editable wheel with no help from an index.
const backend = `-- api/backend.py --
import os, tomllib, zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(folder + "/api-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("api.pth", os.path.abspath("lib"))
        wheel.writestr("api-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: api\nVersion: 1\nRequires-Dist: first\n")
        wheel.writestr("api-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        scripts = tomllib.load(open("pyproject.toml", "rb"))["project"].get("scripts", {})
        assert not (scripts and os.getenv("HTTPS_PROXY"))
        wheel.writestr("api-1.dist-info/entry_points.txt", "[console_scripts]\n" + "".join(f"{k} = {v}\n" for k, v in scripts.items()))
        wheel.writestr("api-1.dist-info/RECORD", "")
    return "api-1-py3-none-any.whl"
`

func TestPython(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "python3")
	m := newMirror(t)
	m.wheels("pytest", "first below", "below shared", "shared", "second shared", "extra", "grouped", "listed")
	s := newSite(t, false, backend+`-- api/pyproject.toml --
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
[project]
name = "api"
version = "1"
dependencies = ["first"]
optional-dependencies = {test = ["extra"], docs = ["absent"]}
[dependency-groups]
dev = [{include-group = "inner"}]
inner = ["grouped"]
-- api/lib/api.py --
name = "old"
-- worker/requirements-dev.txt --
listed
-- worker/src/worker.py --
name = "worker"
-- docs/requirements.txt --
absent
`, "PIP_INDEX_URL="+m.url+"/simple").install()
	s.write("-- api/lib/api.py --\nname = \"patched\"\n")
	s.reinstall(m)
	s.expect("api", `python3 -c 'import pytest, first, extra, grouped, api; print(api.name)'`, "patched")
	s.expect("worker", `python -c 'import importlib.util as u, listed, worker; print(worker.name, u.find_spec("first"))'`, "worker None")

	s.edit("api/pyproject.toml", `["first"]`, `["second"]`+"\nscripts = {greet = 'api:name.upper'}")
	s.expect("api", `python3 -c 'import importlib.util as u, pytest, extra, grouped, shared, second, api; print(api.name, u.find_spec("first"), u.find_spec("below"))'`, "patched None None")
	s.expect("api", `greet`, "PATCHED")
	s.changes = nil
	s.change("-- api/setup.py --\npass\n-- api/backend.py --\nraise SystemExit('no network')\n")
	if caveats := s.Caveats(s.changes); len(caveats) != 1 || !strings.Contains(caveats[0], "metadata") {
		t.Errorf("a build that cannot be done has the caveats %q", caveats)
	}
}

func TestPythonsRequirementsAreReadFromEachManifest(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, `-- pyproject.toml --
[tool.poetry]
dependencies = {a = {version = "1", extras = ["x"]}}
group.test.dependencies = {b = "1"}
-- Pipfile --
[dev-packages]
c = "*"
-- setup.py --
NEEDS = ["d>=1", # "unused"
]
setup(extras_require={"test": ["e[y]"], "docs": ["unused"]}, install_requires=NEEDS + lines("requirements.txt"))
-- setup.cfg --
[options.extras_require]
test = f
-- requirements.txt --
-r more/common.in
g==1 \
  --hash=sha256:0
# unused
-- more/common.in --
h  # why
`)
	repo, _ := new(Installer).survey(folder(dir))
	p := python{project: &project{dir: "."}, repo: repo, requirements: requirementsOf(repo, ".")}
	if err := toml.Unmarshal(repo.read("pyproject.toml"), &p.manifest); err != nil {
		t.Fatal(err)
	}
	if got := p.readDeclared(); strings.Join(got.All, " ") != "a a[x] b c d>=1 e[y] f g==1 h" || !slices.Contains(got.Own, "h") || slices.Contains(got.Own, "c") {
		t.Errorf("got %q", got)
	}
}

func TestAPackageForTestsThatCannotBeBuiltIsLeftOut(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "python3")
	m := newMirror(t)
	m.wheels("pytest", "first")
	m.put("/simple/native/", `<!DOCTYPE html><html><a href="/native-1.tar.gz">native-1.tar.gz</a></html>`)
	m.put("/native-1.tar.gz", tarred("native-1/", `-- pyproject.toml --
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
-- backend.py --
import pathlib
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    info = pathlib.Path(folder, "native-1.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: native\nVersion: 1\n")
    return info.name
def build_wheel(*args, **more):
    raise SystemExit("native.h: No such file or directory")
`))
	m.put("/simple/early/", `<!DOCTYPE html><html><a href="/early-1.tar.gz">early-1.tar.gz</a></html>`)
	m.put("/early-1.tar.gz", tarred("early-1/", `-- pyproject.toml --
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
-- backend.py --
def get_requires_for_build_wheel(*args):
    raise SystemExit("pkg-config does not know the library\n" * 200)
`))
	s := newSite(t, false, "-- tests/requirements.txt --\nNative >= 1\nearly\nfirst\n", "PIP_INDEX_URL="+m.url+"/simple").install()
	s.reinstall(m)
	s.expect(".", `python3 -c 'import first'; ls -A tests`, "requirements.txt")
	if names, err := s.LeftOut(t.Context()); err != nil || !slices.Equal(names, []string{"early", "native"}) {
		t.Errorf("left out: %q, %v", names, err)
	}
	added := s.withLocks(nil, map[string][]byte{"tests/requirements.txt": []byte("Native >= 1\nabsent\n")})
	if _, _, err := s.For(t.Context(), added); !failed(err) || !strings.Contains(err.Error(), "found for absent") {
		t.Errorf("a change that adds what cannot be had gave %v", err)
	}
}

func TestPoetrysLockFileAloneAsksForPoetry(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, "-- pyproject.toml --\n[project]\nname = 'app'\n-- poetry.lock --\n")
	repo, _ := new(Installer).survey(folder(dir))
	p := python{project: &project{dir: "."}, repo: repo}
	if err := toml.Unmarshal(repo.read("pyproject.toml"), &p.manifest); err != nil || p.manager() != "poetry" {
		t.Errorf("got %q, %v", p.manager(), err)
	}
}

func TestPythonsFirstDependency(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "pytest")
	m := newMirror(t)
	m.wheels("pytest", "first")
	s := newSite(t, false, "-- requirements.txt --\n# none\n-- test_app.py --\n", "PIP_INDEX_URL="+m.url+"/simple").install()
	s.edit("requirements.txt", "# none", "first")
	s.expect(".", `python3 -c 'import pytest, first; print(first.name)'`, "first")
}

func TestNode(t *testing.T) {
	for _, c := range []struct {
		tool, lock, content string
		disabled            bool
	}{
		{"npm", "package-lock.json", "{}", false},
		{"npm", "package-lock.json", "{}", true},
		{"pnpm", "pnpm-lock.yaml", "lockfileVersion: '9.0'", false},
		{"yarn", "yarn.lock", "# yarn lockfile v1", false},
	} {
		t.Run(c.tool, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, c.tool)
			m := newMirror(t)
			m.nodePackages("first", "second")
			s := newSite(t, c.disabled, `-- package.json --
{"name": "app", "pnpm": {"onlyBuiltDependencies": ["first", "second"]}, "devDependencies": {"first": "1.0.0"}}
-- `+c.lock+" --\n"+c.content+"\n", "npm_config_registry="+m.url).install()
			s.expect(".", `node -p 'require("first")'; ls node_modules/*/ran`, "first\nnode_modules/first/ran")
			if !c.disabled {
				s.reinstall(m)
			}
			if locks := s.edit("package.json", `{"first"`, `{"second": "1.0.0", "first"`); locks != c.lock {
				t.Errorf("changed locks: %q", locks)
			}
			// With no sandbox the new package's script does not run, and with one it has no network.
			want := map[bool]string{true: "0 1", false: "1 0"}[c.disabled]
			s.expect(".", fmt.Sprintf(`node -p 'require("first") + require("second")'; echo $(cat node_modules/second/ran 2>/dev/null | wc -c) %d`, len(s.Caveats(s.changes))), "firstsecond\n"+want)
			if files, _ := folder(s.dir).Files(); len(files) != 2 {
				t.Errorf("the tree now holds %q", files)
			}
		})
	}
}

func TestAnUpdateIsPatchedAndABuildThatNeedsANetworkIsACaveat(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "npm")
	m := newMirror(t)
	m.nodePackages("first")
	m.nodePackage("fetcher", `test -n "$HTTPS_PROXY"`)
	s := newSite(t, false, `-- package.json --
{"scripts": {"postinstall": "sh patch-package"}, "dependencies": {}}
-- patch-package --
for patch in patches/*.patch; do [ ! -e "$patch" ] || cp "$patch" node_modules/first/index.js; done
`, "npm_config_registry="+m.url).install()
	s.changes = s.withLocks(nil, map[string][]byte{"patches/first.patch": []byte("module.exports = 'patched'")})
	s.edit("package.json", "{}", `{"first": "1", "fetcher": "1"}`)
	s.expect(".", `node -p 'require("first")'`, "patched")
	if caveats := s.Caveats(s.changes); len(caveats) != 2 || !strings.Contains(caveats[0], "scripts of fetcher, first") || !strings.Contains(caveats[1], "first.patch") {
		t.Errorf("caveats: %q", caveats)
	}
}

func TestCargo(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cargo")
	m, home := newMirror(t), t.TempDir()
	m.crates("first", "second")
	testenv.Write(t, home, "-- config.toml --\n[source.crates-io]\nreplace-with = 'near'\n[source.near]\nregistry = 'sparse+"+m.url+"/'\n")
	s := newSite(t, false, `-- Cargo.toml --
[package]
name = "app"
version = "0.1.0"
edition = "2021"
[dependencies]
first = "1"
-- Cargo.lock --
version = 3
-- src/main.rs --
fn main() { println!("old") }
`, "CARGO_HOME="+home).install()
	// Another commit, whose files are older than the cache.
	s.write("-- src/main.rs --\nfn main() { println!(\"{}\", first::NAME) }\n")
	if err := os.Chtimes(s.dir+"/src/main.rs", time.Unix(1e9, 0), time.Unix(1e9, 0)); err != nil {
		t.Fatal(err)
	}
	s.reinstall(m)
	s.expect(".", "cargo run 2>&1 | grep -oE 'Compiling [a-z]+|^first|^old'", "Compiling app\nfirst")

	if locks := s.edit("Cargo.toml", "first", "second = \"1\"\nfirst"); locks != "Cargo.lock" {
		t.Errorf("changed locks: %q", locks)
	}
	s.change("-- src/main.rs --\nfn main() { println!(\"{}\", second::NAME) }\n")
	s.expect(".", "cargo run -q --locked", "second")
}

func TestMaven(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "mvn")
	// Setting up that project filled the local repository, which serves as the mirror.
	pom, err := os.ReadFile(testenv.Tool(t, "maven/pom.xml"))
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(os.Getenv("HOME"), ".m2", "repository"))))
	defer server.Close()
	home := t.TempDir()
	testenv.Write(t, home, "-- .m2/settings.xml --\n<settings><mirrors><mirror><id>near</id><mirrorOf>*</mirrorOf><url>"+server.URL+"</url></mirror></mirrors></settings>\n")
	s := newSite(t, false, "-- pom.xml --\n"+string(pom)+`-- src/test/java/AppTest.java --
class AppTest { @org.junit.jupiter.api.Test void runs() throws Exception { new java.io.File("ran").createNewFile(); } }
`, "HOME="+home).install()
	server.Close()
	s.expect(".", "ls; mvn -B -q test >log 2>&1 || cat log; ls ran", "pom.xml\nsrc\nran")
}

func TestNuGet(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "dotnet")
	m := newMirror(t)
	m.nuget("first")
	s := newSite(t, false, `-- app/app.csproj --
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><OutputType>Exe</OutputType><TargetFramework>net8.0</TargetFramework><UseAppHost>false</UseAppHost><NoWarn>NU1803</NoWarn></PropertyGroup>
  <ItemGroup><PackageReference Include="first" Version="1.0.0" /></ItemGroup>
</Project>
-- app/Main.cs --
System.Console.WriteLine(Dep.Name);
`, "RestoreSources="+m.url+"/index.json").install()
	s.expect("app", "dotnet run", "first")
}

func TestSetupCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t, false, "-- package.json --\n{\"dependencies\": {\"absent\": \"1\"}}\n")
	const fetch, build = "mkdir vendor; cp source vendor/made", "mkdir out; cp source out/made"
	const compile = "mkdir target; cp source target/made"
	for _, c := range []struct{ script, source, want string }{
		{fetch, "one", "one"},
		{fetch, "two", "two"},
		{fetch + " # changed", "three", "three"},
		{build, "four", "four"},
		{build, "five", "five"},
		{compile, "six", "six"},
		{compile, "seven", "seven"},
	} {
		s.write("-- setup.sh --\n" + c.script + "\n-- source --\n" + c.source + "\n")
		if err := s.start("sh ./setup.sh"); err != nil {
			t.Fatal(err)
		}
		s.expect(".", "cat */made", c.want)
	}
	if err := s.start("echo no luck; exit 4"); err == nil || !strings.Contains(err.Error(), "status 4:\nno luck") {
		t.Errorf("a failing command gave %v", err)
	}
}

func TestOneFailureSparesTheOtherProjects(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "npm")
	m := newMirror(t)
	m.nodePackages("first")
	s := newSite(t, false, `-- a/package.json --
{"dependencies": {"absent": "1"}}
-- b/package.json --
{"dependencies": {"first": "1"}}
`, "npm_config_registry="+m.url)
	if err := s.start(""); err == nil || !strings.Contains(err.Error(), "npm install in a") {
		t.Errorf("got %v", err)
	}
	s.expect("b", `node -p 'require("first")'`, "first")
}

func TestALockedVersionThatIsGoneAndASideProject(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "yarn")
	m := newMirror(t)
	m.nodePackages("first")
	s := newSite(t, false, `-- package.json --
{"dependencies": {"first": "*"}, "devDependencies": {"@bench/gone": "1"}}
-- yarn.lock --
"@bench/gone@1":
  version "1.0.0"
  resolved "`+m.url+`/@bench/gone/-/gone-1.0.0.tgz"

first@*:
  version "0.9.0"
  resolved "`+m.url+`/first/-/first-0.9.0.tgz"
-- perf-testing/package.json --
{"dependencies": {"absent": "1"}}
`, "npm_config_registry="+m.url)
	if err := s.start(""); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("got %v", err)
	}
	s.Installer = Options{Unlocked: true, Checked: []string{"."}}.Installer(folder(s.dir), s.box)
	if err := s.Install(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.expect(".", `node -p 'require("first")'; grep -c bench package.json`, "first\n1")
	if names, err := s.LeftOut(t.Context()); err != nil || !slices.Equal(names, []string{"@bench/gone"}) {
		t.Errorf("left out: %q, %v", names, err)
	}

	m.nodePackages("second")
	if locks := s.edit("package.json", `{"first"`, `{"second": "*", "first"`); locks != "" || len(s.Caveats(s.changes)) != 1 {
		t.Errorf("changed locks: %q, caveats: %q", locks, s.Caveats(s.changes))
	}
	s.expect(".", `node -p 'require("second")'; grep -c bench package.json; cat node_modules/second/ran`, "second\n1")
	added := s.withLocks(nil, map[string][]byte{"package.json": []byte(`{"devDependencies": {"absent": "1"}}`)})
	if _, _, err := s.For(t.Context(), added); !failed(err) {
		t.Errorf("a change that adds what cannot be had gave %v", err)
	}
}

func TestAnUpdateAllowsThePeersThatTheInstallDid(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "npm")
	m := newMirror(t)
	m.nodePackages("first", "picky")
	metadata, _ := m.files.Load("/picky")
	m.put("/picky", strings.Replace(metadata.(string), `"hasInstallScript"`, `"peerDependencies":{"first":"2"},"hasInstallScript"`, 1))
	const conflict = `{"dependencies": {"first": "1", "picky": "1"}}`
	s := newSite(t, false, "-- old/package.json --\n"+conflict+"\n-- new/package.json --\n{}\n", "npm_config_registry="+m.url).install()
	s.edit("old/package.json", `{`, `{"type": "commonjs", `)
	if _, _, err := s.For(t.Context(), s.withLocks(nil, map[string][]byte{"new/package.json": []byte(conflict)})); !failed(err) {
		t.Errorf("a change that brings a conflict gave %v", err)
	}
}

func TestNoDependenciesCostNothing(t *testing.T) {
	testenv.Need(t, "python3")
	s := newSite(t, false, `-- package.json --
{"scripts": {"test": "node --test"}}
-- Cargo.toml --
[package]
name = "app"
[dependencies]
# none

[features]
-- pyproject.toml --
[project]
name = "app"
-- requirements.txt --
# none
-- src/app.py --
print("imported")
-- app.csproj --
<Project Sdk="Microsoft.NET.Sdk"/>
-- examples/demo/package.json --
{"dependencies": {"absent": "1"}}
`).install()
	if kept, _ := os.ReadDir(filepath.Join(s.data, "cache")); len(kept) != 0 {
		t.Error("an install ran")
	}
	s.expect(".", "python3 -c 'import app'", "imported")
}
