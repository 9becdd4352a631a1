package webhook_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"poing/internal/testenv"
	"poing/webhook"
)

const envelope = `"repository": {"name": "shop", "owner": {"login": "acme"}}, "sender": {"login": "ann", "type": "User"}`

func commentEvent(body, onIssue string) string {
	return `{"action": "created", "issue": {"number": 7` + onIssue + `}, "comment": {"id": 3, "body": ` + body + `}, ` + envelope + `}`
}

func issueEvent(action, rest string) string {
	return `{"action": "` + action + `", ` + rest + `, ` + envelope + `}`
}

func TestParse(t *testing.T) {
	const onPR = `, "pull_request": {}`
	for name, c := range map[string]struct {
		event, payload string
		want           webhook.Action
	}{
		"fix on a PR":           {"issue_comment", commentEvent(`"/fix"`, onPR), webhook.FixPR},
		"the App's name":        {"issue_comment", commentEvent(`"@acme-fixer fix"`, onPR), webhook.FixPR},
		"work on a PR":          {"issue_comment", commentEvent(`"/work"`, onPR), ""},
		"fix on an issue":       {"issue_comment", commentEvent(`"/fix"`, ""), webhook.WorkIssue},
		"stop":                  {"issue_comment", commentEvent(`"/fix stop"`, onPR), webhook.Stop},
		"a null body":           {"issue_comment", commentEvent(`null`, onPR), ""},
		"an edit":               {"issue_comment", strings.Replace(commentEvent(`"/fix"`, onPR), "created", "edited", 1), ""},
		"a bot":                 {"issue_comment", strings.Replace(commentEvent(`"/fix"`, onPR), "User", "Bot", 1), ""},
		"another event":         {"discussion_comment", commentEvent(`"/fix"`, onPR), ""},
		"verify on an issue":    {"issue_comment", commentEvent(`"/verify"`, ""), ""},
		"a bare mention":        {"issue_comment", commentEvent(`"@acme-fixer"`, onPR), webhook.Help},
		"maybe an answer":       {"issue_comment", commentEvent(`"Japan."`, `, "comments": 2`), webhook.WorkIssue},
		"talk on a person's PR": {"issue_comment", commentEvent(`"Japan."`, onPR+`, "comments": 2`), ""},
		"a new issue":           {"issues", issueEvent("opened", `"issue": {"number": 7}`), webhook.WorkIssue},
		"new with a label":      {"issues", issueEvent("opened", `"issue": {"number": 7, "labels": [{"name": "auto-fix"}]}`), ""},
		"a trigger label":       {"issues", issueEvent("labeled", `"issue": {"number": 7}, "label": {"name": "Poing-Work"}`), webhook.WorkIssue},
		"another label":         {"issues", issueEvent("labeled", `"issue": {"number": 7, "labels": [{"name": "auto-fix"}]}, "label": {"name": "bug"}`), ""},
		"a label on closed":     {"issues", issueEvent("labeled", `"issue": {"number": 7, "state": "closed"}, "label": {"name": "auto-fix"}`), ""},
	} {
		req, ok, err := webhook.Parse(c.event, []byte(c.payload), "acme-fixer")
		if err != nil || ok != (c.want != "") || req.Action != c.want || ok && req.Subject() != "acme/shop#7" {
			t.Errorf("%s: got %+v, %v, %v; want %q", name, req, ok, err, c.want)
		}
	}
}

func TestARepositoryNameThatIsAPathIsRefused(t *testing.T) {
	for _, name := range []string{"..", "a/../b", ""} {
		payload := strings.Replace(commentEvent(`"/fix"`, ""), "shop", name, 1)
		if _, ok, err := webhook.Parse("issue_comment", []byte(payload), ""); ok || err == nil {
			t.Errorf("%q was taken", name)
		}
	}
}

// Each of GitHub's published examples is tried as it is, and with a command in its comment.
func TestGitHubsExamples(t *testing.T) {
	data, err := os.ReadFile(testenv.Tool(t, "octokit/examples.json"))
	if err != nil {
		t.Fatal(err)
	}
	var events []struct {
		Name     string
		Examples []map[string]any
	}
	if err := json.Unmarshal(data, &events); err != nil {
		t.Fatal(err)
	}
	tried, taken := 0, map[webhook.Trigger]int{}
	parse := func(event string, example map[string]any) {
		payload, _ := json.Marshal(example)
		req, ok, err := webhook.Parse(event, payload, "")
		if err != nil {
			t.Errorf("%s %v: %v", event, example["action"], err)
		}
		if !ok {
			return
		}
		taken[req.Trigger]++
		unnamed := req.Title == "" || req.Author == ""
		if req.Action == webhook.Notice {
			unnamed = req.Head == "" || req.DefaultBranch == ""
		}
		if req.Identity == "" || req.At.IsZero() || unnamed || req.Trigger == webhook.ByReview && req.NodeID == "" {
			t.Errorf("%s %v gave %+v", event, example["action"], req)
		}
	}
	for _, event := range events {
		for _, example := range event.Examples {
			tried++
			parse(event.Name, example)
			for key, fields := range map[string][2]string{
				"comment": {"body", "/fix"}, "review": {"body", "/fix"}, "label": {"name", "auto-fix"},
				"workflow_run": {"conclusion", "failure"}, "check_suite": {"conclusion", "timed_out"},
			} {
				if object, ok := example[key].(map[string]any); ok {
					object[fields[0]] = fields[1]
					parse(event.Name, example)
				}
			}
		}
	}
	t.Logf("%d examples; taken: %v", tried, taken)
	if len(taken) != 7 {
		t.Errorf("the examples reached only these triggers: %v", taken)
	}
}
