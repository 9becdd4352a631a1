package runners

import (
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"poing/internal/diag"
	"poing/runners/report"
)

// runScript runs a command that is no known tool, and reads whatever known
// formats it prints or writes.
func runScript(x *execution, args []string) error {
	globs := slices.Clone(usualReports)
	if len(x.repo.folders(".gradle", ".gradle.kts")) > 0 { // it opens every folder at the top
		globs = append(globs, "*/build/test-results/*/*.xml")
	}
	for _, word := range strings.FieldsFunc(x.check.Command, func(r rune) bool { return strings.ContainsRune(" \t\n=<>'\";", r) }) {
		if hasExt(word, reportExtensions) {
			globs = append(globs, word)
		} else if path.Ext(word) == ".point" {
			x.report.Subject = word
		}
	}
	l := launch{args: args, files: map[string]string{}, parser: x.text(true)}
	if len(args) > 0 && args[0] == "make" {
		l.args = slices.Insert(args, 1, "-k")
	}
	for _, chain := range toolchains() {
		if chain, ok := chain.(scripted); ok {
			chain.prepareScript(x, &l)
		}
	}
	before := x.reportFiles(globs)
	l.collect = func() { x.readReports(before, x.reportFiles(globs)) }
	err := x.exec(l)
	x.creditPython()
	return err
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
func (x *execution) reportFiles(globs []string) map[string]time.Time {
	root, files := x.session.Root().FS, map[string]time.Time{}
	for _, glob := range globs {
		names, _ := fs.Glob(root, path.Join(x.check.Dir, glob))
		for _, name := range names {
			noteWritten(root, name, files)
		}
	}
	return files
}

func noteWritten(root fs.FS, name string, files map[string]time.Time) {
	if info, err := fs.Stat(root, name); err == nil {
		files[name] = info.ModTime()
	}
}

// readReports reads the files in the execution's folder, and those in the tree that
// were written between before and after. Tests in them replace any read from the output.
func (x *execution) readReports(before, after map[string]time.Time) {
	x.preferring(func() {
		for _, name := range slices.Sorted(maps.Keys(after)) {
			if !after[name].Equal(before[name]) {
				read(x.session.Root().FS, name, x.report.Document)
			}
		}
		names, _ := fs.Glob(x.session.Scratch().FS, x.folder+"/*.*")
		nested, _ := fs.Glob(x.session.Scratch().FS, x.folder+"/junit/*/*.xml")
		for _, name := range append(names, nested...) {
			if hasExt(name, reportExtensions) {
				read(x.session.Scratch().FS, name, x.report.Document)
			}
		}
	})
}

// readOwnReports reads the reports that a tool was told to put in the execution's folder.
func (x *execution) readOwnReports() { x.readReports(nil, nil) }

// readOwn hands use a file of the execution's folder, if it is there.
func (x *execution) readOwn(name string, use func(io.Reader)) {
	read(x.session.Scratch().FS, path.Join(x.folder, name), use)
}

func (x *execution) readEvents() {
	x.preferring(func() { x.readOwn(eventsFile, func(file io.Reader) { report.Feed(x.report.Events(), file) }) })
}

// preferring calls readBetter, and if that finds tests, keeps them in place of
// the earlier ones of the same languages. If they all name their files, an earlier
// one that names none may be another runner's, and gives way only to the same result of the same test.
func (x *execution) preferring(readBetter func()) {
	r := x.report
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
	allNameFiles := !slices.ContainsFunc(r.Cases[cases:], func(c report.Case) bool { return c.File == "" })
	repeated := sync.OnceValue(func() func(report.Case) bool { return repeatsOneOf(r.Cases[cases:]) })
	r.Cases = append(slices.DeleteFunc(r.Cases[:cases:cases], func(c report.Case) bool {
		if c.File == "" && allNameFiles {
			return repeated()(c)
		}
		return known[path.Ext(c.File)]
	}), r.Cases[cases:]...)
	r.Diagnostics = append(slices.DeleteFunc(r.Diagnostics[:diagnostics:diagnostics], func(d diag.Diagnostic) bool {
		return d.Kind == diag.Test && known[path.Ext(d.Path)]
	}), r.Diagnostics[diagnostics:]...)
}

// repeatsOneOf returns a test for a result that is among cases. Formats differ in
// how much of a test's file and class they put before its name, and in their punctuation.
func repeatsOneOf(cases []report.Case) func(report.Case) bool {
	// endings lists a result under its whole name, and then under ever fewer of the last words.
	endings := func(c report.Case) []string {
		words := strings.FieldsFunc(c.Name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		keys := []string{string(c.Outcome) + " " + strings.Join(words, " ")}
		for i := 1; i < len(words); i++ {
			keys = append(keys, string(c.Outcome)+" "+strings.Join(words[i:], " "))
		}
		return keys
	}
	whole, ends := map[string]bool{}, map[string]bool{}
	for _, c := range cases {
		for i, key := range endings(c) {
			whole[key], ends[key] = whole[key] || i == 0, true
		}
	}
	return func(c report.Case) bool {
		keys := endings(c)
		return ends[keys[0]] || slices.ContainsFunc(keys, func(key string) bool { return whole[key] })
	}
}

// read hands a file to use, if it is there.
func read(folder fs.FS, name string, use func(io.Reader)) {
	if file, err := folder.Open(name); err == nil {
		defer file.Close()
		use(file)
	}
}
