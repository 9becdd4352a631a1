package markdown

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"poing/internal/lazy"
)

// joiner is an invisible character that parts "@" from a name and "#" from a
// number, so that GitHub and other bots see neither.
const joiner = "\u2060"

var (
	live = lazy.Regexp(`(?im)@[a-z0-9]|#[0-9]|\bgh-[0-9]|/(?:issues|pull)/[0-9]|^[ \t]*/[a-z]`)
	// GitHub reads these in a commit's message.
	directive  = lazy.Regexp(`(?im)\[(?:skip[ -]|no ci|ci skip|actions skip)|^[ \t]*(?:[a-z-]+-by|skip-checks|on-behalf-of|poing-run):`)
	inlineCode = lazy.Regexp("``[^`\n]+``|`[^`\n]+`")
	blockStart = lazy.Regexp(`^(?:#+(?: |$)|[-=+: ]+$)`)
	escaper    = sync.OnceValue(func() *strings.Replacer {
		return strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "~", `\~`, "$", `\$`,
			"|", `\|`, "<", "&lt;", ">", "&gt;", "&", "&amp;")
	})
	// An underscore inside a word is no markup.
	outerUnderscores = lazy.Regexp(`\b_+|_+\b`)
)

// defuse puts a joiner before the last character of each match.
func defuse(pattern *regexp.Regexp, s string) string {
	return pattern.ReplaceAllStringFunc(s, func(match string) string {
		_, size := utf8.DecodeLastRuneInString(match)
		return match[:len(match)-size] + joiner + match[len(match)-size:]
	})
}

// Plain makes s safe where GitHub reads references but no Markdown: a commit's
// message or a title.
func Plain(s string) string {
	return defuse(directive(), defuse(live(), Printable(Normalize(s))))
}

// Text writes s as Markdown that shows it as it is. Inline code and fenced
// code stay code; nothing else in it is markup, a mention, a reference or a
// command. The result must start a line if s can hold a fence.
func Text(s string) string {
	var out, code []string
	fence := ""
	for line := range strings.SplitSeq(strings.TrimSpace(Printable(Normalize(s))), "\n") {
		trimmed := strings.TrimSpace(line)
		ticks := trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, "`"))]
		switch {
		case fence == "" && len(ticks) >= 3 && !strings.Contains(trimmed[len(ticks):], "`"):
			fence, code = ticks, nil
		case fence == "":
			out = append(out, inline(trimmed))
		case trimmed == ticks && len(ticks) >= len(fence):
			out, fence = append(out, Block("", strings.Join(code, "\n"))), ""
		default:
			code = append(code, line)
		}
	}
	if fence != "" {
		out = append(out, Block("", strings.Join(code, "\n")))
	}
	return strings.Join(out, "\n")
}

// Line is like Text, on one line, for a list item or a table's cell.
func Line(s string) string { return inline(oneLine(s)) }

func oneLine(s string) string { return strings.Join(strings.Fields(Printable(Normalize(s))), " ") }

func inline(line string) string {
	var out strings.Builder
	if blockStart().MatchString(line) {
		out.WriteString(`\`)
	}
	prose := func(s string) {
		s = escaper().Replace(defuse(live(), s))
		out.WriteString(outerUnderscores().ReplaceAllStringFunc(s, func(run string) string {
			return strings.Repeat(`\_`, len(run))
		}))
	}
	at := 0
	for _, match := range inlineCode().FindAllStringIndex(line, -1) {
		code := strings.Trim(line[match[0]:match[1]], "`")
		// A bar would end a table's cell, and backticks that touch would pair up differently.
		if strings.Contains(code, "|") || strings.TrimSpace(code) == "" || match[0] > 0 && line[match[0]-1] == '`' {
			continue
		}
		prose(line[at:match[0]])
		out.WriteString(Code(code))
		at = match[1]
	}
	prose(line[at:])
	return out.String()
}

// Code writes s as inline code, on one line.
func Code(s string) string {
	s = oneLine(s)
	if s == "" {
		return ""
	}
	ticks := strings.Repeat("`", longestRun(s)+1)
	if len(ticks) > 1 {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// Cell is like Code, for a table's cell.
func Cell(s string) string { return strings.ReplaceAll(Code(s), "|", `\|`) }

// Block writes s, unchanged, as a fenced block that s cannot close.
func Block(language, s string) string {
	fence := strings.Repeat("`", max(3, longestRun(s)+1))
	return fence + language + "\n" + strings.TrimSuffix(s, "\n") + "\n" + fence
}

func longestRun(s string) int {
	longest, run := 0, 0
	for i := range len(s) {
		if run++; s[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}
