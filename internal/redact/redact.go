// Package redact keeps secrets out of prompts, logs, history and comments.
package redact

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Marker stands where a secret was.
const Marker = "[poing:redacted]"

// minSecret is the length below which a value is too likely to occur by chance.
const minSecret = 8

// Redactor hides the values that it was given, well-known kinds of token and
// private keys. It is safe for concurrent use.
type Redactor struct {
	mu      sync.RWMutex
	secrets []string
}

// New returns a Redactor that knows secrets.
func New(secrets ...string) *Redactor {
	r := &Redactor{}
	for _, secret := range secrets {
		r.Add(secret)
	}
	return r
}

// Add makes a secret known, also as it would stand in a URL. A value of fewer
// than eight bytes is ignored, since hiding it would damage ordinary text.
func (r *Redactor) Add(secret string) {
	secret = strings.TrimSpace(secret)
	// A PEM key is found by its shape, which keeps the lines around it in place.
	if len(secret) < minSecret || len(privateKeys(secret)) > 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, form := range []string{secret, url.QueryEscape(secret)} {
		if !slices.Contains(r.secrets, form) {
			r.secrets = append(r.secrets, form)
		}
	}
}

// span is a range of bytes to hide.
type span struct{ start, end int }

// String returns text with Marker in place of each secret. Line breaks stay, so
// line numbers still hold.
func (r *Redactor) String(text string) string {
	spans := slices.Concat(r.known(text), tokens(text), privateKeys(text))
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
	r.mu.RLock()
	defer r.mu.RUnlock()
	var spans []span
	for _, secret := range r.secrets {
		each(text, secret, func(at int) int {
			spans = append(spans, span{at, at + len(secret)})
			return at + len(secret)
		})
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
