package symbols

import (
	"regexp"
	"strings"
	"sync"
)

var extensions = map[string]string{
	".go": "go", ".py": "python", ".pyi": "python", ".pyx": "python",
	".js": "javascript", ".jsx": "javascript", ".mjs": "javascript", ".cjs": "javascript",
	".ts": "typescript", ".tsx": "typescript", ".mts": "typescript", ".cts": "typescript",
	".rs": "rust", ".java": "java", ".cs": "csharp", ".c": "c", ".h": "c",
	".cc": "cpp", ".cpp": "cpp", ".cxx": "cpp", ".hh": "cpp", ".hpp": "cpp",
	".gd": "gdscript", ".kt": "kotlin", ".kts": "kotlin", ".rb": "ruby", ".php": "php", ".swift": "swift",
}

// scope is a set of places where a line can stand.
type scope uint8

const (
	top      scope = 1 << iota // in the file or a namespace
	member                     // in the body of a type
	local                      // in a function, or in brackets that belong to no symbol
	consts                     // in Go's const ( )
	vars                       // in Go's var ( )
	types                      // in Go's type ( )
	anywhere = top | member | local
)

// These kinds exist only in the table.
const (
	enum  = "enum"  // a Type whose body starts with a list of constants
	block = "block" // a scope that is no symbol, such as Rust's impl
)

// rule is one way to write a definition. Its pattern is matched against a line
// without its indentation, comments and the contents of its strings.
type rule struct {
	kind    string
	in      scope
	needs   string // a line without this text cannot match, which spares the pattern
	pattern string // NAME captures the name, NAMES a list of them, OWNER the container
	opens   scope  // what the body is, where the kind does not say
	re      *regexp.Regexp
}

// language is how to read one language.
type language struct {
	comment  string   // starts a comment that runs to the end of the line
	indented bool     // bodies are marked by indentation, and there are no block comments
	quotes   string   // open strings; any other ' can only start a character
	long     []string // open and close strings that span lines
	regexps  bool     // has /literals/
	restart  []string // at the margin these are outside all brackets, even after one was left open
	inline   string   // separates members that share a line
	rules    []rule
}

const (
	ident = `[\pL_$][\pL\pN_$]*`
	// modifiers are the words and annotations before a keyword.
	modifiers = `(?:(?:@[\w.]+(?:\([^)]*\))?|\[[^\]]*\]|[a-z-]+(?:\([^)]*\))?)\s+)*`
	// typed is the modifiers and the type before a name, as C writes them.
	typed = `(?:@[\w.]+(?:\([^)]*\))?\s+)*[\w<\[][\w\s.:<>,\[\]?*&]*?[\s*&]`
	rsPub = `(?:#\[.*\]\s*)?(?:pub(?:\([^)]*\))?\s+)?`
	// jsFunction is the start of a function used as a value.
	jsFunction = `\s*(?:async\s*)?(?:function\b|(?:<.*>)?\(.*\)\s*(?::.*)?=>|[\w$]+\s*=>|\(\{?$)`
)

var golang = language{
	comment: "//", quotes: `"`, long: []string{"`"}, inline: ";", restart: []string{"func ", "type "},
	rules: []rule{
		{kind: Method, in: top, needs: "func", pattern: `func\s*\(\s*(?:\w+\s+)?\*?OWNER[^)]*\)\s*NAME`},
		{kind: Function, in: top, needs: "func", pattern: `func\s+NAME`},
		{kind: block, in: top, needs: "const", pattern: `const\s*\(`, opens: consts},
		{kind: block, in: top, needs: "var", pattern: `var\s*\(`, opens: vars},
		{kind: block, in: top, needs: "type", pattern: `type\s*\(`, opens: types},
		{kind: Type, in: top, needs: "type", pattern: `type\s+NAME`},
		{kind: Constant, in: top, needs: "const", pattern: `const\s+NAMES`},
		{kind: Variable, in: top, needs: "var", pattern: `var\s+NAMES`},
		{kind: Constant, in: consts, pattern: `NAMES`},
		{kind: Variable, in: vars, pattern: `NAMES`},
		{kind: Type, in: types, pattern: `NAME`},
		{kind: Method, in: member, needs: "(", pattern: `NAME\(`},
		{kind: Field, in: member, pattern: `(?:\*|\*?\w+\.)?NAMES`},
	},
}

var python = language{
	comment: "#", indented: true, quotes: `"'`, long: []string{`"""`, `'''`}, restart: []string{"def ", "class "},
	rules: []rule{
		{kind: Function, in: top | member, needs: "def ", pattern: `(?:async\s+|cp?)?def\s+NAME\s*[(\[]`},
		{kind: Type, in: anywhere, needs: "class ", pattern: `(?:cdef\s+)?class\s+NAME`},
		{kind: Type, in: top, needs: "type ", pattern: `type\s+NAME`},
		{kind: Field, in: local, needs: "self.", pattern: `self\.NAME\s*(?::[^=]+)?=(?:[^=]|$)`},
		{kind: Variable, in: top | member, needs: "=", pattern: `NAMES\s*=(?:[^=]|$)`},
		{kind: Variable, in: top | member, needs: ":", pattern: `NAME\s*:\s*\S`},
	},
}

var javascript = language{
	comment: "//", quotes: `"'`, long: []string{"`"}, regexps: true, inline: ";,", restart: []string{"export "},
	rules: []rule{
		{kind: Function, in: anywhere, needs: "function", pattern: modifiers + `function[\s*]+NAME`},
		{kind: Type, in: anywhere, needs: "class ", pattern: modifiers + `class\s+NAME`},
		{kind: Type, in: top, needs: "interface ", pattern: modifiers + `interface\s+NAME`},
		{kind: Type, in: top, needs: "type ", pattern: `(?:export\s+)?(?:declare\s+)?type\s+NAME\s*[<=]`},
		{kind: enum, in: top, needs: "enum ", pattern: modifiers + `enum\s+NAME`},
		{kind: Module, in: top, needs: "namespace ", pattern: modifiers + `namespace\s+NAME`},
		{kind: Function, in: anywhere, needs: "=", pattern: `(?:export\s+)?(?:const|let|var)\s+NAME\s*(?::[^=]+)?=` + jsFunction},
		{kind: Function, in: top, needs: "exports.", pattern: `(?:module\.)?exports\.NAME\s*=` + jsFunction},
		{kind: Function, in: top, needs: "exports", pattern: `(?:module\.)?exports\s*=\s*(?:async\s+)?function\s+NAME`},
		{kind: Field, in: local, needs: "this.", pattern: `this\.NAME\s*=[^=]`},
		{kind: Method, in: top | local, needs: "=", pattern: `OWNER(?:\.prototype)?\.NAME\s*=` + jsFunction},
		{kind: Variable, in: top, needs: "{", pattern: `(?:export\s+)?(?:const|let|var)\s+NAME\s*(?::[^=]+)?=\s*\{`, opens: member},
		{kind: Constant, in: top, needs: "const ", pattern: modifiers + `const\s+NAME`},
		{kind: Variable, in: top, pattern: modifiers + `(?:let|var)\s+NAME`},
		{kind: block, in: top, needs: "export", pattern: `(?:module\.exports\s*=|export\s+default)\s*(?:class\s*)?\{`, opens: member},
		{kind: Function, in: member, needs: "(", pattern: modifiers + `[*#]?NAME\??\s*(?:<.*>)?\(`},
		{kind: Function, in: member, pattern: modifiers + `#?NAME\s*[:=]` + jsFunction},
		{kind: Field, in: member, pattern: modifiers + `#?NAME[?!]?\s*(?:[:=;]|$)`},
	},
}

var rust = language{
	comment: "//", long: []string{`"`}, inline: ",", restart: []string{"fn ", "pub ", "impl"},
	rules: []rule{
		{kind: Function, in: anywhere, needs: "fn ", pattern: rsPub + `(?:(?:default|const|async|unsafe|extern|"\s*")\s+)*fn\s+NAME`},
		{kind: block, in: top | local, needs: " for ", pattern: `(?:unsafe\s+)?impl\b.*\sfor\s+(?:&\S*\s*|dyn\s+)?(?:\w+::)*OWNER`, opens: member},
		{kind: block, in: top | local, needs: "impl", pattern: `(?:unsafe\s+)?impl(?:<.*?>)?\s+(?:dyn\s+)?(?:\w+::)*OWNER`, opens: member},
		{kind: enum, in: top, needs: "enum ", pattern: rsPub + `enum\s+NAME`},
		{kind: Module, in: top, needs: "mod ", pattern: rsPub + `mod\s+NAME`},
		{kind: Macro, in: top, needs: "macro_rules!", pattern: `macro_rules!\s*NAME`},
		{kind: block, in: top, needs: "! {", pattern: `[\w:]+! \{`, opens: top},
		{kind: Type, in: top | member, pattern: rsPub + `(?:unsafe\s+)?(?:struct|union|trait|type)\s+NAME`},
		{kind: Constant, in: top | member, needs: ":", pattern: rsPub + `(?:const|static)\s+(?:mut\s+|ref\s+)?NAME`},
		{kind: Field, in: member, needs: ":", pattern: rsPub + `NAME\s*:[^:]`},
	},
}

// java also reads C#.
var java = language{
	comment: "//", quotes: `"`, long: []string{`"""`}, inline: ";",
	rules: []rule{
		{kind: Module, in: top, needs: "namespace ", pattern: `namespace\s+(?:\w+\.)*NAME`},
		{kind: enum, in: top | member, needs: "enum ", pattern: modifiers + `enum\s+NAME`},
		{kind: Type, in: top | member, pattern: modifiers + `(?:class|@?interface|struct|record(?:\s+class|\s+struct)?)\s+NAME`},
		{kind: Function, in: member, needs: "(", pattern: typed + `NAME\s*(?:<[\w\s,]*>)?\(`},
		{kind: Field, in: member, pattern: typed + `NAMES\s*(?:[=;{]|$)`},
	},
}

// c also reads C++.
var c = language{
	comment: "//", quotes: `"`, inline: ";",
	rules: []rule{
		{kind: Macro, in: top | member, needs: "define", pattern: `#\s*define\s+NAME`},
		{kind: block, in: top, needs: "{", pattern: `(?:namespace|extern\s*"\s*")\s*\{`, opens: top},
		{kind: Module, in: top, needs: "namespace ", pattern: `(?:inline\s+)?namespace\s+NAME`},
		{kind: enum, in: top | member, needs: "enum", pattern: `(?:typedef\s+)?enum\b\s*(?:class\s+|struct\s+)?(?:NAME)?\s*(?:[:{]|$)`},
		{kind: Type, in: top | member, pattern: `(?:template\s*<.*>\s*|typedef\s+)?(?:class|struct|union)\b\s*(?:[A-Z_]+_[A-Z]+\s+)?(?:NAME)?\s*(?:final\s*)?(?:[:{]|$)`},
		{kind: Type, in: top | member, needs: "typedef ", pattern: `typedef\s[^(]*\(\s*\*\s*NAME`},
		{kind: Type, in: top | member, needs: "typedef ", pattern: `typedef\s.*[\s*]NAME\s*[;\[]`},
		{kind: Type, in: top | member, needs: "using ", pattern: `using\s+NAME\s*=`},
		{kind: block, in: top | member, needs: ";", pattern: `(?:using\s.*|friend\s.*|(?:class|struct)\s+\w+);`},
		{kind: Method, in: top, needs: "::", pattern: `(?:` + typed + `)?(?:\w+::)*OWNER(?:<.*>)?::~?NAME\s*\(`},
		{kind: Field, in: member, needs: "(*", pattern: `[^(]*\(\*NAME\)`},
		{kind: Function, in: top | member, needs: "(", pattern: typed + `NAME\s*\(`},
		{kind: Function, in: top, needs: "(", pattern: `NAME\([^;]*$`},
		{kind: Variable, in: top | member, pattern: typed + `NAMES\s*(?:[=;\[{]|:\s*\d)`},
	},
}

var gdscript = language{
	comment: "#", indented: true, quotes: `"'`, long: []string{`"""`}, restart: []string{"func "},
	rules: []rule{
		{kind: Function, in: top | member, needs: "func ", pattern: modifiers + `func\s+NAME`},
		{kind: Type, in: top | member, needs: "class", pattern: modifiers + `class(?:_name)?\s+NAME`},
		{kind: enum, in: top | member, needs: "enum", pattern: `enum\b\s*(?:NAME)?`},
		{kind: Signal, in: top | member, needs: "signal ", pattern: `signal\s+NAME`},
		{kind: Constant, in: top | member, needs: "const ", pattern: `const\s+NAME`},
		{kind: Variable, in: top | member, needs: "var ", pattern: modifiers + `var\s+NAME`},
	},
}

var kotlin = language{
	comment: "//", quotes: `"`, long: []string{`"""`}, inline: ";",
	rules: []rule{
		{kind: enum, in: top | member, needs: "enum ", pattern: modifiers + `enum\s+class\s+NAME`},
		{kind: block, in: member, needs: "companion ", pattern: modifiers + `companion\s`, opens: member},
		{kind: Function, in: top | member, needs: "fun ", pattern: modifiers + `fun\s+(?:<.*?>\s*)?(?:\S+\.)?NAME\s*\(`},
		{kind: Type, in: top | member, pattern: modifiers + `(?:class|interface|object|typealias)\s+NAME`},
		{kind: Variable, in: top | member, needs: "va", pattern: modifiers + `va[lr]\s+NAME`},
	},
}

var ruby = language{
	comment: "#", indented: true, quotes: `"'`, regexps: true, restart: []string{"def ", "class "},
	rules: []rule{
		{kind: Function, in: top | member, needs: "def ", pattern: modifiers + `def\s+(?:self\.)?(?P<name>\w+[?!=]?)`},
		{kind: Type, in: top | member, pattern: `(?:class|module)\s+(?:\w+::)*NAME`},
		{kind: Field, in: member, needs: "attr_", pattern: `attr_\w+\s+(?P<name>:\w+(?:,\s*:\w+)*)`},
		{kind: Constant, in: top | member, needs: "=", pattern: `(?P<name>[A-Z]\w*)\s*=[^=]`},
	},
}

var php = language{
	comment: "//", quotes: `"'`, inline: ";",
	rules: []rule{
		{kind: Function, in: anywhere, needs: "function ", pattern: modifiers + `function\s+&?NAME`},
		{kind: Type, in: top | local, pattern: modifiers + `(?:class|interface|trait|enum)\s+NAME`},
		{kind: Constant, in: top | member, pattern: modifiers + `(?:const|case)\s+(?:\w+\s+)?NAME\s*[=;]`},
		{kind: Field, in: member, needs: "$", pattern: `[\w\s?|\\]+\$NAME`},
	},
}

var swift = language{
	comment: "//", quotes: `"`, long: []string{`"""`}, inline: ";",
	rules: []rule{
		{kind: Function, in: top | member, needs: "func ", pattern: modifiers + `func\s+NAME`},
		{kind: Function, in: member, needs: "init", pattern: modifiers + `(?P<name>init)\??\(`},
		{kind: block, in: top, needs: "extension ", pattern: modifiers + `extension\s+OWNER`, opens: member},
		{kind: Variable, in: top | member, pattern: modifiers + `(?:let|var)\s+NAME`},
		{kind: Type, in: top | member, pattern: modifiers + `(?:class|struct|enum|protocol|actor|typealias)\s+NAME`},
		{kind: Constant, in: member, needs: "case ", pattern: modifiers + `case\s+NAMES`},
	},
}

// languages compiles each table when it is first used.
var languages = map[string]func() *language{
	"go": golang.lazy(), "python": python.lazy(), "javascript": javascript.lazy(), "typescript": javascript.lazy(),
	"rust": rust.lazy(), "java": java.lazy(), "csharp": java.lazy(), "c": c.lazy(), "cpp": c.lazy(),
	"gdscript": gdscript.lazy(), "kotlin": kotlin.lazy(), "ruby": ruby.lazy(), "php": php.lazy(), "swift": swift.lazy(),
}

func (l language) lazy() func() *language {
	return sync.OnceValue(func() *language {
		expand := strings.NewReplacer(
			"NAMES", `(?P<name>`+ident+`(?:\s*,\s*`+ident+`)*)`,
			"NAME", `(?P<name>`+ident+`)`,
			"OWNER", `(?P<owner>`+ident+`)`)
		l.rules = append([]rule(nil), l.rules...)
		for i := range l.rules {
			l.rules[i].re = regexp.MustCompile("^" + expand.Replace(l.rules[i].pattern))
		}
		return &l
	})
}
