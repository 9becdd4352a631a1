package sandbox

import (
	"strings"
	"testing"
)

func TestAccess(t *testing.T) {
	mirrors := []string{"https://Nexus.corp:8443/repository", "cache.corp"}
	wide, _ := parseRules(nil, mirrors)
	narrow, _ := parseRules([]string{"example.com", "*.example.org"}, mirrors)
	for _, c := range []struct {
		host, port   string
		wide, narrow access
	}{
		{"example.com", "443", publicOnly, publicOnly},
		{"EXAMPLE.com.", "80", publicOnly, publicOnly},
		{"example.com", "25", denied, denied},
		{"a.example.com", "443", publicOnly, denied},
		{"a.b.example.org", "443", publicOnly, publicOnly},
		{"badexample.org", "443", publicOnly, denied},
		{"nexus.corp", "8443", anywhere, anywhere},
		{"nexus.corp", "443", publicOnly, denied},
		{"cache.corp", "443", anywhere, anywhere},
		{"cache.corp", "22", denied, denied},
		{"cache.corp", "", denied, denied},
		{"cache.corp.example.net", "443", publicOnly, denied},
	} {
		if w, n := wide.access(c.host, c.port), narrow.access(c.host, c.port); w != c.wide || n != c.narrow {
			t.Errorf("%s:%s got %d and %d, want %d and %d", c.host, c.port, w, n, c.wide, c.narrow)
		}
	}
	for hosts, want := range map[string]access{"": denied, "example.net": denied, "example.net example.com:443": publicOnly} {
		update := wide.within(strings.Fields(hosts))
		if got := update.access("example.com", "443"); got != want || update.access("cache.corp", "443") != anywhere {
			t.Errorf("within %q the host got %d, want %d, and the mirror must stay", hosts, got, want)
		}
	}
	if update := narrow.within([]string{"example.net"}); update.access("example.net", "443") != denied || update.access("example.com", "443") != publicOnly {
		t.Error("an update does not keep to the operator's list")
	}
	for _, bad := range []string{"", "*", "a.*.com", "two words", "host:port"} {
		if _, err := parseRules([]string{bad}, nil); err == nil {
			t.Errorf("%q was taken for a host", bad)
		}
	}
}
