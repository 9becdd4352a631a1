package plan

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

// builtinTable holds, for languages whose tools suggest no names, what is
// defined outside any repository. A line is an extension, the owners joined by
// commas, and their names; an indented line continues it.
//
//go:embed builtins.txt
var builtinTable string

type builtinOwner struct {
	language language
	name     string
}

var builtinNames = sync.OnceValue(func() map[builtinOwner][]string {
	table := map[builtinOwner][]string{}
	for line := range strings.Lines(strings.ReplaceAll(builtinTable, "\n ", " ")) {
		fields := strings.Fields(line)
		for owner := range strings.SplitSeq(fields[1], ",") {
			table[builtinOwner{languageOf(fields[0]), owner}] = fields[2:]
		}
	}
	return table
})

func builtins(l language, owners ...string) []candidate {
	var found []candidate
	for _, owner := range owners {
		for _, name := range builtinNames()[builtinOwner{l, owner}] {
			found = append(found, candidate{name: name, remote: true, builtin: true})
		}
	}
	return found
}

func isBuiltin(l language, owner, name string) bool {
	return slices.Contains(builtinNames()[builtinOwner{l, owner}], name)
}

// isCommonMember reports whether the language's everyday types have a member of this name.
func isCommonMember(l language, name string) bool {
	everyday := []string{"common", "str", "list", "dict", "Array", "String", "Map", "List"}
	return slices.ContainsFunc(everyday, func(owner string) bool { return isBuiltin(l, owner, name) })
}

// isKeyword knows the words that most of the languages reserve.
func isKeyword(name string) bool { return isBuiltin(otherLanguage, "keywords", name) }
