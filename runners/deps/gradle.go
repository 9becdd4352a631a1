package deps

import (
	"path"
	"strings"
)

func isGradleBuild(file string) bool {
	return strings.HasSuffix(file, ".gradle") || strings.HasSuffix(file, ".gradle.kts")
}

func gradleProjects(r *repository) []*project {
	var projects []*project
	var tops []string
	for _, dir := range r.dirs(named("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"), "src") {
		if inAny(tops, dir) || r.has(dir, "pom.xml") {
			continue
		}
		tops = append(tops, dir)
		home := r.box.Home() + "/.gradle"
		tool, gradle := "gradle", "gradle"
		if r.has(dir, "gradlew") {
			tool, gradle = "java", "./gradlew"
		}
		builds := r.under(dir, isGradleBuild)
		resolve := func(sh shell) error {
			if err := sh.write(home+"/init.d/poing.gradle", gradleInit); err != nil {
				return err
			}
			// Gradle fetches some things only as it builds. The code may be what needs fixing, so that may fail.
			sh = sh.with("POING_ONLINE=1")
			if gradle == "./gradlew" && r.brings("gradle") && sh.run(gradle, "--version") != nil {
				if err := sh.run("sh", "-ec", standInForWrapper); err != nil {
					return err
				}
				if err := sh.write(home+"/init.d/central.gradle", pluginsFromCentral); err != nil {
					return err
				}
			}
			err := sh.run(gradle, "--no-daemon", "--quiet", "poingResolve")
			if err == nil {
				sh.try(gradle, "--no-daemon", "--quiet", "--continue", "testClasses")
			}
			for _, build := range builds {
				r.removeBuilt(sh, path.Join(path.Dir(build), "build"), path.Join(path.Dir(build), ".gradle"), path.Join(path.Dir(build), ".kotlin"))
			}
			return err
		}
		projects = append(projects, &project{
			dir: dir, tool: tool, env: []string{"GRADLE_USER_HOME=" + home}, install: resolve, update: resolve,
			inputs: append(builds, r.under(dir, named("libs.versions.toml", "gradle.properties", "gradle-wrapper.properties", "gradle.lockfile"))...),
		})
	}
	return projects
}

// standInForWrapper puts the recipe's Gradle where a wrapper has failed to download
// its own, so that every script which calls the wrapper works.
const standInForWrapper = `program=$(readlink -f "$(command -v gradle)")
for lock in "$GRADLE_USER_HOME"/wrapper/dists/*/*/*.zip.lck; do
	ln -sfn "${program%/bin/*}" "${lock%/*}/gradle"
	touch "${lock%.lck}.ok"
done`

// pluginsFromCentral is for where Gradle's own servers cannot be reached. Its plugin portal is one of them.
const pluginsFromCentral = `beforeSettings { it.pluginManagement.repositories { mavenCentral(); gradlePluginPortal() } }
`

// gradleInit keeps checks offline, and gives each project a task that fetches its dependencies.
const gradleInit = `if (System.getenv("POING_ONLINE") == null) {
	gradle.startParameter.offline = true
} else {
	allprojects { project ->
		project.tasks.register("poingResolve") { task ->
			if (task.metaClass.respondsTo(task, "notCompatibleWithConfigurationCache")) task.notCompatibleWithConfigurationCache("it reads every configuration")
			task.doLast {
				project.configurations.findAll { it.canBeResolved }.each { configuration ->
					try { configuration.incoming.artifactView { it.lenient(true) }.files.files } catch (Exception ignored) {}
				}
			}
		}
	}
}
`
