package task

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/internal/brief"
	"poing/internal/lazy"
	"poing/internal/markdown"
)

// IsOwn reports whether Poing opened a pull request.
func IsOwn(pull github.Pull, self github.Identity) bool {
	return !pull.FromFork() && strings.EqualFold(pull.Author, self.Login) &&
		(github.IsBot(self.Login) || mark.Pull.On(github.Comment{Body: pull.Body}))
}

// IsUpdate reports whether a pull request is Dependabot's or Renovate's.
func IsUpdate(pull github.Pull) bool {
	return !pull.FromFork() && (pull.Author == "dependabot[bot]" || pull.Author == "renovate[bot]")
}

var closes = lazy.Regexp(`(?m)^Closes #(\d+)\s*$`)

// originalIssue returns the text of the issue that Poing's own pull request
// closes, as it stood when that was opened.
func (r *reader) originalIssue(ctx context.Context, pull github.Pull) (string, error) {
	match := closes().FindStringSubmatch(pull.Body)
	if match == nil {
		return "", nil
	}
	number, _ := strconv.Atoi(match[1]) // GitHub knows no issue 0
	issue, err := r.gh.Issue(ctx, number)
	if err != nil {
		return "", github.Optional(err)
	}
	opening := github.Comment{NodeID: issue.NodeID, Body: issue.Body}
	if err := r.rewindTo(ctx, pull.Created, &opening); err != nil || opening.Edited.After(pull.Created) {
		return "", github.Optional(err)
	}
	return text.Paragraphs(fmt.Sprintf("It was opened for issue %d, which says:", number), brief.Cut(markdown.Visible(opening.Body), 6000)), nil
}
