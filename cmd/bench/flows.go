package main

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"poing/app/e2e"
	"poing/app/githubtest"
	"poing/fixer/patch"
	"poing/fixer/reply"
)

// cloneAndPush is the least that a bot in a workflow does. It runs no model and no test.
const cloneAndPush = `set -e
git clone -q --depth 1 --branch "$1" "$0" .
sed -i s/Goodby,/Goodbye,/ ` + faultyFile + `
git -c user.name=bot -c user.email=bot@example.com commit -qm "Spell Goodbye in full" ` + faultyFile + `
git push -q`

func measurePush(b *bench) {
	p := b.largest()
	h := b.host(p, e2e.Options{})
	b.note(p.name, "poing, not yet cached: %s", h.fixPull(1))
	cpu := b.cpuTime(h.Server.PID())
	ours := b.typicalFlow(func() flow { return h.fixPull(1) })
	b.note(p.name, "poing: %s; CPU %s", ours, brief((b.cpuTime(h.Server.PID())-cpu)/time.Duration(b.repeat)))

	remote := strings.Replace(h.repo.CloneURL(), "://", "://x-access-token:"+h.token()+"@", 1)
	theirs := b.typical(func() (c cost) {
		b.part(func(b *bench) {
			env := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
			c = b.expect(0, command{b.TempDir(), env, []string{"sh", "-c", cloneAndPush, remote, h.openPull(1).Branch}}).cost
		})
		return c
	})
	b.note(p.name, "git clone, commit and push: %s", theirs)
	faster := float64(theirs.wall) / float64(ours.push)
	b.judge("", "5 times", faster >= 5, "%.1f times as fast", faster)
}

// slowSuite has a quick test of the code that is fixed, and one of other things that sleeps.
var slowSuite = []githubtest.File{
	{Path: settings, Content: `{"test_command": "python3 -m unittest discover -s checks -t ."}`},
	{Path: "checks/__init__.py"},
	{Path: "checks/test_far.py", Content: "import time, unittest\nclass Far(unittest.TestCase):\n    def test_sleeps(self):\n        time.sleep(16)\n"},
	{Path: "checks/test_parting.py", Content: "import unittest, parting\nclass Near(unittest.TestCase):\n    def test_names(self):\n        self.assertIn('Ann', parting.bye('Ann'))\n"},
}

// measureOverlap times a commit whose baseline is not known, with a right first attempt and with a wrong one.
func measureOverlap(b *bench) {
	const suite, thinking = 16 * time.Second, time.Second
	var answers atomic.Pointer[[]string]
	p := b.largest()
	h := b.host(p, e2e.Options{Model: func(int, string) string {
		time.Sleep(thinking)
		left := *answers.Load()
		answers.Store(new(left[1:]))
		return left[0]
	}})
	edit := func(find, with string) string {
		return encode(reply.Reply{Edits: []patch.Edit{{Op: patch.Replace, Path: "parting.py", Find: find, Replace: with}}})
	}
	code := func(n int) githubtest.File {
		return githubtest.File{Path: "parting.py", Content: fmt.Sprintf("def bye(name):\n    return 'Goodby, ' + name\n# %d\n", n)}
	}
	h.repo.Commit(githubtest.DefaultBranch, githubtest.Maintainer, append(slowSuite, code(0))...)
	right := edit("Goodby,", "Goodbye,")
	for i, turns := range [][]string{{right}, {right}, {edit("'Goodby, ' + name", "'Goodby, '"), edit("'Goodby, '", "'Goodbye, ' + name")}} {
		branch := fmt.Sprint("slow-", i)
		h.repo.Commit(branch, githubtest.Maintainer, code(i+1))
		pull := h.repo.OpenPull(githubtest.PullOptions{Branch: branch})
		pull.StartThread(githubtest.Maintainer, githubtest.Place{Path: "parting.py", Line: 2}, "This word lacks its last letter.")
		answers.Store(&turns)
		push, need := h.ask(pull.Issue, "/fix").push, suite+time.Duration(len(turns))*thinking
		if ratio := float64(push) / float64(need); i == 0 {
			b.note(p.name, "the repository's first run: pushed after %s", brief(push))
		} else {
			b.judge(p.name, "1.25 times", ratio <= 1.25, "%d attempts: pushed after %s, %.2f times the model's time and one suite", len(turns), brief(push), ratio)
		}
	}
}

func measureFlows(b *bench) {
	for _, p := range b.projects() {
		b.part(func(b *bench) {
			h := b.host(p, e2e.Options{})
			b.note(p.name, "first run:   %s", h.fixPull(1))
			for _, threads := range b.threads {
				b.note(p.name, "%3d threads: %s", threads, b.typicalFlow(func() flow { return h.fixPull(threads) }))
			}
			b.note(p.name, "an issue:    %s", b.typicalFlow(h.workIssue))
			_, peak := memory(h.Server)
			b.note(p.name, "the server's peak: %s", peak)
		})
	}
}
