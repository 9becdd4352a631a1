package rank

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"poing/internal/symbols"
)

// Passage is a piece of a file: a function, or some lines between functions.
type Passage struct {
	First, Last int // lines
	Text        []byte
	Symbol      symbols.Symbol // the innermost definition that it is part of, if any
}

// maxPassage is the most lines in a passage; a longer function is several.
const maxPassage = 80

// Passages cuts a file into pieces, along its definitions. The comments and
// decorators above a definition go with it.
func Passages(content []byte, syms []symbols.Symbol) []Passage {
	lines := slices.Collect(bytes.Lines(content))
	owner := make([]int, len(lines)) // 1 + an index into syms
	for i, s := range syms {
		first := s.Span.Start.Line - 1
		if outer := owner[first]; outer > 0 && syms[outer-1].Callable() || !s.Callable() && s.Span.End.Line-first < 4 && s.Kind != symbols.Type {
			continue
		}
		for line := Preamble(lines, first+1) - 1; line < s.Span.End.Line; line++ {
			owner[line] = i + 1
		}
	}
	var passages []Passage
	for first, offset := 0, 0; first < len(lines); {
		last, end := first, offset
		for ; last < len(lines) && owner[last] == owner[first] && last-first < maxPassage; last++ {
			end += len(lines[last])
		}
		p := Passage{First: first + 1, Last: last, Text: content[offset:end]}
		if owner[first] > 0 {
			p.Symbol = syms[owner[first]-1]
		}
		if len(bytes.TrimSpace(p.Text)) > 0 {
			passages = append(passages, p)
		}
		first, offset = last, end
	}
	return passages
}

// Preamble returns the line where the comments and decorators above a line start.
func Preamble(lines [][]byte, line int) int {
	for stop := max(line-maxPassage/2, 1); line > stop; line-- {
		above := bytes.TrimSpace(lines[line-2])
		if len(above) == 0 || strings.IndexByte("/*#@[", above[0]) < 0 {
			break
		}
	}
	return line
}

// ScorePassages is Score for the passages of one file. It favours the
// definitions that the text names.
func (q *Query) ScorePassages(passages []Passage) []float64 {
	texts := make([][]byte, len(passages))
	for i, p := range passages {
		texts[i] = p.titled()
	}
	scores := q.Score(texts)
	for i, p := range passages {
		if q.Names(p.Symbol.Name) {
			scores[i] *= 1.5
		}
	}
	return scores
}

func (p Passage) titled() []byte { return append([]byte(p.Symbol.FullName()+"\n"), p.Text...) }

func trimName(name string) string { return strings.Trim(name, "_$") }

// detail is what a second reading finds in a file.
type detail struct {
	defined map[int32]symbols.Symbol
	phrases []uint64
}

// study sets the signals that need a file's definitions and its wording.
func (q *Query) study(ctx context.Context, tree Tree, files []*File) {
	text, title := q.weights((*term).emphasis), q.weights(in(inTitle))
	details := make([]detail, len(files))
	q.each(ctx, tree, files, func(c *counter, i int, content []byte) {
		f, syms := files[i], symbols.Scan(files[i].Path, content)
		var scores []float64
		for _, p := range Passages(content, syms) {
			counts := c.count(p.titled())
			scores = append(scores, counts.bm25(text, 150, 1.2, 0.5))
			f.raise(bestTitlePassage, counts.bm25(title, 150, 1.2, 0.5))
			if q.Names(p.Symbol.Name) {
				f.raise(definedBody, scores[len(scores)-1])
			}
		}
		slices.Sort(scores)
		slices.Reverse(scores)
		for n, score := range scores[:min(len(scores), 5)] {
			f.raise(bestPassage, score)
			f.Signals[topPassages] += score / float64(n+2)
		}
		for at := 0; at < len(content); at += 500 {
			f.raise(bestWindow, c.count(content[at:min(at+1000, len(content))]).bm25(text, 100, 1, 0))
		}
		var names []byte
		details[i].defined = map[int32]symbols.Symbol{}
		for _, s := range syms {
			if s.Callable() || s.Kind == symbols.Type {
				names = append(append(names, s.Name...), " x\n"...)
				f.raise(bestName, c.count([]byte(s.FullName())).bm25(text, 4, 0.5, 0.5))
				f.Signals[callables]++
			}
			id, ok := q.table.get(hashName(s.Name))
			if !ok || sum(q.terms[id].asName) == 0 || s.Kind == symbols.Module {
				continue
			}
			if old, ok := details[i].defined[id]; !ok || q.closeness(s) > q.closeness(old) {
				details[i].defined[id] = s
			}
			owner := s.Container[strings.LastIndexByte(s.Container, '.')+1:]
			if q.members[join(hashName(owner), hashName(s.Name))] {
				f.raise(memberNamed, 1)
			}
			if other, ok := q.table.get(hashName(owner)); ok && s.Callable() && other != id {
				f.raise(typeAndMember, math.Sqrt(q.terms[id].nameWeight()*q.terms[other].nameWeight()))
			}
		}
		f.Signals[callables] = math.Log1p(f.Signals[callables])
		counts := c.count(names)
		f.Signals[namesMatch], f.Signals[namesTitle] = counts.bm25(text, 150, 1.2, 0.5), counts.bm25(title, 150, 1.2, 0.5)
		f.Signals[codeShare] = math.Log1p(float64(bytes.Count(content, []byte(" if ")) + bytes.Count(content, []byte("\tif "))))
		details[i].phrases = q.phrasesIn(content)
	})

	definers, quoters := map[int32]float64{}, map[uint64]float64{}
	for i, d := range details {
		if files[i].role != source {
			continue
		}
		for id, s := range d.defined {
			definers[id] += q.closeness(s)
		}
		for _, hash := range d.phrases {
			quoters[hash]++
		}
	}
	for i, d := range details {
		f, s := files[i], &files[i].Signals
		worth := map[string]float64{}
		for id := range int32(len(q.terms)) {
			sym, ok := d.defined[id]
			if !ok {
				continue
			}
			t := &q.terms[id]
			share := q.closeness(sym) / max(definers[id], 1)
			for z := range zones {
				target := otherInText
				if sym.Kind == symbols.Type {
					target = [zones]signal{typeInTitle, typeInProse, typeInCode, typeInCode}[z]
				} else if sym.Callable() {
					target = [zones]signal{funcInTitle, funcInProse, funcInCode, funcInTrace}[z]
				}
				s[target] += share * math.Sqrt((0.3*t.asName[z]+0.7*t.asCode[z])*t.idf)
			}
			f.raise(bestDefinition, share*t.nameWeight())
			s[allDefinitions] += share * t.nameWeight()
			if q.Names(sym.Name) {
				worth[sym.FullName()] = share * t.nameWeight()
				f.defines = append(f.defines, sym.FullName())
			}
		}
		slices.SortStableFunc(f.defines, func(a, b string) int { return cmp.Compare(worth[b], worth[a]) })
		for _, hash := range d.phrases {
			p := q.phrases[hash]
			target := [zones]signal{quotedProse, quotedProse, quotedCode, quotedTrace}[p.zone]
			if p.message && p.zone != inTrace {
				target = quotedMessage
			}
			s[target] += 1 / max(quoters[hash], 1)
		}
	}
}

// closeness is how surely the text means a definition whose name it has.
func (q *Query) closeness(s symbols.Symbol) float64 {
	closeness := 1.0
	if !q.spelt[trimName(s.Name)] {
		closeness = 0.4
	}
	if !s.Callable() && s.Kind != symbols.Type {
		closeness *= 0.4
	}
	return closeness
}

// phrasesIn lists the query's phrases that content holds.
func (q *Query) phrasesIn(content []byte) (found []uint64) {
	var recent recentWords
	for w := (words{text: content}); w.next(); {
		hash, _ := recent.push(w.hash)
		if _, ok := q.phrases[hash]; ok {
			found = append(found, hash)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
