package deps

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/ini.v1"

	"poing/internal/lazy"
)

// pyproject is what an install needs of pyproject.toml.
type pyproject struct {
	Project *struct {
		Name         string
		Dynamic      []string
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	BuildSystem *struct{ Requires []string } `toml:"build-system"`
	// A group's entry is a requirement, or a table that includes another group.
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		Poetry *struct {
			Dependencies map[string]any
			Dev          map[string]any `toml:"dev-dependencies"`
			Group        map[string]struct{ Dependencies map[string]any }
		}
		UV struct {
			Workspace *struct{}
			Dev       []string `toml:"dev-dependencies"`
		}
		PDM struct {
			Dev map[string][]string `toml:"dev-dependencies"`
		}
	}
}

// The names of the extras, groups and requirement files that checks need.
var (
	testNames  = []string{"test", "tests", "testing"}
	checkNames = slices.Concat(testNames, []string{"dev", "develop", "lint", "typing", "types"})
)

// extras lists those of names that the project has, or may have if they are computed.
func (p pyproject) extras(names []string) []string {
	if p.Project == nil || slices.Contains(p.Project.Dynamic, "optional-dependencies") {
		return names
	}
	return among(p.Project.Extras, names)
}

func among[V any](table map[string]V, names []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(table)), func(name string) bool { return !slices.Contains(names, name) })
}

// declared lists the requirements of the project itself, of its extras among
// names, and of its groups among names.
func (p pyproject) declared(names []string) []string {
	var all []string
	if p.Project != nil {
		all = slices.Clone(p.Project.Dependencies)
		for _, extra := range among(p.Project.Extras, names) {
			all = append(all, p.Project.Extras[extra]...)
		}
	}
	all = append(all, p.grouped(names)...)

	// A requirement on the project itself stands for its extras, not for a published copy.
	var requirements, seen []string
	parts := regexp.MustCompile(`^\s*([\w.-]+)\s*(?:\[([^\]]*)\])?`)
	for i := 0; i < len(all); i++ {
		match := parts.FindStringSubmatch(all[i])
		if match == nil || p.Project == nil || canonical(match[1]) != canonical(p.Project.Name) {
			requirements = append(requirements, all[i])
			continue
		}
		for extra := range strings.SplitSeq(match[2], ",") {
			if extra = strings.TrimSpace(extra); !slices.Contains(seen, extra) {
				seen, all = append(seen, extra), append(all, p.Project.Extras[extra]...)
			}
		}
	}
	return requirements
}

func canonical(name string) string {
	return strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(name))
}

// grouped expands dependency groups, which only the newest pip can do itself.
func (p pyproject) grouped(names []string) []string {
	var requirements []string
	groups := among(p.Groups, names)
	for i := 0; i < len(groups); i++ {
		for _, entry := range p.Groups[groups[i]] {
			switch entry := entry.(type) {
			case string:
				requirements = append(requirements, entry)
			case map[string]any:
				if name, ok := entry["include-group"].(string); ok && !slices.Contains(groups, name) {
					groups = append(groups, name)
				}
			}
		}
	}
	for _, name := range among(p.Tool.PDM.Dev, names) {
		requirements = append(requirements, p.Tool.PDM.Dev[name]...)
	}
	if slices.Contains(names, "dev") {
		requirements = append(requirements, p.Tool.UV.Dev...)
	}
	return requirements
}

func isRequirements(file string) bool {
	return path.Ext(file) == ".txt" && (strings.Contains(path.Base(file), "requirements") || path.Base(path.Dir(file)) == "requirements")
}

// wanted reports whether a requirements file is a main one, or is for one of names.
func wanted(file string, names []string) bool {
	words := strings.FieldsFunc(strings.TrimSuffix(path.Base(file), ".txt"), func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	return !slices.ContainsFunc(words, func(word string) bool {
		return !slices.Contains(names, word) && !slices.Contains([]string{"requirements", "base", "common", "main"}, word)
	})
}

// toxList lists the plain entries of a key in tox.ini's [testenv].
func toxList(text, key string) (entries []string) {
	for line := range strings.Lines(iniValue(text, "testenv", key)) {
		line, _, _ = strings.Cut(strings.ReplaceAll(line, "{toxinidir}/", ""), "#")
		if line = strings.TrimSpace(line); line != "" && !strings.ContainsAny(line, ":{") {
			entries = append(entries, line)
		}
	}
	return entries
}

var blankLines = lazy.Regexp(`(?m)^\s*(?:[#;].*)?\n`)

func iniValue(text, section, key string) string { return iniSection(text, section).Key(key).Value() }

func iniSection(text, section string) *ini.Section {
	text = blankLines().ReplaceAllString(text, "") // to the library they end a value
	file, err := ini.LoadSources(ini.LoadOptions{AllowPythonMultilineValues: true, SkipUnrecognizableLines: true, IgnoreInlineComment: true, IgnoreContinuation: true}, []byte(text))
	if err != nil {
		file = ini.Empty()
	}
	return file.Section(section)
}
