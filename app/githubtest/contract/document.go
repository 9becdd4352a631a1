package contract

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// document is an OpenAPI description. Only the schemas in use are compiled.
type document struct {
	root     any
	mu       sync.Mutex
	compiler *jsonschema.Compiler
}

const documentURL = "urn:github:description"

func decode(data []byte) (any, error) { return jsonschema.UnmarshalJSON(bytes.NewReader(data)) }

func readDocument(path string) (*document, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	d := &document{compiler: jsonschema.NewCompiler()}
	if err := json.Unmarshal(data, &d.root); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	d.root = spellOutNulls(d.root)
	d.compiler.AssertFormat()
	// GitHub's own addresses for bots hold brackets, which the format forbids.
	d.compiler.RegisterFormat(&jsonschema.Format{Name: "email", Validate: func(any) error { return nil }})
	return d, d.compiler.AddResource(documentURL, d.root)
}

// spellOutNulls turns OpenAPI 3.0's "nullable" into JSON Schema.
func spellOutNulls(value any) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = spellOutNulls(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = spellOutNulls(item)
		}
		if value["nullable"] != true {
			break
		}
		if value["type"] == nil || value["enum"] != nil || value["oneOf"] != nil || value["anyOf"] != nil || value["allOf"] != nil {
			return map[string]any{"anyOf": []any{map[string]any{"type": "null"}, value}}
		}
		value["type"] = []any{value["type"], "null"}
	}
	return value
}

// place is a part of a document, with references followed. Its value is nil
// if the document has no such part.
type place struct {
	doc     *document
	pointer string
	value   any
}

func (d *document) at(keys ...string) place { return place{doc: d, value: d.root}.at(keys...) }

var escapeKey = strings.NewReplacer("~", "~0", "/", "~1")

func (p place) at(keys ...string) place {
	for _, key := range keys {
		fields, _ := p.value.(map[string]any)
		p = p.child(url.PathEscape(escapeKey.Replace(key)), fields[key])
	}
	return p
}

func (p place) child(key string, value any) place {
	if fields, ok := value.(map[string]any); ok {
		if ref, ok := fields["$ref"].(string); ok {
			return p.doc.at(strings.Split(strings.TrimPrefix(ref, "#/"), "/")...)
		}
	}
	return place{p.doc, p.pointer + "/" + key, value}
}

func (p place) list() []place {
	items, _ := p.value.([]any)
	places := make([]place, len(items))
	for i, item := range items {
		places[i] = p.child(strconv.Itoa(i), item)
	}
	return places
}

// allows reports whether a schema names a type.
func (p place) allows(kind string) bool {
	fields, _ := p.value.(map[string]any)
	kinds, _ := fields["type"].([]any)
	return fields["type"] == kind || slices.Contains(kinds, any(kind))
}

func (p place) validate(value any) error {
	p.doc.mu.Lock()
	schema, err := p.doc.compiler.Compile(documentURL + "#" + p.pointer)
	p.doc.mu.Unlock()
	if err != nil {
		return err
	}
	return schema.Validate(value)
}
