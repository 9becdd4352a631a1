package task

import (
	"slices"
	"strings"
	"testing"
	"time"

	"poing/app/github"
	"poing/internal/markdown"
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

func TestABuildDoesNotStandForSkippedTests(t *testing.T) {
	workflows := map[int64]string{1: "CI", 2: "Tests"}
	build := github.CheckRun{Name: "build", Suite: 1, Passed: true}
	for _, skipped := range []github.CheckRun{{Name: "Linux", Suite: 2}, {Name: "rspec", Suite: 1}, {Name: "test", Suite: 1}} {
		if got := passedTests([]github.CheckRun{build, skipped}, workflows); len(got) > 0 {
			t.Errorf("with %s skipped, %v counted", skipped.Name, got)
		}
	}
	if got := passedTests([]github.CheckRun{build, {Name: "deploy", Suite: 1}}, workflows); len(got) != 1 {
		t.Errorf("with no surer name, %v counted", got)
	}
}

func TestAnUpdatesDescriptionIsItsReleaseNotes(t *testing.T) {
	body := "Bumps lib from 1 to 2.\n<details>\n<summary>Changelog</summary>\n<blockquote>\n<ul>\n" +
		strings.Repeat(`<li><a href="https://example.com/1"><code>x</code></a></li>`+"\n", 200) +
		"<li><code>parse</code> returns a <code>List&lt;T&gt;</code></li>\n</ul>\n</blockquote>\n</details>\n" +
		"<details>\n<summary>Commits</summary>\n<ul>\n<li>Tidy up</li>\n</ul>\n</details>\n<br />\n\nDependabot will resolve any conflicts with this PR.\n\nMore."
	if got := description(body, true); !strings.HasPrefix(got, "Bumps lib from 1 to 2.\nChangelog\nx\n") || !strings.HasSuffix(got, "x\nparse returns a List<T>\n") {
		t.Errorf("got %q", got)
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

func TestAFailureIsKeptWhateverFollowsIt(t *testing.T) {
	coverage := strings.Repeat("src/errors.py     10      0   100%\n", 120)
	for _, failure := range []string{
		"--- FAIL: TestTotal (0.00s)\n    cart_test.go:9: got CAUSE", "E       assert CAUSE == 3", "  ● cart › totals\n\n    Received: CAUSE",
		"thread 'total' panicked at src/lib.rs:9:5:\nCAUSE", "[ERROR] CartTest.total:9 expected CAUSE", "  1) Cart total\n     Failure/Error: CAUSE",
		"src/cart.ts(3,1): error TS2304: CAUSE", "not ok 3 - CAUSE",
	} {
		for _, before := range []int{0, 3, 8, 500} {
			log := "##[group]Run make\n##[endgroup]\n" + strings.Repeat("ok\n", before) + failure + "\n" + coverage + "##[error]Process completed with exit code 1.\n"
			if got, err := failingPart(strings.NewReader(log)); err != nil || !strings.Contains(got, "CAUSE") || strings.Count(got, "\n") > 110 {
				t.Errorf("after %d lines, %q gave %v and:\n%s", before, failure, err, got)
			}
		}
	}
}

func TestTitles(t *testing.T) {
	for comment, want := range map[string]string{
		"nit: use `max` here":                      "use `max` here",
		"(nit) Drop the comma":                     "Drop the comma",
		"Nit, drop the comma":                      "drop the comma",
		"nit — drop the comma":                     "drop the comma",
		"Style, not logic, is at fault":            "Style, not logic, is at fault",
		"Nit:\n\nThe comma is missing.":            "The comma is missing.",
		"**suggestion (non-blocking):** Inline it": "Inline it",
		"_⚠️ Potential issue_ | _🟠 Major_\n\n<details>\n<summary>Analysis</summary>\n\nScript run\n</details>\n\n**Guard the empty cart.**": "Guard the empty cart.",
		"![high](https://example.com/high.svg)\n\nThis divides by zero.":                                                                    "This divides by zero.",
		"**<sub><sub>![P1 Badge](https://example.com/p1)</sub></sub>  Close the file**\n\nIt leaks.":                                        "Close the file",
		"### Tax is added twice\n\n**High Severity**":                                                                                       "Tax is added twice",
		"> earlier words\n\n```suggestion\nx = 1\n```\nSimpler.":                                                                            "Simpler.",
		"Issues are listed twice":    "Issues are listed twice",
		"`bug:` is the wrong prefix": "`bug:` is the wrong prefix",
		"```suggestion\nx = 1\n```":  "",
	} {
		if got := title(markdown.Visible(comment)); got != want {
			t.Errorf("%q: got %q, want %q", comment, got, want)
		}
	}
}

func TestWhichWordsMayNameABase(t *testing.T) {
	for words, want := range map[string][]mention{
		"open it against develop.":                              {{name: "develop", sure: true}},
		"against release/9.x":                                   {{name: "release/9.x", sure: true}},
		"guard against nil":                                     {{name: "nil"}},
		"target the `v2` branch":                                {{name: "v2", sure: true}},
		"do it on branch release/1.x":                           {{name: "release/1.x", sure: true}},
		"handle nil in the error branch":                        {{name: "error"}},
		"fix the typo in docs":                                  {{name: "docs", loose: true}},
		strings.Repeat("look in docs, ", 12) + "on release/1.x": {{name: "release/1.x"}},
		"keep it on the same branch":                            nil,
	} {
		if got := append(findMentions(words, againstBranch(), false), findMentions(words, onBranch(), true)...); !slices.Equal(got, want) {
			t.Errorf("%q: got %+v, want %+v", words, got, want)
		}
	}
}

func TestAMentionThatMayBeAQuestionPushesNoMerge(t *testing.T) {
	for words, want := range map[string]scope{
		"can you explain this loop?":     {conversation: true},
		"why a map? Just curious.":       {threads: true, reviews: true, conversation: true, ci: true},
		"can you rename it?":             {threads: true, reviews: true, conversation: true, ci: true},
		"can you resolve the conflicts?": {threads: true, reviews: true, conversation: true, ci: true, conflicts: true},
	} {
		if got := scopeOf(webhook.Request{Action: webhook.FixPR, Mention: true, Instructions: words}); got != want {
			t.Errorf("%q: got %+v", words, got)
		}
	}
}
