package main

import (
	"path/filepath"
	"strings"

	"poing/internal/testenv"
	"poing/providers/modeltest"
)

var spelling = []hunk{{path: faultyFile, line: 2, find: `    return "Goodby, " + name` + "\n", replace: `    return "Goodbye, " + name` + "\n"}}

// measureFix gives each tool a request that names the file, and a model that
// answers at once.
func measureFix(b *bench) {
	tools := b.tools("aider")
	for _, p := range b.projects() {
		var costs []cost
		for _, t := range tools {
			server := modeltest.Start(oracle(t.name, spelling))
			b.Cleanup(server.Close)
			costs = append(costs, b.typical(func() cost {
				return b.fixFault(p, t.command(scripted(server.URL), job{dir: p.dir, text: request, test: "true"}))
			}))
			b.note(p.name, "%s: %s", t.name, costs[len(costs)-1])
		}
		if besidePeers(tools) {
			faster, memory := float64(costs[1].wall)/float64(costs[0].wall), float64(costs[0].peak/costs[1].peak)
			b.judge("", "10 times", faster >= 10, "%.1f times as fast", faster)
			b.judge("", "25%", memory <= 0.25, "%.0f%% of the memory", 100*memory)
		}
	}
}

// fixFault puts the fault back into a project, and runs a command that has to fix it.
func (b *bench) fixFault(p project, c command) cost {
	b.restore(p)
	e := b.expect(0, c)
	if !strings.Contains(b.read(filepath.Join(p.dir, faultyFile)), "Goodbye, ") {
		b.Fatalf("%s fixed nothing: %s", c.args[0], e)
	}
	return e.cost
}

func (b *bench) restore(p project) { testenv.Git(b, p.dir, "reset", "-q", "--hard") }
