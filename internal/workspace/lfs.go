package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Git LFS is spoken here, by its batch API, so that no filter has to run.

// pointer names a file that LFS keeps.
type pointer struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

const (
	maxPointerSize = 1024
	lfsBatchSize   = 100 // GitHub's limit
	lfsDownloads   = 8   // at once
)

var pointerText = regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\r?$`)

func isPointer(content []byte) bool {
	return len(content) <= maxPointerSize && bytes.HasPrefix(content, []byte("version https://git-lfs.github.com/spec/"))
}

func readPointer(path string) (p pointer, ok bool) {
	if info, err := os.Lstat(path); err != nil || info.Size() > maxPointerSize {
		return p, false
	}
	content, _ := os.ReadFile(path)
	fields := pointerText.FindSubmatch(content)
	if fields == nil || !isPointer(content) {
		return p, false
	}
	size, _ := strconv.ParseInt(string(fields[2]), 10, 64) // it has few digits
	return pointer{string(fields[1]), size}, true
}

// fillPointers replaces each LFS pointer in the folder by its file, or says why not.
func (c clone) fillPointers(ctx context.Context, files []string) error {
	if uses, err := c.tree.usesLFS(files); err != nil || !uses {
		return err
	}
	listed, err := c.git().run(ctx, "", "ls-files", "-z", ":(attr:filter=lfs)")
	if err != nil {
		return err
	}
	var names, left []string
	var cause error
	pointers, total := map[string]pointer{}, int64(0)
	for _, name := range splitNUL(listed) {
		p, ok := readPointer(filepath.Join(c.dir, name))
		_, regular := slices.BinarySearch(files, name)
		switch {
		case !ok || !regular:
		case p.Size > maxBlobSize || total+p.Size > maxPackSize || c.written+total+p.Size > maxTreeSize:
			left, cause = append(left, name), errors.New("the checkout would be past its size limits")
		default:
			names, pointers[name], total = append(names, name), p, total+p.Size
		}
	}
	c.written += total
	store := lfsStore(filepath.Join(c.repo.dir, lfsDir))
	cause = errors.Join(cause, store.fetch(ctx, c.lfsRemote(), slices.Collect(maps.Values(pointers))))
	var filled []string
	for _, name := range names {
		if !store.has(pointers[name]) {
			left = append(left, name)
		} else if err := copyContent(store.path(pointers[name]), filepath.Join(c.dir, name)); err != nil {
			return err
		} else {
			filled = append(filled, name)
		}
	}
	if len(left) > 0 {
		what := "The Git LFS file " + c.prefix + left[0]
		if len(left) > 1 {
			what += fmt.Sprintf(" and %d more", len(left)-1)
		}
		c.lacks(what, cmp.Or(cause, errors.New("the server does not have it")))
	}
	if len(filled) > 0 { // or git, with no LFS filter, would call them modified
		_, err = c.git().run(ctx, joinNUL(filled), "update-index", "--assume-unchanged", "-z", "--stdin")
	}
	return err
}

func (t *Tree) usesLFS(files []string) (bool, error) {
	for _, name := range files {
		if !strings.HasSuffix(name, attributesFile) {
			continue
		}
		if rules, err := t.ReadFile(name); err != nil || bytes.Contains(rules, []byte("filter=lfs")) {
			return true, err
		}
	}
	return false, nil
}

// lfsRemote is the repository's own LFS server, or the one that its .lfsconfig names, which gets no token.
func (c clone) lfsRemote() Remote {
	remote := c.repo.remote
	remote.URL = strings.TrimSuffix(remote.URL, ".git") + ".git/info/lfs"
	if named := c.tree.gitConfig(".lfsconfig").Section("lfs").Option("url"); named != "" && !strings.EqualFold(strings.TrimSuffix(named, "/"), remote.URL) {
		return Remote{URL: named, foreign: true}
	}
	return remote
}
