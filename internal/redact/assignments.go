package redact

import (
	"strings"

	"poing/internal/lazy"
)

// assignment is a value that a text gives to a name.
type assignment struct {
	name, value string
	span        span // of the value
	quoted      bool
}

const quotedValue = `"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|` + "`([^`\\n]*)`"

// afterName matches from the end of a name to the end of its value: in
// assignments, typed or not, in maps, in defaults, in #define and in XML.
var afterName = lazy.Regexp(`^(?:["']?[\])]?[ \t]*(?:(?::[ \t]*[&\w.\[\]' ]{1,24}|string[ \t]*|\[\d*\][ \t]*)?=|:=?|=>|\|\|=?|\?\?=?|\?=|or\b)|["'][ \t]*(?:,|value=)|[ \t]|>)` +
	`[ \t]*(?:\(?\r?\n[ \t]+|(?:\[\]byte)?\()?(?:[bru@]?(?:` + quotedValue + `)|([^\s"'` + "`" + `<,;]+))`)

// lookAhead bounds the text that is read after a name, in bytes.
const lookAhead = 2000

// assignments finds the values of names that speak of secrets. It looks for
// the words first, since a pattern over all of the text is many times slower.
func assignments(text string) []assignment {
	lower := lowerASCII(text)
	var found []assignment
	for _, word := range []string{"pass", "pwd", "secret", "token", "key", "credential"} {
		each(lower, word, func(at int) int {
			start, end := at, at
			for start > 0 && inName(text[start-1]) {
				start--
			}
			for end < len(text) && inName(text[end]) {
				end++
			}
			if a, ok := assignmentAt(text, start, end); ok {
				found = append(found, a)
			}
			return end
		})
	}
	return found
}

func assignmentAt(text string, start, end int) (assignment, bool) {
	rest := text[end:min(len(text), end+lookAhead)]
	if rest == "" || strings.IndexByte(" \t\"'])[:=>|?", rest[0]) < 0 || end-start <= len("pass") {
		return assignment{}, false
	}
	// The value is on the name's line, or on the next if this one ends with its sign.
	line, next, _ := strings.Cut(rest, "\n")
	if hasSuffix(strings.TrimRight(line, " \t\r"), "(", "=", ":") {
		next, _, _ = strings.Cut(next, "\n")
		line = rest[:min(len(rest), len(line)+1+len(next))]
	}
	if rest = line; len(rest) <= minSecret || !strings.ContainsAny(rest, "\"'`") && !strings.ContainsAny(rest[:3], "=:>?") {
		return assignment{}, false
	}
	m := afterName().FindStringSubmatchIndex(rest)
	for group := 2; group < len(m); group += 2 {
		if from, to := m[group], m[group+1]; from >= 0 {
			a := assignment{text[start:end], rest[from:to], span{end + from, end + to}, group < len(m)-2}
			// A list of names, and a sentence, assign nothing; constants are told by their capitals.
			sign := strings.ContainsAny(rest[:from], "=:|?>") && (a.quoted || rest[:from] != ":" && !strings.Contains(rest[:from], "\n"))
			return a, to-from >= minSecret && (sign || a.name == strings.ToUpper(a.name) && a.quoted)
		}
	}
	return assignment{}, false
}

func inName(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '-' }

// lowerASCII keeps offsets as they are, which strings.ToLower may not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}

// assigned finds the generated values that any text, such as a log or a diff,
// gives to a secret's name.
func assigned(text string) []span {
	var spans []span
	for _, a := range assignments(text) {
		if isRandom(a.value) && roleOf(a.name) >= namesToken && (a.quoted || !strings.ContainsAny(a.value, "([{")) {
			spans = append(spans, a.span)
		}
	}
	return spans
}

// assignedIn returns the secrets that a file assigns. Tests and documents make
// up passwords, so only a generated value counts there.
func assignedIn(file, content string) []string {
	code, madeUp := isCode(file), isTestOrDocument(file)
	var values []string
	for _, a := range assignments(content) {
		if !a.quoted && (code || strings.ContainsAny(a.value, "([{")) {
			continue
		}
		if r := roleOf(a.name); isSecret(r, a.value) && (!madeUp || r >= maybeSecret && isRandom(a.value)) {
			values = append(values, a.value)
		}
	}
	return values
}
