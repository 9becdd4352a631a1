package deps

import "slices"

var (
	nodeRegistries = []string{"registry.npmjs.org", "registry.yarnpkg.com"}
	javaRegistries = []string{"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org", "dl.google.com", "maven.google.com"}
)

// registries are the hosts that each tool fetches from by default. GitHub is among
// them only where an update runs nothing that it fetches: npm and pip build a git dependency.
var registries = map[string][]string{
	"go":       {"proxy.golang.org", "sum.golang.org", "storage.googleapis.com", "github.com"},
	"python3":  {"pypi.org", "files.pythonhosted.org"},
	"npm":      nodeRegistries,
	"bun":      nodeRegistries,
	"cargo":    {"index.crates.io", "static.crates.io", "crates.io", "github.com"},
	"java":     javaRegistries,
	"mvn":      javaRegistries,
	"gradle":   javaRegistries,
	"dotnet":   {"*.nuget.org"},
	"bundle":   {"rubygems.org", "index.rubygems.org"},
	"composer": {"packagist.org", "repo.packagist.org", "api.github.com", "codeload.github.com", "github.com"},
}

func registriesOf(projects []*project) (hosts []string) {
	for _, p := range projects {
		hosts = append(hosts, registries[p.tool]...)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
