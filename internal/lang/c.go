package lang

import "bytes"

var c = register(Language{
	Name: "c", Extensions: []string{".c", ".h"},
	Compiled: true,
	Syntax:   Syntax{Layout: Semicolons, Comments: []string{"//"}, Quotes: `"`, Literal: cLiteral, Preprocessor: true, Separators: ";"},
	Parser: Parser{
		// A missing header would end the run before the first error, so each gets an
		// empty stand-in. A .h file may be for either language.
		Command: script("cc", `stubs=$(mktemp -d) || exit 126
trap 'rm -rf "$stubs"' EXIT
case $1 in
*.c) x=c ;;
*.h) x=c; grep -Eq '^[[:space:]]*(namespace|template|class|using)[ <]|::' "$1" && x=c++ ;;
*) x=c++ ;;
esac
set -- "$1" -x $x -w -idirafter . -idirafter include -idirafter src
[ $x = c ] || set -- "$@" -std=gnu++20
file=$1; shift
for header in $(cc "$@" -M -MG "$file" 2>/dev/null); do
	case $header in /* | *: | \\ | *..*) continue ;; esac
	[ -e "$header" ] && continue
	mkdir -p "$stubs/$(dirname "$header")"
	found=$(find "$PWD" -path "*/$header" -type f | head -n 1)
	if [ -n "$found" ]; then echo "#include \"$found\""; fi >"$stubs/$header"
	[ -n "$found" ] && for inner in $(cc "$@" -M -MG "$found" 2>/dev/null); do
		case $inner in /* | *: | \\ | *..*) continue ;; esac
		[ -e "$inner" ] || [ -e "$stubs/$inner" ] || { mkdir -p "$stubs/$(dirname "$inner")" && : >"$stubs/$inner"; }
	done
done
cc "$@" -idirafter "$stubs" -fsyntax-only "$file"`),
		Error:   anyOf(`(?m):(?P<line>\d+):(?:\d+:)? error: (?P<message>(?:expected|missing terminating|unterminated|stray|extraneous|#\w+ without|'else' without).*)`),
		Unknown: anyOf(`(?m):(\d+):\d+: error: .*(?:undeclared|unknown type|not (?:been )?declared|does not name a|is not a member|incomplete type)`),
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
		Test:      anyOf(`^(?:TYPED_)?(?:TEST(?:_[FP])?|Test)\(\w+,(\w+)\)`, `^(?:START_TEST|BOOST_AUTO_TEST_CASE|TEST)\((\w+)\)`, `^(?:TEST_CASE|SCENARIO)\w*\(`, `^(?:static )?(?:void|int) (test\w+)\(.*\{\}$`),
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
