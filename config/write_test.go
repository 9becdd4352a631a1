package config

import (
	"reflect"
	"strings"
	"testing"
)

func TestARecipeJoinsTheSettingsThatAreThere(t *testing.T) {
	r := Recipe{Tools: []string{"nodejs=22"}, Checks: []Check{{Name: "a", Command: `make && test "<é>"`}}}
	for _, text := range []string{
		r.String(), "{} // why", "\ufeff{\r\n  \"provider\": \"none\" // why\r\n}\r\n", `{"fix": null}`,
		"{\"fix\": {\n  \"tools\": [\"old\"], // why\n  \"max_retries\": 1,\n}}",
	} {
		want, _, _ := loadText(text)
		want.Tools, want.Checks = r.Tools, r.Checks
		written, err := r.Into("poing.json", []byte(text))
		got, warnings, loadErr := loadText(string(written))
		if err != nil || loadErr != nil || len(warnings) > 0 || !reflect.DeepEqual(got, want) || strings.Contains(text, "why") != strings.Contains(string(written), "why") {
			t.Errorf("%q became %q (%v, %v)", text, written, err, loadErr)
		}
	}
}

func TestCommentsInsideARecipeStayWithTheirValues(t *testing.T) {
	r := Recipe{Tools: []string{"a", "b", "c"}, Services: []string{"redis"}, Env: map[string]string{"A": "1", "B": "2"}, Checks: []Check{{Name: "x", Command: "y"}}}
	const before = `{"fix": {
    "tools": [
      "a", // first
      "c" // last
    ],
    "services": [
      "mysql", // gone
      "redis", // cache
    ],
    "env": {
      "OLD": "0", // gone
      "A": "0" // changed
    },
    "checks": [{"command": "y", /* same */ "name": "x"}]
}}
`
	want := strings.NewReplacer(`      "c"`, "      \"b\",\n      \"c\"", "      \"mysql\", // gone\n", "", `"OLD": "0", // gone`, `"B": "2",`, `"A": "0"`, `"A": "1"`).Replace(before)
	for _, text := range []string{before, want} {
		if got, err := r.Into("poing.json", []byte(text)); err != nil || string(got) != want {
			t.Errorf("%v:\n%s", err, got)
		}
	}
}
