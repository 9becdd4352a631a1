// Package symbols finds where names are defined. It reads source by line
// patterns and brackets, with no parser, so it also works on code that does
// not compile.
package symbols

import (
	"strings"

	"poing/internal/diag"
	"poing/internal/lang"
)

// The kinds of symbol.
const (
	Type     = lang.Type // also classes, interfaces, traits and enums
	Function = lang.Function
	Method   = lang.Method
	Field    = lang.Field
	Constant = lang.Constant // also the members of an enum
	Variable = lang.Variable
	Module   = lang.Module
	Signal   = lang.Signal
	Macro    = lang.Macro
)

// Symbol is one definition.
type Symbol struct {
	Kind      string    `json:"kind"`
	Name      string    `json:"name"`
	Container string    `json:"container,omitempty"` // Outer.Inner for a member of a nested type
	Path      string    `json:"path"`
	Span      diag.Span `json:"span"` // the whole definition, without the comments and decorators above it
	Signature string    `json:"signature"`
}

const scheme = "poing://"

// FullName is the name, or Type.member for a member.
func (s Symbol) FullName() string {
	if s.Container == "" {
		return s.Name
	}
	return s.Container + "." + s.Name
}

// Ref names the symbol in a way that stays the same when lines move.
func (s Symbol) Ref() string { return scheme + s.Path + "#" + s.FullName() }

// Callable reports whether the symbol is a function or a method.
func (s Symbol) Callable() bool { return s.Kind == Function || s.Kind == Method }

// ParseRef splits poing://PATH#Name. The name is empty in a ref to a file.
func ParseRef(ref string) (path, name string, ok bool) {
	path, ok = strings.CutPrefix(ref, scheme)
	if i := strings.LastIndexByte(path, '#'); i >= 0 && !strings.Contains(path[i:], "/") {
		path, name = path[:i], path[i+1:]
	}
	if !ok || path == "" {
		return "", "", false
	}
	return path, name, true
}

// Enclosing returns the innermost of Scan's symbols that holds a line. A field
// that a method assigns does not hide that method.
func Enclosing(syms []Symbol, line int) (Symbol, bool) {
	var best Symbol
	found := false
	for _, s := range syms {
		if s.Span.Start.Line > line || line > s.Span.End.Line {
			continue
		}
		sharesLine := s.Span.Start.Line == best.Span.Start.Line
		if !found || !sharesLine && (s.Kind != Field || !best.Callable()) {
			best, found = s, true
		}
	}
	return best, found
}
