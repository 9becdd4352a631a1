package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"poing/fixer/ask"
	"poing/fixer/patch"
	"poing/fixer/progress"
	"poing/fixer/prompt"
	"poing/fixer/task"
	"poing/internal/diag"
	"poing/internal/redact"
	"poing/internal/tree"
	"poing/providers"
	"poing/runners"
)

const calc = "def half(n):\n    return n / 3\n"

// repo is a tree of one file.
type repo struct{}

func (repo) Files() ([]string, error) { return []string{"calc.py"}, nil }

func (r repo) ReadFile(path string) ([]byte, error) {
	if path != "calc.py" {
		return nil, errors.New("no such file")
	}
	return []byte(calc), nil
}

func (r repo) Original(path string) (patch.File, error) {
	content, err := r.ReadFile(path)
	return patch.File{Exists: err == nil, Content: content}, nil
}

// script is a model that gives its replies in turn, at 1,000 tokens each.
type script struct {
	replies  []string
	requests []providers.Request
}

func (s *script) Traits(context.Context) (providers.Traits, error) { return providers.Traits{}, nil }

func (s *script) Generate(_ context.Context, req providers.Request) (providers.Response, error) {
	n := len(s.requests)
	s.requests = append(s.requests, req)
	return providers.Response{
		Text: s.replies[n], Stop: providers.Done, Native: json.RawMessage(fmt.Sprint(n)),
		Usage: providers.Usage{ModelCalls: 1, InputTokens: 1000, CostUSD: 0.1},
	}, nil
}

func (s *script) lastTurn() string {
	messages := s.requests[len(s.requests)-1].Messages
	return messages[len(messages)-1].Text
}

func start(finding task.Finding, replies ...string) (*Agent, *script, task.Task) {
	model, report := &script{replies: replies}, &progress.Reporter{}
	client := &ask.Client{Model: model, MaxTokens: 100_000, Report: report, Traits: providers.Traits{Window: 64_000}}
	brief := task.Brief{Tree: repo{}, Rules: repo{}, Guard: redact.New().ForTree(repo{}, redact.Folder{})}
	return New(client, prompt.Builder{Brief: brief, Report: report}, nil), model, task.Task{
		Items: []task.Item{{Finding: finding, ID: "F1", Open: true, MayDecline: true}},
		Draft: task.Draft{Set: patch.NewSet(repo{})},
	}
}

func propose(t *testing.T, a *Agent, work task.Task) task.Proposal {
	t.Helper()
	p, err := a.Propose(t.Context(), work)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

var thread = task.Finding{Origin: task.FromThread, Path: "calc.py", Line: 2, Text: "This divides by the wrong number."}

const (
	fix  = `"edits": [{"op": "replace", "path": "calc.py", "find": "/ 3", "replace": "/ 2"}]`
	read = `"lookups": [{"kind": "read", "path": "calc.py"}]`
)

func TestAClaimThatIsNotReproducedLeavesNoTest(t *testing.T) {
	claim := thread
	claim.ByApp = true
	a, model, work := start(claim,
		`{"edits": [{"op": "create", "path": "test_calc.py", "replace": "pass"}], `+read+`}`,
		`{"declined": [{"finding": "F1", "reason": "Could not reproduce: the test passes."}]}`)
	if p := propose(t, a, work); p.Draft != nil || len(p.Declined) != 1 {
		t.Errorf("got %+v", p)
	}
	if first := model.requests[0].Text(); !strings.Contains(first, "F1: a review App's claims may be wrong") {
		t.Errorf("the first prompt is\n%s", first)
	}
}

func TestTriedEditsAreSubmittedOnceWithWhatWasSaidLast(t *testing.T) {
	a, _, work := start(thread, `{"summary": "Halve", `+fix+`, `+read+`}`, `{`+strings.Replace(fix, `"find"`, `"asked": "wrong number", "find"`, 1)+`}`)
	p := propose(t, a, work)
	if d := p.Draft; d == nil || len(d.Edits) != 1 || d.Edits[0].Asked != "wrong number" || d.Message() != "Halve" || p.Edited[0] != "F1" {
		t.Errorf("got %+v", d)
	}
}

func TestARetrySaysWhatPassedAndMayBeDisputed(t *testing.T) {
	a, model, work := start(thread, `{`+fix+`}`, `{"dispute": "That test needs a network.", `+fix+`}`)
	work.Draft, work.Last = *propose(t, a, work).Draft, task.InPlace
	work.Checks.Results = []task.Result{{Check: runners.Check{Command: "pytest"}, Tally: "41 passed, 1 failed"}}
	if p := propose(t, a, work); p.Draft != nil || p.Dispute != "That test needs a network." {
		t.Errorf("got %+v", p)
	}
	if turn := model.lastTurn(); !strings.Contains(turn, "pytest: 41 passed") || !strings.Contains(turn, `"dispute"`) {
		t.Errorf("the retry is\n%s", turn)
	}
}

func TestADisputeIsAcknowledged(t *testing.T) {
	a, model, work := start(thread, `{`+fix+`}`, `{"dispute": "Flaky."}`, `{"dispute": "Flaky."}`)
	work.Draft, work.Last = *propose(t, a, work).Draft, task.InPlace
	for _, want := range []bool{false, true} {
		if propose(t, a, work); strings.Contains(model.lastTurn(), "Your dispute goes into the report") != want {
			t.Errorf("the retry is\n%s", model.lastTurn())
		}
	}
}

func TestTheSchemaIsAskedForOnceAReplyIsMalformed(t *testing.T) {
	a, model, work := start(thread, `{`+read+`}`, `nonsense`, `{`+fix+`}`)
	propose(t, a, work)
	if r := model.requests; !r[0].Described || !r[1].Described || r[2].Described || r[2].Schema == nil {
		t.Errorf("got %+v", r)
	}
}

func TestAConflictComesWithItsMergeBase(t *testing.T) {
	a, model, work := start(task.Finding{Origin: task.FromConflict, Path: "calc.py", Text: "Resolve it."}, `{`+fix+`}`)
	for _, path := range []string{"calc.py", "merged.py"} {
		a.Theirs = append(a.Theirs, patch.Change{Path: path,
			Before: patch.File{Exists: true, Content: []byte("base\n")}, After: patch.File{Exists: true, Content: []byte("theirs\n")}})
	}
	if propose(t, a, work); !strings.Contains(model.lastTurn(), "-base\n+theirs") || strings.Contains(model.lastTurn(), "merged.py") {
		t.Errorf("the first prompt is\n%s", model.lastTurn())
	}
}

func TestTurnsAreOnlyAppendedTo(t *testing.T) {
	for _, sees := range []bool{true, false} {
		a, model, work := start(thread, `{`+read+`}`, `nonsense`, `{`+fix+`}`)
		a.client.Traits.Sees, a.Images = sees, []providers.Image{{MediaType: "image/png", Data: []byte("x")}}
		p := propose(t, a, work)
		second, third := model.requests[1], model.requests[2]
		if third.System != second.System || !reflect.DeepEqual(third.Messages[:3], second.Messages) || string(third.Messages[3].Native) != "1" {
			t.Errorf("%+v did not grow from %+v", third.Messages, second.Messages)
		}
		if (len(third.Messages[0].Images) == 1) != sees || (len(p.Notes) == 1) == sees {
			t.Errorf("sees is %v, with %d images and the notes %q", sees, len(third.Messages[0].Images), p.Notes)
		}
		if n := strings.Count(third.Text(), "def half"); n != 1 {
			t.Errorf("the file was sent %d times", n)
		}
	}
}

func TestTheModelIsWarnedBeforeItsBudgetEnds(t *testing.T) {
	for name, limit := range map[string]func(*ask.Client){
		"tokens": func(c *ask.Client) { c.MaxTokens = 4000 },
		"money":  func(c *ask.Client) { c.MaxCost = 0.41 },
	} {
		search := func(query string) string {
			return `{"summary": "` + strings.Repeat("x", 1000) + `", "lookups": [{"kind": "search", "query": "` + query + `"}]}`
		}
		a, model, work := start(thread, search("a"), search("b"), `{`+fix+`, `+read+`}`)
		limit(a.client)
		if p := propose(t, a, work); p.Draft == nil || tree.Paths(p.Draft.Changes())[0] != "calc.py" || !strings.Contains(model.lastTurn(), "budget is nearly used") {
			t.Errorf("%s: got %+v after\n%s", name, p, model.lastTurn())
		}
	}
}

func TestTheModelIsWarnedBeforeItsTimeEnds(t *testing.T) {
	for spent, want := range map[time.Duration]bool{time.Hour: false, 9 * time.Hour: true} {
		a, model, work := start(thread, `{`+read+`}`, `{`+fix+`}`)
		a.started = time.Now().Add(-spent)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		_, err := a.Propose(ctx, work)
		if cancel(); err != nil || strings.Contains(model.lastTurn(), "budget is nearly used") != want {
			t.Errorf("after %s: %v\n%s", spent, err, model.lastTurn())
		}
	}
}

func TestAFailureIsSaidOnce(t *testing.T) {
	for _, output := range []string{"", "not equal\nwant 2.0\ngot 1.33"} {
		var step prompt.Step
		step.Kind, step.Message, step.Actual, step.Expected, step.Output = diag.Test, "not equal", "1.33", []string{"2.0"}, output
		got := render("findings", prompt.Data{Steps: []prompt.Step{step}})
		for _, text := range []string{"not equal", "1.33", "2.0"} {
			if strings.Count(got, text) != 1 {
				t.Errorf("want %q once in\n%s", text, got)
			}
		}
	}
}
