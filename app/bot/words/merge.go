package words

import (
	"fmt"
	"strings"

	"poing/app/bot/branch"
	"poing/app/bot/text"
	"poing/fixer"
	"poing/internal/markdown"
)

// mergeAccount says what a merge brought together.
func mergeAccount(t *branch.Tested) string {
	account := fmt.Sprintf("This branch and %s at %s conflict in %s.", code(t.Merge.Branch), text.Short(t.Merge.SHA), names(t.Merge.Conflicts, maxItems))
	if t.Result.Status == fixer.Fixed && len(t.Result.Caveats) == 0 && t.Result.HandOver == "" {
		account += " Every test that passed on either side passes on the merge, unless the other side removed it."
	}
	return account
}

// onTheMerge leaves out the results from before a merge, which are of two trees at once.
func onTheMerge(r *fixer.Result) *fixer.Result {
	shown := *r
	shown.Checks = nil
	for _, check := range r.Checks {
		if check.After != nil {
			check.Before, check.After = *check.After, nil
			shown.Checks = append(shown.Checks, check)
		}
	}
	return &shown
}

// mergedBefore reports a merge in short, above the rest of its run.
func mergedBefore(f Facts) string {
	if f.Before == nil {
		return ""
	}
	f.Delivery, f.Before = *f.Before, nil
	r := f.Tested.Result
	return text.Paragraphs(caveats(r.Caveats), markdownStyle.headline(f)+" "+mergeAccount(f.Tested), line(capital(sentence(r.Reason))), "---")
}

func nothingPushed(f Facts) string {
	if f.Before != nil && f.Before.Pushed() {
		return "Nothing more was pushed."
	}
	return "Nothing was pushed."
}

// mergeByHand gives the commands that make a merge up to the patch: git's own
// result, with the files that it could not merge as this branch has them.
func mergeByHand(t *branch.Tested) string {
	var paths []string
	for _, path := range t.ByHand {
		paths = append(paths, "'"+strings.ReplaceAll(path, "'", `'\''`)+"'")
	}
	script := fmt.Sprintf("git merge --no-commit %s\ngit --literal-pathspecs reset -q HEAD -- %[2]s\nrm -f -- %[2]s\ngit checkout-index --all --quiet --index",
		t.Merge.SHA, strings.Join(paths, " "))
	return text.Paragraphs("To make the merge yourself, fetch "+code(t.Merge.Branch)+" and run this on "+text.Short(t.Head)+":", markdown.Block("sh", script))
}
