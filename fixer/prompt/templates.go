package prompt

import (
	"io/fs"
	"strings"
	"sync"
	"text/template"
)

// Templates returns a function that fills the template prompts/NAME.tmpl of
// files. That can only fail by a fault in the templates, so it panics.
func Templates(files fs.FS) func(name string, data any) string {
	parsed := sync.OnceValue(func() *template.Template {
		funcs := template.FuncMap{"join": strings.Join, "contains": strings.Contains, "chomp": func(text string) string { return strings.TrimRight(text, "\r\n") }}
		return template.Must(template.New("").Funcs(funcs).ParseFS(files, "prompts/*.tmpl"))
	})
	return func(name string, data any) string {
		var out strings.Builder
		if err := parsed().ExecuteTemplate(&out, name+".tmpl", data); err != nil {
			panic(err)
		}
		return strings.ToValidUTF8(strings.ReplaceAll(out.String(), "\r\n", "\n"), "\ufffd")
	}
}
