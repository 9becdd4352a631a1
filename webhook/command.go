package webhook

import (
	"cmp"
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

// ParseCommand finds the first command that starts a line of body, or mention that
// addresses Poing, outside quotes and code. The slug is the App's, and may be empty.
func ParseCommand(body, slug string) (Command, bool) {
	if !strings.ContainsAny(body, "/@") {
		return Command{}, false
	}
	body = markdown.Normalize(body)
	for _, start := range markdown.LineStarts(body) {
		line, _, _ := strings.Cut(body[start:], "\n")
		before, addressed := mentionFirst(line, slug)
		command, ok := readLine(addressed, slug)
		if !ok {
			continue
		}
		command.Preface = strings.TrimSpace(body[:start] + before)
		command.Instructions = strings.TrimSpace(command.Instructions + body[start+len(line):])
		return command, true
	}
	return Command{}, false
}

var (
	// "That is odd. @NAME why a map?"
	afterSentence = lazy.Regexp(`^([^/@<].*?[.!?] +)(@\S+ +\S.*)$`)
	// "Can you rename it, @NAME?" and "Why a map? @NAME"
	afterQuestion = lazy.Regexp(`^([^/@<].*?)(?:, +(@[\w-]+)\?|\? +(@[\w-]+)) *$`)
)

// mentionFirst rewrites a line that turns to Poing further on, so that its name
// comes first, and returns what stood before. A line that only speaks of Poing stays as it is.
func mentionFirst(line, slug string) (before, addressed string) {
	if _, ok := readLine(line, slug); ok {
		return "", line
	}
	var passed string
	if m := afterQuestion().FindStringSubmatch(line); m != nil {
		passed, addressed = m[1], m[2]+m[3]+" "+m[1]+"?"
	} else if m := afterSentence().FindStringSubmatch(line); m != nil {
		passed, before, addressed = m[1], m[1], m[2]
	}
	// The name may be inside code, HTML or quotation marks.
	if strings.Count(passed, "`")%2 == 1 || strings.Count(passed, `"`)%2 == 1 || strings.Contains(passed, "<") || strings.Contains(passed, "``") {
		return "", line
	}
	return before, cmp.Or(addressed, line)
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
	if strings.EqualFold(strings.Trim(rest, " \t.!"), "stop") {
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
