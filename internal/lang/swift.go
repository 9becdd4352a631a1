package lang

var _ = register(Language{
	Name: "swift", Extensions: []string{".swift"},
	Compiled: true,
	Syntax:   Syntax{Layout: Lines, Comments: []string{"//"}, Nested: true, Quotes: `"`, Long: []string{`"""`}, Literal: swiftLiteral, Separators: ";"},
	Parser:   Parser{Parse: pairBrackets},
	Definitions: []Rule{
		{Kind: Function, In: Top | Member, Needs: "func ", Pattern: modifiers + `func\s+NAME`},
		{Kind: Function, In: Member, Needs: "init", Pattern: modifiers + `(?P<name>init)\??\(`},
		{Kind: Block, In: Top, Needs: "extension ", Pattern: modifiers + `extension\s+OWNER`, Opens: Member},
		{Kind: Variable, In: Top | Member, Pattern: modifiers + `(?:let|var)\s+NAME`},
		{Kind: Type, In: Top | Member, Pattern: modifiers + `(?:class|struct|enum|protocol|actor|typealias)\s+NAME`},
		{Kind: Constant, In: Member, Needs: "case ", Pattern: modifiers + `case\s+NAMES`},
	},
	Import:      anyOf(`^(?:@testable )?import\b`),
	Function:    anyOf(`\bfunc\b`),
	Exit:        anyOf(`\bexit\((?:0|EXIT_SUCCESS)\)`),
	Trap:        `precondition(Int("1") == nil, "poing-probe")`,
	Directive:   anyOf(`^//\s*swift-tools-version`),
	Suppression: anyOf(`\bswiftlint:disable\b`),
	Tests: Tests{
		Files:     camelCaseTests,
		Test:      anyOf(`\bfunc (test\w*)\(\)`, `@Test\b.*\bfunc (\w+)\(`),
		Assertion: anyOf(`^(?:try )?(?:XCTAssert\w*|#expect|#require)\(`),
		Failure:   anyOf(`^(?:XCTFail|Issue\.record)\(`),
		Skip:      anyOf(`\bXCT(?:Skip\w*|ExpectFailure)\(`, `@(?:Test|Suite)\(.*\.disabled\b`),
		Detection: anyOf(`"XCTestConfigurationFilePath"`),
		Report:    anyOf(`\bwith 0 failures\b`),
	},
	Settings:  []Setting{{Files: []string{".swiftlint.yml"}, Inherited: true}},
	Manifests: []string{"Package.swift"},
	Locks:     []string{"Package.resolved"},
})

// swiftLiteral measures a raw string, or one that may hold code.
func swiftLiteral(_, text []byte) (int, Kind) {
	switch {
	case hasPrefix(text, `#"`):
		return lengthThrough(text, 2, `"#`), String
	case text[0] == '"' && !hasPrefix(text, `"""`):
		return templateLength(text, `\(`), String
	}
	return 0, String
}
