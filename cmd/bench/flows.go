package main

import (
	"os"
	"strings"
	"time"

	"poing/app/e2e"
	"poing/app/githubtest"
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
	const suite, file = 16 * time.Second, "parting.py"
	p, model := b.largest(), &script{}
	h := b.host(p, e2e.Options{Model: model.answer})
	h.repo.Commit(githubtest.DefaultBranch, githubtest.Maintainer, append(slowSuite, githubtest.File{Path: file, Content: "def bye(name):\n    return 'Goodby, ' + name\n"})...)
	right := edit(file, "Goodby,", "Goodbye,")
	first, _ := model.play(h, file, right)
	first.mustPush(h)
	b.note(p.name, "the repository's first run: pushed after %s", brief(first.push))
	b.judgeAttempts(h, model, p.name, suite, file, right, edit(file, "'Goodby, ' + name", "'Goodby, '"), edit(file, "'Goodby, '", "'Goodbye, ' + name"))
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
