package reply

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"poing/fixer/patch"
)

const (
	answer = `{"summary":"real","edits":[{"op":"replace","path":"a.go","find":"x","replace":"y\n\tz","line":3,"findings":["F1"]}]}`
	draft  = `{"summary":"draft","edits":[{"op":"delete","path":"draft.go"}]}`
)

var parsed = Reply{Summary: "real", Edits: []patch.Edit{{Op: patch.Replace, Path: "a.go", Find: "x", Replace: "y\n\tz", Line: 3, Findings: []string{"F1"}}}}

func TestTheAnswerIsFoundInItsWrapping(t *testing.T) {
	for name, text := range map[string]string{
		"bare":                 answer,
		"fenced":               "```json\n" + answer + "\n```",
		"prose with braces":    "In `func f() {` it's {x}, as {\"a\": 1} and {\"b\" show:\n" + answer + "\nDone }.",
		"reasoning":            "<think>Perhaps " + draft + "</think>\n" + answer,
		"other tags":           "<Thinking>" + draft + "</Thinking>[THINK]" + draft + "[/THINK]" + answer,
		"lone closing tag":     "Perhaps " + draft + "\n</think>\n\n" + answer,
		"unfinished draft":     `<think>{"summary":"draft</think>` + answer,
		"unfinished, lone tag": "{\"summary\":\"draft\n</think>\n\n" + answer,
		"tag inside the draft": `<think>{"summary":"</think>"} ` + draft + `</think>` + answer,
		"reasoning afterwards": answer + "<think>or " + draft,
		"tag named in prose":   "It strips `<think>` now. " + answer,
		"said twice":           answer + "\n" + answer,
		"in a list":            "[" + answer + "]",
		"raw line break":       strings.Replace(answer, `\n\t`, "\n\t", 1),
		"comments and commas":  strings.NewReplacer(`"real",`, "\"real\", // it's \"}\n", `]}]}`, `,],/* ] */},],}`).Replace(answer),
		"loose types":          strings.NewReplacer(`3`, `"3"`, `["F1"]`, `"f1"`, `"op":"replace",`, ``).Replace(answer),
		"nulls":                strings.NewReplacer(`"edits"`, `"lookups":null,"edits"`, `"line"`, `"to":null,"test":null,"line"`).Replace(answer),
		"key repeated":         strings.TrimSuffix(answer, "}") + `,"edits":[]}`,
	} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, parsed) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
		if visible := Visible(text); strings.Contains(visible, "draft") || !strings.Contains(visible, "real") {
			t.Errorf("%s: visible is %q", name, visible)
		}
	}
}

func TestErrorsTellTheModelWhatToChange(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                                     "holds no answer",
		"<think>" + draft:                         "holds no answer",
		"I cannot help with that.":                "not in the form asked for",
		`{"op":"delete","path":"a"}`:              "not in the form asked for",
		answer + draft:                            "several different answers",
		draft + answer[:40]:                       "ends in the middle",
		`{"summary":"a "b" c"}`:                   "not valid JSON",
		`{"summary":"\d+"}`:                       "not valid JSON",
		`{"edits":[{"replace":"` + draft + `"}]}`: "not valid JSON",

		`{"summary":"s","changes":[{"path":"a"}]}`:              `"changes" is not a key`,
		`{"edits":{"op":"delete"}}`:                             "edits must be a list, not a JSON object",
		`{"edits":[{"op":"delete","path":["a"]}]}`:              "edits[0].path must be a string",
		`{"edits":[{"op":"delete","path":"a","line":"top"}]}`:   "edits[0].line must be a whole number",
		`{"edits":[{"op":"replace","path":"a","find":"x"}]}`:    `edits[0] needs "replace"`,
		`{"edits":[{"op":"replace","path":"a","replace":"x"}]}`: `edits[0] needs "find"`,
		`{"edits":[{"op":"create","path":"a","content":"x"}]}`:  `edits[0] needs "replace"`,
		`{"edits":[{"op":"delete","path":"a","find":"x"}]}`:     "removes the whole file",
		`{"edits":[{"op":"rename","path":"a"}]}`:                `edits[0] needs "to"`,
		`{"edits":[{"op":"insert","path":"a"}]}`:                `edits[0] needs "op"`,
		`{"edits":[null]}`:                                      `edits[0] needs "path"`,
		`{"lookups":[{"kind":"search"}]}`:                       `lookups[0] needs "query"`,
		`{"declined":[{"reason":"no"}]}`:                        `declined[0] needs "finding"`,
		strings.Repeat("{", maxSize+1):                          "too long",
	} {
		if got, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.70s: got %+v, %v; want %s", text, got, err, want)
		}
	}
}

// replies draws replies whose content looks like the wrapping around them.
func replies() *rapid.Generator[string] {
	piece := rapid.SampledFrom([]string{"<think>", "</think>", "```", "```json\n", "\n", `"`, `\`, "{", "}", "]", "// ", "/*", ",", "é", draft})
	content := rapid.Map(rapid.SliceOfN(piece, 1, 8), func(pieces []string) string { return strings.Join(pieces, "") })
	return rapid.Custom(func(t *rapid.T) string {
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", rapid.SampledFrom([]string{"", "  "}).Draw(t, "indent"))
		_ = encoder.Encode(Reply{Summary: content.Draw(t, "summary"), Edits: []patch.Edit{
			{Op: patch.Create, Path: "README.md", Replace: content.Draw(t, "file")},
			{Op: patch.Replace, Path: "a.go", Find: content.Draw(t, "find"), Replace: content.Draw(t, "replace")},
		}})
		return strings.TrimSpace(out.String())
	})
}

func TestFencesAndTagsInsideStringsAreContent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := replies().Draw(t, "reply")
		var want Reply
		_ = json.Unmarshal([]byte(text), &want)
		fenced := "```json\n" + text + "\n```"
		if got, err := Parse("<think>" + draft + "</think>" + fenced); err != nil || !reflect.DeepEqual(got, want) || Visible(fenced) != fenced {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestAReplyThatWasCutOffGivesNoEdit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := replies().Draw(t, "reply")
		for n := 1; n < len(text); n++ {
			if got, err := Parse(text[:n]); !errors.Is(err, ErrCutOff) {
				t.Fatalf("%q gave %+v, %v", text[:n], got, err)
			}
		}
	})
}

func TestSchemaDescribesWhatIsParsed(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("schema.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		answer, `{"summary":""}`, `{"summary":"","answers":[{"finding":"F1","text":"Yes."}],"dispute":"It is flaky."}`,
		`{"summary":"","edits":[{"op":"run","command":"make","findings":["F1"]}]}`, `{"summary":"","edits":[{"op":"run","findings":[]}]}`,
		`{"summary":"","answers":[{"finding":"F1"}]}`,
		`{"summary":"","lookups":[{"kind":"read","path":"a","line":1},{"kind":"run","query":"ls"}],"declined":[{"finding":"F2","reason":"no"}]}`,
		`{"summary":"","edits":[{"op":"create","path":"a","replace":"","findings":[],"executable":true},{"op":"rename","path":"a","to":"b","findings":[],"asked":"move it"}]}`,
		`{"summary":"","edits":[{"op":"replace","path":"a","find":"x"}]}`,
		`{"summary":"","lookups":[{"kind":"read"}]}`, `{"summary":"","lookups":[{"kind":"read","query":"Cart.total"}]}`,
	} {
		value, _ := jsonschema.UnmarshalJSON(strings.NewReader(text))
		_, err := Parse(text)
		if verdict := schema.Validate(value); (verdict == nil) != (err == nil) {
			t.Errorf("%s: the schema says %v; Parse says %v", text, verdict, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{answer, "<think>" + draft + "</think>" + answer, `{"summary":"a</think>{"edits":[]} /*`, "[THINK]{//"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(Visible(text)) > len(text) {
			t.Error("the visible text grew")
		}
		got, err := Parse(text)
		if err != nil && !reflect.DeepEqual(got, Reply{}) {
			t.Errorf("both %+v and %v", got, err)
		}
		for _, edit := range got.Edits {
			if edit.Path == "" || edit.Op == "" || edit.Op == patch.Replace && edit.Find == "" {
				t.Errorf("an incomplete edit: %+v", edit)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for name, text := range map[string]string{
		"reasoning": "<think>" + strings.Repeat("if a[i] < b { "+draft, 500) + "</think>" + answer,
		"open":      strings.Repeat(`{"a":[`, 10_000),
		"tags":      strings.Repeat("{\"a\":\"</think>\n\",", 5_000),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, _ = Parse(text)
			}
		})
	}
}

func TestAModelCannotSayWhatACommandWrote(t *testing.T) {
	got, err := Parse(`{"edits":[{"op":"run","command":"make","path":"a","wrote":{"path":"a","after":{"exists":true}}}]}`)
	if err != nil || got.Edits[0].Wrote != nil || got.Edits[0].Path != "" || got.Edits[0].Command != "make" {
		t.Errorf("got %+v, %v", got, err)
	}
}
