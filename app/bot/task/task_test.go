package task

import (
	"strings"
	"testing"
	"time"

	"poing/app/github"
	"poing/webhook"
)

func TestACommentThatWaitedInAPendingReviewWasNotSeen(t *testing.T) {
	at := time.Now()
	r := newReader(nil, webhook.Request{Trigger: webhook.ByReview, Sender: "ann", At: at})
	for author, want := range map[string]bool{"contributor": true, "ann": false} {
		if got := r.unseen(github.Comment{Author: author, Created: at.Add(-time.Hour), Published: at.Add(time.Second)}); got != want {
			t.Errorf("%s's is unseen: %v", author, got)
		}
	}
}

func TestSlug(t *testing.T) {
	for title, want := range map[string]string{
		"Crash on EMPTY cart!":            "crash-on-empty-cart",
		"--snake_case -- kept":            "snake_case----kept",
		"日本語":                             "fix",
		strings.Repeat("a", 29) + " tail": strings.Repeat("a", 29),
	} {
		if got := slug(title); got != want {
			t.Errorf("%q: got %q, want %q", title, got, want)
		}
	}
}

func TestFailingPartOfALongLog(t *testing.T) {
	log := "\ufeff##[group]Run make\nenv: SECRET\n##[endgroup]\n" + strings.Repeat("noise\n", 500) + strings.Repeat("x", 1<<20) +
		"\r\n##[error]boom\n##[group]Run cleanup\n##[endgroup]\nlater\n"
	got, err := failingPart(strings.NewReader(log))
	if err != nil || !strings.HasPrefix(got, "$ make\nnoise\n") || !strings.HasSuffix(got, "x…\n##[error]boom") || strings.Count(got, "\n") != tailLines {
		t.Errorf("got %q, %v", got, err)
	}
}
