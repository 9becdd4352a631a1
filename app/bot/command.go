package bot

import (
	"strings"
	"unicode"

	"poing/internal/markdown"
)

// Verb is the word of a command.
type Verb string

// The verbs.
const (
	VerbFix  Verb = "fix"
	VerbWork Verb = "work"
	VerbStop Verb = "stop"
)

// Command is a comment's order to Poing.
type Command struct {
	Verb Verb
	// Preface and Instructions are the comment's text before and after it.
	Preface, Instructions string
}

// defaultSlug is the name that Poing answers to, whatever its App is called.
const defaultSlug = "poing-ai"

// ParseCommand finds the first command that starts a line of body, outside
// quotes and code. The slug is the App's, and may be empty.
func ParseCommand(body, slug string) (Command, bool) {
	if lower := strings.ToLower(body); !strings.Contains(lower, string(VerbFix)) && !strings.Contains(lower, string(VerbWork)) {
		return Command{}, false
	}
	body = markdown.Normalize(body)
	for _, start := range markdown.LineStarts(body) {
		line, _, _ := strings.Cut(body[start:], "\n")
		verb, rest, ok := cutVerb(line, slug)
		if !ok {
			continue
		}
		// "/fix stop the leak" asks for a fix.
		if strings.EqualFold(strings.Trim(rest, " \t.!"), string(VerbStop)) {
			return Command{Verb: VerbStop}, true
		}
		return Command{
			Verb:         verb,
			Preface:      strings.TrimSpace(body[:start]),
			Instructions: strings.TrimSpace(rest + body[start+len(line):]),
		}, true
	}
	return Command{}, false
}

// cutVerb reads "/VERB" or "@NAME VERB" from the start of a line.
func cutVerb(line, slug string) (verb Verb, rest string, ok bool) {
	word, rest := cutWord(line)
	if name, mentions := strings.CutPrefix(word, "@"); mentions {
		name = strings.TrimSuffix(name, "[bot]")
		if name != defaultSlug && (slug == "" || name != strings.ToLower(slug)) {
			return "", "", false
		}
		word, rest = cutWord(rest)
	} else if word, ok = strings.CutPrefix(word, "/"); !ok {
		return "", "", false
	}
	verb = Verb(word)
	return verb, rest, verb == VerbFix || verb == VerbWork
}

// cutWord returns the first word, in lower case and less its punctuation.
func cutWord(line string) (word, rest string) {
	end := strings.IndexFunc(line, unicode.IsSpace)
	if end < 0 {
		end = len(line)
	}
	return strings.ToLower(strings.TrimRight(line[:end], ":,.!")), strings.TrimLeftFunc(line[end:], unicode.IsSpace)
}
