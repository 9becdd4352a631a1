package deps

import (
	"path"

	"poing/internal/lazy"
	"poing/runners"
)

var cmakeFetches = lazy.Regexp(`(?i)FetchContent_Declare|CPMAddPackage`)

// cmakeProjects are those that download sources as they are configured.
func cmakeProjects(r *repository) []*project {
	if !r.has("CMakeLists.txt") { // one further down is seldom what the tests build
		return nil
	}
	dir, kept := ".", r.box.Home()+"/cmake"
	lists := r.under(dir, func(file string) bool {
		return (path.Base(file) == "CMakeLists.txt" || path.Ext(file) == ".cmake") && cmakeFetches().Match(r.read(file))
	})
	if lists == nil {
		return nil
	}
	configure := append([]string{"cmake", "-B", kept + "/build"}, runners.CMakeTestFlags(string(r.read(dir, "CMakeLists.txt")))...)
	// CMake takes these settings from no variable of the environment, but it takes a file that sets them.
	file, settings := kept+"/settings.cmake", `set(FETCHCONTENT_BASE_DIR "`+kept+`/fetched" CACHE PATH "")`+"\n"
	return []*project{{dir: dir, tool: "cmake", inputs: lists, env: []string{"CMAKE_TOOLCHAIN_FILE=" + file}, install: func(sh shell) error {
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
