package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/internal/testenv"
	"poing/providers/modeltest"
)

// newProject is a pull request, with no thread yet, on the files of an archive.
func newProject(t *testing.T, options Options, archive string) *review {
	t.Helper()
	w := Start(t, options)
	r := &review{World: w, repo: w.GitHub.CreateRepo("acme/project", githubtest.Files(archive)...)}
	r.pull = r.propose(maintainer, "work", githubtest.File{Path: "README.md", Content: "A project.\n"})
	r.before = r.pull.Head()
	return r
}

// registry serves files by their path, and returns its address and the options that let installs reach it.
func registry(t *testing.T, files map[string][]byte, variable string) (string, Options) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := files[r.URL.Path]; ok {
			_, _ = w.Write(content)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, Options{
		Flags: []string{"--allow-host", "none.invalid", "--mirror", strings.TrimPrefix(server.URL, "http://")},
		Env:   []string{variable + "=" + server.URL},
	}
}

func TestACFileThatMakeNeverCompilesMustStillParse(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "cc", "make")
	r := newProject(t, Options{Model: modeltest.Replies(edits(replace("utils.c", "return 1;", "return (2;")), `{"summary": "Done."}`)}, `
-- Makefile --
test:
	cc -o test test.c && ./test
-- test.c --
int main(void) { return 0; }
-- utils.c --
int two(void) { return 1; }
`)
	expectWords(t, r.Ask(r.repo.OpenIssue(maintainer, "two() returns 1", "See utils.c."), "/work"), "Not fixed", "utils.c")
	if n := len(r.repo.Pulls()); n != 1 {
		t.Errorf("%d pull requests", n)
	}
}

func TestCodeWhoseOnlyTestCannotPassHereIsNotVouchedFor(t *testing.T) {
	r := newTill(t, Options{Model: modeltest.Replies(edits(replace("till.py", "amount - amount", "amount + amount")))}, githubtest.File{
		Path: "test_discount.py",
		Content: "import os\nimport unittest\n\nimport till\n\n\nclass Discount(unittest.TestCase):\n    def test_discount(self):\n" +
			"        price = till.discount(200, 10)\n        os.environ[\"DATABASE_URL\"]\n        self.assertEqual(price, 180)\n",
	})
	r.pull.StartThread(maintainer, at("till.py", 10), "Tidy this.")
	expectNoWords(t, r.fix(), "**Fixed.**")
	if r.pull.Threads()[0].Resolved || len(r.repo.Checks()) > 0 && r.repo.Checks()[0].Conclusion == "success" {
		t.Errorf("the thread is %+v, and the check runs %+v", r.pull.Threads()[0], r.repo.Checks())
	}
}

func TestASuggestionThatWasAppliedByHandIsNotAddedAgain(t *testing.T) {
	r := newTill(t, Options{})
	const first, added = "def tax(amount):\n", "    assert amount >= 0\n"
	r.before = r.repo.Commit("work", maintainer, githubtest.File{Path: "till.py", Content: strings.Replace(r.repo.ReadFile("work", "till.py"), first, first+added, 1)})
	r.pull.StartThread(maintainer, at("till.py", 5), "```suggestion\n"+first+added+"```")
	r.fix()
	r.expectUntouched()
	r.expectThreads("open already read as suggested")
}

func TestWhatPostinstallGeneratesFollowsTheEdit(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "npm")
	_, options := registry(t, nil, "npm_config_registry")
	rename := replace("schema", "name", "title")
	options.Model = modeltest.Replies(edits(rename), edits(replace("show.sh", "$name", "$title")))
	r := newProject(t, options, `
-- .github/poing.json --
{"test_command": "sh test.sh"}
-- .gitignore --
generated
-- package.json --
{"scripts": {"postinstall": "mkdir -p generated && echo $(cat schema)=Ann >generated/fields.sh"}}
-- schema --
name
-- show.sh --
. ./generated/fields.sh
echo "$name"
-- test.sh --
test "$(sh show.sh)" = Ann
`)
	r.pull.StartThread(maintainer, at("schema", 1), "Call it title.")
	r.fix()
	r.expectChanged("schema show.sh") // the first reply alone passes on the old output
}

// newUpdate is Dependabot's pull request for a package that renames its export, under the manifest's ranges before and after.
func newUpdate(t *testing.T, model modeltest.Answer, before, after string) *review {
	t.Helper()
	t.Parallel()
	testenv.Need(t, "npm")
	files := map[string][]byte{}
	address, options := registry(t, files, "npm_config_registry")
	var versions []string
	pin := func(wanted, version, export string) []githubtest.File {
		var archive bytes.Buffer
		compressed := gzip.NewWriter(&archive)
		w := tar.NewWriter(compressed)
		for name, content := range map[string]string{"package.json": fmt.Sprintf(`{"name": "words", "version": %q}`, version), "index.js": "exports." + export + ` = "Hello"`} {
			_ = w.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(content))})
			_, _ = w.Write([]byte(content))
		}
		_, _ = w.Close(), compressed.Close()
		path, sum := "/words/-/words-"+version+".tgz", sha512.Sum512(archive.Bytes())
		files[path] = archive.Bytes()
		versions = append(versions, fmt.Sprintf(`%q: {"name": "words", "version": %[1]q, "dist": {"tarball": %q}}`, version, address+path))
		manifest := fmt.Sprintf(`{"dependencies": {"words": %q}}`, wanted)
		return []githubtest.File{{Path: "package.json", Content: manifest}, {Path: "package-lock.json", Content: fmt.Sprintf(
			`{"lockfileVersion": 3, "packages": {"": %s, "node_modules/words": {"version": %q, "resolved": %q, "integrity": "sha512-%s"}}}`,
			manifest, version, address+path, base64.StdEncoding.EncodeToString(sum[:]))}}
	}
	old, raised := pin(before, "1.0.0", "hello"), pin(after, "2.0.0", "greeting")
	files["/words"] = []byte(`{"name": "words", "dist-tags": {"latest": "2.0.0"}, "versions": {` + strings.Join(versions, ", ") + "}}")
	options.Model = model
	w := Start(t, options)
	r := &review{World: w, repo: w.GitHub.CreateRepo("acme/project", append(old, githubtest.Files(`
-- .github/poing.json --
{"test_command": "node test.js"}
-- greet.js --
module.exports = require("words").hello;
-- test.js --
require("assert").equal(require("./greet"), "Hello");
`)...)...)}
	r.pull = r.propose("dependabot[bot]", "dependabot/words-2", raised...)
	r.before = r.pull.Head()
	return r
}

var useNewExport = edits(replace("greet.js", ".hello", ".greeting"))

func TestARaisedLockFileIsTestedAgainstTheBasesOwn(t *testing.T) {
	r := newUpdate(t, modeltest.Replies(useNewExport), "1.0.0", "2.0.0")
	expectWords(t, r.fix(), "**Fixed.**", "This update broke")
	r.expectChanged("greet.js")
}

func TestAnUpdateOfTheLockFileAloneIsNotUndoneThroughTheManifest(t *testing.T) {
	r := newUpdate(t, modeltest.Replies(edits(replace("package.json", ">=1", "1.0.0")), useNewExport), ">=1", ">=1")
	r.fix()
	r.expectChanged("greet.js")
}

func TestAVendoredModuleFollowsItsRequirement(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "go")
	const module, source = "module example.com/words\n", "package words\n\nconst Hello = \"Hello\"\n"
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, content := range map[string]string{"go.mod": module, "words.go": source} {
		file, _ := w.Create("example.com/words@v1.1.0/" + name)
		_, _ = file.Write([]byte(content))
	}
	_ = w.Close()
	const raised = "/example.com/words/@v/v1.1.0"
	_, options := registry(t, map[string][]byte{
		raised + ".info": []byte(`{"Version": "v1.1.0"}`), raised + ".mod": []byte(module), raised + ".zip": archive.Bytes(),
	}, "GOPROXY")
	options.Env, options.Model = append(options.Env, "GOSUMDB=off"), modeltest.Replies(edits(replace("go.mod", "v1.0.0", "v1.1.0")))
	// With no test file, nothing of the standard library has to be compiled.
	r := newProject(t, options, `
-- .github/poing.json --
{"test_command": "go build -mod=vendor ./..."}
-- go.mod --
module app

go 1.21

require example.com/words v1.0.0
-- app.go --
package app

import "example.com/words"

const Greeting = words.Hello
-- vendor/modules.txt --
# example.com/words v1.0.0
## explicit
example.com/words
-- vendor/example.com/words/words.go --
`+strings.Replace(source, `"Hello"`, `"Helo"`, 1))
	r.pull.StartThread(maintainer, at("go.mod", 5), "Raise this to v1.1.0.")
	r.fix()
	r.expectChanged("go.mod go.sum vendor/example.com/words/words.go vendor/modules.txt")
}
