package webhook

import (
	"slices"
	"strings"
	"unicode"

	"poing/internal/lazy"
	"poing/internal/markdown"
)

// Command is a comment's order to Poing.
type Command struct {
	Action Action // FixPR for "fix" and for a mention, wherever they stand
	// Preface and Instructions are the comment's text before and after it.
	Preface, Instructions string
	Mention               bool   // Poing's name, and no command word
	Base                  string // given with --base
}

var verbs = map[string]Action{"fix": FixPR, "work": WorkIssue, "verify": Verify, "help": Help, "stop": Stop}

// defaultSlug is the name that Poing answers to, whatever its App is called.
const defaultSlug = "poing-ai"

// ParseCommand finds the first command that starts a line of body, outside
// quotes and code. The slug is the App's, and may be empty.
func ParseCommand(body, slug string) (Command, bool) {
	if !strings.ContainsAny(body, "/@") {
		return Command{}, false
	}
	body = markdown.Normalize(body)
	for _, start := range markdown.LineStarts(body) {
		line, _, _ := strings.Cut(body[start:], "\n")
		command, ok := readLine(line, slug)
		if !ok {
			continue
		}
		if command.Action != Stop && command.Action != Help {
			command.Preface = strings.TrimSpace(body[:start])
			command.Instructions = strings.TrimSpace(command.Instructions + body[start+len(line):])
		}
		return command, true
	}
	return Command{}, false
}

// readLine reads "/VERB", "/poing VERB" or "@NAME" and any words.
func readLine(line, slug string) (Command, bool) {
	word, rest := cutWord(line)
	if slices.Contains([]string{"hey", "hi", "hello", "please"}, word) && strings.HasPrefix(rest, "@") {
		word, rest = cutWord(rest)
	}
	if name, mentions := strings.CutPrefix(strings.TrimSuffix(word, "[bot]"), "@"); mentions {
		if name != defaultSlug && (slug == "" || name != strings.ToLower(slug)) {
			return Command{}, false
		}
		verb, after := cutWord(rest)
		// "help me with this" and "verify that it is sorted" are words like any others.
		if action := verbs[verb]; action == FixPR || action == WorkIssue || action != "" && after == "" {
			return withArguments(action, after), true
		}
		return Command{Action: FixPR, Mention: true, Instructions: rest}, true
	}
	switch word {
	case "/poing":
		verb, after := cutWord(rest)
		if action := verbs[verb]; action != "" {
			return withArguments(action, after), true
		}
		return Command{Action: Help}, true
	case "/fix", "/work", "/verify":
		return withArguments(verbs[word[1:]], rest), true
	}
	return Command{}, false
}

// Phones turn two hyphens into a dash.
var baseOption = lazy.Regexp("(?:^|\\s)(?:--|—|–)base[=\\s]+[`\"']?([^\\s`\"']*[^\\s`\"'.,:])[`\"'.,:]*")

func withArguments(action Action, rest string) Command {
	// "/fix stop the leak" asks for a fix.
	if action == Stop || strings.EqualFold(strings.Trim(rest, " \t.!"), "stop") {
		return Command{Action: Stop}
	}
	if action == Help {
		return Command{Action: Help}
	}
	command := Command{Action: action, Instructions: rest}
	if at := baseOption().FindStringSubmatchIndex(rest); at != nil {
		command.Base, command.Instructions = rest[at[2]:at[3]], rest[:at[0]]+rest[at[1]:]
	}
	return command
}

// cutWord returns the first word, in lower case and less its punctuation.
func cutWord(line string) (word, rest string) {
	end := strings.IndexFunc(line, unicode.IsSpace)
	if end < 0 {
		end = len(line)
	}
	return strings.ToLower(strings.TrimRight(line[:end], ":,.!?")), strings.TrimLeftFunc(line[end:], unicode.IsSpace)
}
