package deps

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"poing/internal/testenv"
)

func TestOperatorSettingsLeaveCredentialsBehind(t *testing.T) {
	home := t.TempDir()
	testenv.Write(t, home, `-- .npmrc --
registry=https://npm.corp/
//npm.corp/:_authToken=hidden
-- .config/pip/pip.conf --
[global]
index-url = https://user:hidden@pip.corp/simple
-- .config/go/env --
GOPROXY=https://overruled.corp
-- .cargo/config.toml --
[registries.corp]
index = "sparse+https://cargo.corp/"
token = "hidden"
-- .m2/settings.xml --
<settings>
  <servers><server><id>corp</id><username>me</username><password>hidden</password></server></servers>
  <mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>https://maven.corp/</url></mirror></mirrors>
</settings>
`)
	env := map[string]string{"HOME": home, "GOPROXY": "https://user:hidden@go.corp?token=hidden,direct"}
	o := readOperator(func(name string) string { return env[name] })
	logins := "https://user:hidden@go.corp https://user:hidden@pip.corp/simple https://:hidden@npm.corp/ https://me:hidden@maven.corp/"
	if got := strings.Join(o.logins, " "); got != logins {
		t.Errorf("for the proxy: %s", got)
	}
	all := fmt.Sprint(o.settings)
	if strings.Contains(all, "hidden") || strings.Contains(all, "overruled") {
		t.Errorf("settings: %s", all)
	}
	for _, want := range []string{"https://go.corp", "https://pip.corp/simple", "https://npm.corp/", "https://cargo.corp/", "https://maven.corp/"} {
		if !slices.Contains(o.mirrors, want) {
			t.Errorf("%s is not among %q", want, o.mirrors)
		}
	}
	if !slices.Contains(o.online, "GOPROXY=https://go.corp,direct") {
		t.Errorf("environment: %q", o.online)
	}
}

func TestLockFilesNameNoMirror(t *testing.T) {
	o := operator{settings: settings{npmRegistry: "https://npm.corp/all", mirrors: []string{"https://npm.corp/all", "https://pip.corp/simple"}}}
	old := `"resolved": "https://usual.example/@a/b/-/b-1.tgz"`
	got, err := o.withoutMirrors([]byte(old), []byte(old+`"resolved": "https://npm.corp/all/c/-/c-1.tgz"`))
	if want := old + `"resolved": "https://usual.example/c/-/c-1.tgz"`; string(got) != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := o.withoutMirrors([]byte(`registry = "https://usual.example/simple"`), []byte(`registry = "https://pip.corp/simple"`)); err == nil {
		t.Error("a lock file that moved to the mirror was accepted")
	}
}

func TestDeclaredRequirements(t *testing.T) {
	var manifest pyproject
	if err := toml.Unmarshal([]byte(`
[project]
name = "My_App"
dependencies = ["a>=1"]
optional-dependencies = {test = ["b", "my-app[fast, test]"], fast = ["c"], docs = ["no"]}
[dependency-groups]
dev = ["d", {include-group = "loop"}]
loop = ["e", {include-group = "dev"}]
release = ["no"]`), &manifest); err != nil {
		t.Fatal(err)
	}
	if got := slices.Compact(slices.Sorted(slices.Values(manifest.declared(checkNames)))); strings.Join(got, " ") != "a>=1 b c d e" {
		t.Errorf("got %q", got)
	}
	tox := "[tox]\ndeps = no\n[testenv]\ndeps =\n  a>=1 # why\n\n  py27: no\n  -r more.txt\n  b\ncommands = no\n[testenv:docs]\ndeps = no\n"
	if got := toxList(tox, "deps"); strings.Join(got, " ") != "a>=1 -r more.txt b" {
		t.Errorf("tox: got %q", got)
	}
	for file, want := range map[string]bool{"requirements.txt": true, "dev-requirements.txt": true, "requirements/tests.txt": true, "requirements-docs.txt": false, "requirements/tests-min.txt": false} {
		if wanted(file, checkNames) != want {
			t.Errorf("wanted(%s) is %t", file, !want)
		}
	}
}

func TestWhichScriptsMakeNothing(t *testing.T) {
	for script, want := range map[string]bool{
		"": true, "husky install || true": true, "is-ci || (echo hooks && exit 0)": true,
		"tsc --declaration true": false, "cross-env BUILD=true rollup -c": false, "echo 1 > version.js": false,
	} {
		if makesNothing().MatchString(script) != want {
			t.Errorf("%q: want %t", script, want)
		}
	}
}

func TestOnlyRefusedDevelopmentPackagesAreLeftOut(t *testing.T) {
	const manifest = `{"dependencies": {"needed": "1"}, "devDependencies": {"core": "1", "@a/core": "1", "suite": "github:them/specs#v1", "own": "file:../own"}}`
	for output, want := range map[string]string{
		"npm error 404 Not Found - GET https://example.com/@a%2fcore":           "@a/core",
		"ERR_PNPM_NO_MATCHING_VERSION  No matching version found for core@1":    "core",
		"npm error 403 Forbidden - GET https://example.com/them/specs/tar.gz/1": "suite",
		"npm error 404 Not Found - GET https://example.com/needed":              "",
		"npm error 500 - GET https://example.com/core":                          "",
	} {
		if _, names := withoutDevDependencies(manifest, output, func(string) bool { return true }); strings.Join(names, " ") != want {
			t.Errorf("%s: got %q", output, names)
		}
	}
}
