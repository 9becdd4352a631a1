package runners

import (
	"embed"
	"slices"

	"poing/internal/lang"
	"poing/runners/report"
)

// toolchain is what Poing knows of one language.
type toolchain interface {
	// extensions are those of its source files.
	extensions() []string
	// projects finds its projects, each with its checks.
	projects(r *repo) []*project
	// tools are the programs of it whose results Poing can read.
	tools() []*tool
	// formatter returns the one that the repository uses for a file, or nil.
	formatter(r *repo, file string) *formatter
}

// scripted is a toolchain that can do something for a command that is no known
// tool, in case it starts the toolchain's tests.
type scripted interface {
	prepareScript(x *execution, l *launch)
}

// noisy is a toolchain with variables that turn off its greetings, colours and calls home.
type noisy interface{ quiet() []string }

func toolchains() []toolchain {
	return []toolchain{golang{}, python{}, node{}, rust{}, maven{}, gradle{}, dotnet{}, cmake{}, meson{}, ruby{}, php{}, godot{}}
}

// extensionsOf lists the extensions of the files that hold some languages' code.
func extensionsOf(names ...string) []string {
	var exts []string
	for _, l := range lang.All() {
		if slices.Contains(names, l.Name) {
			exts = slices.Concat(exts, l.Extensions, l.Embedded)
		}
	}
	return exts
}

// project is a folder that is built and tested as one.
type project struct {
	dir     string
	name    string   // what other projects call it
	needs   []string // the names of those it depends on
	imports []string // folders that its code is imported from
	// tangle is the same for projects of which any may depend on any other, or is "".
	tangle string
	// apart is set if the project around it does not test its files, even when
	// it has no tests of its own.
	apart bool
	// workspace is set if the projects beneath it are its members.
	workspace bool
	steps     []step

	chain    toolchain
	runBy    *project // the workspace whose script has a step in it
	replaced bool     // it had tests, and another check stands for them
}

// tool is a program that Poing knows how to run and read.
type tool struct {
	command string // the words that start it, such as "go test"
	flag    string // a flag that must follow them, if any
	kind    Kind
	install string // how to get it
	// delegates is set if it may start a runner that Poing cannot read.
	delegates bool
	// run is given the words that follow the command.
	run func(x *execution, args []string) error
	// locate, if set, is like run, and fills the profile with what each of the
	// scope's tests and its neighbours ran.
	locate func(x *execution, args []string) error
	// reaches, if set, tells which files of its language a step of it reads.
	reaches func(r *repo, s step, file string) bool
}

// launch is how a tool wants its program started.
type launch struct {
	args    []string          // shell words to follow the tool's command
	env     []string          // KEY=value
	setup   []string          // shell lines to run just before
	files   map[string]string // to put in the execution's folder, by name
	parser  report.Parser     // for the output; nil reads diagnostics in any known format
	collect func()            // reads its reports
}

//go:embed hooks/*.*
var hooks embed.FS

// hook returns code of our own that a test runner loads.
func hook(name string) string {
	content, err := hooks.ReadFile("hooks/" + name)
	if err != nil {
		panic(err) // the name is a constant, and the files are embedded
	}
	return string(content)
}

// asText runs a tool whose output needs no parser of its own.
func asText(x *execution, args []string) error { return x.exec(launch{args: args}) }
