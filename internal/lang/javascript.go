package lang

import (
	"fmt"
	"path"

	"github.com/evanw/esbuild/pkg/api"
)

// jsFunction is the start of a function used as a value.
const jsFunction = `\s*(?:async\s*)?(?:function\b|(?:<.*>)?\(.*\)\s*(?::.*)?=>|[\w$]+\s*=>|\(\{?$)`

var javascript = register(Language{
	Name: "javascript", Extensions: []string{".js", ".jsx", ".mjs", ".cjs"}, Interpreters: []string{"node"},
	Embedded: []string{".vue", ".svelte", ".astro"},
	Syntax: Syntax{
		Layout: Lines, Comments: []string{"//"}, Quotes: `"'`, Long: []string{"`"}, SameQuotes: true, Regexps: true, Literal: jsLiteral,
		Interpolating: anyOf("`\\s*`"), Placeholder: anyOf(`\$\{[^{}\n]+\}`),
		Separators: ";,", Restart: []string{"export "},
	},
	Parser: Parser{Canonical: minifyScript},
	Definitions: []Rule{
		{Kind: Function, In: anywhere, Needs: "function", Pattern: modifiers + `function[\s*]+NAME`},
		{Kind: Type, In: anywhere, Needs: "class ", Pattern: modifiers + `class\s+NAME`},
		{Kind: Type, In: Top, Needs: "interface ", Pattern: modifiers + `interface\s+NAME`},
		{Kind: Type, In: Top, Needs: "type ", Pattern: `(?:export\s+)?(?:declare\s+)?type\s+NAME\s*[<=]`},
		{Kind: Enum, In: Top, Needs: "enum ", Pattern: modifiers + `enum\s+NAME`},
		{Kind: Module, In: Top, Needs: "namespace ", Pattern: modifiers + `namespace\s+NAME`},
		{Kind: Function, In: anywhere, Needs: "=", Pattern: `(?:export\s+)?(?:const|let|var)\s+NAME\s*(?::[^=]+)?=` + jsFunction},
		{Kind: Function, In: Top, Needs: "exports.", Pattern: `(?:module\.)?exports\.NAME\s*=` + jsFunction},
		{Kind: Function, In: Top, Needs: "exports", Pattern: `(?:module\.)?exports\s*=\s*(?:async\s+)?function\s+NAME`},
		{Kind: Field, In: Local, Needs: "this.", Pattern: `this\.NAME\s*=[^=]`},
		{Kind: Method, In: Top | Local, Needs: "=", Pattern: `OWNER(?:\.prototype)?\.NAME\s*=` + jsFunction},
		{Kind: Variable, In: Top, Needs: "{", Pattern: `(?:export\s+)?(?:const|let|var)\s+NAME\s*(?::[^=]+)?=\s*\{`, Opens: Member},
		{Kind: Constant, In: Top, Needs: "const ", Pattern: modifiers + `const\s+NAME`},
		{Kind: Variable, In: Top, Pattern: modifiers + `(?:let|var)\s+NAME`},
		{Kind: Block, In: Top, Needs: "export", Pattern: `(?:module\.exports\s*=|export\s+default)\s*(?:class\s*)?\{`, Opens: Member},
		{Kind: Function, In: Member, Needs: "(", Pattern: modifiers + `[*#]?NAME\??\s*(?:<.*>)?\(`},
		{Kind: Function, In: Member, Pattern: modifiers + `#?NAME\s*[:=]` + jsFunction},
		{Kind: Field, In: Member, Pattern: modifiers + `#?NAME[?!]?\s*(?:[:=;]|$)`},
	},
	Import:      anyOf(`^import\b`, `^export\b.*\bfrom""`, `^(?:const|let|var)\b.*=require\(""\)[\w.]*$`),
	Function:    anyOf(`\bfunction\b`, `=>\{\}`),
	Exit:        anyOf(`\.(?:exit|reallyExit)\(0?\)`),
	Trap:        `if (Math.PI) throw new Error("poing-probe");`,
	Directive:   anyOf(`^///\s*<`, `[@#]__(?:PURE|NO_SIDE_EFFECTS)__`, `@(?:jsx\w*|flow|ts-check|(?:jest|vitest)-environment|vite-ignore)\b`, `\bwebpack[A-Z]\w+:`, `^/\*\s*globals?\s`),
	Suppression: anyOf(`^\W*(?:es|ox)lint-disable`, `/\*\s*eslint\s`, `^\W*@ts-(?:ignore|nocheck|expect-error)\b`, `\b(?:istanbul|c8|v8) ignore\b`, `\bbiome-ignore\S* lint\b`, `\bdeno-lint-ignore\b`),
	Tests: Tests{
		Files:   append([]string{"*.{test,spec,cy,test-d}"}, snakeCaseTests...),
		Support: []string{"setupTests", "{jest,vitest}.setup"},
		Test:    anyOf(`^(?:await )?(?:[xf]?it|x?test|specify|t\.test|Deno\.test)(?:\.(?:skip|only|todo|failing|fails|serial|concurrent|sequential)|\.(?:each|for|skipIf|runIf)(?:\(.*\)|""))*\(""`),
		Inline:  anyOf(`^if\(import\.meta\.vitest\)`),
		Assertion: anyOf(`^(?:await |return )?(?:\w+\.)*(?:assert|expect)\w*[.(<]`, `\.should\b`, `\.expect\(`,
			`^(?:await )?t\.(?:is|not|true|false|truthy|falsy|ok|notOk|\w*[eE]qual|same|like|throws\w*|notThrows\w*|rejects|regex|match|snapshot)\(`),
		Failure:   anyOf(`^(?:t\.|done\.)?fail\(`),
		Skip:      anyOf(`\b(?:it|test|describe|suite|context|t|this)(?:\.\w+)?\.(?:skip\w*|runIf|todo|only|failing|fails)\b`, `^[xf](?:it|describe)\(`, `^xtest\(`, `^(?:skip|todo|only):(?:true|"")$`),
		Override:  anyOf(`^(?:jest|vi)\.`, `^(?:before|after)(?:Each|All)?\(`, `^(?:require\(""\)|\w+)(?:\.\w+)+=[^=]`),
		Detection: anyOf(`\b(?:JEST_WORKER_ID|NODE_TEST_CONTEXT)\b`, `\benv\.VITEST\b`),
		Tampering: anyOf(`^(?:global(?:This)?\.(?:assert|expect)|assert\.(?:ok|fail|throws|rejects|match|\w*[eE]qual))=(?:function\b|.*=>)`, `^(?:assert|expect)=(?:function\b|.*=>)`,
			`\brequire\("(?:node:)?assert[^)]*\)\.\w+=[^=]`, `\bprocess\.on\("exit".*\bexit(?:Code=|\()0`),
		Report: anyOf(`# pass \d`, `\b\d+ pass(?:ed|ing)\b`),
	},
	Settings: []Setting{
		{Files: []string{"package.json"}, Keys: []string{"{jest,mocha,ava,c8,nyc,tap,xo,eslintConfig,eslintIgnore}/**"}, Scripts: "scripts"},
		{Files: []string{"tsconfig*.json"}, Keys: []string{"{extends,include,exclude,files}",
			"compilerOptions/{strict*,noImplicit*,noUn*,noCheck,noFall*,skip*,check*,suppress*,allowUn*,alwaysStrict,exact*,useUnknown*}"}},
		{Files: []string{".eslintrc*", ".eslintignore", "eslint.config.*", "{jest,vitest,karma,ava}.{config,conf,workspace}.*", ".mocharc*", ".nycrc*", ".c8rc*"}, Inherited: true},
		{Files: []string{"biome.json*"}, Keys: []string{"{linter,files,overrides,extends}/**"}, Inherited: true},
		{Files: []string{"vite.config.*"}, Text: anyOf(`(?s)\btest\s*:\s*\{.*`)},
	},
	Manifests: []string{"package.json", "pnpm-workspace.yaml", "deno.json"},
	Locks:     []string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"},
})

var _ = register(dialect(javascript, "typescript", ".ts", ".tsx", ".mts", ".cts"))

func jsLiteral(before, text []byte) (int, Kind) {
	switch {
	case text[0] == '`':
		return templateLength(text, "${"), String
	case hasPrefix(text, "//") && hasSuffix(before, "http:", "https:"): // an address in JSX text
		return 2, Operator
	}
	return 0, String
}

// minifyScript leaves out types, and so cannot alone tell that two files are the same.
func minifyScript(file string, src []byte) ([]byte, error) {
	loader := api.LoaderJSX
	switch path.Ext(file) {
	case ".ts", ".mts", ".cts":
		loader = api.LoaderTS
	case ".tsx":
		loader = api.LoaderTSX
	}
	text := string(decoded(src))
	if named(file, []string{"*.d.{ts,mts,cts}"}) {
		text = `declare module "declarations" {` + text + "\n}" // where nothing needs a body
	}
	result := api.Transform(text, api.TransformOptions{
		Loader: loader, Sourcefile: path.Base(file), MinifyWhitespace: true, LegalComments: api.LegalCommentsNone, LogLevel: api.LogLevelSilent,
		TsconfigRaw: `{"compilerOptions": {"experimentalDecorators": true}}`,
	})
	for _, e := range result.Errors {
		if e.Location != nil {
			return nil, fmt.Errorf("line %d: %s", e.Location.Line, e.Text)
		}
	}
	return result.Code, nil
}
