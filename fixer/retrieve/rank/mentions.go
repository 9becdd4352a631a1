package rank

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

// mention is a path, a link or a dotted name in the text.
type mention struct {
	parts []string // in lower case
	zone  zone
	line  int
	depth int // for a stack frame, its distance from the innermost
}

const maxMentions = 2000

var (
	chain      = lazy(`[\w-]+(?:(?:[./\\]|::)[\w-]+)+(?:(?:"?, line |:|#L|\()(\d+)\b)?`)
	fromImport = lazy(`\bfrom ([\w.]+) import `)
)

func (q *Query) addMentions(line string, z zone) {
	line = fromImport().ReplaceAllString(line, "$1.")
	for _, at := range chain().FindAllStringSubmatchIndex(line, maxMentions-len(q.mentions)) {
		m := mention{zone: z}
		text := line[at[0]:at[1]]
		if at[2] >= 0 {
			m.line, _ = strconv.Atoi(line[at[2]:at[3]])
			text = strings.TrimSuffix(strings.TrimRight(line[at[0]:at[2]], `:(`), "#L")
			text = strings.TrimSuffix(strings.TrimSuffix(text, ", line "), `"`)
		}
		m.parts = splitPath(text)
		q.mentions = append(q.mentions, m)
	}
}

func splitPath(text string) []string {
	text = strings.ReplaceAll(strings.ToLower(text), "-", "_")
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(`./\:`, r) })
}

// orderFrames puts the innermost frame first.
func (q *Query) orderFrames(innermostLast bool) {
	if innermostLast {
		slices.Reverse(q.mentions)
	}
}

// moduleParts is a path as imports write it.
func moduleParts(file string) []string {
	parts := splitPath(strings.TrimSuffix(file, path.Ext(file)))
	if n := len(parts); n > 1 && isIndex(parts[n-1]) {
		parts = parts[:n-1]
	}
	return slices.DeleteFunc(parts, func(part string) bool { return part == "src" })
}

func isIndex(stem string) bool {
	return stem == "__init__" || stem == "index" || stem == "mod" || stem == "lib"
}

// claim is the files that fit a mention best.
type claim struct {
	fit   float64
	files []*File
}

// claims finds, for each mention, the files whose parts end as some of its own do.
func (q *Query) claims(files []*File, partsOf func(*File) []string, least int) []claim {
	type place struct{ mention, part int }
	places := map[string][]place{}
	for i, m := range q.mentions {
		for j := least - 1; j < len(m.parts); j++ {
			key := strings.Join(m.parts[j+1-least:j+1], "/")
			places[key] = append(places[key], place{i, j})
		}
	}
	claims := make([]claim, len(q.mentions))
	for _, f := range files {
		parts := partsOf(f)
		if len(parts) < least {
			continue
		}
		for _, at := range places[strings.Join(parts[len(parts)-least:], "/")] {
			said, n := q.mentions[at.mention].parts[:at.part+1], least
			for n < len(parts) && n < len(said) && parts[len(parts)-1-n] == said[len(said)-1-n] {
				n++
			}
			fit := float64(n)
			if n == len(parts) || n == len(said) {
				fit += 0.5 // nothing speaks against it
			}
			switch c := &claims[at.mention]; {
			case fit > c.fit:
				*c = claim{fit, []*File{f}}
			case fit == c.fit:
				c.files = append(c.files, f)
			}
		}
	}
	return claims
}

// markMentions sets the signals of the files that the text points at.
func (q *Query) markMentions(files []*File) {
	if len(q.mentions) == 0 {
		return
	}
	var frames []*File
	named := q.claims(files, func(f *File) []string { return splitPath(f.Path) }, 2)
	for i, c := range named {
		m, share := q.mentions[i], 1/float64(len(c.files))
		if c.fit == 2 { // the same name in another folder
			share /= 4
		}
		for _, f := range c.files {
			if share > 0.5 && m.line > 0 && !slices.Contains(f.Lines, m.line) {
				f.Lines = append(f.Lines, m.line)
			}
			switch {
			case m.zone == inTitle:
				f.raise(namedInTitle, share)
				fallthrough
			case m.zone == inProse:
				f.raise(namedInProse, share)
			case m.zone == inCode:
				f.raise(namedInCode, share)
			case !slices.Contains(frames, f):
				f.raise(inFrame, share)
				f.raise(innerFrame, share/float64(1+len(frames)))
				if share > 0.5 && f.role == source {
					frames = append(frames, f)
				}
			}
		}
	}
	for i, c := range q.claims(files, func(f *File) []string { return moduleParts(f.Path) }, 2) {
		for _, f := range c.files {
			if len(named[i].files) == 0 {
				f.raise([zones]signal{moduleInProse, moduleInProse, moduleInCode, moduleInCode}[q.mentions[i].zone], 1/float64(len(c.files)))
			}
		}
	}
	for i, c := range q.claims(files, func(f *File) []string { return moduleParts(path.Dir(f.Path) + ".x") }, 2) {
		for _, f := range c.files {
			f.raise(folderNamed, 1/math.Sqrt(float64(len(c.files)))*cmp.Or(map[zone]float64{inTrace: 0.3}[q.mentions[i].zone], 1))
		}
	}
}
