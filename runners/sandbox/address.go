package sandbox

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"poing/internal/brief"
)

// ProxyPort is where a confined install finds the proxy, on its own 127.0.0.1.
const ProxyPort = 13128

// rules say where an install may connect.
type rules struct {
	allowed []pattern // none: every public host
	mirrors []pattern
	logins  []login
	trust   *trust // set if there are logins
	// closed says that allowed is the whole list even if it is empty, and is not the operator's.
	closed           bool
	refused, reached *addresses
}

// pattern is a host, or with "*." all hosts under a domain. No port means 80 and 443.
type pattern struct{ host, port string }

func parsePattern(text string) (pattern, error) {
	address := strings.ToLower(strings.TrimSpace(text))
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || strings.Contains(strings.TrimPrefix(u.Hostname(), "*."), "*") {
		return pattern{}, fmt.Errorf("%q is not a host: write example.com, *.example.com or example.com:8443", text[strings.LastIndex(text, "@")+1:])
	}
	return pattern{strings.TrimSuffix(u.Hostname(), "."), u.Port()}, nil
}

func (p pattern) matches(host, port string) bool {
	if p.port == "" && !webPort(port) || p.port != "" && p.port != port {
		return false
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if domain, ok := strings.CutPrefix(p.host, "*"); ok {
		return strings.HasSuffix(host, domain)
	}
	return host == p.host
}

func webPort(port string) bool { return port == "80" || port == "443" }

func parseRules(allowed, mirrors []string) (rules, error) {
	var r rules
	for i, text := range slices.Concat(allowed, mirrors) {
		p, err := parsePattern(text)
		switch {
		case err != nil:
			return rules{}, err
		case i < len(allowed):
			r.allowed = append(r.allowed, p)
		default:
			r.addMirror(p, text)
		}
	}
	return r, nil
}

func (r *rules) addMirror(p pattern, text string) {
	r.mirrors = append(r.mirrors, p)
	if l, ok := parseLogin(text); ok {
		r.logins = append(r.logins, l)
	}
}

// withMirrors returns the rules for one install. It passes over what names no host.
func (r rules) withMirrors(mirrors []string) rules {
	r.mirrors, r.logins = slices.Clone(r.mirrors), slices.Clone(r.logins)
	r.refused, r.reached = &addresses{}, &addresses{}
	for _, text := range mirrors {
		if p, err := parsePattern(text); err == nil {
			r.addMirror(p, text)
		}
	}
	return r
}

// within narrows the public hosts to some, unless the operator has listed them.
func (r rules) within(hosts []string) rules {
	if r.closed = len(r.allowed) == 0; r.closed {
		for _, text := range hosts {
			if p, err := parsePattern(text); err == nil {
				r.allowed = append(r.allowed, p)
			}
		}
	}
	return r
}

// explain adds to a step's error the hosts that it was kept from.
func (r rules) explain(err error) error {
	refused := r.refused.list()
	if err == nil || len(refused) == 0 {
		return err
	}
	for i, address := range refused {
		refused[i] = fmt.Sprintf("%.100q", address)
	}
	remedy := "The operator can name a private mirror with --mirror, and widen --allow-host"
	if r.closed {
		remedy = "Changed dependencies may come only from the usual registries, from GitHub, from hosts that the repository uses already, and from the operator's --mirror"
	}
	return fmt.Errorf("%w\nThe sandbox refused to connect to %s. %s", err, brief.List(refused, 5), remedy)
}

// access is what the rules grant to a host.
type access int

const (
	denied     access = iota
	publicOnly        // at a public address
	anywhere
)

func (r rules) access(host, port string) access {
	matches := func(p pattern) bool { return p.matches(host, port) }
	switch {
	case slices.ContainsFunc(r.mirrors, matches):
		return anywhere
	case slices.ContainsFunc(r.allowed, matches), len(r.allowed) == 0 && !r.closed && webPort(port):
		return publicOnly
	}
	return denied
}

// ports lists the proxy's port and those of the mirrors on the host's loopback,
// which most tools would look for on their own, past any proxy.
func (r rules) ports() []int {
	ports := []int{ProxyPort}
	for _, p := range r.mirrors {
		port, _ := strconv.Atoi(p.port)
		if (p.host == "localhost" || p.host == "127.0.0.1") && port >= 1024 && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports
}

// maxAddresses is far more than an install needs, and bounds what a script can have stored.
const maxAddresses = 200

// addresses are the first hosts, with their ports, that an install asked for.
type addresses struct {
	mu    sync.Mutex
	hosts []string
}

func (a *addresses) add(address string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.hosts) < maxAddresses && !slices.Contains(a.hosts, address) {
		a.hosts = append(a.hosts, address)
	}
}

func (a *addresses) list() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.hosts)
}

func (b *Box) proxyEnv() []string {
	names := []string{"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}
	if b.sandbox.disabled {
		return b.sandbox.environ.pick(append(names, "no_proxy", "NO_PROXY")...)
	}
	var env []string
	for _, name := range names {
		env = append(env, fmt.Sprintf("%s=http://127.0.0.1:%d", name, ProxyPort))
	}
	return env
}
