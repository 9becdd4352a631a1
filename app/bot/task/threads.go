package task

import (
	"cmp"
	"slices"
	"strings"

	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/fixer"
	"poing/internal/brief"
	"poing/internal/markdown"
	"poing/webhook"
)

// isCommand reports whether a comment in a thread is the one that asked for this run.
func (r *reader) isCommand(c github.Comment) bool {
	return r.req.Trigger == webhook.ByThreadComment && c.ID == r.req.CommentID
}

// addThread adds a thread as a finding, or as skipped. Its line numbers are
// exact only if they count in the commit that will be checked out.
func (r *reader) addThread(t *Task, thread github.Thread, exact bool) {
	comments := slices.DeleteFunc(slices.Clone(thread.Comments), func(c github.Comment) bool { return r.unseen(c) && !mark.Ours(c, r.self) })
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
	skip := func(why Reason) { t.skip(text.Location(f.Path, f.Line), url, why) }
	comments, unread := r.readable(comments)
	if len(comments) == 0 {
		skip(ByStranger)
		return
	}
	if slices.ContainsFunc(comments, func(c github.Comment) bool { return r.altered(c) && !r.isCommand(c) && !mark.Ours(c, r.self) }) {
		skip(EditedSince)
		return
	}
	// An earlier run may have replied after the words of this command, without having read them.
	newest := comments[len(comments)-1]
	settled := mark.Ours(newest, r.self) && (r.req.Trigger != webhook.ByThreadComment || r.req.Preface+r.req.Instructions == "")
	if settled && mark.Fixed.On(newest) {
		skip(FixedBefore)
		return
	}
	t.Declined[thread.ID] = settled && mark.Declined.On(newest)
	listed := map[string]bool{}
	for _, c := range unread {
		if !listed[c.Author] && r.lessCommand(c.Body) != "" {
			listed[c.Author] = true
			t.skip("Reply by "+c.Author+" at "+text.Location(f.Path, f.Line), c.URL, ByStranger)
		}
	}

	var said transcript
	var last github.Comment // with words, of a person or a review App
	for _, c := range comments {
		if c.Body = r.lessCommand(c.Body); r.isCommand(c) {
			c.Body = text.Paragraphs(r.req.Preface, r.req.Instructions)
		}
		r.add(&said, c, c.Body)
		if c.Body != "" && !mark.Ours(c, r.self) {
			last = c
			f.Title = cmp.Or(f.Title, title(markdown.Visible(c.Body)))
		}
	}
	if f.Title == "" && len(markdown.Suggestions(last.Body)) > 0 {
		f.Title = "A suggested change"
	}
	f.Title = cmp.Or(f.Title, "A comment by "+comments[0].Author)
	onHead := !thread.OnFile && !thread.Outdated && !thread.OnOldSide && thread.Line > 0
	if onHead && thread.StartLine < thread.Line {
		f.StartLine = thread.StartLine
	}
	if suggestions := markdown.Suggestions(last.Body); onHead && exact && len(suggestions) == 1 {
		f.Suggestion = &suggestions[0]
	}
	f.Text, f.WriterText = text.Paragraphs(said.text(), whereItWas(thread, onHead)), said.writerText()
	// A writer who adds words of their own makes an App's claim their request.
	f.ByApp = comments[0].ByBot && f.WriterText == "" || last.ByBot && f.Suggestion != nil
	t.add(f, url)
}

// readable parts the comments of a thread that the model may read from the rest. A writer's
// command takes in all that came before it; without one, a stranger's thread is
// not read at all and a stranger's reply is left out.
func (r *reader) readable(comments []github.Comment) (readable, unread []github.Comment) {
	takenIn := -1
	var takenAt github.Comment
	for i, c := range comments {
		command, ok := webhook.ParseCommand(c.Body, r.self.Slug())
		if r.isCommand(c) || ok && command.Action == webhook.FixPR && r.isWriter(c.Author) && !r.altered(c) {
			takenIn, takenAt = i, c
		}
	}
	for i, c := range comments {
		// What a stranger changed after an earlier command, that writer never saw.
		vouched := i <= takenIn && (r.isCommand(takenAt) || !c.Edited.After(takenAt.Edited))
		if r.trusts(c) || mark.Ours(c, r.self) || vouched {
			readable = append(readable, c)
		} else if i == 0 {
			return nil, comments
		} else {
			unread = append(unread, c)
		}
	}
	return readable, unread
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
