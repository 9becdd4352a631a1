package runners

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"poing/internal/lazy"
)

// section returns the body of a section of an INI or TOML file.
func section(text, name string) string {
	_, body, _ := strings.Cut("\n"+strings.ReplaceAll(text, "\r", ""), "\n["+name+"]\n")
	body, _, _ = strings.Cut("\n"+body, "\n[")
	return body + "\n"
}

var (
	toxCommands  = lazy.Regexp(`(?m)^commands *=(.*(?:\n[ \t]+.*)*)`)
	toxDir       = lazy.Regexp(`(?m)^change_?dir *= *(\S+)`)
	toxSettings  = lazy.Regexp(`(?m)^set_?env *=(.*(?:\n[ \t]+.*)*)`)
	toxSetting   = lazy.Regexp(`(?m)^\s*(\w+) *= *([^{}\n]*)$`)
	toxArguments = lazy.Regexp(`\{posargs(?::([^{}]*))?\}`)
	toxFactor    = lazy.Regexp(`^[\w!,{}-]+: `)
)

// toxTests returns the test commands in tox.ini, to be run without tox, which
// would test an installed copy under each Python version. It returns nil unless
// they are plain uses of a known test runner.
func (r *repo) toxTests(dir string) []step {
	env := section(strings.ReplaceAll(r.read(dir, "tox.ini"), "\\\n", " "), "testenv")
	source := path.Join(dir, "tox.ini") + ": commands"
	cwd := join(dir, strings.NewReplacer("{toxinidir}", ".", "{tox_root}", ".").Replace(capture(toxDir(), env)))
	if len(r.under(cwd)) == 0 {
		return nil
	}
	var settings string
	for _, m := range toxSetting().FindAllStringSubmatch(capture(toxSettings(), env), -1) {
		settings += m[1] + "=" + quote(strings.TrimSpace(m[2])) + " "
	}
	back, _ := filepath.Rel("/"+cwd, "/"+dir) // both are absolute
	replacer := strings.NewReplacer("{envpython}", "python3", "{env_python}", "python3", "{toxinidir}", back)
	var steps []step
	for line := range strings.Lines(capture(toxCommands(), env)) {
		line = strings.TrimSpace(replacer.Replace(toxArguments().ReplaceAllString(line, "$1")))
		if line == "" || line[0] == '#' || toxFactor().MatchString(line) {
			continue
		}
		found := r.steps(cwd, settings+line, source, Tests)
		if slices.ContainsFunc(found, func(s step) bool { return s.tool != nil && s.kind == Tests }) {
			if strings.Contains(line, "{") {
				return nil
			}
			steps = append(steps, found...)
		}
	}
	return steps
}
