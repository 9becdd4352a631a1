package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/fixer/patch"
	"poing/internal/testenv"
	"poing/providers/modeltest"
)

const bothNames = "ann\nbob\n"

var keepBoth = edits(rewrite(githubtest.File{Path: "names.txt", Content: bothNames})...)

// conflict has the pull request and its base each add a name to the same file.
func (r *review) conflict(onBase ...githubtest.File) (base string) {
	r.open(r.repo, githubtest.PullOptions{}, githubtest.File{Path: "names.txt", Content: "ann\n"})
	return r.repo.CommitAs("main", maintainer, "Greet Bob", append(onBase, githubtest.File{Path: "names.txt", Content: "bob\n"}, githubtest.File{Path: "later.txt", Content: "later\n"})...)
}

func (r *review) expectMerge(commit, base string) {
	r.Helper()
	if parents := r.repo.Git("log", "-1", "--format=%P", commit); parents != r.before+" "+base {
		r.Fatalf("the merge's parents are %s", parents)
	}
	if r.repo.ReadFile(commit, "names.txt") != bothNames || r.repo.ReadFile(commit, "later.txt") == "" {
		r.Errorf("the merge holds %q", r.repo.Git("diff", r.before, commit))
	}
}

func TestAConflictIsMergedAndThenTheFindingsAreFixed(t *testing.T) {
	r := newRepo(t, Options{Model: byWords("<<<<<<<", keepBoth, "last letter", edits(spelling))})
	base := r.conflict()
	status := r.fix()
	merge := r.repo.Git("rev-parse", "farewell^")
	r.expectMerge(merge, base)
	expectWords(t, status, "Resolved 1 merge conflict", merge[:7], "`names.txt`", "Pushed "+r.pull.Head()[:7])
	expectWords(t, r.Model.Prompts()[0], "Greet Bob")
	r.before = merge
	r.expectFixed()
}

func TestAPushToTheBaseStartsAMerge(t *testing.T) {
	r := newAutomatic(t, modeltest.Replies(keepBoth), `"auto_fix": ["conflicts"]`)
	theirs := r.propose(stranger, "theirs", githubtest.File{Path: "names.txt", Content: "eve\n"})
	base := r.conflict()
	expectWords(t, r.Result(r.pull.Issue, 1), "Resolved 1 merge conflict")
	r.expectMerge(r.pull.Head(), base)
	if len(theirs.Comments()) != 0 || len(r.pull.Threads()[0].Comments) != 1 {
		t.Error("a stranger's pull request, or a thread, was worked too")
	}
}

// unitTest is a file with one test of prices.py.
func unitTest(name, assertion string) githubtest.File {
	return githubtest.File{Path: "test_" + name + ".py", Content: fmt.Sprintf(
		"import unittest\n\nfrom prices import PRICES\n\n\nclass Prices(unittest.TestCase):\n    def test_%s(self):\n        assert %s\n", name, assertion)}
}

func rewrite(file githubtest.File) []patch.Edit {
	return []patch.Edit{{Op: patch.Delete, Path: file.Path}, create(file.Path, file.Content)}
}

func TestAMergeMustPassBothSidesTestsSaveThoseThatOneRemoved(t *testing.T) {
	prices := func(items string) githubtest.File {
		return githubtest.File{Path: "prices.py", Content: "PRICES = {" + items + "}\n"}
	}
	ours, both := prices(`"pear": 1, "fig": 2`), prices(`"fig": 2, "plum": 3`)
	r := newRepo(t, Options{Model: modeltest.Replies(edits(rewrite(ours)...), edits(rewrite(both)...))},
		githubtest.File{Path: ".github/poing.json", Content: `{"test_command": "python3 -m unittest"}`}, prices(`"pear": 1`), unitTest("pear", `"pear" in PRICES`))
	r.pull = r.propose(maintainer, "figs", ours, unitTest("fig", `"fig" in PRICES`))
	r.repo.Commit("main", maintainer, prices(`"plum": 3`), unitTest("plum", `"plum" in PRICES`), githubtest.File{Path: "test_pear.py", Mode: githubtest.Deleted})

	expectWords(t, r.fix(), "Resolved 1 merge conflict", "Every test that passed on either side", "did not have to pass", "test_pear")
	expectWords(t, r.lastPrompt(), "test_plum")
	if got := r.repo.ReadFile("figs", both.Path); got != both.Content {
		t.Errorf("the merge has %q", got)
	}
}

func TestAMergeMakesLockAndGeneratedFilesAgain(t *testing.T) {
	testenv.Need(t, "npm")
	// using returns a manifest that needs some local packages, and the two files that follow from it.
	using := func(names ...string) []githubtest.File {
		needs, packages := map[string]string{}, map[string]any{}
		for _, name := range names {
			needs[name], packages[name], packages["node_modules/"+name] = "file:"+name, map[string]any{}, map[string]any{"resolved": name, "link": true}
		}
		packages[""] = map[string]any{"dependencies": needs}
		manifest, _ := json.Marshal(packages[""])
		lock, _ := json.Marshal(map[string]any{"lockfileVersion": 3, "packages": packages})
		return []githubtest.File{{Path: "package.json", Content: string(manifest)}, {Path: "package-lock.json", Content: string(lock)}, {Path: "CREDITS", Content: strings.Join(names, " ") + "\n"}}
	}
	_, options := registry(t, nil, "npm_config_registry")
	manifest, generate := rewrite(using("ann", "bob")[0]), patch.Edit{Op: patch.Run, Command: "node credits.js >CREDITS"}
	options.Model = modeltest.Replies(edits(manifest[0], answering(manifest[1], "F3"), answering(generate, "F1")))
	r := newRepo(t, options, append(using(), githubtest.Files(`
-- .github/poing.json --
{"test_command": "node credits.js | cmp - CREDITS"}
-- .gitignore --
node_modules
-- ann/package.json --
{"name": "ann"}
-- bob/package.json --
{"name": "bob"}
-- credits.js --
console.log(Object.keys(require("./package").dependencies).map(name => require(name + "/package").name).join(" "));
`)...)...)
	r.pull = r.propose(maintainer, "ann", using("ann")...)
	r.repo.Commit("main", maintainer, using("bob")...)

	expectWords(t, r.fix(), "Resolved 3 merge conflicts", "Pushed")
	expectWords(t, r.repo.ReadFile("ann", "package-lock.json"), `"node_modules/ann"`, `"node_modules/bob"`)
	expectWords(t, r.repo.ReadFile("ann", "CREDITS"), "ann bob")
}

func TestAMergeThatBringsInAWorkflowIsHandedOver(t *testing.T) {
	r := newRepo(t, Options{Model: modeltest.Replies(keepBoth)})
	base := r.conflict(githubtest.File{Path: ".github/workflows/ci.yml", Content: "on: push\n"})
	r.repo.RefuseNextPush("refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` without `workflows` permission")
	status := r.fix()
	expectWords(t, status, "GitHub refused the push", "comment `/fix` again")
	r.expectUntouched()

	blocks := regexp.MustCompile("(?sm)^```(?:sh|diff)\n(.*?)^```$").FindAllStringSubmatch(status, -1)
	if len(blocks) != 2 {
		t.Fatalf("the status holds %d blocks", len(blocks))
	}
	dir := t.TempDir()
	testenv.Git(t, dir, "clone", "-q", "-b", "farewell", r.repo.Dir(), ".")
	testenv.Git(t, dir, "config", "user.name", "T")
	testenv.Git(t, dir, "config", "user.email", "t@example.com")
	follow := exec.Command("sh", "-c", blocks[0][1]+"git apply --index && git commit -qm Merge && git push -q origin HEAD:by-hand")
	follow.Dir, follow.Stdin = dir, strings.NewReader(blocks[1][1])
	if out, err := follow.CombinedOutput(); err != nil {
		t.Fatalf("following the comment: %v\n%s", err, out)
	}
	r.expectMerge("by-hand", base)
}
