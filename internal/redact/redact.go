// Package redact keeps secrets out of prompts, logs, history and comments.
package redact

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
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
	parent  *Redactor // whose values count too
	mu      sync.RWMutex
	secrets map[string]bool // true for one that is hidden only as a whole word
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
	if r.secrets == nil {
		r.secrets = map[string]bool{}
	}
	quoted := strconv.Quote(secret)
	for _, form := range []string{secret, url.QueryEscape(secret), quoted[1 : len(quoted)-1]} {
		if _, known := r.secrets[form]; !known || !asWord {
			r.secrets[form] = asWord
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
	spans, hasDots := r.parent.known(text), strings.Contains(text, "...")
	r.mu.RLock()
	defer r.mu.RUnlock()
	for secret, asWord := range r.secrets {
		each(text, secret, func(at int) int {
			end := at + len(secret)
			if !asWord || !insideWord(text, at) && (end == len(text) || !isAlphanumeric(text[end])) {
				spans = append(spans, span{at, end})
			}
			return end
		})
		if hasDots && !asWord {
			spans = append(spans, elided(text, secret)...)
		}
	}
	return spans
}

// elided finds what is left of a secret whose middle a test runner left out,
// as in 'wJalrXUtnFEM...CYzR8kQ2'.
func elided(text, secret string) []span {
	const least = 6
	if len(secret) < 2*least {
		return nil
	}
	var spans []span
	each(text, "...", func(at int) int {
		for n := min(len(secret), at); n >= least; n-- {
			if text[at-n:at] == secret[:n] {
				spans = append(spans, span{at - n, at})
				break
			}
		}
		at += len("...")
		for n := min(len(secret), len(text)-at); n >= least; n-- {
			if text[at:at+n] == secret[len(secret)-n:] {
				spans = append(spans, span{at, at + n})
				break
			}
		}
		return at
	})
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
