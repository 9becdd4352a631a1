package deps

import (
	"path"
	"slices"
	"strings"

	"poing/internal/lazy"
	"poing/internal/tree"
	"poing/runners"
)

var (
	cmakeFetches  = lazy.Regexp(`(?i)FetchContent_Declare|CPMAddPackage`)
	cmakeCall     = lazy.Regexp(`(?i)\b(FetchContent_Declare|CPMAddPackage|set)\s*\(([^)]*)\)`)
	cmakeComment  = lazy.Regexp(`(?m)(?:^|\s)#.*`)
	cmakeVariable = lazy.Regexp(`\$\{(\w+)\}`)
)

func isCMake(file string) bool {
	return path.Base(file) == "CMakeLists.txt" || path.Ext(file) == ".cmake"
}

// fetchCalls lists the arguments of the calls that declare a download, or that set one of variables.
func fetchCalls(content []byte, variables []string) (calls []string) {
	for _, m := range cmakeCall().FindAllStringSubmatch(cmakeComment().ReplaceAllString(string(content), ""), -1) {
		if words := strings.Fields(m[2]); len(words) > 0 && (!strings.EqualFold(m[1], "set") || slices.Contains(variables, words[0])) {
			calls = append(calls, strings.Join(words, " "))
		}
	}
	return calls
}

// changesFetches returns a test for the changes to what lists download. To fetch again
// would be to configure the new dependency, which runs its code, with a network.
func changesFetches(r *repository, lists []string) func(tree.Change) bool {
	var variables []string
	for _, file := range lists {
		for _, m := range cmakeVariable().FindAllStringSubmatch(strings.Join(fetchCalls(r.read(file), nil), " "), -1) {
			variables = append(variables, m[1])
		}
	}
	return func(c tree.Change) bool {
		return isCMake(c.Path) && !slices.Equal(fetchCalls(c.Before.Content, variables), fetchCalls(c.After.Content, variables))
	}
}

// cmakeProjects are those that download sources as they are configured.
func cmakeProjects(r *repository) []*project {
	if !r.has("CMakeLists.txt") { // one further down is seldom what the tests build
		return nil
	}
	dir, kept := ".", r.box.Home()+"/cmake"
	lists := r.under(dir, func(file string) bool { return isCMake(file) && cmakeFetches().Match(r.read(file)) })
	if lists == nil {
		return nil
	}
	configure := append([]string{"cmake", "-B", kept + "/build"}, runners.CMakeTestFlags(string(r.read(dir, "CMakeLists.txt")))...)
	// CMake takes these settings from no variable of the environment, but it takes a file that sets them.
	file, settings := kept+"/settings.cmake", `set(FETCHCONTENT_BASE_DIR "`+kept+`/fetched" CACHE PATH "")`+"\n"
	return []*project{{dir: dir, tool: "cmake", inputs: lists, outdates: changesFetches(r, lists), env: []string{"CMAKE_TOOLCHAIN_FILE=" + file}, install: func(sh shell) error {
		if err := sh.write(file, settings); err != nil {
			return err
		}
		err := sh.run(configure...)
		sh.try("sh", "-c", `rm -rf "$1"/build "$1"/fetched/*-build`, "sh", kept)
		if err != nil {
			return err
		}
		return sh.write(file, settings+`set(FETCHCONTENT_FULLY_DISCONNECTED ON CACHE BOOL "")`+"\n")
	}}}
}
