package sandbox

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"time"
)

// relay answers in the place of a mirror that needs a login, and passes each
// request on with it. It is a listener whose connections the proxy makes.
type relay struct {
	ctx   context.Context
	conns chan net.Conn
}

// startRelays starts one for each address that has a login.
func (p *proxy) startRelays() {
	p.relays = map[string]*relay{}
	for _, l := range p.rules.logins {
		address := l.address()
		if p.relays[address] != nil {
			continue
		}
		r := &relay{ctx: p.ctx, conns: make(chan net.Conn)}
		p.relays[address] = r
		var listener net.Listener = r
		if l.origin.Scheme == "https" {
			listener = tls.NewListener(r, &tls.Config{Certificates: []tls.Certificate{p.rules.trust.certificate}})
		}
		quiet := log.New(io.Discard, "", 0)
		transport := &http.Transport{
			DisableCompression: true, MaxIdleConnsPerHost: 16, TLSClientConfig: &tls.Config{RootCAs: p.rules.trust.roots()},
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return p.dialOut(ctx, address) },
		}
		server := http.Server{ErrorLog: quiet, MaxHeaderBytes: 64 << 10, ReadHeaderTimeout: time.Minute, Handler: &httputil.ReverseProxy{
			Transport: transport, ErrorLog: quiet,
			Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(&l.origin)
				if header := authorization(p.rules.logins, address, r.In); header != "" {
					r.Out.Header.Set("Authorization", header)
				}
			},
			ModifyResponse: func(r *http.Response) error {
				r.Header.Del("Set-Cookie") // a session is as good as the login
				return nil
			},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				http.Error(w, err.Error(), http.StatusBadGateway)
			},
		}}
		p.serving.Go(func() {
			_ = server.Serve(listener)
			_ = server.Close()
			transport.CloseIdleConnections()
		})
	}
}

// relayFor returns the relay of an address, or nil.
func (p *proxy) relayFor(addresses ...string) *relay {
	if i := slices.IndexFunc(addresses, func(address string) bool { return p.relays[strings.ToLower(address)] != nil }); i >= 0 {
		return p.relays[strings.ToLower(addresses[i])]
	}
	return nil
}

// serve has the relay answer on conn.
func (r *relay) serve(conn net.Conn) {
	select {
	case r.conns <- conn:
	case <-r.ctx.Done():
		_ = conn.Close()
	}
}

// dial returns a connection to the relay. Unlike a net.Pipe, it can be half closed, as a tunnel needs.
func (r *relay) dial() (net.Conn, error) {
	ours, file, err := socketPair()
	if err != nil {
		return nil, err
	}
	theirs, err := unixConn(file)
	if err != nil {
		_ = ours.Close()
		return nil, err
	}
	r.serve(theirs)
	return ours, nil
}

func (r *relay) Accept() (net.Conn, error) {
	select {
	case conn := <-r.conns:
		return conn, nil
	case <-r.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (r *relay) Close() error   { return nil }
func (r *relay) Addr() net.Addr { return &net.UnixAddr{Net: "unix"} }
