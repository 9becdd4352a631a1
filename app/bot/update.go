package bot

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"poing/app/bot/task"
	"poing/app/bot/text"
	"poing/config"
	"poing/fixer"
	"poing/fixer/patch"
	"poing/internal/brief"
	"poing/internal/markdown"
	"poing/internal/tree"
)

var globCharacters = strings.NewReplacer("*", "?", "[", "?", "]", "?", "{", "?", "}", "?", `\`, "?")

// guardUpdate protects the files that a dependency bot changed, since undoing
// its update is the easiest way to green, and returns what the model is to know.
// A person's own words may still ask for a change to them.
func (d delivery) guardUpdate(ctx context.Context, settings *config.Fix) (string, error) {
	t := d.Task
	if !t.OnPull || !task.IsUpdate(*t.Pull) {
		return "", nil
	}
	const background = "This pull request updates a dependency. Adapt the code to the new version, " +
		"and never undo or pin the update. The installed package and its changelog can be read with a look-up."
	last := ""
	for _, c := range t.History.Commits {
		if c.Author != t.Pull.Author {
			break
		}
		last = c.SHA
	}
	if last == "" {
		return background, nil
	}
	changes, err := d.run.branch.Changes(ctx, t.History.MergeBase, last)
	protect := !slices.ContainsFunc(t.Findings, func(f fixer.Finding) bool { return f.WriterText != "" })
	var diffs []string
	for _, c := range changes {
		if diffs = append(diffs, patch.Diff([]tree.Change{c})); protect {
			settings.ProtectedPaths = append(slices.Clip(settings.ProtectedPaths), globCharacters.Replace(c.Path))
		}
	}
	// A manifest says it in fewer lines than its lock file.
	slices.SortFunc(diffs, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return text.Paragraphs(background, markdown.Block("diff", brief.Start(d.Redact(strings.Join(diffs, "")), 3000))), err
}
