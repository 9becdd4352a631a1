package workspace

import (
	"errors"
	"strings"
	"testing"
)

// It lowers the package's limits, so it does not run in parallel.
func TestARepositoryPastALimitIsRefused(t *testing.T) {
	h := host(t, remoteFile{Path: "small", Content: "small"})
	small := h.origin.Head("main")
	large := h.advance(remoteFile{Path: "a", Content: noise(1, 400)}, remoteFile{Path: "b", Content: noise(2, 400)})
	for words, limit := range map[string]*int64{
		"to download": &maxPackSize, "its files hold": &maxTreeSize, "a file is too large": &maxBlobSize, "changed files": &maxChangesSize,
	} {
		h.cache = NewCache(t.TempDir())
		h.Repo = h.reopen()
		use := func(sha string) error {
			c, err := h.Checkout(t.Context(), sha, CheckoutOptions{})
			if err == nil {
				_, err = h.Changes(small, sha)
				err = errors.Join(err, c.Close())
			}
			return err
		}
		usual := *limit
		*limit = 2000
		errs := []error{use(small), use(large), use(small)}
		*limit = usual
		if errs[0] != nil || !errors.Is(errs[1], ErrUnsupported) || !strings.Contains(errs[1].Error(), words) || errs[2] != nil {
			t.Errorf("%s: a small, a large and the small commit again gave %v", words, errs)
		}
		h.check(use(large))
	}
}

func TestFoldersNestOnlySoDeep(t *testing.T) {
	t.Parallel()
	deepest := strings.Repeat("d/", maxDepth) + "file"
	h := host(t, remoteFile{Path: deepest, Content: "deep"})
	h.expectFile(h.checkout("main"), deepest, "deep")
	_, err := h.Checkout(t.Context(), h.advance(remoteFile{Path: "d/" + deepest}), CheckoutOptions{})
	if !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), "nest") {
		t.Errorf("one folder more gave %v", err)
	}
}

// It lowers a limit, so it does not run in parallel.
func TestSubmodulesShareOneLimitOnDownloads(t *testing.T) {
	h := host(t, remoteFile{Path: "a"})
	var list [][3]string
	for i, name := range []string{"first", "second"} {
		lib := h.github.CreateRepo("acme/"+name, remoteFile{Path: "f", Content: noise(uint64(i), 1500)})
		lib.MakePublic()
		list = append(list, [3]string{name, lib.CloneURL(), lib.Head("main")})
	}
	defer func(usual int64) { maxPackSize = usual }(maxPackSize)
	maxPackSize = 20_000
	h.expectMissing(h.checkout(h.advance(submodules(list...)...)), "The submodule second could not be fetched: unsupported repository: it is over")
}
