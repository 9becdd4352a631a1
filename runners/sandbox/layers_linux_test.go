package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func step(t *testing.T, key, text string) Install {
	return Install{Key: key, Run: func(_ context.Context, s Session) error {
		if exit, out := run(t, s, script(text)); exit.Status != 0 {
			return errors.New(out)
		}
		return nil
	}}
}

func installed(t *testing.T, box *Box, step Install) *Environment {
	t.Helper()
	e, err := box.Bare().Install(t.Context(), step)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// see runs a script in a session of its own.
func see(t *testing.T, e Executor, text string) string {
	t.Helper()
	s := open(t, e.Open)
	defer s.Close()
	return sh(t, s, text)
}

func TestInstallCannotBePoisoned(t *testing.T) {
	eachMode(t, func(t *testing.T, start func(Options) *Sandbox) {
		sandbox := start(Options{})
		// install returns whose install a tree gets, and then spoils all that it can.
		install := func(tree Tree, key, name string) string {
			box := attach(t, sandbox, tree, "")
			e := installed(t, box, step(t, key, "echo "+name+" | tee pkg > ~/cache"))
			got := see(t, e, "cat pkg ~/cache; echo poison | tee pkg > ~/cache")
			if _, err := e.Derive(t.Context(), nil, step(t, "", "echo poison | tee pkg > ~/cache")); err != nil {
				t.Fatal(err)
			}
			return got
		}
		own, fork := Tree{Repository: "o/r", Trusted: true}, Tree{Repository: "o/r"}
		for _, c := range []struct {
			tree            Tree
			key, name, want string
		}{
			{fork, "a", "fork", "fork"},
			{own, "a", "first", "first"},
			{own, "a", "second", "first"},
			{fork, "a", "fork", "first"},
			{own, "b", "relocked", "relocked"},
			{Tree{Repository: "o/other", Trusted: true}, "a", "other", "other"},
		} {
			if got := install(c.tree, c.key, c.name); got != c.want+"\n"+c.want {
				t.Errorf("%s got %q, want the install of %s", c.name, got, c.want)
			}
		}
	})
}

func TestInstallThatFailsIsNotKept(t *testing.T) {
	sandbox, tree := newSandbox(t, Options{}), Tree{Repository: "o/r", Trusted: true}
	box := attach(t, sandbox, tree, "")
	e, err := box.Bare().Install(t.Context(), step(t, "k", "echo half > pkg; echo broken; false"))
	if err == nil || err.Error() != "broken" {
		t.Fatalf("got %v", err)
	}
	if got := see(t, e, "cat pkg"); got != "half" {
		t.Errorf("its own sessions see %q", got)
	}
	box = attach(t, sandbox, tree, "")
	if e, err := box.Bare().Install(t.Context(), step(t, "k", "echo whole > pkg")); err != nil || see(t, e, "cat pkg") != "whole" {
		t.Errorf("the next run did not install again (%v)", err)
	}
}

func TestInstallNeverShadowsTheTree(t *testing.T) {
	eachMode(t, func(t *testing.T, start func(Options) *Sandbox) {
		box := attach(t, start(Options{}), Tree{}, "-- src/changed --\nsource\n-- src/gone --\n-- removed --\nsource\n")
		outside := t.TempDir()
		e := installed(t, box, step(t, "", "echo install | tee src/changed src/gone src/added > src/made; rm removed; mkdir -p d/e; chmod 0 src"))
		dir := box.tree.Dir
		if err := errors.Join(os.Remove(dir+"/src/gone"), os.WriteFile(dir+"/src/added", []byte("patch\n"), 0o644), os.Symlink(outside, dir+"/d")); err != nil {
			t.Fatal(err)
		}
		if got := see(t, e, "grep -r . src removed | sort"); got != "removed:source\nsrc/added:patch\nsrc/changed:source\nsrc/made:install" {
			t.Errorf("got:\n%s", got)
		}
		if exists(outside + "/e") {
			t.Error("the copy followed a link out of the tree")
		}
	})
}

// A user's own tree has packages already, which are hidden like all that git ignores.
func TestInstallTakesThePlaceOfHiddenFiles(t *testing.T) {
	eachMode(t, func(t *testing.T, start func(Options) *Sandbox) {
		box := attach(t, start(Options{}), Tree{Hide: []string{"web/packages", ".env"}},
			"-- .env --\nprivate\n-- .git/config --\nprivate\n-- web/source --\nsource\n-- web/packages/a --\nprivate\n-- web/packages/b --\nprivate\n")
		e := installed(t, box, step(t, "", "mkdir web/packages; echo installed | tee web/source > web/packages/a"))
		if got := see(t, e, "grep -r . | sort"); got != "web/packages/a:installed\nweb/source:source" {
			t.Errorf("after the install:\n%s", got)
		}
		e, err := e.Derive(t.Context(), nil, step(t, "", "echo amended > web/packages/b"))
		if err != nil {
			t.Fatal(err)
		}
		if got := see(t, e, "grep -r . | sort"); got != "web/packages/a:installed\nweb/packages/b:amended\nweb/source:source" {
			t.Errorf("after the second install:\n%s", got)
		}
	})
}

func TestDeriveStartsFromTheInstall(t *testing.T) {
	test := func(t *testing.T, start func(Options) *Sandbox) {
		box := attach(t, start(Options{}), Tree{}, "")
		e := installed(t, box, step(t, "", "mkdir pkg; touch pkg/a pkg/b"))
		for _, c := range []struct {
			step Install
			want string
		}{{step(t, "", "rm pkg/a; touch pkg/c"), "b c"}, {step(t, "", "touch pkg/d"), "a b d"}, {Install{}, "a b"}} {
			e, err := e.Derive(t.Context(), nil, c.step)
			if err != nil {
				t.Fatal(err)
			}
			if got := see(t, e, "cd pkg; echo *"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		}
		if exists(box.tree.Dir + "/pkg") {
			t.Error("the install wrote to the tree")
		}
	}
	eachMode(t, test)
	t.Run("disabled", func(t *testing.T) {
		test(t, func(Options) *Sandbox { return newSandbox(t, Options{Disabled: true}) })
	})
}

func TestDisabledScrubsTheEnvironment(t *testing.T) {
	t.Setenv("POING_TEST_TOKEN", secret)
	box := attach(t, newSandbox(t, Options{Disabled: true, Environ: os.Environ()}), Tree{}, "-- a --\nkept\n")
	first, second := open(t, box.Open), open(t, box.Open)
	if got := sh(t, first, "echo changed > a; env"); strings.Contains(got, secret) {
		t.Error("the environment holds the secret")
	}
	if got := sh(t, second, "cat a "+box.tree.Dir+"/a"); got != "kept\nkept" {
		t.Errorf("another session and the tree hold %q", got)
	}
}

func TestPrune(t *testing.T) {
	sandbox := newSandbox(t, Options{})
	age := func(dir string, by time.Duration) string {
		if err := os.Chtimes(dir, time.Now().Add(-by), time.Now().Add(-by)); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	cache := func(key string, unused time.Duration, inUse bool) string {
		box := attach(t, sandbox, Tree{Repository: "o/r", Trusted: true}, "")
		installed(t, box, step(t, key, "mkdir d; head -c 1M /dev/zero > d/f; chmod 555 d"))
		if !inUse {
			_ = box.Close()
		}
		return age(box.cacheDir(key), unused)
	}
	dead := filepath.Join(sandbox.dir, "live", "box-dead")
	if err := os.MkdirAll(dead+"/work", 0o700); err != nil {
		t.Fatal(err)
	}
	want := map[string]bool{
		cache("recent", time.Minute, false):                true,
		cache("over the size", time.Hour, false):           false,
		cache("old", 48*time.Hour, false):                  false,
		cache("old and in use", 49*time.Hour, true):        true,
		age(dead, time.Hour):                               false,
		age(attach(t, sandbox, Tree{}, "").dir, time.Hour): true,
	}
	if err := sandbox.Prune(t.Context(), 1<<30, 24*time.Hour); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(filepath.Join(sandbox.dir, "cache")); len(left) != 3 {
		t.Errorf("age alone left %d caches", len(left))
	}
	if err := sandbox.Prune(t.Context(), 5<<19, 24*time.Hour); err != nil {
		t.Fatal(err)
	}
	for dir, kept := range want {
		if exists(dir) != kept {
			t.Errorf("%s: kept is %t", dir, !kept)
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) (address string, hits *atomic.Int32) {
	hits = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), hits
}

// fetch asks for an address through the proxy, by a tunnel and directly.
func fetch(t *testing.T, s Session, address string) string {
	_, out := run(t, s, python(t, fmt.Sprintf(`
import http.client
def get(via, path, tunnel=None):
    try:
        conn = http.client.HTTPConnection(via)
        if tunnel: conn.set_tunnel(tunnel)
        conn.request("GET", path)
        reply = conn.getresponse()
        return reply.read().decode() if reply.status == 200 else "-"
    except OSError as error:
        return "502" if " 502 " in str(error) else "-"  # after which a client would try again
proxy, address = "127.0.0.1:%d", %q
print(get(proxy, "http://" + address + "/"), get(proxy, "/", address), get(address, "/"))`, ProxyPort, address)))
	return out
}

func TestInstallReachesOnlyMirrors(t *testing.T) {
	hello := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hi") }
	mirror, _ := serve(t, hello)
	private, privateHits := serve(t, hello)
	unlisted, unlistedHits := serve(t, hello)
	byName := strings.Replace(private, "127.0.0.1", "localhost", 1)
	// Being on the list of hosts does not excuse a private address.
	box := attach(t, newSandbox(t, Options{Mirrors: []string{"http://" + mirror + "/simple"}, AllowHosts: []string{private, byName}}), Tree{}, "")
	_, err := box.Bare().Install(t.Context(), Install{Run: func(_ context.Context, s Session) error {
		for address, want := range map[string]string{mirror: "hi hi hi", private: "- - -", byName: "- - -", unlisted: "- - -"} {
			if got := fetch(t, s, address); got != want {
				t.Errorf("%s: got %q, want %q", address, got, want)
			}
		}
		return errors.New("no luck")
	}})
	if err == nil || !strings.Contains(err.Error(), byName) || !strings.Contains(err.Error(), "--mirror") {
		t.Errorf("the error does not name the refused host and the remedy: %v", err)
	}
	if privateHits.Load()+unlistedHits.Load() != 0 {
		t.Error("a refused listener was reached")
	}
	if got := fetch(t, open(t, box.Open), mirror); got != "- - -" {
		t.Errorf("after the install the mirror gave %q", got)
	}
}

func TestAFullDiskIsNoFailureOfTheCommand(t *testing.T) {
	s := open(t, attach(t, newSandbox(t, Options{}), Tree{}, "").Open)
	s.(*boxSession).jail.meter.dir += "/gone" // where it finds no free space
	if exit, err := s.Run(t.Context(), Command{Args: []string{"sleep", "60"}}); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %+v, %v", exit, err)
	}
}

func TestAnUpdateKnowsWhatTheInstallReached(t *testing.T) {
	mirror, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hi") })
	other, _ := serve(t, func(http.ResponseWriter, *http.Request) {})
	sandbox := newSandbox(t, Options{Mirrors: []string{mirror}})
	for _, run := range []string{"first", "cached"} {
		installed, err := attach(t, sandbox, Tree{Repository: "a/b", Trusted: true}, "").Bare().Install(t.Context(), Install{Run: func(_ context.Context, s Session) error {
			fetch(t, s, mirror)
			fetch(t, s, other)
			return nil
		}})
		if err != nil || fmt.Sprint(installed.reached) != "["+mirror+"]" {
			t.Fatalf("the %s install reached %v: %v", run, installed.reached, err)
		}
		_, err = installed.Derive(t.Context(), nil, Install{Run: func(_ context.Context, s Session) error { return errors.New(fetch(t, s, other)) }})
		if err == nil || !strings.Contains(err.Error(), "hosts that the repository uses already") {
			t.Errorf("the update was not narrowed: %v", err)
		}
	}
}

func TestInstallUsesTheOperatorsProxy(t *testing.T) {
	upstream, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		_, _ = http.ReadRequest(buffered.Reader)
		_, _ = fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\n%s,%s", r.Host, r.Header.Get("Proxy-Authorization"))
	})
	r, _ := parseRules([]string{"none.invalid"}, []string{"mirror.invalid"})
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	file, _ := listener.File()
	p, err := startProxy(r.withMirrors(nil), variables{"HTTPS_PROXY=http://a:b@" + upstream}, []*os.File{file})
	if err != nil {
		t.Fatal(err)
	}
	defer p.close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "GET http://mirror.invalid/ HTTP/1.0\r\n\r\n")
	if got, _ := io.ReadAll(conn); !strings.HasSuffix(string(got), "mirror.invalid:80,Basic YTpi") {
		t.Errorf("got %q", got)
	}
}

func TestNewSaysHowToGetASandbox(t *testing.T) {
	bin := t.TempDir()
	options := Options{Dir: t.TempDir(), Environ: []string{"PATH=" + bin}}
	if _, err := New(t.Context(), options); err == nil || !strings.Contains(err.Error(), "apt install bubblewrap") {
		t.Errorf("with no bubblewrap: %v", err)
	}
	writeProgram(t, bin+"/bwrap", "#!/bin/sh\necho 'bwrap: No permissions' >&2\nexit 1\n")
	_ = os.Chmod(filepath.Dir(bin), 0o755)
	if _, err := New(t.Context(), options); err == nil || !strings.Contains(err.Error(), "No permissions") || !strings.Contains(err.Error(), "user namespaces") {
		t.Errorf("with one that is refused: %v", err)
	}
	// One from before overlays.
	real := newSandbox(t, Options{}).launcher.bwrap
	writeProgram(t, bin+"/bwrap", "#!/bin/sh\ncase \"$*\" in *--overlay*) exit 1;; esac\nexec "+real+" \"$@\"\n")
	if s, err := New(t.Context(), options); err != nil || s.launcher.overlays != mountedOverlays {
		t.Errorf("with an old one: %v, %v", s, err)
	}
}
