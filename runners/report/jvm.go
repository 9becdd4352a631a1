package report

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"poing/internal/diag"
	"poing/internal/lazy"
)

// kotlinStyle is a message of Kotlin's compiler, in its new form and its old.
var kotlinStyle = lazy.Regexp(`^([ew]): (.+?\.kts?):(?:(\d+):(\d+)| \((\d+), (\d+)\):) (.+)$`)

var surefireClass = lazy.Regexp(`(?m)^(?:\[INFO\] )?Running ([\w.$]+)$`)

// SurefireHang names the test class that Maven was in when it was stopped.
func (r *Report) SurefireHang(log string) {
	for _, m := range slices.Backward(surefireClass().FindAllStringSubmatchIndex(log, -1)) {
		class, after := log[m[2]:m[3]], log[m[1]:]
		if file := r.files.ofClass(class); file != "" && !strings.Contains(after, "Time elapsed: ") {
			d := unfinished(class)
			d.Kind, d.Path = diag.Test, file
			r.Add(d)
			return
		}
	}
}

// ofClass finds the file of a Java, Kotlin or Python class from its dotted name.
func (f *Files) ofClass(class string) string {
	class, _, _ = strings.Cut(class, "$")
	name := strings.ReplaceAll(class, ".", "/")
	// Kotlin's folders need not follow its packages.
	return cmp.Or(f.ending(name+".java"), f.ending(name+".kt"), f.ending(name+".groovy"), f.ending(name+".scala"),
		f.ending(name+".py"), f.ending(path.Dir(name)+".py"), f.ending(path.Base(name)+".kt"))
}
