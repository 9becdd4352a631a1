package config

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"poing/internal/lazy"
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

// set updates a member's value, or else puts the member first, where no comment can end up beside another key.
func set(object *hujson.Object, member hujson.ObjectMember) {
	if i := indexOf(object, member.Name); i >= 0 {
		revise(&object.Members[i].Value, member.Value)
	} else {
		member.Value.AfterExtra = nil
		object.Members = slices.Insert(object.Members, 0, member)
	}
}

func indexOf(object *hujson.Object, name hujson.Value) int {
	return slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool { return equal(m.Name, name) })
}

// revise makes old mean what wanted does. Where it holds comments, only the parts that differ change.
func revise(old *hujson.Value, wanted hujson.Value) {
	switch {
	case equal(*old, wanted):
	case old.Value.Kind() != wanted.Value.Kind() || (hujson.Value{Value: old.Value}).IsStandard():
		old.Value = wanted.Value
	case old.Value.Kind() == '{':
		reviseObject(old, wanted.Value.(*hujson.Object))
	default:
		reviseList(old, wanted.Value.(*hujson.Array).Elements)
	}
}

func reviseObject(old *hujson.Value, wanted *hujson.Object) {
	object := old.Value.(*hujson.Object)
	for _, member := range slices.Clone(object.Members) {
		if indexOf(wanted, member.Name) < 0 {
			remove(old, member.Name.Value.(hujson.Literal).String())
		}
	}
	for _, member := range wanted.Members {
		set(object, member)
	}
}

// lineComment is the comment that ends the line of the element before.
var lineComment = lazy.Regexp(`^[ \t]*//[^\r\n]*`)

func reviseList(old *hujson.Value, wanted []hujson.Value) {
	list := old.Value.(*hujson.Array)
	for i, element := range wanted {
		for len(list.Elements) > len(wanted) && !equal(list.Elements[i], element) {
			remove(old, strconv.Itoa(i))
		}
		if i < len(list.Elements) && (len(list.Elements) >= len(wanted) || equal(list.Elements[i], element)) {
			revise(&list.Elements[i], element)
			continue
		}
		gap := &list.AfterExtra
		if i < len(list.Elements) {
			gap = &list.Elements[i].BeforeExtra
		}
		comment := lineComment().Find(*gap)
		element.BeforeExtra, *gap = slices.Concat(comment, element.BeforeExtra), (*gap)[len(comment):]
		list.Elements = slices.Insert(list.Elements, i, element)
	}
	for len(list.Elements) > len(wanted) {
		remove(old, strconv.Itoa(len(wanted)))
	}
}

// remove takes a key or an index out of v, along with its comments.
func remove(v *hujson.Value, key string) {
	pointer := "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)
	_ = v.Patch(indented([]map[string]string{{"op": "remove", "path": pointer}}, "")) // it is there
}

// equal disregards comments, layout and the order of keys.
func equal(a, b hujson.Value) bool {
	meaning := func(v hujson.Value) (decoded any) {
		v = v.Clone()
		v.Standardize()
		_ = json.Unmarshal(v.Pack(), &decoded) // it has been parsed
		return decoded
	}
	return reflect.DeepEqual(meaning(a), meaning(b))
}
