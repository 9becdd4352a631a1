package bot

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"poing/app/bot/text"
	"poing/fixer"
	"poing/fixer/patch"
	"poing/internal/brief"
	"poing/internal/lang"
	"poing/internal/markdown"
	"poing/internal/tree"
)

var globCharacters = strings.NewReplacer("*", "?", "[", "?", "]", "?", "{", "?", "}", "?", `\`, "?")

const updateAdvice = "This pull request updates a dependency. Adapt the code to the new version, and never undo or pin the update. " +
	"Only a run look-up can read the installed package, and its changelog if it ships one. " +
	"Where a test merely pins what the old version did, update that test and do not imitate the old version; a maintainer is then asked to approve."

// prepareUpdate tells the model of a dependency bot's update, and protects the
// files that hold it, since undoing them is the easiest way to green.
// A writer lifts that by naming one of them.
func (d delivery) prepareUpdate(ctx context.Context, p *prepared) error {
	changes, err := d.botsChanges(ctx)
	held := holdingUpdate(changes, p.Request.Rules)
	named := slices.ContainsFunc(d.Task.Findings, func(f fixer.Finding) bool {
		return slices.ContainsFunc(held, func(file string) bool {
			return f.WriterText != "" && f.Path == file || strings.Contains(f.WriterText, path.Base(file))
		})
	})
	if !named {
		for _, file := range held {
			p.Config.ProtectedPaths = append(slices.Clip(p.Config.ProtectedPaths), globCharacters.Replace(file))
		}
	}
	var diffs []string
	for _, c := range changes {
		diffs = append(diffs, patch.Diff([]tree.Change{c}))
	}
	p.Request.OffersTestEdits, p.Request.Background = true, text.Paragraphs(p.Request.Background, updateAdvice)
	if len(diffs) == 0 {
		return err
	}
	// A manifest says it in fewer lines than its lock file.
	slices.SortFunc(diffs, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	p.Request.Background = text.Paragraphs(p.Request.Background, markdown.Block("diff", brief.Start(d.Redact(strings.Join(diffs, "")), 3000)))
	if !named {
		p.Request.Background += "\nThe files of this diff, and the manifests that its lock files follow, cannot be edited until a maintainer names one after `/fix`."
	}
	return err
}

// holdingUpdate lists the files that a bot changed, and the manifests that could take its lock files back:
// those beside one and, if the bot changed no manifest, those of any workspace beneath it.
func holdingUpdate(changes []tree.Change, repository tree.Tree) []string {
	changed := tree.Paths(changes)
	held, onlyLocks := slices.Clone(changed), !slices.ContainsFunc(changed, lang.IsManifest)
	names, _ := repository.Files() // what the bot changed is protected all the same
	for _, lock := range changed {
		if !lang.IsLock(lock) {
			continue
		}
		dir, _ := path.Split(lock)
		for _, name := range names {
			if rest, beneath := strings.CutPrefix(name, dir); beneath && (onlyLocks || !strings.Contains(rest, "/")) && lang.IsManifest(name) {
				held = append(held, name)
			}
		}
	}
	return held
}

// botsChanges returns what the pull request's first commits, which its author made, change.
func (d delivery) botsChanges(ctx context.Context) ([]tree.Change, error) {
	t, last := d.Task, ""
	for _, c := range t.History.Commits {
		if c.Author != t.Pull.Author {
			break
		}
		last = c.SHA
	}
	if last == "" || len(t.History.Commits[0].Parents) == 0 {
		return nil, nil
	}
	// The merge base moves on when somebody merges the base in.
	return d.run.branch.Changes(ctx, t.History.Commits[0].Parents[0], last)
}
