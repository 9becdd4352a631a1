package githubtest

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// gitConfig never packs refs, so that they can be read as files.
const gitConfig = `[core]
	bare = true
	fsync = none
[gc]
	auto = 0
[fastimport]
	unpackLimit = 0
[http]
	receivepack = true
[uploadpack]
	allowAnySHA1InWant = true
	allowFilter = true
[receive]
	autogc = false
	fsckObjects = true
	hideRefs = refs/pull
`

var gitEnv = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C", "TZ=UTC"}

func (r *Repo) run(stdin string, env []string, args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"--git-dir", r.dir}, args...)...)
	cmd.Env = append(append([]string{"PATH=" + os.Getenv("PATH")}, gitEnv...), env...)
	cmd.Stdin = strings.NewReader(stdin)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

func (r *Repo) git(args ...string) string { return strings.TrimSpace(must(r.run("", nil, args...))) }

func (r *Repo) ref(name string) string {
	if !filepath.IsLocal(name) {
		return ""
	}
	sha, _ := os.ReadFile(filepath.Join(r.dir, name))
	return strings.TrimSpace(string(sha))
}

func (r *Repo) head(branch string) string { return r.ref("refs/heads/" + branch) }

// setRef renames, so that a fetch under way never reads half a ref.
func (r *Repo) setRef(name, sha string) {
	path := filepath.Join(r.dir, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	must(0, os.WriteFile(path+".lock", []byte(sha+"\n"), 0o644))
	must(0, os.Rename(path+".lock", path))
}

var isSHA = regexp.MustCompile(`^[0-9a-f]{40}$`).MatchString

// resolve takes a commit's id, a ref, a branch or OWNER:BRANCH. It returns "" for one that is not there.
func (r *Repo) resolve(revision string) string {
	if owner, branch, ok := strings.Cut(revision, ":"); ok {
		return cmp.Or(first(r.forks, func(f *Repo) bool { return f.Owner == owner }), r).head(branch)
	}
	if !isSHA(revision) {
		return cmp.Or(r.head(revision), r.ref("refs/"+strings.TrimPrefix(revision, "refs/")))
	}
	if _, err := r.run("", nil, "cat-file", "-e", revision+"^{commit}"); err != nil {
		return ""
	}
	return revision
}

func (r *Repo) mergeBase(a, b string) string {
	base, _ := r.run("", nil, "merge-base", a, b)
	return strings.TrimSpace(base)
}

type person struct {
	Name  string    `json:"name"`
	Email string    `json:"email"`
	Date  time.Time `json:"date"`
}

type commit struct {
	sha, tree, message string
	parents            []string
	author, committer  person
}

// log returns the commits that git log selects, oldest first.
func (r *Repo) log(selection ...string) []commit {
	out := r.git(append([]string{"log", "--reverse", "-z", "--format=%H%n%T%n%P%n%an%n%ae%n%aI%n%cn%n%ce%n%cI%n%B"}, selection...)...)
	var commits []commit
	for record := range strings.SplitSeq(out, "\x00") {
		if f := strings.SplitN(record, "\n", 10); len(f) == 10 {
			who := func(f []string) person { return person{f[0], f[1], must(time.Parse(time.RFC3339, f[2])).UTC()} }
			commits = append(commits, commit{f[0], f[1], strings.TrimSpace(f[9]), strings.Fields(f[2]), who(f[3:]), who(f[6:])})
		}
	}
	return commits
}

type fileDiff struct{ path, status, blob, patch string }

// diff compares two commits; context is the number of lines around each change.
func (r *Repo) diff(from, to string, context int) []fileDiff {
	out := must(r.run("", nil, "diff-tree", "-r", "-z", "--no-renames", "--raw", "--patch", fmt.Sprint("-U", context), from, to))
	list, patches, _ := strings.Cut(out, "\x00\x00")
	fields, sections := strings.Split(list, "\x00"), strings.Split("\n"+patches, "\ndiff --git ")[1:]
	var files []fileDiff
	for ; len(fields) >= 2; fields = fields[2:] {
		raw := strings.Fields(fields[0])
		file := fileDiff{path: fields[1], blob: raw[3], status: cmp.Or(map[string]string{"A": "added", "D": "removed"}[raw[4]], "modified")}
		if raw[4] == "T" { // shown as a removal and an addition
			sections = sections[1:]
		}
		if _, hunks, ok := strings.Cut(sections[0], "\n@@"); ok {
			file.patch = "@@" + strings.TrimSuffix(hunks, "\n")
		}
		files, sections = append(files, file), sections[1:]
	}
	return files
}

func (f fileDiff) json() obj {
	added, removed := strings.Count(f.patch, "\n+"), strings.Count(f.patch, "\n-")
	return obj{"filename": f.path, "status": f.status, "sha": f.blob, "patch": f.patch, "additions": added, "deletions": removed, "changes": added + removed}
}
