package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"poing/fixer"
)

// score is how a tool did.
type score struct{ repaired, tokens, calls int }

func (s score) perMillion() float64 { return 1e6 * float64(s.repaired) / float64(max(s.tokens, 1)) }

// measureQuixBugs gives each tool each Python program with its tests, and then
// runs the original tests itself on whatever was left.
func measureQuixBugs(b *bench) {
	tests, _ := filepath.Glob(filepath.Join(b.quixbugs, "python_testcases", "test_*.py"))
	var names []string
	for _, test := range tests {
		if name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(test), "test_"), ".py"); b.programs == nil || slices.Contains(b.programs, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		b.Fatalf("%s holds none of the programs", b.quixbugs)
	}
	meter := b.meter(b.ollama)
	var ours, best score
	tools := b.tools("aider", "mini-swe-agent")
	for _, tool := range tools {
		var total score
		for _, name := range names {
			b.part(func(b *bench) {
				s := b.repair(tool, meter, name)
				total = score{total.repaired + s.repaired, total.tokens + s.tokens, total.calls + s.calls}
			})
		}
		b.note(fmt.Sprint("all ", len(names)), "%s: %d repaired with %d tokens in %d calls, %.1f per million", tool.name, total.repaired, total.tokens, total.calls, total.perMillion())
		if tool.name == "poing" {
			ours = total
		} else if total.perMillion() > best.perMillion() {
			best = total
		}
		if tool.name != "poing" && besidePeers(tools) {
			b.judge("", "no fewer", ours.repaired >= total.repaired, "poing repaired %d", ours.repaired)
		}
	}
	if besidePeers(tools) && ours.repaired+best.repaired > 0 {
		b.judge("", "twice", ours.perMillion() >= 2*best.perMillion(), "%.1f per million tokens, and the better peer %.1f", ours.perMillion(), best.perMillion())
	}
}

func (b *bench) repair(tool tool, meter *meter, name string) (s score) {
	dir := b.TempDir()
	given := []string{"conftest.py", "python_testcases/test_" + name + ".py", "python_testcases/load_testdata.py", "python_testcases/node.py", "json_testcases/" + name + ".json"}
	program := "python_programs/" + name + ".py"
	b.copyFiles(b.quixbugs, dir, append(given, program))
	b.commit(dir)

	// Pytest's shortest output spares the peers, which pass it on whole. Some of the bugs never end.
	j := job{dir: dir, file: program, test: "python3 -m pytest -q -x --tb=short", limit: 10 * time.Second}
	e := b.run(capped(tool.command(model{url: meter.URL, name: b.model, ollama: true, window: 8192}, j)))
	for _, chat := range meter.take() {
		s.tokens, s.calls = s.tokens+b.ollamaTokens(chat), s.calls+1
	}
	if s.calls == 0 {
		b.Fatalf("%s never reached the model: %s", tool.name, e)
	}

	fresh := b.TempDir()
	b.copyFiles(b.quixbugs, fresh, given)
	b.copyFiles(dir, fresh, []string{program})
	passes := b.run(capped(command{dir: fresh, args: strings.Fields("timeout 60 " + j.test)})).status == 0
	if passes {
		s.repaired = 1
	}
	remark := ""
	if tool.name == "poing" {
		var result fixer.Result
		if err := json.Unmarshal([]byte(e.stdout), &result); err != nil {
			b.Fatalf("%s: %s", name, e)
		}
		remark = fmt.Sprintf("; it says %s after %d attempts", result.Status, result.Attempts)
		if (result.Status == fixer.Fixed) != passes {
			remark += ", WRONGLY"
		}
	}
	b.note(name, "%s: repaired %t, %d tokens in %d calls, %s%s", tool.name, passes, s.tokens, s.calls, brief(e.wall), remark)
	return s
}

// capped limits memory, which some of the endless bugs fill.
func capped(c command) command {
	c.args = append([]string{"sh", "-c", `ulimit -d 3000000; exec "$@"`, "sh"}, c.args...)
	return c
}

// copyFiles copies those of names that exist; not every program has a data file.
func (b *bench) copyFiles(from, to string, names []string) {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(from, name)); err == nil {
			b.write(filepath.Join(to, name), b.read(filepath.Join(from, name)))
		}
	}
}
