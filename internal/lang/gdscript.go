package lang

var _ = register(Language{
	Name: "gdscript", Extensions: []string{".gd"},
	Syntax: Syntax{Layout: Indentation, Comments: []string{"#"}, Quotes: `"'`, Long: []string{`"""`}, SameQuotes: true, Docstrings: true, Restart: []string{"func "}},
	Parser: Parser{Parse: pairBrackets},
	Definitions: []Rule{
		{Kind: Function, In: Top | Member, Needs: "func ", Pattern: modifiers + `func\s+NAME`},
		{Kind: Type, In: Top | Member, Needs: "class", Pattern: modifiers + `class(?:_name)?\s+NAME`},
		{Kind: Enum, In: Top | Member, Needs: "enum", Pattern: `enum\b\s*(?:NAME)?`},
		{Kind: Signal, In: Top | Member, Needs: "signal ", Pattern: `signal\s+NAME`},
		{Kind: Constant, In: Top | Member, Needs: "const ", Pattern: `const\s+NAME`},
		{Kind: Variable, In: Top | Member, Needs: "var ", Pattern: modifiers + `var\s+NAME`},
	},
	Import:      anyOf(`^extends\b`, `^const \w+:?=preload\(`),
	Function:    anyOf(`\bfunc\b`),
	Exit:        anyOf(`\bquit\(0?\)`),
	Trap:        `assert(false, "poing-probe")`,
	Suppression: anyOf(`#\s*gdlint\s*:\s*(?:ignore|disable)`, `@warning_ignore\b`),
	Tests: Tests{
		Files:     snakeCaseTests,
		Test:      anyOf(`\bfunc (test\w*)\(`),
		Assertion: anyOf(`^(?:await )?assert\w*\(`),
		Failure:   anyOf(`^fail(?:_test)?\(`),
		Skip:      anyOf(`^pending\(`, `\bdo_skip:?=true`, `^func should_skip_script\(`),
		Report:    anyOf(`\bAll tests passed\b`),
	},
	Settings:  []Setting{{Files: []string{"{,.}gdlintrc", ".gutconfig.json"}, Inherited: true}},
	Manifests: []string{"project.godot"},
})
