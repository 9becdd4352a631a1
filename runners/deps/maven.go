package deps

import "path"

const mavenDependencyPlugin = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1"

func mavenProjects(r *repository) []*project {
	var projects []*project
	var tops []string
	for _, dir := range r.dirs(named("pom.xml"), "src") {
		if inAny(tops, dir) {
			continue
		}
		tops = append(tops, dir)
		poms := r.under(dir, named("pom.xml"))
		tool, mvn := "mvn", "mvn"
		if r.has(dir, "mvnw") {
			tool, mvn = "java", "./mvnw"
		}
		resolve := command(mvn, "-B", "-q", mavenDependencyPlugin+":go-offline")
		projects = append(projects, &project{
			dir: dir, tool: tool, update: resolve,
			inputs: append(poms, joinAll(dir, ".mvn/maven.config", ".mvn/extensions.xml", ".mvn/wrapper/maven-wrapper.properties")...),
			install: func(sh shell) error {
				// Maven fetches much only when it is needed, so go through a build that runs no test.
				err := sh.run(mvn, "-B", "-q", "test", "-Dtest=*#noSuchTest", "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false")
				if err != nil { // the code may be what needs fixing
					if err = resolve(sh); err == nil {
						sh.try("sh", "-c", fetchSurefireProviders, "sh", mvn, mavenDependencyPlugin+":get")
					}
				}
				for _, pom := range poms {
					r.removeBuilt(sh, path.Join(path.Dir(pom), "target"))
				}
				return err
			},
		})
	}
	return projects
}

// fetchSurefireProviders gets what Surefire asks for only once tests have compiled.
const fetchSurefireProviders = `
repository=$HOME/.m2/repository
for version in $(ls "$repository/org/apache/maven/plugins/maven-surefire-plugin"); do
	for provider in junit-platform junit4 testng; do
		"$1" -B -q -N "$2" "-Dartifact=org.apache.maven.surefire:surefire-$provider:$version"
	done
done
for version in $(ls "$repository/org/junit/platform/junit-platform-commons"); do
	"$1" -B -q -N "$2" "-Dartifact=org.junit.platform:junit-platform-launcher:$version"
done
`
