package lang

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Parser is how a file's syntax is checked. It has Parse, Canonical or Command.
type Parser struct {
	// Parse checks source in this process. Beside a Command, it is a first look.
	Parse func(path string, src []byte) error
	// Canonical does too, and returns the source without comments and formatting.
	Canonical func(path string, src []byte) ([]byte, error)

	// Command has the toolchain check the file whose path is appended to it, and run none of its code.
	Command []string
	// Error matches a line of the command's output that reports a syntax error,
	// and captures its line and message.
	Error Pattern
	// Doubtful reports whether an error may only come from what the command
	// lacks, such as a header. It gets the outputs for both versions of the file.
	Doubtful func(path string, src []byte, before, after string, e SyntaxError) bool

	Except []string // extensions of dialects that it cannot read
}

func parserOf(file string, content []byte) Parser {
	if l := Detect(file, content); l != nil && !slices.Contains(l.Parser.Except, path.Ext(file)) {
		return l.Parser
	}
	if f := formatOf(file); f != nil {
		return Parser{Canonical: f.canonical}
	}
	return Parser{}
}

// Parse checks a file's syntax in this process. known is false if that takes a
// [ParseCommand], or if the file is of no known kind. The message of the error
// does not name the file.
func Parse(path string, content []byte) (known bool, err error) {
	switch p := parserOf(path, content); {
	case p.Parse != nil:
		err = p.Parse(path, content)
		return err != nil || p.Command == nil, err
	case p.Canonical != nil:
		_, err = p.Canonical(path, content)
		return true, err
	}
	return false, nil
}

// ParseCommand returns the command that checks a file's syntax from the
// repository's root, or nil. It exits with 127 if its tool is missing. Any other
// failure may be a missing header or an older toolchain, so ask [NewSyntaxError].
func ParseCommand(path string, content []byte) []string {
	command := parserOf(path, content).Command
	if command == nil {
		return nil
	}
	return append(slices.Clone(command), "./"+path)
}

// script makes a Command of a shell script, which finds the tool in $0 and the file in $1.
func script(tool, text string) []string {
	return []string{"sh", "-c", "command -v " + tool + " >/dev/null || exit 127\nexport LC_ALL=C\n" + text, tool}
}

// ParseTool names the program that a file's [ParseCommand] needs.
func ParseTool(path string) string {
	command := parserOf(path, nil).Command
	return command[len(command)-1]
}

// NewSyntaxError compares what [ParseCommand] printed for the old and the new
// version of a file, and returns the first syntax error that is new, or "".
// before is empty for a new file.
func NewSyntaxError(path string, content []byte, before, after string) string {
	p := parserOf(path, content)
	old := p.errors(before)
	if len(old) > 0 && p.Doubtful == nil {
		return "" // the old file did not parse either
	}
	for _, e := range p.errors(after) {
		if at := slices.IndexFunc(old, func(o SyntaxError) bool { return o.Message == e.Message }); at >= 0 {
			old = slices.Delete(old, at, at+1)
		} else if p.Doubtful == nil || !p.Doubtful(path, content, before, after, e) {
			return fmt.Sprintf("line %d: %s", e.Line, e.Message)
		}
	}
	return ""
}

// SyntaxError is one that a toolchain reported.
type SyntaxError struct {
	Line    int
	Message string
}

func (p Parser) errors(output string) []SyntaxError {
	if p.Error == nil {
		return nil
	}
	var found []SyntaxError
	re := p.Error()
	for _, m := range re.FindAllStringSubmatch(output, -1) {
		line, _ := strconv.Atoi(m[re.SubexpIndex("line")]) // the pattern has only digits there
		found = append(found, SyntaxError{line, strings.TrimSpace(m[re.SubexpIndex("message")])})
	}
	return found
}

// pairBrackets serves where a toolchain cannot check one file alone. It sees
// only brackets that do not pair.
func pairBrackets(file string, src []byte) error {
	syntax := &Of(file).Syntax
	if syntax.Preprocessor {
		src = firstBranches(src)
	}
	tokens, _ := syntax.tokens(src)
	var open []Token
	for _, t := range tokens {
		switch last := len(open) - 1; {
		case t.nesting() > 0:
			open = append(open, t)
		case t.nesting() == 0:
		case last < 0 || !slices.Contains([]string{"()", "[]", "{}"}, open[last].Text+t.Text):
			return fmt.Errorf("line %d: unexpected %s", t.Line, t.Text)
		default:
			open = open[:last]
		}
	}
	if last := len(open) - 1; last >= 0 {
		return fmt.Errorf("line %d: %s is never closed", open[last].Line, open[last].Text)
	}
	return nil
}

// firstBranches empties the preprocessor's lines, and all but the first branch of each #if.
func firstBranches(src []byte) []byte {
	var kept []byte
	var later []bool // for each open #if, whether its first branch is over
	continued := false
	for line := range bytes.Lines(src) {
		directive, is := bytes.CutPrefix(bytes.TrimLeft(line, " \t\ufeff"), []byte("#"))
		switch directive = bytes.TrimSpace(directive); {
		case is && hasPrefix(directive, "if"):
			later = append(later, false)
		case is && len(later) > 0 && hasPrefix(directive, "el"):
			later[len(later)-1] = true
		case is && len(later) > 0 && hasPrefix(directive, "endif"):
			later = later[:len(later)-1]
		}
		if is = is || continued; is || slices.Contains(later, true) {
			line = []byte("\n")
		}
		kept, continued = append(kept, line...), is && hasSuffix(directive, `\`)
	}
	return kept
}
