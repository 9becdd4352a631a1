package runners

import (
	"path"
	"slices"
	"strings"

	"poing/internal/lazy"
)

type gradle struct{}

var gradleTools = func() (tools []*tool) {
	for _, program := range []string{"gradle", "gradlew"} {
		for _, task := range []string{"test", "check", "build"} {
			tools = append(tools, &tool{command: program, flag: task, kind: Tests, install: "install a JDK and Gradle", run: runGradle})
		}
	}
	return tools
}()

func (gradle) tools() []*tool       { return gradleTools }
func (gradle) extensions() []string { return maven{}.extensions() }

func (gradle) formatter(r *repo, file string) *formatter {
	if settings := r.findAbove(parent(file), "settings.gradle*"); settings != "" && r.findAbove(parent(file), "build.gradle* spotless") != "" {
		return &formatter{dir: parent(settings), rewrite: r.gradleProgram(parent(settings)) + " --no-daemon -q spotlessApply"}
	}
	return nil
}

// gradleProgram is the repository's own wrapper, if it has one.
func (r *repo) gradleProgram(dir string) string {
	if r.has(path.Join(dir, "gradlew")) {
		return "./gradlew"
	}
	return "gradle"
}

func (gradle) projects(r *repo) []*project {
	var projects []*project
	for _, dir := range r.folders("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts") {
		within := dir != "" && r.findAbove(parent(dir), "settings.gradle*", "build.gradle*") != ""
		// The android folder of a React Native or Flutter app is built by that.
		wrapped := path.Base(dir) == "android" && r.find(parent(dir), "package.json", "pubspec.yaml") != ""
		if within || wrapped || inFolder(dir, testFolders) || r.findAbove(dir, "pom.xml") != "" {
			continue
		}
		p := &project{dir: dir, apart: true}
		if projects = append(projects, p); inFolder(dir, sampleFolders) {
			continue
		}
		// A multiplatform module of Kotlin has a task for each target, and none called test.
		tasks := " test"
		if slices.ContainsFunc(r.under(dir), func(file string) bool {
			return strings.Contains("/"+file, "/src/commonTest/") || strings.Contains("/"+file, "/src/jvmTest/")
		}) {
			tasks = " jvmTest test"
		}
		p.steps = r.steps(dir, r.gradleProgram(dir)+tasks, r.find(dir, "settings.gradle*", "build.gradle*"), Tests)
	}
	return projects
}

var gradleCrash = lazy.Regexp(`Gradle Test Executor \d+'? (?:finished with non-zero exit value|.*unexpected)|Test process encountered an unexpected problem`)

func runGradle(x *execution, args []string) error {
	l := launch{
		args: append(without(args, "--fail-fast", "--daemon", "--console=", "--scan", "-t", "--continuous"),
			"--continue", "--no-daemon", "--console=plain", "--init-script", quote(x.scratch("poing.gradle"))),
		files:   map[string]string{"poing.gradle": hook("poing.gradle")},
		collect: x.readOwnReports,
	}
	if x.scope.Fresh {
		l.env = append(l.env, "POING_FRESH=1")
	}
	if classes := x.javaClasses(); len(classes) > 0 && len(classes) <= maxNarrowed && !hasFlag(args, "--tests=") {
		x.narrowed, l.env = true, append(l.env, "POING_ONLY="+strings.Join(classes, "\n"))
	}
	err := x.exec(l)
	if gradleCrash().MatchString(x.log.String()) {
		x.report.EndEarly("the JVM that ran the tests crashed, or System.exit was called")
	}
	return err
}
