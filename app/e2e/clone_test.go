package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/internal/testenv"
	"poing/providers/modeltest"
)

// passesOnlyIf is a test script that also fails while the word is misspelt, so that a fix shows it to have passed.
func passesOnlyIf(conditions string) githubtest.File {
	return githubtest.File{Path: "test.sh", Content: "set -ex\n" + conditions + "\nif [ -e farewell.sh ]; then grep Goodbye farewell.sh; fi\n"}
}

func submodule(lib *githubtest.Repo) []githubtest.File {
	return []githubtest.File{
		{Path: ".gitmodules", Content: "[submodule \"lib\"]\n\tpath = lib\n\turl = ../" + lib.Name + ".git\n"},
		{Path: "lib", Content: lib.Head("main"), Mode: githubtest.Submodule},
	}
}

func TestTheTestsRunInAClone(t *testing.T) {
	r := newRepo(t, Options{})
	lib := r.GitHub.CreateRepo("acme/lib", githubtest.File{Path: "name", Content: "private lib"})
	r.repo.Commit("main", maintainer, append(submodule(lib),
		githubtest.File{Path: ".gitattributes", Content: "*.bin filter=lfs -text\n*.eml eol=crlf\n"},
		githubtest.File{Path: "data.bin", Content: r.repo.AddLFS("large")},
		githubtest.File{Path: "mail.eml", Content: "a\n"},
		passesOnlyIf(`git describe --tags | grep '^v1.2.3'
git log --format=%s | grep 'Change 3 files'
test -z "$(git status --porcelain -- . ':!farewell.sh')"
test "$(cat lib/name) $(cat data.bin) $(wc -c <mail.eml)" = "private lib large 3"`),
	)...)
	r.repo.Git("tag", "v1.2.3", "main")
	r.open(r.repo, githubtest.PullOptions{})
	r.fix()
	r.expectFixed()
	r.expectChanged("farewell.sh")
}

func TestASubmoduleThatAForkMayNotReadIsNamed(t *testing.T) {
	r := newRepo(t, Options{}, passesOnlyIf("test ! -e lib/name"))
	r.repo.Commit("main", maintainer, submodule(r.GitHub.CreateRepo("acme/lib", githubtest.File{Path: "name", Content: "private lib"}))...)
	r.open(r.repo.Fork("ann"), githubtest.PullOptions{Author: "ann", MaintainersMayEdit: true})
	expectWords(t, r.fix(), "submodule lib could not be fetched")
	expectWords(t, r.Model.Prompts()[0], "submodule lib could not be fetched")
	r.expectFixed()
}

func TestConvertedLineEndsAreTestedAsInACloneAndCommittedAsGitWould(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"pushed", "handed over"} {
		t.Run(how, func(t *testing.T) {
			r := newRepo(t, Options{Model: modeltest.Replies(edits(spelling, replace("old.eml", "a", "b"), create("new.eml", "c\n")))},
				githubtest.File{Path: ".gitattributes", Content: "*.eml eol=crlf\n"}, githubtest.File{Path: "old.eml", Content: "a\n"},
				passesOnlyIf(`for mail in *.eml; do test "$(wc -c <$mail)" = 3; done`))
			if how == "pushed" {
				r.open(r.repo, githubtest.PullOptions{})
				r.fix()
				r.expectFixed()
				if got := r.repo.ReadFile("farewell", "old.eml") + r.repo.ReadFile("farewell", "new.eml"); got != "b\nc\n" {
					t.Errorf("the commit holds %q", got)
				}
				return
			}
			r.open(r.repo.Fork("ann"), githubtest.PullOptions{Author: "ann"})
			_, block, _ := strings.Cut(r.fix(), "```diff\n")
			diff, _, _ := strings.Cut(block, "```")
			dir := t.TempDir()
			testenv.Git(t, dir, "clone", "-q", r.repo.Dir(), ".")
			testenv.Git(t, dir, "checkout", "-q", r.before)
			apply := exec.Command("git", "-C", dir, "apply")
			apply.Stdin = strings.NewReader(diff)
			out, err := apply.CombinedOutput()
			if got, _ := os.ReadFile(filepath.Join(dir, "old.eml")); err != nil || string(got) != "b\r\n" {
				t.Errorf("the patch gave %q: %s\n%s", got, out, diff)
			}
		})
	}
}
