package verify

import (
	"context"
	"slices"
	"strings"
	"sync"

	"poing/fixer/gate"
	"poing/fixer/progress"
	"poing/internal/diag"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/report"
)

// inquiry stands in for the baseline of a long suite. A test that passes with a
// change needs none, so the untouched tree is asked only about the others: those
// that fail, are skipped or are missing, and those in files that were edited.
// It is safe for concurrent use.
type inquiry struct {
	views *views
	check runners.Check
	// roster tells which tests to expect. A suite that is never run whole has none in it.
	roster *roster

	mu    sync.Mutex
	seen  runners.Result  // all that has run on the untouched tree
	files map[string]bool // of which every test was asked about
	tests map[string]bool
}

func newInquiry(v *views, check runners.Check, r *roster) *inquiry {
	return &inquiry{views: v, check: check, roster: r, files: map[string]bool{}, tests: map[string]bool{}}
}

// unforeseen lists the files whose tests the roster cannot vouch for: those that
// changes edit, and those that are not as they were when it was made.
func (q *inquiry) unforeseen(changes []tree.Change) (files []string, of int) {
	if q.views.onlyReads(q.check) {
		return nil, 0
	}
	sums := q.views.sums(nil, q.check, q.roster.Tests)
	for file, sum := range sums {
		if !q.roster.Cut && sum != q.roster.Sums[file] || slices.Contains(tree.Paths(changes), file) {
			files = append(files, file)
		}
	}
	return distinct(files), len(sums)
}

// foresee asks what can be told before changes have been run.
func (q *inquiry) foresee(ctx context.Context, changes []tree.Change) error {
	files, _ := q.unforeseen(changes)
	return q.ask(ctx, files, q.existing(unpassed(q.roster.Tests)))
}

// ask runs some files and tests on the untouched tree, less those that it has run.
func (q *inquiry) ask(ctx context.Context, files []string, tests []runners.Test) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	scope := runners.Scope{
		Files: slices.DeleteFunc(slices.Clone(files), func(file string) bool { return q.files[file] }),
		Tests: slices.DeleteFunc(slices.Clone(tests), func(t runners.Test) bool { return q.files[t.File] || q.tests[t.ID] }),
	}
	if len(scope.Files)+len(scope.Tests) == 0 || q.seen.Status != "" && !q.seen.Narrowed {
		return nil
	}
	scope.OrNothing = q.roster.Cut
	result, err := q.views.runOne(ctx, progress.Baseline, nil, order{q.check, scope})
	if err != nil {
		return err
	}
	if result.Narrowed = result.Narrowed || scope.OrNothing; result.Narrowed {
		result = runners.Join(q.seen, result)
	}
	q.seen = result
	for _, file := range scope.Files {
		q.files[file] = true
	}
	for _, test := range scope.Tests {
		q.tests[test.ID] = true
	}
	return nil
}

// asked returns all that has run on the untouched tree.
func (q *inquiry) asked() runners.Result {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.seen
}

// part returns all that has run on the untouched tree, or nil if that is the whole suite.
func (q *inquiry) part() *runners.Result {
	if seen := q.asked(); seen.Status == "" || seen.Narrowed {
		return &seen
	}
	return nil
}

// before returns what to compare after with, which is a run of scope on changes.
func (q *inquiry) before(ctx context.Context, changes []tree.Change, scope runners.Scope, after runners.Result) (runners.Result, error) {
	if q.part() == nil {
		return q.asked(), nil
	}
	if q.views.onlyReads(q.check) && after.Status == runners.Passed {
		return runners.Result{Check: q.check, Status: runners.Passed}, nil
	}
	if q.check.Kind == runners.Tests && after.EndedEarly == "" && after.Status != runners.NotRun {
		if err := q.ask(ctx, q.doubtfulFiles(changes, scope, after), q.doubtfulTests(after)); err != nil {
			return runners.Result{}, err
		}
		before := q.assume(scope, after)
		if sound, err := q.holds(ctx, changes, before, after); sound || err != nil {
			return before, err
		}
	}
	// The same tests in the same company settle what single ones could not.
	scope.Files, scope.Cover, scope.OrNothing = existingFiles(q.views.tree(nil), scope.Files), nil, q.roster.Cut
	company, err := q.views.runOne(ctx, progress.Baseline, nil, order{q.check, scope})
	q.mu.Lock()
	if q.roster.Cut {
		company.Narrowed = true
		q.seen = runners.Join(withoutLimit(company), q.seen)
	} else {
		q.seen = company
	}
	q.mu.Unlock()
	if !q.roster.Cut || after.EndedEarly != "" {
		return company, err
	}
	return q.assume(scope, after), err
}

// doubtfulFiles lists the files to ask about whole. If something failed that is
// no test, they include those that gave no result, since they may not have loaded.
func (q *inquiry) doubtfulFiles(changes []tree.Change, scope runners.Scope, after runners.Result) []string {
	files, _ := q.unforeseen(changes)
	if after.Narrowed {
		files = slices.DeleteFunc(files, func(file string) bool { return !slices.Contains(scope.Files, file) })
	}
	if failures := besideTests(after); len(failures) > 0 {
		ran := filesOf(after.Tests)
		for _, file := range distinct(scope.Files, filesOf(q.roster.Tests)) {
			if !slices.Contains(ran, file) || slices.ContainsFunc(failures, func(d diag.Diagnostic) bool { return d.Path == file }) {
				files = append(files, file)
			}
		}
	}
	return existingFiles(q.views.tree(nil), files)
}

// doubtfulTests lists the tests that did not pass, and those that only one of the run and the roster has.
func (q *inquiry) doubtfulTests(after runners.Result) []runners.Test {
	if q.roster.Cut { // the skipped ones are asked about once, after the last batch
		return q.existing(gate.FailedTests(after))
	}
	expected := runners.Result{Tests: q.roster.Tests}
	return q.existing(slices.Concat(unpassed(after.Tests), gate.With("", expected, after.Tests), gate.With("", after, expected.Tests)))
}

// assume adds to what was seen of scope's tests the others that after has, as they are there.
func (q *inquiry) assume(scope runners.Scope, after runners.Result) runners.Result {
	q.mu.Lock()
	defer q.mu.Unlock()
	before, is := q.seen, gate.Statuses(after)
	if before.Status != "" && !before.Narrowed {
		return before
	}
	if after.Narrowed {
		before.EndedEarly = "" // of other batches
		before = only(before, func(t runners.Test) bool {
			return is[t.ID] != "" || scope.StopAfter == 0 && slices.Contains(scope.Files, t.File)
		})
	}
	old := q.existing(after.Tests)
	assumed := runners.Result{Check: q.check, Status: runners.Passed, Tests: slices.DeleteFunc(old, func(t runners.Test) bool {
		return q.files[t.File] || q.tests[t.ID] || t.Status == runners.Failed
	})}
	before = runners.Join(before, assumed)
	before.Narrowed, before.Duration = after.Narrowed, after.Duration
	return before
}

// holds reports whether tests that ran by themselves can speak for a run in company.
func (q *inquiry) holds(ctx context.Context, changes []tree.Change, before, after runners.Result) (bool, error) {
	if before.EndedEarly != "" || before.Status == runners.NotRun {
		return false, nil
	}
	diff, known := gate.Compare(before, after), gate.Statuses(runners.Result{Tests: q.roster.Tests})
	// A test that cannot run alone fails there for another reason.
	otherwise := func(d diag.Diagnostic) bool {
		if status, listed := known[d.Test]; listed {
			return status != runners.Failed
		}
		return !slices.ContainsFunc(before.Diagnostics, func(old diag.Diagnostic) bool { return old.Key() == d.Key() && old.Message == d.Message })
	}
	if slices.ContainsFunc(diff.Old, otherwise) || slices.ContainsFunc(diff.New, func(d diag.Diagnostic) bool { return d.Test == "" && d.Kind != diag.Compile }) {
		return false, nil
	}
	worse := gate.With(runners.Passed, before, unpassed(after.Tests))
	if len(worse) == 0 || hangs(after) {
		return true, nil
	}
	// One that fails only in company may do so on the untouched tree too.
	worse = worse[:min(len(worse), maxCandidates)]
	alone, err := q.views.runOne(ctx, progress.Verifying, changes, order{q.check, runners.Scope{Tests: worse, OrNothing: true}})
	return len(alone.Tests) > 0 && len(gate.With(runners.Passed, alone, worse)) == 0, err
}

func (q *inquiry) existing(tests []runners.Test) []runners.Test {
	return existing(q.views.tree(nil), tests)
}

// existing leaves out the tests whose files a tree lacks.
func existing(t tree.Tree, tests []runners.Test) []runners.Test {
	files, _ := t.Files()
	return slices.DeleteFunc(slices.Clone(tests), func(t runners.Test) bool { return t.File != "" && !holdsPath(files, t.File) })
}

func existingFiles(t tree.Tree, paths []string) []string {
	files, _ := t.Files()
	return slices.DeleteFunc(distinct(paths), func(path string) bool { return !holdsPath(files, path) })
}

// holdsPath reports whether a path is among sorted files, or is a folder of them, as a Go test's may be.
func holdsPath(files []string, path string) bool {
	_, isFile := slices.BinarySearch(files, path)
	at, _ := slices.BinarySearch(files, path+"/")
	return isFile || path == "." || at < len(files) && strings.HasPrefix(files[at], path+"/")
}

func unpassed(tests []runners.Test) []runners.Test {
	return slices.DeleteFunc(slices.Clone(tests), func(t runners.Test) bool { return t.Status == runners.Passed })
}

// hangs reports whether a test of a run was seen not to end.
func hangs(r runners.Result) bool {
	return slices.ContainsFunc(r.Diagnostics, func(d diag.Diagnostic) bool { return d.Rule == report.RuleUnfinished })
}

// besideTests returns a run's failures that belong to no test.
func besideTests(r runners.Result) []diag.Diagnostic {
	return slices.DeleteFunc(slices.Clone(gate.Failures(r)), func(d diag.Diagnostic) bool { return d.Test != "" })
}

// only cuts a run down to some of its tests.
func only(r runners.Result, keep func(runners.Test) bool) runners.Result {
	r.Tests = slices.DeleteFunc(slices.Clone(r.Tests), func(t runners.Test) bool { return !keep(t) })
	is := gate.Statuses(r)
	r.Diagnostics = slices.DeleteFunc(slices.Clone(r.Diagnostics), func(d diag.Diagnostic) bool { return d.Test != "" && is[d.Test] == "" })
	if r.Status == runners.Failed && len(r.Diagnostics) == 0 {
		r.Status = runners.Passed
	}
	return r
}
