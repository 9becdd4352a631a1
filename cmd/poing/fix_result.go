package main

import (
	"fmt"
	"io"
	"strings"

	"poing/app/bot/words"
	"poing/cmd/poing/terminal"
	"poing/fixer"
	"poing/internal/markdown"
)

// delivery says where a change went, if not into the work tree.
type delivery struct {
	DryRun  bool   `json:"dryRun,omitempty"`
	Message string `json:"message,omitempty"` // what was done on GitHub
	URL     string `json:"url,omitempty"`
	Commit  string `json:"commit,omitempty"`
}

// showResult prints a run's result. A diff that did not pass is printed only
// as JSON's unverifiedDiff, so that no script applies it by mistake.
func showResult(w io.Writer, f format, result *fixer.Result, where delivery) error {
	shown := *result
	shown.Changes, shown.Edits, shown.Suggested = nil, nil, nil
	unverified := ""
	if result.Status == fixer.Failed {
		shown.Diff, unverified = "", result.Diff
	}
	switch f {
	case formatJSON:
		return writeJSON(w, struct {
			SchemaVersion string `json:"schemaVersion"`
			*fixer.Result
			UnverifiedDiff string `json:"unverifiedDiff,omitempty"`
			delivery
		}{"poing.fix.v1", &shown, unverified, where})
	case formatMarkdown:
		text := fmt.Sprintf("## Poing: %s\n\n%s\n", result.Status, strings.TrimSpace(words.Describe(&shown)))
		if where.URL != "" {
			text += "\n" + markdown.Line(where.Message) + " <" + where.URL + ">\n"
		}
		if shown.Diff != "" {
			text += "\n" + markdown.Block("diff", shown.Diff) + "\n"
		}
		_, err := io.WriteString(w, terminal.Printable(text))
		return err
	}
	next := "Your files are unchanged."
	if where.URL != "" {
		next = where.Message + " " + where.URL
	} else if shown.Diff != "" && !where.DryRun {
		next = `"poing undo" takes it back.`
	}
	terminal.New(w).Result(&shown, next)
	return nil
}
