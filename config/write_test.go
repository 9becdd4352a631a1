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
