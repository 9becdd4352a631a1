package redact

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// An ignored folder is searched only while it is small: a large one holds
// dependencies or what a build wrote.
const maxIgnoredDepth, maxIgnoredEntries = 2, 40

// ignoredFiles lists the small files under root that are not among listed.
func ignoredFiles(root string, listed []string) []string {
	if root == "" {
		return nil
	}
	var found []string
	var walk func(dir string, depth int)
	walk = func(dir string, depth int) {
		entries, _ := os.ReadDir(filepath.Join(root, dir))
		if depth > maxIgnoredDepth || depth > 0 && len(entries) > maxIgnoredEntries {
			return
		}
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			_, isListed := slices.BinarySearch(listed, name)
			switch {
			case isListed || entry.Name() == ".git" || entry.Name() == "node_modules" || entry.Name() == "__pycache__":
			case !entry.IsDir():
				if info, err := os.Stat(filepath.Join(root, name)); err == nil && info.Mode().IsRegular() && (info.Size() <= maxScanned/8 || SecretFile(name)) {
					found = append(found, name)
				}
			case holdsListed(listed, name):
				walk(name, 0)
			case isRepository(filepath.Join(root, name)):
				listed = slices.Sorted(slices.Values(slices.Concat(listed, trackedIn(root, name))))
				walk(name, 0)
			default:
				walk(name, depth+1)
			}
		}
	}
	walk(".", 0)
	return found
}

func isRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// trackedIn lists, from root, the source files that a submodule tracks.
func trackedIn(root, module string) (files []string) {
	listed, _ := exec.Command("git", "-C", filepath.Join(root, module), "ls-files", "-z").Output() // the others count as ignored
	for file := range strings.SplitSeq(string(listed), "\x00") {
		if isCode(file) {
			files = append(files, path.Join(module, file))
		}
	}
	return files
}

func holdsListed(listed []string, dir string) bool {
	at, _ := slices.BinarySearch(listed, dir+"/")
	return at < len(listed) && strings.HasPrefix(listed[at], dir+"/")
}
