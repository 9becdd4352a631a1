package redact

import (
	"slices"
	"strings"

	"poing/internal/lazy"
)

// FromEnv returns a Redactor that knows the values of the variables whose names
// say that they are secret, and the passwords in any URLs.
func FromEnv(environ []string) *Redactor {
	r := New()
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		// The value may be one address with a comma in its password, or a list of them.
		for _, address := range append(strings.Fields(strings.ReplaceAll(value, ",", " ")), value) {
			if password := urlPassword(address); !ordinary(password) {
				r.Add(password)
			}
		}
		if role := roleOf(name); role >= maybeSecret && !ordinary(value) || role == aboutSecret && isRandom(value) {
			r.Add(value)
		}
	}
	return r
}

// ordinary reports values such as "postgres" or "/run/key", which source code
// is likely to hold for reasons of its own.
func ordinary(value string) bool {
	word := len(value) < 12 && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == ""
	return word || strings.HasPrefix(value, "/") && !isRandom(value)
}

var urlLogin = lazy.Regexp(`://\S*@`)

// Environ returns environ without Poing's own credentials and the variables
// that are named like a secret or hold a well-known kind of token. Those that
// pass names stay.
func Environ(environ []string, pass ...string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		own := strings.HasPrefix(name, "POING_") && (urlLogin().MatchString(value) || hasSuffix(name, "_DATABASE_URL", "_API_BASE"))
		token := !strings.Contains(value, "://") && len(tokens(value))+len(privateKeys(value)) > 0
		return (own || token || roleOf(name) != noSecret) && !slices.Contains(pass, name)
	})
}

func hasSuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}
