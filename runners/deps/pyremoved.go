package deps

import (
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"poing/internal/brief"
	"poing/internal/lazy"
)

// Python's installers only add. Without what is here, a change that removes a
// requirement would be tested with it. A new environment would not do: an
// update builds nothing, so it would lack each package that has no wheel.

// declared are the requirements that a Python project's manifests spell out.
type declared struct {
	Own []string // those in the metadata of the tree's own packages
	All []string
}

//go:embed unneeded.py
var removeUnneeded string

// thenRemove follows an update by removing the packages that only dropped requirements needed.
func (p *python) thenRemove(update action) action {
	p.declared = p.readDeclared()
	return func(sh shell) error {
		if err := update(sh); err != nil || p.before == nil {
			return err
		}
		before := p.before.declared
		if !slices.ContainsFunc(before.All, func(old string) bool { return !slices.Contains(p.declared.All, old) }) {
			return nil
		}
		// An install would bring these whatever the manifests say.
		kept := slices.Concat(p.declared.All, p.wants.packages, []string{"pip", "pytest"})
		for _, word := range strings.Fields(p.repo.Setup) {
			kept = append(kept, strings.Trim(word, `"'`))
		}
		for _, l := range p.repo.Linters {
			kept = append(append(kept, l.Program), l.Packages...)
		}
		input, _ := json.Marshal(map[string][]string{"before": before.All, "own": before.Own, "kept": kept, "extras": p.names()}) // strings can be written
		err := sh.exec(input, nil, []string{"python3", "-I", "-c", removeUnneeded})
		if failure, ok := errors.AsType[*Error](err); ok {
			p.repo.caveat("The change was tested with the Python packages that it removes still installed: %s", brief.Line(failure.Output[strings.LastIndexByte(failure.Output, '\n')+1:]))
			return nil
		}
		return err
	}
}

// names are those of the extras, groups and requirement files that an install tries first.
func (p *python) names() []string { return slices.Concat(checkNames, p.wants.names) }

// setupList matches any list of strings, since requirements may be in a variable, after the extra that it is for.
var setupList = lazy.Regexp(`(?:["']([\w-]+)["']\s*:\s*)?` + stringList)

func (p *python) readDeclared() (d declared) {
	names := p.names()
	d.Own = slices.Concat(p.listed(names), p.setupRequirements())
	for _, name := range names {
		d.Own = append(d.Own, iniList(string(p.repo.read(p.dir, "setup.cfg")), "options.extras_require", name)...)
	}
	for _, m := range setupList().FindAllStringSubmatch(string(p.repo.read(p.dir, "setup.py")), -1) {
		if m[1] == "" || slices.Contains(names, m[1]) {
			d.Own = append(d.Own, quotedIn(m[2])...)
		}
	}
	for _, file := range p.inputs {
		var member pyproject
		if named("pyproject.toml")(file) && path.Dir(file) != p.dir && toml.Unmarshal(p.repo.read(file), &member) == nil {
			d.Own = append(d.Own, member.declared(names)...)
		}
	}
	if poetry := p.manifest.Tool.Poetry; poetry != nil {
		d.Own = slices.Concat(d.Own, tabled(poetry.Dependencies), tabled(poetry.Dev))
		for _, group := range poetry.Group {
			d.Own = append(d.Own, tabled(group.Dependencies)...)
		}
	}
	var pipfile struct {
		Packages map[string]any
		Dev      map[string]any `toml:"dev-packages"`
	}
	_ = toml.Unmarshal(p.repo.read(p.dir, "Pipfile"), &pipfile) // Pipenv names what is wrong with it
	files := slices.DeleteFunc(slices.Clone(p.requirements), func(file string) bool { return !wanted(file, names) })
	settings := string(p.buildSettings()) + string(p.repo.read(p.dir, "setup.cfg"))
	for _, file := range files {
		if strings.Contains(settings, path.Base(file)) { // the build reads it
			d.Own = append(d.Own, p.requiredBy([]string{file})...)
		}
	}
	d.All = slices.Concat(d.Own, tabled(pipfile.Packages), tabled(pipfile.Dev), p.requiredBy(append(files, p.wants.files...)))
	d.All = slices.Compact(slices.Sorted(slices.Values(d.All)))
	return d
}

// tabled lists the packages in a table of Poetry's or Pipenv's, with their extras.
func tabled(table map[string]any) (requirements []string) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		requirements = append(requirements, name)
		settings, _ := table[name].(map[string]any)
		extras, _ := settings["extras"].([]any)
		for _, extra := range extras {
			if extra, ok := extra.(string); ok {
				requirements = append(requirements, name+"["+extra+"]")
			}
		}
	}
	return requirements
}

var (
	includeLine     = lazy.Regexp(`(?m)^\s*(?:-r|--requirement)[ =]*(\S+)`)
	requirementLine = lazy.Regexp(`(?m)^[ \t]*(\w[^#\\\r\n]*?)[ \t]*(?:[#\\\r]| --|$)`)
)

// requiredBy lists the requirements in some files, and in those that they include.
func (p *python) requiredBy(files []string) (requirements []string) {
	for i := 0; i < len(files); i++ {
		text := string(p.repo.read(files[i]))
		for _, m := range requirementLine().FindAllStringSubmatch(text, -1) {
			requirements = append(requirements, m[1])
		}
		for _, m := range includeLine().FindAllStringSubmatch(text, -1) {
			if file := path.Join(path.Dir(files[i]), m[1]); !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return requirements
}
