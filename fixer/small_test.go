package fixer

import (
	"strings"
	"testing"

	"poing/providers"
)

func smallModel(replies ...string) *scripted {
	model := replying(replies...)
	model.traits = providers.Traits{Small: true, Window: 8000}
	return model
}

func TestASmallModelChoosesLinesAndThenRewrites(t *testing.T) {
	model := smallModel(
		edits(replace("words.txt", "one", "bad")), // refused, and taken back
		edits(replace("words.txt", "zebra", "1")),
		"Sorry.",
		"Here:\n```\n1\ntwo\nthree\nfour\n```") // and forgets the rest
	result := newFixture(t, words+"5\n6\n7\n", model).fix(t, Request{Findings: []Finding{thread(1)}}, Fixed)
	wantContent(t, result, "1\ntwo\nthree\nfour\n5\n6\n7\n")
	if schema := string(model.requests[0].Schema); !strings.Contains(schema, `"find":{"type":"string","enum":["one"]}`) {
		t.Errorf("the schema is %s", schema)
	}
	if second := model.requests[1]; len(second.Messages) != 1 || !strings.Contains(second.Text(), "`one` to `bad`") {
		t.Errorf("the second prompt is %s", second.Text())
	}
	if third := model.requests[2]; third.Schema != nil || !strings.Contains(third.System, "version of words.txt") {
		t.Errorf("the third prompt is %s", third.Text())
	}
}

func TestASmallModelRewritesAfterOneGuessAtAFailingCheck(t *testing.T) {
	model := smallModel(edits(replace("a.c", "one", "two")), "```\nint three;\n```")
	f := newFixture(t, "-- a.c --\nint one;\n", model)
	f.Config.TestCommand = `grep -q three a.c || { echo 'a.c:1:5: error: it is not the third'; exit 1; }`
	wantContent(t, f.fix(t, Request{Failures: AllFailures}, Fixed), "int three;\n")
}
