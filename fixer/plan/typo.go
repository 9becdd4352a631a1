package plan

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"poing/internal/diag"
)

const (
	maxExpected = 8
	maxRelated  = 6
)

// candidate is a name that is valid at a failure's place.
type candidate struct {
	name string
	ref  string // where it is defined, if known
	// remote marks one of very many, such as a built-in name, which is only
	// worth listing if it resembles the unknown name.
	remote  bool
	builtin bool
	// doubtful marks a name that may belong to something else. It is listed,
	// and it stands in the way of a mechanical fix, but it is never one.
	doubtful bool
}

// isTypo reports whether typed is a typo for valid: it differs
// in letter case or underscores, or two neighbouring letters are swapped, or
// one inner letter is dropped or doubled. Another letter is never a typo.
func isTypo(typed, valid string) bool {
	if typed == valid {
		return false
	}
	if plain := bare(typed); plain != "" && plain == bare(valid) {
		return true
	}
	t, v := []rune(typed), []rune(valid)
	for i, letter := range v {
		if !unicode.IsLetter(letter) {
			continue
		}
		inner := i > 0 && i < len(v)-1
		var mistyped []rune
		switch {
		case len(t) == len(v) && i+1 < len(v) && unicode.IsLetter(v[i+1]):
			mistyped = slices.Concat(v[:i], []rune{v[i+1], letter}, v[i+2:])
		case len(t) == len(v)-1 && inner:
			mistyped = slices.Concat(v[:i], v[i+1:])
		case len(t) == len(v)+1 && inner:
			mistyped = slices.Concat(v[:i+1], v[i:])
		}
		if mistyped != nil && slices.Equal(t, mistyped) {
			return true
		}
	}
	return false
}

// bare is a name without letter case and underscores.
func bare(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// distance is 0 for a typo, and else grows with how unlike two names are.
func distance(typed, valid string) int {
	if isTypo(typed, valid) {
		return 0
	}
	return max(1, levenshtein.ComputeDistance(bare(typed), bare(valid)))
}

// resembles reports whether someone who typed one name could have meant the other.
func resembles(typed, valid string) bool {
	t, v := bare(typed), bare(valid)
	if min(len(t), len(v)) >= 4 && (strings.Contains(t, v) || strings.Contains(v, t)) {
		return true
	}
	limit := max(1, len(t)/3)
	return max(len(t)-len(v), len(v)-len(t)) <= limit && distance(typed, valid) <= limit
}

// offer lists the candidates in f, the likeliest first, and fixes f
// mechanically if its name is a typo for exactly one of them.
func (p *Planner) offer(f *failure, candidates []candidate) {
	type ranked struct {
		candidate
		distance int
	}
	var list []ranked
	at := map[string]int{}
	exists := false // the name is defined there, so it is wrong in another way
	for _, c := range candidates {
		exists = exists || c.name == f.name
		if i, ok := at[c.name]; ok {
			list[i].ref = cmp.Or(list[i].ref, c.ref)
			list[i].doubtful = list[i].doubtful && c.doubtful
		} else if c.name != f.name && c.name != "_" && (!c.remote || resembles(f.name, c.name)) {
			at[c.name] = len(list)
			list = append(list, ranked{c, distance(f.name, c.name)})
		}
	}
	if len(list) == 0 {
		return
	}
	slices.SortStableFunc(list, func(a, b ranked) int { return a.distance - b.distance })

	f.Actual, f.Expected = f.name, nil
	f.RelatedRefs = slices.Clone(f.RelatedRefs)
	for _, c := range list[:min(len(list), maxExpected)] {
		f.Expected = append(f.Expected, c.name)
		f.RelatedRefs = append(f.RelatedRefs, c.ref)
	}
	f.RelatedRefs = unique(f.RelatedRefs)

	alone := list[0].distance == 0 && (len(list) == 1 || list[1].distance > 0)
	if alone && f.pinned && !list[0].doubtful && !f.mayLackImport(list[0].candidate) && !exists && len(f.mechanical) == 0 {
		f.mechanical = []diag.TextEdit{{Path: f.Path, Start: f.Span.Start.Offset, End: f.Span.End.Offset, Text: list[0].name}}
	}
}

// mayLackImport reports whether a name that differs from c by its capital may as well be
// another thing, from a library: Any beside any, or Path(path).
func (f *failure) mayLackImport(c candidate) bool {
	if f.Code != unknownName || f.file.language == golang || !strings.EqualFold(f.name, c.name) || f.name[1:] != c.name[1:] {
		return false
	}
	rest := f.file.src[f.Span.End.Offset:]
	if !c.builtin {
		return unicode.IsUpper(rune(f.name[0])) && bytes.IndexAny(rest, "(.[") == 0
	}
	tried := f.Kind == diag.Test && bytes.HasPrefix(rest, []byte("(")) // the test will show whether that call is right
	return !tried && !slices.Contains([]string{"true", "false", "none", "null"}, bare(c.name))
}
