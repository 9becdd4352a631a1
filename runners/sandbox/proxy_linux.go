package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"poing/internal/netguard"

	"github.com/elazarl/goproxy"
	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/netutil"
)

// maxConnections keeps one install from using up the server's file descriptors.
const maxConnections = 512

var errRefused = errors.New("the sandbox does not allow this host")

// proxy is an install's only way out. It serves listeners that live inside the jail.
type proxy struct {
	rules    rules
	upstream func(*url.URL) (*url.URL, error) // the operator's own proxy
	ctx      context.Context                  // ends with the install, and every connection with it
	cancel   func()
	relays   map[string]*relay // by address
	serving  sync.WaitGroup
}

// startProxy serves the listeners for rules.ports, and closes their files.
func startProxy(r rules, environ variables, listeners []*os.File) (*proxy, error) {
	defer closeAll(listeners)
	upstream := httpproxy.Config{
		HTTPSProxy: cmp.Or(environ.get("HTTPS_PROXY"), environ.get("https_proxy")),
		NoProxy:    cmp.Or(environ.get("NO_PROXY"), environ.get("no_proxy")),
	}
	p := &proxy{rules: r, upstream: upstream.ProxyFunc()}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.startRelays()
	for i, file := range listeners {
		listener, err := net.FileListener(file)
		if err != nil {
			p.close()
			return nil, fmt.Errorf("starting the proxy: %w", err)
		}
		listener = netutil.LimitListener(listener, maxConnections)
		context.AfterFunc(p.ctx, func() { _ = listener.Close() })
		if i == 0 {
			p.serving.Go(func() { p.serve(listener) })
		} else {
			p.serving.Go(func() { p.forward(listener) })
		}
	}
	return p, nil
}

func (p *proxy) close() {
	p.cancel()
	p.serving.Wait()
}

func (p *proxy) serve(listener net.Listener) {
	quiet := log.New(io.Discard, "", 0)
	handler := goproxy.NewProxyHttpServer()
	handler.Logger, handler.KeepAcceptEncoding = quiet, true
	handler.ConnectDial = nil // so that tunnels are dialled like all else
	handler.ConnectionErrHandler = answerFailure
	handler.Tr = &http.Transport{DisableCompression: true, DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
		conn, err := p.dial(ctx, address)
		if errors.Is(err, errRefused) {
			p.rules.refused.add(address)
		}
		if err == nil {
			p.rules.reached.add(address)
			context.AfterFunc(p.ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}}
	server := http.Server{
		Handler: handler, ErrorLog: quiet, MaxHeaderBytes: 64 << 10, ReadHeaderTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return p.ctx },
	}
	_ = server.Serve(listener)
	_ = server.Close()
}

// answerFailure tells a client why it has no tunnel. After a 502, package managers try again for minutes.
func answerFailure(w io.Writer, _ *goproxy.ProxyCtx, err error) {
	status := http.StatusBadGateway
	if errors.Is(err, errRefused) {
		status = http.StatusForbidden
	}
	_, _ = fmt.Fprintf(w, "HTTP/1.1 %d %s\r\nContent-Length: %d\r\n\r\n%s", status, http.StatusText(status), len(err.Error()), err)
}

// forward joins a port of the jail's loopback to the mirror on that port of the host's.
func (p *proxy) forward(listener net.Listener) {
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	for {
		inner, err := listener.Accept()
		if err != nil {
			return
		}
		if relay := p.relayFor("localhost:"+port, "127.0.0.1:"+port); relay != nil {
			relay.serve(inner)
			continue
		}
		p.serving.Go(func() {
			defer inner.Close()
			outer, err := new(net.Dialer).DialContext(p.ctx, "tcp", net.JoinHostPort("localhost", port))
			if err != nil {
				return
			}
			defer outer.Close()
			defer context.AfterFunc(p.ctx, func() { _ = outer.Close() })()
			p.serving.Go(func() {
				_, _ = io.Copy(outer, inner)
				_ = outer.(*net.TCPConn).CloseWrite()
			})
			_, _ = io.Copy(inner, outer)
		})
	}
}

func (p *proxy) dial(ctx context.Context, address string) (net.Conn, error) {
	if relay := p.relayFor(address); relay != nil {
		return relay.dial()
	}
	return p.dialOut(ctx, address)
}

// dialOut applies the rules. It checks the very address that it connects to, so a
// name gains nothing by resolving differently a second time.
func (p *proxy) dialOut(ctx context.Context, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	access := p.rules.access(host, port)
	if access == denied {
		return nil, errRefused
	}
	via, err := p.upstream(&url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, errors.New("the operator's HTTPS_PROXY is not a URL") // err would quote its password
	}
	if via != nil {
		if access == publicOnly {
			if address, err = p.vet(ctx, host, port); err != nil {
				return nil, err
			}
		}
		return dialThrough(via, address)
	}
	dialer := net.Dialer{Timeout: 30 * time.Second}
	if access == publicOnly {
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
			if to, err := netip.ParseAddrPort(resolved); err != nil || !netguard.Public(to.Addr()) {
				return errRefused
			}
			return nil
		}
	}
	return dialer.DialContext(ctx, "tcp", address)
}

// vet returns what to ask the operator's proxy for: the checked address, or
// the name if it is one that the operator listed.
func (p *proxy) vet(ctx context.Context, host, port string) (string, error) {
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
	if err != nil || slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return !netguard.Public(addr) }) {
		return "", errRefused
	}
	if len(p.rules.allowed) == 0 || p.rules.closed {
		host = addrs[0].Unmap().String()
	}
	return net.JoinHostPort(host, port), nil
}

func dialThrough(via *url.URL, address string) (net.Conn, error) {
	dial := goproxy.NewProxyHttpServer().NewConnectDialToProxyWithHandler(via.String(), func(request *http.Request) {
		if via.User != nil {
			request.Header.Set("Proxy-Authorization", basicAuth(via.User))
		}
	})
	if dial == nil {
		return nil, errors.New("the operator's HTTPS_PROXY is not an HTTP proxy")
	}
	return dial("tcp", address)
}
