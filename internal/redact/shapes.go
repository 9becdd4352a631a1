package redact

import (
	"regexp"
	"strings"
	"sync"

	"poing/internal/lazy"
)

// A shape is a kind of token. Searching for its literal prefix first is many
// times faster than running one large pattern over the text.
type shape struct {
	prefix  string
	pattern *regexp.Regexp // anchored at the prefix; its group is the secret
}

var shapes = sync.OnceValue(func() []shape {
	var list []shape
	add := func(prefix, rest string) {
		list = append(list, shape{prefix, regexp.MustCompile(`^(` + regexp.QuoteMeta(prefix) + rest + `)`)})
	}
	add("gh", `(?:s_[\w.-]{35,}[\w-]|[pour]_[A-Za-z0-9]{36,})`) // GitHub
	add("github_pat_", `\w{50,}`)
	add("glpat-", `[\w-]{20,}`)                            // GitLab
	add("AIza", `[\w-]{35,}`)                              // Google
	add("ya29.", `[\w.-]{40,}`)                            // Google OAuth
	add("sk-", `[\w-]{32,}`)                               // OpenAI, DeepSeek, OpenRouter, Anthropic
	add("gsk_", `[A-Za-z0-9]{40,}`)                        // Groq
	add("hf_", `[A-Za-z0-9]{34,}`)                         // Hugging Face
	add("AKIA", `[A-Z0-9]{16}\b`)                          // AWS
	add("ASIA", `[A-Z0-9]{16}\b`)                          // AWS, temporary
	add("xox", `[abeprs]-[A-Za-z0-9-]{20,}`)               // Slack
	add("sk_live_", `[A-Za-z0-9]{20,}`)                    // Stripe
	add("rk_live_", `[A-Za-z0-9]{20,}`)                    // Stripe, restricted
	add("npm_", `[A-Za-z0-9]{36,}`)                        // npm
	add("pypi-", `AgE[\w-]{50,}`)                          // PyPI
	add("SG.", `[\w-]{22}\.[\w-]{43}`)                     // SendGrid
	add("eyJ", `[\w-]{8,1000}\.eyJ[\w-]{10,}\.[\w-]{20,}`) // signed JWT
	return append(list, shape{"://", regexp.MustCompile(`^://[\w.%+-]{0,100}:([\w.~%+=!*-]{12,500})@`)})
})

// tokens finds well-known kinds of token, and passwords in URLs.
func tokens(text string) []span {
	var spans []span
	for _, s := range shapes() {
		each(text, s.prefix, func(at int) int {
			if s.prefix != "://" && insideWord(text, at) {
				return at + 1
			}
			m := s.pattern.FindStringSubmatchIndex(text[at:])
			if m == nil {
				return at + 1
			}
			if looksRandom(text[at+m[2] : at+m[3]]) {
				spans = append(spans, span{at + m[2], at + m[3]})
			}
			return at + m[1]
		})
	}
	return spans
}

var escapeAtEnd = lazy.Regexp(`(\\[nrt]|%[0-9A-F]{2}|\[[0-9;]*m)$`)

// insideWord tells the "sk-" of "task-list" from one that follows \n, %3D or a
// colour code.
func insideWord(text string, at int) bool {
	if at == 0 || !isAlphanumeric(text[at-1]) {
		return false
	}
	before := text[max(0, at-12):at]
	return !strings.ContainsAny(before, `\%[`) || !escapeAtEnd().MatchString(before)
}

// looksRandom tells a token from a placeholder (ghp_xxxx…) or a long name
// (sk-fading-circle-…): it has a long, varied run that is not a plain word.
func looksRandom(token string) bool {
	if strings.Contains(token, "EXAMPLE") {
		return false
	}
	for run := range strings.FieldsFuncSeq(token, func(r rune) bool { return r == '-' || r == '_' || r == '.' }) {
		var seen [256]bool
		distinct, wordy := 0, true
		for _, c := range []byte(run) {
			if !seen[c] {
				seen[c] = true
				distinct++
			}
			wordy = wordy && c >= 'a' && c <= 'z'
		}
		if len(run) >= 12 && distinct >= 8 && !wordy {
			return true
		}
	}
	return false
}

func isAlphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

var (
	keyHeader = lazy.Regexp(`^-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY( BLOCK)?-----`)
	// The short last line of a key, with the quotes and escapes of source code around it.
	keyTail = lazy.Regexp(`^(?:\\[nr]|[\s"'+,#>])+([A-Za-z0-9+/=]{1,39})(?:\\[nr]|[\s"'+,#>])+(?:=\S{4}\s+)?-----END `)
)

const (
	keyLine = 40  // a full line of a key is at least this long
	keyGap  = 160 // bytes between two lines: quotes, log prefixes, encryption headers
)

// privateKeys finds the bodies of PEM keys, also cut short or inside string
// literals. Code that only names the header has no body, and stays as it is.
func privateKeys(text string) []span {
	var spans []span
	each(text, "-----BEGIN ", func(at int) int {
		header := keyHeader().FindString(text[at:])
		if header == "" {
			return at + 1
		}
		end := at + len(header)
		for line, ok := nextKeyLine(text, end); ok; line, ok = nextKeyLine(text, end) {
			spans, end = append(spans, line), line.end
		}
		if m := keyTail().FindStringSubmatchIndex(text[end:]); m != nil && end > at+len(header) {
			spans = append(spans, span{end + m[2], end + m[3]})
		}
		return end
	})
	return spans
}

func nextKeyLine(text string, from int) (span, bool) {
	for i := from; i < min(len(text), from+keyGap) && !strings.HasPrefix(text[i:], "-----END "); i++ {
		if text[i] == '\\' {
			i++ // the n of \n is not part of the key
			continue
		}
		start := i
		for i < len(text) && (isAlphanumeric(text[i]) || strings.IndexByte("+/=", text[i]) >= 0) {
			i++
		}
		if i-start >= keyLine {
			return span{start, i}, true
		}
		if i > start {
			i--
		}
	}
	return span{}, false
}
