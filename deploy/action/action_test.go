package action_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"poing/app/github"
	"poing/internal/testenv"
	"poing/webhook"
)

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// lint runs actionlint on a workflow, in a repository that holds the Action.
func lint(t *testing.T, workflow string) (string, error) {
	t.Helper()
	testenv.Need(t, "actionlint", "shellcheck")
	cmd := exec.Command("actionlint", "-no-color")
	cmd.Dir = testenv.Repo(t, "-- .github/workflows/poing.yml --\n"+workflow+"-- deploy/action/action.yml --\n"+read(t, "action.yml"))
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestTheExampleWorkflows(t *testing.T) {
	for file, forCommands := range map[string]bool{"workflow.yml": true, "automatic.yml": false} {
		workflow := strings.Replace(read(t, file), "OWNER/poing/deploy/action@main", "./deploy/action", 1)
		if out, err := lint(t, workflow); err != nil {
			t.Errorf("%s: %v\n%s", file, err, out)
		}
		if out, _ := lint(t, workflow+"        with: {no-such-input: 1}\n"); !strings.Contains(out, `"github-token"`) {
			t.Errorf("actionlint did not read the Action's inputs:\n%s", out)
		}
		for _, event := range webhook.Events {
			if want := (event.For == "") == forCommands; strings.Contains(workflow, "\n  "+event.Name+":") != want {
				t.Errorf("%s is to run on %s: %v", file, event.Name, want)
			}
		}
		for name, level := range github.Permissions {
			if name != "metadata" && !strings.Contains(workflow, strings.ReplaceAll(name, "_", "-")+": "+level) {
				t.Errorf("%s lacks %s: %s", file, name, level)
			}
		}
	}
}

// actionlint does not look into a composite Action's steps, so they are put into a workflow.
func TestTheActionsSteps(t *testing.T) {
	action := read(t, "action.yml")
	_, inputs, _ := strings.Cut(action, "\ninputs:")
	inputs, _, _ = strings.Cut(inputs, "\noutputs:")
	_, steps, _ := strings.Cut(action, "\n  steps:")
	inputs = strings.NewReplacer("\n    description:", "\n        type: string\n        description:", "\n  ", "\n      ").Replace(inputs)
	workflow := "on:\n  workflow_call:\n    inputs:" + inputs + "jobs:\n  steps:\n    runs-on: ubuntu-24.04\n    steps:" + strings.ReplaceAll(steps, "\n  ", "\n    ")
	if out, err := lint(t, workflow); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
