package fixer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"poing/fixer/evidence"
	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/fixer/progress"
	"poing/fixer/task"
	"poing/fixer/verify"
)

// blank is a tree in which any file can be made.
type blank struct{}

func (blank) Original(string) (patch.File, error) { return patch.File{}, nil }

// fakeModel creates the files of each turn, which are written as "F1 a.py, F2 b.py".
type fakeModel struct {
	turns []string
	fates []task.Fate
}

func (m *fakeModel) Capacity() task.Capacity { return task.Capacity{Findings: 9, Tokens: 999} }

func (m *fakeModel) Propose(_ context.Context, t task.Task) (task.Proposal, error) {
	if m.fates = append(m.fates, t.Last); len(m.fates) > len(m.turns) {
		return task.Proposal{}, &task.StuckError{Reason: "out of ideas"}
	}
	var edits []patch.Edit
	for edit := range strings.SplitSeq(m.turns[len(m.fates)-1], ", ") {
		id, path, _ := strings.Cut(edit, " ")
		edits = append(edits, patch.Edit{Op: patch.Create, Path: path, Replace: "x", Findings: []string{id}})
	}
	d, err := t.Draft.With(edits)
	return task.Proposal{Draft: &d, Shown: task.IDs(t.Items)}, err
}

// fakeVerifier goes by the files' names: each says what the checks make of it.
type fakeVerifier struct{}

func (fakeVerifier) Baseline(context.Context) (*verify.Report, error) { return &verify.Report{}, nil }

func (fakeVerifier) Verify(_ context.Context, c verify.Candidate) (*verify.Report, error) {
	r := &verify.Report{Set: c.Set, Changes: c.Set.Changes(), Ran: true}
	for _, change := range r.Changes {
		span := evidence.Span{Path: change.Path, Evidence: evidence.Exercised}
		switch change.Path {
		case "refused":
			r.Ran, r.Refusals = false, []string{"No."}
		case "doubtful":
			r.Caveats = append(r.Caveats, gate.Caveat{Text: "Hm.", Paths: []string{change.Path}})
		case "unrun":
			span.Evidence, span.Why = evidence.Unexercised, "nothing runs it"
		}
		r.Spans = append(r.Spans, span)
	}
	return r, nil
}

func (fakeVerifier) Prove(_ context.Context, r *verify.Report, parts [][]int) (verify.Proof, error) {
	proof := verify.Proof{Spans: r.Spans, Parts: make([][]string, len(parts))}
	for i, part := range parts {
		if slices.ContainsFunc(part, func(at int) bool { return r.Spans[at].Path == "proven" }) {
			proof.Parts[i] = []string{"test_it"}
		}
	}
	return proof, nil
}

func TestTheLoop(t *testing.T) {
	for name, c := range map[string]struct {
		threads, turns []string
		want           string
	}{
		"one attempt":                {[]string{"a"}, []string{"F1 a"}, "fixed ready: settled; told [0]"},
		"a refusal is taken back":    {[]string{"a"}, []string{"F1 refused", "F1 a"}, "fixed ready: settled; told [0 3]"},
		"what passed is kept":        {[]string{"a", "b"}, []string{"F1 a", "F2 refused"}, "partial: settled failed; told [0 1]"},
		"a model that is stuck":      {[]string{"a"}, nil, "failed: failed; told [0]"},
		"a caveat taints only one":   {[]string{"a", "doubtful"}, []string{"F1 a, F2 doubtful"}, "fixed: settled fixed; told [0]"},
		"so does code that none ran": {[]string{"a", "unrun"}, []string{"F1 a, F2 unrun"}, "fixed: settled fixed; told [0]"},
		"nothing ran at all":         {[]string{"unrun"}, []string{"F1 unrun"}, "untested: fixed; told [0]"},
		"an edit of another file":    {[]string{"a"}, []string{"F1 b"}, "fixed: fixed; told [0]"},
		"unless it is proven":        {[]string{"a"}, []string{"F1 proven"}, "fixed ready: settled; told [0]"},
	} {
		var req Request
		for _, path := range c.threads {
			req.Findings = append(req.Findings, Finding{Origin: FromThread, Path: path})
		}
		model, l := &fakeModel{turns: c.turns}, newLoop(req, blank{}, 1, &progress.Reporter{})
		l.verifier, l.converse = fakeVerifier{}, func(context.Context) (conversation, error) { return model, nil }
		result, err := l.finish(t.Context(), t.Context(), l.run(t.Context()))
		got := string(result.Status) + map[bool]string{true: " ready:", false: ":"}[result.Ready]
		for _, o := range result.Findings {
			got += " " + map[bool]string{true: "settled", false: string(o.Outcome)}[o.Settled]
		}
		if got += fmt.Sprint("; told ", model.fates); err != nil || got != c.want {
			t.Errorf("%s: %q, %v; want %q", name, got, err, c.want)
		}
	}
}
