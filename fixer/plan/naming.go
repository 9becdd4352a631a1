package plan

import (
	"slices"
	"strings"
	"unicode"

	"poing/internal/diag"
	"poing/internal/lazy"
)

var rejectedName = lazy.Regexp(`(?:name "|^unused function argument ')([\pL_][\pL\pN_]*)(?:" is not valid|')$`)

// readInvalidName reads gdlint's complaint about a name.
func readInvalidName(d diag.Diagnostic) (reading, bool) {
	if d.Kind != diag.Lint || languageOf(d.Path) != gdscript {
		return reading{}, false
	}
	m := rejectedName().FindStringSubmatch(d.Message)
	if m == nil {
		return reading{}, false
	}
	r := reading{code: invalidName, name: m[1]}
	if spelt := conventional(r.name, d.Rule); spelt != r.name {
		r.got, r.want = r.name, spelt
	}
	return r, true
}

// conventional spells a name as a rule of gdlint asks by default.
func conventional(name, rule string) string {
	words := split(name)
	spelt := strings.Join(words, "_")
	switch rule {
	case "unused-argument": // the engine passes a callback its arguments, used or not
		return "_" + name
	case "constant-name", "load-constant-name", "enum-element-name":
		spelt = strings.ToUpper(spelt)
	case "class-name", "sub-class-name", "enum-name", "function-preload-variable-name":
		spelt = ""
		for _, word := range words {
			letters := []rune(word)
			spelt += string(unicode.ToUpper(letters[0])) + string(letters[1:])
		}
	}
	neverPrivate := []string{"class-name", "enum-name", "enum-element-name", "signal-name", "function-variable-name", "function-preload-variable-name"}
	if strings.HasPrefix(name, "_") && !slices.Contains(neverPrivate, rule) {
		return "_" + spelt
	}
	return spelt
}
