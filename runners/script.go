package runners

import (
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"poing/internal/diag"
	"poing/runners/report"
)

// runScript runs a command that is no known tool, and reads whatever known
// formats it prints or writes.
func runScript(j *job, args []string) error {
	globs := slices.Clone(usualReports)
	if len(j.repo.folders(".gradle", ".gradle.kts")) > 0 { // it opens every folder at the top
		globs = append(globs, "*/build/test-results/*/*.xml")
	}
	for _, word := range strings.FieldsFunc(j.check.Command, func(r rune) bool { return strings.ContainsRune(" \t\n=<>'\";", r) }) {
		if hasExt(word, reportExtensions) {
			globs = append(globs, word)
		} else if path.Ext(word) == ".point" {
			j.report.Subject = word
		}
	}
	l := j.pythonLaunch(args)
	l.parser = j.text(true)
	if len(args) > 0 && args[0] == "make" {
		l.args = slices.Insert(args, 1, "-k")
		if j.suite.owner(golang{}, j.check.Dir) != nil {
			// Only with -v does go test name the tests that pass.
			l.setup = append(l.setup, `export GOFLAGS="`+j.goTimeout()+` $(go env GOFLAGS 2>/dev/null) -v"`)
		}
	}
	before := j.reportFiles(globs)
	l.collect = func() { j.readReports(globs, before) }
	return j.exec(l)
}

var (
	reportExtensions = []string{".xml", ".sarif", ".trx", ".json"}
	usualReports     = []string{
		"junit*.xml", "report*.xml", "*.sarif", "reports/*.xml", "test-results/*.xml", "test-reports/*.xml",
		"build/test-results/*/*.xml", "target/surefire-reports/TEST-*.xml",
	}
)

// reportFiles finds the files that match globs in the check's folder, each with
// the time at which it was written.
func (j *job) reportFiles(globs []string) map[string]time.Time {
	root, files := j.session.Root().FS, map[string]time.Time{}
	for _, glob := range globs {
		names, _ := fs.Glob(root, path.Join(j.check.Dir, glob))
		for _, name := range names {
			if info, err := fs.Stat(root, name); err == nil {
				files[name] = info.ModTime()
			}
		}
	}
	return files
}

// readReports reads the files in the job's folder, and those in the tree that
// were written since before. Tests in them replace any read from the output.
func (j *job) readReports(globs []string, before map[string]time.Time) {
	j.preferring(func() {
		after := j.reportFiles(globs)
		for _, name := range slices.Sorted(maps.Keys(after)) {
			if !after[name].Equal(before[name]) {
				read(j.session.Root().FS, name, j.report.Document)
			}
		}
		names, _ := fs.Glob(j.session.Scratch().FS, j.folder+"/*.*")
		for _, name := range names {
			if hasExt(name, reportExtensions) {
				read(j.session.Scratch().FS, name, j.report.Document)
			}
		}
	})
}

// readOwnReports reads the reports that a tool was told to put in the job's folder.
func (j *job) readOwnReports() { j.readReports(nil, nil) }

func (j *job) readEvents() {
	j.preferring(func() {
		read(j.session.Scratch().FS, path.Join(j.folder, eventsFile), func(file io.Reader) {
			stream := report.NewStream(j.report.Events())
			_, _ = io.Copy(stream, file) // a file that is cut short shows as an unfinished run
			stream.End()
		})
	})
}

// preferring calls readBetter, and if that finds tests, keeps them in place of
// the earlier ones of the same languages.
func (j *job) preferring(readBetter func()) {
	r := j.report
	cases, diagnostics := len(r.Cases), len(r.Diagnostics)
	readBetter()
	if len(r.Cases) == cases && len(r.Diagnostics) == diagnostics {
		return
	}
	known := map[string]bool{"": len(r.Cases) > cases}
	for _, c := range r.Cases[cases:] {
		known[path.Ext(c.File)] = true
	}
	for _, d := range r.Diagnostics[diagnostics:] {
		known[path.Ext(d.Path)] = true
	}
	r.Cases = append(slices.DeleteFunc(r.Cases[:cases:cases], func(c report.Case) bool { return known[path.Ext(c.File)] }), r.Cases[cases:]...)
	r.Diagnostics = append(slices.DeleteFunc(r.Diagnostics[:diagnostics:diagnostics], func(d diag.Diagnostic) bool {
		return d.Kind == diag.Test && known[path.Ext(d.Path)]
	}), r.Diagnostics[diagnostics:]...)
}

// read hands a file to use, if it is there.
func read(folder fs.FS, name string, use func(io.Reader)) {
	if file, err := folder.Open(name); err == nil {
		defer file.Close()
		use(file)
	}
}
