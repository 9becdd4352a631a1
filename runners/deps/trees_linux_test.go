package deps

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"poing/internal/testenv"
	"poing/internal/tree"
)

func TestVendoredModulesFollow(t *testing.T) {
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
-- vendor/modules.txt --
# example.com/first v1.0.0
## explicit
example.com/first
-- vendor/example.com/first/a.go --
package first
-- go.sum --
`+m.goModule("first"), "GOPROXY="+m.url, "GOSUMDB=off").install()
	locks := s.change("-- go.mod --\nmodule app\n\ngo 1.21\n\nrequire example.com/second v1.0.0\n-- app.go --\npackage app\n\nimport _ \"example.com/second\"\n")
	if !strings.HasSuffix(locks, "go.sum vendor/example.com/first/a.go vendor/example.com/second/a.go vendor/modules.txt") {
		t.Errorf("changed: %s", locks)
	}
	s.expect(".", "grep example go.mod", "require example.com/second v1.0.0")
	s.expect(".", "go build -mod=vendor ./... && find vendor -name '*.go'", "vendor/example.com/second/a.go")
}

func TestGeneratedFilesAreEachTreesOwn(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "npm")
	s := newSite(t, false, `-- package.json --
{"scripts": {"postinstall": "sh generate.sh", "prepare": "husky || true"}}
-- generate.sh --
set -e; mkdir out; name=$(cat schema); test "$name" != bad; echo "${HTTPS_PROXY:+online}" >out/$name
-- schema --
one
`).install()
	s.expect(".", "grep -r '' out", "out/one:online")
	s.change("-- schema --\ntwo\n")
	s.expect(".", "grep -r '' out", "out/two:")

	var executors sync.Map
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			executor, _, _ := s.For(t.Context(), s.withLocks(nil, map[string][]byte{"schema": []byte("three")}))
			if first, _ := executors.LoadOrStore(0, executor); executor == nil || first != executor {
				t.Error("one tree was generated twice")
			}
		})
	}
	all.Wait()
	if _, _, err := s.For(t.Context(), s.withLocks(nil, map[string][]byte{"schema": []byte("bad")})); !errors.As(err, new(*Error)) {
		t.Errorf("a change that breaks the generator gave %v", err)
	}

	s.write("-- schema --\nnext\n") // another commit, on the cached install
	s.install().expect(".", "grep -r '' out", "out/next:")
}

func TestWhatNeedsANetworkIsACaveat(t *testing.T) {
	t.Parallel()
	s := newSite(t, false, "-- schema --\none\n")
	const setup = `test -n "$HTTPS_PROXY" && cp schema made`
	if err := s.start(setup); err != nil {
		t.Fatal(err)
	}
	s.change("-- schema --\ntwo\n")
	s.expect(".", "cat made", "one")
	if caveats := s.Caveats(s.changes); len(caveats) != 1 || !strings.Contains(caveats[0], "(made)") {
		t.Errorf("caveats: %q", caveats)
	}
	s.write("-- schema --\nnext\n")
	if err := s.start(setup); err != nil {
		t.Fatal(err)
	}
	s.expect(".", "cat made", "next")
}

func TestHiddenGeneratedFilesAndPatchesAreCaveats(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "npm")
	s := newSite(t, false, "-- schema --\none\n-- package.json --\n{}\n-- patches/a.patch --\n")
	const setup = `test -n "$HTTPS_PROXY" && mkdir -p node_modules/.client && cp schema node_modules/.client/made`
	if err := s.start(setup); err != nil {
		t.Fatal(err)
	}
	s.change("-- schema --\ntwo\n-- patches/a.patch --\nnew\n")
	s.expect(".", "cat node_modules/.client/made", "one")
	if caveats := s.Caveats(s.changes); len(caveats) != 2 || !strings.Contains(caveats[1], "a.patch") || !strings.Contains(caveats[0], "old files") {
		t.Errorf("caveats: %q", caveats)
	}
	s.changes = nil
	if s.change("-- schema --\ntwo\n"); len(s.Caveats(s.changes)) != 1 {
		t.Errorf("an attempt that leaves the patch alone has %q", s.Caveats(s.changes))
	}
	s.write("-- schema --\nnext\n")
	if err := s.start(setup); err != nil {
		t.Fatal(err)
	}
	s.expect(".", "cat node_modules/.client/made", "next")
}

func TestAnInstallWithANetworkSeesNoCode(t *testing.T) {
	for _, c := range []struct {
		path, before, after string
		want, outdates      bool
	}{
		{"web/package-lock.json", "", "{}", true, false},
		{"requirements/dev.txt", "", "a", true, false},
		{".npmrc", "", "registry=x", false, true},
		{"Gemfile", "source 'x'\n", "source 'x'\ngem 'rack', '~> 3.0'\n", true, false},
		{"Gemfile", "", "gem 'a'; system('id')\n", false, false},
		{"Gemfile", "", "gem \"#{`id`}\"\n", false, false},
		{"build.gradle.kts", "implementation(\"a:b:1\")", "implementation(\"a:b:2\")", true, false},
		{"build.gradle", "", "'id'.execute()", false, false},
		{"setup.py", "install_requires=[\n'a>=1',\n],", "install_requires=[\n'a>=2',\n],", true, false},
		{"setup.py", "", "import os", false, false},
		{"gradle.properties", "aVersion=1", "aVersion=2", false, true},
		{"setup.py", "install_requires=['a>=1'],", "import os\ninstall_requires=['a>=2'],", false, true},
	} {
		change := tree.Change{Path: c.path, Before: tree.File{Content: []byte(c.before)}, After: tree.File{Content: []byte(c.after)}}
		if isManifestEdit(change) != c.want {
			t.Errorf("%s: %q is seen: %t", c.path, c.after, !c.want)
		}
		if (&project{inputs: []string{c.path}}).outdatedBy(change) != c.outdates {
			t.Errorf("%s: %q is a caveat: %t", c.path, c.after, !c.outdates)
		}
	}
}

func TestOnlyWhatIsNoInstallRunsAgain(t *testing.T) {
	for script, want := range map[string]string{
		"npm ci && pip install -e '.[test]'": "",
		"make deps":                          "make deps",
		"pip install .":                      "pip install .",
		"cd web && yarn && yarn gen":         "set -e; poing_root=$PWD\ncd \"$poing_root/web\"\nyarn gen",
	} {
		if got := withoutInstalls(script); got != want {
			t.Errorf("%s: got %q", script, got)
		}
	}
}

func TestCMakeFetchesOnlyInTheInstall(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cmake", "make")
	m := newMirror(t)
	m.put("/dep.tar.gz", tarred("dep/", "-- CMakeLists.txt --\nmessage(\"dep is here\")\n"))
	s := newSite(t, false, `-- CMakeLists.txt --
cmake_minimum_required(VERSION 3.24)
project(app NONE)
option(APP_BUILD_UNITTESTS "" OFF)
if(APP_BUILD_UNITTESTS)
  include(FetchContent)
  set(ARCHIVE dep.tar.gz)
  FetchContent_Declare(dep URL `+m.url+`/${ARCHIVE})
  FetchContent_MakeAvailable(dep)
endif()
`, "GOPROXY="+m.url).install() // which makes it one of the operator's mirrors
	s.expect(".", "cmake -B out -DAPP_BUILD_UNITTESTS=ON 2>&1 | grep dep", "dep is here")
	for old, want := range map[string]int{"dep.tar.gz": 1, "/${ARCHIVE}": 1, "project(app": 0} {
		s.changes = nil
		if s.edit("CMakeLists.txt", old, old+"2"); len(s.Caveats(s.changes)) != want {
			t.Errorf("an edit to %s has the caveats %q", old, s.Caveats(s.changes))
		}
	}
}
