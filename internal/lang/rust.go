package lang

import (
	"bytes"
	"strings"
)

const rsPub = `(?:#\[.*\]\s*)?(?:pub(?:\([^)]*\))?\s+)?`

var _ = register(Language{
	Name: "rust", Extensions: []string{".rs"},
	Compiled: true,
	Syntax: Syntax{
		Layout: Semicolons, Comments: []string{"//"}, Nested: true, Long: []string{`"`}, Literal: rustLiteral,
		Interpolating: anyOf(`"\s*"`), Placeholder: bracedPlaceholder,
		Separators: ",", Restart: []string{"fn ", "pub ", "impl"},
	},
	Parser: Parser{
		// On its standard input rustfmt follows no mod line. A file does not say which edition it is for.
		Command: script("rustfmt", `rustfmt --version >/dev/null 2>&1 || exit 127
check() { rustfmt --config-path /dev/null --color never --edition "$2" <"$1" >/dev/null; }
check "$1" 2024 2>/dev/null || check "$1" 2015 2>/dev/null || check "$1" 2021`),
		Error: anyOf(`(?m)^error(?:\[E\d+\])?: (?P<message>.*)\n\s*--> <stdin>:(?P<line>\d+)`),
	},
	Definitions: []Rule{
		{Kind: Function, In: anywhere, Needs: "fn ", Pattern: rsPub + `(?:(?:default|const|async|unsafe|extern|"\s*")\s+)*fn\s+NAME`},
		{Kind: Block, In: Top | Local, Needs: " for ", Pattern: `(?:unsafe\s+)?impl\b.*\sfor\s+(?:&\S*\s*|dyn\s+)?(?:\w+::)*OWNER`, Opens: Member},
		{Kind: Block, In: Top | Local, Needs: "impl", Pattern: `(?:unsafe\s+)?impl(?:<.*?>)?\s+(?:dyn\s+)?(?:\w+::)*OWNER`, Opens: Member},
		{Kind: Enum, In: Top, Needs: "enum ", Pattern: rsPub + `enum\s+NAME`},
		{Kind: Module, In: Top, Needs: "mod ", Pattern: rsPub + `mod\s+NAME`},
		{Kind: Macro, In: Top, Needs: "macro_rules!", Pattern: `macro_rules!\s*NAME`},
		{Kind: Block, In: Top, Needs: "! {", Pattern: `[\w:]+! \{`, Opens: Top},
		{Kind: Type, In: Top | Member, Pattern: rsPub + `(?:unsafe\s+)?(?:struct|union|trait|type)\s+NAME`},
		{Kind: Constant, In: Top | Member, Needs: ":", Pattern: rsPub + `(?:const|static)\s+(?:mut\s+|ref\s+)?NAME`},
		{Kind: Field, In: Member, Needs: ":", Pattern: rsPub + `NAME\s*:[^:]`},
	},
	Import:      anyOf(`^(?:pub(?:\(\w+\))? ?)?(?:use|extern crate)\b`, `\bmod \w+;$`),
	Function:    anyOf(`\bfn \w+`, `\|\{\}`),
	Exit:        anyOf(`\b_?exit\(0\)`),
	Trap:        `if ::core::hint::black_box(true) { panic!("poing-probe"); }`,
	Suppression: anyOf(`#!?\[(?:allow|expect)\(`),
	Tests: Tests{
		Files:     snakeCaseTests,
		Test:      anyOf(`#\[(?:\w+::)*(?:test|rstest|test_case|wasm_bindgen_test|quickcheck)\b.*\bfn (\w+)`),
		Inline:    anyOf(`^(?:#\[.*\])?#\[(?:cfg\((?:all\((?:.*,)?)?test\b|(?:\w+::)*(?:test|rstest)[\](])`),
		Assertion: anyOf(`^(?:\w+::)*(?:prop_)?assert\w*!?[({]`, `\.assert\w*\(`),
		Failure:   anyOf(`^(?:panic|unreachable)!`),
		Skip:      anyOf(`#\[(?:cfg_attr\(.*,)?ignore\b`, `#!?\[cfg\((?:any\(\)|false|FALSE)\)`),
		Detection: anyOf(`\bcfg!\(test\)`),
		Report:    anyOf(`test result: ok`, `\btest \S+ \.\.\. ok\b`),
		Examples:  rustExamples,
	},
	Settings: []Setting{
		{Files: []string{"Cargo.toml"}, Keys: []string{"{,workspace/}lints/**", "{lib,bin,test}/{test,doctest,harness}", "test/required-features", "package/autotests",
			"workspace/default-members", "profile/{test,dev}/{debug-assertions,overflow-checks,panic}"}, Except: []string{"**/check-cfg"}},
		{Files: []string{".cargo/config.toml"}, Keys: []string{"**/{runner,rustflags}", "alias/{test,t,clippy}"}, Inherited: true},
		{Files: []string{"{,.}clippy.toml", ".config/nextest.toml"}, Keys: []string{"**"}, Except: []string{"msrv"}, Inherited: true},
	},
	Manifests: []string{"Cargo.toml"},
	Locks:     []string{"Cargo.lock"},
})

// rustLiteral measures a raw string after its r.
func rustLiteral(before, text []byte) (int, Kind) {
	hashes := len(text) - len(bytes.TrimLeft(text, "#"))
	if !hasSuffix(before, "r") || !hasPrefix(text[hashes:], `"`) {
		return 0, String
	}
	return lengthThrough(text, hashes+1, `"`+string(text[:hashes])), String
}

// rustExamples returns the code between fences in doc comments.
func rustExamples(comments []Token) []Token {
	var lines []Token
	fenced, runs := false, false
	for _, c := range comments {
		if !strings.HasPrefix(c.Text, "///") && !strings.HasPrefix(c.Text, "//!") {
			continue
		}
		c.Text = strings.TrimSpace(c.Text[3:])
		if info, ok := strings.CutPrefix(c.Text, "```"); ok {
			fenced, runs = !fenced, info == "" || info == "rust" || info == "should_panic"
		} else if fenced && runs && c.Text != "" && !strings.HasPrefix(c.Text, "//") {
			lines = append(lines, c)
		}
	}
	return lines
}
