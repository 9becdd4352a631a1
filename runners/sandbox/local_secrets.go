package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"poing/internal/lazy"
	"poing/internal/redact"
)

// Where credentials are usually kept. Commands see these as empty.
var (
	homeSecrets = strings.Fields(`.ssh .gnupg .aws .azure .kube .docker/config.json .oci .gsutil .boto .s3cfg .netrc _netrc .git-credentials .git-credential-cache
		.pypirc .gem/credentials .cargo/credentials* .m2/settings-security.xml .ivy2/.credentials .sbt/.credentials .composer/auth.json .terraform.d/credentials*
		.terraformrc .vault-token .password-store .pki .mozilla .thunderbird .Xauthority .mylogin.cnf .databrickscfg .snowflake .dbt .kaggle .huggingface .ollama/id_*
		.pulumi/credentials.json .fly/config.yml .wrangler .netlify .sentryclirc .minikube .azd .1password .claude .claude.json* .codex .gemini .cursor .continue .aider*
		.env .env.* .envrc .secrets* *.pem *.key .*_history .zsh_sessions .viminfo snap/firefox snap/chromium .var/app
		Library/Keychains Library/Cookies Library/Safari`)
	configSecrets = strings.Fields(`gh hub glab-cli gcloud doctl hcloud heroku op 1Password Bitwarden* rclone sops age helm/registry containers/auth.json git/credentials
		pypoetry/auth.toml composer/auth.json configstore github-copilot netlify stripe .wrangler poing google-chrome* chromium BraveSoftware microsoft-edge* mozilla Slack Code/User`)
	dataSecrets   = strings.Fields(`keyrings kwalletd python_keyring gem/credentials uv/credentials fish/fish_history atuin opencode com.vercel.cli poing`)
	cacheSecrets  = strings.Fields(`huggingface/token huggingface/stored_tokens git/credential`)
	systemSecrets = strings.Fields(`/etc/shadow* /etc/gshadow* /etc/ssh/ssh_host_*_key /etc/ssl/private /etc/poing /var/lib/poing`)

	// secretVariables move those places. Others that are named like a secret count too.
	secretVariables = strings.Fields(`KUBECONFIG GNUPGHOME GH_CONFIG_DIR CLOUDSDK_CONFIG AZURE_CONFIG_DIR AWS_CONFIG_FILE DOCKER_CONFIG NETRC XAUTHORITY POING_DATA_DIR`)
)

// Settings that tools need, and that may hold a secret among them. Commands see these without it.
var (
	homeSettings = strings.Fields(`.npmrc .yarnrc .yarnrc.yml .bunfig.toml .gitconfig .pip/pip.conf .condarc .mambarc .cargo/config* .m2/settings.xml .gradle/gradle.properties
		.bundle/config .nuget/NuGet/NuGet.[Cc]onfig .bashrc .bash_profile .bash_aliases .profile .zshrc .zshenv .zprofile .pgpass .my.cnf`)
	configSettings = strings.Fields(`git/config pip/pip.conf uv/uv.toml pnpm/rc go/env fish/config.fish environment.d/*`)
	gitSettings    = strings.Fields(`config config.worktree modules/*/config modules/*/*/config worktrees/*/config.worktree`)
)

// covers returns, by path, what commands see in place of the user's
// credentials. A folder, or a file with nil, is seen as empty.
func (u surroundings) covers() map[string][]byte {
	covers := map[string][]byte{}
	hidden := slices.Concat(glob(u.home, homeSecrets), glob(u.configHome(), configSecrets), glob(u.dataHome(), dataSecrets),
		glob(u.cacheHome(), cacheSecrets), glob("/", systemSecrets), glob(u.folder("CARGO_HOME", "", ""), []string{"credentials*"}))
	var passed []string
	for _, entry := range u.original {
		switch name, value, _ := strings.Cut(entry, "="); {
		case slices.Contains(u.passed, name), slices.Contains(bundleVariables, name) && onlyCertificates(value):
			passed = append(passed, glob("/", pathsIn(value))...)
		case slices.Contains(gitLocation, name): // dropped, but no secret
		case slices.Contains(secretVariables, name):
			hidden = append(hidden, glob("/", pathsIn(value))...)
		case !slices.Contains(u.environ, entry): // such as GOOGLE_APPLICATION_CREDENTIALS
			hidden = append(hidden, slices.DeleteFunc(glob("/", pathsIn(value)), isDir)...)
		}
	}
	for _, path := range outermost(hidden) {
		// The tree's own files are for the tests, and a virtual environment may be called .env.
		if !within(u.root, path) && !within(path, u.home) && !within(path, "/tmp") && !within("/dev", path) && !exists(filepath.Join(path, "pyvenv.cfg")) {
			covers[path] = nil
		}
	}
	_, git := gitDirs(u.root)
	for _, path := range slices.Concat(glob(u.home, homeSettings), glob(u.configHome(), configSettings), glob(git, gitSettings),
		glob(u.folder("GRADLE_USER_HOME", "", ""), []string{"gradle.properties"})) {
		if content, err := os.ReadFile(path); err == nil {
			if clean := withoutSecrets(filepath.Base(path), string(content)); clean != string(content) {
				covers[path] = []byte(clean)
			}
		}
	}
	for _, path := range slices.Collect(maps.Keys(covers)) {
		letIn(covers, path, passed)
	}
	return covers
}

// letIn narrows the cover of a path to what is not passed, such as the keys beside an agent's socket.
func letIn(covers map[string][]byte, path string, passed []string) {
	if !slices.ContainsFunc(passed, func(p string) bool { return within(path, p) }) {
		return
	}
	if delete(covers, path); slices.Contains(passed, path) {
		return
	}
	for _, entry := range glob(path, []string{"*"}) {
		if filepath.Dir(entry) == path { // and no link that leads elsewhere
			covers[entry] = nil
			letIn(covers, entry, passed)
		}
	}
}

func onlyCertificates(path string) bool {
	content, err := os.ReadFile(path)
	return err == nil && !strings.Contains(string(content), "PRIVATE KEY")
}

// glob returns the real paths of what matches in dir.
func glob(dir string, patterns []string) []string {
	var paths []string
	for _, pattern := range patterns {
		if pattern = strings.TrimPrefix(pattern, "/"); dir == "" {
			break
		}
		names, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range names {
			if path, err := realPath(filepath.Join(dir, name)); err == nil {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

var (
	assignment = lazy.Regexp(`(?m)(?:\bset +-\w+ +(\w+) +|([\w.-]+)[ \t]*(?:=[ \t]*|:[ \t]+))("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|(?:[^\s;"'$(\x60]|\b\$\w)+)`)
	// Yarn parts a name from its value by a space, and Bundler names a login after its host.
	yarnLogin    = lazy.Regexp(`(?mi)^"?[^\s"]*(?:_authToken|_auth|password)"? +[^\s=].*\n?`)
	bundlerLogin = lazy.Regexp(`(?m)^BUNDLE_\w+__\w+: +["']?[^\s"'/~-].*\n?`)
	xmlSecret    = lazy.Regexp(`(?s)(<(?:password|passphrase)>).*?(</)|(key="(?:ClearText)?Password" value=")[^"]*(")|(<httpHeaders>).*?(</httpHeaders>)`)
	urlLogin     = lazy.Regexp(`(https?://)[^\s/"']+@`)
	gitHeader    = lazy.Regexp(`(?im)^[ \t]*extraheader[ \t]*=.*\n?`)
	localHost    = lazy.Regexp(`^(?:localhost|127\.0\.0\.1|\\:\\:1|/[^:]*)(?::|\s*$)`)
	mysqlHost    = lazy.Regexp(`(?m)^\s*host\s*=\s*(\S+)`)
)

// withoutSecrets blanks the secrets in a settings file. The passwords of
// databases on this machine stay, since tests may need them.
func withoutSecrets(name, content string) string {
	switch name {
	case ".pgpass":
		var kept strings.Builder
		for line := range strings.Lines(content) {
			if localHost().MatchString(line) {
				kept.WriteString(line)
			}
		}
		return kept.String()
	case ".my.cnf":
		if !slices.ContainsFunc(mysqlHost().FindAllStringSubmatch(content, -1), func(m []string) bool { return !localHost().MatchString(m[1]) }) {
			return content
		}
	}
	content = yarnLogin().ReplaceAllString(bundlerLogin().ReplaceAllString(content, ""), "")
	content = xmlSecret().ReplaceAllString(content, "$1$2$3$4$5$6")
	content = urlLogin().ReplaceAllString(gitHeader().ReplaceAllString(content, ""), "$1")
	return assignment().ReplaceAllStringFunc(content, func(text string) string {
		m := assignment().FindStringSubmatch(text)
		value := strings.Trim(m[3], `"'`)
		if value == "true" || value == "false" || strings.HasPrefix(value, "$") || len(redact.Environ([]string{m[1] + m[2] + "=" + value})) > 0 {
			return text
		}
		return strings.TrimSuffix(text, m[3]) + `""`
	})
}
