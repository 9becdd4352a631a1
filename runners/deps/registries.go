package deps

import (
	"bytes"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/lazy"
	"poing/internal/tree"
)

var (
	nodeRegistries = []string{"registry.npmjs.org", "registry.yarnpkg.com"}
	javaRegistries = []string{"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org", "dl.google.com", "maven.google.com"}
	// gitHub is where every tool's dependencies may lie.
	gitHub = []string{"github.com", "codeload.github.com", "api.github.com", "*.githubusercontent.com"}
)

// registries are the hosts that each tool fetches from by default.
var registries = map[string][]string{
	"go":       {"proxy.golang.org", "sum.golang.org", "storage.googleapis.com"},
	"python3":  {"pypi.org", "files.pythonhosted.org"},
	"npm":      nodeRegistries,
	"bun":      nodeRegistries,
	"cargo":    {"index.crates.io", "static.crates.io", "crates.io"},
	"java":     javaRegistries,
	"mvn":      javaRegistries,
	"gradle":   javaRegistries,
	"dotnet":   {"*.nuget.org"},
	"bundle":   {"rubygems.org", "index.rubygems.org"},
	"composer": {"packagist.org", "repo.packagist.org"},
}

var hostInURL = lazy.Regexp(`\w://(?:[^/\s@]*@)?([\w-]+(?:\.[\w-]+)+)`)

// knownHosts lists where some projects' changed dependencies may come from. It takes in what people
// have committed to their manifests, here or on the default branch, since a locked install asks only some of those.
func (in *Installer) knownHosts(projects []*project) []string {
	hosts := slices.Clone(gitHub)
	for _, p := range projects {
		hosts = append(hosts, registries[p.tool]...)
		for _, file := range p.inputs {
			for _, t := range []Tree{in.tree, in.Default} {
				if t == nil || lang.IsLock(file) { // a lock file's links are its packages' own
					continue
				}
				content, _ := t.ReadFile(file)
				for _, m := range hostInURL().FindAllSubmatch(content, -1) {
					hosts = append(hosts, string(m[1]))
				}
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// noteRefused adds a caveat for each address that edits name and an update was kept from. Some tools pass over such a failure.
func (r *repository) noteRefused(addresses []string, edits []tree.Change) {
	for _, address := range addresses {
		host, _, _ := strings.Cut(address, ":")
		if slices.ContainsFunc(edits, func(c tree.Change) bool { return bytes.Contains(c.After.Content, []byte(host)) }) {
			r.caveat("The change was tested without what it takes from %s, which its install may not reach.", host)
		}
	}
}
