package plan

import (
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"poing/internal/symbols"
)

// goCandidates returns the names that go/types allows in place of f's.
func (p *Planner) goCandidates(f *failure) []candidate {
	v, target := p.loader().view(f.Path)
	if v == nil || !f.pinned {
		return nil
	}
	pos := target.FileStart + token.Pos(f.Span.Start.Offset)
	var selector *ast.SelectorExpr
	var literal *ast.CompositeLit
	ast.Inspect(target, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			if n.Sel.Pos() == pos {
				selector = n
			}
		case *ast.CompositeLit:
			if n.Lbrace < pos && pos < n.Rbrace && f.Code == unknownField {
				literal = n
			}
		}
		return n != nil && n.Pos() <= pos && pos < n.End()
	})
	for {
		var found []candidate
		var complete bool
		switch {
		case selector != nil:
			found, complete = v.selectable(selector.X)
		case literal != nil:
			found, complete = v.keys(literal)
		default:
			found, complete = v.inScope(pos), !hasDotImport(target)
		}
		if complete {
			return found
		}
		if !v.widen() {
			// A name that could not be seen may be the one that was meant.
			for i := range found {
				found[i].doubtful = true
			}
			return found
		}
	}
}

func hasDotImport(file *ast.File) bool {
	return slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Name != nil && spec.Name.Name == "." })
}

// inScope lists the names visible at pos, the innermost first.
func (v *goView) inScope(pos token.Pos) []candidate {
	var found []candidate
	inner := v.pkg.Scope().Innermost(pos)
	for scope := inner; scope != nil; scope = scope.Parent() {
		local := scope != types.Universe && scope != v.pkg.Scope() && scope.Parent() != v.pkg.Scope()
		for _, name := range scope.Names() {
			if _, object := inner.LookupParent(name, pos); object == scope.Lookup(name) {
				c := candidate{name: name, remote: !local}
				if scope == v.pkg.Scope() {
					c.ref = v.ref(object, "")
				}
				found = append(found, c)
			}
		}
	}
	return found
}

// selectable lists what may follow "x.".
func (v *goView) selectable(x ast.Expr) (found []candidate, complete bool) {
	if id, ok := x.(*ast.Ident); ok {
		if name, ok := v.info.Uses[id].(*types.PkgName); ok {
			scope := name.Imported().Scope()
			for _, name := range scope.Names() {
				if object := scope.Lookup(name); object.Exported() {
					found = append(found, candidate{name: name, ref: v.ref(object, ""), remote: scope.Len() > manyNames})
				}
			}
			return found, scope.Len() > 0
		}
	}
	t := v.info.TypeOf(x)
	if t == nil {
		return nil, false
	}
	complete = true
	seen := map[types.Type]bool{}
	var walk func(types.Type)
	walk = func(part types.Type) {
		if part = withoutPointer(part); seen[part] {
			return
		}
		seen[part] = true
		add := func(member types.Object) {
			// The look-up applies the rules of visibility and of shadowing.
			if object, _, _ := types.LookupFieldOrMethod(t, true, v.pkg, member.Name()); object != nil {
				found = append(found, candidate{name: member.Name(), ref: v.ref(member, typeName(part))})
			}
		}
		switch u := part.Underlying().(type) {
		case *types.Basic:
			complete = complete && u.Kind() != types.Invalid
		case *types.Struct:
			for field := range u.Fields() {
				if add(field); field.Embedded() {
					defer walk(field.Type())
				}
			}
		case *types.Interface:
			for method := range u.ExplicitMethods() {
				add(method)
			}
			for embedded := range u.EmbeddedTypes() {
				defer walk(embedded)
			}
		}
		if named, ok := part.(*types.Named); ok {
			for method := range named.Methods() {
				add(method)
			}
		}
	}
	walk(t)
	return found, complete
}

// keys lists the fields of a struct literal that it does not set yet.
func (v *goView) keys(literal *ast.CompositeLit) (found []candidate, complete bool) {
	t := v.info.TypeOf(literal)
	if t == nil && literal.Type != nil {
		t = v.info.TypeOf(literal.Type)
	}
	if t == nil {
		return nil, false
	}
	t = withoutPointer(t)
	fields, ok := t.Underlying().(*types.Struct)
	if !ok {
		return nil, false
	}
	set := map[string]bool{}
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			set[types.ExprString(pair.Key)] = true
		}
	}
	for field := range fields.Fields() {
		if !set[field.Name()] && (field.Exported() || field.Pkg() == v.pkg) {
			found = append(found, candidate{name: field.Name(), ref: v.ref(field, typeName(t))})
		}
	}
	return found, true
}

func withoutPointer(t types.Type) types.Type {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	return types.Unalias(t)
}

// typeName is "." for a type that no ref can name.
func typeName(t types.Type) string {
	if named, ok := t.(*types.Named); ok && named.Obj().Pkg() != nil && named.Obj().Parent() == named.Obj().Pkg().Scope() {
		return named.Obj().Name()
	}
	return "."
}

// ref is "" for what is defined outside the tree.
func (v *goView) ref(object types.Object, container string) string {
	file := v.fset.File(object.Pos())
	if file == nil || filepath.IsAbs(file.Name()) || container == "." {
		return ""
	}
	return symbols.Symbol{Path: file.Name(), Container: container, Name: object.Name()}.Ref()
}

// standardFolders are where the standard library's packages are.
var standardFolders = strings.Fields(`. archive compress container crypto database encoding go hash html
	image io log math mime net os path regexp runtime sync testing text unicode`)

// goPackages returns the import paths of the packages of a name.
func (p *Planner) goPackages(name string) []string {
	var found []string
	for module, root := range p.loader().modules {
		for dir := range p.list().byDir {
			rest, inside := strings.CutPrefix("./"+dir+"/", "./"+strings.TrimPrefix(root+"/", "./"))
			if importPath := path.Join(module, rest); inside && path.Base(importPath) == name && !isVendored(rest) && p.loader().packageFiles(importPath) != nil {
				found = append(found, importPath)
			}
		}
	}
	slices.Sort(found)
	for _, folder := range standardFolders {
		if importPath := path.Join(folder, name); standardFiles(importPath) != nil {
			found = append(found, importPath)
		}
	}
	return found
}
