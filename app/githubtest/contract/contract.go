// Package contract checks traffic against the descriptions that GitHub
// publishes of its REST API, its webhooks and its GraphQL schema.
package contract

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
)

// Contract is GitHub's descriptions, each parsed when it is first needed. It
// is safe for concurrent use.
type Contract struct {
	rest, webhooks func() (*document, error)
	graph          func() (*ast.Schema, error)
}

var loaded sync.Map

// In returns the descriptions that .ci/setup put in dir, the same for each call.
func In(dir string) *Contract {
	c, _ := loaded.LoadOrStore(dir, &Contract{
		rest:     sync.OnceValues(func() (*document, error) { return readDocument(filepath.Join(dir, "rest.json")) }),
		webhooks: sync.OnceValues(func() (*document, error) { return readDocument(filepath.Join(dir, "webhooks.json")) }),
		graph: sync.OnceValues(func() (*ast.Schema, error) {
			text, err := os.ReadFile(filepath.Join(dir, "schema.graphql"))
			if err != nil {
				return nil, err
			}
			doc, err := parser.ParseSchemas(validator.Prelude, &ast.Source{Name: "schema.graphql", Input: string(text)})
			if err != nil {
				return nil, err
			}
			// GitHub deprecates fields in a way that the newest rules of GraphQL forbid.
			for _, definition := range doc.Definitions {
				for _, field := range definition.Fields {
					field.Directives = nil
				}
			}
			return validator.ValidateSchemaDocument(doc)
		}),
	})
	return c.(*Contract)
}

// operation finds a route, such as "GET /users/{username}".
func (c *Contract) operation(route string) (place, error) {
	doc, err := c.rest()
	if err != nil {
		return place{}, err
	}
	method, path, _ := strings.Cut(route, " ")
	op := doc.at("paths", path, strings.ToLower(method))
	if op.value == nil {
		return op, errors.New("GitHub describes no such operation")
	}
	return op, nil
}

// Request checks a request's query and body. It is stricter than GitHub in
// one way: a name that the operation does not have is an error.
func (c *Contract) Request(route string, query url.Values, body []byte) error {
	op, err := c.operation(route)
	if err != nil {
		return err
	}
	parameters := map[string]place{}
	for _, p := range op.at("parameters").list() {
		if p.at("in").value == "query" {
			parameters[fmt.Sprint(p.at("name").value)] = p.at("schema")
		}
	}
	for name := range query {
		schema, ok := parameters[name]
		if !ok {
			return fmt.Errorf("it takes no parameter %q", name)
		}
		var value any = query.Get(name)
		if schema.allows("integer") || schema.allows("boolean") {
			value, _ = decode([]byte(query.Get(name))) // nil is refused just below
		}
		if err := schema.validate(value); err != nil {
			return fmt.Errorf("parameter %s: %w", name, err)
		}
	}

	if len(body) == 0 || strings.TrimSpace(string(body)) == "null" {
		if op.at("requestBody", "required").value == true {
			return errors.New("it needs a body")
		}
		return nil
	}
	schema := op.at("requestBody", "content", "application/json", "schema")
	if schema.value == nil {
		return errors.New("it takes no body")
	}
	value, err := decode(body)
	if err != nil {
		return err
	}
	if fields, ok := value.(map[string]any); ok && schema.at("properties").value != nil {
		for name := range fields {
			if schema.at("properties", name).value == nil {
				return fmt.Errorf("its body has no field %q", name)
			}
		}
	}
	return schema.validate(value)
}

// Response gives a body the required fields that it lacks, and checks it.
func (c *Contract) Response(route string, status int, body []byte) ([]byte, error) {
	op, err := c.operation(route)
	if err != nil {
		return body, err
	}
	response := op.at("responses", strconv.Itoa(status))
	if response.value == nil && status < 400 { // most operations leave their errors out
		return body, fmt.Errorf("it never answers %d", status)
	}
	schema := response.at("content", "application/json", "schema")
	if schema.value == nil {
		return body, nil
	}
	return schema.complete(body)
}

// Webhook gives a payload the required fields that it lacks, and checks it.
func (c *Contract) Webhook(event, action string, payload []byte) ([]byte, error) {
	doc, err := c.webhooks()
	if err != nil {
		return payload, err
	}
	name := strings.ReplaceAll(strings.TrimSuffix(event+"-"+action, "-"), "_", "-")
	schema := doc.at("webhooks", name, "post", "requestBody", "content", "application/json", "schema")
	if schema.value == nil {
		return payload, errors.New("GitHub describes no such event")
	}
	return schema.complete(payload)
}

// Query checks a GraphQL query and its variables. Each field of the result has its definition.
func (c *Contract) Query(query string, variables map[string]any) (*ast.QueryDocument, error) {
	schema, err := c.graph()
	if err != nil {
		return nil, err
	}
	doc, errs := gqlparser.LoadQueryWithRules(schema, query, nil)
	if len(errs) > 0 {
		return nil, errs
	}
	for _, op := range doc.Operations {
		if _, err := validator.VariableValues(schema, op, variables); err != nil {
			return nil, err
		}
	}
	return doc, nil
}
