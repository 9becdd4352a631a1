package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"software.sslmate.com/src/go-pkcs12"
)

// innerTrust holds the certificates that an install with logins trusts.
const innerTrust = "/poing/trust"

// bundleVariables each name the certificates that some tools trust.
var bundleVariables = []string{
	"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",
	"npm_config_cafile", "NPM_CONFIG_CAFILE", "MAMBA_SSL_VERIFY", "BUNDLE_SSL_CA_CERT", "COMPOSER_CAFILE",
}

var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}

// trust lets the proxy stand in for mirrors that speak TLS, so that it can add
// their logins. Its authority is made for one install, and signs nothing else.
type trust struct {
	certificate tls.Certificate // for all of the mirrors
	authority   *x509.Certificate
	operators   []*x509.Certificate // what the operator's tools trust
}

func newTrust(logins []login, environ variables) (*trust, error) {
	t := &trust{}
	files := slices.Clone(systemBundles)
	for _, name := range bundleVariables {
		files = append(files, environ.get(name))
	}
	for _, dir := range filepath.SplitList(environ.get("SSL_CERT_DIR")) {
		files = append(files, filepath.Join(dir, "*"))
	}
	for _, file := range outermost(glob("/", files)) {
		rest, _ := os.ReadFile(file)
		for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
			if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && !slices.ContainsFunc(t.operators, certificate.Equal) {
				t.operators = append(t.operators, certificate)
			}
		}
	}

	from, until := time.Now().Add(-time.Hour), time.Now().Add(48*time.Hour)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Poing's proxy"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "mirror"}, NotBefore: from, NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, l := range logins {
		if ip := net.ParseIP(l.origin.Hostname()); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, l.origin.Hostname())
		}
	}
	signer, signerErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(signerErr, keyErr); err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, authority, authority, signer.Public(), signer)
	if err != nil {
		return nil, err
	}
	if t.authority, err = x509.ParseCertificate(der); err != nil {
		return nil, err
	}
	der, err = x509.CreateCertificate(rand.Reader, leaf, t.authority, key.Public(), signer)
	t.certificate = tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	return t, err
}

// roots are what the mirrors' own certificates are checked against.
func (t *trust) roots() *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range t.operators {
		pool.AddCert(certificate)
	}
	return pool
}

// files returns the content of innerTrust, by name.
func (t *trust) files() (map[string]string, error) {
	all := append(slices.Clone(t.operators), t.authority)
	var bundle []byte
	for _, certificate := range all {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	entries := make([]pkcs12.TrustStoreEntry, len(all))
	for i, certificate := range all { // Java keeps one of each name
		entries[i] = pkcs12.TrustStoreEntry{Cert: certificate, FriendlyName: strconv.Itoa(i)}
	}
	store, err := pkcs12.Passwordless.EncodeTrustStoreEntries(entries, "")
	return map[string]string{"bundle.pem": string(bundle), "java.p12": string(store)}, err
}

// trusting points the tools of a command at innerTrust.
func trusting(environ variables) []string {
	java := environ.get("JAVA_TOOL_OPTIONS") + " -Djavax.net.ssl.trustStore=" + innerTrust + "/java.p12 -Djavax.net.ssl.trustStoreType=PKCS12"
	for _, name := range bundleVariables {
		environ = append(environ, name+"="+innerTrust+"/bundle.pem")
	}
	return append(environ, "JAVA_TOOL_OPTIONS="+java)
}
