package deps

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"poing/internal/lazy"
	"poing/runners/sandbox"
)

// operator is where the operator's own tools get packages.
type operator struct {
	settings
	// logins are the mirrors that need one, with it. Only the sandbox's proxy sees them.
	logins []string
}

// settings are single values, never whole files, and hold no credentials: install scripts read them.
type settings struct {
	online      []string // environment for installs
	always      []string // and for checks too
	mirrors     []string // the URLs in all of it
	npmRegistry string
	cargoConfig string
	mavenMirror string // <mirror> elements
}

// source is a setting: the first of its variables that is set, or else a key in a file.
type source struct {
	variables []string
	file      map[string]string
	key       string
	also      []string // other tools' names for it
}

func readOperator(getenv func(string) string) operator {
	var o operator
	home := getenv("HOME")
	config := cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	goEnv := readKeys(cmp.Or(getenv("GOENV"), filepath.Join(config, "go", "env")))
	pip := readKeys("/etc/pip.conf", filepath.Join(home, ".pip", "pip.conf"), filepath.Join(config, "pip", "pip.conf"), getenv("PIP_CONFIG_FILE"))
	npm := readKeys("/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", filepath.Join(home, ".npmrc"))

	pass := func(to *[]string, s source) string {
		value := s.file[s.key]
		for _, name := range slices.Backward(s.variables) {
			value = cmp.Or(getenv(name), value)
		}
		if value = o.note(value); value != "" {
			for _, name := range slices.Concat(s.also, s.variables[:1]) {
				*to = append(*to, name+"="+value)
			}
		}
		return value
	}
	pass(&o.online, source{[]string{"GOPROXY"}, goEnv, "GOPROXY", nil})
	for _, name := range []string{"GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GONOPROXY", "GOINSECURE", "GOTOOLCHAIN", "CGO_ENABLED"} {
		pass(&o.always, source{[]string{name}, goEnv, name, nil})
	}
	pass(&o.online, source{[]string{"PIP_INDEX_URL"}, pip, "index-url", []string{"UV_DEFAULT_INDEX"}})
	pass(&o.online, source{[]string{"PIP_EXTRA_INDEX_URL"}, pip, "extra-index-url", []string{"UV_INDEX"}})
	pass(&o.online, source{[]string{"PIP_TRUSTED_HOST"}, pip, "trusted-host", []string{"UV_INSECURE_HOST"}})
	pass(&o.online, source{variables: []string{"UV_DEFAULT_INDEX", "UV_INDEX_URL"}})
	pass(&o.online, source{variables: []string{"UV_INDEX", "UV_EXTRA_INDEX_URL"}})
	o.npmRegistry = pass(&o.online, source{[]string{"npm_config_registry", "NPM_CONFIG_REGISTRY"}, npm, "registry", []string{"YARN_NPM_REGISTRY_SERVER"}})
	o.login(o.npmRegistry, npmLogin(o.npmRegistry, npm, getenv))
	pass(&o.always, source{variables: []string{"RestoreSources"}}) // a restore is redone if it changes
	o.readCargo(filepath.Join(cmp.Or(getenv("CARGO_HOME"), filepath.Join(home, ".cargo")), "config.toml"))
	o.readMaven(filepath.Join(home, ".m2", "settings.xml"))
	return o
}

// note takes the URLs in value for mirrors, and returns value without their credentials.
func (o *operator) note(value string) string {
	return regexp.MustCompile(`https?://[^\s,|;]+`).ReplaceAllStringFunc(value, func(text string) string {
		u, err := url.Parse(text)
		if err != nil {
			return ""
		}
		u.RawQuery = ""
		o.login(u.String(), u.User)
		u.User = nil
		o.mirrors = append(o.mirrors, u.String())
		return u.String()
	})
}

func (o *operator) login(mirror string, user *url.Userinfo) {
	if u, err := url.Parse(mirror); err == nil && user != nil {
		u.User = user
		o.logins = append(o.logins, u.String())
	}
}

// npmLogin finds the login of a registry in npm's settings, which may name variables.
func npmLogin(registry string, keys map[string]string, getenv func(string) string) *url.Userinfo {
	_, place, _ := strings.Cut(strings.TrimSuffix(registry, "/"), "//")
	for ; place != "" && place != "."; place = path.Dir(place) {
		value := func(key string) string {
			return npmVariable().ReplaceAllStringFunc(keys["//"+place+"/:"+key], func(name string) string { return getenv(name[2 : len(name)-1]) })
		}
		if token := value("_authToken"); token != "" {
			return url.UserPassword("", token)
		}
		if pair, err := base64.StdEncoding.DecodeString(value("_auth")); err == nil && len(pair) > 0 {
			name, password, _ := strings.Cut(string(pair), ":")
			return url.UserPassword(name, password)
		}
		if password, err := base64.StdEncoding.DecodeString(value("_password")); err == nil && len(password) > 0 {
			return url.UserPassword(value("username"), string(password))
		}
	}
	return nil
}

var npmVariable = lazy.Regexp(`\$\{\w+\}`)

// readKeys reads key=value lines. Later files win.
func readKeys(files ...string) map[string]string {
	keys := map[string]string{}
	for _, file := range files {
		content, _ := os.ReadFile(file)
		for line := range strings.Lines(string(content)) {
			if key, value, ok := strings.Cut(line, "="); ok {
				keys[strings.TrimSpace(key)] = strings.Trim(strings.TrimSpace(value), `"`)
			}
		}
	}
	return keys
}

func (o *operator) readCargo(file string) {
	type place struct {
		ReplaceWith string `toml:"replace-with,omitempty"`
		Registry    string `toml:"registry,omitempty"`
		Index       string `toml:"index,omitempty"`
	}
	var config struct {
		Source     map[string]place `toml:"source,omitempty"`
		Registries map[string]place `toml:"registries,omitempty"`
	}
	content, _ := os.ReadFile(file)
	if toml.Unmarshal(content, &config) != nil {
		return
	}
	for _, places := range []map[string]place{config.Source, config.Registries} {
		for _, name := range slices.Sorted(maps.Keys(places)) {
			p := places[name]
			places[name] = place{p.ReplaceWith, o.note(p.Registry), o.note(p.Index)}
		}
	}
	content, _ = toml.Marshal(config)
	o.cargoConfig = string(content)
}

func (o *operator) readMaven(file string) {
	type mirror struct {
		ID       string `xml:"id"`
		MirrorOf string `xml:"mirrorOf"`
		URL      string `xml:"url"`
	}
	var settings struct {
		Mirrors []mirror `xml:"mirrors>mirror"`
		Servers []struct {
			ID       string `xml:"id"`
			Username string `xml:"username"`
			Password string `xml:"password"`
		} `xml:"servers>server"`
	}
	content, _ := os.ReadFile(file)
	_ = xml.Unmarshal(content, &settings)
	for _, m := range settings.Mirrors {
		m.URL = o.note(m.URL)
		for _, server := range settings.Servers {
			if server.ID == m.ID && server.Password != "" {
				o.login(m.URL, url.UserPassword(server.Username, server.Password))
			}
		}
		element, _ := xml.Marshal(m)
		o.mavenMirror += string(element)
	}
}

// mavenSettings keeps the mirrors when offline too: Maven remembers where each artifact came from.
func (o operator) mavenSettings(online, proxied bool) string {
	var proxies string
	if proxied {
		for _, protocol := range []string{"http", "https"} {
			proxies += fmt.Sprintf("<proxy><id>%s</id><protocol>%[1]s</protocol><host>127.0.0.1</host><port>%d</port></proxy>", protocol, sandbox.ProxyPort)
		}
	}
	return fmt.Sprintf("<settings><offline>%t</offline><mirrors>%s</mirrors><proxies>%s</proxies></settings>\n", !online, o.mavenMirror, proxies)
}

// withoutMirrors keeps the operator's mirrors out of a lock file, where they
// would be of no use to others. npm's is replaced by the registry that old names.
func (o operator) withoutMirrors(old, lock []byte) ([]byte, error) {
	usual := regexp.MustCompile(`resolved"?:? "(https://\S+?/)(?:@[^/]+/)?[^/]+/-/`).FindSubmatch(old)
	if mirror := []byte(strings.TrimSuffix(o.npmRegistry, "/") + "/"); o.npmRegistry != "" && usual != nil && !bytes.Contains(old, mirror) {
		lock = bytes.ReplaceAll(lock, mirror, usual[1])
	}
	for _, mirror := range o.mirrors {
		// A lock file with no addresses yet gives no way to tell a mirror from the usual registry.
		if bytes.Contains(old, []byte("://")) && !bytes.Contains(old, []byte(strings.TrimSuffix(mirror, "/"))) && bytes.Contains(lock, []byte(mirror)) && mirror != o.npmRegistry {
			return nil, errors.New("it would name this server's package mirror: update it by hand")
		}
	}
	return lock, nil
}
