package sandbox

import (
	"net/netip"
	"strings"
	"testing"
)

func TestPublic(t *testing.T) {
	own := []netip.Addr{netip.MustParseAddr("93.184.216.35")}
	for want, addresses := range map[bool]string{
		true: "93.184.216.34 ::ffff:93.184.216.34 2606:2800:220:1::1 172.32.0.1",
		false: `127.0.0.1 127.8.9.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16 224.0.0.1
			255.255.255.255 198.18.0.1 93.184.216.35 ::ffff:93.184.216.35 :: ::1 fe80::1 fe80::1%eth0 fd00:ec2::254 ff02::1
			::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: 2001::1`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if public(netip.MustParseAddr(address), own) != want {
				t.Errorf("public(%s) is %t", address, !want)
			}
		}
	}
}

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
	for _, bad := range []string{"", "*", "a.*.com", "two words", "host:port"} {
		if _, err := parseRules([]string{bad}, nil); err == nil {
			t.Errorf("%q was taken for a host", bad)
		}
	}
}
