package retrieve

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"poing/fixer/retrieve/rank"
	"poing/internal/brief"
	"poing/internal/lang"
	"poing/internal/symbols"
	"poing/internal/tree"
)

const (
	readAhead = 40 // lines after one that a model asks for with no end
	maxListed = 10 // paths in an answer
	// maxUnasked is the largest file, in bytes, that is sent when no lines are named.
	maxUnasked = 16_000
)

// Found is the answer to a look-up.
type Found struct {
	Source []Excerpt
	Text   string // to follow the source; it says how to get whatever did not fit
}

// Lines returns the lines first..last of a file, as far as the budget in tokens
// goes. With no last, it returns the definition at first and a little more.
// With neither, it returns the file, or the outline of a large one. Like those
// of the other look-ups, its errors are worded for a model.
func (r *Retriever) Lines(file string, first, last, budget int) (Found, error) {
	s := newSelection(r.tree, budget)
	p, err := r.openAsked(s, file)
	switch {
	case err != nil:
		return Found{}, err
	case len(p.lines) == 0:
		return Found{Source: []Excerpt{{Path: p.path}}}, nil
	case first > len(p.lines):
		return Found{}, fmt.Errorf("%s has only %d lines", p.path, len(p.lines))
	case last >= max(first, 1):
	case len(p.content) <= smallFile || first <= 1 && len(p.content) <= maxUnasked:
		first, last = 1, len(p.lines)
	case first <= 1:
		s.showFrom(p, 1, readAhead)
		s.addOutline(p, rank.NewQuery(""), min(s.left, maxUnasked/3))
		return Found{s.excerpts(), `The file is long. Read the rest by "line" and "end".`}, nil
	default:
		last = first + readAhead
		if sym, ok := p.definitionAt(first); ok {
			first, last = rank.Preamble(p.lines, sym.Span.Start.Line), max(last, sym.Span.End.Line)
		}
	}
	rest := s.showAsked(p, max(first, 1), min(last, len(p.lines)))
	return Found{s.excerpts(), rest}, nil
}

// File is Lines with no lines named, but of a long test file it returns only what
// a new test needs: the imports, and the test that is closest to a text.
func (r *Retriever) File(file, text string, budget int) (Found, error) {
	s := newSelection(r.tree, budget)
	p, err := r.openAsked(s, file)
	if err != nil || len(p.content) <= smallFile/2 || !lang.NamedAsTest(p.path) {
		return r.Lines(file, 0, 0, budget)
	}
	q := rank.NewQuery(text)
	s.showExample(p, q, nil)
	s.addOutline(p, q, maxOutline/2)
	return Found{s.excerpts(), `That is the closest test. Read others by name, or by "line" and "end".`}, nil
}

func (r *Retriever) openAsked(s *selection, file string) (*page, error) {
	p, err := s.open(path.Clean(file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, r.missing(path.Clean(file))
	}
	return p, err
}

// showAsked shows as many of some lines as fit, and says how to get the others.
func (s *selection) showAsked(p *page, first, last int) (rest string) {
	s.showFrom(p, first, last)
	if at := slices.Index(p.shown[first-1:last], false); at >= 0 {
		return fmt.Sprintf(`There was no room for the rest. Read %s with "line": %d, "end": %d.`+"\n", p.path, first+at, last)
	}
	return ""
}

const (
	maxNamesakes = 3   // definitions of one name that are shown
	maxTypeLines = 200 // of a longer type, the head and an outline are shown
)

// Definitions returns the whole definitions of a name, such as "total" or
// "Cart.total", in a file, under a folder or, with "", anywhere.
func (r *Retriever) Definitions(ctx context.Context, name, within string, budget int) (Found, error) {
	paths, err := r.under(within)
	if err != nil {
		return Found{}, err
	}
	defined := r.define(ctx, paths, name)
	if len(defined) == 0 {
		found, err := r.Find(ctx, name, within, budget)
		found.Text = "No definition has that name. As a search:\n" + found.Text
		return found, err
	}
	return r.showDefined(defined, budget), ctx.Err()
}

// define finds a name's definitions; those in tests come last.
func (r *Retriever) define(ctx context.Context, paths []string, name string) []symbols.Symbol {
	name = strings.NewReplacer("::", ".", "#", ".", "(", "", ")", "", "*", "").Replace(name)
	name = name[strings.LastIndexByte(name, ' ')+1:] // after "def" or "class"
	bare := name[strings.LastIndexByte(name, '.')+1:]
	byFile := make([][]symbols.Symbol, len(paths))
	tree.ReadEach(ctx, r.tree.whole(), paths, func(i int, content []byte) {
		if bytes.Contains(content, []byte(bare)) {
			byFile[i] = slices.DeleteFunc(symbols.Scan(paths[i], content), func(sym symbols.Symbol) bool { return sym.Name != bare })
		}
	})
	all := slices.Concat(byFile...)
	for _, narrow := range []func(symbols.Symbol) bool{
		func(sym symbols.Symbol) bool {
			return strings.HasSuffix("."+sym.FullName(), "."+name) || sym.Container != "" && strings.HasSuffix(name, "."+sym.FullName())
		},
		func(sym symbols.Symbol) bool { return sym.Callable() || sym.Kind == symbols.Type },
		func(sym symbols.Symbol) bool { return !lang.IsTest(sym.Path) },
	} {
		if slices.ContainsFunc(all, narrow) {
			all = slices.DeleteFunc(all, func(sym symbols.Symbol) bool { return !narrow(sym) })
		}
	}
	return all
}

func (r *Retriever) showDefined(defined []symbols.Symbol, budget int) Found {
	s := newSelection(r.tree, budget)
	var text string
	var others []string
	for i, sym := range defined {
		first, last := sym.Span.Start.Line, sym.Span.End.Line
		if i >= maxNamesakes {
			others = append(others, fmt.Sprintf("%s %s %d-%d", sym.Path, sym.FullName(), first, last))
			continue
		}
		p, err := s.open(sym.Path)
		switch {
		case err != nil:
			text += err.Error() + "\n"
		case !sym.Callable() && last-first > maxTypeLines:
			s.showFrom(p, first, first+readAhead)
			for _, member := range p.syms {
				if line := member.Span.Start.Line; member.Callable() && first < line && line <= last && !p.shown[line-1] {
					p.outline += fmt.Sprintf("%s %d-%d\n", member.Name, line, member.Span.End.Line)
				}
			}
			text += fmt.Sprintf(`%s runs to line %d. Read the rest by "line" and "end".`+"\n", sym.FullName(), last)
		default:
			text += s.showAsked(p, rank.Preamble(p.lines, first), last)
		}
	}
	if len(others) > 0 {
		text += "Also defined in: " + brief.List(others, 2*maxListed) + "\n"
	}
	return Found{s.excerpts(), text}
}

// under lists the files that a path, a folder or a glob stands for.
func (r *Retriever) under(within string) ([]string, error) {
	paths, err := r.tree.Files()
	if within = path.Clean(within); err != nil || within == "." {
		return paths, err
	}
	paths = slices.DeleteFunc(slices.Clone(paths), func(p string) bool {
		return !strings.HasPrefix(p+"/", within+"/") && !doublestar.MatchUnvalidated("**/"+within, p)
	})
	switch len(paths) {
	case 0:
		return nil, r.missing(within)
	case 1: // say why it cannot be read
		_, err = r.tree.whole().ReadFile(paths[0])
	}
	return paths, err
}

// missingError is fs.ErrNotExist, with a hint.
type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

// missing lists a folder's entries, or files of the same name.
func (r *Retriever) missing(file string) error {
	paths, err := r.tree.Files()
	if err != nil {
		return fmt.Errorf("listing files: %w", err)
	}
	var entries, namesakes []string
	for _, p := range paths {
		if rest, ok := strings.CutPrefix(p, file+"/"); ok || file == "." {
			entries = append(entries, strings.SplitAfter(rest, "/")[0])
		} else if stem(p) == stem(file) {
			namesakes = append(namesakes, p)
		}
	}
	switch {
	case len(entries) > 0:
		return missingError(fmt.Sprintf("%s is a folder, which holds %s", file, brief.List(slices.Compact(entries), 6*maxListed)))
	case len(namesakes) > 0:
		return missingError(fmt.Sprintf("there is no file %s, but there is %s", file, brief.List(namesakes, maxListed)))
	}
	return missingError(fmt.Sprintf("there is no file %s in the repository", file))
}
