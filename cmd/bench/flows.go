package main

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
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

// measureOverlap times a commit whose baseline is not known, so that the suite runs twice.
func measureOverlap(b *bench) {
	const slow = 10 * time.Second
	var delay atomic.Int64
	p := b.largest()
	h := b.host(p, e2e.Options{Model: func(call int, prompt string) string {
		time.Sleep(time.Duration(delay.Load()))
		return fixSpelling(call, prompt)
	}})
	h.fixPull(1)
	delay.Store(int64(slow))
	h.repo.Commit(githubtest.DefaultBranch, githubtest.Maintainer, githubtest.File{Path: settings, Content: fmt.Sprintf(`{"test_command": "sleep %.0f"}`, slow.Seconds())})
	push := h.fixPull(1).push
	over := float64(push-2*slow) / float64(2*slow)
	b.judge(p.name, "10%", over <= 0.1, "pushed after %s, %.1f%% over the %s that they need", brief(push), 100*over, 2*slow)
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
