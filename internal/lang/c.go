package lang

import (
	"bytes"
	"strings"
)

var c = register(Language{
	Name: "c", Extensions: []string{".c", ".h"},
	Compiled: true,
	Syntax:   Syntax{Layout: Semicolons, Comments: []string{"//"}, Quotes: `"`, Literal: cLiteral, Preprocessor: true, Separators: ";"},
	Parser: Parser{
		Parse: pairBrackets,
		// A missing header would end the run before the first error, so each is looked
		// for in the tree, or else gets an empty stand-in. A .h file may be for either language.
		Command: script("cc", `scratch=$(mktemp -d) || exit 126
trap 'rm -rf "$scratch"' EXIT
stubs=$scratch/1/2/3/4 # room for ../
mkdir -p "$stubs"
case $1 in
*.c) x=c ;;
*.h) x=c; grep -Eq '^[[:space:]]*(namespace|template|class|using)[ <]|::' "$1" && x=c++ ;;
*) x=c++ ;;
esac
file=$1
set -- -x $x -w
[ $x = c ] || set -- "$@" -std=gnu++20
set -- "$@" -idirafter . -idirafter "$stubs"
for pass in 1 2 3 4 5 6; do
	more=
	for header in $(cc "$@" -M -MG -MT x "$file" 2>/dev/null); do
		case $header in /* | *: | \\ | *\\ | *..*..*..*..*..*) continue ;; esac
		[ -e "$header" ] || [ -e "$stubs/$header" ] && continue
		mkdir -p "$stubs/$(dirname "$header")"
		found=$(find "$PWD" -name .git -prune -o -path "*/$header" -type f -print | head -n 1)
		if [ -n "$found" ] && [ $pass != 6 ]; then
			echo "#include \"$found\"" >"$stubs/$header"
			more=1
		else
			: >"$stubs/$header"
			echo "missing header: $header"
		fi
	done
	[ -n "$more" ] || break
done
cc "$@" -fsyntax-only "$file"`),
		Error:    anyOf(`(?m):(?P<line>\d+):(?:\d+:)? error: (?P<message>(?:expected|missing terminating|unterminated|stray|extraneous|#\w+ without|'else' without).*)`),
		Doubtful: doubtfulInC,
	},
	Definitions: []Rule{
		{Kind: Macro, In: Top | Member, Needs: "define", Pattern: `#\s*define\s+NAME`},
		{Kind: Block, In: Top, Needs: "{", Pattern: `(?:namespace|extern\s*"\s*")\s*\{`, Opens: Top},
		{Kind: Module, In: Top, Needs: "namespace ", Pattern: `(?:inline\s+)?namespace\s+NAME`},
		{Kind: Enum, In: Top | Member, Needs: "enum", Pattern: `(?:typedef\s+)?enum\b\s*(?:class\s+|struct\s+)?(?:NAME)?\s*(?:[:{]|$)`},
		{Kind: Type, In: Top | Member, Pattern: `(?:template\s*<.*>\s*|typedef\s+)?(?:class|struct|union)\b\s*(?:[A-Z_]+_[A-Z]+\s+)?(?:NAME)?\s*(?:final\s*)?(?:[:{]|$)`},
		{Kind: Type, In: Top | Member, Needs: "typedef ", Pattern: `typedef\s[^(]*\(\s*\*\s*NAME`},
		{Kind: Type, In: Top | Member, Needs: "typedef ", Pattern: `typedef\s.*[\s*]NAME\s*[;\[]`},
		{Kind: Type, In: Top | Member, Needs: "using ", Pattern: `using\s+NAME\s*=`},
		{Kind: Block, In: Top | Member, Needs: ";", Pattern: `(?:using\s.*|friend\s.*|(?:class|struct)\s+\w+);`},
		{Kind: Method, In: Top, Needs: "::", Pattern: `(?:` + typed + `)?(?:\w+::)*OWNER(?:<.*>)?::~?NAME\s*\(`},
		{Kind: Field, In: Member, Needs: "(*", Pattern: `[^(]*\(\*NAME\)`},
		{Kind: Function, In: Top | Member, Needs: "(", Pattern: typed + `NAME\s*\(`},
		{Kind: Function, In: Top, Needs: "(", Pattern: `NAME\([^;]*$`},
		{Kind: Variable, In: Top | Member, Pattern: typed + `NAMES\s*(?:[=;\[{]|:\s*\d)`},
	},
	Import:      anyOf(`^#include\b`, `^using namespace\b`),
	Function:    anyOf(`\w[ *&>][\w:]+\(.*\)\w*\{\}$`, `\]\(.*\)\{\}`),
	Exit:        anyOf(`\b(?:_|quick_)?[eE]xit\((?:0|EXIT_SUCCESS)\)`),
	Trap:        `if (*(volatile const char *)"poing-probe") __builtin_trap();`,
	Directive:   anyOf(`(?i)^\W*fall(?:s )?[- ]?thr(?:ough|u)\W*$`, `\\\s*$`),
	Suppression: anyOf(`#\s*pragma\s+warning\s*\(\s*disable`, `#\s*pragma\s+\w+\s+diagnostic\s+ignored`, `\bNOLINT`, `\bcppcheck-suppress\b`, `^#\s*define\s+(?:NDEBUG|assert)\b`),
	Tests: Tests{
		Files:     snakeCaseTests,
		Test:      anyOf(`^(?:TYPED_)?(?:TEST(?:_[FP])?|Test)\(\w+,(\w+)\)`, `^(?:START_TEST|RUN_TEST|BOOST_AUTO_TEST_CASE|TEST)\((\w+)\)`, `^(?:TEST_CASE|SCENARIO)\w*\(`, `^(?:static )?(?:void|int) (test\w+)\(.*\{\}$`),
		Assertion: anyOf(`^(?:\w+_)?(?:assert|ASSERT|EXPECT|REQUIRE|CHECK)\w*\(`),
		Failure:   anyOf(`^(?:FAIL|ADD_FAILURE|TEST_FAIL\w*|abort)\(`),
		Skip:      anyOf(`^(?:GTEST_SKIP|TEST_IGNORE\w*|SKIP)\(`, `^#if (?:0|false)$`),
		Report:    anyOf(`\[ +(?:OK|PASSED) +\]`, `\b100%+ tests passed`, `\bTests 0 Failures`),
	},
	Settings: []Setting{
		{Files: []string{".clang-tidy", "CTestCustom.cmake"}, Inherited: true},
		{Files: []string{"CMakeLists.txt"}, Text: anyOf(`\b(?:WILL_FAIL|DISABLED|SKIP_RETURN_CODE|(?:PASS|SKIP)_REGULAR_EXPRESSION)\s+[^\s)]+`, `(?im)^\s*enable_testing\s*\(`)},
	},
	Manifests: []string{"CMakeLists.txt", "meson.build", "configure.ac", "conanfile.{txt,py}", "vcpkg.json"},
	Locks:     []string{"conan.lock"},
})

var _ = register(dialect(c, "cpp", ".cc", ".cpp", ".cxx", ".hh", ".hpp"))

// cLiteral measures one of C++'s raw strings after its R.
func cLiteral(before, text []byte) (int, Kind) {
	open := bytes.IndexByte(text[:min(len(text), 18)], '(')
	if text[0] != '"' || open < 0 || !hasSuffix(before, "R") {
		return 0, String
	}
	return lengthThrough(text, open, ")"+string(text[1:open])+`"`), String
}

// certainInC are the errors that no unknown type or macro causes.
var certainInC = anyOf(`^(?:missing terminating|unterminated|stray|#|'else')`, `at end of input`, `^expected (?:primary-)?expression before ';'`,
	`^expected .*';'.* before '(?:\}|return|if|for|while|switch|break|case)'`, `^expected '[)\]]' before ';'`)

// doubtfulInC trusts every error only if the compiler had all that the old file needs.
func doubtfulInC(path string, src []byte, before, after string, e SyntaxError) bool {
	complete := !strings.Contains(before, "error") && !strings.Contains(before+after, "missing header: ")
	if complete || certainInC.Matches(e.Message) {
		return false
	}
	// A semicolon is missing at the end of a line, unless a macro there opens a loop.
	lines := strings.Split(string(Mask(path, src)), "\n")
	if !strings.HasPrefix(e.Message, "expected ';' before '") || strings.Contains(e.Message, "'{'") || e.Line < 1 || e.Line >= len(lines) {
		return true
	}
	line, next := strings.TrimSpace(lines[e.Line-1]), lines[e.Line]
	return line == "" || strings.IndexByte(";{},", line[len(line)-1]) >= 0 || indentationAt(next, 0) > indentationAt(lines[e.Line-1], 0)
}
