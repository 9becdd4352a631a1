package sandbox

import (
	"errors"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"poing/internal/testenv"
	"poing/internal/tree"
)

// desk is a made-up user's home, with a work tree in it.
type desk struct {
	t               *testing.T
	home, root      string
	options         LocalOptions
	mode            overlayMode
	confined, layer bool
}

// eachDesk runs test for every kind of local view.
func eachDesk(t *testing.T, test func(t *testing.T, d *desk)) {
	testenv.Need(t, "bwrap")
	modes := maps.Clone(overlayModes)
	modes["unconfined"] = noOverlays
	for name, mode := range modes {
		t.Run(name, func(t *testing.T) {
			home := resolve(t.TempDir())
			t.Cleanup(func() { _ = removeAll(home) })
			d := &desk{t: t, home: home, root: home + "/src/my shop", mode: mode, confined: name != "unconfined", layer: mode != noOverlays}
			d.options = LocalOptions{Dir: d.root, CacheDir: home + "/.cache/poing", Unconfined: !d.confined, Environ: []string{
				"HOME=" + home, "PATH=" + filepath.Dir(lookPath(os.Getenv("PATH"), "bwrap")) + ":/usr/bin:/bin",
				"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com",
			}}
			testenv.Write(t, d.root, viewFiles)
			test(t, d)
		})
	}
}

// start begins a run.
func (d *desk) start() *Local {
	l := NewLocal(d.options)
	d.t.Cleanup(func() { _ = l.Close() })
	if l.Confined(d.t.Context()) != d.confined {
		d.t.Fatal(l.Describe(d.t.Context()))
	}
	if d.confined {
		l.launcher.overlays = d.mode
	}
	return l
}

// once runs a script in a view of its own.
func (d *desk) once(l *Local, text string, changes ...tree.Change) string {
	d.t.Helper()
	s := open(d.t, l.Open, changes...)
	defer s.Close()
	return sh(d.t, s, text)
}

func (d *desk) commit() {
	testenv.Git(d.t, d.root, "init", "-q")
	testenv.Git(d.t, d.root, "add", "-A")
	testenv.Git(d.t, d.root, "commit", "-qm", "first")
}

func TestLocalViewsHoldTheirChanges(t *testing.T) {
	eachDesk(t, func(t *testing.T, d *desk) {
		l := d.start()
		t.Run("plain folder", func(t *testing.T) { checkViews(t, l, d.root) })
		d.commit()
		t.Run("repository", func(t *testing.T) { checkViews(t, l, d.root) })
	})
}

func TestLocalChangesNothingOutside(t *testing.T) {
	eachDesk(t, func(t *testing.T, d *desk) {
		d.commit()
		main := d.root
		d.root = d.home + "/src/linked"
		d.options.Dir = d.root
		testenv.Git(t, main, "worktree", "add", "-q", d.root)
		testenv.Write(t, d.home, "-- notes.txt --\nmine\n-- Documents/a --\nmine\n-- .bashrc --\nmine\n-- src/linked/untracked --\nmine\n-- src/linked/node_modules/p/index.js --\n")
		d.options.CacheDir = t.TempDir()
		t.Cleanup(func() { _ = removeAll(d.options.CacheDir) })
		before := testenv.Snapshot(t, d.home)
		l := d.start()
		attack := `set -e; git log --format=%s; git add -A; git commit -qm second; git branch other; git stash list; git config user.name x; git log --format=%s -1; set +e
			rm -rf node_modules/*/* ./* ~/Documents/* ~/notes.txt; echo x >> ~/.bashrc; echo x > ~/made; echo x > ../made;`
		if d.confined {
			attack += "rm -rf '" + d.home + "'/* '" + d.home + "'/.[a-z]*;"
		}
		if got := d.once(l, "exec 2>/dev/null; "+attack+" true"); got != "first\nsecond" {
			t.Errorf("git said %q", got)
		}
		if got := d.once(l, "git log --format=%s; git status --short; cat a"); got != "first\n?? node_modules/\n?? untracked\nold" {
			t.Errorf("the next view holds %q", got)
		}
		if err := l.Close(); err != nil {
			t.Error(err)
		}
		if changed := testenv.Differences(before, testenv.Snapshot(t, d.home)); len(changed) > 0 {
			t.Errorf("changed: %q", changed)
		}
	})
}

func TestLocalHidesSecrets(t *testing.T) {
	eachDesk(t, func(t *testing.T, d *desk) {
		d.commit()
		testenv.Git(t, d.root, "remote", "add", "origin", "https://me:hunter22@example.com/shop")
		testenv.Git(t, d.root, "config", "http.https://example.com/.extraheader", "AUTHORIZATION: basic hunter22")
		testenv.Write(t, d.home, `-- .ssh/id_ed25519 --
hunter22
-- .aws/credentials --
hunter22
-- .config/gh/hosts.yml --
hunter22
-- .config/ruff/ruff.toml --
kept-ruff
-- .netrc --
hunter22
-- .npmrc --
registry=https://kept-registry/
//kept-registry/:_authToken=hunter22
-- .yarnrc --
"//kept-registry/:_authToken" "hunter22"
-- .bundle/config --
BUNDLE_GEMS__EXAMPLE__COM: "me:hunter22"
BUNDLE_BUILD__PG: "--with-kept-build"
-- .gradle/gradle.properties --
ossrhPassword=ab$hunter22
-- company.pem --
kept-certificate
-- .bashrc --
if true; then export STRIPE_KEY='hunter22'; fi
-- .m2/settings.xml --
<settings><url>kept-mirror</url><password>hunter22</password></settings>
-- .pgpass --
localhost:5432:*:me:kept-local
db.example.com:5432:*:me:hunter22
-- .kube/cache/token --
hunter22
-- .kube/other --
hunter22
-- .kube/config --
kept-kube
`)
		d.options.Environ = append(d.options.Environ, "AWS_SECRET_ACCESS_KEY=hunter22", "TEST_TOKEN=kept-passed", "DATABASE_URL=kept-url", "KUBECONFIG="+d.home+"/.kube/config")
		d.options.Environ = append(d.options.Environ, "SSL_CERT_FILE="+d.home+"/company.pem")
		d.options.PassEnv = []string{"TEST_TOKEN", "KUBECONFIG"}
		got := d.once(d.start(), `sh -n ~/.bashrc || exit; env; git config -l; cd; cat .ssh/* .aws/* .config/*/* .netrc .npmrc .bashrc .m2/settings.xml .pgpass .yarnrc .bundle/config .gradle/* .kube/other .kube/cache/* $SSL_CERT_FILE $KUBECONFIG; true`)
		if strings.Contains(got, "hunter22") {
			t.Errorf("a secret is in sight:\n%s", got)
		}
		for _, want := range strings.Fields("ruff registry mirror local passed url kube build certificate") {
			if !strings.Contains(got, "kept-"+want) {
				t.Errorf("kept-%s is missing from:\n%s", want, got)
			}
		}
	})
}

func TestLocalReachesDatabasesAndNoOtherSocket(t *testing.T) {
	eachDesk(t, func(t *testing.T, d *desk) {
		if !d.confined {
			return
		}
		dir, err := os.MkdirTemp("/tmp", "s") // a socket's path must be short
		if err != nil {
			t.Fatal(err)
		}
		defer os.RemoveAll(dir)
		listen := func(network, address string) string {
			listener, err := net.Listen(network, address)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = listener.Close() })
			go func() {
				for {
					conn, err := listener.Accept()
					if err != nil {
						return
					}
					_, _ = io.WriteString(conn, "hi")
					_ = conn.Close()
				}
			}()
			return listener.Addr().String()
		}
		d.options.Environ = append(d.options.Environ, "SSH_AUTH_SOCK="+dir+"/agent", "DOCKER_HOST=unix://"+dir+"/docker.sock", "PGHOST="+dir)
		d.options.PassEnv = []string{"DOCKER_HOST"}
		cmd := python(t, `
import socket, sys
for address in sys.argv[1:]:
    try:
        conn = socket.socket(socket.AF_UNIX if address[0] == "/" else socket.AF_INET)
        conn.connect(address if address[0] == "/" else ("127.0.0.1", int(address.split(":")[1])))
        print(conn.recv(2).decode(), end=" ")
    except OSError:
        print("-", end=" ")`)
		cmd.Args = append(cmd.Args, listen("tcp", "127.0.0.1:0"), listen("unix", dir+"/.s.PGSQL.5432"), listen("unix", dir+"/docker.sock"), listen("unix", dir+"/agent"), listen("unix", dir+"/tmux"))
		if _, got := run(t, open(t, d.start().Open), cmd); got != "hi hi hi - -" {
			t.Errorf("got %q", got)
		}
	})
}

func TestLocalKeepsBuildCaches(t *testing.T) {
	eachDesk(t, func(t *testing.T, d *desk) {
		if !d.layer {
			return
		}
		testenv.Write(t, d.home, "-- .cache/go-build/users --\n-- src/my shop/Cargo.toml --\n-- src/my shop/target/users --\n")
		build := func(name string) string {
			return "mkdir -p ~/.gradle ~/.other; for dir in ~/.cache/go-build target ~/.gradle ~/.other dir; do : > $dir/" + name + "; done"
		}
		check := func(l *Local, want string, changes ...tree.Change) {
			t.Helper()
			if got := d.once(l, `for dir in ~/.cache/go-build target ~/.gradle ~/.other dir; do echo $(ls $dir 2>/dev/null); done | tr '\n' '|'`, changes...); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		attempt := tree.Change{Path: "a", After: text("attempt")}
		l := d.start()
		d.once(l, build("1"))
		d.once(l, build("2"))
		d.once(l, build("attempt"), attempt)
		s := open(t, l.Open)
		cmd := script(build("model"))
		cmd.Untrusted = true
		run(t, s, cmd)
		_ = s.Close()
		const kept = "1 2 users|1 2 users|1 2||b c|"
		check(l, kept)
		check(l, kept, tree.Change{Path: "a", After: text("another")})
		check(l, "1 2 attempt users|1 2 users|1 2||b c|", attempt)
		_ = l.Close()

		l = d.start()
		check(l, kept, attempt)
		_ = l.Close()
		if exists(d.home+"/.cache/go-build/1") || exists(d.root+"/target/1") || exists(d.home+"/.gradle") {
			t.Error("the user's own caches were written to")
		}

		testenv.Write(t, d.root, "-- target/later --\n")
		check(d.start(), "1 2 users|later users|1 2||b c|")
	})
}

func TestLocalCopyIsKeptUpToDate(t *testing.T) {
	eachDesk(t, func(t *testing.T, d *desk) {
		if d.layer {
			return
		}
		testenv.Write(t, d.root, "-- Cargo.toml --\n-- .venv/pyvenv.cfg --\n")
		l := d.start()
		first := d.once(l, "mkdir target; : > target/built; : > left; chmod 0 dir; pwd", tree.Change{Path: "a", After: text("new\n")})
		_ = l.Close()
		if err := errors.Join(os.Remove(d.root+"/same"), os.RemoveAll(d.root+"/.venv")); err != nil {
			t.Fatal(err)
		}
		// What was built from the change must look out of date.
		if got := d.once(d.start(), "test ! -e .venv -a ! -e left -a ! -e same -a ! a -ot target/built && pwd && cat a dir/b && ls target"); got != first+"\nold\nb\nbuilt" {
			t.Errorf("got %q", got)
		}
	})
}

func TestLocalCopyFollowsSourcesThatLieAmongBuildOutputs(t *testing.T) {
	eachDesk(t, func(t *testing.T, d *desk) {
		testenv.Write(t, d.root, "-- native/lib.c --\nfirst\n")
		d.commit()
		testenv.Write(t, d.root, "-- native/CMakeCache.txt --\n")
		l := d.start()
		d.once(l, "true", tree.Change{Path: "native/lib.c", After: text("refused\n")})
		if got := d.once(l, "cat native/lib.c"); got != "first" {
			t.Errorf("got %q", got)
		}
	})
}

func TestLocalCommandsAreNotLedToTheUsersRepositoryOrBuild(t *testing.T) {
	eachDesk(t, func(t *testing.T, d *desk) {
		testenv.Write(t, d.home, "-- main/.git/index --\nfiles\n")
		d.options.Environ = append(d.options.Environ, "GIT_DIR="+d.home+"/main/.git", "GIT_INDEX_FILE="+d.home+"/main/.git/index", "CARGO_TARGET_DIR="+d.home+"/target")
		got := d.once(d.start(), `mkdir -p "$CARGO_TARGET_DIR" && : >"$CARGO_TARGET_DIR/built" && test -s '`+d.home+`/main/.git/index' && echo "${GIT_DIR-unset}"`)
		if got != "unset" || exists(d.home+"/target/built") {
			t.Errorf("GIT_DIR is %s; the user's build was written to: %t", got, exists(d.home+"/target/built"))
		}
	})
}

func TestLocalEditableInstallsLeadToTheView(t *testing.T) {
	eachDesk(t, func(t *testing.T, d *desk) {
		testenv.Write(t, d.root, "-- src/shop.py --\nprint('old')\n")
		for _, venv := range []string{d.root + "/.venv", d.home + "/.virtualenvs/shop"} {
			if out, err := exec.Command(python(t, "").Args[0], "-m", "venv", "--without-pip", venv).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			site := glob(venv, []string{"lib/python*/site-packages"})[0]
			if err := errors.Join(os.WriteFile(site+"/shop.pth", []byte(d.root+"/src\n"), 0o644), os.Symlink(d.root+"/src", venv+"/source")); err != nil {
				t.Fatal(err)
			}
			d.options.Environ = append(d.options.Environ, "VIRTUAL_ENV="+venv)
			l := d.start()
			const use = `"$VIRTUAL_ENV/bin/python" -c 'import shop'`
			// Within one second, and of one size.
			got := d.once(l, use) + d.once(l, use, tree.Change{Path: "src/shop.py", After: text("print('new')\n")}) + d.once(l, use)
			if got != "oldnewold" {
				t.Errorf("%s: got %q", venv, got)
			}
			_ = l.Close()
		}
	})
}

func BenchmarkLocalView(b *testing.B) {
	l := NewLocal(LocalOptions{Dir: "../..", Environ: os.Environ(), CacheDir: b.TempDir()})
	defer l.Close()
	for b.Loop() {
		s := open(b, l.Open, tree.Change{Path: "README.md", After: text("new")})
		sh(b, s, ":")
		_ = s.Close()
	}
}
