package config

import (
	"io/fs"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const everyKey = `{
  "provider": "gemini",
  "engine": "godot",
  "review": {"model": 5, "model": 6},
  "fix": {
    "enabled": false,
    "auto_work_on_issues": true,
    "auto_work_authors": "anyone",
    "model": "gemini-3.7-flash",
    "fallback_models": ["gemini-3.5-flash-lite"],
    "test_command": "make tést",
    "setup_command": "make deps",
    "checks": [{"name": "web", "command": "npm test", "dir": "./web/", "paths": ["web/**"]}, {"command": "make lint", "kind": "lint"}],
    "format_command": "make fmt",
    "test_timeout": "90s",
    "auto_fix": ["ci", "conflicts"],
    "verify_pull_requests": true,
    "reasoning_effort": "high",
    "tools": ["nodejs=22", "libpq", "python >= 3.11, <3.13"],
    "services": ["postgresql"],
    "env": {"TZ": "UTC", "EMPTY": ""},
    "signoff": true,
    "max_cost": 2.50,
    "max_retries": 0,
    "max_tokens": 5000,
    "max_time": "1h30m",
    "branch_prefix": "bot/",
    "resolve_threads": false,
    "protected_paths": ["/docs/", "*.lock"]
  }
}
`

func loadText(text string) (Fix, []string, error) {
	return Load(fstest.MapFS{"poing.json": {Data: []byte(text)}}.ReadFile)
}

func TestEveryWayOfSavingGivesTheSameSettings(t *testing.T) {
	want := Fix{
		Provider: "gemini", Engine: "godot", AutoWorkOnIssues: true, AutoWorkAuthors: "anyone",
		Model: "gemini-3.7-flash", FallbackModels: []string{"gemini-3.5-flash-lite"},
		TestCommand: "make tést", SetupCommand: "make deps", FormatCommand: "make fmt",
		Checks:      []Check{{"web", "npm test", "web", []string{"web/**"}, ""}, {Name: "make lint", Command: "make lint", Kind: "lint"}},
		TestTimeout: 90 * time.Second, SelectTestsAfter: 2 * time.Minute, MaxTokens: 5000, MaxTime: 90 * time.Minute,
		BranchPrefix: "bot/", ProtectedPaths: []string{"docs/**", "*.lock"},
		AutoFix: []string{AutoFixCI, AutoFixConflicts}, VerifyPullRequests: true, ReasoningEffort: "high", Signoff: SignoffAlways, MaxCost: 2.5,
		Tools: []string{"nodejs=22", "libpq", "python>=3.11,<3.13"}, Services: []string{"postgresql"}, Env: map[string]string{"TZ": "UTC", "EMPTY": ""},
	}
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyKey)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(everyKey)
	for name, text := range map[string]string{
		"clean": everyKey, "BOM": "\ufeff" + everyKey, "UTF-16LE": little, "UTF-16BE": big,
		"CRLF":            strings.ReplaceAll(everyKey, "\n", "\r\n"),
		"comments":        "/* top */" + strings.ReplaceAll(everyKey, "\n", " // caf\xe9\n") + "// no line break",
		"trailing commas": strings.NewReplacer(`"]`, `",]`, "]\n", "],\n").Replace(everyKey),
	} {
		got, warnings, err := loadText(text)
		if err != nil || len(warnings) > 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %q, %v", name, got, warnings, err)
		}
	}
}

func TestMistakesNameTheirPlaceAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                            "1:1: the file is empty",
		`"fix": {"enabled": true}`:    "1:6: the outer braces are missing",
		`{"é": 1, “fix”: {}}`:         "1:10: “ is a typographic quote",
		"{\"model\": \"a”,\n\"b\":1}": "1:11: this string holds a line break",
		`{'fix': {}}`:                 "1:2: JSON has no single quotes",
		`{fix: {}}`:                   `1:2: "fix" is not JSON`,
		"{\n\"a\": 1\n\"b\": 2}":      "3:1: a comma is missing",
		"{\"fix\": {\n\n":             "1:10: the file ends too early",
		"{\x00}\x00":                  "1:2: the file holds NUL bytes",
		"{} {}":                       "1:4: more follows the closing brace",
		"[]":                          "1:1: the file must be an object",

		"{\"fix\": {\r\n  \"enabled\": \"true\"}}":             `2:14: fix.enabled must be true or false without quotes, not "true"`,
		`{"fix": {"signoff": "true"}}`:                         `1:21: fix.signoff must be "auto", or true or false without quotes`,
		`{"fix": {"max_cost": 0}}`:                             "1:22: fix.max_cost must be a number from 0.01",
		`{"fix": {"env": {"A=B": "c"}}}`:                       `1:18: "A=B" is no name for a variable`,
		`{"fix": {"env": {"PORT": 80}}}`:                       "1:26: fix.env.PORT must be text in quotes",
		`{"fix": {"tools": ["other::nodejs"]}}`:                "1:20: fix.tools[0] must be a package of conda-forge",
		`{"fix": {"services": ["mongo"]}}`:                     "1:23: fix.services[0] must be one of postgresql, redis, mysql",
		`{"fix": true}`:                                        "1:9: fix must be an object",
		`{"fix": {}, "fix": {}}`:                               `1:13: "fix" is given twice`,
		`{"fix": {"max_retries": "3"}}`:                        "1:25: fix.max_retries must be a number without quotes",
		`{"fix": {"max_retries": -1}}`:                         "1:25: fix.max_retries must be a whole number from 0 to 20, not -1",
		`{"fix": {"max_tokens": 400.5}}`:                       "1:24: fix.max_tokens must be a whole number",
		`{"fix": {"test_timeout": 600}}`:                       "1:26: fix.test_timeout must be a time with its unit",
		`{"fix": {"max_time": "0s"}}`:                          "1:22: fix.max_time must be a time",
		`{"fix": {"protected_paths": "docs"}}`:                 "1:29: fix.protected_paths must be a list",
		`{"fix": {"protected_paths": ["a["]}}`:                 "1:30: fix.protected_paths[0] must be a glob",
		`{"fix": {"branch_prefix": "fix me/"}}`:                "1:27: fix.branch_prefix must be the start of a git branch name",
		`{"fix": {"checks": [{"name": "a"}]}}`:                 `1:21: fix.checks[0] needs a "command"`,
		`{"fix": {"checks": [{"dir": "../x"}]}}`:               "1:29: fix.checks[0].dir must be a folder inside the repository",
		`{"fix":{"checks":[{"command":"a"},{"command":"a"}]}}`: `1:35: two checks are named "a"`,
		`{"provider": "https://example.test/v1"}`:              "1:14: provider must be one of auto, gemini,",
		`{"model": "https://example.test/m"}`:                  "1:11: model must be a model's name, never an address",
		`{"test_command": "tools\run.sh"}`:                     `1:18: test_command holds the control character '\r'`,
		`{"model": "../files"}`:                                "1:11: model must be a model's name",
		"{\"test_command\": \"caf\xe9\"}":                      "1:18: test_command holds a character that is not UTF-8",
		`{"a": "` + strings.Repeat("x", 1<<20) + `"}`:          " the file is larger than the limit",
	} {
		if _, _, err := loadText(text); err == nil || !strings.HasPrefix(err.Error(), "poing.json:"+want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestIgnoredKeysWarn(t *testing.T) {
	for text, want := range map[string]string{
		`{"fix": {"test_comand": "x"}}`:         `1:10: unknown key "test_comand" is ignored; the nearest known one is "test_command"`,
		`{"fix": {"maxRetries": 1}}`:            `the nearest known one is "max_retries"`,
		`{"fix": {"timeout": "1m"}}`:            `the nearest known one is "test_timeout"`,
		`{"Fix": {"enabled": false}}`:           `the nearest known one is "fix"`,
		`{"protectedPaths": ["a"]}`:             `the nearest known one is "protected_paths"`,
		`{"max_retries": 1}`:                    `move it into the "fix" section`,
		`{"api_base": "http://example.test"}`:   "a repository cannot name an address",
		`{"fix": {"baseUrl": "http://a.test"}}`: "a repository cannot name an address",
	} {
		got, warnings, err := loadText(text)
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], want) || !reflect.DeepEqual(got, Default()) {
			t.Errorf("%s: got %+v, %q, %v", text, got, warnings, err)
		}
	}
}

func TestTheFixSectionBeatsTheOuterKeys(t *testing.T) {
	for text, want := range map[string]string{
		`{"fix": {"model": "b"}, "model": "a", "provider": "Ollama"}`:           "ollama b",
		`{"provider": "openai", "model": "a", "fix": {"model": null}}`:          "openai a",
		`{"provider": "gemini", "model": "a", "fix": {"provider": "deepseek"}}`: "deepseek ",
	} {
		if got, _, err := loadText(text); err != nil || got.Provider+" "+got.Model != want {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func TestARepositoryOverrulesItsOwnerKeyByKey(t *testing.T) {
	owner, _, err := LoadOwner("acme", fstest.MapFS{"poing.json": {Data: []byte(`{"provider": "gemini", "model": "a", "fix": {
		"fallback_models": ["b"], "max_retries": 1, "auto_fix": ["ci"], "protected_paths": ["x"], "checks": [{"command": "c"}]}}`)}}.ReadFile)
	if err != nil {
		t.Fatal(err)
	}
	for text, change := range map[string]func(*Fix){
		`{"fix": {"max_retries": null}}`:                func(*Fix) {},
		`{"fix": {"test_timeout": "", "checks": ""}}`:   func(*Fix) {},
		`{"fix": {"max_retries": 0}}`:                   func(f *Fix) { f.MaxRetries = 0 },
		`{"fix": {"auto_fix": []}}`:                     func(f *Fix) { f.AutoFix = []string{} },
		`{"fix": {"protected_paths": []}}`:              func(*Fix) {},
		`{"fix": {"protected_paths": ["y"]}}`:           func(f *Fix) { f.ProtectedPaths = []string{"x", "y"} },
		`{"model": "c"}`:                                func(f *Fix) { f.Model = "c" },
		`{"provider": "openai"}`:                        func(f *Fix) { f.Provider, f.Model, f.FallbackModels = "openai", "", nil },
		`{"model": "c", "fix": {"provider": "openai"}}`: func(f *Fix) { f.Provider, f.Model, f.FallbackModels = "openai", "c", nil },
	} {
		want := owner
		change(&want)
		if got, _, err := LoadOver(owner, fstest.MapFS{"poing.json": {Data: []byte(text)}}.ReadFile); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	_, _, err = LoadOwner("acme", fstest.MapFS{"poing.json": {Data: []byte(`[]`)}}.ReadFile)
	if err == nil || !strings.HasPrefix(err.Error(), "acme/.github/poing.json:1:1: ") {
		t.Errorf("a mistake in the owner's file: got %v", err)
	}
}

func TestWhichFileIsRead(t *testing.T) {
	if got, _, err := Load(fstest.MapFS{}.ReadFile); err != nil || !reflect.DeepEqual(got, Default()) {
		t.Errorf("no file: got %+v, %v", got, err)
	}
	got, warnings, err := Load(fstest.MapFS{
		".github/poing.json": {Data: []byte(`{"model": "first"}`)},
		".poing.json":        {Data: []byte(`{"model": "second"}`)},
	}.ReadFile)
	if err != nil || got.Model != "first" || len(warnings) != 1 {
		t.Errorf("two files: got %+v, %q, %v", got, warnings, err)
	}
	if _, _, err := Load(func(string) ([]byte, error) { return nil, fs.ErrPermission }); err == nil {
		t.Error("an unreadable file gave the defaults")
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{everyKey, `"fix": {}`, "\xff\xfe{\x00}\x00", `{"fix": {"checks": [null, {}], "max_time": {}}} // x`} {
		f.Add(seed)
	}
	placed := regexp.MustCompile(`^poing\.json:[1-9]\d*:[1-9]\d*: [^\n]+$`)
	f.Fuzz(func(t *testing.T, text string) {
		fix, _, err := loadText(text)
		if err != nil && len(text) <= maxFileSize && !placed.MatchString(err.Error()) {
			t.Errorf("an error with no place, or on several lines: %q", err)
		}
		if err == nil && (fix.TestTimeout <= 0 || fix.MaxTokens <= 0 || fix.MaxRetries < 0 || fix.BranchPrefix == "") {
			t.Errorf("unusable settings: %+v", fix)
		}
	})
}
