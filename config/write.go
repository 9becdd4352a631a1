package config

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/tailscale/hujson"
)

// Recipe is the keys of the "fix" section that say how a repository is tested.
type Recipe struct {
	Tools        []string          `json:"tools,omitempty"`
	Services     []string          `json:"services,omitempty"`
	Env          map[string]string `json:"env,omitempty"`
	SetupCommand string            `json:"setup_command,omitempty"`
	TestCommand  string            `json:"test_command,omitempty"`
	Checks       []Check           `json:"checks,omitempty"`
}

// String returns a whole poing.json.
func (r Recipe) String() string {
	return string(indented(struct {
		Fix Recipe `json:"fix"`
	}{r}, ""))
}

func indented(value any, prefix string) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, "  ")
	_ = encoder.Encode(value) // texts and lists always encode
	return bytes.TrimSpace(text.Bytes())
}

// Into returns the file called name with the recipe's keys set, as UTF-8. Its other keys and its comments stay.
func (r Recipe) Into(name string, content []byte) ([]byte, error) {
	doc, root, err := readDocument(name, content)
	if err != nil {
		return nil, err
	}
	outer, ok := root.Value.(*hujson.Object)
	if !ok {
		return nil, doc.mismatch(root, "the file", "an object in { }")
	}
	lineEnd := "\n"
	if bytes.Contains(doc.text, []byte("\r\n")) {
		lineEnd = "\r\n"
	}
	parse := func(value any, prefix string) hujson.Value {
		parsed, _ := hujson.Parse(bytes.ReplaceAll(indented(value, prefix), []byte("\n"), []byte(lineEnd))) // it was just encoded
		return parsed
	}
	keys := parse(r, "  ")
	if section := root.Find("/fix"); section != nil && section.Value.Kind() == '{' {
		for _, member := range keys.Value.(*hujson.Object).Members {
			set(section.Value.(*hujson.Object), member)
		}
	} else {
		set(outer, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: hujson.Extra(lineEnd + "  "), Value: hujson.String("fix")}, Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: keys.Value}})
	}
	return append(bytes.TrimRight(root.Pack(), " \r\n"), lineEnd...), nil
}

// set replaces a member's value, or else puts the member first, where no comment can end up beside another key.
func set(object *hujson.Object, member hujson.ObjectMember) {
	key := member.Name.Value.(hujson.Literal).String()
	if i := slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool { return m.Name.Value.(hujson.Literal).String() == key }); i >= 0 {
		object.Members[i].Value.Value = member.Value.Value
	} else {
		member.Value.AfterExtra = nil
		object.Members = slices.Insert(object.Members, 0, member)
	}
}
