package lang

import (
	"bytes"

	"mvdan.cc/sh/v3/syntax"
)

// Shell is also the language of any file that a script sources.
var Shell = register(Language{
	Name: "shell", Extensions: []string{".sh", ".bash", ".bats"}, Interpreters: []string{"sh", "bash", "dash", "bats"},
	Syntax: Syntax{
		Layout: Commands, Spaced: true, Comments: []string{"#"}, Literal: shellLiteral, LiteralStarts: `\`,
		Heredoc: anyOf(`^<<-?\s*["'\\]?([A-Za-z_]\w*)["']?`),
	},
	Parser: Parser{Canonical: minifyShell},
	Definitions: []Rule{
		{Kind: Function, In: Top, Needs: "function ", Pattern: `function\s+(?P<name>[\w:.-]+)`},
		{Kind: Function, In: Top, Needs: "()", Pattern: `(?P<name>[\w:.-]+)\s*\(\)`},
		{Kind: Variable, In: Top, Needs: "=", Pattern: `(?:export\s+|readonly\s+)?NAME=`},
	},
	Import:      anyOf(`(?:^|&&|;|\bthen)(?:source\b|load\b|\.["$./\w])`),
	Function:    anyOf(`^function\b`, `^[\w:.-]+\(\)`),
	Exit:        anyOf(`(?:^|[;&|{)]|\b(?:then|else|do|builtin|command) )(?:exit(?: 0| \$\?|"")?|exec true)(?:$|[;}&|])`),
	Trap:        `echo poing-probe >&2; exit 97`,
	Suppression: anyOf(`#\s*shellcheck\s+disable`),
	Tests: Tests{
		Files:     append([]string{"*.test", "test-*"}, snakeCaseTests...),
		Test:      anyOf(`^@test""`, `^(?:function )?(test\w+)\(\)`, `^test_expect_success""`),
		Assertion: anyOf(`^(?:assert|refute|expect|check)\w*`, `^(?:\[|test\b|diff\b|cmp\b|grep\b)`),
		Failure:   anyOf(`^(?:fail\b|exit [1-9])`),
		Skip:      anyOf(`^(?:skip|startSkipping)(?:$|[ "])`),
		Detection: anyOf(`\bBATS_TEST_\w+`),
		// TAP, which runners of any language may read.
		Report: anyOf(`(?m)(?:^|\\n)(?:ok [\d$%{-]|1\.\.[\d$%{]|TAP version)`),
	},
	Settings: []Setting{{Files: []string{".shellcheckrc"}, Inherited: true}},
})

func shellLiteral(before, text []byte) (int, Kind) {
	switch {
	case text[0] == '\\':
		return 2, Operator
	case text[0] == '#' && len(before) > 0 && !hasSuffix(before, " ", "\t", "\n", ";"):
		return 1, Operator
	case text[0] == '\'' && hasSuffix(before, "$"):
		return quotedLength(text, "'", true), String
	case text[0] == '\'':
		return lengthThrough(text, 1, "'"), String
	case text[0] == '"':
		return templateLength(text, "$("), String
	}
	return 0, String
}

func minifyShell(_ string, src []byte) ([]byte, error) {
	variant := syntax.LangBash
	if bytes.Contains(src, []byte("@test ")) {
		variant = syntax.LangBats
	}
	parsed, err := syntax.NewParser(syntax.Variant(variant)).Parse(bytes.NewReader(src), "")
	if err != nil {
		return nil, err
	}
	var minified bytes.Buffer
	err = syntax.NewPrinter(syntax.Minify(true)).Print(&minified, parsed)
	return minified.Bytes(), err
}
