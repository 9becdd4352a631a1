package worker

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"poing/internal/testenv"
)

func TestTheNewestFilesThatFitAreKept(t *testing.T) {
	dir := t.TempDir()
	names := []string{"a/today", "b/yesterday", "a/before"}
	for age, name := range names {
		testenv.Write(t, dir, "-- "+name+" --\nten bytes\n")
		if err := os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().AddDate(0, 0, -age)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		size int64
		age  time.Duration
		kept int
	}{{30, 3 * day, 3}, {29, 3 * day, 2}, {30, day / 2, 1}, {0, day, 0}} {
		err := trimFiles(dir, c.size, c.age, "a/*", "b/*")
		left, _ := fs.Glob(os.DirFS(dir), "*/*")
		if err != nil || !slices.Equal(left, slices.Sorted(slices.Values(names[:c.kept]))) {
			t.Errorf("within %d bytes and %s, %q are left: %v", c.size, c.age, left, err)
		}
	}
}
