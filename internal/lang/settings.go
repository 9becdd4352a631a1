package lang

import (
	"slices"
	"strings"
)

// Setting says where some files decide which checks run, and how strictly.
// With neither Keys nor Text, all of such a file does.
type Setting struct {
	Files []string // patterns for the end of the path; one that starts with / is for all of it
	// Keys and Except are patterns for the keys of an [Entry].
	Keys, Except []string
	// Text matches the settings in a file that is code.
	Text Pattern
	// Scripts is the key of a table of named commands.
	Scripts string
	// Inherited says that a new file takes effect in a project that is there
	// already, where otherwise it would start a project of its own.
	Inherited bool
	// Runs says that they are code which takes part in the run, and so can fake its result.
	Runs bool
	// Shadows says that the file matters only as a new one, by standing in for a runner.
	Shadows bool
}

// SettingOf returns what is known of a file's settings.
func SettingOf(file string) (Setting, bool) {
	for _, l := range languages {
		for _, s := range l.Settings {
			if slices.ContainsFunc(s.Files, func(pattern string) bool {
				whole, anchored := strings.CutPrefix(pattern, "/")
				if !anchored {
					whole = "**/" + pattern
				}
				return fits(file, []string{whole})
			}) {
				return s, true
			}
		}
	}
	return Setting{}, false
}

// Whole reports whether all of the file is settings.
func (s Setting) Whole() bool { return s.Keys == nil && s.Text == nil }

// Read returns the settings in a file that is not [Setting.Whole].
func (s Setting) Read(file string, content []byte) ([]Entry, error) {
	if len(content) == 0 {
		return nil, nil
	}
	if s.Text == nil {
		entries, err := Entries(file, content)
		return slices.DeleteFunc(entries, func(e Entry) bool { return e.Value == "" || !fits(e.Key, s.Keys) || fits(e.Key, s.Except) }), err
	}
	var entries []Entry
	l := Of(file)
	for _, text := range s.Text().FindAllString(strings.ReplaceAll(string(decoded(content)), "\r\n", "\n"), -1) {
		words := strings.Fields(text)
		if l != nil {
			words = l.essence([]byte(text))
		}
		entries = append(entries, Entry{Value: strings.Join(words, " ")})
	}
	return entries, nil
}

// ReadScripts returns a file's named commands.
func (s Setting) ReadScripts(file string, content []byte) map[string]string {
	scripts := map[string]string{}
	entries, _ := Entries(file, content) // what its tool cannot read defines nothing
	for _, e := range entries {
		if name, ok := strings.CutPrefix(e.Key, s.Scripts+"/"); ok && e.Value != "" {
			scripts[name] = strings.TrimPrefix(scripts[name]+" && ", " && ") + strings.TrimSuffix(strings.TrimPrefix(e.Value, `"`), `"`)
		}
	}
	return scripts
}
