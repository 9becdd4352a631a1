package redact

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"poing/internal/testenv"
	"poing/internal/tree"
)

type files map[string]string

func (f files) Files() ([]string, error) { return slices.Sorted(maps.Keys(f)), nil }

func (f files) ReadFile(path string) ([]byte, error) { return []byte(f[path]), nil }

func TestFilesAreWithheldByWhatTheyAre(t *testing.T) {
	key := "-----BEGIN PRIVATE KEY-----\n" + random(64) + "\n-----END PRIVATE KEY-----\n"
	withheld := files{
		"deploy/cluster":    "apiVersion: v1\nkind: Config\nclusters: []\nusers:\n- user:\n    token: abc\n",
		"vars.sh":           "# mine\nexport DB_PASSWORD='tr0ub4dor-x'\nexport HOST=db\n",
		"windows.cfg":       "\xff\xfe" + strings.Join(strings.Split("DB_PASSWORD=tr0ub4dor-x\r\n", ""), "\x00") + "\x00",
		"server.pem":        key,
		"robot.json":        fmt.Sprintf(`{"type": "service_account", "private_key": %q}`, key),
		"logins":            "machine host.test\n  login me\n  password pw\n",
		".npmrc":            "//registry.test/:_authToken=abc\n",
		"k8s/db.yaml":       "kind: Secret\ndata:\n  pw: YWJj\n",
		"k8s/sorted.yaml":   "apiVersion: v1\r\ndata:\r\n  pw: /2Jj\r\nkind: Secret\r\n",
		"k8s/block.yaml":    "kind: Service\n---\nkind: Secret # live\nstringData:\n  config.yaml: |\n    pw: abc\n",
		"k8s/list.yaml":     "items:\n- data:\n    pw: YWJj\n  kind: Secret\nkind: List\n",
		"k8s/db.json":       "{\n  \"data\": {\n    \"pw\": \"YWJj\"\n  },\n  \"kind\": \"Secret\"\n}\n",
		"k8s/mixed.yaml":    "kind: Secret\ndata:\n{{- if .Values.a }}\n  a: {{ .Values.a }}\n{{- end }}\n  pw: YWJj\n",
		"fixtures/live.env": "API_KEY=abc\n", "testdata/old.env": "# db_password=x\n", "fixtures/db.env": "DB=postgres://me:tr0ub4dor@db/x\n", "tests/.env": "A=1\n",
		"notes.txt": "untracked",
		"dump.json": "{}",
		"app.py~":   "",
	}
	shown := files{
		"web/.npmrc":         "engine-strict=true\n//registry.test/:_authToken=${NPM_TOKEN}\n",
		"ca.pem":             "-----BEGIN CERTIFICATE-----\n" + random(64) + "\n",
		"versions":           "GO_VERSION=1.26\nCACHE_KEY=v2\n",
		".env.example":       "DB_PASSWORD=changeme\n",
		"chart.yaml":         "kind: Secret\ndata:\n  pw: {{ .Values.pw }}\n",
		"k8s/blank.yaml":     "stringData:\n  a: \"\" # yours\n  b: <base64>\n  c: $PW\n  d: |\n    pw=${PW}\nkind: Secret\ntype: Opaque\n",
		"k8s/two.yaml":       "kind: Secret\n---\nkind: ConfigMap\ndata:\n  a: b\n",
		"k8s/items.yaml":     "items:\n- kind: Secret\n- data:\n    a: b\n  kind: ConfigMap\n",
		"k8s/refers.yaml":    "data:\n  a: b\nkind: ConfigMap\nref:\n  kind: Secret\n",
		"keys.py":            "KEY='''\n" + key + "'''",
		"fixtures/plain.env": "# Comments.\nOPTION_A=1\n",
		"new.py":             "", "go.mod": "", "named.csv": "", "tracked.txt": "",
	}
	all := maps.Clone(shown)
	maps.Copy(all, withheld)
	g := New().ForTree(all, Folder{
		Untracked: []string{"notes.txt", "dump.json", "app.py~", "vars.sh", "new.py", "go.mod", "named.csv", "logins"}, Named: []string{"named.csv", "logins"},
	})
	for file := range all {
		if _, want := withheld[file]; g.Withheld(file) != want {
			t.Errorf("Withheld(%q) is not %v", file, want)
		}
	}
	if got, want := slices.Sorted(slices.Values(tree.Paths(g.Masks()))), slices.Sorted(maps.Keys(withheld)); !slices.Equal(got, want) {
		t.Errorf("masked %q, want %q", got, want)
	}
}

func TestAKeyInSourceIsKnownWithoutItsHeader(t *testing.T) {
	first, second := random(64), random(64)
	g := New().ForTree(files{"settings.py": "KEY = '''-----BEGIN PRIVATE KEY-----\n" + first + "\n" + second + "\n-----END PRIVATE KEY-----'''\n"}, Folder{})
	if got := g.String("3: " + second); got != "3: "+Marker {
		t.Errorf("got %q", got)
	}
}

func TestOnlyTrackedKeysOfTheTestsStayInView(t *testing.T) {
	root, key := t.TempDir(), "-----BEGIN PRIVATE KEY-----\n"+random(64)+"\n-----END PRIVATE KEY-----\n"
	if err := os.Mkdir(filepath.Join(root, "tests"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(root, "tests", "ignored.key"), []byte(key), 0o600); err != nil {
		t.Fatal(err)
	}
	g := New().ForTree(files{"tests/tracked.key": key}, Folder{Root: root})
	if got := tree.Paths(g.Masks()); !slices.Equal(got, []string{"tests/ignored.key"}) {
		t.Errorf("masked %q", got)
	}
}

func TestValuesOfIgnoredFilesAreHiddenAnywhere(t *testing.T) {
	root := t.TempDir()
	for name, content := range (files{
		".env": "\ufeffPIN_PASSWORD=hunter2\r\nexport LOGIN=\"correct horse battery\"\r\nSTRIPE=" + random(30) + " # live\r\n" +
			"DATABASE_URL=postgres://shop:pw9-of-db@db.internal/shop\r\nAPP=corner-shop\r\nMODE=production\r\nPORT=8080\r\nPG_PASSWORD=postgres\r\n",
		"private/cloud/credentials.json": `{"id":"tenant-of-mine","n":1,"client_secret":"sh0rt-one"}`,
		"local_settings.py":              `SMTP_PASSWORD = "m41l-me-now"`,
	}) {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	g := New("known-before").ForTree(files{"app.py": `name = "corner-shop"`}, Folder{Root: root})
	for _, secret := range []string{"hunter2", "correct horse battery", random(30), "pw9-of-db", "tenant-of-mine", "sh0rt-one", "m41l-me-now", "known-before"} {
		if got := g.String("assert '" + secret + "' == 1"); got != "assert '"+Marker+"' == 1" {
			t.Errorf("got %q", got)
		}
	}
	if got := g.String("'" + random(30)[:12] + "..." + random(30)[19:] + "'"); got != "'"+Marker+"..."+Marker+"'" {
		t.Errorf("a shortened value became %q", got)
	}
	if text := "corner-shop in production on 8080 with postgres, hunter22"; g.String(text) != text {
		t.Errorf("got %q", g.String(text))
	}
	if env := string(g.Masks()[0].After.Content); !strings.Contains(env, `PORT="8080"`) || strings.Contains(env, "hunter2") || strings.Contains(env, "pw9") {
		t.Errorf("the masked .env is\n%s", env)
	}
}

func TestLargeAndDeepCredentialFilesAreMasked(t *testing.T) {
	root := t.TempDir()
	module := filepath.Join(root, "sub")
	testenv.Write(t, module, "-- services/api/main.py --\n")
	testenv.Commit(t, module)
	testenv.Write(t, root, "-- sub/services/api/.env --\nPASSWORD=hunter2\n-- terraform.tfstate --\n"+strings.Repeat("{}\n", maxScanned/16))
	if got := tree.Paths(New().ForTree(files{}, Folder{Root: root}).Masks()); !slices.Equal(got, []string{"sub/services/api/.env", "terraform.tfstate"}) {
		t.Errorf("masked %q", got)
	}
}

func TestValuesThatSourceAssigns(t *testing.T) {
	for _, c := range []struct {
		file, form, value string
		hidden            bool
	}{
		{"a.py", `AWS_SECRET_ACCESS_KEY = "%s"`, "q7Lm/" + random(35), true},
		{"a.py", `SECRET_KEY: str = '%s'`, "django-insecure-0)w#k2v!x9@b&4z", true},
		{"a.py", `key = os.environ.get("API_KEY", "%s")`, random(20), true},
		{"a.py", "DB_PASSWORD = (\n    \"%s\"\n)", "correct-horse-battery", true},
		{"a.go", "var dbPassword string = `%s`", "Summer2031!", true},
		{"a.js", `const s = process.env.JWT_SECRET || '%s'`, "sup3r-secret-pa55", true},
		{"a.rs", `const STRIPE_KEY: &str = "%s";`, random(24), true},
		{"a.c", `#define WIFI_PASSWORD "%s"`, "h0me-network", true},
		{"a.yml", "db:\n  password: %s\n", "Summer2031!", true},
		{"a.xml", "<password>%s</password>", "Summer2031!", true},
		{"a_test.go", `apiKey := "%s"`, random(32), true},
		{"a_test.go", `password := "%s"`, "Summer2031!", false},
		{"a.py", `password = "%s"`, "password", false},
		{"a.py", `password = "%s"`, "password123", false},
		{"a.py", `API_KEY = "%s"`, "your-api-key-123", false},
		{"a.py", `TOKEN_URL = "%s"`, "https://id.test/oauth2/token", false},
		{"a.py", `RESET_PASSWORD = "%s"`, "reset-password-form", false},
		{"a.py", `password = %s`, "read_sha256_digest", false},
		{"a.js", `{token: "%s"}`, "keyword.operator.es6", false},
		{"a.js", `{cacheKey: "%s"}`, "users-v2-list", false},
		{"a.json", `{"password": "%s"}`, "Wachtwoord", false},
		{"a.yml", "token: %s", "${{secrets.TOKEN2}}", false},
	} {
		g := New().ForTree(files{c.file: fmt.Sprintf(c.form, c.value)}, Folder{})
		if got := g.String("got " + c.value + "."); (got == "got "+Marker+".") != c.hidden {
			t.Errorf("%s in %s: %q", c.form, c.file, got)
		}
	}
}

func BenchmarkForTree(b *testing.B) {
	source, err := os.ReadFile("guard.go")
	if err != nil {
		b.Fatal(err)
	}
	large := files{}
	for i := range 15_000 {
		large[fmt.Sprintf("p%d/f%d.go", i/20, i)] = string(source)
	}
	for b.Loop() {
		New().ForTree(large, Folder{}).String("some text")
	}
}
