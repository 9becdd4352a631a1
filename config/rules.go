package config

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"sync"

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
	"tool":   {`a package of conda-forge with an optional version, such as "nodejs=22"`, cleanTool},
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

var toolSpec = sync.OnceValue(func() *regexp.Regexp {
	const bound = `(==?|[<>]=?|[!~]=)[0-9][0-9a-z.*]*`
	return regexp.MustCompile(`^[a-z0-9_][a-z0-9_.-]*(` + bound + `(,` + bound + `)*)?$`)
})

// cleanTool takes no channel, address or option.
func cleanTool(spec string) (string, bool) {
	spec = strings.ToLower(spec)
	if i := strings.IndexAny(spec, "=<>!~"); i > 0 {
		spec = strings.TrimSpace(spec[:i]) + strings.ReplaceAll(spec[i:], " ", "")
	}
	return spec, toolSpec().MatchString(spec)
}

// IsTool reports whether spec may stand in [Fix.Tools].
func IsTool(spec string) bool { return toolSpec().MatchString(spec) }

// IsVariable reports whether name may be a key of [Fix.Env].
func IsVariable(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	})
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
