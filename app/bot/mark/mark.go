// Package mark is how Poing knows what it wrote: hidden lines in comments, and trailers in commits.
package mark

import (
	"slices"
	"strings"

	"poing/app/github"
	"poing/webhook"
)

// Mark is the hidden first line of a comment.
type Mark string

// The marks.
const (
	Status   Mark = "status"
	Part     Mark = "part" // of a patch that needs several comments
	Pull     Mark = "pull"
	Fixed    Mark = "fixed"
	Declined Mark = "declined"
	Crossed  Mark = "crossed" // a reply beneath words that its run had not read
	Refusal  Mark = "refusal"
	Verify   Mark = "verify" // the one comment that verify_pull_requests keeps up to date
	// Read does not come first. It names a review that a run has dealt with.
	Read Mark = "read"
	// Awaiting does not come first. It names the commit whose green CI resolves the thread.
	Awaiting Mark = "awaiting"
)

// The lines that may follow a mark.
const (
	// Done is in the status comment of a run that has ended.
	Done = prefix + "done -->\n"
	// Question is in a comment that waits for an answer.
	Question = prefix + "question -->\n"

	prefix = "<!-- poing:"
)

// The trailers of Poing's commits.
const (
	RunTrailer     = webhook.RunTrailer
	TriggerTrailer = "Poing-Trigger: " // only where no person started the run
)

// The names of Poing's check runs. The first is also that of the example workflows' job.
const (
	Check       = "Poing"
	VerifyCheck = "Poing verify"
)

// Line is the mark with a detail.
func (m Mark) Line(detail string) string { return prefix + string(m) + " " + detail + " -->\n" }

// Of is the mark of one run.
func (m Mark) Of(run string) string { return m.Line("run=" + run) }

// On reports whether a comment starts with the mark.
func (m Mark) On(c github.Comment) bool { return strings.HasPrefix(c.Body, prefix+string(m)+" ") }

// Has reports whether a comment holds one of these lines. GitHub trims the last one's end.
func Has(c github.Comment, line string) bool {
	return strings.Contains(c.Body, strings.TrimSpace(line))
}

// Ours reports whether Poing wrote a comment. Anyone can copy a mark, and a
// token's owner also writes for themselves, so it takes both the author and a mark.
func Ours(c github.Comment, self github.Identity) bool {
	return strings.EqualFold(c.Author, self.Login) && strings.HasPrefix(c.Body, prefix)
}

// Find returns the comment of ours that starts with one of some lines, or nil.
func Find(comments []github.Comment, self github.Identity, lines ...string) *github.Comment {
	for i, c := range comments {
		if Ours(c, self) && slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(c.Body, strings.TrimSpace(line)) }) {
			return &comments[i]
		}
	}
	return nil
}
