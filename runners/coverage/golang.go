package coverage

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
)

// Go's own -cover cannot tell which test ran a line, counts what failing tests
// ran, and keeps every other package's results from coming out of the cache.
// So the files of interest are compiled from copies that have probes.

//go:embed probe.go.txt
var goRuntime string

// ProbeGo maps a Go file, and returns a copy of it that appends a Record to the
// file at records when a probe is first hit. Lines keep their numbers. id must
// differ among the files of a package.
func (p *Profile) ProbeGo(path, source string, id int, records string) (string, error) {
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, path, source, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	g := &goFile{file: fset.File(syntax.Pos()), prefix: "poing" + strconv.Itoa(id), count: 1, parts: map[int]Part{}}
	g.insert(syntax.Name.End(), `; import (@os "os"; @runtime "runtime"; @strconv "strconv"; @strings "strings")`)
	for _, decl := range syntax.Decls {
		if d, ok := decl.(*ast.GenDecl); ok && d.Tok == token.VAR {
			g.own(d.Pos(), d.End(), 0) // probe 0 is hit when the package is loaded
		}
		ast.Inspect(decl, g.visit)
	}
	slices.SortStableFunc(g.insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	var probed strings.Builder
	done := 0
	for _, in := range g.insertions {
		probed.WriteString(source[done:in.offset] + in.text)
		done = in.offset
	}
	key, _ := json.Marshal(path) // a string cannot fail
	runtime := strings.NewReplacer("@", g.prefix, "COUNT", strconv.Itoa(g.count), "PATH", strconv.Quote(string(key)), "RECORDS", strconv.Quote(records))
	p.Map(path, g.lines(source))
	p.Place(path, g.parts)
	return probed.String() + source[done:] + "\n" + runtime.Replace(goRuntime), nil
}

// goFile gathers what to insert into one file.
type goFile struct {
	file       *token.File
	prefix     string // of the names that are added
	count      int
	insertions []insertion
	spans      []span
	parts      map[int]Part
}

type insertion struct {
	offset int
	text   string
}

// span is source that a probe stands for, less the spans within it.
type span struct{ from, to, probe int }

func (g *goFile) insert(at token.Pos, text string) {
	g.insertions = append(g.insertions, insertion{g.file.Offset(at), strings.ReplaceAll(text, "@", g.prefix)})
}

func (g *goFile) own(from, to token.Pos, probe int) {
	g.spans = append(g.spans, span{g.file.Offset(from), g.file.Offset(to), probe})
}

// probe inserts a new probe, with what must follow it, and returns its number.
func (g *goFile) probe(at token.Pos, then string) int {
	g.insert(at, " @("+strconv.Itoa(g.count)+")"+then)
	g.count++
	return g.count - 1
}

// operands gives a probe to each operand of a chain of && or || but the first.
// The comparison is untyped, so it suits any boolean type.
func (g *goFile) operands(chain *ast.BinaryExpr) {
	operands := flatten(chain, chain.Op)
	for i, operand := range operands {
		if i > 0 && !vetted(operands, chain.Op) {
			probe, from, to := g.probe(operand.Pos(), " == true && "), g.file.PositionFor(operand.Pos(), false), g.file.PositionFor(operand.End(), false)
			if g.own(operand.Pos(), operand.End(), probe); from.Line == to.Line {
				g.parts[probe] = Part{from.Line, from.Column - 1, to.Column - 1}
			}
		}
		ast.Inspect(operand, g.visit)
	}
}

func flatten(e ast.Expr, op token.Token) []ast.Expr {
	if b, ok := ast.Unparen(e).(*ast.BinaryExpr); ok && b.Op == op {
		return append(flatten(b.X, op), flatten(b.Y, op)...)
	}
	return []ast.Expr{e}
}

// vetted reports whether go vet might fault a chain, as it does a || a and
// x != 1 || x != 2. Probes would hide that.
func vetted(operands []ast.Expr, op token.Token) bool {
	seen := map[string]bool{}
	for _, operand := range operands {
		parts := []ast.Expr{ast.Unparen(operand)}
		if b, ok := parts[0].(*ast.BinaryExpr); ok && (op == token.LOR && b.Op == token.NEQ || op == token.LAND && b.Op == token.EQL) {
			parts = append(parts, b.X, b.Y)
		}
		for _, part := range parts {
			text := types.ExprString(part)
			if _, literal := part.(*ast.BasicLit); seen[text] && !literal && text != "nil" {
				return true
			}
			seen[text] = true
		}
	}
	return false
}

func (g *goFile) visit(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.GenDecl:
		return n.Tok == token.VAR // constants cannot hold calls
	case *ast.FuncDecl:
		if n.Body != nil {
			g.block(n.Pos(), n.Body)
		}
	case *ast.FuncLit:
		g.block(n.Body.Lbrace, n.Body)
	case *ast.ForStmt:
		g.block(n.Body.Lbrace, n.Body)
	case *ast.RangeStmt:
		g.block(n.Body.Lbrace, n.Body)
	case *ast.IfStmt:
		g.block(n.Body.Lbrace, n.Body)
		switch other := n.Else.(type) {
		case *ast.BlockStmt:
			g.block(n.Body.End(), other)
		case *ast.IfStmt:
			g.insert(other.Pos(), "{")
			g.own(n.Body.End(), other.End(), g.probe(other.Pos(), ";"))
			g.insert(other.End(), "}")
		}
	case *ast.CaseClause:
		g.statements(n.Pos(), n.Colon+1, n.Body)
	case *ast.CommClause:
		g.statements(n.Pos(), n.Colon+1, n.Body)
	case *ast.BinaryExpr:
		if n.Op == token.LAND || n.Op == token.LOR {
			g.operands(n)
			return false
		}
	}
	return true
}

func (g *goFile) block(head token.Pos, body *ast.BlockStmt) {
	g.statements(head, body.Lbrace+1, body.List)
}

// statements probes a list that begins at open. What leads to it, from head
// on, has run only once it is entered.
func (g *goFile) statements(head, open token.Pos, list []ast.Stmt) {
	probe := g.probe(open, ";")
	g.own(head, open, probe)
	for i, stmt := range list {
		inner := stmt
		if labeled, ok := stmt.(*ast.LabeledStmt); ok {
			switch inner = labeled.Stmt; inner.(type) {
			case *ast.ForStmt, *ast.RangeStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
				probe = g.probe(stmt.Pos(), ";") // break needs the label next to its statement
			default:
				probe = g.probe(labeled.Colon+1, ";")
			}
		} else if i > 0 && !fallsThrough(list[i-1]) {
			probe = g.probe(stmt.Pos(), ";")
		}
		g.own(stmt.Pos(), stmt.End(), probe)
		if bare, ok := inner.(*ast.BlockStmt); ok {
			g.block(bare.Lbrace, bare)
		}
	}
}

// fallsThrough reports whether a statement is so plain that the next one runs too.
func fallsThrough(stmt ast.Stmt) bool {
	plain := false
	switch stmt.(type) {
	case *ast.AssignStmt, *ast.IncDecStmt, *ast.DeclStmt:
		plain = true
		ast.Inspect(stmt, func(node ast.Node) bool {
			switch node.(type) {
			case *ast.CallExpr, *ast.UnaryExpr, *ast.TypeAssertExpr:
				plain = false
			}
			return plain
		})
	}
	return plain
}

// lines gives each line the probes of the innermost spans around its tokens.
func (g *goFile) lines(source string) map[int][]int {
	slices.SortStableFunc(g.spans, func(a, b span) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(b.to, a.to)) })
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(source))
	s.Init(file, []byte(source), nil, 0)
	lines := map[int][]int{}
	var around []span
	for next := g.spans; ; {
		pos, tok, text := s.Scan()
		offset := file.Offset(pos)
		switch tok {
		case token.EOF:
			return lines
		case token.LBRACE, token.RBRACE, token.SEMICOLON:
			continue
		}
		for ; len(next) > 0 && next[0].from <= offset; next = next[1:] {
			around = append(around, next[0])
		}
		for len(around) > 0 && around[len(around)-1].to <= offset {
			around = around[:len(around)-1]
		}
		if len(around) > 0 {
			first := file.PositionFor(pos, false).Line
			for line := first; line <= first+strings.Count(text, "\n"); line++ {
				lines[line] = append(lines[line], around[len(around)-1].probe)
			}
		}
	}
}
