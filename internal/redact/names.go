package redact

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"poing/internal/lazy"
)

// role is what a variable's name says of its value.
type role int

const (
	noSecret    role = iota
	aboutSecret      // TOKEN_URL, API_KEY_PROD
	maybeSecret      // STRIPE_KEY, but also CACHE_KEY
	namesToken       // GITHUB_TOKEN, but also a lexer's token
	namesSecret      // DB_PASSWORD, apiKey
)

var (
	wordPattern = lazy.Regexp(`[A-Z]+[a-z]*|[a-z]+|[0-9]+`)
	// keyKinds are the words that make a key a secret.
	keyKinds = strings.Fields("api access secret private signing encryption auth master license licence account app client deploy ssh")
)

func wordsOf(name string) []string {
	words := wordPattern().FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

func roleOf(name string) role {
	words, found := wordsOf(name), noSecret
	if n := len(words); n > 2 && words[n-2] != "key" && unicode.IsDigit(rune(words[n-1][0])) { // DB_PASSWORD_2, not GIT_CONFIG_KEY_2
		words = words[:n-1]
	}
	for i, word := range words {
		last, r := i == len(words)-1, noSecret
		switch {
		case hasSuffix(word, "password", "passwd", "passphrase", "secret", "apikey", "secretkey", "accesskey", "privatekey"),
			word == "key" && i > 0 && slices.Contains(keyKinds, words[i-1]),
			(word == "pass" || word == "pwd") && i > 0 && last:
			r = namesSecret
		case hasSuffix(word, "token"):
			r = namesToken
		case word == "key" && i > 0 && last, word == "pat" && i > 0 && last,
			slices.Contains([]string{"secrets", "credential", "credentials", "creds", "auth", "webhook"}, word):
			r = maybeSecret
		}
		if !last {
			r = min(r, aboutSecret)
		}
		found = max(found, r)
	}
	return found
}

// isRandom tells generated text from words, names, paths and addresses: it
// changes between digits, small letters and capitals all the time.
func isRandom(value string) bool {
	if len(value) < 16 || strings.Contains(value, "://") || strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return false
	}
	changes, digits := 0, 0
	for i := 1; i < len(value); i++ {
		a, b := rune(value[i-1]), rune(value[i])
		if unicode.IsDigit(b) {
			digits++
		}
		if isAlphanumeric(value[i-1]) && isAlphanumeric(value[i]) && (unicode.IsDigit(a) != unicode.IsDigit(b) || unicode.IsLower(a) && unicode.IsUpper(b)) {
			changes++
		}
	}
	return changes >= 5 && (digits > 0 && changes*6 >= len(value) || changes*9 >= 2*len(value))
}

var (
	placeholder = lazy.Regexp(`(?i)example|sample|dummy|fake|\btest|test\b|change[-_ ]?(?:me|this|it)|replace|placeholder|your|todo|xxx|\*\*\*|\.\.\.|^[$%<{\[@^]|\$[{(]|\{\w*\}|%[sd(]|\{\{`)
	secretWord  = lazy.Regexp(`(?i)pass|pwd|secret|token|key|auth|credential`)
)

// isPlaceholder reports a value that stands in for a secret, or refers to one.
func isPlaceholder(value string) bool {
	return value == "" || strings.Contains(value, Marker) || !isRandom(value) && placeholder().MatchString(value)
}

// isSecret reports whether a value under a name of the given role is worth
// hiding. Code is full of labels, field names and routes under such names.
func isSecret(r role, value string) bool {
	switch {
	case r == noSecret || len(value) < minSecret || isPlaceholder(value):
		return false
	case isRandom(value):
		return true
	case r < namesToken || strings.Contains(value, "://") || strings.ContainsAny(value[:1], "/.~#") ||
		strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }):
		return false
	case strings.ContainsAny(value, "0123456789") && strings.ContainsFunc(value, unicode.IsLetter):
		// What is left of "password1" or "oauth2_token" is no secret.
		return len(secretWord().ReplaceAllString(strings.ReplaceAll(strings.ToLower(value), "password", ""), "")) >= 6 && (r == namesSecret || len(value) >= 12 && !strings.Contains(value, "."))
	}
	return r == namesSecret && len(value) >= 14 && !strings.ContainsAny(value, "./_:(") && !secretWord().MatchString(value)
}

// urlPassword returns the password of an address, or "".
func urlPassword(value string) string {
	u, err := url.Parse(value)
	if err != nil {
		return ""
	}
	password, _ := u.User.Password()
	return password
}
