package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"poing/internal/testenv"
)

const twoBrokenPackages = `
-- go.mod --
module shop

go 1.22
-- cart/cart.go --
package cart

type Order struct{ Total int }

func Discount(order Order) int {
	return order.Totl / 10
}
-- tax/tax.go --
package tax

var Rate int = "high"
-- ship/ship.go --
package ship
`

func TestCheckCommands(t *testing.T) {
	const secret = "hunter2-hunter2-hunter2"
	for name, c := range map[string]struct {
		archive    string
		args       []string
		status     int
		has, lacks []string // in standard output and standard error
	}{
		"shows the line and a caret": {twoBrokenPackages, []string{"check"}, 1,
			[]string{"$ go test", "go.mod", "cart/cart.go:6:15: order.Totl undefined", "    6 |     return order.Totl / 10\n      |                  ^^^^\n", "2 to repair"}, nil},
		"lists without running": {"", []string{"check", "--list", "--test-command", "touch ran"}, 0, []string{"$ touch ran"}, []string{"running"}},
		"cannot tell":           {"-- notes.txt --\n", []string{"check"}, 2, []string{"poing.json", "test_command"}, nil},
		"no checks is not ok":   {"-- notes.txt --\n", []string{"check-json"}, 2, []string{`"ok": false`, `"diagnostics": []`}, nil},
		"passes":                {"", []string{"repair-plan", "--test-command", "true"}, 0, []string{"poing.repair-plan.v1", `"ok": true`, `"steps": []`}, nil},
		"diagnostic": {twoBrokenPackages, []string{"check-json"}, 1,
			[]string{"poing.check.v1", `"code": "unknown-field"`, `"ref": "poing://cart/cart.go#Discount"`, `"actual": "Totl"`, "poing://cart/cart.go#Order.Total"}, nil},
		"narrows to a folder":  {twoBrokenPackages, []string{"check-json", "tax"}, 1, []string{"tax/tax.go", `"outside": 1`}, []string{"Totl"}},
		"narrows from -C":      {twoBrokenPackages, []string{"-C", "cart", "repair-plan", "cart.go"}, 1, []string{`"path": "cart/cart.go"`}, []string{"tax.go"}},
		"a sound folder":       {twoBrokenPackages, []string{"check", "ship"}, 0, []string{"Not shown: 2 outside ship"}, nil},
		"no such path":         {twoBrokenPackages, []string{"check", "crat"}, 2, []string{"crat is not a file or folder"}, nil},
		"path outside":         {twoBrokenPackages, []string{"check", ".."}, 2, []string{"outside the repository"}, nil},
		"a missing tool":       {"", []string{"check-json", "--test-command", "no-such-tool"}, 2, []string{`"ok": false`, `"status": "not-run"`}, nil},
		"with no sandbox":      {"", []string{"check", "--no-sandbox", "--test-command", "test ! -e /run/poing/scratch"}, 0, []string{"passed"}, nil},
		"a silent failure":     {"", []string{"repair-plan", "--test-command", "false"}, 1, []string{`"code": "check-failed"`}, nil},
		"a check that hangs":   {"", []string{"check-json", "--test-command", "sleep 60", "--test-timeout", "200ms"}, 1, []string{`"ok": false`, `"status": "timed-out"`}, nil},
		"a time limit of none": {"", []string{"check", "--test-timeout", "0s"}, 2, []string{"more than zero"}, nil},
		"output stays text": {"-- fail.sh --\nprintf 'a.c:1:1: error: \\033]0;title\\007 \\302\\2332J %s\\n' \"$DB_PASSWORD\"; exit 1\n-- a.c --\n\x1b[2J " + secret + "\n",
			[]string{"check", "--test-command", "sh fail.sh"}, 1, []string{"a.c:1:1", "[poing:redacted]"}, []string{"\x1b", "\a", "\u009b", "hunter2"}},
		"JSON holds no secret": {"-- fail.sh --\necho \"$DB_PASSWORD\"; exit 1\n", []string{"check-json", "--pass-env", "DB_PASSWORD", "--test-command", "sh fail.sh"}, 1, []string{"[poing:redacted]"}, []string{"hunter2"}},
		"explains": {twoBrokenPackages, []string{"explain", "cart", "Order"}, 0,
			[]string{"poing.explain.v1", `"found": true`, `"kind": "type"`, `"signature": "type Order struct`, "#Order.Total"}, nil},
		"an unknown ref":       {twoBrokenPackages, []string{"explain", "poing://cart/cart.go#Ordre"}, 1, []string{`"found": false`, "cart.go#Order"}, nil},
		"a signature's secret": {"-- a.py --\nKEY = \"" + secret + "\"\n", []string{"explain", "KEY"}, 0, []string{"[poing:redacted]"}, []string{"hunter2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := testenv.Repo(t, c.archive)
			cmd := exec.Command(testenv.Binary(t), c.args...)
			var stdout, stderr bytes.Buffer
			cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), "DB_PASSWORD="+secret), &stdout, &stderr
			err := cmd.Run()
			out := stdout.String() + stderr.String()
			if cmd.ProcessState.ExitCode() != c.status {
				t.Errorf("ended with %v, want status %d", err, c.status)
			}
			for _, text := range c.has {
				if !strings.Contains(out, text) {
					t.Errorf("the output lacks %q", text)
				}
			}
			for _, text := range c.lacks {
				if strings.Contains(out, text) {
					t.Errorf("the output holds %q", text)
				}
			}
			if c.args[0] != "check" && !json.Valid(stdout.Bytes()) {
				t.Error("standard output is not JSON")
			}
			if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
				t.Error("the check ran")
			}
			if t.Failed() {
				t.Log(out)
			}
		})
	}
}
