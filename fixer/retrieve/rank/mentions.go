package rank

import (
	"slices"
	"strconv"
	"strings"

	"poing/internal/lazy"
)

// mention is a path or a link in the text.
type mention struct {
	parts    []string // in lower case, the extension last
	zone     zone
	line     int
	function string // of a stack frame
}

const maxMentions = 2000

// pathPart takes in the names of routes' files, such as [slug].tsx and +page.svelte.
const pathPart = `(?:\[[\w-]+\]|[+@$]?[\w-]+)`

var pathAndLine = lazy.Regexp(`(` + pathPart + `(?:[./\\]+` + pathPart + `)+)(?:(?:"?, line |:|#L|\()(\d+)\b)?`)

var frameFunction = lazy.Regexp(`, in (\w+)$|^\s*at (?:\S*\.)?(\w+) ?\(`)

func (q *Query) addMentions(line string, z zone) {
	var function string
	if m := frameFunction().FindStringSubmatch(line); m != nil {
		function = m[1] + m[2]
	}
	for _, match := range pathAndLine().FindAllStringSubmatch(line, maxMentions-len(q.mentions)) {
		number, _ := strconv.Atoi(match[2])
		q.mentions = append(q.mentions, mention{splitPath(match[1]), z, number, function})
	}
}

func splitPath(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(`./\+@$`, r) })
}

// claim is the files that fit a mention best.
type claim struct {
	parts    int  // how many match
	complete bool // all of the path's or of the mention's do
	files    []*File
}

// claims finds, for each mention, the files whose paths have the longest end in common with it.
func (q *Query) claims(files []*File) []claim {
	type place struct{ mention, part int }
	places := map[[2]string][]place{}
	for i, m := range q.mentions {
		for j := 1; j < len(m.parts); j++ {
			key := [2]string(m.parts[j-1:])
			places[key] = append(places[key], place{i, j})
		}
	}
	claims := make([]claim, len(q.mentions))
	for _, f := range files {
		parts := splitPath(f.Path)
		if len(parts) < 2 {
			continue
		}
		for _, at := range places[[2]string(parts[len(parts)-2:])] {
			said, n := q.mentions[at.mention].parts[:at.part+1], 2
			for n < len(parts) && n < len(said) && parts[len(parts)-1-n] == said[len(said)-1-n] {
				n++
			}
			switch c, complete := &claims[at.mention], n == len(parts) || n == len(said); {
			case n > c.parts, n == c.parts && complete && !c.complete:
				*c = claim{n, complete, []*File{f}}
			case n == c.parts && complete == c.complete:
				c.files = append(c.files, f)
			}
		}
	}
	return claims
}

// markMentions sets the signals of the files that the text points at.
func (q *Query) markMentions(files []*File) {
	frames := 0 // of source files, so far
	for i, c := range q.claims(files) {
		m, share := q.mentions[i], 1/float64(max(len(c.files), 1))
		if c.parts == 2 && !c.complete { // the same name in another folder
			share /= 4
		}
		for _, f := range c.files {
			if share == 1 && m.line > 0 && !slices.Contains(f.Lines, m.line) {
				f.Lines, f.pointers = append(f.Lines, m.line), append(f.pointers, m)
			}
			switch {
			case m.zone == inTitle:
				f.wanted = max(f.wanted, share)
				f.raise(named, share)
			case m.zone == inProse:
				f.raise(named, share)
			case m.zone == inCode:
				f.raise(named, share/3)
			case f.signals[inFrame] < share:
				f.raise(inFrame, share)
				f.raise(innerFrame, share/float64(1+frames))
				if share == 1 && f.role == source {
					frames++
				}
			}
		}
	}
}
