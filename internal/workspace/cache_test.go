package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing/object"

	"poing/app/githubtest"
	"poing/internal/testenv"
)

type remoteFile = githubtest.File

// hosted is a repository on the stand-in, and its cache.
type hosted struct {
	testing.TB
	github *githubtest.Server
	origin *githubtest.Repo
	cache  *Cache
	*Repo
}

func host(t testing.TB, files ...remoteFile) *hosted {
	testenv.Need(t, "git")
	h := &hosted{TB: t, github: githubtest.Start(githubtest.Options{Dir: t.TempDir()}), cache: NewCache(t.TempDir())}
	t.Cleanup(h.github.Close)
	h.origin = h.github.CreateRepo("acme/shop", files...)
	h.Repo = h.reopen()
	return h
}

func (h *hosted) remoteWith(permissions githubtest.Permissions) Remote {
	token := h.origin.ActionsToken(permissions)
	return Remote{URL: h.origin.CloneURL(), Token: func(context.Context) (string, error) { return token, nil }}
}

// reopen shares nothing but the disk with earlier opens, as another process would.
func (h *hosted) reopen() *Repo {
	repo, err := NewCache(h.cache.dir).Open("acme/shop", h.remoteWith(githubtest.Permissions{"contents": "write"}))
	h.check(err)
	h.Cleanup(repo.Close)
	return repo
}

func (h *hosted) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *hosted) advance(files ...remoteFile) string {
	return h.origin.Commit("main", githubtest.Maintainer, files...)
}

func (h *hosted) fetch(ref string) string {
	h.Helper()
	sha, err := h.Fetch(h.Context(), ref)
	h.check(err)
	return sha
}

func (h *hosted) checkout(ref string) *Checkout {
	h.Helper()
	c, err := h.Checkout(h.Context(), ref, CheckoutOptions{})
	h.check(err)
	h.Cleanup(func() { c.Close() })
	return c
}

func (h *hosted) expectFile(tree interface{ ReadFile(string) ([]byte, error) }, path, want string) {
	h.Helper()
	if got, err := tree.ReadFile(path); err != nil || string(got) != want {
		h.Errorf("%s is %.40q, %v; want %.40q", path, got, err, want)
	}
}

func (h *hosted) objectFiles(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(h.store.dir, "objects", pattern))
	return paths
}

func noise(seed uint64, lines int) string {
	random := rand.New(rand.NewPCG(seed, 1))
	var text strings.Builder
	for range lines {
		fmt.Fprintf(&text, "%x\n", random.Uint64())
	}
	return text.String()
}

func TestFetchTakesRefsAndIDs(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a", Content: "1"})
	old, tip := h.origin.Head("main"), h.advance(remoteFile{Path: "a", Content: "2"})
	fork := h.origin.Fork(githubtest.Stranger)
	forked := fork.Commit("work", githubtest.Stranger, remoteFile{Path: "a", Content: "3"})
	h.origin.OpenPull(githubtest.PullOptions{From: fork, Branch: "work"})

	for _, c := range [][3]string{{"refs/pull/1/head", forked, "3"}, {"main", tip, "2"}, {"HEAD", tip, "2"}, {old, old, "1"}} {
		if got := h.fetch(c[0]); got != c[1] {
			t.Errorf("%s is %s, want %s", c[0], got, c[1])
		}
		tree, err := h.Tree(c[1])
		h.check(err)
		h.expectFile(tree, "a", c[2])
	}
	calls := len(h.github.Calls())
	if h.fetch(old); len(h.github.Calls()) != calls {
		t.Error("a cached commit used the network")
	}
	if _, err := h.Fetch(t.Context(), "absent"); !errors.Is(err, ErrNoRef) {
		t.Errorf("an absent branch gave %v", err)
	}
	if _, err := h.Fetch(t.Context(), strings.Repeat("1", 40)); err == nil {
		t.Error("an absent commit was fetched")
	}
}

func TestLaterFetchesBringOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	large := noise(1, 5000)
	h := host(t, remoteFile{Path: "large", Content: large}, remoteFile{Path: "same/file", Content: noise(2, 5000)})
	h.fetch("main")
	before := folderSize(h.store.objectsDir())
	h.advance(remoteFile{Path: "large", Content: large + "skipped\n"})
	h.advance(remoteFile{Path: "large", Content: large + "more\n"})
	fetched, err := h.Tree(h.fetch("main"))
	h.check(err)
	h.expectFile(fetched, "large", large+"more\n")
	if sent := folderSize(h.store.objectsDir()) - before; sent > before*3/4 {
		t.Errorf("the second fetch stored %d bytes, and the first %d", sent, before)
	}
}

func TestSeveralCommitsComeInOneExchange(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a", Content: "0"})
	shas := []string{h.origin.Head("main")}
	for i := range 4 {
		shas = append(shas, h.advance(remoteFile{Path: "a", Content: fmt.Sprint(i + 1)}))
	}
	h.check(h.FetchAll(t.Context(), shas[2], shas[0], shas[2]))
	h.check(h.FetchAll(t.Context(), shas...))
	for i, sha := range shas {
		tree, err := h.Tree(sha)
		h.check(err)
		h.expectFile(tree, "a", fmt.Sprint(i))
	}
	if calls := len(h.github.Calls(githubtest.GitRefs, githubtest.GitFetch)); calls != 4 {
		t.Errorf("%d requests, want two for each exchange", calls)
	}
}

func TestTheTreeCacheIsBoundedByEntries(t *testing.T) {
	t.Parallel()
	c, third := newTreeCache(), make([]object.TreeEntry, maxCachedEntries/3)
	for _, name := range []string{"a", "b", "b", "c", "d"} {
		c.put(treeKey{store: name}, third)
	}
	_, oldest := c.get(treeKey{store: "a"})
	if _, next := c.get(treeKey{store: "b"}); oldest || !next {
		t.Errorf("the oldest tree is kept: %t; the next: %t", oldest, next)
	}
}

func TestARefusedTokenIsReplacedOnce(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a"})
	token := "stale"
	h.remote.Token = func(context.Context) (string, error) { return token, nil }
	h.remote.Expire = func() {}
	if _, err := h.Fetch(t.Context(), "main"); err == nil || len(h.github.Calls()) != 2 {
		t.Fatalf("got %v after %d calls", err, len(h.github.Calls()))
	}
	h.remote.Expire = func() { token = h.github.Token(githubtest.Maintainer) }
	h.fetch("main")
}

func TestADamagedCacheIsFetchedAgain(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(pack string) error{
		"removed":   os.Remove,
		"cut short": func(pack string) error { return os.Truncate(pack, 400) },
		"altered": func(pack string) error {
			data, _ := os.ReadFile(pack)
			data[len(data)/2] ^= 0xff
			return os.WriteFile(pack, data, 0o600)
		},
		"index emptied": func(pack string) error { return os.Truncate(strings.TrimSuffix(pack, "pack")+"idx", 0) },
	} {
		for _, moved := range []string{"", "moved\n"} {
			t.Run(name+" "+moved, func(t *testing.T) {
				text := noise(2, 1000)
				h := host(t, remoteFile{Path: "a", Content: text})
				sha := h.fetch("main")
				for _, path := range h.objectFiles("pack/*") {
					h.check(os.Chmod(path, 0o600))
				}
				h.check(damage(h.objectFiles("pack/*.pack")[0]))
				if moved != "" {
					sha = h.advance(remoteFile{Path: "a", Content: text + moved})
				}
				h.Repo = h.reopen()
				h.expectFile(h.checkout(sha), "a", text+moved)
			})
		}
	}
}

func TestRunsShareARepository(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "same", Content: noise(3, 100)})
	var runs sync.WaitGroup
	for i := range 8 {
		sha, repo := h.advance(remoteFile{Path: "a", Content: fmt.Sprint(i)}), h.Repo
		if i%2 == 0 {
			repo = h.reopen()
		}
		runs.Go(func() {
			c, err := repo.Checkout(t.Context(), sha, CheckoutOptions{})
			if err != nil {
				t.Error(err)
				return
			}
			defer c.Close()
			if err := repo.locked(t.Context(), objectsLock, func() error { return repo.store.repack(t.Context()) }); err != nil {
				t.Error(err)
			}
			h.expectFile(c, "a", fmt.Sprint(i))
			h.expectFile(c.tree, "same", noise(3, 100))
		})
	}
	runs.Wait()
}

func (h *hosted) backdate(path string, age time.Duration) {
	h.check(os.Chtimes(path, time.Now().Add(-age), time.Now().Add(-age)))
}

func TestPruneRepacksAndForgetsOldCommits(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a", Content: "first"})
	oldest := h.fetch("main")
	h.backdate(filepath.Join(h.store.tipsDir(), oldest), 2*keepTipsFor)
	for i := range manyPacks {
		h.fetch(h.advance(remoteFile{Path: fmt.Sprint("many/", i), Content: fmt.Sprint(i)}))
	}
	tree, err := h.Tree(h.origin.Head("main"))
	h.check(err)

	h.check(h.cache.Prune(t.Context(), 1<<40))
	if loose, packs := h.objectFiles("??/*"), h.objectFiles("pack/*.pack"); len(loose) != 0 || len(packs) != 1 {
		t.Errorf("%d loose objects and %d packs remain", len(loose), len(packs))
	}
	h.expectFile(tree, "many/7", "7")
	if _, err := h.Tree(oldest); !errors.Is(err, errNotCached) {
		t.Errorf("the oldest commit gave %v", err)
	}
	h.expectFile(h.checkout(oldest), "a", "first")
}

func folderSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			info, _ := d.Info()
			size += info.Size()
		}
		return nil
	})
	return size
}

func TestAKilledFetchLeavesNothingInTheWay(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a"})
	first := h.fetch(h.advance(remoteFile{Path: "b"}))
	h.check(os.WriteFile(filepath.Join(h.store.dir, "shallow.lock"), nil, 0o600))
	if h.fetch(h.advance(remoteFile{Path: "c"})); !h.Has(first) {
		t.Error("the cache was thrown away")
	}
}

func TestPruneSparesWhatIsInUse(t *testing.T) {
	t.Parallel()
	h := host(t, remoteFile{Path: "a", Content: "1"})
	prune := func(age time.Duration, limit int64) int64 {
		h.backdate(h.dir, age)
		h.check(h.cache.Prune(t.Context(), limit))
		return folderSize(h.dir)
	}
	c := h.checkout("main")
	full := folderSize(h.dir)
	if prune(time.Hour, 0) != full {
		t.Error("a repository with a checkout was pruned")
	}
	h.check(c.Close())
	if prune(time.Hour, 1<<30) < full {
		t.Error("a cache within its limit was pruned")
	}
	if prune(0, 0) == 0 {
		t.Error("a repository in use was removed")
	}
	if _, err := os.Stat(c.Dir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the idle checkout remains: %v", err)
	}
	if prune(time.Hour, 0) != 0 {
		t.Error("the cache is over its limit")
	}
	h.check(h.checkout("main").Close())
	if prune(2*forgetAfter, 1<<20) != 0 {
		t.Error("a forgotten repository remains")
	}
}
