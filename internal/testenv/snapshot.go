package testenv

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Snapshot returns the mode and content of everything in dir, by path.
func Snapshot(t testing.TB, dir string) map[string]string {
	t.Helper()
	state := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		var content []byte
		link, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		state[path[len(dir):]] = fmt.Sprintf("%v %s%s", info.Mode(), link, content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return state
}

// Differences lists, in order, the paths at which two snapshots differ.
func Differences(a, b map[string]string) []string {
	var paths []string
	for _, state := range []map[string]string{a, b} {
		for path := range state {
			if a[path] != b[path] {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
