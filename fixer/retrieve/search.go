package retrieve

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"poing/internal/brief"
	"poing/internal/redact"
	"poing/internal/symbols"
	"poing/internal/tree"
	"poing/providers"
)

const (
	maxQuery     = 1000 // bytes
	maxHits      = 40   // lines in an answer
	maxHitLength = 160  // bytes of a line
)

// Search answers a model's search within a budget, in tokens. The query is
// taken as exact text; failing that as a regular expression in any letter case;
// failing that as words to rank files by. Definitions come first, tests last.
func (r *Retriever) Search(ctx context.Context, query string, budget int) (string, error) {
	query = strings.TrimSpace(query)
	if query == "" || len(query) > maxQuery {
		return "", fmt.Errorf("a search needs a query of 1 to %d characters", maxQuery)
	}
	paths, err := r.tree.Files()
	if err != nil {
		return "", fmt.Errorf("listing files: %w", err)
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
		matches, err := New(r.tree.Tree, Options{}).Locate(ctx, query, 5)
		if err != nil {
			return "", err
		}
		answer = append(answer, "No line holds that text.\n")
		for _, m := range matches {
			answer = append(answer, fmt.Sprintf("Related: %s (%s)\n", m.Path, m.Why))
		}
	}
	return fit(answer, budget*providers.BytesPerToken), ctx.Err()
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
		if f.pattern == nil || f.pattern.Match(bytes.TrimSuffix(text, []byte("\r"))) {
			text = bytes.TrimSpace(text[max(0, column-maxHitLength/2):])
			hits = append(hits, hit{line: line, text: strings.ToValidUTF8(string(text[:min(len(text), maxHitLength)]), "")})
		}
	}
	return hits
}

// hit is a line that matches.
type hit struct {
	line    int
	text    string
	defines bool
}

// fileHits is a file's first hits, its definitions before the others.
type fileHits struct {
	path string
	hits []hit
}

func (r *Retriever) grep(ctx context.Context, paths []string, query string, find finder) []fileHits {
	files := make([]fileHits, len(paths))
	tree.ReadEach(ctx, r.tree, paths, func(i int, content []byte) {
		files[i] = fileHits{paths[i], hitsIn(paths[i], content, query, find)}
	})
	files = slices.DeleteFunc(files, func(f fileHits) bool { return len(f.hits) == 0 })
	slices.SortStableFunc(files, func(a, b fileHits) int { return cmp.Compare(a.order(), b.order()) })
	return files
}

func (f fileHits) order() int {
	switch {
	case symbols.IsTest(f.path):
		return 2
	case f.hits[0].defines:
		return 0
	case symbols.Language(f.path) != "":
		return 1
	}
	return 3
}

// hitsIn returns a file's hits, with the definitions of query first.
func hitsIn(path string, content []byte, query string, find finder) []hit {
	hits := find.hits(content)
	if len(hits) == 0 {
		return nil
	}
	for _, sym := range symbols.Scan(path, content) {
		if !strings.EqualFold(sym.Name, query) {
			continue
		}
		if i := slices.IndexFunc(hits, func(h hit) bool { return h.line == sym.Span.Start.Line }); i >= 0 {
			h := hits[i]
			h.defines = true
			hits = slices.Insert(slices.Delete(hits, i, i+1), 0, h)
		}
	}
	return hits
}

// listHits shares maxHits lines among the files.
func listHits(files []fileHits) (lines []string) {
	shown, each := 0, max(maxHits/max(len(files), 1), 3)
	for i, f := range files {
		if shown >= maxHits {
			return append(lines, fmt.Sprintf("… and %d more files; search for something rarer.\n", len(files)-i))
		}
		lines = append(lines, f.path+"\n")
		for _, h := range f.hits[:min(len(f.hits), each)] {
			lines = append(lines, fmt.Sprintf("  %d: %s\n", h.line, h.text))
			shown++
		}
		if len(f.hits) > each {
			lines = append(lines, "  … and more\n")
		}
	}
	return lines
}

// fit joins as many lines as fit in size bytes, and says if some did not.
func fit(lines []string, size int) string {
	const cut = "… the rest is left out.\n"
	text := strings.Join(lines, "")
	if len(text) <= size {
		return text
	}
	return text[:strings.LastIndexByte(text[:max(size-len(cut), 0)], '\n')+1] + cut
}
