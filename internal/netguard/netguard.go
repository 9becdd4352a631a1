// Package netguard keeps addresses that a repository names away from this
// machine and its private network.
package netguard

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// ErrPrivate is a request that [Transport] would not make.
var ErrPrivate = errors.New("it is not a public web address")

// azureAgent is a cloud's metadata service at an address that looks public.
var azureAgent = netip.AddrFrom4([4]byte{168, 63, 129, 16})

// Public reports whether addr is on the internet at large, and not one of this machine's own.
func Public(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	guard := ssrf.New(ssrf.WithAnyPort(), ssrf.WithAnyNetwork())
	if guard.Safe("tcp", netip.AddrPortFrom(addr, 443).String(), nil) != nil || addr == azureAgent {
		return false
	}
	own, _ := net.InterfaceAddrs()
	return !slices.ContainsFunc(own, func(a net.Addr) bool {
		prefix, err := netip.ParsePrefix(a.String())
		return err == nil && prefix.Addr().Unmap() == addr
	})
}

// Transport makes requests only to public addresses.
type Transport struct{}

// direct judges the address that is dialled, so a name cannot change its meaning after the check.
var direct = &http.Transport{
	IdleConnTimeout: time.Minute, TLSHandshakeTimeout: 10 * time.Second, ForceAttemptHTTP2: true,
	DialContext: (&net.Dialer{Timeout: 30 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !Public(to.Addr()) {
			return ErrPrivate
		}
		return nil
	}}).DialContext,
}

// RoundTrip goes through the operator's proxy, if there is one, after looking the name up itself.
func (Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if proxy, _ := http.ProxyFromEnvironment(req); proxy == nil {
		return direct.RoundTrip(req)
	}
	addrs, err := net.DefaultResolver.LookupNetIP(req.Context(), "ip", req.URL.Hostname())
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return !Public(addr) }) {
		return nil, ErrPrivate
	}
	return http.DefaultTransport.RoundTrip(req)
}
