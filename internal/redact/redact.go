// Package redact keeps secrets out of prompts, logs, history and comments.
package redact

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"poing/internal/lazy"
)

// Marker stands where a secret was.
const Marker = "[poing:redacted]"

// Below these lengths a value is too likely to occur by chance: anywhere, and
// as a word of its own.
const minSecret, minWord = 8, 4

// Redactor hides the values that it was given, well-known kinds of token,
// private keys and generated values under a secret's name. It is safe for
// concurrent use.
type Redactor struct {
	parent *Redactor // whose values count too
	mu     sync.RWMutex
	// A tree may have thousands of secrets, so all are looked for in one pass:
	// byStart has them by their first bytes, and firstTwo spares most look-ups.
	byStart  map[string][]known
	firstTwo [256][4]uint64
}

// known is one form of a secret.
type known struct {
	text   string
	asWord bool // it is hidden only as a whole word
}

// New returns a Redactor that knows secrets.
func New(secrets ...string) *Redactor {
	r := &Redactor{}
	r.Add(secrets...)
	return r
}

// Add makes secrets known, also as they would stand in a URL or a string. A
// value of fewer than eight bytes is ignored, since hiding it would damage
// ordinary text.
func (r *Redactor) Add(secrets ...string) {
	for _, secret := range secrets {
		// A PEM key is found by its shape, which keeps the lines around it in place.
		if secret = strings.TrimSpace(secret); len(secret) >= minSecret && len(privateKeys(secret)) == 0 {
			r.add(secret, false)
		}
	}
}

func (r *Redactor) add(secret string, asWord bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byStart == nil {
		r.byStart = map[string][]known{}
	}
	quoted := strconv.Quote(secret)
	for _, form := range []string{secret, url.QueryEscape(secret), quoted[1 : len(quoted)-1]} {
		if k, start := (known{form, asWord}), form[:minWord]; !slices.Contains(r.byStart[start], k) {
			r.byStart[start] = append(r.byStart[start], k)
			r.firstTwo[form[0]][form[1]/64] |= 1 << (form[1] % 64)
		}
	}
}

// span is a range of bytes to hide.
type span struct{ start, end int }

// String returns text with Marker in place of each secret. Line breaks stay, so
// line numbers still hold.
func (r *Redactor) String(text string) string {
	spans := slices.Concat(r.known(text), tokens(text), privateKeys(text), assigned(text))
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for i, s := range spans {
		if i == 0 || s.start >= done {
			out.WriteString(text[done:s.start])
			out.WriteString(Marker)
			done = s.start
		}
		if s.end > done {
			out.WriteString(strings.Repeat("\n", strings.Count(text[done:s.end], "\n")))
			done = s.end
		}
	}
	out.WriteString(text[done:])
	return out.String()
}

func (r *Redactor) known(text string) []span {
	if r == nil {
		return nil
	}
	spans := r.parent.known(text)
	r.mu.RLock()
	defer r.mu.RUnlock()
	for at := 0; len(r.byStart) > 0 && at+minWord <= len(text); at++ {
		if r.firstTwo[text[at]][text[at+1]/64]&(1<<(text[at+1]%64)) == 0 {
			continue
		}
		for _, k := range r.byStart[text[at:at+minWord]] {
			end := at + len(k.text)
			if strings.HasPrefix(text[at:], k.text) && (!k.asWord || !insideWord(text, at) && (end == len(text) || !isAlphanumeric(text[end]))) {
				spans = append(spans, span{at, end})
			}
		}
	}
	return append(spans, r.elided(text)...)
}

// elided finds what is left of secrets whose middle was left out: by a test runner,
// as in 'wJalrXUtnFEM...CYzR8kQ2', or by package brief, which may cut a passphrase between its words.
func (r *Redactor) elided(text string) (spans []span) {
	const dots = "..."
	each(text, dots, func(at int) int {
		end := at + len(dots)
		if at > 0 && end < len(text) && !strings.ContainsAny(text[at-1:at]+text[end:end+1], " \t\r\n()") {
			spans = append(spans, r.halves(text, span{at, end}, "")...)
		}
		return end
	})
	if len(r.byStart) > 0 && strings.Contains(text, "…") {
		for _, at := range briefGap().FindAllStringIndex(text, -1) {
			spans = append(spans, r.halves(text, span{at[0], at[1]}, " \t\n")...)
		}
	}
	return spans
}

var briefGap = lazy.Regexp(`\s*(?:\[…[\w ]*\]|…)\s*`)

// halves finds the starts of secrets before a gap, and their ends after it. With
// some characters given, only a secret that has one of them can have been cut.
func (r *Redactor) halves(text string, gap span, cutAt string) (spans []span) {
	const least = 6
	start, end := gap.start, gap.end
	for _, list := range r.byStart {
		for _, k := range list {
			if k.asWord || cutAt != "" && !strings.ContainsAny(k.text, cutAt) {
				continue
			}
			for n := least; n < len(k.text); n++ {
				if strings.HasSuffix(text[:start], k.text[:n]) {
					spans = append(spans, span{start - n, start})
				}
				if strings.HasPrefix(text[end:], k.text[len(k.text)-n:]) {
					spans = append(spans, span{end, end + n})
				}
			}
		}
	}
	return spans
}

// each calls visit at every occurrence of literal, and goes on from the offset
// that visit returns, which must lie beyond the one it was given.
func each(text, literal string, visit func(at int) int) {
	for from := 0; ; {
		i := strings.Index(text[from:], literal)
		if i < 0 {
			return
		}
		from = visit(from + i)
	}
}
