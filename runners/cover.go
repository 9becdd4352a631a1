package runners

import (
	"context"
	"io"
	"path"
	"slices"

	"poing/internal/lang"
	"poing/runners/coverage"
	"poing/runners/sandbox"
)

// hitsFile is where probes write their records.
const hitsFile = "hits"

// maxSuspected is the most source files that Suspects gives probes.
const maxSuspected = 5000

// Suspects runs some failing tests and their neighbours with coverage of the
// project's source. It scores the lines that the failing ones ran, by path and
// line: near 1 where all of them and few passing tests did, near 0 where every
// test did. It returns nothing for a tool that has no coverage or cannot narrow.
func (s *Suite) Suspects(ctx context.Context, session sandbox.Session, tree Tree, c Check, failing []Test) (map[string]map[int]float64, error) {
	x, err := s.prepare(ctx, session, tree, c, Scope{Tests: failing, OrNothing: true})
	if err != nil || len(failing) == 0 || x.check.step.tool == nil || x.check.step.tool.locate == nil {
		return nil, err
	}
	exts := s.languagesOf(x.check)
	for _, file := range x.repo.files {
		if hasExt(file, exts) && !foreign(file) && !lang.NamedAsTest(file) && !lang.SupportsTests(file) && !slices.ContainsFunc(failing, func(t Test) bool { return t.File == file }) &&
			len(x.scope.Cover) < maxSuspected && slices.Contains(s.Covering([]string{file}), c) {
			x.scope.Cover = append(x.scope.Cover, file)
		}
	}
	x.profile, x.locating = coverage.New(x.scope.Cover), true
	if err := x.check.step.tool.locate(x, x.check.args()); err != nil {
		return nil, err
	}
	return x.profile.Suspects(), nil
}

// covered lists the files of a language whose coverage the scope asks for.
func (x *execution) covered(exts ...string) []string {
	files := slices.DeleteFunc(slices.Clone(x.scope.Cover), func(file string) bool { return !hasExt(file, exts) || !x.repo.has(file) })
	slices.Sort(files)
	return slices.Compact(files)
}

// readHits hands credit the records that were written in a scratch folder.
func (x *execution) readHits(folder string, credit func(coverage.Record)) {
	read(x.session.Scratch().FS, path.Join(folder, hitsFile), func(file io.Reader) { x.profile.Read(file, credit) })
}

// again returns an execution for a further run of the check, which adds to the
// same profile and whose results are not the check's.
func (x *execution) again() *execution {
	next := *x
	next.reset()
	return &next
}

// outcomes is how the tests of a run ended, as far as coverage depends on it.
type outcomes struct {
	tests  map[[2]string]Test // by file and name; of several, one that did not pass
	passed bool               // some test did
	failed bool               // some test did, or something else went wrong
}

// note adds a test that probes know by file and name.
func (o *outcomes) note(file string, test Test) {
	if o.tests == nil {
		o.tests = map[[2]string]Test{}
	}
	if key := [2]string{file, test.Name}; o.tests[key].ID == "" || test.Status != Passed {
		o.tests[key] = test
	}
	o.passed, o.failed = o.passed || test.Status == Passed, o.failed || test.Status == Failed
}

func (x *execution) outcomes() *outcomes {
	o := &outcomes{failed: len(x.report.Diagnostics) > 0 || x.endedEarly() != ""}
	tests, _ := x.tests()
	for _, test := range tests {
		o.note(test.File, test)
	}
	return o
}

// credit is for code that ran in the run, in no known test.
func (o *outcomes) credit() coverage.Credit {
	switch {
	case !o.passed:
		return coverage.None
	case o.failed:
		return coverage.Unknown
	}
	return coverage.Passed
}

// creditOf is for code that ran in a test. In a search for a fault, only the
// failures that were asked about count.
func (x *execution) creditOf(test Test) coverage.Credit {
	switch {
	case test.Status == Passed:
		return coverage.Passed
	case test.Status == Failed && slices.ContainsFunc(x.scope.Tests, func(asked Test) bool { return asked.ID == test.ID }):
		return coverage.Failed
	}
	return coverage.None
}

func (x *execution) hit(hits map[string][]int, credit coverage.Credit, test string) {
	for file, probes := range hits {
		x.profile.Hit(file, probes, credit, test)
	}
}
