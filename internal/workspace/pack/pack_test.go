package pack

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"poing/internal/testenv"
)

const noLimit = 1 << 30

func git(t *testing.T, dir string, input []byte, args ...string) []byte {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin = dir, bytes.NewReader(input)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v", args[0], err)
	}
	return out
}

// gitPack has git pack a commit whose files are alike, so that it makes chains of deltas.
func gitPack(t *testing.T, flags ...string) (pack []byte, files []string) {
	testenv.Need(t, "git")
	dir, lines := t.TempDir(), make([]string, 3000)
	for i := range lines {
		lines[i] = fmt.Sprint(i * i * i)
	}
	files = []string{""}
	for i := range 30 {
		lines[i*97] = fmt.Sprint("changed ", i)
		files = append(files, strings.Join(lines, "\n"))
	}
	for i, text := range files {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	testenv.Git(t, dir, "init", "-q")
	testenv.Git(t, dir, "add", "-A")
	testenv.Git(t, dir, "commit", "-qm", "Start")
	return git(t, dir, []byte("HEAD\n"), append([]string{"pack-objects", "-q", "--revs", "--stdout"}, flags...)...), files
}

// stored feeds Store a few bytes at a time, as a network may.
func stored(t *testing.T, pack []byte) (*Pack, string) {
	t.Helper()
	dir := t.TempDir()
	if err := Store(dir, iotest.HalfReader(bytes.NewReader(pack)), noLimit); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, fmt.Sprintf("pack-%x.pack", pack[len(pack)-sha1.Size:]))
	p, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p, path
}

func blobID(text string) plumbing.Hash { return Object{plumbing.BlobObject, []byte(text)}.ID() }

func TestAPackIsIndexedAsGitDoesIt(t *testing.T) {
	for name, flags := range map[string][]string{"bases by offset": {"--delta-base-offset"}, "bases by id": nil} {
		t.Run(name, func(t *testing.T) {
			pack, files := gitPack(t, flags...)
			p, path := stored(t, pack)
			dir := filepath.Dir(path)
			if !bytes.Contains(git(t, dir, nil, "verify-pack", "-s", path), []byte("chain length = 2")) {
				t.Fatal("the pack holds no chain of deltas")
			}
			git(t, dir, nil, "index-pack", "-o", "git.idx", path)
			want, _ := os.ReadFile(filepath.Join(dir, "git.idx"))
			if got, _ := os.ReadFile(indexPath(path)); !bytes.Equal(got, want) {
				t.Error("the index differs from git's")
			}
			var readers sync.WaitGroup
			for i, text := range files {
				readers.Go(func() {
					if got, err := p.Object(blobID(text), int64(len(text))); err != nil || string(got.Content) != text || got.Kind != plumbing.BlobObject {
						t.Errorf("file %d is a %s of %d bytes, %v", i, got.Kind, len(got.Content), err)
					}
					if _, err := p.Object(blobID(text), int64(len(text)-1)); text != "" && !errors.Is(err, ErrTooLarge) {
						t.Errorf("file %d, a byte over the limit, gave %v", i, err)
					}
				})
			}
			readers.Wait()
			if !p.Has(blobID("")) || p.Has(blobID("absent")) {
				t.Error("Has is wrong")
			}
		})
	}
}

func TestADamagedPackIsRefusedAndLeavesNothing(t *testing.T) {
	pack, _ := gitPack(t, "--delta-base-offset")
	dir := t.TempDir()
	refused := func(what string, pack []byte, limit int64) {
		err := Store(dir, bytes.NewReader(pack), limit)
		if left, _ := os.ReadDir(dir); err == nil || len(left) > 0 {
			t.Fatalf("%s gave %v, and left %v", what, err, left)
		}
	}
	for at := len(pack) - 1; at >= 0; at -= 1 + at/40 {
		refused(fmt.Sprint("a cut at ", at), pack[:at], noLimit)
		altered := bytes.Clone(pack)
		altered[at] ^= 0x55
		refused(fmt.Sprint("a change at ", at), altered, 1<<20)
	}
	refused("a byte too many", append(bytes.Clone(pack), 0), noLimit)
	refused("a large file", pack, 1000)
}

// The format allows what git itself does not write.
func TestADeltaMayComeBeforeItsBase(t *testing.T) {
	const base, changed = "old text", "new text"
	entry := func(kind plumbing.ObjectType, baseID, data []byte) []byte {
		var deflated bytes.Buffer
		w := zlib.NewWriter(&deflated)
		_, _ = w.Write(data)
		_ = w.Close()
		return slices.Concat([]byte{byte(kind)<<4 | byte(len(data))}, baseID, deflated.Bytes())
	}
	packOf := func(entries ...[]byte) []byte {
		pack := append([]byte{'P', 'A', 'C', 'K', 0, 0, 0, 2, 0, 0, 0, byte(len(entries))}, slices.Concat(entries...)...)
		sum := sha1.Sum(pack)
		return append(pack, sum[:]...)
	}
	id := blobID(base)
	delta := entry(plumbing.REFDeltaObject, id[:], packfile.DiffDelta([]byte(base), []byte(changed)))

	p, _ := stored(t, packOf(delta, entry(plumbing.BlobObject, nil, []byte(base))))
	if got, err := p.Object(blobID(changed), noLimit); err != nil || string(got.Content) != changed {
		t.Errorf("got %q, %v", got.Content, err)
	}
	if err := Store(t.TempDir(), bytes.NewReader(packOf(delta)), noLimit); err == nil || !strings.Contains(err.Error(), "lacks the base") {
		t.Errorf("a delta with no base gave %v", err)
	}
}
