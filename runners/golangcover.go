package runners

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
	"poing/runners/coverage"
	"poing/runners/report"
)

// goCoverFlags turn on Go's own coverage, which compiles the files on disk
// whatever an overlay says.
var goCoverFlags = []string{"-cover", "--cover", "-coverprofile=", "--coverprofile=", "-covermode=", "--covermode=", "-coverpkg=", "--coverpkg=", "-test.gocoverdir="}

// goProbes are copies of the scope's Go files that have probes.
type goProbes struct {
	launch        // makes every go command compile the copies
	folder string // has them and their records
	paths  []string
}

// probeGo makes the copies, or returns nil if there is nothing to probe.
func (x *execution) probeGo() *goProbes {
	if strings.Contains(x.check.Command, "-overlay") {
		return nil
	}
	p := &goProbes{launch: launch{files: map[string]string{}}, folder: x.folder}
	overlay := map[string]string{}
	for i, file := range x.covered(".go") {
		source, name := x.repo.read("", file), "probed"+strconv.Itoa(i)+".go"
		if strings.HasSuffix(file, "_test.go") || !goBuilds(x.repo, x.check.step, file) {
			continue
		}
		// A file that does not parse is for the compiler to report.
		if probed, err := x.profile.ProbeGo(file, source, i, x.scratch(hitsFile)); err == nil {
			p.files[name], overlay[x.root(file)], p.paths = probed, x.scratch(name), append(p.paths, file)
		}
	}
	if len(overlay) == 0 {
		return nil
	}
	text, _ := json.Marshal(struct{ Replace map[string]string }{overlay}) // strings cannot fail
	p.files["overlay"] = string(text)
	// As a variable it also holds for a program that a test builds.
	p.setup = []string{`export GOFLAGS="$(go env GOFLAGS 2>/dev/null) "` + quote(quote("-overlay="+x.scratch("overlay")))}
	return p
}

// anew returns the launch for a further run, which starts with no records.
func (p *goProbes) anew(x *execution) launch {
	return launch{setup: append([]string{": >" + quote(path.Join(x.session.Scratch().Path, p.folder, hitsFile))}, p.setup...)}
}

// coverGoTests runs go test and measures the coverage that the scope asks for.
func coverGoTests(x *execution, args []string) error {
	uncovered, probed := without(args, goCoverFlags...), x
	if !x.check.step.chained { // nobody would read the profile, and all would be compiled again for it
		args = uncovered
	}
	if len(x.covered(".go")) > 0 && len(uncovered) < len(args) {
		// A later step may read the project's own profile, so ours takes a run of its own.
		if err := x.goTests(args, launch{}); err != nil {
			return err
		}
		probed = x.again()
	}
	probes := probed.probeGo()
	if probes == nil && probed != x {
		return nil
	} else if probes == nil {
		return x.goTests(args, launch{})
	}
	if err := probed.goTests(uncovered, probes.launch); err != nil {
		return err
	}
	broken := probed.brokeBuild(probes)
	if broken || probed.endedEarly() != "" || strings.Contains(probed.log.String(), "% of statements") {
		for _, file := range probes.paths {
			x.profile.Unmeasured(file)
		}
	}
	if doubted := probed.creditGo(probes, nil); x.profile.Doubtful() && !x.timedOut() && !hasFlag(args, "-skip", "-args") {
		if err := probed.settleGo(probes, uncovered, doubted); err != nil {
			return err
		}
	}
	if probed == x && !x.timedOut() && (broken || x.failedForProbes()) {
		x.reset()
		return x.goTests(args, launch{})
	}
	return nil
}

// brokeBuild reports whether a probed file is among what did not compile. Its
// errors then have the wrong place, or are the probes' own.
func (x *execution) brokeBuild(probes *goProbes) bool {
	return strings.Contains(x.log.String(), probes.folder+"/probed") || slices.ContainsFunc(x.report.Diagnostics, func(d diag.Diagnostic) bool {
		return d.Kind != diag.Test && slices.Contains(probes.paths, d.Path)
	})
}

// goIntrospects matches a test that could notice probes: they change what is inlined and imported.
var goIntrospects = lazy.Regexp(`AllocsPerRun|AllocsPerOp|CoverMode|go/packages"|"list",`)

func (x *execution) failedForProbes() bool {
	return slices.ContainsFunc(x.report.Cases, func(c report.Case) bool {
		return c.Outcome == report.Failed && goIntrospects().MatchString(x.repo.read("", c.File))
	})
}

// goPackageOf is the folder of a test. One that no file declares has that as its file.
func goPackageOf(test Test) string {
	if path.Ext(test.File) == ".go" {
		return parent(test.File)
	}
	return join(test.File)
}

// creditGo adds the run's records to the profile. A probe tells only of the
// first test that hit it, so unless that one passed, it is in doubt. creditGo
// returns the folders of the packages with such hits, or nil for any package.
// A test that failed in an earlier run is not named, though the rest of it passed.
func (x *execution) creditGo(probes *goProbes, earlier []Test) []string {
	whole, packages := x.outcomes(), map[string]*outcomes{}
	for _, test := range whole.tests {
		dir := x.root(goPackageOf(test))
		if packages[dir] == nil {
			packages[dir] = &outcomes{failed: x.endedEarly() != ""}
		}
		packages[dir].note("", test)
	}
	doubted, anywhere := map[string]bool{}, false
	x.readHits(probes.folder, func(r coverage.Record) {
		run := packages[r.File]
		if r.File == "" {
			run = whole
		} else if run == nil {
			return // it ran no test
		}
		test, credit := run.tests[[2]string{"", r.Name}], run.credit()
		switch {
		case test.Status == Passed || r.Phase == coverage.Loading && r.File != "" && run.passed:
			credit = coverage.Passed
		case test.Status == Skipped:
			credit = min(credit, coverage.Unknown)
		}
		if slices.ContainsFunc(earlier, func(t Test) bool { return t.ID == test.ID && t.Status == Failed }) {
			test.ID = ""
		}
		if x.hit(r.Hits, credit, test.ID); credit == coverage.Unknown {
			doubted[r.File], anywhere = true, anywhere || r.File == ""
		}
	})
	if anywhere {
		return nil
	}
	return slices.Sorted(maps.Keys(doubted))
}

// settleGo runs packages again without the tests that failed or were skipped.
func (x *execution) settleGo(probes *goProbes, args, packages []string) error {
	tests, _ := x.tests()
	var skipped []string
	for _, test := range tests {
		below := func(other Test) bool { return other.Status == Failed && strings.HasPrefix(other.Name, test.Name+"/") }
		if test.Status != Passed && (packages == nil || slices.Contains(packages, x.root(goPackageOf(test)))) && !slices.ContainsFunc(tests, below) {
			skipped = append(skipped, goTestPattern(test.Name))
		}
	}
	if len(skipped) == 0 || len(skipped) > 2*maxNarrowed {
		return nil
	}
	if packages != nil {
		args = append(slices.DeleteFunc(slices.Clone(args), x.isGoPackage), quoteAll(packages)...)
	}
	again := x.again()
	again.scope = Scope{Timeout: x.scope.Timeout, Fresh: true}
	err := again.goTests(append([]string{"-skip", quote(strings.Join(skipped, "|"))}, args...), probes.anew(x))
	if err == nil && len(again.report.Diagnostics) == 0 && again.endedEarly() == "" && (again.exit.Status == 0 || len(again.report.Cases) > 0) {
		x.profile.DropDoubts()
		again.creditGo(probes, tests)
	}
	return err
}

// goTestPattern matches one test or subtest.
func goTestPattern(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}

// maxNeighbours is how many tests of a package are run, each in a process of its own, to find a fault.
const maxNeighbours = 100

// locateGo runs the failing tests and others of their packages one by one.
func locateGo(x *execution, args []string) error {
	args = without(args, slices.Concat(goCoverFlags, []string{"-run=", "-count=", "-race", "-json", "-shuffle="})...)
	args = slices.DeleteFunc(args, x.isGoPackage)
	x.narrowed = true
	probes := x.probeGo()
	if probes == nil {
		return nil
	}
	packages := map[string]bool{}
	for _, test := range x.scope.Tests {
		packages[goPackageOf(test)] = true
	}
	for _, dir := range slices.Sorted(maps.Keys(packages)) {
		args, all := append(slices.Clip(args), quote(x.root(dir))), x.again()
		all.scope.Tests = nil
		if err := all.goTests(args, launch{}); err != nil {
			return err
		}
		tests, _ := all.tests()
		chosen := x.goNeighbours(tests)
		l, list := probes.anew(x), ""
		for name := range chosen {
			list += name + " " + goTestPattern(name) + "\n"
		}
		l.files = maps.Clone(probes.files)
		l.files["tests"], l.files["each"] = list, hook("each.sh")
		l.args = slices.Concat([]string{"-vet=off", "-exec", quote("sh " + quote(x.scratch("each")))}, args)
		l.parser = report.Log(x.log)
		if err := x.exec(l); err != nil {
			return err
		}
		x.readHits(probes.folder, func(r coverage.Record) {
			if test, known := chosen[r.Name]; known && r.Phase != coverage.Loading {
				x.hit(r.Hits, x.creditOf(test), test.ID)
			}
		})
	}
	return nil
}

// goNeighbours picks, by name, tests that have no subtests: the failing ones
// that were asked about, and the passing ones that ran nearest to them.
func (x *execution) goNeighbours(tests []Test) map[string]Test {
	parents := map[string]bool{}
	for _, test := range tests {
		parents[path.Dir(test.Name)] = true
	}
	var failing []int
	for i, test := range tests {
		if x.creditOf(test) == coverage.Failed && (!parents[test.Name] || !slices.ContainsFunc(x.scope.Tests, func(t Test) bool { return strings.HasPrefix(t.Name, test.Name+"/") })) {
			failing = append(failing, i)
		}
	}
	chosen := map[string]Test{}
	for distance := 0; distance < len(tests); distance++ {
		for _, at := range failing {
			for _, i := range []int{at - distance, at + distance} {
				if i >= 0 && i < len(tests) && len(chosen) < maxNeighbours && (distance == 0 || tests[i].Status == Passed && !parents[tests[i].Name]) {
					chosen[tests[i].Name] = tests[i]
				}
			}
		}
	}
	return chosen
}
