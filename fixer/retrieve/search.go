package retrieve

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"poing/internal/brief"
	"poing/internal/lang"
	"poing/internal/redact"
	"poing/internal/symbols"
	"poing/internal/tree"
	"poing/providers"
)

const (
	maxQuery      = 1000 // bytes
	maxHits       = 40   // lines in an answer
	maxHitLength  = 160  // bytes of a line
	maxFoundLines = 45   // of a definition that comes with a search
)

// Find answers a model's search within a budget, in tokens, in a file, under a
// folder or, with "", anywhere. The query is taken as exact text; failing that
// as a regular expression in any letter case; failing that as words to rank
// files by. Definitions come first, tests last. A name that is defined once
// comes with its source, which the model would ask for next.
func (r *Retriever) Find(ctx context.Context, query, within string, budget int) (Found, error) {
	query = strings.TrimSpace(query)
	if query == "" || len(query) > maxQuery {
		return Found{}, fmt.Errorf("a search needs a query of 1 to %d characters", maxQuery)
	}
	paths, err := r.under(within)
	if err != nil {
		return Found{}, err
	}
	files := r.grep(ctx, paths, query, finder{literal: []byte(query)})
	if len(files) == 0 {
		files = r.grep(ctx, paths, query, looseFinder(query))
	}
	var answer []string
	if named := slices.DeleteFunc(slices.Clone(paths), func(p string) bool {
		return !strings.Contains(p, query) || redact.SecretFile(p)
	}); len(named) > 0 {
		answer = append(answer, "Paths: "+brief.List(named, maxListed)+"\n")
	}
	answer = append(answer, listHits(files)...)
	if len(answer) == 0 {
		matches, err := New(r.tree.Tree, Options{Withhold: r.opts.Withhold}).Locate(ctx, query, 5)
		if err != nil {
			return Found{}, err
		}
		answer = append(answer, "No line holds that text.\n")
		for _, m := range matches {
			answer = append(answer, fmt.Sprintf("Related: %s (%s)\n", m.Path, m.Why))
		}
	}
	found := Found{Text: fit(answer, budget*providers.BytesPerToken)}
	var defined []symbols.Symbol
	for _, f := range files {
		defined = append(defined, f.defined...)
	}
	if len(defined) == 1 && defined[0].Span.End.Line-defined[0].Span.Start.Line < maxFoundLines {
		shown := r.showDefined(defined, budget-providers.EstimateTokens(found.Text))
		found = Found{shown.Source, shown.Text + found.Text}
	}
	return found, ctx.Err()
}

// finder matches lines. Patterns are slow, so one is tried only on the lines
// that hold the literal.
type finder struct {
	literal []byte
	pattern *regexp.Regexp // if set, the literal is in lower case and matches any
}

// looseFinder matches in any letter case, as a pattern if query is one.
func looseFinder(query string) finder {
	re, err := regexp.Compile("(?i)" + query)
	if err != nil || re.MatchString("") {
		re = regexp.MustCompile("(?i)" + regexp.QuoteMeta(strings.ToValidUTF8(query, "")))
	}
	f := finder{pattern: re}
	if parsed, err := syntax.Parse(re.String(), syntax.Perl); err == nil {
		parts := []*syntax.Regexp{parsed}
		if parsed.Op == syntax.OpConcat {
			parts = parsed.Sub
		}
		for _, part := range parts {
			if text := string(part.Rune); part.Op == syntax.OpLiteral && len(text) == len(part.Rune) && len(text) > len(f.literal) {
				f.literal = lowerASCII([]byte(text))
			}
		}
	}
	return f
}

// lowerASCII keeps offsets as they are, which bytes.ToLower may not.
func lowerASCII(text []byte) []byte {
	lower := make([]byte, len(text))
	for i, b := range text {
		if lower[i] = b; 'A' <= b && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return lower
}

func (f finder) hits(content []byte) (hits []hit) {
	haystack := content
	if f.pattern != nil {
		haystack = lowerASCII(content)
	}
	for from, line := 0, 1; from < len(content) && len(hits) <= 5*maxHits; line++ {
		at := bytes.Index(haystack[from:], f.literal)
		if at < 0 {
			break
		}
		start := from + bytes.LastIndexByte(content[from:from+at], '\n') + 1
		line += bytes.Count(content[from:start], []byte("\n"))
		text, _, _ := bytes.Cut(content[start:], []byte("\n"))
		column := from + at - start
		from = start + len(text) + 1
		if f.pattern != nil {
			at := f.pattern.FindIndex(bytes.TrimSuffix(text, []byte("\r")))
			if at == nil {
				continue
			}
			column = at[0]
		}
		if len(text) > maxHitLength && column > maxHitLength/2 {
			text = append([]byte("…"), text[column-maxHitLength/2:]...)
		}
		hits = append(hits, hit{line: line, text: strings.ToValidUTF8(brief.Cut(string(bytes.TrimSpace(text)), maxHitLength), "")})
	}
	return hits
}

// hit is a line that matches.
type hit struct {
	line    int
	text    string
	in      Definition // that holds it, if any
	defines bool
}

// fileHits is a file's first hits, its definitions of the query before the others.
type fileHits struct {
	path    string
	hits    []hit
	defined []symbols.Symbol
}

func (r *Retriever) grep(ctx context.Context, paths []string, query string, find finder) []fileHits {
	files := make([]fileHits, len(paths))
	tree.ReadEach(ctx, r.tree.whole(), paths, func(i int, content []byte) {
		if len(find.hits(content)) > 0 { // again without the secrets, which could else be guessed or cut in two
			files[i] = hitsIn(paths[i], []byte(r.opts.Redact(string(content))), query, find)
		}
	})
	files = slices.DeleteFunc(files, func(f fileHits) bool { return len(f.hits) == 0 })
	slices.SortStableFunc(files, func(a, b fileHits) int { return cmp.Compare(a.order(), b.order()) })
	return files
}

func (f fileHits) order() int {
	switch {
	case lang.IsTest(f.path):
		return 2
	case f.hits[0].defines:
		return 0
	case lang.Name(f.path) != "":
		return 1
	}
	return 3
}

func hitsIn(path string, content []byte, query string, find finder) fileHits {
	f := fileHits{path: path, hits: find.hits(content)}
	syms := symbols.Scan(path, content)
	for i, h := range f.hits {
		if sym, ok := symbols.Enclosing(syms, h.line); ok && sym.Span.End.Line > sym.Span.Start.Line {
			f.hits[i].in = definitionOf(sym)
		}
	}
	for _, sym := range syms {
		if !strings.EqualFold(sym.Name, query[strings.LastIndexByte(query, ' ')+1:]) { // after "def" or "class"
			continue
		}
		if i := slices.IndexFunc(f.hits, func(h hit) bool { return h.line == sym.Span.Start.Line }); i >= 0 {
			h := f.hits[i]
			h.defines = true
			f.hits, f.defined = slices.Insert(slices.Delete(f.hits, i, i+1), 0, h), append(f.defined, sym)
		}
	}
	return f
}

const narrower = `search for something rarer, or give a "path"`

// listHits shares maxHits lines among the files.
func listHits(files []fileHits) (lines []string) {
	total := 0
	for _, f := range files {
		total += len(f.hits)
	}
	shown, each := 0, maxHits
	if total > maxHits {
		each = max(maxHits/len(files), 3)
	}
	for i, f := range files {
		if shown >= maxHits {
			return append(lines, fmt.Sprintf("… and %d more files; %s.\n", len(files)-i, narrower))
		}
		lines = append(lines, f.path+"\n")
		var last Definition
		for _, h := range f.hits[:min(len(f.hits), each)] {
			where := ""
			if h.in != last && h.in.Name != "" {
				where = " (" + h.in.after(last) + ")"
			}
			lines, last = append(lines, fmt.Sprintf("  %d%s: %s\n", h.line, where, h.text)), h.in
			shown++
		}
		if len(f.hits) > each {
			var rest []string
			for _, h := range f.hits[each:] {
				rest = append(rest, strconv.Itoa(h.line))
			}
			lines = append(lines, "  also at "+brief.List(rest, maxListed)+"\n")
		}
	}
	return lines
}

// fit joins as many lines as fit in size bytes, and says if some did not.
func fit(lines []string, size int) string {
	const cut = "… the rest is left out; " + narrower + ".\n"
	text := strings.Join(lines, "")
	if len(text) <= size {
		return text
	}
	return text[:strings.LastIndexByte(text[:max(size-len(cut), 0)], '\n')+1] + cut
}
