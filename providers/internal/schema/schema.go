// Package schema adapts a JSON Schema to what each service accepts. It keeps the
// order of properties, because a model writes them in that order.
package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tailscale/hujson"
)

// Instruction asks for the schema in words, for a service that cannot enforce it.
func Instruction(schema json.RawMessage) string {
	var compact bytes.Buffer
	_ = json.Compact(&compact, schema)
	return "\n\nAnswer with one JSON object that matches this JSON Schema, and nothing else:\n" + compact.String()
}

// Strict returns the form that OpenAI's strict mode demands: no further
// properties, and all of them required, with null for "left out".
func Strict(schema json.RawMessage) (json.RawMessage, error) {
	return rewrite(schema, func(node, properties *hujson.Object) {
		var required []string
		if list := get(node, "required"); list != nil {
			_ = json.Unmarshal(list.Pack(), &required)
		}
		for i, name := range names(properties) {
			if value := &properties.Members[i].Value; !slices.Contains(required, name) {
				*value = parse(`{"anyOf":[%s,{"type":"null"}]}`, value.Pack())
			}
		}
		set(node, "required", names(properties))
		set(node, "additionalProperties", false)
	})
}

// Ordered spells out the order of properties for Gemini, whose SDK sorts keys.
func Ordered(schema json.RawMessage) (json.RawMessage, error) {
	return rewrite(schema, func(node, properties *hujson.Object) { set(node, "propertyOrdering", names(properties)) })
}

// rewrite calls change on each schema that has properties, innermost first.
func rewrite(schema json.RawMessage, change func(node, properties *hujson.Object)) (json.RawMessage, error) {
	root, err := hujson.Parse(bytes.Clone(schema))
	if err != nil {
		return nil, fmt.Errorf("reading the answer's schema: %w", err)
	}
	var visit func(v hujson.Value)
	visit = func(v hujson.Value) {
		switch node := v.Value.(type) {
		case *hujson.Array:
			for _, element := range node.Elements {
				visit(element)
			}
		case *hujson.Object:
			var properties *hujson.Object
			for i, key := range names(node) {
				value := node.Members[i].Value
				if key != "properties" {
					visit(value)
				} else if properties, _ = value.Value.(*hujson.Object); properties != nil {
					for _, property := range properties.Members {
						visit(property.Value)
					}
				}
			}
			if properties != nil {
				change(node, properties)
			}
		}
	}
	visit(root)
	root.Minimize()
	return root.Pack(), nil
}

func names(object *hujson.Object) []string {
	list := make([]string, len(object.Members))
	for i, member := range object.Members {
		list[i] = member.Name.Value.(hujson.Literal).String()
	}
	return list
}

func get(object *hujson.Object, key string) *hujson.Value {
	if i := slices.Index(names(object), key); i >= 0 {
		return &object.Members[i].Value
	}
	return nil
}

func set(object *hujson.Object, key string, value any) {
	if get(object, key) == nil {
		object.Members = append(object.Members, hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(key)}})
	}
	data, _ := json.Marshal(value)
	*get(object, key) = parse("%s", data)
}

// parse is for JSON that was made here and is known to be valid.
func parse(format string, data []byte) hujson.Value {
	value, _ := hujson.Parse(fmt.Appendf(nil, format, data))
	return value
}
