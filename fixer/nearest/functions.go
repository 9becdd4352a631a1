package nearest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"poing/internal/symbols"
	"poing/internal/tree"
)

// searchedFiles is how many of the nearest files are searched for single tests.
const searchedFiles = 5

// Function is a test that is a named function. Name is CLASS.METHOD for a method.
type Function struct{ File, Name string }

// Functions returns the n tests in t that use most of what the change reaches, since one file may hold a whole suite.
func (r Ranking) Functions(t tree.Tree, n int) []Function {
	users := map[string]map[Function]bool{}
	for _, file := range r.Files[:min(len(r.Files), searchedFiles)] {
		content, _ := t.ReadFile(file) // one that cannot be read holds none
		defined := slices.DeleteFunc(symbols.Scan(file, content), func(s symbols.Symbol) bool {
			return !s.Callable() || !strings.HasPrefix(strings.ToLower(s.Name), "test")
		})
		eachUse(content, r.names, func(name string, line int) {
			if test, ok := symbols.Enclosing(defined, line); ok {
				if users[name] == nil {
					users[name] = map[Function]bool{}
				}
				users[name][Function{file, test.FullName()}] = true
			}
		})
	}
	scores := map[Function]float64{}
	for _, name := range slices.Sorted(maps.Keys(users)) {
		for test := range users[name] {
			scores[test] += r.names[name] * rarity(len(users[name]))
		}
	}
	tests := slices.SortedFunc(maps.Keys(scores), func(a, b Function) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a.File, b.File), cmp.Compare(a.Name, b.Name))
	})
	return tests[:min(len(tests), n)]
}
