package bot

import (
	"strings"
	"testing"

	"poing/internal/markdown"
)

var commands = map[string]Command{
	"/fix":                                  {Verb: VerbFix},
	"  /FIX  ":                              {Verb: VerbFix},
	"/fix.":                                 {Verb: VerbFix},
	"/work":                                 {Verb: VerbWork},
	"@poing-ai fix":                         {Verb: VerbFix},
	"@Poing-AI, Work":                       {Verb: VerbWork},
	"@acme-fixer[bot] fix it":               {Verb: VerbFix, Instructions: "it"},
	"/fix: use `max`\r\nand test it":        {Verb: VerbFix, Instructions: "use `max`\nand test it"},
	"Looks off.\n/fix the loop":             {Verb: VerbFix, Preface: "Looks off.", Instructions: "the loop"},
	"> /fix\n\n/fix again":                  {Verb: VerbFix, Preface: "> /fix", Instructions: "again"},
	"/fix\n---\nSent from my phone":         {Verb: VerbFix, Instructions: "---\nSent from my phone"},
	"/fix stop":                             {Verb: VerbStop},
	"@poing-ai fix STOP!\nwrong PR":         {Verb: VerbStop},
	"/fix stop the leak":                    {Verb: VerbFix, Instructions: "stop the leak"},
	"a `<!--` b\n/fix c `-->`":              {Verb: VerbFix, Preface: "a `<!--` b", Instructions: "c `-->`"},
	"":                                      {},
	"/fixtures":                             {},
	"/fix-it":                               {},
	"/work/tree is full":                    {},
	"please /fix":                           {},
	"> /fix":                                {},
	"> quoted\n/fix":                        {}, // Markdown shows this line inside the quote
	"- /fix":                                {},
	"# /fix":                                {},
	"`/fix`":                                {},
	"`a\n/fix b`":                           {},
	"```\n/fix\n```":                        {},
	"````\n```\n/fix\n```\n````":            {},
	"~~~sh\n/fix":                           {},
	"    /fix":                              {},
	"<!--\n/fix\n-->":                       {},
	"see <!--\n/fix\n-->":                   {},
	"<pre>\n\n/fix\n</pre>":                 {},
	"<blockquote>\n\n/fix\n\n</blockquote>": {},
	"@poing-ai2 fix":                        {},
	"@ fix":                                 {},
	"@poing-ai fixed it":                    {},
	"@poing-ai thanks for the fix":          {},
}

func TestParseCommand(t *testing.T) {
	for body, want := range commands {
		if got, ok := ParseCommand(body, "acme-fixer"); got != want || ok != (want.Verb != "") {
			t.Errorf("%q: got %+v, %v; want %+v", body, got, ok, want)
		}
	}
}

func FuzzParseCommand(f *testing.F) {
	for body := range commands {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		text := markdown.Normalize(body)
		if command, ok := ParseCommand(body, ""); ok && !strings.HasPrefix(strings.TrimSpace(text), command.Preface) {
			t.Errorf("%q does not start with its preface %q", body, command.Preface)
		}
		for name, wrapped := range map[string]string{
			"quoted":  "> " + strings.ReplaceAll(text, "\n", "\n> "),
			"fenced":  markdown.Block("", text),
			"as text": markdown.Text(body),
			"as line": markdown.Line(body),
		} {
			if command, ok := ParseCommand(wrapped, ""); ok {
				t.Errorf("%s, %q is the command %+v", name, wrapped, command)
			}
		}
	})
}
