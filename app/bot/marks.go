package bot

import (
	"context"
	"slices"
	"strings"
	"time"

	"poing/app/github"
)

// mark is the hidden first line by which Poing knows what it wrote.
type mark string

// The marks.
const (
	markStatus   mark = "status"
	markPart     mark = "part" // of a patch that needs several comments
	markPull     mark = "pull"
	markFixed    mark = "fixed"
	markDeclined mark = "declined"
	markCrossed  mark = "crossed" // a reply beneath words that its run had not read
	markRefusal  mark = "refusal"

	markPrefix = "<!-- poing:"
	// doneLine follows the mark of a status comment whose run has ended.
	doneLine = markPrefix + "done -->\n"
)

// line is the mark with a detail, such as the run's id.
func (m mark) line(detail string) string { return markPrefix + string(m) + " " + detail + " -->\n" }

func (m mark) on(c github.Comment) bool { return strings.HasPrefix(c.Body, markPrefix+string(m)+" ") }

func (j *job) mark(m mark) string { return m.line("run=" + j.ID) }

// ours reports whether Poing wrote a comment. Anyone can copy a mark, and a
// token's owner also writes for themselves, so it takes both the author and a mark.
func ours(c github.Comment, self github.Identity) bool {
	return strings.EqualFold(c.Author, self.Login) && strings.HasPrefix(c.Body, markPrefix)
}

// findMarked returns the comment of ours that starts with one of some marks' lines, or nil.
func findMarked(ctx context.Context, gh *github.Client, comments []github.Comment, markLines ...string) (*github.Comment, error) {
	self, err := gh.Self(ctx)
	return first(comments, func(c github.Comment) bool {
		return ours(c, self) && slices.ContainsFunc(markLines, func(line string) bool { return strings.HasPrefix(c.Body, strings.TrimSpace(line)) })
	}), err
}

// comment adds to the conversation, once for each key. It reports whether this
// call posted it; an earlier one may have had other text.
func (j *job) comment(ctx context.Context, key, markLine, text string) (c github.Comment, posted bool, err error) {
	c, err = once(ctx, j, key, func() (*github.Comment, error) {
		comments, err := j.gh.Comments(ctx, j.Request.Number, j.Request.At.Add(-time.Hour)) // clocks differ
		if err != nil {
			return nil, err
		}
		return findMarked(ctx, j.gh, comments, markLine)
	}, func() (github.Comment, error) {
		added, err := j.gh.AddComment(ctx, j.Request.Number, markLine+text)
		posted = err == nil
		return github.Comment{ID: added.ID, URL: added.URL}, err
	})
	return c, posted, err
}
