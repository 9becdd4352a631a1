package schema

import "testing"

// One property is itself called "properties", and the names are not in alphabetical order.
const source = `{"type": "object", "required": ["path"], "properties": {
	"path": {"type": "string"},
	"properties": {"type": "array", "items": {"type": "object", "properties": {"a": {"type": "integer"}}}}}}`

func TestStrict(t *testing.T) {
	got, err := Strict([]byte(source))
	want := `{"type":"object","required":["path","properties"],"properties":{"path":{"type":"string"},` +
		`"properties":{"anyOf":[{"type":"array","items":{"type":"object","properties":{"a":{"anyOf":[{"type":"integer"},{"type":"null"}]}},` +
		`"required":["a"],"additionalProperties":false}},{"type":"null"}]}},"additionalProperties":false}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOrdered(t *testing.T) {
	got, err := Ordered([]byte(source))
	want := `{"type":"object","required":["path"],"properties":{"path":{"type":"string"},` +
		`"properties":{"type":"array","items":{"type":"object","properties":{"a":{"type":"integer"}},"propertyOrdering":["a"]}}},` +
		`"propertyOrdering":["path","properties"]}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
