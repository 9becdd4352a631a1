package prune

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTheMostRecentlyUsedThatFitAreKept(t *testing.T) {
	const day, block = 24 * time.Hour, 4096
	spareOldest := func(path string) error {
		if filepath.Base(path) == "2" {
			return nil
		}
		return os.Remove(path)
	}
	for _, c := range []struct {
		policy Policy
		kept   string
	}{
		{Policy{MaxBytes: 3 * block, MaxAge: 3 * day}, "a/0 a/2 b/1 other/3"},
		{Policy{MaxBytes: 3*block - 1, MaxAge: 3 * day}, "a/0 b/1 other/3"},
		{Policy{MaxBytes: AnySize, MaxAge: day / 2}, "a/0 other/3"},
		{Policy{MaxAge: 3 * day}, "other/3"},
		{Policy{MaxBytes: 2 * block, MaxAge: 3 * day, Remove: spareOldest}, "a/0 a/2 other/3"},
	} {
		dir := filepath.Join(t.TempDir(), "[odd]")
		for age, name := range []string{"a/0", "b/1", "a/2", "other/3"} {
			path := filepath.Join(dir, name)
			_ = os.MkdirAll(filepath.Dir(path), 0o700)
			_ = os.WriteFile(path, nil, 0o600)
			if err := os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -age)); err != nil {
				t.Fatal(err)
			}
		}
		err := c.policy.Apply(t.Context(), dir, "a/*", "b/*", "absent/*")
		if left, _ := fs.Glob(os.DirFS(dir), "*/*"); err != nil || strings.Join(left, " ") != c.kept {
			t.Errorf("%q are left, want %s: %v", left, c.kept, err)
		}
	}
}
