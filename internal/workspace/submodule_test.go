package workspace

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"poing/app/githubtest"
	"poing/internal/netguard"
)

// submodules takes a path, an address and a commit for each.
func submodules(list ...[3]string) []remoteFile {
	files := []remoteFile{{Path: ".gitmodules"}}
	for _, s := range list {
		files[0].Content += fmt.Sprintf("[submodule %q]\n\tpath = %s\n\turl = %s\n", s[0], s[0], s[1])
		files = append(files, remoteFile{Path: s[0], Content: s[2], Mode: githubtest.Submodule})
	}
	return files
}

func (h *hosted) expectMissing(c *Checkout, starts ...string) {
	h.Helper()
	if !slices.EqualFunc(c.Missing(), starts, strings.HasPrefix) {
		h.Errorf("missing: %q, want %q", c.Missing(), starts)
	}
}

func onDisk(c *Checkout, path string) string {
	content, _ := os.ReadFile(filepath.Join(c.Dir(), path))
	return string(content)
}

func TestSubmodulesFollowTheirCommits(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a"})
	inner := h.github.CreateRepo("other/inner", remoteFile{Path: "deep", Content: "deep"})
	lib := h.github.CreateRepo("acme/lib", append(submodules([3]string{"inner", "git@127.0.0.1:other/inner", inner.Head("main")}), remoteFile{Path: "v", Content: "1"})...)
	inner.MakePublic()
	lib.MakePublic()
	for _, version := range []string{"2", "3"} {
		pinned := lib.Commit("main", githubtest.Maintainer, remoteFile{Path: "v", Content: version})
		lib.Commit("main", githubtest.Maintainer, remoteFile{Path: "v", Content: "later"})
		c := h.checkout(h.advance(submodules([3]string{"vendor/lib", "../lib.git", pinned})...))
		h.expectMissing(c)
		git := h.inView(c)
		git("submodule", "update", "--init", "--recursive")
		if got := onDisk(c, "vendor/lib/v") + onDisk(c, "vendor/lib/inner/deep") + git("status", "--porcelain"); got != version+"deep" {
			t.Errorf("got %q", got)
		}
		h.check(c.Close())
	}
	h.expectAsGit(h.checkout(h.advance(remoteFile{Path: "vendor/lib", Mode: githubtest.Deleted})), "main")
}

func TestAPrivateSubmoduleNeedsTheDefaultBranchAndLeave(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a"})
	lib, vault := h.github.CreateRepo("acme/lib", remoteFile{Path: "f", Content: "lib"}), h.github.CreateRepo("acme/vault", remoteFile{Path: "f", Content: "vault"})
	named := [3]string{"lib", lib.CloneURL(), lib.Head("main")}
	rules := h.fetch(h.advance(submodules(named)...))
	head := h.origin.Commit("work", githubtest.Maintainer, submodules(named, [3]string{"vault", "../vault", vault.Head("main")})...)

	var asked []string
	c, err := h.Checkout(t.Context(), head, CheckoutOptions{Private: &PrivateSubmodules{
		DefaultBranch: rules,
		Token: func(_ context.Context, repository string) (string, error) {
			asked = append(asked, repository)
			return h.github.Token(githubtest.Maintainer), nil
		},
	}})
	h.check(err)
	h.expectMissing(c, "The submodule vault could not be fetched: it does not exist, or this run may not read it.")
	if got := onDisk(c, "lib/f") + onDisk(c, "vault/f"); got != "lib" || !slices.Equal(asked, []string{"acme/lib"}) {
		t.Errorf("read %q with tokens for %q", got, asked)
	}
	h.check(c.Close())

	untrusted := h.checkout(head) // in the same folder, from the same cache
	h.expectMissing(untrusted, "The submodule lib ", "The submodule vault ")
	if left, _ := os.ReadDir(filepath.Join(untrusted.Dir(), "lib")); len(left) != 0 || untrusted.Dir() != c.Dir() {
		t.Errorf("%d entries of the private submodule are left", len(left))
	}
}

func TestSubmoduleAddresses(t *testing.T) {
	t.Parallel()
	home := Remote{URL: "https://forge.example/acme/shop.git"}
	c := &cloner{root: &Repo{remote: home}}
	for address, want := range map[string]string{
		"../lib":                                 "https://forge.example/acme/lib.git",
		"../../other/lib.git/":                   "https://forge.example/other/lib.git",
		"git@forge.example:acme/.github.git":     "https://forge.example/acme/.github.git",
		"ssh://git@Forge.example:2222/acme/lib":  "https://forge.example/acme/lib.git",
		"http://ann:pw@forge.example/acme/lib":   "https://forge.example/acme/lib.git",
		"git://elsewhere.example/a/b/c.git":      "foreign https://elsewhere.example/a/b/c.git",
		"https://forge.example:8443/acme/lib":    "foreign https://forge.example:8443/acme/lib",
		"https://forge.example/api/v3/x?y":       "foreign https://forge.example/api/v3/x",
		"https://forge.example/acme/..":          "foreign https://forge.example/acme/..",
		"https://forge.example@else.example/a/b": "foreign https://else.example/a/b",
		"/srv/git/lib":                           "", "file:///srv/git/lib": "", "ext::sh -c true": "", "--upload-pack=true": "", "": "",
	} {
		remote, err := c.locate(home, address)
		if got := map[bool]string{true: "foreign "}[remote.foreign] + remote.URL; got != want || (err != nil) != (want == "") {
			t.Errorf("%q is %q, %v; want %q", address, got, err, want)
		}
	}
}

// mirror serves the stand-in at another port, and counts the requests and those with credentials.
func (h *hosted) mirror() (address string, requests, signed *atomic.Int32) {
	target, _ := url.Parse(h.github.URL)
	requests, signed = new(atomic.Int32), new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.Header.Get("Authorization") != "" {
			signed.Add(1)
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	h.Cleanup(server.Close)
	return server.URL, requests, signed
}

// It replaces foreignTransport, so it does not run in parallel.
func TestAnotherHostMustBePublicAndGetsNoToken(t *testing.T) {
	h := host(t, remoteFile{Path: "a"})
	lib := h.github.CreateRepo("acme/lib", remoteFile{Path: "f", Content: "lib"})
	lib.MakePublic()
	elsewhere, requests, signed := h.mirror()
	head := h.fetch(h.advance(append(submodules([3]string{"lib", elsewhere + "/acme/lib.git", lib.Head("main")}),
		remoteFile{Path: ".gitattributes", Content: "*.bin filter=lfs -text\n"},
		remoteFile{Path: ".lfsconfig", Content: "[lfs]\nurl = " + elsewhere + "/acme/lib.git/info/lfs\n"},
		remoteFile{Path: "a.bin", Content: lib.AddLFS("large")})...))
	checkout := func() *Checkout {
		c, err := h.Checkout(t.Context(), head, CheckoutOptions{Private: &PrivateSubmodules{
			DefaultBranch: head, Token: func(ctx context.Context, _ string) (string, error) { return h.remote.Token(ctx) },
		}})
		h.check(errors.Join(err, c.Close()))
		return c
	}
	const refused = " could not be fetched: it is not a public web address."
	if h.expectMissing(checkout(), "The Git LFS file a.bin"+refused, "The submodule lib"+refused); requests.Load() != 0 {
		t.Error("a private address was reached")
	}

	foreignTransport = http.DefaultTransport
	defer func() { foreignTransport = netguard.Transport{} }()
	c := checkout()
	if got := onDisk(c, "lib/f") + onDisk(c, "a.bin"); got != "liblarge" || signed.Load() != 0 {
		t.Errorf("read %q, and sent credentials %d times: %q", got, signed.Load(), c.Missing())
	}
}

func TestARedirectIsFollowedWithoutTheToken(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a"})
	h.origin.MakePublic()
	elsewhere, requests, signed := h.mirror()
	moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere+r.RequestURI, http.StatusMovedPermanently)
	}))
	defer moved.Close()
	h.remote.URL = moved.URL + "/acme/shop.git"
	h.fetch(h.origin.Head("main"))
	h.fetch("main")
	if requests.Load() == 0 || signed.Load() != 0 {
		t.Errorf("%d of %d requests had credentials", signed.Load(), requests.Load())
	}
}

func TestLFSFilesAreFetchedOrNamed(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: ".gitattributes", Content: "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
	first := h.advance(remoteFile{Path: "a.bin", Content: h.origin.AddLFS("one"), Mode: githubtest.Executable}, remoteFile{Path: "same.bin", Content: h.origin.AddLFS("same")})
	c := h.checkout(first)
	h.expectMissing(c)
	h.expectFile(c, "a.bin", "one")
	for _, path := range []string{"a.bin", "new.bin"} {
		if _, err := c.Original(path); err == nil || !strings.Contains(err.Error(), "LFS") {
			t.Errorf("editing %s gave %v", path, err)
		}
	}
	h.check(c.Close())

	forged, text := h.origin.AddLFS("right"), h.origin.AddLFS("only quoted")
	h.check(os.WriteFile(filepath.Join(h.origin.Dir(), "objects", "lfs", pointerText.FindStringSubmatch(forged)[1]), []byte("wrong"), 0o644))
	second := h.advance(remoteFile{Path: "a.bin", Content: h.origin.AddLFS("two")}, remoteFile{Path: "forged.bin", Content: forged}, remoteFile{Path: "pointer.txt", Content: text},
		remoteFile{Path: "lost.bin", Content: h.github.CreateRepo("acme/other").AddLFS("lost")})
	c = h.checkout(second)
	h.expectMissing(c, "The Git LFS file forged.bin and 1 more could not be fetched")
	for path, want := range map[string]string{"a.bin": "two", "same.bin": "same", "forged.bin": forged, "pointer.txt": text} {
		h.expectFile(c, path, want)
	}
	if changes, err := h.Changes(first, second); len(changes) != 0 || err != nil || h.inView(c)("status", "--porcelain") != "" {
		t.Errorf("LFS files count as changes: %v, %v", changes, err)
	}
}
