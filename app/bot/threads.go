package bot

import (
	"cmp"
	"slices"
	"strings"

	"poing/app/github"
	"poing/fixer"
	"poing/internal/brief"
	"poing/internal/markdown"
)

// isCommand reports whether a comment in a thread is the one that asked for this run.
func (r *reader) isCommand(c github.Comment) bool {
	return r.req.Trigger == ByThreadComment && c.ID == r.req.CommentID
}

// addThread adds a thread as a finding, or as skipped. Its line numbers are
// exact only if they count in the commit that will be checked out.
func (r *reader) addThread(t *task, thread github.Thread, exact bool) {
	comments := slices.DeleteFunc(slices.Clone(thread.Comments), func(c github.Comment) bool { return r.unseen(c) && !ours(c, r.self) })
	if len(comments) == 0 {
		return
	}
	for _, c := range comments {
		t.Seen[c.NodeID] = true
	}
	f := fixer.Finding{Key: thread.ID, Origin: fixer.FromThread, Path: thread.Path}
	if !thread.OnFile {
		f.Line = cmp.Or(thread.Line, thread.OriginalLine)
	}
	url := comments[0].URL
	skip := func(why skipReason) {
		t.Skipped = append(t.Skipped, skipped{Place: location(f.Path, f.Line), URL: url, Why: why})
	}
	comments = r.readable(comments)
	if len(comments) == 0 {
		skip(byStranger)
		return
	}
	if slices.ContainsFunc(comments, func(c github.Comment) bool { return r.altered(c) && !r.isCommand(c) && !ours(c, r.self) }) {
		skip(editedSince)
		return
	}
	// An earlier run may have replied after the words of this command, without having read them.
	last := comments[len(comments)-1]
	settled := ours(last, r.self) && (r.req.Trigger != ByThreadComment || r.req.Preface+r.req.Instructions == "")
	if settled && markFixed.on(last) {
		skip(answered)
		return
	}
	t.Declined[thread.ID] = settled && markDeclined.on(last)

	var said transcript
	lastWords := "" // of a person or a review App
	for _, c := range comments {
		text := r.lessCommand(c.Body)
		if r.isCommand(c) {
			text = paragraphs(r.req.Preface, r.req.Instructions)
		}
		r.add(&said, c, text)
		if text != "" && !ours(c, r.self) {
			lastWords = text
			f.Title = cmp.Or(f.Title, firstLine(markdown.Visible(text)))
		}
	}
	onHead := !thread.OnFile && !thread.Outdated && !thread.OnOldSide && thread.Line > 0
	if onHead && thread.StartLine < thread.Line {
		f.StartLine = thread.StartLine
	}
	if suggestions := markdown.Suggestions(lastWords); onHead && exact && len(suggestions) == 1 {
		f.Suggestion = &suggestions[0]
	}
	f.Text, f.WriterText = paragraphs(said.text(), whereItWas(thread, onHead)), said.writerText()
	t.add(f, url)
}

// readable returns the comments of a thread that the model may read. A writer's
// command takes in all that came before it; without one, a stranger's thread is
// not read at all and a stranger's reply is left out.
func (r *reader) readable(comments []github.Comment) []github.Comment {
	takenIn := -1
	var takenAt github.Comment
	for i, c := range comments {
		command, ok := ParseCommand(c.Body, r.slug())
		if r.isCommand(c) || ok && command.Verb == VerbFix && r.isWriter(c.Author) && !r.altered(c) {
			takenIn, takenAt = i, c
		}
	}
	var readable []github.Comment
	for i, c := range comments {
		// What a stranger changed after an earlier command, that writer never saw.
		vouched := i <= takenIn && (r.isCommand(takenAt) || !c.Edited.After(takenAt.Edited))
		if r.trusts(c) || ours(c, r.self) || vouched {
			readable = append(readable, c)
		} else if i == 0 {
			return nil
		}
	}
	return readable
}

// whereItWas shows the lines that a thread was about, where the head does not.
func whereItWas(thread github.Thread, onHead bool) string {
	if onHead || thread.OnFile || thread.Hunk == "" {
		return ""
	}
	lines := strings.Split(strings.TrimRight(thread.Hunk, "\n"), "\n")
	const shown = 12
	hunk := markdown.Block("diff", brief.Cut(strings.Join(lines[max(0, len(lines)-shown):], "\n"), 2000))
	if thread.Outdated || thread.Line == 0 {
		return "The code has changed since. The comment was on the last line of this:\n" + hunk
	}
	return "The comment takes in lines that the pull request deletes. It ends on the last line of this:\n" + hunk
}
