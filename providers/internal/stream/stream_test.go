package stream

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for body, want := range map[string]string{
		"\ufeff{\n\"a\": 1}\n":                           `{"a":1}`,
		"{\"a\":1}\n{\"b\":2}\n{\"c\":":                  `{"a":1}{"b":2}`,
		`[{"a":1},{"b":2}]`:                              `{"a":1}{"b":2}`,
		"data:{\"a\":1}\r\n\r\nid: 2\ndata: {\"b\":2}":   `{"a":1}{"b":2}`,
		": hi\n\nevent: x\ndata: {\"a\":\ndata: 1}\n\n":  `{"a":1}`,
		"data: {\"a\":1}\n\ndata: [DONE]\n\ndata: {}\n":  `{"a":1}`,
		"data: {\"a\":1}\n\ndata: {\"b\":":               `{"a":1}`,
		"data: {\"a\":1}\n\n{\n  \"error\": {}\n}\n":     `{"a":1}{"error":{}}`,
		"data: {\"a\":1}\n\ndata: {\"b\n\ndata: {}\n\n":  "unreadable",
		"<html>\n<title>Sign in: now</title>\n</html>\n": "unreadable",
	} {
		parsed, err := Parse([]byte(body))
		got := ""
		for _, event := range parsed.Events {
			got += strings.Join(strings.Fields(string(event)), "")
		}
		if err != nil {
			got = "unreadable"
		}
		if got != want {
			t.Errorf("%q: got %s, %v", body, got, err)
		}
	}
}
