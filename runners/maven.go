package runners

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

type maven struct{}

const installMaven = "install a JDK and Maven"

var mavenTools = []*tool{
	{command: "mvn", flag: "test", kind: Tests, install: installMaven, run: runMaven},
	{command: "mvn", flag: "verify", kind: Tests, install: installMaven, run: runMaven},
	{command: "mvnw", flag: "test", kind: Tests, install: installMaven, run: runMaven},
	{command: "mvnw", flag: "verify", kind: Tests, install: installMaven, run: runMaven},
}

func (maven) tools() []*tool       { return mavenTools }
func (maven) extensions() []string { return extensionsOf("java", "kotlin") }

func (maven) formatter(r *repo, file string) *formatter {
	if pom := r.findAbove(parent(file), "pom.xml spotless-maven-plugin"); pom != "" {
		return &formatter{dir: parent(pom), rewrite: r.mavenProgram(parent(pom)) + " -B -q spotless:apply"}
	}
	return nil
}

// mavenProgram is the repository's own wrapper, if it has one.
func (r *repo) mavenProgram(dir string) string {
	if r.has(path.Join(dir, "mvnw")) {
		return "./mvnw"
	}
	return "mvn"
}

func (maven) projects(r *repo) []*project {
	var projects []*project
	for _, dir := range r.folders("pom.xml") {
		if dir != "" && r.findAbove(parent(dir), "pom.xml <module>") != "" || inFolder(dir, testFolders) {
			continue // the build above it has it as a module
		}
		p := &project{dir: dir, apart: true}
		if projects = append(projects, p); !inFolder(dir, sampleFolders) {
			p.steps = r.steps(dir, r.mavenProgram(dir)+" test", path.Join(dir, "pom.xml"), Tests)
		}
	}
	return projects
}

func runMaven(x *execution, args []string) error {
	// With failures ignored, the modules that depend on a failing one still run.
	args = append(without(args, "-ff", "--fail-fast"), "-B", "--no-transfer-progress", "--fail-at-end", "-Dmaven.test.failure.ignore=true", "-DtrimStackTrace=false",
		"-Dsurefire.skipAfterFailureCount=0")
	if x.scope.Fresh {
		args = append(args, "-Dmaven.build.cache.enabled=false")
	}
	if classes := x.javaClasses(); len(classes) > 0 && len(classes) <= maxNarrowed && !hasFlag(args, "-Dtest") {
		x.narrowed = true
		args = append(args, quote("-Dtest="+strings.Join(classes, ",")), "-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false")
	}
	before := x.surefireReports() // reports of earlier runs stay in target
	log := x.report.Surefire(x.text(false))
	err := x.exec(launch{args: args, parser: log, collect: func() {
		x.readReports(before, x.surefireReports())
		log.Reconcile()
	}})
	if x.exit.TimedOut {
		x.report.SurefireHang(x.log.String())
	} else if strings.Contains(x.log.String(), "The forked VM terminated without properly saying goodbye") {
		x.report.EndEarly("the JVM that ran the tests crashed, or System.exit was called")
	}
	return err
}

// surefireReports finds the JUnit files in each module's target folder, wherever its pom.xml puts them.
func (x *execution) surefireReports() map[string]time.Time {
	root, files := x.session.Root().FS, map[string]time.Time{}
	for _, dir := range x.repo.folders("pom.xml") {
		if !inside(dir, x.check.Dir) {
			continue
		}
		target := path.Join(dir, "target")
		_ = fs.WalkDir(root, target, func(name string, entry fs.DirEntry, err error) error {
			switch base := path.Base(name); {
			case err != nil || name == target:
			case entry.IsDir() && slices.Contains([]string{"classes", "test-classes", "target"}, base):
				return fs.SkipDir // copied resources, and builds that a test started
			case strings.HasPrefix(base, "TEST-") && path.Ext(base) == ".xml":
				noteWritten(root, name, files)
			}
			return nil //nolint:nilerr // a module that was not built has no reports
		})
	}
	return files
}

// javaClasses returns patterns for the test classes that the scope asks for.
func (x *execution) javaClasses() []string {
	if !x.nearSource(maven{}.extensions()) {
		return nil
	}
	var classes []string
	for _, test := range x.scope.Tests {
		if test.File == "" {
			return nil
		}
		classes = append(classes, moduleName(test.File)+"*")
	}
	for _, file := range x.repo.under(x.check.Dir) {
		if len(x.scope.Near) > 0 && strings.Contains(file, "src/test/") && hasExt(file, maven{}.extensions()) {
			source := x.repo.read("", file)
			if slices.ContainsFunc(x.scope.Near, func(near string) bool { return strings.Contains(source, moduleName(near)) }) {
				classes = append(classes, moduleName(file)+"*")
			}
		}
	}
	slices.Sort(classes)
	return slices.Compact(classes)
}
