package deps

import (
	"path"
	"slices"
	"strings"

	"poing/internal/lazy"
)

// stringList matches a list of literal strings in Python, and captures what is between its brackets.
const stringList = `\[((?:\s*(?:"[^"]*"|'[^']*'),?|\s*#.*)*)\s*\]`

var (
	buildsExtension = lazy.Regexp(`ext[_-]modules|rust_extensions|cffi_modules|maturin|mesonpy|scikit.build`)
	buildHook       = lazy.Regexp(`cmdclass\s*=\s*\{|hooks\.custom\]|\[tool\.poetry\.build\]`)
	versionFromGit  = lazy.Regexp(`setuptools.scm|hatch-vcs|flit.scm|"scm"`)
	installRequires = lazy.Regexp(`install_requires\s*=\s*` + stringList)
	quoted          = lazy.Regexp(`"([^"]*)"|'([^']*)'|#.*`)
)

func (p *python) buildSettings() []byte {
	return slices.Concat(p.repo.read(p.dir, "pyproject.toml"), p.repo.read(p.dir, "setup.py"))
}

// buildsFrom returns a test for the files from which the project's own install
// builds something, or nil if it only points at the sources.
func (p *python) buildsFrom() func(file string) bool {
	switch settings := p.buildSettings(); {
	case buildHook().Match(settings):
		return func(file string) bool {
			return contains(p.dir, file) && (isNative(file) || path.Base(file) == "hatch_build.py" || !slices.Contains([]string{".py", ".pyi", ".md", ".rst"}, path.Ext(file)))
		}
	case buildsExtension().Match(settings):
		return func(file string) bool { return contains(p.dir, file) && isNative(file) }
	}
	return nil
}

// versioned lets the project itself be built where it has no tag.
func (p *python) versioned(act action) action {
	if !versionFromGit().Match(p.buildSettings()) {
		return act
	}
	return func(sh shell) error {
		if sh.run("git", "describe", "--tags") != nil {
			// A high one, so that a dependency which needs this project accepts it.
			sh = sh.with("SETUPTOOLS_SCM_PRETEND_VERSION=999.0.0", "PDM_BUILD_SCM_VERSION=999.0.0")
		}
		return act(sh)
	}
}

// planBuild lets the project itself be built again with no network.
func (p *python) planBuild() {
	p.install = p.versioned(p.install)
	sources := p.buildsFrom()
	if sources == nil && withoutInstalls(p.repo.Setup) == "" {
		return
	}
	p.env = append(p.env, "PIP_FIND_LINKS="+p.wheels())
	p.fetch = func(sh shell) error {
		p.fetchWheels(sh, p.manifest.buildRequires())
		return nil
	}
	if sources != nil {
		p.generators = []generator{{p.dir, sources, p.versioned(func(sh shell) error { return p.installSelf(sh, "--no-deps", "-e", ".") })}}
	}
}

// wheels is the folder of the packages that a build needs.
func (p *python) wheels() string { return p.repo.box.Home() + "/wheels" }

func (p *python) fetchWheels(sh shell, requires []string) {
	sh.try(append([]string{p.bin + "/python3", "-m", "pip", "download", "-q", "--dest", p.wheels(), "--"}, requires...)...)
}

// buildRequires includes what backends ask for only as they build.
func (p pyproject) buildRequires() []string {
	requires := []string{"setuptools", "wheel"}
	if p.BuildSystem != nil {
		requires = slices.Concat(requires, p.BuildSystem.Requires, []string{"editables"})
	}
	return requires
}

// setupRequirements lists those that setup.cfg and setup.py spell out.
func (p *python) setupRequirements() []string {
	requirements := iniList(string(p.repo.read(p.dir, "setup.cfg")), "options", "install_requires")
	if list := installRequires().FindSubmatch(p.repo.read(p.dir, "setup.py")); list != nil {
		requirements = append(requirements, quotedIn(string(list[1]))...)
	}
	return requirements
}

func iniList(text, section, key string) (entries []string) {
	for line := range strings.Lines(iniValue(text, section, key)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			entries = append(entries, line)
		}
	}
	return entries
}

// quotedIn lists the strings in Python's source that are not in a comment.
func quotedIn(list string) (texts []string) {
	for _, m := range quoted().FindAllStringSubmatch(list, -1) {
		if m[0][0] != '#' {
			texts = append(texts, m[1]+m[2])
		}
	}
	return texts
}
