package nearest

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"poing/fixer/patch"
	"poing/internal/symbols"
	"poing/internal/tree"
)

const (
	// Callers are followed this far, and each gets this share of the weight of what it calls.
	maxHops, decay = 3, 0.6
	// The weights of the words on the changed lines, and in the changed files' paths.
	wordWeight, pathWeight = 0.2, 0.5
	// A name that more files use than this says nothing of which of them call the changed code.
	maxUsers = 40
	// A name with less weight than this is not followed.
	minWeight = 0.02
)

// reach is the names and the files by which a change may show, each weighted up to 1.
type reach struct{ names, files map[string]float64 }

func reachOf(ctx context.Context, s Sources, changes []tree.Change) reach {
	r := reach{names: map[string]float64{}, files: map[string]float64{}}
	front := map[string]float64{}
	for _, c := range changes {
		r.files[c.Path] = 1
		eachName([]byte(c.Path), func(word []byte, _ int) { r.names[string(word)] = max(r.names[string(word)], pathWeight) })
		before, after := symbols.Scan(c.Path, c.Before.Content), symbols.Scan(c.Path, c.After.Content)
		for _, h := range patch.Hunks(c.Before.Content, c.After.Content) {
			for i := range max(len(h.Removed), 1) {
				addEnclosing(front, before, h.Line+i, 1)
			}
			for i := range h.Added {
				addEnclosing(front, after, h.NewLine+i, 1)
			}
			eachName([]byte(strings.Join(slices.Concat(h.Removed, h.Added), "\n")), func(word []byte, _ int) {
				r.names[string(word)] = max(r.names[string(word)], wordWeight)
			})
		}
	}
	followed := map[string]bool{}
	for hop := 0; len(front) > 0; hop++ {
		for name, weight := range front {
			if r.names[name] = max(r.names[name], weight); followed[name] || weight < minWeight || hop == maxHops {
				delete(front, name)
			}
			followed[name] = true
		}
		front = r.callers(ctx, s, front)
	}
	return r
}

// callers returns the definitions that use some names, and adds their files to r.
func (r reach) callers(ctx context.Context, s Sources, names map[string]float64) map[string]float64 {
	if len(names) == 0 {
		return nil
	}
	lines := make([]map[string][]int, len(s.Code))
	tree.ReadEach(ctx, s.Tree, s.Code, func(i int, content []byte) {
		lines[i] = map[string][]int{}
		eachUse(content, names, func(name string, line int) { lines[i][name] = append(lines[i][name], line) })
	})
	users := map[string]int{}
	for _, used := range lines {
		for name := range used {
			users[name]++
		}
	}
	found := map[string]float64{}
	for i, file := range s.Code {
		var defined []symbols.Symbol
		changed := r.files[file] == 1
		for name, at := range lines[i] {
			weight := decay * names[name]
			if !changed {
				if weight *= rarity(users[name]); users[name] > maxUsers || weight < minWeight {
					continue
				}
			}
			if r.files[file] = max(r.files[file], weight); defined == nil {
				content, _ := s.Tree.ReadFile(file)
				defined = symbols.Scan(file, content)
			}
			for _, line := range at {
				if caller, ok := symbols.Enclosing(defined, line); ok && caller.Name != name {
					addEnclosing(found, defined, line, weight)
				}
			}
		}
	}
	return found
}

// addEnclosing weights the definition that holds a line, and the types around it.
func addEnclosing(weights map[string]float64, defined []symbols.Symbol, line int, weight float64) {
	if symbol, ok := symbols.Enclosing(defined, line); ok {
		for name := range strings.SplitSeq(symbol.FullName(), ".") {
			weights[name] = max(weights[name], weight)
		}
	}
}

// eachUse calls visit for each use of one of some names.
func eachUse(content []byte, names map[string]float64, visit func(name string, line int)) {
	eachName(content, func(word []byte, line int) {
		if _, ok := names[string(word)]; ok {
			visit(string(word), line)
		}
	})
}

// eachName calls visit for each word that could be a name, with its line.
func eachName(content []byte, visit func(word []byte, line int)) {
	line := 0
	for text := range bytes.Lines(content) {
		line++
		start := 0
		for i := 0; i <= len(text); i++ {
			if i < len(text) && inName(text[i]) {
				continue
			}
			if i-start > 2 {
				visit(text[start:i], line)
			}
			start = i + 1
		}
	}
}

func inName(b byte) bool {
	return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || b == '_' || b >= 0x80
}
