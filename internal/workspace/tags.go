package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// smallTree is the number of files up to which a checkout always gets history and tags. Tests lower it.
var smallTree = 2000

const (
	workflowDir   = ".github/workflows"
	maxBuildFiles = 300
)

var (
	// buildFiles holds names and extensions.
	buildFiles = strings.Fields(`pyproject.toml setup.py setup.cfg tox.ini noxfile.py Makefile GNUmakefile justfile .mk CMakeLists.txt .cmake
		meson.build configure.ac package.json Cargo.toml build.rs pom.xml .gradle .kts Rakefile .gemspec .props .sh poing.json`)
	readsHistory = regexp.MustCompile(`\bgit\W{1,6}(describe|log|rev-list|tag|merge-base)\b|` +
		`setuptools[-_]scm|use_scm_version|hatch[-_]vcs|versioneer|versioningit|dynamic[-_]versioning|dunamai|"scm"|\bpbr\b|` +
		`git-commit-id|jgitver|axion|nebula\.release|[gG]it-?[vV]ersion|MinVer|vergen`)
	deepCheckout = regexp.MustCompile(`fetch-depth:\s*['"]?0|fetch-tags:\s*['"]?true`)
)

// wantsHistory reports whether a tree is small, or shows that its build or tests read history or tags.
func (t *Tree) wantsHistory(files []string) bool {
	if len(files) <= smallTree {
		return true
	}
	budget := maxBuildFiles
	for depth := range 3 { // the root's files first
		for _, file := range files {
			if strings.Count(file, "/") != depth {
				continue
			}
			workflow := path.Dir(file) == workflowDir
			if !workflow && (budget == 0 || !isBuildFile(file)) {
				continue
			}
			content, _ := t.ReadFile(file) // the checkout reports one that cannot be read
			if workflow && deepCheckout.Match(content) && strings.Contains(string(content), "test") || !workflow && readsHistory.Match(content) {
				return true
			}
			budget = max(0, budget-1)
		}
	}
	return false
}

func isBuildFile(file string) bool {
	return slices.Contains(buildFiles, path.Base(file)) || slices.Contains(buildFiles, path.Ext(file))
}

const (
	// A checkout waits this long for history, and after that does not ask again for a day.
	tagsTimeout   = 5 * time.Minute
	tagsRetryWait = 24 * time.Hour
)

var errLongHistory = errors.New("it is too large to download")

// fetchTags brings a commit's history, and the tags as they are now.
func (r *Repo) fetchTags(ctx context.Context, sha string) error {
	gaveUp := filepath.Join(r.dir, gaveUpFile)
	if info, err := os.Stat(gaveUp); err == nil && time.Since(info.ModTime()) < tagsRetryWait && !r.history.hasTip(sha) {
		return errLongHistory
	}
	unlock, err := r.lock(ctx, historyLock)
	if err != nil {
		return err
	}
	defer unlock()
	ctx, cancel := context.WithTimeoutCause(ctx, tagsTimeout, errLongHistory)
	defer cancel()
	err = r.history.fetch(ctx, r.remote, []string{sha}, noContent, "--prune", "+refs/tags/*:refs/tags/*")
	switch {
	case err == nil || r.history.hasTip(sha): // the tags of a while ago are better than none
		return nil
	case errors.Is(err, ErrUnsupported) || errors.Is(err, errLongHistory):
		return errors.Join(errLongHistory, os.WriteFile(gaveUp, []byte(fmt.Sprintln(err)), 0o600))
	}
	return err
}
