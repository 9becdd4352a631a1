package runners

import (
	"io"
	"slices"
)

var bunTest = &tool{command: "bun test", kind: Tests, install: "install Bun from bun.sh", run: runBunTests}

func runBunTests(x *execution, args []string) error {
	args = without(withoutCount(args, "--bail"), "-u", "--update-snapshots", "--reporter=", "--reporter-outfile=", "--dots", "--only-failures")
	files, left := x.narrowScripts(args)
	if !left {
		return nil
	}
	parser := x.report.Bun(x.log)
	return x.exec(launch{
		args:   slices.Concat([]string{"--reporter=junit", quote("--reporter-outfile=" + x.scratch("bun"))}, args, files),
		env:    []string{"NO_COLOR=1"},
		parser: parser,
		collect: func() {
			written := false
			x.readOwn("bun", func(file io.Reader) { written = true; parser.Results(file) })
			if !written && parser.Began {
				x.report.EndEarly("the process ended")
			}
		},
	})
}
