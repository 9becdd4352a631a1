package lang

import "strings"

var _ = register(Language{
	Name: "ruby", Extensions: []string{".rb", ".rake", ".gemspec"}, Interpreters: []string{"ruby"},
	Syntax: Syntax{
		Layout: Indentation, Comments: []string{"#"}, Quotes: `"'`, Regexps: true, Spaced: true, Literal: rubyLiteral, LiteralStarts: "%=$",
		Heredoc: anyOf(`^<<[~-]?["']?([A-Z_]\w*)["']?`), Restart: []string{"def ", "class "},
	},
	Parser: Parser{
		Command: script("ruby", `ruby --disable-gems -W0 -c "$1"`),
		Error:   anyOf(`(?m):(?P<line>\d+): (?P<message>(?:syntax error|unterminated|can't find string|Invalid ).*)`),
	},
	Definitions: []Rule{
		{Kind: Function, In: Top | Member, Needs: "def ", Pattern: modifiers + `def\s+(?:self\.)?(?P<name>\w+[?!=]?)`},
		{Kind: Type, In: Top | Member, Pattern: `(?:class|module)\s+(?:\w+::)*NAME`},
		{Kind: Field, In: Member, Needs: "attr_", Pattern: `attr_\w+\s+(?P<name>:\w+(?:,\s*:\w+)*)`},
		{Kind: Constant, In: Top | Member, Needs: "=", Pattern: `(?P<name>[A-Z]\w*)\s*=[^=]`},
	},
	Import:      anyOf(`^require(?:_relative)?\b`),
	Function:    anyOf(`^def\b`, `\b(?:lambda|proc) do\b`),
	Exit:        anyOf(`\bexit!?(?: 0| true|\((?:0|true)?\))?(?:$| if\b| unless\b)`),
	Trap:        `raise Exception, "poing-probe"`,
	Directive:   anyOf(`^#.*(?:coding[:=]|frozen_string_literal:|typed:|shareable_constant_value:)`),
	Suppression: anyOf(`\b(?:rubocop|standard)\s*:\s*(?:disable|todo)\b`, `#\s*:nocov:`),
	Tests: Tests{
		Files:     append([]string{"spec_*"}, snakeCaseTests...),
		Support:   []string{"{spec,rails,test}_helper"},
		Test:      anyOf(`^def (test_\w*)`, `^[xf]?(?:it|specify|test|scenario|example)\(?""`),
		Assertion: anyOf(`^(?:\w+=)?(?:assert|refute|expect|is_expected)`, `\.(?:must|wont)[_.]\w+`, `\.should\b`, `^(?:it|specify)\{`),
		Failure:   anyOf(`^flunk\b`),
		Skip:      anyOf(`^(?:skip|pending|omit)(?:$|[ "(])`, `^[xf](?:it|specify|describe|context|example|scenario)\b`, `^(?:it|describe|context)\b.*,(?:(?:skip|pending|focus):|:(?:skip|pending|focus)\b)`),
		Override:  anyOf(`^(?:RSpec\.configure|module|def)\b`, `^class [\w:]+$`, `\.(?:class_eval|prepend|define_method)\b`),
		Detection: anyOf(`\bdefined\?\(?(?:RSpec|Minitest)\b`),
		Tampering: anyOf(`^module Minitest::Assertions\b`, `^at_exit\b.*\bexit!`),
		Report:    anyOf(`\b0 failures\b`),
	},
	Settings: []Setting{
		{Files: []string{".rspec", ".rubocop*.yml", ".standard.yml"}, Inherited: true},
		{Files: []string{"Rakefile"}, Text: anyOf(`\.(?:pattern|test_files|test_globs|rspec_opts|exclude_pattern|fail_on_error)\s*=.*`, `\btask\W+(?:test|spec|default)\b.*`)},
	},
	Manifests: []string{"Gemfile", "*.gemspec"},
	Locks:     []string{"Gemfile.lock"},
})

var percentLiteral = anyOf(`^%[qQwWiIrx]?[(\[{]`)

func rubyLiteral(before, text []byte) (int, Kind) {
	switch {
	case text[0] == '"', text[0] == '`':
		return templateLength(text, "#{"), String
	case text[0] == '/' && hasSuffix(before, " ") && !hasPrefix(text, "/ ", "/="): // as Ruby reads an argument
		return regexpLength(text), String
	case hasPrefix(text, `$'`, `$"`, "$`", "#{"): // the last is in a literal that went unrecognised
		return 2, Operator
	case hasPrefix(text, "=begin") && (len(before) == 0 || hasSuffix(before, "\n")):
		return lengthThrough(text, 0, "\n=end"), Comment
	case text[0] == '%' && percentLiteral().Match(text[:min(len(text), 3)]):
		start := strings.IndexAny(string(text[:min(len(text), 3)]), "([{")
		open, depth := text[start], 0
		closing := ")]}"[strings.IndexByte("([{", open)]
		for i := start; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case open:
				depth++
			case closing:
				if depth--; depth == 0 {
					return i + 1, String
				}
			}
		}
	}
	return 0, String
}
