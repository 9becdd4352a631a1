package plan

import (
	"bytes"
	"iter"
	"slices"
	"unicode"
	"unicode/utf8"

	"poing/internal/diag"
	"poing/internal/lang"
	"poing/internal/symbols"
)

// maxFile is the size of the largest file that is read for its names.
const maxFile = 4 << 20

// language is a family of files that can use each other's definitions.
type language string

const (
	otherLanguage language = ""
	golang        language = "go"
	python        language = "python"
	javascript    language = "javascript"
	rust          language = "rust"
	java          language = "java"
	csharp        language = "csharp"
	clang         language = "c"
	gdscript      language = "gdscript"
)

func languageOf(name string) language { return language(lang.Family(name)) }

// file is one file of the tree, with what has been worked out about it.
type file struct {
	path     string
	language language
	src      []byte
	starts   []int // the offset of each line

	masked  []byte
	defined []symbols.Symbol
	byName  map[string][]symbols.Symbol // nil until scanned
	near    []*file
	sight   *sight
	imports []string // nil until resolved

	inlineTests []*lang.Statement // nil until read
}

// file returns nil for a file that cannot be read.
func (p *Planner) file(name string) *file {
	f, ok := p.files[name]
	if !ok {
		if src, err := p.tree.ReadFile(name); err == nil && len(src) <= maxFile {
			f = newFile(name, src)
		}
		p.files[name] = f
	}
	return f
}

func newFile(name string, src []byte) *file {
	f := &file{path: name, language: languageOf(name), src: src, starts: []int{0}}
	for i, b := range src {
		if b == '\n' {
			f.starts = append(f.starts, i+1)
		}
	}
	return f
}

func (f *file) symbols() []symbols.Symbol {
	if f.byName == nil {
		f.defined, f.byName = symbols.Scan(f.path, f.src), map[string][]symbols.Symbol{}
		for _, s := range f.defined {
			f.byName[s.Name] = append(f.byName[s.Name], s)
		}
	}
	return f.defined
}

// named returns the file's definitions of a name.
func (f *file) named(name string) []symbols.Symbol {
	f.symbols()
	return f.byName[name]
}

// code is the file with its comments and the insides of its strings blanked.
func (f *file) code() []byte {
	if f.masked == nil {
		f.masked = mask(f)
	}
	return f.masked
}

// lines returns the offsets of the lines first to last, without the final line end.
func (f *file) lines(first, last int) (start, end int) {
	first = min(max(first, 1), len(f.starts))
	start, end = f.starts[first-1], len(f.src)
	if last = max(last, first); last < len(f.starts) {
		end = f.starts[last] - 1
	}
	if end > start && f.src[end-1] == '\r' {
		end--
	}
	return start, end
}

func (f *file) position(offset int) diag.Position {
	line, exact := slices.BinarySearch(f.starts, offset)
	if exact {
		line++
	}
	return diag.Position{Line: line, Column: offset - f.starts[line-1] + 1, Offset: offset}
}

func (f *file) span(start, end int) diag.Span {
	return diag.Span{Start: f.position(start), End: f.position(end)}
}

func (f *file) offset(at diag.Position) int {
	start, end := f.lines(at.Line, at.Line)
	return start + min(max(at.Column-1, 0), end-start)
}

func inName(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// isMember reports whether the name at an offset follows a receiver.
func isMember(code []byte, at int) bool {
	_, ok := beforeSelector(code, at)
	return ok
}

// beforeSelector returns the code before the ".", "->" or "::" that precedes an offset.
func beforeSelector(code []byte, at int) ([]byte, bool) {
	before := code[:at]
	if bytes.HasSuffix(before, []byte("..")) {
		return nil, false
	}
	for _, selector := range []string{"?.", ".", "->", "::"} {
		if rest, ok := bytes.CutSuffix(before, []byte(selector)); ok {
			return bytes.TrimRight(rest, " \t\r\n"), true
		}
	}
	return nil, false
}

// receiver is the name that the member at an offset is selected from, if any.
func receiver(code []byte, at int) string {
	before, _ := beforeSelector(code, at)
	return string(before[len(bytes.TrimRightFunc(before, inName)):])
}

// isAssigned reports whether a lone "=" follows an offset.
func isAssigned(code []byte, end int) bool {
	rest := bytes.TrimLeft(code[end:], " \t")
	return len(rest) > 1 && rest[0] == '=' && rest[1] != '=' && rest[1] != '>'
}

// names yields the offset and text of each name in code[start:end].
func names(code []byte, start, end int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := start; at < end; {
			r, size := utf8.DecodeRune(code[at:end])
			if inName(r) {
				size = end - at - len(bytes.TrimLeftFunc(code[at:end], inName))
				if !unicode.IsDigit(r) && !yield(at, string(code[at:at+size])) {
					return
				}
			}
			at += size
		}
	}
}
