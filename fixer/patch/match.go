package patch

import (
	"slices"
	"strings"
)

const bom = "\ufeff"

// match is a place where an edit's text was found.
type match struct {
	start, end int
	// held has, for each line of the text searched for, the file's own bytes.
	// Together they are the whole of start..end.
	held []string
	// loose says that indentation may differ from the file's.
	loose bool
}

// find returns the matches of the strictest kind that has any.
func find(body, text string) []match {
	if matches := findExact(body, text); matches != nil {
		return matches
	}
	if matches := findAcrossLineEnds(body, text); matches != nil {
		return matches
	}
	return findLoose(body, text)
}

// Holds reports whether content has the text, as an edit would look for it.
func Holds(content []byte, text string) bool { return len(find(string(content), text)) > 0 }

// occurrences returns where text starts in body, overlapping places included.
func occurrences(body, text string) []int {
	var starts []int
	for at := 0; at <= len(body); at++ {
		i := strings.Index(body[at:], text)
		if i < 0 {
			break
		}
		at += i
		starts = append(starts, at)
	}
	return starts
}

func findExact(body, text string) []match {
	var matches []match
	for _, start := range occurrences(body, text) {
		end := start + len(text)
		if start > 0 && strings.HasPrefix(body[start-1:], "\r\n") { // never split a line end
			start--
		}
		matches = append(matches, match{start: start, end: end, held: lines(body[start:end])})
	}
	return matches
}

func findAcrossLineEnds(body, text string) []match {
	var dropped []int // where, in the LF copy, each line end lost its CR
	for i, at := range occurrences(body, "\r\n") {
		dropped = append(dropped, at-i)
	}
	real := func(at int) int {
		n, _ := slices.BinarySearch(dropped, at)
		return at + n
	}
	text = toLF(text)
	var matches []match
	for _, at := range occurrences(toLF(body), text) {
		start, end := real(at), real(at+len(text))
		matches = append(matches, match{start: start, end: end, held: lines(body[start:end])})
	}
	return matches
}

// findLoose compares whole lines, less their outer white space, and passes
// over blank ones.
func findLoose(body, text string) []match {
	want, have := lines(text), lines(body)
	solidWant, solidHave := solid(want), solid(have)
	if len(solidWant) == 0 {
		return nil
	}
	offsets := make([]int, len(have)+1)
	for i, line := range have {
		offsets[i+1] = offsets[i] + len(line)
	}
	same := func(w, h int) bool { return trim(want[w]) == trim(have[h]) }
	var matches []match
	for i := 0; i+len(solidWant) <= len(solidHave); i++ {
		if at := solidHave[i : i+len(solidWant)]; slices.EqualFunc(solidWant, at, same) {
			first, held := align(want, have, solidWant, at)
			if last := len(held) - 1; lineEnd(want[last]) == "" {
				held[last] = strings.TrimSuffix(held[last], lineEnd(held[last]))
			}
			start := offsets[first]
			matches = append(matches, match{start: start, end: start + len(strings.Join(held, "")), held: held, loose: true})
		}
	}
	return matches
}

// align gives each line of want its share of have, where the lines wantAt
// equal the lines haveAt. It also returns the first line of have that is used.
func align(want, have []string, wantAt, haveAt []int) (first int, held []string) {
	held = make([]string, len(want))
	first = haveAt[0]
	for w := wantAt[0] - 1; w >= 0 && first > 0 && trim(have[first-1]) == ""; w-- {
		first--
		held[w] = have[first]
	}
	for i, w := range wantAt {
		h := haveAt[i]
		held[w] = have[h]
		last := i == len(wantAt)-1
		for h++; h < len(have) && trim(have[h]) == ""; h++ {
			if w+1 < len(want) && trim(want[w+1]) == "" && lineEnd(want[w+1]) != "" {
				w++
			} else if last {
				break
			}
			held[w] += have[h]
		}
	}
	return first, held
}

// solid returns the indexes of the lines that are not blank.
func solid(lines []string) []int {
	var indexes []int
	for i, line := range lines {
		if trim(line) != "" {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// lines splits text after each line end.
func lines(text string) []string { return slices.Collect(strings.Lines(text)) }

func trim(line string) string { return strings.Trim(line, " \t\r\n") }

func toLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func lineEnd(line string) string {
	switch {
	case strings.HasSuffix(line, "\r\n"):
		return "\r\n"
	case strings.HasSuffix(line, "\n"):
		return "\n"
	}
	return ""
}
