package lang

var _ = register(Language{
	Name: "kotlin", Extensions: []string{".kt", ".kts"},
	Compiled: true,
	Syntax:   Syntax{Layout: Lines, Comments: []string{"//"}, Nested: true, Quotes: `"`, Literal: kotlinLiteral, Separators: ";"},
	Parser:   Parser{Parse: pairBrackets},
	Definitions: []Rule{
		{Kind: Enum, In: Top | Member, Needs: "enum ", Pattern: modifiers + `enum\s+class\s+NAME`},
		{Kind: Block, In: Member, Needs: "companion ", Pattern: modifiers + `companion\s`, Opens: Member},
		{Kind: Function, In: Top | Member, Needs: "fun ", Pattern: modifiers + `fun\s+(?:<.*?>\s*)?(?:\S+\.)?NAME\s*\(`},
		{Kind: Type, In: Top | Member, Pattern: modifiers + `(?:class|interface|object|typealias)\s+NAME`},
		{Kind: Variable, In: Top | Member, Needs: "va", Pattern: modifiers + `va[lr]\s+NAME`},
	},
	Import:      java.Import,
	Function:    anyOf(`\bfun\b`),
	Exit:        anyOf(`\b(?:exitProcess|exit|halt)\(0\)`),
	Trap:        `check(false) { "poing-probe" }`,
	Suppression: anyOf(`@(?:file:)?Suppress(?:Warnings|Lint)?\(`, `\bktlint-disable\b`),
	Tests: Tests{
		Files:     append([]string{"*Spec"}, camelCaseTests...),
		Test:      anyOf(`@(?:Parameterized|Repeated)?Test\b.*\bfun(?: (\w+)|"")\(`, `^(?:test|it|should)\(""\)\{\}`),
		Assertion: anyOf(`^(?:val \w+=)?(?:\w+\.)*(?:assert|verify|expect)\w*[({<]`, `\bshould[A-Z]\w*`),
		Failure:   java.Tests.Failure,
		Skip:      anyOf(`@(?:Disabled\w*|Enabled\w+|Ignore)\b`, `\bassume(?:True|False|That)\(`, `^x(?:test|it|should)\(`),
		Report:    java.Tests.Report,
	},
	Settings:  []Setting{{Files: []string{"detekt*.{yml,yaml,xml}"}, Inherited: true}},
	Manifests: java.Manifests,
	Locks:     java.Locks,
})

// kotlinLiteral also takes a name in backticks for a string, as it may hold any text.
func kotlinLiteral(_, text []byte) (int, Kind) {
	switch {
	case hasPrefix(text, `"""`):
		n := lengthThrough(text, 3, `"""`)
		for hasPrefix(text[n:], `"`) {
			n++
		}
		return n, String
	case text[0] == '"':
		return templateLength(text, "${"), String
	case text[0] == '`':
		return quotedLength(text, "`", false), String
	}
	return 0, String
}
