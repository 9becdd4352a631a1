package fixer

import (
	"context"
	"fmt"
	"slices"

	"poing/fixer/evidence"
	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/fixer/verify"
	"poing/internal/brief"
	"poing/internal/lang"
	"poing/internal/tree"
)

// maxBroken bounds the failures that a verification lists one by one.
const maxBroken = 20

// Verification is the gate's report on a change that somebody else made.
type Verification struct {
	OK       bool            `json:"ok"`
	Refusals []string        `json:"refusals"`
	Caveats  []string        `json:"caveats"`
	Notes    []string        `json:"notes,omitempty"`
	Checks   []CheckReport   `json:"checks"`
	Changes  []evidence.Span `json:"changes"`
	// Proof names the tests and checks that fail without the change and pass with it.
	Proof []string `json:"proof,omitempty"`
	// Ready is OK with no caveat, and with no code that nothing runs or reaches.
	Ready bool `json:"ready"`
}

// Verify puts work through the gate. held leads from the same base to the
// site's tree, and is work itself if the tree holds just that. It asks no
// model. An error means that the checks could not be run.
func (s *Service) Verify(ctx context.Context, site Site, held, work []tree.Change) (*Verification, error) {
	v := &Verification{OK: true, Ready: true, Refusals: []string{}, Caveats: []string{}, Checks: []CheckReport{}, Changes: []evidence.Span{}}
	if len(work) == 0 {
		return v, nil
	}
	events := &progress.Reporter{Observe: s.Observe, Redactor: s.guard(site).String}
	options := s.options(site, events)
	options.From, options.Likely, options.Known, options.TreeID = tree.Reverse(held), tree.Paths(work), nil, ""
	options.HasRequest = true
	checks, err := verify.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	defer checks.Close()
	report, err := checks.Audit(ctx, work)
	if err != nil {
		return nil, err
	}
	parts := make([][]int, len(report.Spans))
	for i := range parts {
		parts[i] = []int{i}
	}
	proof, err := checks.Prove(ctx, report, parts)
	if err != nil {
		return nil, err
	}
	v.Refusals = append(append(v.Refusals, report.Refusals...), broken(report)...)
	v.Caveats, v.Notes, v.Checks, v.Proof = texts(report.Caveats), slices.Concat(report.Notes, proof.Notes), checkReports(report.Runs), proof.Whole
	if len(report.Old) > 0 {
		v.Notes = append(v.Notes, "Failing before, too: "+brief.List(slices.Compact(gate.Names(report.Old)), 10)+".")
	}
	v.OK = report.Passed()
	v.Ready = v.OK && len(v.Caveats) == 0
	for i, span := range proof.Spans {
		// A test that fails without the lines says nothing of a branch among them that none takes.
		if tests := proof.Parts[i]; len(tests) > 0 && span.Evidence != evidence.Unexercised {
			span.Evidence, span.Tests, span.Why, span.Reached = evidence.Proven, tests, "", false
		}
		if redactAll(events.Redact, nil, span.Tests); !span.Test {
			v.Changes, v.Ready = append(v.Changes, span), v.Ready && report.Vouches(span)
		}
	}
	redactAll(events.Redact, v.Checks, v.Refusals, v.Caveats, v.Notes, v.Proof)
	return v, nil
}

// NoteLeftOut adds a caveat for the changed paths that were not in the work that was verified.
func (v *Verification) NoteLeftOut(left []string) {
	if len(left) > 0 {
		v.Doubt("Not verified: " + brief.List(left, 5) +
			". Poing cannot take a change to a link, a submodule or a large file back, so what it breaks looks as if it had failed before.")
	}
}

// Doubt adds a caveat.
func (v *Verification) Doubt(caveat string) { v.Ready, v.Caveats = false, append(v.Caveats, caveat) }

// RequireExercised also refuses the code that no passing test runs, or that no check even reaches.
func (v *Verification) RequireExercised() {
	for _, span := range v.Changes {
		if !span.Vouched() && lang.Of(span.Path) != nil {
			v.OK, v.Refusals = false, append(v.Refusals, sentence(span.Why))
		}
	}
}

// broken names each failure that the change brought.
func broken(report *verify.Report) (sentences []string) {
	for _, d := range report.New[:min(len(report.New), maxBroken)] {
		place := ""
		if d.Path != "" && d.Test == "" {
			place = fmt.Sprintf("%s:%d: ", d.Path, d.Span.Start.Line)
		}
		sentences = append(sentences, fmt.Sprintf("The change breaks %s: %s%s", d.Check, place, gate.Describe(d)))
	}
	if more := len(report.New) - maxBroken; more > 0 {
		sentences = append(sentences, fmt.Sprintf("It brings %d more failures.", more))
	}
	return sentences
}
