package rank

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"poing/internal/symbols"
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
		.eps .ps .afm .ttf .otf .woff .woff2 .eot .zip .gz .bz2 .xz .jar .so .dll .exe .bin .npy .npz .fits .ipynb
		.wav .mp3 .ogg .mp4 .meta .uasset .umap .import .jsonl`)
	asideFolders = list(`doc docs example examples sample samples demo demos tutorial tutorials galleries bench benches
		benchmark benchmarks vendor vendored _vendor third_party thirdparty extern external externals node_modules dist`)
)

func roleOf(file string) role {
	dir, base := path.Split(strings.ToLower(file))
	ext := path.Ext(base)
	code := symbols.Language(base) != "" || slices.Contains(otherCode, ext)
	switch {
	case slices.Contains(dataFiles, ext), strings.Contains(base, ".min."), strings.Contains(base, "-lock."):
		return data
	case symbols.IsTest(file) && !code:
		return data
	case symbols.IsTest(file):
		return test
	case !code:
		return other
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
