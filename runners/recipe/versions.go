package recipe

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"poing/internal/lazy"
	"poing/runners/recipe/workflow"
	"poing/runners/sandbox"
)

// hostTools are the programs that the sandbox has with no recipe.
type hostTools interface {
	has(program string) bool
	// version runs a command that prints one, and returns it or "".
	version(ctx context.Context, query string) string
	// stamp changes when the runtimes do.
	stamp() string
}

type sandboxTools struct{ bare *sandbox.Environment }

func (h sandboxTools) has(program string) bool { return h.bare.LookPath(program) != "" }

func (h sandboxTools) version(ctx context.Context, query string) string {
	// In the tree, a version manager would go by the very pin that is in question.
	return number().FindString(h.output(ctx, "cd / && "+query))
}

// output returns what a script prints, or "" if it fails.
func (h sandboxTools) output(ctx context.Context, script string) string {
	session, err := h.bare.Open(ctx)
	if err != nil {
		return ""
	}
	defer session.Close()
	var out bytes.Buffer
	if exit, err := session.Run(ctx, sandbox.Command{Args: []string{"sh", "-c", script}, Stdout: &out, Stderr: &out}); err != nil || exit.Status != 0 {
		return ""
	}
	return out.String()
}

func (h sandboxTools) stamp() string {
	var stamp strings.Builder
	fmt.Fprintln(&stamp, h.has("micromamba"))
	for _, r := range runtimes {
		if info, err := os.Stat(h.bare.LookPath(r.program)); err == nil {
			fmt.Fprintln(&stamp, r.program, info.Size(), info.ModTime().Unix())
		}
	}
	return stamp.String()
}

var (
	number      = lazy.Regexp(`\d+(?:\.\d+){0,2}`)
	versionFile = lazy.Regexp(`(?m)^(?:channel\s*=\s*"|v|ruby-|temurin-)?(\d+(?:\.\d+)*)`)
	ciVersion   = lazy.Regexp(`^(?:node@|[v^~]|>=\s*)?(\d+(?:\.\d+)*)(?:\.x|\.\*)*$`)
	ciNewest    = lazy.Regexp(`^(?:lts/.*|latest|current|node)$`)
)

// cut returns the first numbers of a version.
func cut(version string, digits int) string {
	parts := strings.Split(version, ".")
	return strings.Join(parts[:min(len(parts), digits)], ".")
}

func compareVersions(a, b string) int {
	first, err := semver.NewVersion(a)
	second, otherErr := semver.NewVersion(b)
	if err != nil || otherErr != nil {
		return strings.Compare(a, b)
	}
	return first.Compare(second)
}

// runtimeTools lists the runtimes that the host lacks, or has in a version that will not do.
func (s *source) runtimeTools(ctx context.Context, host hostTools) (tools []string) {
	for _, r := range runtimes {
		if dir, needed := s.needs(r); needed {
			if spec := r.choose(ctx, s.demands(r, dir), host); spec != "" {
				tools = append(tools, spec)
			}
		}
	}
	return tools
}

// withJDK holds Java to the host's version, which was found to do. Gradle and Maven would bring the newest.
func withJDK(ctx context.Context, tools []string, host hostTools) []string {
	if hasTool(tools, "openjdk") || !hasTool(tools, "gradle") && !hasTool(tools, "maven") {
		return tools
	}
	if have := host.version(ctx, "javac -version"); have != "" {
		return withTools(tools, "openjdk="+cut(strings.TrimPrefix(have, "1."), 1))
	}
	return tools
}

// needs returns the outermost project that needs a runtime.
func (s *source) needs(r runtime) (dir string, needed bool) {
	for _, p := range s.suite.Projects() {
		here := func(name string) bool { return s.has(path.Join(p.Dir, name)) }
		// The members of a workspace share the root's lock file.
		marks := func(name string) bool { return here(name) || r.tool == "bun" && s.has(name) }
		if slices.Contains(p.Extensions, r.extension) && (r.markers == nil || slices.ContainsFunc(r.markers, marks)) && !slices.ContainsFunc(r.unless, here) &&
			(!needed || len(p.Dir) < len(dir)) {
			dir, needed = p.Dir, true
		}
	}
	return dir, needed
}

// demands are what a repository says of a runtime's version.
type demands struct {
	versions []string // any of these will do: its pin, or else those that CI tests; oldest first
	bounds   string   // a range, as semver writes it
	newest   bool     // CI takes whichever that is
}

func (s *source) demands(r runtime, dir string) (d demands) {
	if r.bounds != nil {
		d.bounds = strings.TrimSpace(r.bounds(s, dir))
	}
	pin := s.find(dir, versionFile(), r.files...)
	if pin == "" && r.names != "" {
		pin = s.find(dir, regexp.MustCompile(`(?m)^(?:`+r.names+`)\s*[\s=]\s*"?(?:[a-z]+-)?(\d+(?:\.\d+)*)`), ".tool-versions", "mise.toml", ".mise.toml", ".sdkmanrc")
	}
	written := []string{pin}
	if pin == "" {
		written = s.ciVersions(r)
	}
	for _, text := range written {
		if m := ciVersion().FindStringSubmatch(text); m != nil {
			if r.tool == "openjdk" {
				m[1] = strings.TrimPrefix(m[1], "1.")
			}
			d.versions = append(d.versions, cut(m[1], r.digits))
		}
		d.newest = d.newest || ciNewest().MatchString(text) && r.tool == "nodejs"
	}
	slices.SortFunc(d.versions, compareVersions)
	d.versions = slices.Compact(d.versions)
	return d
}

// ciVersions lists what the test jobs give to inputs such as node-version.
func (s *source) ciVersions(r runtime) (versions []string) {
	// Some write a job for each version, in place of a matrix.
	usual := slices.DeleteFunc(slices.Clone(s.jobs), func(job workflow.Job) bool {
		commands, _ := untilTest(job)
		return commands == nil || rank(job) >= sideRank
	})
	for _, job := range slices.Concat(s.tests, usual) {
		for _, step := range job.Steps {
			for name := range strings.SplitSeq(r.names, "|") {
				versions = append(versions, step.With[name+"-version"]...)
				for _, file := range step.With[name+"-version-file"] {
					versions = append(versions, s.find("", versionFile(), file))
				}
			}
			if r.tool == "nodejs" && step.Uses == "pnpm/setup" {
				versions = append(versions, step.With["runtime"]...)
			}
		}
	}
	return versions
}

// allows reports whether a version, or the last release of a series such as 22, is within the bounds.
func (d demands) allows(version string) bool {
	bounds, err := semver.NewConstraint(d.bounds)
	if err != nil {
		return true
	}
	v, err := semver.NewVersion(cut(version+".999.999", 3))
	return err == nil && bounds.Check(v)
}

// fitting returns, for each series that has a release within the bounds, the shortest version
// whose last release is: 20 for ^20.11, but 20.11.1 for just that one.
func (d demands) fitting(series []string) (versions []string) {
	for _, name := range series {
		candidates := []string{name}
		for _, named := range number().FindAllString(d.bounds, -1) {
			candidates = append(candidates, cut(named, 2), named)
		}
		if i := slices.IndexFunc(candidates, func(v string) bool { return inSeries(v, name) && d.allows(v) }); i >= 0 {
			versions = append(versions, candidates[i])
		}
	}
	slices.SortFunc(versions, compareVersions)
	return versions
}

func inSeries(version, series string) bool { return strings.HasPrefix(version+".", series+".") }

// seriesOf returns the part of a runtime's version that matters to it. Another tool's matters whole.
func seriesOf(tool, version string) string {
	if i := slices.IndexFunc(runtimes, func(r runtime) bool { return r.tool == tool && r.digits > 0 }); i >= 0 {
		return cut(version, runtimes[i].digits)
	}
	return version
}

// choose returns the package to install, or "" if the host's will do.
func (r runtime) choose(ctx context.Context, d demands, host hostTools) string {
	have := ""
	if host.has(r.program) {
		if d.versions == nil && d.bounds == "" && !d.newest {
			return ""
		}
		if have = host.version(ctx, r.query); r.tool == "openjdk" {
			have = strings.TrimPrefix(have, "1.")
		}
	}
	versions := d.fitting(d.versions)
	if have != "" && d.allows(have) && (len(versions) == 0 && !d.newest || slices.ContainsFunc(versions, func(v string) bool {
		return inSeries(have, cut(v, r.digits)) || r.lasting && compareVersions(have, v) > 0
	})) {
		return ""
	}
	// The newest will do only for a range with no end.
	if len(versions) == 0 && (!d.newest && have != "" || !d.allows("999")) {
		var series []string
		for _, v := range number().FindAllString(d.bounds, -1) {
			series = append(series, cut(v, r.digits))
		}
		versions = d.fitting(series)
	}
	if len(versions) == 0 {
		return r.tool
	}
	// The newest of a matrix is often not out yet, and the oldest no longer built.
	chosen := versions[len(versions)/2]
	if i := slices.IndexFunc(versions, func(v string) bool { return compareVersions(v, have) > 0 }); have != "" && i >= 0 {
		chosen = versions[i]
	}
	return r.tool + "=" + chosen
}
