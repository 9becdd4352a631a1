package lang

import "strings"

// The kinds of definition.
const (
	Type     = "type" // also classes, interfaces and traits
	Function = "function"
	Method   = "method"
	Field    = "field"
	Constant = "constant"
	Variable = "variable"
	Module   = "module"
	Signal   = "signal"
	Macro    = "macro"
	Enum     = "enum"  // a Type whose body starts with a list of constants
	Block    = "block" // a scope that defines no name, such as Rust's impl
)

// Scope is a set of places where a line can stand.
type Scope uint8

// The places.
const (
	Top      Scope = 1 << iota // in the file or a namespace
	Member                     // in the body of a type
	Local                      // in a function, or in brackets that belong to no definition
	consts                     // in a group of constants
	vars                       // in a group of variables
	types                      // in a group of types
	anywhere = Top | Member | Local
)

// Rule is one way to write a definition. Its pattern is matched against a line
// without its indentation, comments and the contents of its strings.
type Rule struct {
	Kind    string
	In      Scope
	Needs   string // a line without this text cannot match, which spares the pattern
	Pattern string // NAME captures the name, NAMES a list of them, OWNER the container
	Opens   Scope  // what the body is, where the kind does not say
}

// Identifier is the pattern of a name.
const Identifier = `[\pL_$][\pL\pN_$]*`

const (
	// modifiers are the words and annotations before a keyword.
	modifiers = `(?:(?:@[\w.]+(?:\([^)]*\))?|\[[^\]]*\]|[a-z-]+(?:\([^)]*\))?)\s+)*`
	// typed is the modifiers and the type before a name, as C writes them.
	typed = `(?:@[\w.]+(?:\([^)]*\))?\s+)*[\w<\[][\w\s.:<>,\[\]?*&]*?[\s*&]`
)

// Expression returns the rule's regular expression, with the groups name and owner.
func (r Rule) Expression() string {
	return "^" + strings.NewReplacer(
		"NAMES", `(?P<name>`+Identifier+`(?:\s*,\s*`+Identifier+`)*)`,
		"NAME", `(?P<name>`+Identifier+`)`,
		"OWNER", `(?P<owner>`+Identifier+`)`).Replace(r.Pattern)
}
