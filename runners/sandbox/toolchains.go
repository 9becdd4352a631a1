package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"poing/internal/lazy"
)

// toolchains is the part of the host that commands see, read-only and at the same paths.
type toolchains struct {
	shown  []string          // files and folders, none inside another
	links  map[string]string // links on the way to them
	hidden []string          // what is covered up inside them
	path   string            // the commands' PATH
	env    []string          // the operator's settings that tools need
	stamp  string            // changes when a version manager gains or loses a version
}

// systemPaths are shown if they exist. Of /etc that is only what tools need.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.*", "/etc/ld-musl-*", "/etc/localtime", "/etc/os-release", "/etc/debian_version",
	"/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/fonts", "/etc/terminfo",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates", "/etc/crypto-policies",
	"/etc/pki/ca-trust", "/etc/pki/java", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
	"/etc/java*", "/etc/maven/m2.conf", "/etc/maven/logging", "/etc/python3*", "/etc/perl", "/etc/php", "/etc/dotnet",
}

// marks tell the top folder of a toolchain: all paths of one mark are in it.
var marks = [][]string{
	{"pyvenv.cfg"}, {"conda-meta"}, {"Cellar"},
	{"shims", "versions"}, {"shims", "installs"}, // pyenv and its kin; asdf and mise
	{"pkg/tool", "src/runtime"}, {"lib/rustlib"}, {"include/node"}, {"host/fxr"},
	{"release", "bin/java"}, {"bin/m2.conf"}, {"bin/gradle", "init.d"},
}

// credentials are the places in a toolchain's folder where tools keep tokens.
var credentials = []string{
	".env", ".git", ".npmrc", ".netrc", ".pypirc", ".condarc", "condarc", "credentials", "credentials.toml", "pip.conf", "uv.toml",
	"etc/npmrc", "lib/node_modules/npm/npmrc", "conf/settings.xml", "versions/*/etc/npmrc", "versions/*/pip.conf", "installs/*/*/etc/npmrc",
}

// keys are covered in a folder of the PATH, which may be where a service was unpacked.
var keys = []string{"*.env", ".env.*", "*.pem", "*.key", ".ssh", ".aws", ".config"}

// pathSettings name toolchains and certificates. They are passed on, and what they name is shown.
var pathSettings = []string{
	"GOROOT", "JAVA_HOME", "DOTNET_ROOT", "PYENV_ROOT", "RBENV_ROOT", "ASDF_DIR", "ASDF_DATA_DIR", "RUSTUP_HOME", "PIP_FIND_LINKS",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS",
	"GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "npm_config_cafile", "NPM_CONFIG_CAFILE",
}

// plainSettings choose among toolchains, and are passed on as they are.
var plainSettings = []string{"PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "GOTOOLCHAIN", "CGO_ENABLED", "LD_LIBRARY_PATH", "TZ"}

type finder struct {
	toolchains
	home    string
	private []string
	roots   map[string]string // by folder: the toolchain that it is part of, or ""
}

// findToolchains works out what the programs on the operator's PATH need.
func findToolchains(environ variables, private []string) toolchains {
	f := finder{toolchains: toolchains{links: map[string]string{}}, roots: map[string]string{}}
	f.home, _ = realPath(environ.get("HOME"))
	for _, path := range private {
		if real, err := realPath(path); err == nil && path != "" {
			f.private = append(f.private, real)
		}
	}
	for _, pattern := range systemPaths {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			f.show(f.follow(path))
		}
	}
	f.hidden = []string{"/usr/etc", "/usr/local/etc", "/usr/src"}
	f.hide("/usr", credentials)
	f.hide("/usr/local", credentials)
	f.hide("/usr/share/maven", credentials)

	var path []string
	for _, dir := range slices.Concat(filepath.SplitList(environ.get("PATH")), []string{"/usr/bin", "/bin"}) {
		if filepath.IsAbs(dir) && !slices.Contains(path, dir) && f.addPrograms(f.follow(dir)) {
			path = append(path, dir)
		}
	}
	f.path = strings.Join(path, ":")
	for _, name := range pathSettings {
		value := environ.get(name)
		if name == "RUSTUP_HOME" && value == "" {
			value = filepath.Join(f.home, ".rustup")
		}
		if filepath.IsAbs(value) && f.show(f.follow(value)) {
			f.env = append(f.env, name+"="+value)
		}
	}
	if base := filepath.Join(f.home, ".local"); slices.Contains(f.shown, filepath.Join(base, "lib")) {
		f.env = append(f.env, "PYTHONUSERBASE="+base) // for what "pip install --user" put there
	}
	f.env = append(f.env, environ.pick(plainSettings...)...)
	return f.finish()
}

// addPrograms shows a folder of the PATH and the toolchains that its programs belong to.
func (f *finder) addPrograms(dir string) bool {
	if !isDir(dir) || !f.show(dir) {
		return false
	}
	if !f.showToolchain(dir) && filepath.Base(dir) == "bin" {
		f.showPrefix(filepath.Dir(dir))
	}
	if within("/usr", dir) && !within("/usr/local", dir) {
		return true // the distribution's programs stay among its own files
	}
	f.hide(dir, keys)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		program := filepath.Join(dir, entry.Name())
		if entry.Type()&os.ModeSymlink != 0 {
			program = f.follow(program)
		}
		if !isProgram(program) {
			continue
		}
		if folder := filepath.Dir(program); folder != dir && !f.showToolchain(folder) {
			f.show(program)
			if filepath.Base(folder) == "bin" && f.show(folder) {
				f.showPrefix(filepath.Dir(folder))
			}
		}
		if f.root(filepath.Dir(program)) == "" {
			f.followWrapper(program)
		}
	}
	return true
}

var absolutePath = lazy.Regexp(`[\s"'=!](/[\w.@+/-]+)`)

// followWrapper shows the toolchains that the head of a script names. Only
// folders with a toolchain's marks count: a script may name a key file too.
func (f *finder) followWrapper(program string) {
	file, err := os.Open(program)
	if err != nil {
		return
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 1024))
	if !strings.HasPrefix(string(head), "#!") {
		return
	}
	for _, match := range absolutePath().FindAllStringSubmatch(string(head), -1) {
		// A virtual environment's python is a link that leads out of it.
		for _, path := range []string{filepath.Dir(match[1]), match[1]} {
			if real, err := realPath(path); err == nil && f.showToolchain(real) {
				f.follow(path)
			}
		}
	}
}

// showToolchain shows the toolchain that path is part of, if there is one.
func (f *finder) showToolchain(path string) bool {
	root := f.root(path)
	if root == "" || slices.Contains(f.shown, root) {
		return root != ""
	}
	if !f.show(root) {
		return false
	}
	if exists(filepath.Join(root, "pyvenv.cfg")) {
		if python := f.follow(filepath.Join(root, "bin", "python")); python != "" && !f.showToolchain(filepath.Dir(python)) {
			f.show(filepath.Dir(python))
			f.showPrefix(filepath.Dir(filepath.Dir(python)))
		}
	}
	return true
}

// showPrefix shows the code beside a bin folder, and nothing else that lies there.
func (f *finder) showPrefix(prefix string) {
	for _, name := range []string{"lib", "lib64", "libexec", "include", "share"} {
		// ~/.local/share is where programs keep a user's data.
		if name != "share" || prefix != f.home && filepath.Base(prefix) != ".local" {
			f.show(f.follow(filepath.Join(prefix, name)))
		}
	}
	f.hide(prefix, credentials)
}

// root returns the outermost toolchain folder at or above path, or "".
func (f *finder) root(path string) string {
	if path == "/" || within(path, f.home) {
		return ""
	}
	root, known := f.roots[path]
	if !known {
		if root = f.root(filepath.Dir(path)); root == "" && marked(path) {
			root = path
		}
		f.roots[path] = root
	}
	return root
}

func marked(dir string) bool {
	if name := filepath.Base(dir); name == "node_modules" || name == ".local" {
		return name == "node_modules"
	}
	return slices.ContainsFunc(marks, func(mark []string) bool {
		return !slices.ContainsFunc(mark, func(name string) bool { return !exists(filepath.Join(dir, name)) })
	})
}

// show adds a real path, unless it is too much to show.
func (f *finder) show(path string) bool {
	if path == "" || within(path, f.home) || slices.Contains([]string{"/", "/etc", "/home", "/run", "/tmp", "/var"}, path) ||
		anyHolds(f.private, path) || anyHolds([]string{"/proc", "/sys", "/dev", "/poing"}, path) {
		return false
	}
	if !slices.Contains(f.shown, path) {
		f.shown = append(f.shown, path)
		if !within("/etc", path) {
			f.hide(path, credentials)
		}
	}
	return true
}

func (f *finder) hide(dir string, patterns []string) {
	for _, name := range patterns {
		paths, _ := filepath.Glob(filepath.Join(dir, name))
		f.hidden = append(f.hidden, paths...)
	}
}

// follow returns the real path of an absolute one, or "" if nothing is there,
// and notes the links on the way.
func (f *finder) follow(path string) string {
	real, rest := "/", strings.Split(path, "/")
	met := map[string]string{}
	for hops := 0; len(rest) > 0; {
		next := filepath.Join(real, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			real = next
			continue
		}
		if hops++; hops > 40 {
			return ""
		}
		met[next] = target
		if filepath.IsAbs(target) {
			real = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	if !exists(real) {
		return ""
	}
	for link, target := range met {
		f.links[link] = target
	}
	return real
}

// finish drops what is covered by something else.
func (f *finder) finish() toolchains {
	asked := slices.Clone(f.shown) // such as a certificate that looks like a key
	f.shown = outermost(f.shown)
	for link := range f.links {
		if anyHolds(f.shown, link) || anyHolds([]string{"/proc", "/dev"}, link) {
			delete(f.links, link)
		}
	}
	var hidden []string
	for _, path := range slices.Concat(f.hidden, f.private, []string{f.home}) {
		real, err := realPath(path)
		if err == nil && anyHolds(f.shown, real) && !slices.Contains(asked, real) {
			hidden = append(hidden, real)
		}
	}
	f.hidden = outermost(hidden)
	for _, dir := range f.shown {
		for _, pattern := range []string{"versions/*", "toolchains/*", "installs/*/*"} {
			versions, _ := filepath.Glob(filepath.Join(dir, pattern))
			f.stamp += strings.Join(versions, ":")
		}
	}
	return f.toolchains
}

func outermost(paths []string) []string {
	slices.Sort(paths)
	var kept []string
	for _, path := range paths {
		if !anyHolds(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}

func anyHolds(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, path) })
}
