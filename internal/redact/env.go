package redact

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// FromEnv returns a Redactor that knows the values of the variables whose names
// say that they are secret, and the passwords in any URLs.
func FromEnv(environ []string) *Redactor {
	r := New()
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if u, err := url.Parse(value); err == nil && u.User != nil {
			if password, _ := u.User.Password(); !ordinary(password) {
				r.Add(password)
			}
		}
		if secretName(name) && !ordinary(value) {
			r.Add(value)
		}
	}
	return r
}

func secretName(name string) bool {
	name = strings.ToUpper(name)
	return hasSuffix(name, "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "_KEY", "_KEY_BASE", "_PASS", "_PAT")
}

// ordinary reports values such as "postgres" or "/run/key", which source code
// is likely to hold for reasons of its own.
func ordinary(value string) bool {
	word := len(value) < 12 && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == ""
	return word || strings.HasPrefix(value, "/") && !looksRandom(value)
}

var providerKeys = []string{
	"AI_API_KEY", "ANTHROPIC_API_KEY", "AZURE_OPENAI_API_KEY", "DEEPSEEK_API_KEY", "GEMINI_API_KEY",
	"GOOGLE_API_KEY", "GROQ_API_KEY", "OLLAMA_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY",
}

// Environ returns environ without model providers' keys, tokens and Poing's own
// credentials. Whatever else a project's tests may need stays.
func Environ(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		own := strings.HasPrefix(name, "POING_") && (secretName(name) || hasSuffix(name, "_KEY_FILE", "_DATABASE_URL", "_API_BASE"))
		return own || hasSuffix(name, "_TOKEN", "GITHUB_PAT") || slices.Contains(providerKeys, name)
	})
}

// SecretFile reports whether a slash-separated path names a file that is kept
// for its secrets, and so is never shown to a model.
func SecretFile(file string) bool {
	file = "/" + strings.ToLower(file)
	name := path.Base(file)
	switch {
	case hasSuffix(name, ".example", ".sample", ".template", ".dist", ".pub"):
		return false
	case strings.HasPrefix(name, ".env.") || strings.HasPrefix(name, ".env-") || strings.HasPrefix(name, ".env_"):
		return true
	}
	return hasSuffix(file,
		".env", "/.envrc", "/.dev.vars", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".tfstate", ".tfstate.backup", ".tfvars",
		"/id_rsa", "/id_dsa", "/id_ecdsa", "/id_ed25519", "/.netrc", "/_netrc", "/.npmrc", "/.pypirc", "/.pgpass", "/.htpasswd",
		"/.git-credentials", "/credentials.json", "/secrets.json", "/secrets.yml", "/secrets.yaml", "/secrets.toml",
		"/.aws/credentials", "/.docker/config.json", "/.kube/config")
}

func hasSuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}
