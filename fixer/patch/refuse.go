package patch

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"poing/internal/brief"
)

// maxQuoted is how much of a line a refusal quotes.
const maxQuoted = 200

var (
	errNoMatch = errors.New(`"find" is not in the file`)
	errNoFile  = errors.New(`there is no such file; check the path, or use "create" for a new one`)
)

// elision matches a comment that stands in for code which the model left out.
var elision = sync.OnceValue(func() *regexp.Regexp {
	const (
		opener = `^(?://+|#+|/\*+|\{/\*|<!--|--|;+)\s*`
		dots   = `(?:\.\.\.|…)`
		kept   = `(?:unchanged|omitted|the same|as before|as is|as-is|goes here|continues|remains?)`
		rest   = `(?:the )?(?:rest|remainder|remaining|existing|previous|original|other)`
		code   = `(?:code|file|function|method|class|implementation|logic|body|imports|tests|content)s?`
	)
	return regexp.MustCompile(`(?i)` + strings.Join([]string{
		opener + dots + `\s*(?:\*/\}?|-->)?$`,
		opener + dots + `.*\b(?:` + kept + `|` + rest + `)\b`,
		opener + `[(\[]?` + rest + `\b.{0,40}(?:\b` + kept + `\W*$|` + dots + `)`,
		opener + `[(\[]?(?:keep )?` + rest + `(?: of)?(?: the| your)? ` + code + `(?: here)?\W*$`,
		opener + `[(\[]?(?:` + code + ` )?(?:unchanged|same as before|omitted for brevity)\W*$`,
		`^` + dots + `\s*[(\[]?` + rest + `\s`,
	}, "|"))
})

// checkReplacement refuses text that would lose code or a secret's real value.
func checkReplacement(text, with string) error {
	if added := marker().FindAllString(with, -1); len(added) > len(marker().FindAllString(text, -1)) {
		return fmt.Errorf("the replacement holds %s, which only stands for text that you are not shown; it can stay where it is, but not be copied", added[0])
	}
	before, after := trimmed(text), trimmed(with)
	if !slices.ContainsFunc(before, func(line string) bool { return !slices.Contains(after, line) }) {
		return nil
	}
	for _, line := range after {
		if strings.IndexAny(line, "/#{<-;.…") == 0 && !slices.Contains(before, line) && elision().MatchString(line) {
			return fmt.Errorf("the replacement has %q where code was; write the code out, or find less", line)
		}
	}
	return nil
}

func trimmed(text string) []string {
	var result []string
	for line := range strings.Lines(text) {
		if line = trim(line); line != "" {
			result = append(result, line)
		}
	}
	return result
}

// notFound describes a miss: the first line that the file lacks, and the real
// lines that are most like the text.
func notFound(body, text string) error {
	have, want := lines(body), trimmed(text)
	var hint strings.Builder
	if i := slices.IndexFunc(want, func(line string) bool { return !strings.Contains(body, line) }); i >= 0 && len(want) > 1 {
		fmt.Fprintf(&hint, "; it has no line %q", brief.Start(want[i], maxQuoted))
	}
	if !utf8.ValidString(body) {
		hint.WriteString("; the file is not UTF-8, so find only ASCII text")
	}
	size := min(len(lines(text))+2, 14, len(have))
	if first, ok := nearest(have, want, size); ok {
		fmt.Fprintf(&hint, ". The nearest lines are %d-%d:", first+1, first+size)
		for _, line := range have[first : first+size] {
			hint.WriteString("\n" + brief.Start(strings.TrimRight(line, "\r\n"), maxQuoted))
		}
	} else {
		hint.WriteString(", nor is anything like it; read the file first")
	}
	return fmt.Errorf("%w%s", errNoMatch, hint.String())
}

// nearest returns where the size lines start that share most with want. Rare
// words count for more than common ones.
func nearest(have, want []string, size int) (first int, ok bool) {
	wanted := map[string]bool{}
	for _, word := range words(strings.Join(want, " ")) {
		wanted[word] = true
	}
	shared := make([][]string, len(have))
	frequency := map[string]float64{}
	for i, line := range have {
		shared[i] = slices.DeleteFunc(words(line), func(word string) bool { return !wanted[word] })
		for _, word := range shared[i] {
			frequency[word]++
		}
	}
	sums := make([]float64, len(have)+1)
	for i, line := range shared {
		sums[i+1] = sums[i]
		for _, word := range line {
			sums[i+1] += 1 / frequency[word]
		}
	}
	best := 0.0
	for i := 0; size > 0 && i+size <= len(have); i++ {
		// The inner lines count twice, which centres the window.
		inner := sums[max(i+1, i+size-1)] - sums[i+1]
		if score := sums[i+size] - sums[i] + inner; score > best {
			best, first = score, i
		}
	}
	return first, best > 0
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}
