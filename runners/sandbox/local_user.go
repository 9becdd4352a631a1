package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// surroundings are where a user's tree, settings and tools are. All paths are free of links.
type surroundings struct {
	root     string
	home     string    // "" if there is none
	environ  variables // as commands get it
	original variables // secrets included
	passed   []string
}

// folder returns the path in a variable, or else the default below base.
func (u surroundings) folder(variable, base, name string) string {
	if value := u.original.get(variable); filepath.IsAbs(value) {
		return resolve(value)
	}
	if base == "" {
		return ""
	}
	return resolve(filepath.Join(base, name))
}

func (u surroundings) configHome() string { return u.folder("XDG_CONFIG_HOME", u.home, ".config") }
func (u surroundings) cacheHome() string  { return u.folder("XDG_CACHE_HOME", u.home, ".cache") }
func (u surroundings) dataHome() string   { return u.folder("XDG_DATA_HOME", u.home, ".local/share") }

// goFolder is like folder, and also knows what "go env -w" wrote.
func (u surroundings) goFolder(variable, base, name string) string {
	saved, _ := os.ReadFile(u.folder("GOENV", u.configHome(), "go/env"))
	value := cmp.Or(u.environ.get(variable), variables(strings.Split(string(saved), "\n")).get(variable))
	if first, _, _ := strings.Cut(value, ":"); filepath.IsAbs(first) {
		return resolve(first)
	}
	return u.folder("", base, name)
}

// named lists the tree and the paths in the commands' variables, as they are written.
func (u surroundings) named() []string {
	paths := []string{u.root}
	for _, entry := range u.environ {
		if name, value, _ := strings.Cut(entry, "="); name != "OLDPWD" {
			paths = append(paths, pathsIn(value)...)
		}
	}
	return paths
}

// pathsIn returns the absolute paths in a list such as PATH, or in an address such as unix:///run/x.sock.
func pathsIn(value string) []string {
	value = strings.NewReplacer("unix://", "", "unix:path=", "").Replace(value)
	return slices.DeleteFunc(filepath.SplitList(value), func(path string) bool { return !filepath.IsAbs(path) || strings.HasPrefix(path, "//") })
}

// gitDirs returns the tree's own git folder, and the one that it shares with
// linked work trees. Both are "" outside a repository.
func gitDirs(root string) (own, common string) {
	follow := func(file, prefix string) string {
		text, err := os.ReadFile(file)
		path := strings.TrimSpace(strings.TrimPrefix(string(text), prefix))
		if err != nil || path == "" {
			return ""
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(file), path)
		}
		return resolve(path)
	}
	own = filepath.Join(root, ".git")
	if own = cmp.Or(follow(own, "gitdir:"), resolve(own)); !isDir(own) {
		return "", ""
	}
	return own, cmp.Or(follow(filepath.Join(own, "commondir"), ""), own)
}
