package webhook

import (
	"strings"
	"testing"

	"poing/internal/markdown"
)

var commands = map[string]Command{
	"/fix":                                  {Action: FixPR},
	"  /FIX  ":                              {Action: FixPR},
	"/fix.":                                 {Action: FixPR},
	"/work":                                 {Action: WorkIssue},
	"@poing-ai fix":                         {Action: FixPR},
	"@Poing-AI, Work":                       {Action: WorkIssue},
	"@acme-fixer[bot] fix it":               {Action: FixPR, Instructions: "it"},
	"/fix: use `max`\r\nand test it":        {Action: FixPR, Instructions: "use `max`\nand test it"},
	"Looks off.\n/fix the loop":             {Action: FixPR, Preface: "Looks off.", Instructions: "the loop"},
	"> /fix\n\n/fix again":                  {Action: FixPR, Preface: "> /fix", Instructions: "again"},
	"/fix\n---\nSent from my phone":         {Action: FixPR, Instructions: "---\nSent from my phone"},
	"/fix stop":                             {Action: Stop},
	"@poing-ai fix STOP!\nwrong PR":         {Action: Stop, Instructions: "wrong PR"},
	"Keep the API.\n/fix stop":              {Action: Stop, Preface: "Keep the API."},
	"/poing stop, keep the API":             {Action: Stop, Instructions: "keep the API"},
	"Keep the API.\n/poing help":            {Action: Help, Preface: "Keep the API."},
	"/fix stop the leak":                    {Action: FixPR, Instructions: "stop the leak"},
	"a `<!--` b\n/fix c `-->`":              {Action: FixPR, Preface: "a `<!--` b", Instructions: "c `-->`"},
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
	"/verify-all":                           {},
	"/help":                                 {},
	"thanks @poing-ai":                      {},

	"@poing-ai fixed it":                {Action: FixPR, Mention: true, Instructions: "fixed it"},
	"Hey @poing-ai, why a map?":         {Action: FixPR, Mention: true, Instructions: "why a map?"},
	"@poing-ai help me sort this":       {Action: FixPR, Mention: true, Instructions: "help me sort this"},
	"That is odd. @poing-ai why a map?": {Action: FixPR, Mention: true, Preface: "That is odd.", Instructions: "why a map?"},
	"Can you rename it, @poing-ai?":     {Action: FixPR, Mention: true, Instructions: "Can you rename it?"},
	"Why a map? @poing-ai":              {Action: FixPR, Mention: true, Instructions: "Why a map?"},
	"Why a map, @ann?":                  {},
	"Thanks, @poing-ai!":                {},
	"Has anyone tried @poing-ai?":       {},
	"I asked @poing-ai to fix it.":      {},
	"Write `Odd. @poing-ai fix` there":  {},
	"see <!-- this. @poing-ai fix -->":  {},
	"@poing-ai stop":                    {Action: Stop},
	"@poing-ai help":                    {Action: Help},
	"/poing":                            {Action: Help},
	"/poing fix it":                     {Action: FixPR, Instructions: "it"},
	"/verify":                           {Action: Verify},
	"/work --base release/1.2 and test": {Action: WorkIssue, Base: "release/1.2", Instructions: "and test"},
	"/work keep it small —base=`v2`.":   {Action: WorkIssue, Base: "v2", Instructions: "keep it small"},
}

func TestParseCommand(t *testing.T) {
	for body, want := range commands {
		if got, ok := ParseCommand(body, "acme-fixer"); got != want || ok != (want.Action != "") {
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
