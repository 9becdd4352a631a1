package main

import (
	"path/filepath"
	"slices"

	"poing/app/e2e"
	"poing/app/githubtest"
)

// failing is a check that points at the fault.
var failing = []string{"--test-command", "! grep -Hn Goodby, " + faultyFile}

func measureCommands(b *bench) {
	for _, p := range b.projects() {
		b.part(func(b *bench) {
			h := b.host(p, e2e.Options{Down: true})
			poing := func(args ...[]string) command { return b.poing(p.dir, slices.Concat(args...)...) }
			plain := func(status int, args ...string) func() cost {
				return func() cost { return b.expect(status, poing(args)).cost }
			}
			fix := func(args ...string) func() cost {
				return func() cost { return b.fixFault(p, poing([]string{"fix"}, args, h.Model.Flags())) }
			}
			b.restore(p)
			for _, c := range []struct {
				name string
				once func() cost
			}{
				{"check", plain(1, append([]string{"check"}, failing...)...)},
				{"check-json", plain(1, append([]string{"check-json"}, failing...)...)},
				{"repair-plan", plain(1, append([]string{"repair-plan"}, failing...)...)},
				{"explain", plain(0, "explain", "farewell")},
				{"locate", plain(0, "locate", "--provider", "none", "A farewell lacks its last letter")},
				{"doctor", plain(0, "doctor", "--provider", "none")},
				{"fix, nothing to do", plain(0, append([]string{"fix"}, h.Model.Flags()...)...)},
				{"fix, a failing check", fix(failing...)},
				{"fix, an issue", fix("--issue-title", "A farewell lacks its last letter")},
				{"undo", func() cost { fix(failing...)(); return plain(0, "undo")() }},
				{"event, with no cache", func() (c cost) { b.part(func(b *bench) { c = b.event(h) }); return c }},
			} {
				b.note(p.name, "%-21s %s", c.name, b.typical(c.once))
			}
		})
	}
}

// event answers a /fix as a workflow would, on a new machine.
func (b *bench) event(h *hosted) cost {
	pull := h.openPull(1)
	pull.Comment(githubtest.Maintainer, "/fix")
	last, dir := lastDelivery(h), b.TempDir()
	b.write(filepath.Join(dir, "event.json"), string(last.Payload))
	c := b.poing(dir, append([]string{"event"}, h.Model.Flags()...)...)
	c.env = append(slices.Clip(h.Setup.Env), "XDG_CACHE_HOME="+dir, "GITHUB_TOKEN="+h.token(),
		"GITHUB_API_URL="+h.GitHub.APIURL, "GITHUB_GRAPHQL_URL="+h.GitHub.GraphQLURL,
		"GITHUB_EVENT_NAME="+last.Event, "GITHUB_EVENT_PATH="+filepath.Join(dir, "event.json"))
	e := b.expect(0, c)
	h.expectAnswered(pull)
	return e.cost
}

func lastDelivery(h *hosted) githubtest.Delivery {
	all := h.GitHub.Deliveries()
	return all[len(all)-1]
}
