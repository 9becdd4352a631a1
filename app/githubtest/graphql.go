package githubtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// resolver is a field of a GraphQL object that takes arguments or is costly.
// Any other field is its own value: a scalar, an obj or a list of them.
type resolver func(args obj) (any, error)

// graphError is an entry of a response's errors.
type graphError struct {
	Type    string `json:"type,omitempty"`
	Path    []any  `json:"path,omitempty"`
	Message string `json:"message"`
}

func (e graphError) Error() string { return e.Message }

func graphFailure(errs ...graphError) *reply { return ok(obj{"errors": errs}) }

func (s *Server) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	var in struct {
		Query     string
		Variables obj
	}
	var doc *ast.QueryDocument
	err := json.NewDecoder(r.Body).Decode(&in)
	if err == nil && s.contract != nil {
		doc, err = s.contract.Query(in.Query, in.Variables)
	} else if err == nil {
		doc, err = parser.ParseQuery(&ast.Source{Input: in.Query})
	}
	if err == nil && len(doc.Operations) != 1 {
		err = errors.New("it must hold one operation")
	}
	if err != nil {
		defer s.serve()()
		s.violate("the GraphQL query "+in.Query, err)
		s.respond(w, "query", graphFailure(graphError{Message: err.Error()}))
		return
	}

	e := &execution{Server: s, variables: in.Variables}
	op := doc.Operations[0]
	route := string(op.Operation)
	if op.Operation == ast.Mutation {
		route += " " + fields(op.SelectionSet, "Mutation")[0].Name
	}
	fault := s.interfere(route)
	defer s.serve()()
	var answer *reply
	if fault.Status == 0 || fault.After {
		_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		answer = e.run(w.Header(), token, op)
	}
	if fault.Status != 0 {
		answer = failure(fault.Status, http.StatusText(fault.Status))
	}
	s.respond(w, route, answer)
}

// execution is one GraphQL request.
type execution struct {
	*Server
	who       *caller
	variables obj
	errs      []graphError
}

const maxNodes = 500_000

func (e *execution) run(h http.Header, token string, op *ast.OperationDefinition) *reply {
	if e.who = e.authenticate(token); e.who == nil {
		return failure(http.StatusUnauthorized, "Bad credentials")
	}
	if !e.spend(h, GraphQL) { // unlike REST, with status 200
		refusal := graphFailure(graphError{Type: "RATE_LIMITED", Message: "API rate limit exceeded for " + e.who.login + "."})
		refusal.limited = true
		return refusal
	}
	if n := e.nodeCount(op.SelectionSet); n > maxNodes {
		return graphFailure(graphError{Type: "MAX_NODE_LIMIT_EXCEEDED", Message: fmt.Sprintf("This query requests up to %d possible nodes which exceeds the maximum limit of %d.", n, maxNodes)})
	}
	root := e.queries()
	if op.Operation == ast.Mutation {
		for range fields(op.SelectionSet, "Mutation") {
			if refusal := e.throttle(h); refusal != nil {
				return refusal
			}
		}
		root = e.mutations()
	}
	answer := obj{"data": e.complete(root, op.SelectionSet, nil)}
	if len(e.errs) > 0 {
		answer["errors"] = e.errs
	}
	return ok(answer)
}

// fields flattens the inline fragments that apply to a type; an empty one takes them all.
func fields(set ast.SelectionSet, typeName string) (all []*ast.Field) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			all = append(all, s)
		case *ast.InlineFragment:
			if typeName == "" || s.TypeCondition == typeName || s.TypeCondition == "Comment" { // an interface
				all = append(all, fields(s.SelectionSet, typeName)...)
			}
		}
	}
	return all
}

func (e *execution) arguments(list ast.ArgumentList) obj {
	args := obj{}
	for _, arg := range list {
		args[arg.Name], _ = arg.Value.Value(e.variables) // the parser has read it
	}
	return args
}

func (e *execution) nodeCount(set ast.SelectionSet) (n int) {
	for _, field := range fields(set, "") {
		args := e.arguments(field.Arguments)
		size := integer(args["first"])
		n += size + max(size, 1)*e.nodeCount(field.SelectionSet)
	}
	return n
}

func (e *execution) complete(value any, set ast.SelectionSet, path []any) any {
	switch value := value.(type) {
	case []obj:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = e.complete(item, set, append(path, i))
		}
		return list
	case obj:
		typeName, _ := value["__typename"].(string)
		out := obj{}
		for _, field := range fields(set, cmp.Or(typeName, "?")) {
			path := append(path, field.Alias)
			out[field.Alias] = e.complete(e.resolve(value, field, path), field.SelectionSet, path)
		}
		return out
	}
	return value
}

func (e *execution) resolve(parent obj, field *ast.Field, path []any) any {
	value, known := parent[field.Name]
	if !known {
		return blank(field)
	}
	resolve, lazy := value.(resolver)
	if !lazy {
		return value
	}
	value, err := resolve(e.arguments(field.Arguments))
	if err != nil {
		failed := graphError{Message: err.Error()}
		errors.As(err, &failed)
		failed.Path = slices.Clone(path)
		e.errs = append(e.errs, failed)
		return nil
	}
	return value
}

// blank stands for a field that the stand-in keeps nothing for: the emptiest
// value that the schema allows, or null if there is no schema.
func blank(field *ast.Field) any {
	if field.Definition == nil {
		return nil
	}
	t := field.Definition.Type
	switch {
	case t.Elem != nil:
		return []obj{}
	case !t.NonNull:
		return nil
	case len(field.SelectionSet) > 0:
		return obj{"__typename": t.NamedType}
	case t.NamedType == "Boolean":
		return false
	case t.NamedType == "Int" || t.NamedType == "Float":
		return 0
	case t.NamedType == "DateTime":
		return "2020-01-01T00:00:00Z"
	}
	return ""
}

// integer reads a literal or a variable; anything else is 0.
func integer(value any) int {
	switch n := value.(type) {
	case int64:
		return int(n)
	case float64:
		return int(n)
	}
	return 0
}

// connection pages a list forwards, by cursors.
func connection[T any](items []T, node func(T) obj) resolver {
	return func(args obj) (any, error) {
		size, after := integer(args["first"]), -1
		switch {
		case size == 0:
			return nil, graphError{Type: "MISSING_PAGINATION_BOUNDARIES", Message: "You must provide a `first` or `last` value to properly paginate the connection."}
		case size > 100:
			return nil, graphError{Type: "EXCESSIVE_PAGINATION", Message: "Requesting more than 100 records on a connection exceeds the limit."}
		}
		_, _ = fmt.Sscanf(fmt.Sprint(args["after"]), "cursor:%d", &after) // none is the start
		from := min(after+1, len(items))
		to := min(from+size, len(items))
		info := obj{"hasNextPage": to < len(items), "endCursor": nil}
		if from < to {
			info["endCursor"] = fmt.Sprint("cursor:", to-1)
		}
		return obj{"pageInfo": info, "nodes": convert(items[from:to], node)}, nil
	}
}
