package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"poing/internal/redact"
	"poing/internal/testenv"
	"poing/providers/modeltest"
)

const initShop = `-- shop.py --
import os
mode = os.environ["SHOP_MODE"]
-- test_shop.py --
import os, unittest, shop
class Shop(unittest.TestCase):
    def test_clone(self):
        self.assertEqual([os.path.exists(name) for name in (".git", "new.txt", "ignored.txt", ".env", "account.json")], [True, True, False, False, False])
-- .gitignore --
ignored.txt
`

func runInit(t *testing.T, dir, cache string, args ...string) (report initReport, status int) {
	t.Helper()
	cmd := exec.Command(testenv.Binary(t), append([]string{"init", "-C", dir, "-o", "json"}, args...)...)
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+cache)
	var progress strings.Builder
	cmd.Stderr = &progress
	out, _ := cmd.Output()
	if err := json.Unmarshal(out, &report); err != nil {
		t.Fatalf("%v:\n%s%s", err, out, &progress)
	}
	return report, cmd.ProcessState.ExitCode()
}

func TestInitSaysWhyThenAsksTheModelThenSaves(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bwrap", "python3")
	dir, cache := testenv.Repo(t, initShop), t.TempDir()
	testenv.Write(t, dir, "-- new.txt --\n-- ignored.txt --\n-- .env --\nA=b\n-- account.json --\n"+`{"type": "service_account", "private_key": "-----BEGIN PRIVATE KEY-----\n`+strings.Repeat("Ab3d", 16)+`\n-----END PRIVATE KEY-----\n"}`)
	testenv.Write(t, dir, "-- docker-compose.override.yml --\n# only-mine\n-- ignored.txt --\nDB_PASSWORD=tr0ub4dor-x\n-- Makefile --\n# log in with tr0ub4dor-x\n")
	saved := filepath.Join(dir, ".github", "poing.json")

	report, status := runInit(t, dir, cache, "-p", "none", "--write")
	if _, err := os.Stat(saved); status != 1 || report.OK || !strings.Contains(report.Cause, "SHOP_MODE is not set") || err == nil {
		t.Errorf("with no model: status %d, %+v", status, report)
	}

	model := modeltest.Start(modeltest.Replies(`{"give_up": false, "env": ["SHOP_MODE=test"]}`))
	defer model.Close()
	for _, more := range [][]string{nil, {"--write"}} {
		if report, status = runInit(t, dir, cache, append(model.Flags(), more...)...); status != 0 || report.From != "the model" || report.Checks[0].Passed != 1 {
			t.Errorf("with a model: status %d, %+v", status, report)
		}
	}
	if prompts := model.Prompts(); len(prompts) != 1 {
		t.Errorf("the model was asked %d times", len(prompts))
	} else if strings.Contains(prompts[0], "only-mine") || !strings.Contains(prompts[0], "log in with "+redact.Marker) {
		t.Errorf("the model was shown what is private:\n%s", prompts[0])
	}

	if report, status = runInit(t, dir, t.TempDir(), "-p", "none"); status != 0 || report.Checks[0].Passed != 1 {
		t.Errorf("with the saved recipe: status %d, %+v", status, report)
	}
}
