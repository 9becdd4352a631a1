package sandbox

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestInstallUsesALoginThatItNeverSees(t *testing.T) {
	for name, start := range map[string]func(http.Handler) *httptest.Server{"http": httptest.NewServer, "https": httptest.NewTLSServer} {
		t.Run(name, func(t *testing.T) {
			mirror := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				who := "nobody"
				if user, password, _ := r.BasicAuth(); password == secret {
					who = user
				} else if r.Header.Get("Authorization") == "Bearer "+secret {
					who = "bearer"
				}
				http.SetCookie(w, &http.Cookie{Name: "session", Value: secret})
				fmt.Fprint(w, who)
			}))
			defer mirror.Close()
			environ := []string{"PATH=/usr/bin:/bin"}
			if mirror.TLS != nil {
				file := t.TempDir() + "/mirror.crt"
				if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: mirror.Certificate().Raw}), 0o644); err != nil {
					t.Fatal(err)
				}
				environ = append(environ, "SSL_CERT_FILE="+file)
			}
			with := func(user, path string) string {
				return strings.Replace(mirror.URL, "://", "://"+user+":"+secret+"@", 1) + path
			}
			box := attach(t, newSandbox(t, Options{Environ: environ, Mirrors: []string{with("ci", "/pypi/simple/")}}), Tree{}, "")
			installed(t, box, Install{Mirrors: []string{with("", "/npm")}, Run: func(_ context.Context, s Session) error {
				cmd := python(t, `
import sys, urllib.request as u
for proxies in None, {}:
    for path, data in [("/pypi/simple/six/", None), ("/pypi/packages/six.whl", None), ("/npm/@a%2fb", None), ("/npm/a", b"publish"), ("/admin", None), ("/npm/../admin", None), ("/npmx", None)]:
        reply = u.build_opener(u.ProxyHandler(proxies)).open(sys.argv[1] + path, data)
        print(reply.read().decode() + reply.headers.get("Set-Cookie", ""), end=" ")`)
				cmd.Args = append(cmd.Args, mirror.URL)
				const want = "ci ci bearer nobody nobody nobody nobody"
				if _, got := run(t, s, cmd); got != want+" "+want { // through the proxy, and past it
					t.Errorf("got %s", got)
				}
				if got := sh(t, s, "env; cat /proc/*/cmdline /poing/trust/*.pem; true"); strings.Contains(got, secret) {
					t.Error("the login is in sight")
				}
				return nil
			}})
		})
	}
	if _, err := parseRules(nil, []string{"https://me:" + secret + "@*"}); err == nil || strings.Contains(err.Error(), secret) {
		t.Errorf("a bad mirror gave %v", err)
	}
}
