package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/fixer/patch"
	"poing/providers/modeltest"
)

const (
	maintainer = githubtest.Maintainer
	botLogin   = "poing-ai[bot]"
)

// greeter's tests cost next to nothing, and fail for a script that does not parse.
const greeter = `
-- .github/poing.json --
{"test_command": "sh test.sh"}
-- test.sh --
set -e
for script in *.sh; do sh -n "$script"; done
test "$(sh greet.sh World)" = "Hello, World"
` + runsFarewell + `-- greet.sh --
echo "Hello, $1"
`

// runsFarewell is the line by which a test notices a change to the script that the reviews are about.
const runsFarewell = "test ! -e farewell.sh || sh farewell.sh World | grep -q World\n"

const (
	misspelt = "echo \"Goodby, $1\"\n"
	mended   = "echo \"Goodbye, $1\"\n"
)

var spelling = replace("farewell.sh", "Goodby,", "Goodbye,")

func replace(path, find, with string) patch.Edit {
	return patch.Edit{Op: patch.Replace, Path: path, Find: find, Replace: with}
}

func create(path, content string) patch.Edit {
	return patch.Edit{Op: patch.Create, Path: path, Replace: content}
}

// answering says which findings an edit is for.
func answering(edit patch.Edit, findings ...string) patch.Edit {
	edit.Findings = findings
	return edit
}

// edits is a model's reply.
func edits(list ...patch.Edit) string {
	text, _ := json.Marshal(struct {
		Summary string       `json:"summary"`
		Edits   []patch.Edit `json:"edits"`
	}{"Spell Goodbye in full", list})
	return string(text)
}

// review is a World with a pull request that misspells a word, and a thread that says so.
type review struct {
	*World
	repo   *githubtest.Repo
	pull   *githubtest.Pull
	before string // its head
}

// newReview runs the test in parallel. By default the model mends the word.
func newReview(t *testing.T, options Options, files ...githubtest.File) *review {
	t.Helper()
	r := newRepo(t, options, files...)
	r.open(r.repo, githubtest.PullOptions{})
	return r
}

func newRepo(t *testing.T, options Options, files ...githubtest.File) *review {
	t.Helper()
	t.Parallel()
	if options.Model == nil {
		options.Model = modeltest.Replies(edits(spelling))
	}
	w := Start(t, options)
	return &review{World: w, repo: w.GitHub.CreateRepo("acme/greeter", append(githubtest.Files(greeter), files...)...)}
}

func (r *review) open(from *githubtest.Repo, options githubtest.PullOptions, files ...githubtest.File) {
	r.before = from.Commit("farewell", maintainer, append(files, githubtest.File{Path: "farewell.sh", Content: misspelt})...)
	options.From, options.Branch, options.Title = from, "farewell", "Say goodbye"
	r.pull = r.repo.OpenPull(options)
	r.pull.StartThread(maintainer, githubtest.Place{Path: "farewell.sh", Line: 1}, "This word lacks its last letter.")
}

func (r *review) fix() string {
	r.Helper()
	return r.Ask(r.pull.Issue, "/fix")
}

// meanwhile runs do once, while the model is first asked.
func meanwhile(do func(), replies ...string) modeltest.Answer {
	return func(call int, prompt string) string {
		if call == 0 {
			do()
		}
		return modeltest.Replies(replies...)(call, prompt)
	}
}

// expectFixed checks for one commit on the head, one status comment and one answer in the thread.
func (r *review) expectFixed() {
	r.Helper()
	head := r.pull.Head()
	if got := r.repo.Git("log", "--format=%an", r.before+".."+head); got != botLogin {
		r.Fatalf("the new commits are by %q, want one by the bot", got)
	}
	if got := r.repo.ReadFile(head, "farewell.sh"); got != mended {
		r.Errorf("farewell.sh is %q", got)
	}
	if thread := r.pull.Threads()[0]; !thread.Resolved || len(thread.Comments) != 2 || !strings.Contains(thread.Comments[1].Body, head[:7]) {
		r.Errorf("the thread is %+v, want it resolved by one reply that names %.7s", thread, head)
	}
	if n := len(byBot(r.pull.Comments())); n != 1 {
		r.Errorf("the bot wrote %d comments", n)
	}
}

func (r *review) expectUntouched() {
	r.Helper()
	if r.pull.Head() != r.before || r.pull.Threads()[0].Resolved {
		r.Errorf("the head moved from %.7s to %.7s, or the thread was resolved", r.before, r.pull.Head())
	}
}

func (r *review) expectChanged(paths string) {
	r.Helper()
	if got := strings.Join(strings.Fields(r.repo.Git("diff", "--name-only", r.before, r.pull.Head())), " "); got != paths {
		r.Errorf("the commit changes %q, want %q", got, paths)
	}
}

func byBot(comments []githubtest.Comment) (own []githubtest.Comment) {
	for _, c := range comments {
		if c.Author == botLogin {
			own = append(own, c)
		}
	}
	return own
}

func expectWords(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(strings.ToLower(text), strings.ToLower(word)) {
			t.Errorf("%q is missing from:\n%.2000s", word, text)
		}
	}
}
