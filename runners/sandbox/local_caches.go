package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// cache is a tool's folder outside the tree whose loss costs only time.
type cache struct {
	dir string
	// byContent says that entries are named for what they hold, so none ever goes out of date.
	byContent bool
	// downloads cannot be made again without a network, and perhaps a login.
	downloads bool
}

// caches lists the user's caches, whether or not they exist yet.
func (u surroundings) caches() []cache {
	cargo := u.folder("CARGO_HOME", u.home, ".cargo")
	caches := []cache{
		{dir: u.goFolder("GOCACHE", u.cacheHome(), "go-build"), byContent: true},
		{dir: u.goFolder("GOMODCACHE", u.goFolder("GOPATH", u.home, "go"), "pkg/mod"), byContent: true, downloads: true},
		{dir: u.folder("GOLANGCI_LINT_CACHE", u.cacheHome(), "golangci-lint"), byContent: true},
		{dir: u.folder("STATICCHECK_CACHE", u.cacheHome(), "staticcheck"), byContent: true},
		{dir: u.folder("CCACHE_DIR", u.cacheHome(), "ccache"), byContent: true},
		{dir: u.folder("SCCACHE_DIR", u.cacheHome(), "sccache"), byContent: true},
		{dir: u.folder("CARGO_TARGET_DIR", "", "")},
		{dir: u.folder("", cargo, "registry"), downloads: true},
		{dir: u.folder("", cargo, "git"), downloads: true},
		{dir: u.folder("", u.home, ".m2/repository"), downloads: true},
		{dir: u.folder("", u.home, ".m2/wrapper"), downloads: true},
		{dir: u.folder("NUGET_PACKAGES", u.home, ".nuget/packages"), downloads: true},
		{dir: u.folder("GRADLE_USER_HOME", u.home, ".gradle")},
		{dir: u.folder("npm_config_cache", u.home, ".npm")},
		{dir: u.folder("UV_CACHE_DIR", u.cacheHome(), "uv")},
		{dir: u.folder("PIP_CACHE_DIR", u.cacheHome(), "pip")},
		{dir: u.folder("PRE_COMMIT_HOME", u.cacheHome(), "pre-commit")},
		{dir: u.folder("PYTHONPYCACHEPREFIX", "", "")},
		{dir: u.folder("", u.cacheHome(), "node/corepack"), downloads: true},
		{dir: u.folder("", u.folder("TMPDIR", "/", "tmp"), "jest_"+strconv.FormatInt(int64(os.Getuid()), 36)), byContent: true},
	}
	return slices.DeleteFunc(caches, func(c cache) bool { return c.dir == "" || within(c.dir, u.root) || within(c.dir, u.home) })
}

// isBuildOutput reports whether an entry in a tree is a tool's product, which
// the tool itself checks against the sources. The entry is at path, and
// project is its folder in the user's tree.
func isBuildOutput(path string, entry fs.DirEntry, project string) bool {
	beside := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { matches, _ := fs.Glob(os.DirFS(project), name); return len(matches) > 0 })
	}
	name := entry.Name()
	if !entry.IsDir() {
		return entry.Type().IsRegular() && (strings.HasSuffix(name, ".tsbuildinfo") || name == ".eslintcache")
	}
	switch name {
	case ".pytest_cache": // holds results, and whatever tests store in it
		return false
	case "__pycache__", ".tox", ".nox":
		return true
	case ".cache", ".vite":
		return filepath.Base(project) == "node_modules"
	case "target":
		return beside("Cargo.toml", "pom.xml", "build.sbt")
	case "obj", "bin":
		return beside("*.csproj", "*.fsproj", "*.vbproj")
	case "build", ".gradle", ".kotlin":
		if beside("build.gradle*", "settings.gradle*") {
			return true
		}
	}
	// The mark is in the user's own folder, unless the commands made the folder.
	return slices.ContainsFunc([]string{"CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg"}, func(mark string) bool {
		return exists(filepath.Join(path, mark)) || exists(filepath.Join(project, name, mark))
	})
}

// buildOutputs lists the build outputs in written, a folder of what commands wrote to dir.
func buildOutputs(written, dir string) (paths []string) {
	_ = filepath.WalkDir(written, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == written {
			return nil //nolint:nilerr // what cannot be read is not kept
		}
		real := filepath.Join(dir, path[len(written):])
		found := isDir(filepath.Dir(real)) && isBuildOutput(path, entry, filepath.Dir(real))
		if found {
			paths = append(paths, real)
		}
		if entry.IsDir() && (found || entry.Name() == ".git" || !isDir(real)) {
			return fs.SkipDir
		}
		return nil
	})
	return paths
}
