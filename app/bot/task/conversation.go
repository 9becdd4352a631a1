package task

import (
	"context"
	"slices"
	"strings"

	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/fixer"
	"poing/internal/brief"
	"poing/internal/lazy"
	"poing/internal/markdown"
	"poing/webhook"
)

// "Can you rename it?" is a request, and so is "Why not use a map?".
var (
	question     = lazy.Regexp(`(?is)^(?:why|what|how|where|when|which|who|is|are|was|were|does|do|did|has|have)\b[^\n]*\?$`)
	explaining   = lazy.Regexp(`(?i)^(?:(?:can|could|would) you )?(?:please )?(?:explain|tell me|clarify why|walk me through)\b[^\n]*$`)
	questionMark = lazy.Regexp(`\?(?:\s|$)`)
	merging      = lazy.Regexp(`(?i)conflict|merg|rebas`)
	suggestion   = lazy.Regexp(`(?i)^(?:why not|why don't|how about|what about|do you mind)\b`)
)

// isQuestion reports whether some words plainly ask for an answer and nothing else.
func isQuestion(words string) bool {
	return question().MatchString(words) && !suggestion().MatchString(words) || explaining().MatchString(words)
}

// latestComments returns the end of a pull request's conversation. The words of
// earlier requests stay, since a new one may only add a hint. Of Poing's own, only questions do.
func (r *reader) latestComments(conversation []github.Comment) []github.Comment {
	conversation = slices.DeleteFunc(conversation, func(c github.Comment) bool {
		command, commands := webhook.ParseCommand(c.Body, r.self.Slug())
		switch {
		case r.unseen(c) || r.req.Trigger == webhook.ByComment && c.ID == r.req.CommentID:
			return true
		case mark.Ours(c, r.self):
			return !mark.Has(c, mark.Question)
		}
		return c.ByBot || commands && (command.Preface+command.Instructions == "" || isQuestion(command.Instructions))
	})
	const recent = 5
	return conversation[max(0, len(conversation)-recent):]
}

// addRequest adds the words that came with the command. Those before it are
// only background, unless there is nothing else to go on.
func (r *reader) addRequest(t *Task, conversation []github.Comment) {
	preface, words := markdown.Visible(r.req.Preface), markdown.Visible(r.req.Instructions)
	if words == "" && len(t.Findings) == 0 {
		preface, words = "", preface
	}
	var said transcript
	for _, c := range conversation {
		if mark.Ours(c, r.self) || r.trusts(c) && !r.altered(c) {
			r.add(&said, c, brief.Cut(markdown.Visible(r.lessCommand(c.Body)), 1500))
		}
	}
	if r.add(&said, github.Comment{Author: r.req.Sender}, preface); len(said.all) > 0 {
		t.Background = text.Paragraphs(t.Background, "The latest comments, for context:", said.text())
	}
	r.shown = append(r.shown, github.Comment{NodeID: r.req.NodeID, Body: text.Paragraphs(r.req.Preface, r.req.Instructions)})
	if words != "" {
		t.add(fixer.Finding{Key: RequestKey, Origin: fixer.FromRequest, Title: title(words), Text: words, WriterText: text.Paragraphs(preface, words)}, "")
	}
}

// lessCommand returns a comment without its command.
func (r *reader) lessCommand(body string) string { return LessCommand(body, r.self) }

// LessCommand returns what a comment says besides any command to self.
func LessCommand(body string, self github.Identity) string {
	if command, ok := webhook.ParseCommand(body, self.Slug()); ok {
		return text.Paragraphs(command.Preface, command.Instructions)
	}
	return body
}

// CarriesOn reports whether feedback, which holds no command, is meant for Poing:
// it requests changes to Poing's own pull request, or directly follows its question.
func CarriesOn(ctx context.Context, gh *github.Client, req webhook.Request) (bool, error) {
	self, err := gh.Self(ctx)
	if err != nil || req.Action == webhook.FixPR && !strings.EqualFold(req.Author, self.Login) {
		return false, err
	}
	var conversations [][]github.Comment
	switch req.Trigger {
	case webhook.ByReview:
		return true, nil
	case webhook.ByThreadComment:
		var threads []github.Thread
		threads, _, err = gh.Threads(ctx, req.Number)
		for _, thread := range threads {
			conversations = append(conversations, thread.Comments)
		}
	default:
		conversations = make([][]github.Comment, 1)
		conversations[0], err = gh.Comments(ctx, req.Number, req.At.AddDate(0, 0, -30))
	}
	for _, comments := range conversations {
		comments = slices.DeleteFunc(comments, func(c github.Comment) bool { return c.ByBot && !mark.Ours(c, self) })
		if i := slices.IndexFunc(comments, func(c github.Comment) bool { return c.ID == req.CommentID }); i > 0 {
			return mark.Ours(comments[i-1], self) && mark.Has(comments[i-1], mark.Question) && !mark.Ours(comments[i], self), nil
		}
	}
	return false, github.Optional(err)
}
