package lang

var java = register(Language{
	Name: "java", Extensions: []string{".java"},
	Compiled: true,
	Syntax:   Syntax{Layout: Semicolons, Comments: []string{"//"}, Quotes: `"`, Long: []string{`"""`}, Separators: ";"},
	Parser: Parser{
		Command: script("javac", `javac -J-Duser.language=en -J-XX:TieredStopAtLevel=1 -encoding UTF-8 -proc:none -XDshould-stop.ifError=PARSE -XDshould-stop.ifNoError=PARSE "$1"`),
		Error:   anyOf(`(?m)\.java:(?P<line>\d+): error: (?P<message>.*(?:expected|illegal|unclosed|reached end|not a statement|without|orphaned|malformed|invalid method).*)`),
	},
	Definitions: []Rule{
		{Kind: Module, In: Top, Needs: "namespace ", Pattern: `namespace\s+(?:\w+\.)*NAME`},
		{Kind: Enum, In: Top | Member, Needs: "enum ", Pattern: modifiers + `enum\s+NAME`},
		{Kind: Type, In: Top | Member, Pattern: modifiers + `(?:class|@?interface|struct|record(?:\s+class|\s+struct)?)\s+NAME`},
		{Kind: Function, In: Member, Needs: "(", Pattern: typed + `NAME\s*(?:<[\w\s,]*>)?\(`},
		{Kind: Field, In: Member, Pattern: typed + `NAMES\s*(?:[=;{]|$)`},
	},
	Import:      anyOf(`^(?:import|package)\b`),
	Function:    anyOf(`\w[ >\]]\w+\(.*\)(?:throws [\w.,]+)?\{\}$`, `->\{\}`),
	Exit:        anyOf(`\.(?:exit|halt)\(0\)`),
	Trap:        `if (true) throw new Error("poing-probe");`,
	Suppression: anyOf(`@Suppress(?:FB)?Warnings\b`, `\bCHECKSTYLE[:.]OFF\b`, `\bNO(?:PMD|SONAR)\b`),
	Tests: Tests{
		Files:     append([]string{"*[a-z]IT"}, camelCaseTests...),
		Test:      anyOf(`@(?:Parameterized|Repeated)?Test\b.*\bvoid (\w+)\(`, `\bpublic void (test\w*)\(\)`),
		Assertion: anyOf(`^(?:\w+\.)*(?:assert|verify|expect)\w*[ (!]`, `\.andExpect\(`),
		Failure:   anyOf(`^(?:Assert\w*\.)?fail\(`, `^throw new AssertionError\(`),
		Skip:      anyOf(`@(?:Disabled\w*|Enabled\w+|Ignore)\b`, `\bassume(?:True|False|That)\(`, `@Test\(.*\benabled=false`),
		Report:    anyOf(`\bTests run: `, `<testsuite\b`),
	},
	Settings: []Setting{
		{Files: []string{"pom.xml"}, Except: []string{"**/{version,groupId,artifactId}", "**/dependencies/**"}, Keys: []string{
			"**/plugin:*{surefire,failsafe,checkstyle,spotless}*/**", "**/properties/{skipTests,maven.test.*,test,*.skip}", "**/{testFailureIgnore,testSourceDirectory}"}},
		{Files: []string{"build.gradle", "build.gradle.kts"},
			Text: anyOf(`(?m)\b(?:ignoreFailures|(?:ex|in)clude(?:TestsMatching|Tags|Categories)|allWarningsAsErrors)\b.*`, `(?s)\b[tT]est\b[^\n{}]*(?:\{[^{}]*?|\.)\b(?:enabled|isEnabled|onlyIf|exclude)\b[^\n]*`)},
		{Files: []string{"junit-platform.properties", "maven.config", "checkstyle*.xml"}, Inherited: true},
	},
	Manifests: []string{"pom.xml", "{build,settings}.gradle{,.kts}", "libs.versions.toml"},
	Locks:     []string{"gradle.lockfile"},
})
