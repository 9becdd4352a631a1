package redact

import (
	"strings"
	"sync"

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

var secretWords = []string{"pass", "pwd", "secret", "token", "key", "credential"}

// trigram holds the last three letters that were read, whatever their case.
type trigram uint16

func (t trigram) then(c byte) trigram { return (t<<5 | trigram(c&31)) & (1<<15 - 1) }

// wordAfter gives, for the start of each of secretWords, its index plus one.
var wordAfter = sync.OnceValue(func() *[1 << 15]uint8 {
	var table [1 << 15]uint8
	for i, word := range secretWords {
		table[trigram(0).then(word[0]).then(word[1]).then(word[2])] = uint8(i + 1)
	}
	return &table
})

// assignments finds the values of names that speak of secrets. It reads whole
// repositories, so it looks for the words in one pass: a pattern is many times slower.
func assignments(text string) (found []assignment) {
	table, last := wordAfter(), trigram(0)
	for at := 0; at < len(text); at++ {
		if last = last.then(text[at]); table[last] == 0 || at < 2 {
			continue
		}
		word, start, end := secretWords[table[last]-1], at-2, at
		if !strings.EqualFold(text[start:min(start+len(word), len(text))], word) {
			continue
		}
		for start > 0 && inName(text[start-1]) {
			start--
		}
		for end < len(text) && inName(text[end]) {
			end++
		}
		if a, ok := assignmentAt(text, start, end); ok {
			found = append(found, a)
		}
		at, last = end-1, 0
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
	for _, line := range privateKeys(content) { // an excerpt may lack the header by which a key is known
		values = append(values, content[line.start:line.end])
	}
	return values
}
