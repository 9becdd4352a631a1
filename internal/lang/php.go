package lang

var _ = register(Language{
	Name: "php", Extensions: []string{".php"}, Interpreters: []string{"php"},
	Syntax: Syntax{
		Layout: Semicolons, Comments: []string{"//", "#"}, Long: []string{`"`, "'"}, Literal: phpLiteral, LiteralStarts: "?",
		Heredoc: anyOf(`^<<<\s*["']?(\w+)["']?`), Separators: ";",
	},
	Parser: Parser{
		Command: script("php", `php -n -d display_errors=1 -l "$1"`),
		Error:   anyOf(`Parse error: +(?P<message>.*) in .* on line (?P<line>\d+)`),
	},
	Definitions: []Rule{
		{Kind: Function, In: anywhere, Needs: "function ", Pattern: modifiers + `function\s+&?NAME`},
		{Kind: Type, In: Top | Local, Pattern: modifiers + `(?:class|interface|trait|enum)\s+NAME`},
		{Kind: Constant, In: Top | Member, Pattern: modifiers + `(?:const|case)\s+(?:\w+\s+)?NAME\s*[=;]`},
		{Kind: Field, In: Member, Needs: "$", Pattern: `[\w\s?|\\]+\$NAME`},
	},
	Import:      anyOf(`^(?:<\?php ?)?(?:use|namespace|(?:require|include)(?:_once)?)\b`),
	Function:    anyOf(`\bfunction\b`),
	Exit:        anyOf(`\b(?:exit|die)(?:\(0?\))?;`),
	Trap:        `throw new \Error("poing-probe");`,
	Directive:   anyOf(`@(?:test|dataProvider|depends|group|requires|Route|ORM)\b`),
	Suppression: anyOf(`@phpstan-ignore`, `@psalm-suppress\b`, `\bphpcs:(?:ignore|disable)`, `@codeCoverageIgnore`),
	Tests: Tests{
		Files:     camelCaseTests,
		Test:      anyOf(`\bfunction (test\w*)\(`, `#\[Test\].*\bfunction (\w+)\(`, `^(?:it|test)\(""`),
		Assertion: anyOf(`^(?:\$this->|\w+::)?(?:assert|expect)\w*\(`, `->assert\w+\(`),
		Failure:   anyOf(`^(?:\$this->|\w+::)fail\(`),
		Skip:      anyOf(`\bmarkTest(?:Skipped|Incomplete)\(`, `\)->(?:skip|todo|only)\(`, `#\[Requires\w+`),
		Detection: anyOf(`"PHPUNIT_COMPOSER_INSTALL"`),
		Report:    anyOf(`\bOK \(\d+ tests?`),
	},
	Settings: []Setting{
		{Files: []string{"composer.json"}, Keys: []string{"extra/phpstan/**"}, Scripts: "scripts"},
		{Files: []string{"{phpunit,psalm,phpcs,.phpcs}.xml{,.dist}", "phpstan*.neon{,.dist}"}, Inherited: true},
	},
	Manifests: []string{"composer.json"},
	Locks:     []string{"composer.lock"},
})

// phpLiteral takes the text outside PHP's tags for a string.
func phpLiteral(before, text []byte) (int, Kind) {
	switch {
	case hasPrefix(text, "#["):
		return 2, Operator
	case hasPrefix(text, "?>"), len(before) == 0 && !hasPrefix(text, "<?"):
		return lengthThrough(text, 0, "<?"), String
	}
	return 0, String
}
