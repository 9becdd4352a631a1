package workflow

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Command is one statement of a script.
type Command struct {
	Dir  string
	Text string // as shell source
	// Words are those of a simple command, with no quotes and no assignments
	// before them. A word that the shell would work out is left as it is written.
	Words []string
	// Plain is set if it needs nothing of the runner: no expression, none of its variables.
	Plain bool
}

// Commands splits a script that starts in dir at line ends and &&, and follows cd.
func Commands(dir, script string) []Command {
	script = expression().ReplaceAllString(script, "$${GITHUB_EXPRESSION}")
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	var commands []Command
	var add func(stmt *syntax.Stmt)
	add = func(stmt *syntax.Stmt) {
		if and, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && and.Op == syntax.AndStmt && !stmt.Negated {
			add(and.X)
			add(and.Y)
			return
		}
		c := Command{Dir: dir, Text: source(stmt)}
		c.Plain = !strings.Contains(c.Text, "GITHUB_") && !strings.Contains(c.Text, "RUNNER_") && !strings.Contains(dir, "$")
		if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
			c.Words = words(call)
		}
		if len(c.Words) == 2 && c.Words[0] == "cd" {
			dir = folder(path.Join(dir, c.Words[1]))
		} else {
			commands = append(commands, c)
		}
	}
	for _, stmt := range file.Stmts {
		add(stmt)
	}
	return commands
}

// Commands lists what the step runs.
func (s Step) Commands() []Command { return Commands(s.Dir, s.Run) }

// Starts reports whether the command's first words are those of any of starts.
func (c Command) Starts(starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool {
		return strings.HasPrefix(strings.Join(c.Words, " ")+" ", start+" ")
	})
}

// Calls lists the words of each simple command within it, as in a pipe or a substitution.
func (c Command) Calls() (calls []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(c.Text), "")
	if err != nil {
		return []string{c.Text}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			calls = append(calls, strings.Join(words(call), " "))
		}
		return true
	})
	return calls
}

func words(call *syntax.CallExpr) (words []string) {
	for _, word := range call.Args {
		words = append(words, unquoted(word.Parts))
	}
	return words
}

func source(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&text, node) // writing to memory cannot fail
	return text.String()
}

func unquoted(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquoted(part.Parts))
		default:
			text.WriteString(source(part))
		}
	}
	return text.String()
}
