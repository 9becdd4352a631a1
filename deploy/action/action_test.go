package action_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"poing/app/github"
	"poing/internal/testenv"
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

func TestTheExampleWorkflow(t *testing.T) {
	workflow := strings.Replace(read(t, "workflow.yml"), "OWNER/poing/deploy/action@main", "./deploy/action", 1)
	if out, err := lint(t, workflow); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	if out, _ := lint(t, workflow+"        with: {no-such-input: 1}\n"); !strings.Contains(out, `"github-token"`) {
		t.Errorf("actionlint did not read the Action's inputs:\n%s", out)
	}
	for _, event := range github.Events {
		if !strings.Contains(workflow, "\n  "+event+":\n") {
			t.Errorf("the workflow does not run on %s", event)
		}
	}
	for name, level := range github.Permissions {
		if name != "metadata" && !strings.Contains(workflow, strings.ReplaceAll(name, "_", "-")+": "+level) {
			t.Errorf("the workflow lacks %s: %s", name, level)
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
