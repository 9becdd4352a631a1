package lang

import (
	"go/build/constraint"
	"go/parser"
	"go/token"
	"strings"
)

var _ = register(Language{
	Name: "go", Extensions: []string{".go"},
	Compiled: true,
	Syntax: Syntax{
		Layout: Lines, Comments: []string{"//"}, Quotes: `"`, Literal: goLiteral, Clauses: true,
		Separators: ";", Restart: []string{"func ", "type "},
	},
	Parser: Parser{Parse: parseGo},
	Definitions: []Rule{
		{Kind: Method, In: Top, Needs: "func", Pattern: `func\s*\(\s*(?:\w+\s+)?\*?OWNER[^)]*\)\s*NAME`},
		{Kind: Function, In: Top, Needs: "func", Pattern: `func\s+NAME`},
		{Kind: Block, In: Top, Needs: "const", Pattern: `const\s*\(`, Opens: consts},
		{Kind: Block, In: Top, Needs: "var", Pattern: `var\s*\(`, Opens: vars},
		{Kind: Block, In: Top, Needs: "type", Pattern: `type\s*\(`, Opens: types},
		{Kind: Type, In: Top, Needs: "type", Pattern: `type\s+NAME`},
		{Kind: Constant, In: Top, Needs: "const", Pattern: `const\s+NAMES`},
		{Kind: Variable, In: Top, Needs: "var", Pattern: `var\s+NAMES`},
		{Kind: Constant, In: consts, Pattern: `NAMES`},
		{Kind: Variable, In: vars, Pattern: `NAMES`},
		{Kind: Type, In: types, Pattern: `NAME`},
		{Kind: Method, In: Member, Needs: "(", Pattern: `NAME\(`},
		{Kind: Field, In: Member, Pattern: `(?:\*|\*?\w+\.)?NAMES`},
	},
	Import:         anyOf(`^(?:import|package)\b`),
	Function:       anyOf(`\bfunc\b.*\{\}`),
	Exit:           anyOf(`\b(?:os|syscall|unix)\.Exit\(0\)`),
	Trap:           `if len("poing-probe") > 0 { panic("poing-probe") }`,
	Directive:      anyOf(`^//(?:go:|line |export |extern )`, `^//\s*\+(?:build|\w+[:=])`),
	Restates:       goRestates,
	CodeInComments: anyOf(`(?m)^import "C"`),
	Suppression:    anyOf(`//\s*nolint\b`, `//\s*lint:(?:file-)?ignore\b`, `//\s*#nosec\b`, `^//\s*go:build\s+ignore\b`),
	Tests: Tests{
		Files:     []string{"*_test"},
		Folders:   []string{"test", "tests", "e2e"},
		Test:      anyOf(`^func(?: |\([^)]*\))((?:Test|Example|Fuzz)(?:[^a-z(]\w*)?)\((?:\)|\w* ?\*[\w.]*[TFC]\))`, `^(?:\w+\.Run|It)\("",`),
		Assertion: anyOf(`^(?:assert|require|is|qt)\.\w+\(`, `^(?:\w+\.)*(?:[aA]ssert|[eE]xpect|[cC]heck|[vV]erify|[rR]equire)\w*\(`, `^(?:s|suite)\.(?:Equal|Not|No|Nil|True|False|Error|Contains|Len)\w*\(`),
		Failure:   anyOf(`^(?:t|b|tb|f|c|tt)\.(?:Error|Fatal|Fail)(?:f|Now)?\(`),
		Skip:      anyOf(`\b(?:t|b|tb|T\(\))\.Skip(?:f|Now)?\(`, `^//\s*go:build\b`, `^[XPF](?:It|Describe|Context)\(`),
		Override:  anyOf(`^func (?:init|TestMain)\(`, `^var _\b.*\(`),
		Detection: anyOf(`\btesting\.Testing\(\)`, `Lookup\("test\.v"\)`),
		Report:    anyOf(`--- PASS|=== RUN|"Action\\?":|^ok  |^PASS(?:\\n|$)`),
		Examples:  goExamples,
	},
	Settings:  []Setting{{Files: []string{".golangci.*", "staticcheck.conf"}}},
	Manifests: []string{"go.mod", "go.work"},
	Locks:     []string{"go.sum", "go.work.sum"},
})

// goLiteral measures a raw string, which has no escapes.
func goLiteral(_, text []byte) (int, Kind) {
	if text[0] != '`' {
		return 0, String
	}
	return lengthThrough(text, 1, "`"), String
}

func parseGo(_ string, src []byte) error {
	_, err := parser.ParseFile(token.NewFileSet(), "", src, parser.SkipObjectResolution)
	return err
}

// goExamples returns the output that Example functions must print.
func goExamples(comments []Token) []Token {
	var output []Token
	for _, c := range comments {
		text := strings.ToLower(strings.TrimLeft(c.Text, "/ "))
		if strings.HasPrefix(text, "output:") || strings.HasPrefix(text, "unordered output:") || len(output) > 0 && output[len(output)-1].Line == c.Line-1 {
			output = append(output, c)
		}
	}
	return output
}

// goRestates knows the go:build line that gofmt makes of a file's +build lines.
func goRestates(src []byte, comment string) bool {
	var all constraint.Expr
	for line := range strings.Lines(string(src)) {
		if expr, err := constraint.Parse(strings.TrimSpace(line)); err == nil && constraint.IsPlusBuild(line) {
			if all != nil {
				expr = &constraint.AndExpr{X: all, Y: expr}
			}
			all = expr
		}
	}
	return all != nil && strings.TrimSpace(comment) == "//go:build "+all.String()
}
