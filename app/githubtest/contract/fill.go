package contract

import (
	"encoding/json"
	"fmt"
	"slices"
)

// complete fills a JSON text in and checks it. GitHub's objects have dozens of
// required fields that no client reads; this spares writing them all out.
func (p place) complete(text []byte) ([]byte, error) {
	value, err := decode(text)
	if err != nil {
		return text, err
	}
	p.fill(value)
	if err := p.validate(value); err != nil {
		return text, err
	}
	return json.Marshal(value)
}

func (p place) choices() []place {
	return slices.Concat(p.at("oneOf").list(), p.at("anyOf").list())
}

// fill adds what is required and missing. It never changes what is there.
func (p place) fill(value any) {
	if p.value == nil {
		return
	}
	switch value := value.(type) {
	case []any:
		items := p.at("items")
		for _, item := range value {
			items.fill(item)
		}
	case map[string]any:
		properties := p.at("properties")
		for _, required := range p.at("required").list() {
			name := fmt.Sprint(required.value)
			if _, ok := value[name]; !ok {
				value[name] = properties.at(name).blank()
			}
		}
		for name, field := range value {
			switch field.(type) {
			case []any, map[string]any:
				properties.at(name).fill(field)
			}
		}
	default:
		return
	}
	for _, part := range p.at("allOf").list() {
		part.fill(value)
	}
	if choice, ok := p.closest(value); ok {
		choice.fill(value)
	}
}

// closest returns the alternative that knows the most of a value's fields.
func (p place) closest(value any) (best place, ok bool) {
	fields, isObject := value.(map[string]any)
	most := -1
	for _, choice := range p.choices() {
		if choice.at("type").value == "null" || choice.allows("array") == isObject {
			continue
		}
		known := 0
		for name := range fields {
			if choice.at("properties", name).value != nil {
				known++
			}
		}
		if known > most {
			best, most = choice, known
		}
	}
	return best, most >= 0
}

// blank is the emptiest value of a schema. An object's fields are left to fill.
func (p place) blank() any {
	enum, parts := p.at("enum").list(), slices.Concat(p.choices(), p.at("allOf").list())
	switch {
	case len(enum) > 0:
		return enum[0].value
	case p.allows("null"):
		return nil
	case p.allows("object"), p.at("properties").value != nil:
		return map[string]any{}
	case p.allows("array"):
		return []any{}
	case p.allows("boolean"):
		return false
	case p.allows("integer"), p.allows("number"):
		return json.Number("0")
	case len(parts) > 0:
		return parts[0].blank()
	}
	switch p.at("format").value {
	case "date-time":
		return "2020-01-01T00:00:00Z"
	case "uri", "uri-template":
		return "https://github.invalid/"
	}
	return ""
}
