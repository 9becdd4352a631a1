package plan

import (
	"cmp"
	"strings"
	"sync"

	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lazy"
	"poing/runners/report"
)

// The codes, which mean the same whichever tool reported the failure.
const (
	syntaxError     = "syntax-error"
	unknownName     = "unknown-name"
	unknownField    = "unknown-field" // any member: a field, a method, a package's name
	unknownImport   = "unknown-import"
	unknownModule   = "unknown-module"
	unknownArgument = "unknown-argument"
	unknownValue    = "unknown-value"
	missingImport   = "missing-import"
	missingField    = "missing-field"
	missingReturn   = "missing-return"
	typeMismatch    = "type-mismatch"
	wrongArguments  = "wrong-arguments"
	unusedImport    = "unused-import"
	unusedVariable  = "unused-variable"
	invalidName     = "invalid-name"
	compileError    = "compile-error"
	lintError       = "lint"
	assertionFailed = "assertion-failed"
	runtimeError    = "runtime-error"
	timedOut        = "timeout"
	testFailed      = "test-failed"
	checkFailed     = "check-failed"
	moreFailures    = "more-failures"
)

// reading is what a tool's message says.
type reading struct {
	code      string
	name      string   // the name that it is about
	owner     string   // the type, module or function in which name was sought
	value     string   // the text of the expression that it is about
	got, want string   // two types, or two lists of arguments
	suggested []string // the tool's own guesses at name
}

// aboutName reports whether another name in place of this one could fix it.
func (r reading) aboutName() bool {
	return strings.HasPrefix(r.code, "unknown-") && r.name != ""
}

func (r reading) unused() bool { return r.code == unusedImport || r.code == unusedVariable }

// wordings lists what the tools say; the first match decides. In a pattern
// NAME is a name, OWNER, GOT and WANT are any text on the line, and ' is any
// quotation mark.
var wordings = []struct{ code, pattern string }{
	// Go
	{unknownField, `\.NAME undefined \(type OWNER has no field or method`},
	{unknownField, `^undefined: OWNER\.NAME`},
	{unknownField, `unknown field NAME in struct literal of type OWNER(?:,|$)`},
	{unknownField, `name NAME not exported by package OWNER$`},
	{unknownName, `^undefined: NAME`},
	{unusedImport, `^"(?:[^"]*/)?(?P<name>[^"/]+)" imported and not used`},
	{unusedImport, `imported as NAME and not used`},
	{unusedVariable, `declared and not used: NAME`},
	{missingField, `does not implement OWNER \(missing method (?P<want>\w+)`},
	{typeMismatch, `cannot use (?P<value>.*) \((?:[^()]*? of (?:\w+ )?type |untyped )GOT(?: constant[^()]*)?\) as WANT value`},
	{typeMismatch, `mismatched types GOT and WANT\)`},
	{wrongArguments, `(?:not enough|too many) arguments in call to OWNER[\s;]+have (?P<got>\(.*\))[\s;]+want (?P<want>\(.*\))`},
	{typeMismatch, `(?:not enough|too many) return values[\s;]+have (?P<got>\(.*\))[\s;]+want (?P<want>\(.*\))`},
	{unknownModule, `package (?P<name>\S+) is not in std|no required module provides package (?P<name>[^\s;:]+)`},

	// Python, ruff and mypy
	{runtimeError, `'NoneType' object has no attribute`},
	{typeMismatch, `Item "None" of "GOT" has no attribute`},
	{unknownName, `[Nn]ame 'NAME' is not defined|Undefined name 'NAME'`},
	{unknownImport, `cannot import name 'NAME' from 'OWNER'|Module "OWNER" has no attribute "NAME"`},
	{unknownField, `'OWNER'(?: object)? has no attribute 'NAME'|Module has no attribute 'NAME'`},
	{unknownModule, `No module named '(?P<name>[\w.]+)'|module named '(?P<name>[\w.]+)'`},
	{unknownArgument, `(?P<owner>[\w.]+)\(\) got an unexpected keyword argument 'NAME'|Unexpected keyword argument 'NAME' for 'OWNER'`},
	{wrongArguments, `(?P<owner>[\w.]+)\(\) (?:missing \d+ required|takes .* (?:was|were) given)`},
	{typeMismatch, `has incompatible type "GOT"; expected "WANT"|\(got "GOT", expected "WANT"\)|expression has type "GOT", variable has type "WANT"`},
	{unusedImport, `'(?:[\w.]*\.)?NAME' imported but unused`},
	{unusedVariable, `variable 'NAME' is assigned to but never used`},

	// JavaScript, tsc and ESLint
	{runtimeError, `SyntaxError: .*\bJSON\b`},
	{unknownName, `Cannot find name 'NAME'|'NAME' is not defined|(?:^|: )NAME is not defined`},
	{unknownField, `Property 'NAME' does not exist on type 'OWNER'(?:\.|$)|'NAME' does not exist in type 'OWNER'(?:\.|$)`},
	{unknownImport, `'"OWNER"' has no exported member(?: named)? 'NAME'|module 'OWNER' does not provide an export named 'NAME'`},
	{unknownField, `\.NAME\)? is not a (?:function|constructor)`},
	{unknownModule, `Cannot find module '(?P<name>[^'"]+)'`},
	{unknownValue, `[Tt]ype '"(?P<name>[^"]+)"' is not assignable to (?:parameter of )?type 'OWNER'\.`},
	{missingField, `Property '(?P<want>[\w$]+)' is missing in type .* but required in type 'OWNER'`},
	{typeMismatch, `[Tt]ype 'GOT' is not assignable to (?:parameter of )?type 'WANT'(?:\.| with)`},
	{wrongArguments, `Expected (?P<want>[\d-]+ arguments?), but got (?P<got>\d+)`},
	{unusedVariable, `'NAME' is (?:declared but|assigned a value but never used|defined but never used)`},

	// Rust
	{unknownName, `cannot find [a-z, ]+ 'NAME' in this scope|use of (?:undeclared|unresolved) [a-z ]+ 'NAME'`},
	{unknownField, `cannot find [a-z, ]+ 'NAME' in (?:module|crate) 'OWNER'|no field 'NAME' on type 'OWNER'`},
	{unknownField, `no [a-z, ]+ named 'NAME' found for [a-z ]+ 'OWNER'|'OWNER' has no field named 'NAME'`},
	{unknownImport, `unresolved import '(?P<owner>[\w:]+)::NAME'`},
	{missingField, `missing field '(?P<want>\w+)' in initializer of 'OWNER'`},
	{typeMismatch, `(?s:mismatched types.*?)expected 'WANT', found (?:'GOT'|(?P<got>[a-z -]+))`},
	{wrongArguments, `takes (?P<want>\d+ arguments?) but (?P<got>\d+) arguments? (?:was|were) supplied`},
	{unusedImport, `unused import: '(?:[\w:]*::)?NAME'`},
	{unusedVariable, `unused variable:? 'NAME'`},

	// Java
	{unknownField, `(?s:cannot find symbol.*?)symbol: +\w+ NAME.*\s+location: variable \S+ of type (?P<owner>[\w.]+)`},
	{unknownName, `(?s:cannot find symbol.*?)symbol: +\w+ NAME(?:.*\s+location: (?:class|interface) (?P<owner>[\w.]+))?`},
	{typeMismatch, `incompatible types: GOT cannot be converted to WANT$|possible lossy conversion from GOT to WANT$`},
	{wrongArguments, `(?:method|constructor) OWNER in .* cannot be applied to given types[\s;]+required: +WANT[\s;]+found: +GOT(?:;|$)`},

	// C#
	{unknownName, `The name 'NAME' does not exist in the current context|type or namespace name 'NAME(?:<,*>)?' could not be found`},
	{unknownField, `'OWNER' does not contain a definition for 'NAME'`},
	{unknownArgument, `overload for 'OWNER' does not have a parameter named 'NAME'`},
	{typeMismatch, `[Cc]annot (?:implicitly )?convert (?:type|from) 'GOT' to 'WANT'`},

	// C
	{unknownName, `'NAME' undeclared|(?:implicit declaration of function|unknown type name|use of undeclared identifier) 'NAME'|'NAME' was not declared in this scope`},
	{unknownField, `'OWNER'(?: \{aka .*\})? has no member named 'NAME'|no member named 'NAME' in 'OWNER'`},
	{unknownModule, `(?P<name>[\w./-]+\.h(?:pp)?): No such file or directory`},
	{typeMismatch, `incompatible types when returning type 'GOT' but 'WANT'|assigning to type 'WANT' from type 'GOT'`},

	// GDScript
	{unknownName, `Identifier "NAME" not declared in the current scope|Function "NAME\(\)" not found in base self|Could not find type "NAME"`},
	{unknownField, `Nonexistent function 'NAME' in base '(?:\w+ \()?OWNER\)?'|Cannot find member "NAME" in base "OWNER"`},
	{typeMismatch, `Cannot (?:assign a|return) value of type "?GOT"? (?:as|because the function return type is) "WANT"`},

	// Several tools
	{missingReturn, `(?i)missing return|not all code paths return|lacks ending return|control reaches end of non-void`},
	{wrongArguments, `(?i)(?:too (?:few|many)|not enough) arguments|missing (?:positional|named) argument|no argument given that corresponds|no overload for method|cannot be applied to given types`},
	{typeMismatch, `(?i)mismatched types|incompatible (?:\w+ )?types?|^cannot use `},
	{syntaxError, `(?i)syntax ?error|invalid.syntax|IndentationError|Pars(?:e|ing) error|unexpected (?:token|indent|closing delimiter)|unclosed delimiter|(?:^|: )expected (?:one of )?'[^\w']|^'?[;,:(){}\]]'? expected|reached end of file while parsing|^missing ','`},
}

type rule struct {
	code string
	pattern
}

var rules = sync.OnceValue(func() []rule {
	expand := strings.NewReplacer(
		`[^'"]`, `[^'"]`, `[^\w']`, "[^\\w'`’]",
		"NAME", `(?P<name>[\pL_$][\pL\pN_$]*)`,
		"OWNER", `(?P<owner>.+?)`, "GOT", `(?P<got>.+?)`, "WANT", `(?P<want>.+?)`,
		"'", "['\"`‘’]")
	compiled := make([]rule, len(wordings))
	for i, w := range wordings {
		compiled[i] = rule{w.code, newPattern("(?m)" + expand.Replace(w.pattern))}
	}
	return compiled
})

var (
	suggestion  = lazy.Regexp("(?i)(?:did you mean(?: to write)?:?|; maybe|but does have(?: field| method)?) ['\"`‘]*([\\pL_$][\\pL\\pN_$]*)")
	assertion   = lazyPattern(`(?i)assert|\bexpect|\bwant\b|\bgot\b|should `)
	exception   = lazyPattern(`\w(?:Error|Exception)\b|panic|\.[A-Z]\w+: `)
	thrown      = lazy.Regexp(`^(?:panic|(?:\w+ )?[\w.]+(?:Error|Exception)\w*(?: \[\w+\])?): `)
	timeout     = lazyPattern(`(?i)timed out|did not (?:end|finish)|exceeded timeout|timeout of \d`)
	syntaxRule  = lazy.Regexp(`^(?:TS1[01]\d\d|CS100[1-3]|CS1026|CS151[34]|CS1525|E999|syntax|invalid-syntax)$`)
	wantedToken = lazy.Regexp("(?:[Ee]xpected|missing) (?:one of )?['\"`‘]([;,:(){}\\]])['\"`’]|'([;,:(){}\\]])' expected|^([;,:(){}\\]]) expected|possibly missing comma")
	ourCode     = lazy.Regexp(`^[a-z]+(?:-[a-z]+)+$`)
)

// read works out what a diagnostic's message says.
func read(d diag.Diagnostic) reading {
	if r, ok := readInvalidName(d); ok {
		return r
	}
	text := brief.Start(d.Message, 600)
	if d.Kind == diag.Compile {
		// Compilers put the types and the symbol on the lines below.
		text += "\n" + brief.Start(d.Detail, 600)
	}
	m := newMessage(text)
	r := reading{code: general(d, m)}
	// An assertion that quotes an error is not that error.
	if r.code == assertionFailed {
		return r
	}
	for _, rule := range rules() {
		match := m.match(rule.pattern)
		// A test's own words, such as "parse error", are not a compiler's.
		if match == nil || r.code == testFailed && rule.NumSubexp() == 0 {
			continue
		}
		r.code = rule.code
		fields := map[string]*string{"name": &r.name, "owner": &r.owner, "value": &r.value, "got": &r.got, "want": &r.want}
		for i, group := range rule.SubexpNames() {
			if group != "" && match[i] != "" {
				*fields[group] = match[i]
			}
		}
		break
	}
	if r.aboutName() {
		for _, match := range suggestion().FindAllStringSubmatch(text, -1) {
			r.suggested = append(r.suggested, match[1])
		}
	}
	if r.code == syntaxError {
		for _, match := range wantedToken().FindAllStringSubmatch(text, 1) {
			r.want = cmp.Or(match[1], match[2], match[3], ",")
		}
	}
	// A tool that speaks our own format has chosen its code already.
	if ourCode().MatchString(d.Code) {
		r.code = d.Code
	}
	return r
}

// general is the code of a failure whose wording is not known.
func general(d diag.Diagnostic, m message) string {
	switch {
	case syntaxRule().MatchString(d.Rule):
		return syntaxError
	case d.Rule == report.RuleUnfinished || d.Kind == diag.Test && m.match(timeout()) != nil:
		return timedOut
	case d.Path == "" && d.Test == "":
		return checkFailed
	case d.Kind == diag.Lint:
		return lintError
	case d.Kind != diag.Test:
		return compileError
	case len(d.Expected) > 0:
		return assertionFailed
	// An error may say what it expected, and still be no assertion.
	case thrown().MatchString(m.text) && !strings.Contains(thrown().FindString(m.text), "Assert"):
		return runtimeError
	case newMessage(brief.Line(m.text)).match(assertion()) != nil:
		return assertionFailed
	case m.match(exception()) != nil:
		return runtimeError
	}
	return testFailed
}
