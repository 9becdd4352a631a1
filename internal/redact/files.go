package redact

import (
	"path"
	"slices"
	"strings"

	"poing/internal/lang"
	"poing/internal/lazy"
)

var (
	backup   = lazy.Regexp(`(?:~|#|[._-](?:bak|backup|old|orig|save|saved|copy|tmp|sw[op])\d*| copy(?: \d+)?|\.\d+)+$`)
	dotenv   = lazy.Regexp(`/#?\.+env(?:rc)?(?:[._ -][^/]*)?$|\.env$|/\.dev\.vars$|/\.flaskenv$`)
	template = lazy.Regexp(`[._-](?:example|sample|template|tmpl|tpl|dist|pub)(?:\.\w+)?$`)
)

// plainName is a path in lower case, with a leading slash and without the
// ending that an editor or a person gives to a backup.
func plainName(file string) string { return backup().ReplaceAllString("/"+strings.ToLower(file), "") }

// SecretFile reports whether a slash-separated path names a file that is kept
// for its secrets, whatever it holds. [Guard.Withheld] also goes by content.
func SecretFile(file string) bool {
	name := plainName(file)
	if isCode(name) || template().MatchString(name) {
		return false
	}
	return dotenv().MatchString(name) || hasSuffix(name,
		".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".tfstate", ".tfvars", "kubeconfig",
		"/id_rsa", "/id_dsa", "/id_ecdsa", "/id_ed25519", "/.netrc", "/_netrc", "/.pypirc", "/.pgpass", "/.htpasswd", "/.vault-token",
		"/.git-credentials", "/credentials.json", "/secrets.json", "/secrets.yml", "/secrets.yaml", "/secrets.toml",
		"/.aws/credentials", "/.docker/config.json", "/.kube/config")
}

// credentialFormats are the files that tools keep their credentials in. A file
// is of a format if it holds the literal and matches the pattern.
var credentialFormats = []struct {
	literal string
	matches func(string) bool
}{
	{"clusters", matching(`(?m)^\W*(?:client-key-data|token|password)"?: *"?[\w+/]`)}, // kubeconfig
	{"Secret", isKubernetesSecret},
	{"machine", matching(`(?m)^machine\s+\S+\s+login\s+\S+\s+password\s+[^\s$]`)},              // netrc
	{"_", matching(`(?m)^(?://\S+:)?_(?:authToken|auth|password) *= *"?[^\s$"]`)},              // npmrc
	{"npmAuth", matching(`(?m)^\s*npmAuth(?:Token|Ident): *"?[^\s$"]`)},                        // Yarn
	{"aws_secret_access_key", matching(`(?m)^\[.+\]\s*$(?s:.*)^aws_secret_access_key *= *\w`)}, // AWS
	{`"auths"`, matching(`"auth": *"\w`)},                                                      // Docker
	{`"authorized_user"`, matching(`"refresh_token": *"\w`)},                                   // Google
	{"://", matching(`\A(?:https?://[^\s:/]+:[^\s@]+@\S+\s*)+\z`)},                             // git
	{"AGE-SECRET-KEY-1", matching(`(?m)^AGE-SECRET-KEY-1`)},
	{"PuTTY-User-Key-File", matching(`\APuTTY`)},
	{"PRIVATE KEY", func(content string) bool { // also a service account
		return len(privateKeys(content)) > 0 && (strings.Contains(content, `"private_key"`) || strings.Contains("\n"+content, "\n-----BEGIN "))
	}},
	{"=", isSecretDotenv},
}

func matching(pattern string) func(string) bool {
	re := lazy.Regexp(pattern)
	return func(content string) bool { return re().MatchString(content) }
}

var dotenvLine = lazy.Regexp(`^(?:export +)?([A-Z][A-Z0-9_]*)=["']?(.*?)["']?$`)

// isSecretDotenv reports a file that only sets variables, a secret among them.
func isSecretDotenv(content string) bool {
	secret := false
	for line := range strings.Lines(content) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		m := dotenvLine().FindStringSubmatch(line)
		if m == nil {
			return false
		}
		secret = secret || isSecret(roleOf(m[1]), m[2]) || isSecret(namesSecret, urlPassword(m[2])) || len(tokens(m[2])) > 0
	}
	return secret
}

// holdsCredentials reports whether a file is kept for its secrets. Code and
// documents never are: a secret in them is redacted, and the rest is shown.
func holdsCredentials(file, content string) bool {
	if SecretFile(file) {
		return true
	}
	if name := plainName(file); isCode(name) || isDocument(name) || template().MatchString(name) {
		return false
	}
	for _, format := range credentialFormats {
		if strings.Contains(content, format.literal) && format.matches(content) {
			return true
		}
	}
	return false
}

// isCode leaves out shell scripts, which may be no more than a list of secrets.
func isCode(file string) bool {
	name := lang.Name(file)
	return name != "" && name != "shell"
}

func isDocument(file string) bool {
	return hasSuffix(file, ".md", ".mdx", ".rst", ".adoc", ".html", ".ipynb")
}

func isTestOrDocument(file string) bool {
	return lang.IsTest(file) || isDocument(file) || template().MatchString(file) || strings.HasPrefix(file, "docs/")
}

var (
	otherSource = strings.Fields(`.sh .bash .zsh .bats .ps1 .bat .lua .pl .pm .r .jl .scala .sbt .groovy .clj .ex .exs .erl .hs .ml .fs .dart .zig .nim .m .mm
		.vue .svelte .astro .css .scss .sass .less .html .erb .tmpl .j2 .jinja .hbs .proto .graphql .prisma .tf .cmake .mk .pyi .pyx .point .sol
		.tscn .tres .gdshader .glsl .hlsl`)
	projectFiles = strings.Fields(`makefile gnumakefile justfile dockerfile rakefile tsconfig.json tox.ini pytest.ini point.json poing.json
		readme.md changelog.md contributing.md agents.md claude.md gemini.md .gitignore`)
)

// plainlySource reports whether a file's name says that it is a part of a
// program. Data, notes and settings may be anything.
func plainlySource(file string) bool {
	name := strings.ToLower(path.Base(file))
	return isCode(file) || lang.IsManifest(file) || lang.IsLock(file) || slices.Contains(otherSource, path.Ext(name)) || slices.Contains(projectFiles, name)
}
