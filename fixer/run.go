package fixer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"poing/fixer/gate"
	"poing/fixer/patch"
	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/redact"
	"poing/providers"
	"poing/runners"
)

// run is the state of one Fix.
type run struct {
	*Service
	site  Site
	req   Request
	suite *runners.Suite
	base  *baseline

	findings  []*finding
	toReview  bool              // the diff still awaits the model
	mendable  []diag.Diagnostic // errors for which a test's line may be altered
	installed string            // the manifest edits that the dependencies were last installed for
	locks     map[string]bool   // the files that those installs wrote
	lastRun   []patch.Change    // the last edits that checks ran on

	best    *verdict // the most that has passed the gate; at first, no change
	current *verdict // what the next edits build on
	refused *verdict // the last draft that did not pass

	traits       providers.Traits
	model        string
	usage        providers.Usage
	attempts     int
	reason       string // why work was left undone
	notes        []string
	reproduction []string
}

func newRun(s *Service, site Site, req Request) *run {
	r := &run{Service: s, site: site, req: req, base: newBaseline(), locks: map[string]bool{}, findings: numberFindings(req.Findings)}
	r.toReview = req.Review && req.Diff != ""
	r.best = &verdict{draft: draft{set: patch.NewSet(editable{r})}}
	r.current = r.best
	if req.Redo != nil {
		r.usage, r.model, r.attempts = req.Redo.Usage, req.Redo.Model, req.Redo.Attempts
	}
	return r
}

// draft is a set of edits that may or may not pass.
type draft struct {
	set     patch.Set
	edits   []patch.Edit
	summary []string // the model's, one for each batch
	chores  []string // what was done without it, in lower case
}

// with returns d plus edits, all or none.
func (d draft) with(edits []patch.Edit) (draft, error) {
	set, err := d.set.Apply(edits)
	if err != nil {
		return d, err
	}
	d.set, d.edits = set, slices.Concat(d.edits, edits)
	return d, nil
}

// editable adds the run's own rules to the workspace's on what may be touched.
type editable struct{ *run }

func (e editable) Original(path string) (patch.File, error) {
	switch {
	case redact.SecretFile(path):
		return patch.File{}, fmt.Errorf("%s may hold secrets, so it is neither shown nor edited", path)
	case e.req.Destination != ToWorkTree && strings.HasPrefix(strings.ToLower(path), ".github/workflows/"):
		return patch.File{}, fmt.Errorf("%s is a workflow, which Poing may not push; leave it out", path)
	}
	for _, glob := range e.Config.ProtectedPaths {
		if doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob+"/**", path) {
			return patch.File{}, fmt.Errorf("%s is in the repository's protected_paths", path)
		}
	}
	return e.site.Workspace.Original(path)
}

// rules says what this run may do to the checks.
func (r *run) rules() gate.Rules {
	rules := gate.Rules{PushedToPR: r.req.Destination == ToPersonsPR, Errors: r.mendable}
	for _, f := range r.findings {
		rules.ForPerson = rules.ForPerson || f.fromPerson() && f.declined == ""
		if f.WriterText != "" {
			rules.Wishes = append(rules.Wishes, gate.Wish{Text: f.WriterText, Path: f.Path})
		}
	}
	return rules
}

func (r *run) redact(text string) string {
	if r.Redact == nil {
		return text
	}
	return r.Redact(text)
}

func (r *run) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

func (r *run) emit(e Event) {
	if r.Observe == nil {
		return
	}
	switch e.Phase {
	case Baseline, Installing: // they run beside the attempts
	case Asking, LookingUp:
		e.Attempt = r.attempts + 1
	default:
		e.Attempt = r.attempts
	}
	for _, text := range []*string{&e.Text, &e.Prompt, &e.Reply, &e.Diff, &e.Detail} {
		*text = r.redact(*text)
	}
	r.Observe(e)
}

// begin reports the start of a step, and returns what reports its end.
func (r *run) begin(start Event) (end func(Event)) {
	r.emit(start)
	at := time.Now()
	return func(e Event) {
		e.Phase, e.Done, e.Elapsed = start.Phase, true, time.Since(at)
		r.emit(e)
	}
}

// some lists the first few of items.
func some(items []string) string { return brief.List(items, 5) }
