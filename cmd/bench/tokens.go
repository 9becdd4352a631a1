package main

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"poing/cmd/bench/jsonl"
	"poing/internal/testenv"
	"poing/providers/modeltest"
)

// task is a real commit to be made again. It starts from that commit with some
// files as they were before it.
type task struct {
	Kind   string // figures are summed by kind
	Repo   string // OWNER/NAME
	Commit string
	Fix    []string // the files to take back, and to be fixed
	Hide   []string // more to take back, such as the tests that came with the fix
	Test   string
	Issue  string // with none, the failing test is all that a tool gets
}

// spent is what a tool sent for some tasks.
type spent struct {
	tokens, calls int
	last          int // tokens of the calls that held the fix: the cost to a user who names the files
	atOnce        int // tasks whose first prompt held all the code that must change
}

func (s spent) String() string {
	return fmt.Sprintf("%d tokens in %d calls (%d in the last), code in the first prompt: %d", s.tokens, s.calls, s.last, s.atOnce)
}

func (s spent) plus(o spent) spent {
	return spent{s.tokens + o.tokens, s.calls + o.calls, s.last + o.last, s.atOnce + o.atOnce}
}

// measureTokens counts all that a tool sends until the oracle has made the real fix.
func measureTokens(b *bench) {
	tasks, err := jsonl.Read[task](b.tasks)
	b.check(err)
	tools := b.tools("aider")
	for len(tasks) > 0 {
		kind, sums, n := tasks[0].Kind, make([]spent, len(tools)), 0
		for _, t := range tasks {
			if t.Kind != kind {
				continue
			}
			n++
			for i, tool := range tools {
				b.part(func(b *bench) {
					s := b.attempt(tool, t)
					b.note(fmt.Sprintf("%s, %s %.10s", kind, path.Base(t.Repo), t.Commit), "%s: %s", tool.name, s)
					sums[i] = sums[i].plus(s)
				})
			}
		}
		subject := fmt.Sprintf("%s, all %d", kind, n)
		for i, tool := range tools {
			b.note(subject, "%s: %s", tool.name, sums[i])
		}
		if besidePeers(tools) {
			share := float64(sums[0].tokens) / float64(sums[1].tokens)
			b.judge(subject, "50%", share <= 0.5, "%.0f%% of aider's tokens", 100*share)
		}
		tasks = slices.DeleteFunc(tasks, func(t task) bool { return t.Kind == kind })
	}
}

func (b *bench) attempt(tool tool, t task) (s spent) {
	dir := b.startTask(t)
	fix := b.hunks(dir, t)
	server := modeltest.Start(oracle(tool.name, fix))
	b.Cleanup(server.Close)
	meter := b.meter(server.URL)
	e := b.expect(0, tool.command(scripted(meter.URL), job{dir: dir, text: t.Issue, issue: t.Issue != "", test: t.Test}))
	if left := testenv.Git(b, dir, append([]string{"diff", t.Commit, "--"}, t.Fix...)...); left != "" {
		b.Fatalf("%s did not make the fix of %s; left to do:\n%s\n%s", tool.name, t.Commit, left, e)
	}
	for _, chat := range meter.take() {
		s.last = b.inputTokens(chat)
		s.tokens, s.calls = s.tokens+s.last, s.calls+1
	}
	if prompts := server.Prompts(); len(prompts) == 0 || len(unseen(fix, prompts[0])) == 0 {
		s.atOnce = 1
	}
	for _, prompt := range server.Prompts() {
		b.Logf("%s sent:\n%s", tool.name, prompt)
	}
	return s
}

// clone returns the folder under --clones for OWNER/NAME.
func (b *bench) clone(repo string) string {
	dir, err := filepath.Abs(filepath.Join(b.clones, path.Base(repo)))
	b.check(err)
	return dir
}

// startTask returns a clean work tree that lacks the task's fix.
func (b *bench) startTask(t task) string {
	dir := b.kept(path.Base(t.Repo), func(dir string) {
		testenv.Git(b, dir, "clone", "-q", "--shared", "--no-checkout", b.clone(t.Repo), ".")
		b.write(filepath.Join(dir, ".git/info/exclude"), toolOutput)
	})
	testenv.Git(b, dir, "checkout", "-q", "--force", "--detach", t.Commit)
	testenv.Git(b, dir, slices.Concat([]string{"restore", "--staged", "--worktree", "--source", t.Commit + "~", "--"}, t.Fix, t.Hide)...)
	testenv.Git(b, dir, "commit", "-qm", "Start")
	return dir
}

// hunks returns the task's fix, with two lines around each change, or as many
// more as it takes to tell where each belongs.
func (b *bench) hunks(dir string, t task) (fix []hunk) {
	for _, file := range t.Fix {
		content := b.read(filepath.Join(dir, file))
		for context := 2; ; context++ {
			hunks := b.diff(dir, t.Commit, file, context)
			if !slices.ContainsFunc(hunks, func(h hunk) bool { return h.find != "" && strings.Count(content, h.find) > 1 }) {
				fix = append(fix, hunks...)
				break
			}
		}
	}
	return fix
}

func (b *bench) diff(dir, commit, file string, context int) (hunks []hunk) {
	diff := b.expect(0, command{dir: dir, args: []string{"git", "diff", "--no-color", fmt.Sprint("-U", context), "HEAD", commit, "--", file}}).stdout
	for _, text := range strings.Split(strings.TrimSuffix(diff, "\n"), "\n@@ -")[1:] {
		h := hunk{path: file}
		_, err := fmt.Sscanf(text, "%d", &h.line)
		b.check(err)
		for _, line := range strings.Split(text, "\n")[1:] {
			if line[0] == ' ' || line[0] == '-' {
				h.find += line[1:] + "\n"
			}
			if line[0] == ' ' || line[0] == '+' {
				h.replace += line[1:] + "\n"
			}
		}
		hunks = append(hunks, h)
	}
	return hunks
}
