package words

import (
	"cmp"
	"fmt"
	"strings"

	"poing/app/bot/text"
	"poing/config"
	"poing/internal/markdown"
)

// Help lists the commands and a repository's settings. The slug is the App's,
// and lacking holds the events that it is not subscribed to.
func Help(slug string, s config.Fix, warnings, lacking []string) string {
	commands := strings.ReplaceAll(`| Comment | Where | Poing |
|---|---|---|
| '/fix', and any instructions | A pull request | Resolves conflicts, then fixes its threads, reviews and failing checks |
| '/fix' | A review thread | Fixes that thread alone |
| '/verify' | A pull request | Runs the checks and says which changed lines the tests run; pushes nothing |
| '/work', or '/work --base BRANCH' | An issue | Opens a pull request |
| '@`+cmp.Or(slug, "poing-ai")+`', and any words | Anywhere | Does what they say, or answers the question |
| '/fix stop' | Anywhere | Ends the run |`, "'", "`")

	var named []string
	for _, check := range s.Checks {
		named = append(named, check.Name)
	}
	rows := []string{"| Setting | Here |", "|---|---|"}
	for _, row := range []struct {
		key   string
		value any
	}{
		{"auto_fix", cmp.Or(strings.Join(s.AutoFix, ", "), "none")},
		{"verify_pull_requests", s.VerifyPullRequests},
		{"auto_work_on_issues", s.AutoWorkOnIssues},
		{"resolve_threads", s.ResolveThreads},
		{"test_command", s.TestCommand},
		{"checks", strings.Join(named, ", ")},
		{"protected_paths", strings.Join(s.ProtectedPaths, ", ")},
		{"provider", s.Provider},
		{"model", s.Model},
		{"max_tokens", s.MaxTokens},
		{"max_cost", s.MaxCost},
	} {
		if value := fmt.Sprint(row.value); value != "" && value != "0" {
			rows = append(rows, "| `"+row.key+"` | "+fit(markdown.Cell, value, maxItemText)+" |")
		}
	}
	events := ""
	if len(lacking) > 0 {
		events = "The App's owner can switch these events on, under Permissions & events in its settings:\n\n" + list(lacking, line)
	}
	return text.Paragraphs("People with write access can start a line with:", commands,
		"The settings come from `.github/poing.json` on the default branch, over the owner's defaults.", strings.Join(rows, "\n"), list(warnings, line), events)
}
