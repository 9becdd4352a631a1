package deps

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// mirror is a package registry of every kind, for the real package managers to install from.
type mirror struct {
	url   string
	hits  atomic.Int32
	files sync.Map
}

func newMirror(t *testing.T) *mirror {
	m := &mirror{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.hits.Add(1)
		if content, ok := m.files.Load(r.URL.Path); ok {
			_, _ = w.Write([]byte(content.(string)))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *mirror) put(path, content string) { m.files.Store(path, content) }

func zipped(prefix, archive string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, file := range txtar.Parse([]byte(archive)).Files {
		entry, _ := w.Create(prefix + file.Name)
		_, _ = entry.Write(file.Data)
	}
	_ = w.Close()
	return out.String()
}

func tarred(prefix, archive string) string {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	w := tar.NewWriter(compressed)
	for _, file := range txtar.Parse([]byte(archive)).Files {
		_ = w.WriteHeader(&tar.Header{Name: prefix + file.Name, Mode: 0o644, Size: int64(len(file.Data))})
		_, _ = w.Write(file.Data)
	}
	_ = w.Close()
	_ = compressed.Close()
	return out.String()
}

// goModule publishes example.com/name and returns its lines of go.sum.
func (m *mirror) goModule(name string) string {
	module, base := "example.com/"+name, "/example.com/"+name+"/@v/"
	mod, source := "module "+module+"\n", fmt.Sprintf("package %s\n\nconst Name = %[1]q\n", name)
	m.put(base+"list", "v1.0.0\n")
	m.put(base+"v1.0.0.info", `{"Version":"v1.0.0"}`)
	m.put(base+"v1.0.0.mod", mod)
	m.put(base+"v1.0.0.zip", zipped(module+"@v1.0.0/", "-- a.go --\n"+source+"-- go.mod --\n"+mod))
	return fmt.Sprintf("%s v1.0.0 %s\n%[1]s v1.0.0/go.mod %[3]s\n", module,
		goHash(module+"@v1.0.0/a.go", source, module+"@v1.0.0/go.mod", mod), goHash("go.mod", mod))
}

func goHash(namesAndContents ...string) string {
	hash := sha256.New()
	for pair := range slices.Chunk(namesAndContents, 2) {
		fmt.Fprintf(hash, "%x  %s\n", sha256.Sum256([]byte(pair[1])), pair[0])
	}
	return "h1:" + base64.StdEncoding.EncodeToString(hash.Sum(nil))
}

// wheels publishes packages. What one requires may follow its name, after a space.
func (m *mirror) wheels(names ...string) {
	for _, name := range names {
		name, requires, _ := strings.Cut(name, " ")
		if requires != "" {
			requires = "Requires-Dist: " + requires + "\n"
		}
		file := name + "-1.0-py3-none-any.whl"
		m.put("/simple/"+name+"/", fmt.Sprintf(`<!DOCTYPE html><html><a href="/%s">%[1]s</a></html>`, file))
		m.put("/"+file, zipped("", strings.ReplaceAll(`-- NAME.py --
name = "NAME"
-- NAME-1.0.dist-info/METADATA --
Metadata-Version: 2.1
Name: NAME
Version: 1.0
`+requires+`-- NAME-1.0.dist-info/WHEEL --
Wheel-Version: 1.0
Root-Is-Purelib: true
Tag: py3-none-any
-- NAME-1.0.dist-info/RECORD --
`, "NAME", name)))
	}
}

// nodePackages each leave a file named "ran" if their install script runs, which says whether it had a network.
func (m *mirror) nodePackages(names ...string) {
	for _, name := range names {
		m.nodePackage(name, "echo ${HTTPS_PROXY:+online} >ran")
	}
}

func (m *mirror) nodePackage(name, script string) {
	manifest := fmt.Sprintf(`"name":%q,"version":"1.0.0","scripts":{"postinstall":%q}`, name, script)
	file, archive := fmt.Sprintf("/%s/-/%[1]s-1.0.0.tgz", name), tarred("package/", fmt.Sprintf("-- package.json --\n{%s}\n-- index.js --\nmodule.exports = %q\n", manifest, name))
	m.put(file, archive)
	m.put("/"+name, fmt.Sprintf(`{"name":%q,"dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{%s,"hasInstallScript":true,"dist":{"tarball":%q,"shasum":"%x"}}}}`,
		name, manifest, m.url+file, sha1.Sum([]byte(archive))))
}

func (m *mirror) crates(names ...string) {
	m.put("/config.json", fmt.Sprintf(`{"dl":%q}`, m.url+"/dl"))
	for _, name := range names {
		archive := tarred(name+"-1.0.0/", fmt.Sprintf("-- Cargo.toml --\n[package]\nname = %q\nversion = \"1.0.0\"\n-- src/lib.rs --\npub const NAME: &str = %[1]q;\n", name))
		m.put("/dl/"+name+"/1.0.0/download", archive)
		m.put("/"+name[:2]+"/"+name[2:4]+"/"+name, fmt.Sprintf(`{"name":%q,"vers":"1.0.0","deps":[],"cksum":"%x","features":{},"yanked":false}`, name, sha256.Sum256([]byte(archive))))
	}
}

// nuget publishes a package of one source file, which its users compile.
func (m *mirror) nuget(name string) {
	m.put("/index.json", fmt.Sprintf(`{"version":"3.0.0","resources":[{"@id":%q,"@type":"PackageBaseAddress/3.0.0"}]}`, m.url+"/flat/"))
	m.put("/flat/"+name+"/index.json", `{"versions":["1.0.0"]}`)
	m.put(fmt.Sprintf("/flat/%s/1.0.0/%[1]s.1.0.0.nupkg", name), zipped("", fmt.Sprintf(`-- %s.nuspec --
<package><metadata><id>%[1]s</id><version>1.0.0</version><authors>x</authors><description>x</description></metadata></package>
-- contentFiles/cs/any/Dep.cs --
static class Dep { public const string Name = %[1]q; }
`, name)))
}
