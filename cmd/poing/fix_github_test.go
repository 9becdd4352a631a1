package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/internal/testenv"
)

func TestABranchBroughtHomeChoosesNoSettingsAndSeesNoSecrets(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "bwrap")
	hub := githubtest.New(t)
	repo := hub.CreateRepo("acme/shop", githubtest.File{Path: "poing.json", Content: `{"fix": {
		"setup_command": "test ! -e .env && test ! -e dump.json", "test_command": "test -e new.py && grep -q hello a.py"}}`})
	repo.Grant("ann", "write")
	repo.OpenIssue("ann", "Greet", "Say hello.")
	cmd, _ := greeter(t, "--test-command=", "--local", "--repo", "acme/shop", "--issue-number", "1", "--github-api-url", hub.APIURL)
	cmd.Env = append(cmd.Env, "GITHUB_TOKEN="+hub.Token("ann"))
	testenv.Write(t, cmd.Dir, "-- poing.json --\n"+`{"fix": {"test_command": "false"}}`)
	testenv.Commit(t, cmd.Dir)
	testenv.Write(t, cmd.Dir, "-- .env --\nA=b\n-- dump.json --\n-- new.py --\n")

	out, err := cmd.CombinedOutput()
	if got, _ := os.ReadFile(filepath.Join(cmd.Dir, "a.py")); err != nil || !strings.Contains(string(got), "hello") || strings.Contains(string(out), "dump.json") {
		t.Errorf("%v:\n%s", err, out)
	}
}
