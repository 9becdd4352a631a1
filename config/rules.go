package config

import (
	"io/fs"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-git/go-git/v5/plumbing"
)

// A rule checks a text value and returns its usual spelling.
type rule struct {
	want  string
	clean func(string) (string, bool)
}

var rules = map[string]rule{
	"model":  {"a model's name, never an address", cleanModel},
	"branch": {`the start of a git branch name, such as "fix/issue-"`, cleanBranchPrefix},
	"folder": {`a folder inside the repository, such as "web/app"`, cleanFolder},
	"glob":   {`a glob from the repository's root with / between folders, such as "docs/**"`, cleanGlob},
}

// cleanModel is strict because some services put the name into the request's URL.
func cleanModel(name string) (string, bool) {
	odd := strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`?#%&\"<>`+"`", r) })
	return name, !odd && len(name) <= 200 && !strings.Contains(name, "//") && !strings.Contains(name, "..")
}

func cleanBranchPrefix(prefix string) (string, bool) {
	return prefix, plumbing.NewBranchReferenceName(prefix+"1-fix").Validate() == nil
}

func cleanFolder(dir string) (string, bool) {
	if dir = path.Clean(strings.ReplaceAll(dir, `\`, "/")); dir == "." {
		return "", true
	}
	return dir, fs.ValidPath(dir)
}

// cleanGlob also takes the spellings of .gitignore, "/docs" and "docs/", which
// would otherwise match nothing and so protect nothing.
func cleanGlob(glob string) (string, bool) {
	glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
	if glob == "" || strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	return glob, doublestar.ValidatePattern(glob) && fs.ValidPath(glob) && !strings.Contains(glob, `\`) && glob[0] != '!'
}
