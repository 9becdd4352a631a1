package lang

var _ = register(Language{
	Name: "csharp", Extensions: []string{".cs"},
	Compiled: true,
	Syntax: Syntax{
		Layout: Semicolons, Comments: []string{"//"}, Quotes: `"`, Literal: csharpLiteral, Preprocessor: true,
		Interpolating: anyOf(`\$@?"\s*"`), Placeholder: bracedPlaceholder, Separators: ";",
	},
	Parser:      Parser{Parse: pairBrackets},
	Definitions: java.Definitions,
	Import:      anyOf(`^(?:global )?using (?:static )?[\w.=]+;`),
	Function:    anyOf(`\w[ >\]]\w+\(.*\)\{\}$`, `=>\{\}`),
	Exit:        anyOf(`\bEnvironment\.Exit\(0\)`),
	Trap:        `if (System.Environment.NewLine != null) throw new System.Exception("poing-probe");`,
	Suppression: anyOf(`#\s*pragma\s+warning\s+disable`, `\bSuppressMessage\b`, `#\s*nullable\s+disable`),
	Tests: Tests{
		Files:     camelCaseTests,
		Test:      anyOf(`[\[,](?:Fact|Theory|Test|TestCase|TestMethod|DataTestMethod)\b.*\b(?:void|Task) (\w+)\(`),
		Assertion: anyOf(`^(?:var \w+=)?(?:await )?\w*Assert\w*[.(]`, `\.(?:Should|Verify)\w*[(<]`),
		Failure:   anyOf(`^Assert\.Fail\(`),
		Skip:      anyOf(`[\[,](?:Ignore|Explicit)\b`, `\bSkip=""`, `^Assert\.(?:Ignore|Inconclusive|Pass|Skip\w*)\(`),
		Report:    anyOf(`\bPassed!`),
	},
	Settings: []Setting{
		{Files: []string{"*.{csproj,fsproj,props,targets}"},
			Keys: []string{"**/{NoWarn,TreatWarningsAsErrors,WarningsAsErrors,WarningsNotAsErrors,IsTestProject,VSTest*,Nullable}", "**/Compile/@Remove"}},
		{Files: []string{".editorconfig", ".globalconfig"}, Keys: []string{"**/dotnet_{,analyzer_}diagnostic.*"}, Inherited: true},
		{Files: []string{"*.runsettings", "xunit.runner.json"}, Inherited: true},
	},
	Manifests: []string{"*.{csproj,fsproj,sln}", "Directory.{Build,Packages}.props"},
	Locks:     []string{"packages.lock.json"},
})

// csharpLiteral measures the strings that have no escapes, or hold code.
func csharpLiteral(before, text []byte) (int, Kind) {
	switch {
	case text[0] != '"':
	case hasSuffix(before, "@", "@$"):
		n := lengthThrough(text, 1, `"`)
		for hasPrefix(text[n:], `"`) {
			n = lengthThrough(text, n+1, `"`)
		}
		return n, String
	case hasPrefix(text, `"""`):
		return lengthThrough(text, 3, `"""`), String
	case hasSuffix(before, "$"):
		return templateLength(text, "{"), String
	}
	return 0, String
}
