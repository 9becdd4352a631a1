package fixer

import (
	"strings"
	"testing"

	"poing/internal/testenv"
	"poing/providers"
)

func small(replies ...string) *scripted {
	model := replying(replies...)
	model.traits = providers.Traits{Small: true, Window: 8000}
	return model
}

func TestASmallModelChoosesLinesAndThenRewrites(t *testing.T) {
	model := small(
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

func TestARewriteLosesNothingAndAddsNoExample(t *testing.T) {
	testenv.Need(t, "python3")
	const before = "# Sums.\nimport os\n\n\ndef add(a, b):\n    c = a\n    c -= b\n    c += 0\n    return c\n\n\nLIMIT = 3\n"
	model := small("{}", "{}", "```python\nimport os\n\n\ndef add(a, b):\n    return a + b\n\nprint(add(1, 2))\n```\nOr:\n```\nx\n```")
	result := newFixture(t, strings.Replace(sums, "def add(a, b):\n    return a + b\n", before, 1), model).fix(t, Request{Failures: AllFailures}, Fixed)
	wantContent(t, result, "# Sums.\nimport os\n\n\ndef add(a, b):\n    return a + b\n\n\nLIMIT = 3\n")
}
