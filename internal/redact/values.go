package redact

import (
	"slices"
	"strings"

	"poing/internal/lazy"
)

// setting reads NAME=VALUE and NAME: VALUE, as dotenv, INI, TOML, YAML and
// JSON have them, and the pairs of a netrc. Credential files are of too many
// formats, and too often broken, for a parser of each.
var setting = lazy.Regexp(`([\w.-]+)["']?[ \t]*[=:][ \t]*(?:` + quotedValue + `)|(?:([\w.-]+)[ \t]*(?:=|:[ \t])|\bpassword[ \t])[ \t]*([^\s{\[][^\r\n]*)`)

// settings lists what a credential file sets. A line that sets nothing is a
// value with no name: a bare token, or a part of a long one.
func settings(content string) []assignment {
	var found []assignment
	for line := range strings.Lines(content) {
		matches := setting().FindAllStringSubmatchIndex(line, -1)
		for _, m := range matches {
			a := assignment{name: "password"}
			for group := 1; 2*group < len(m); group++ {
				switch from, to := m[2*group], m[2*group+1]; {
				case from < 0:
				case group == 1 || group == 5:
					a.name = line[from:to]
				default:
					a.value, a.quoted = line[from:to], group < 5
				}
			}
			if !a.quoted {
				a.value, _, _ = strings.Cut(a.value, " #")
				a.value = strings.Trim(a.value, " \t,\"'")
			}
			found = append(found, a)
		}
		if bare := strings.TrimSpace(line); bare != "" && !strings.ContainsAny(bare, " \t#") && (matches == nil || !strings.Contains(strings.TrimRight(bare, "="), "=")) && !strings.HasSuffix(bare, ":") {
			found = append(found, assignment{value: bare})
		}
	}
	return found
}

var (
	commonValues = strings.Fields(`true false none null password secret postgres postgresql localhost development production staging testing disabled
		kubernetes minikube service_account authorized_user`)
	harmless = lazy.Regexp(`^(?:[\d.:]{0,9}|\w+://(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?(?:/[\w/-]*)?)$`)
)

// valuesIn sorts a credential file's values into the sure secrets, and the
// doubtful ones, which are secrets unless the repository's own files hold them.
func valuesIn(content string) (sure, doubtful []string) {
	weigh := func(r role, value string) {
		switch {
		case isRandom(value) || isSecret(r, value):
			sure = append(sure, value)
		case slices.Contains(commonValues, strings.ToLower(value)) || strings.HasPrefix(value, "${"):
		case r >= namesToken && len(value) >= minWord || len(value) >= minSecret && !harmless().MatchString(value):
			doubtful = append(doubtful, value)
		}
	}
	for _, a := range settings(content) {
		if strings.Contains(a.value, "-----") { // a key is found by its shape
			continue
		}
		weigh(roleOf(a.name), a.value)
		weigh(namesSecret, urlPassword(a.value))
		if fields := strings.Split(a.value, ":"); a.name == "" && len(fields) == 5 { // pgpass
			weigh(namesSecret, fields[4])
		}
	}
	return sure, doubtful
}
