// Package workspace holds the trees that Poing edits: the user's own work
// tree, and checkouts from a cache of remote repositories. It also decides
// which paths may be touched.
package workspace

import (
	"fmt"
	"io/fs"
	"strings"
	"unicode"
)

// MaxFileSize is the largest file that can be edited, in bytes.
const MaxFileSize = 64 << 20

// checkPath refuses a path that is not a plain one inside the tree.
func checkPath(path string) error {
	if path == "." || !fs.ValidPath(path) || strings.Contains(path, `\`) {
		return fmt.Errorf("%q is not a path inside the repository; write it from the root, with forward slashes", path)
	}
	if strings.ContainsFunc(path, unicode.IsControl) {
		return fmt.Errorf("%q holds a control character", path)
	}
	for part := range strings.SplitSeq(path, "/") {
		if isGitDir(part) {
			return fmt.Errorf("%s is inside .git", path)
		}
	}
	return nil
}

// isGitDir also knows the spellings that macOS and Windows take for ".git".
func isGitDir(name string) bool {
	name = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
	name = strings.TrimRight(name, ". ")
	return name == ".git" || name == "git~1"
}

// checkContent refuses a file whose bytes cannot be changed here.
func checkContent(path string, content []byte) error {
	switch {
	case len(content) > MaxFileSize:
		return fmt.Errorf("%s is over %d MB, too large to edit", path, MaxFileSize>>20)
	case isPointer(content):
		return fmt.Errorf("%s is a Git LFS pointer", path)
	}
	return nil
}
