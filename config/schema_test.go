package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The generator lives in a test, which keeps it out of the binary.
var update = flag.Bool("update", false, "write "+schemaFile+" again")

const schemaFile = "../deploy/poing.schema.json"

type schemaNode struct {
	Dialect     string                `json:"$schema,omitempty"`
	Title       string                `json:"title,omitempty"`
	Description string                `json:"description,omitempty"`
	Type        string                `json:"type,omitempty"`
	Enum        []any                 `json:"enum,omitempty"`
	Pattern     string                `json:"pattern,omitempty"`
	Minimum     json.Number           `json:"minimum,omitempty"`
	Maximum     json.Number           `json:"maximum,omitempty"`
	Default     any                   `json:"default,omitempty"`
	Items       *schemaNode           `json:"items,omitempty"`
	Properties  map[string]schemaNode `json:"properties,omitempty"`
	Required    []string              `json:"required,omitempty"`
	Additional  any                   `json:"additionalProperties,omitempty"`
	// Visual Studio Code reads these two.
	AllowComments       bool `json:"allowComments,omitempty"`
	AllowTrailingCommas bool `json:"allowTrailingCommas,omitempty"`
}

// describe returns the schema of a setting, whose default is value.
func describe(value reflect.Value, tag reflect.StructTag) schemaNode {
	node := schemaNode{Description: tag.Get("doc"), Minimum: json.Number(tag.Get("min")), Maximum: json.Number(tag.Get("max"))}
	switch v := value.Interface().(type) {
	case time.Duration:
		node.Type, node.Pattern, node.Default = "string", `^([0-9]*\.?[0-9]+(ms|s|m|h))+$`, v.String()
	case bool:
		node.Type, node.Default = "boolean", v
	case int:
		node.Type, node.Default = "integer", v
	case string:
		node.Type = "string"
		if v != "" {
			node.Default = v
		}
		if enum := tag.Get("enum"); enum != "" {
			for word := range strings.SplitSeq(enum, ",") {
				node.Enum = append(node.Enum, word)
			}
		}
	case float64:
		node.Type = "number"
	case Signoff:
		node.Enum, node.Default = []any{SignoffAuto, true, false}, v
	case map[string]string:
		node.Type, node.Additional = "object", schemaNode{Type: "string"}
	case Fix, Check:
		node.Type, node.Properties, node.Additional = "object", map[string]schemaNode{}, false
		for field, value := range value.Fields() {
			if keyOf(field) == "-" {
				continue
			}
			node.Properties[keyOf(field)] = describe(value, field.Tag)
			if field.Tag.Get("required") != "" {
				node.Required = append(node.Required, keyOf(field))
			}
		}
	default:
		node.Type, node.Items = "array", new(describe(reflect.Zero(value.Type().Elem()), tag))
		node.Items.Description = ""
		if value.Len() > 0 {
			node.Default = v
		}
	}
	return node
}

func generateSchema() ([]byte, error) {
	fix := describe(reflect.ValueOf(Default()), `doc:"How Poing fixes this repository."`)
	root := schemaNode{
		Dialect: "http://json-schema.org/draft-07/schema#", Title: "poing.json", Type: "object",
		Description: "A repository's settings for Poing. Sections of other tools are ignored.",
		Properties:  map[string]schemaNode{"fix": fix}, AllowComments: true, AllowTrailingCommas: true,
	}
	for field := range reflect.TypeFor[Fix]().Fields() {
		if field.Tag.Get("top") != "" {
			root.Properties[keyOf(field)] = fix.Properties[keyOf(field)]
		}
	}
	data, err := json.MarshalIndent(root, "", "  ")
	return append(data, '\n'), err
}

func TestSchemaIsCurrent(t *testing.T) {
	want, err := generateSchema()
	if err == nil && *update {
		err = os.WriteFile(schemaFile, want, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(schemaFile); !bytes.Equal(got, want) {
		t.Errorf("%s is out of date: run go generate ./config", schemaFile)
	}
}

func TestSchemaAgreesWithTheReader(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		everyKey, `{}`, `{"provider": "nobody"}`, `{"fix": {"enabled": "true"}}`, `{"fix": {"max_retries": 21}}`, `{"fix": {"max_retries": 20}}`,
		`{"fix": {"test_timeout": "10"}}`, `{"fix": {"max_time": "1.5h"}}`, `{"fix": {"checks": [{}]}}`, `{"fix": {"unknown": 1}}`,
		`{"fix": {"signoff": "yes"}}`, `{"fix": {"signoff": "auto"}}`, `{"fix": {"auto_fix": ["all"]}}`, `{"fix": {"env": {"A": 1}}}`, `{"fix": {"max_cost": 0}}`,
	} {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		_, warnings, err := loadText(text)
		if verdict := schema.Validate(value); (verdict == nil) != (err == nil && len(warnings) == 0) {
			t.Errorf("%s: the schema says %v; the reader says %v, %q", text, verdict, err, warnings)
		}
	}
}
