package tools

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"poing/internal/testenv"
	"poing/runners/sandbox"
)

// mirror is a conda-forge that needs a login, and a sandbox that knows it.
type mirror struct {
	sandbox  *sandbox.Sandbox
	requests atomic.Int32
}

// startMirror serves packages, each as a txtar archive, by "name-version".
func startMirror(t *testing.T, path string, packages map[string]string) *mirror {
	testenv.Need(t, "bwrap", "micromamba", "bzip2")
	channel := t.TempDir()
	var records []string
	for id, archive := range packages {
		dir, cut := t.TempDir(), strings.LastIndex(id, "-")
		testenv.Write(t, dir, archive)
		about := fmt.Sprintf(`"name": %q, "version": %q, "build": "0", "build_number": 0, "depends": [], "subdir": "noarch"`, id[:cut], id[cut+1:])
		pack := exec.Command("sh", "-ec", `chmod +x bin/*; files=$(find * -type f); mkdir info; echo "$files" >info/files; echo "{$0}" >info/index.json; tar -cj *`, about)
		pack.Dir = dir
		content, err := pack.Output()
		name := id + "-0.tar.bz2"
		if err := errors.Join(err, os.MkdirAll(channel+"/conda-forge/noarch", 0o755), os.WriteFile(channel+"/conda-forge/noarch/"+name, content, 0o644)); err != nil {
			t.Fatal(err)
		}
		records = append(records, fmt.Sprintf(`%q: {%s, "size": %d, "sha256": "%x"}`, name, about, len(content), sha256.Sum256(content)))
	}
	testenv.Write(t, channel, "-- conda-forge/noarch/repodata.json --\n"+`{"info": {"subdir": "noarch"}, "packages": {`+strings.Join(records, ",")+"}}")

	m := &mirror{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.requests.Add(1)
		if _, password, _ := r.BasicAuth(); password != "hunter22" {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(channel)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	micromamba, _ := exec.LookPath("micromamba")
	var err error
	m.sandbox, err = sandbox.New(t.Context(), sandbox.Options{Dir: t.TempDir(), Environ: []string{
		"PATH=/usr/bin:/bin:" + filepath.Dir(micromamba) + ":" + path, "CONDA_CHANNEL_ALIAS=" + strings.Replace(server.URL, "://", "://ci:hunter22@", 1),
	}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func (m *mirror) provide(t *testing.T, repository string, needs Needs) (*sandbox.Environment, error) {
	box, err := m.sandbox.Attach(t.Context(), sandbox.Tree{Dir: t.TempDir(), Repository: repository})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	return Provide(t.Context(), box.Bare(), needs)
}

func sh(t *testing.T, s sandbox.Session, script string) string {
	t.Helper()
	var out bytes.Buffer
	exit, err := s.Run(t.Context(), sandbox.Command{Args: []string{"sh", "-ec", script}, Stdout: &out, Stderr: &out})
	if err != nil || exit != (sandbox.Exit{}) {
		t.Fatalf("%s: %+v, %v\n%s", script, exit, err, &out)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func open(t *testing.T, e *sandbox.Environment) sandbox.Session {
	t.Helper()
	s, err := e.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestToolsAreFetchedOnceAndCannotBeSpoilt(t *testing.T) {
	t.Parallel()
	const activation = "-- etc/conda/activate.d/greet.sh --\nexport GREETING=hello\n"
	m := startMirror(t, "", map[string]string{
		"greet-1.4": activation + "-- opt/version --\n1.4\n-- bin/greet --\n#!/bin/sh\ncd \"${0%/*}/../opt\"\necho $GREETING $(cat version)\n",
		"greet-2.0": activation + "-- bin/greet --\n#!/bin/sh\necho $GREETING 2.0\n",
	})
	needs := Needs{Tools: []string{"greet=1"}}
	e, err := m.provide(t, "stranger/fork", needs)
	if err != nil {
		t.Fatal(err)
	}
	_, err = e.Install(t.Context(), sandbox.Install{Run: func(_ context.Context, s sandbox.Session) error {
		sh(t, s, `! (echo poison >"$(command -v greet)"); ! grep -r hunter22 /poing/tools`)
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}

	requests := m.requests.Load()
	if e, err = m.provide(t, "acme/shop", needs); err != nil || m.requests.Load() != requests {
		t.Fatalf("another repository got %v, after %d requests", err, m.requests.Load()-requests)
	}
	if got := sh(t, open(t, e), "greet"); got != "hello 1.4" || e.LookPath("greet") == "" {
		t.Errorf("got %q from %q", got, e.LookPath("greet"))
	}

	_, err = m.provide(t, "acme/shop", Needs{Tools: []string{"greet=3"}})
	if failure, ok := errors.AsType[*Error](err); !ok || !strings.Contains(failure.Output, "greet") {
		t.Errorf("a missing version gave %v", err)
	}
}

// wrap is a package of the programs in dir.
func wrap(dir string, programs ...string) (archive string) {
	for _, name := range programs {
		archive += fmt.Sprintf("-- bin/%s --\n#!/bin/sh\nexec %s/%[1]s \"$@\"\n", name, dir)
	}
	return archive
}

func TestEachSessionHasItsOwnDatabases(t *testing.T) {
	t.Parallel()
	postgres, err := filepath.EvalSymlinks(testenv.Tool(t, "postgres"))
	if err != nil {
		t.Fatal(err)
	}
	redis := testenv.Tool(t, "redis/bin")
	m := startMirror(t, postgres+":"+redis, map[string]string{
		"postgresql-15": wrap(postgres, "initdb", "postgres", "pg_isready", "psql"), "redis-server-8": wrap(redis, "redis-server", "redis-cli"),
	})
	e, err := m.provide(t, "acme/shop", Needs{Services: []string{"postgresql", "redis"},
		Env: []string{"POSTGRES_USER=o'neil", `POSTGRES_PASSWORD=a'b\c`, "POSTGRES_DB=my shop", "PGPORT=5433", "REDIS_PASSWORD=r"}})
	if err != nil {
		t.Fatal(err)
	}
	const psql = `PGPASSWORD="a'b\\c" psql -qAt -U "o'neil" "my shop" -c `
	e, err = e.Install(t.Context(), sandbox.Install{Run: func(_ context.Context, s sandbox.Session) error {
		sh(t, s, psql+"'CREATE TABLE orders (id int)'")
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	const order = psql + "'INSERT INTO orders VALUES (1); SELECT count(*) FROM orders'; REDISCLI_AUTH=r redis-cli incr orders"
	first, second := open(t, e), open(t, e)
	if got := []string{sh(t, first, order), sh(t, second, order), sh(t, first, order)}; fmt.Sprint(got) != "[1 1 1 1 2 2]" {
		t.Errorf("got %q", got)
	}
	sh(t, first, `! PGPASSWORD=wrong psql -U "o'neil" "my shop" -c ''`)
}

func TestOnlyPackagesOfCondaForgeCanBeNamed(t *testing.T) {
	for _, text := range []string{"nodejs", "nodejs=22", "python>=3.11,<3.13", "go=1.22.*", "libstdcxx-ng"} {
		if err := Check(text); err != nil {
			t.Error(err)
		}
	}
	for _, text := range []string{"", "--file=x", "other::nodejs", "https://example.com/a-1-0.conda", "a-1-0.tar.bz2", "nodejs[channel=other]", "./x", "nodejs=22; id"} {
		if Check(text) == nil {
			t.Errorf("%q passes", text)
		}
	}
	if CheckService("postgresql=16") != nil || CheckService("mongodb") == nil {
		t.Error("the services are misjudged")
	}
}
