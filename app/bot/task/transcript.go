package task

import (
	"fmt"
	"strings"

	"poing/app/bot/mark"
	"poing/app/bot/text"
	"poing/app/github"
	"poing/internal/brief"
	"poing/internal/markdown"
	"poing/webhook"
)

// maxComment is the most of one comment that the model is shown.
const maxComment = 16_000

// transcript is a conversation as the model reads it.
type transcript struct{ all, writers []string }

func (r *reader) add(t *transcript, c github.Comment, words string) {
	if !c.ByBot && !mark.Ours(c, r.self) {
		r.shown = append(r.shown, github.Comment{NodeID: c.NodeID, Body: words})
	}
	if words = brief.Cut(markdown.Visible(words), maxComment); words == "" {
		return
	}
	role := ""
	switch {
	case mark.Ours(c, r.self):
		c.Author, role, words = "Poing", " (you, in an earlier run)", brief.Cut(words, 1000)
	case r.isWriter(c.Author) || c.Author == r.req.Sender && r.req.Trigger == webhook.ByTerminal:
		role, t.writers = " (maintainer)", append(t.writers, words)
	case strings.EqualFold(c.Author, r.req.Author):
		role = " (author)"
	}
	t.all = append(t.all, fmt.Sprintf("%s%s: %s", c.Author, role, words))
}

// maxTranscript is the most of one conversation that the model is shown.
const maxTranscript = 40_000

// text keeps the first comment and as many of the latest as fit.
func (t *transcript) text() string {
	size := 0
	for i := len(t.all) - 1; i > 0; i-- {
		if size += len(t.all[i]); size+len(t.all[0]) > maxTranscript {
			return text.Paragraphs(t.all[0], fmt.Sprintf("(%s left out)", text.Count(i, "comment")), text.Paragraphs(t.all[i+1:]...))
		}
	}
	return text.Paragraphs(t.all...)
}

func (t *transcript) writerText() string { return text.Paragraphs(t.writers...) }
