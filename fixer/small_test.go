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

func TestASmallModelRewritesForAFailingTestAndMayCopy(t *testing.T) {
	version := func(body string) string { return "```python\ndef add(a, b):\n    " + body + "\n```" }
	copied := version("return a - b")
	model := smallModel(copied, version("return a - b  # the sum"), version("return a * b"), copied, copied, version("return a + b"))
	f := newFixture(t, `-- calc.py --
def add(a, b):
    return a - b
-- test_calc.py --
from calc import add

def test_add():
    assert add(1, 2) == 3
`, model)
	f.Config.TestCommand = "python3 -m pytest"
	if result := f.fix(t, Request{Failures: AllFailures}, Fixed); result.Attempts != 2 {
		t.Errorf("it took %d attempts, though only two replies changed code", result.Attempts)
	}
	if first, second := model.requests[0], model.requests[1]; first.Schema != nil || second.Temperature <= first.Temperature {
		t.Errorf("the first request is %+v, and the second %+v", first, second)
	}
}
