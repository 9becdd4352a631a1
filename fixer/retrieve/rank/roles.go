package rank

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/lazy"
)

// role is what a file is for.
type role uint8

const (
	source role = iota
	aside       // code that is seldom the cause: examples, vendored and generated files
	test
	other // documents, settings and templates
	data  // read only if the text names it
)

func list(words string) []string { return strings.Fields(words) }

var (
	// otherCode is source in languages whose definitions are not known.
	otherCode = list(`.vue .svelte .astro .scala .dart .lua .ex .exs .erl .hs .ml .clj .m .mm .pl .pm .r .jl .zig
		.nim .groovy .fs .vb .sh .bash .ps1 .sql .cu .f90 .sol .tf .gdshader .shader .point`)
	dataFiles = list(`.po .pot .mo .lock .sum .map .snap .csv .tsv .dat .log .svg .png .jpg .jpeg .gif .ico .webp .pdf
		.eps .ps .afm .ttf .otf .woff .woff2 .eot .zip .gz .bz2 .xz .jar .so .dll .exe .bin .npy .npz .fits
		.wav .mp3 .ogg .mp4 .meta .uasset .umap .import .jsonl`)
	asideFolders = list(`doc docs example examples sample samples demo demos tutorial tutorials galleries bench benches
		benchmark benchmarks vendor vendored _vendor third_party thirdparty extern external externals node_modules dist`)
	asideRoots = list(`testing build scripts ci .ci`)
)

// asideName matches generated code, and the settings of tools at the root.
var asideName = lazy.Regexp(`[._]generated\.\w+$|^[^/]*\.conf(?:ig)?\.[cm]?[jt]s$`)

func roleOf(file string) role {
	dir, base := path.Split(strings.ToLower(file))
	ext := path.Ext(base)
	code := lang.Name(base) != "" || slices.Contains(otherCode, ext)
	switch {
	case slices.Contains(dataFiles, ext), strings.Contains(base, ".min."), !code && strings.Contains(base, "-lock."):
		return data
	case ext == ".ipynb":
		return aside
	case lang.IsTest(file) && !code:
		return data
	case lang.IsTest(file):
		return test
	case !code:
		return other
	}
	if root, _, _ := strings.Cut(dir, "/"); slices.Contains(asideRoots, root) || asideName().MatchString(strings.ToLower(file)) {
		return aside
	}
	for folder := range strings.SplitSeq(dir, "/") {
		if folder == "java" || folder == "kotlin" {
			break // what follows is a package name, often com/example
		}
		if slices.Contains(asideFolders, folder) {
			return aside
		}
	}
	return source
}

// unlikelihood is how much a file's role speaks against it, unless the text
// asks for that very file.
func (q *Query) unlikelihood(f *File) float64 {
	definesNamedTest := func(t tally) bool {
		term := &q.terms[t.term]
		return t.defined && term.kind == nameTerm && term.count[inTitle] > 0 && strings.HasPrefix(strings.ToLower(term.text), "test")
	}
	_, name := splitName(f.Path)
	switch {
	case f.role == source && (strings.HasSuffix(f.Path, ".d.ts") || strings.HasSuffix(f.Path, ".pyi")):
		return 1 - f.wanted
	case f.role == source:
		return 0
	case f.role == test && slices.ContainsFunc(f.counts.tallies, definesNamedTest):
		f.wanted, f.signals[named] = 1, 1
	case f.role == other && f.signals[nameInTitle] > 0 && f.signals[depth] == 0 && q.spelt[name] && name != strings.ToLower(name):
		f.wanted, f.signals[named] = 1, 1 // README and Dockerfile need no extension to be meant
	case f.role == other && q.aboutWording:
		f.wanted = 1
	case f.role != test:
		f.wanted = max(f.wanted, f.signals[named]/2)
	}
	switch {
	case f.wanted == 1 && f.signals[named] == 1:
		return -2 // it cannot match on definitions as code does
	case f.role == aside:
		return 3 * (1 - f.wanted)
	}
	return 5 * (1 - f.wanted)
}

func isGenerated(content []byte) bool {
	head := content[:min(len(content), 1000)]
	return bytes.Contains(head, []byte("DO NOT EDIT")) || bytes.Contains(head, []byte("@generated"))
}

// withoutTemplate drops the lines that an issue took over from the
// repository's issue templates.
func withoutTemplate(tree Tree, paths []string, text string) string {
	given := map[string]bool{}
	bare := func(line string) string { return strings.Trim(line, " \t\r\n#*-[]x\"'") }
	for _, p := range paths {
		if !strings.Contains(p, "ISSUE_TEMPLATE") && !strings.Contains(p, "issue_template") {
			continue
		}
		content, _ := tree.ReadFile(p) // a template that cannot be read removes nothing
		for line := range strings.Lines(string(content)) {
			line = bare(line)
			given[bare(strings.TrimPrefix(line, "label:"))] = !strings.Contains(line, "```")
		}
	}
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if kept.Len() == 0 || !given[bare(line)] {
			kept.WriteString(line)
		}
	}
	return kept.String()
}
