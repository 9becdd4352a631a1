package web

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"poing/internal/lazy"
)

// A host name's last part is no number: that would be a mistyped IP address.
var hostName = lazy.Regexp(`^([\pL\pN_]([\pL\pM\pN_-]*[\pL\pM\pN_])?\.)*\pL([\pL\pM\pN_-]*[\pL\pM\pN_])?\.?$`)

// CheckPublicAddress says why GitHub could not deliver to an address, in words
// that follow the setting's name.
func CheckPublicAddress(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return errors.New("must start with https:// or http:// and a host, like https://poing.example.com")
	}
	_, notIP := netip.ParseAddr(u.Hostname())
	port, badPort := strconv.ParseUint(u.Port(), 10, 16)
	switch {
	case u.User != nil:
		return errors.New("cannot hold a user name or a password")
	case strings.ContainsAny(address, "?# "):
		return errors.New("cannot hold a ?, a # or a space")
	case notIP != nil && !hostName().MatchString(u.Hostname()):
		return fmt.Errorf("names the host %q, which is neither a host name nor an IP address", u.Hostname())
	case strings.HasSuffix(u.Host, ":") || u.Port() != "" && (badPort != nil || port == 0):
		return errors.New("must have a port from 1 to 65535, or none")
	}
	return nil
}

// isPrivate reports whether github.com plainly cannot reach an address.
func isPrivate(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return true
	}
	host := u.Hostname()
	if ip, err := netip.ParseAddr(host); err == nil {
		return !ip.IsGlobalUnicast() || ip.IsPrivate()
	}
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".local") || strings.HasSuffix(host, ".localhost")
}
