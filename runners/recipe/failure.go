package recipe

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"poing/config"
	"poing/internal/brief"
	"poing/internal/diag"
	"poing/internal/lazy"
	"poing/runners"
)

// Failure says that no test runs under any recipe. Its texts hold what commands
// printed, and are not redacted.
type Failure struct {
	Cause    string // the likely one, as a clause
	Detail   string // the error, in the tools' own words
	Settings string // lines for poing.json, to start from
	Results  []runners.Result
}

// maxDetail leaves room for the settings in a comment, which shows only the start of an error.
const maxDetail = 2000

func (f *Failure) Error() string {
	return fmt.Sprintf("this repository's tests cannot run: %s\n\n%s\n\nThis is what was tried. Correct it and save it as .github/poing.json:\n\n%s", f.Cause, brief.Ends(f.Detail, maxDetail), f.Settings)
}

func (s *search) failure(t *trial) error {
	if s.adviceErr != nil { // the model may yet find a way
		return fmt.Errorf("asking the model how to test this repository, since %s: %w", t.obstacle, s.adviceErr)
	}
	trouble, settings := t.trouble(), t.Settings()
	settings.Services = withTools(missingServices(trouble), settings.Services...)
	if configuresChecks(t.Config) {
		settings.TestCommand, settings.Checks = t.Config.TestCommand, t.Config.Checks
	} else if settings.Checks == nil {
		settings.Checks = []config.Check{{Command: "make test"}}
	}
	cause := t.obstacle
	if t.installErr != nil { // a check that cannot start is only the result of that
		cause, trouble = t.installCause(), t.installOutput()
	}
	return &Failure{Cause: cause, Detail: strings.Join(append(s.notes, trouble), "\n\n"), Settings: settings.String(), Results: t.Results}
}

func hasPlace(d diag.Diagnostic) bool { return d.Path != "" }

var (
	noDocker     = lazy.Regexp(`(?i)docker daemon|docker\.sock|valid Docker environment|docker: (?:command )?not found`)
	noVariable   = lazy.Regexp(`(?s:environ|os\.py|frozen os)(?s:.{0,600})KeyError: '([A-Z][A-Z0-9_]{2,})'|(?i:environment variable) ['"]?([A-Z][A-Z0-9_]{2,})|Set the ([A-Z][A-Z0-9_]{2,}) environment|([A-Z][A-Z0-9]*_[A-Z0-9_]+)['"]? (?i:(?:env\w* var\w* )?(?:is )?(?:not set|not found|required|missing|must be set))`)
	noNodeModule = lazy.Regexp(`Cannot find (?:module|package) '([^']+)'|Failed to resolve (?:entry for package|import) "([^"]+)"`)
	noNetwork    = lazy.Regexp(`\b(?:ENOTFOUND|EAI_AGAIN|ENOTCACHED)\b|(?i)Could not resolve host|name resolution|network is unreachable|UnknownHostException|No matching distribution found|Could not fetch specs|Bad Gateway`)
)

// signs are tools' words for a fault of the environment, the most telling first.
// $1 in a cause is the first group that matched.
var signs = []struct {
	text    func() *regexp.Regexp
	cause   string
	service string
}{
	{text: lazy.Regexp(`The sandbox refused to connect to "?([^ "]+)`), cause: "the install needs $1, which the sandbox may not reach unless the operator names it with --mirror or --allow-host"},
	{text: lazy.Regexp(`micromamba|from conda-forge`), cause: "a tool could not be had from conda-forge"},
	{text: lazy.Regexp(`(?i)port 5432.*(?:refused|failed)|:5432.*refused|ECONNREFUSED \S+:5432|\.s\.PGSQL`), cause: `the tests need PostgreSQL, which "services" starts`, service: "postgresql"},
	{text: lazy.Regexp(`(?i):6379.*refused|ECONNREFUSED \S+:6379`), cause: `the tests need Redis, which "services" starts`, service: "redis"},
	{text: lazy.Regexp(`(?i)Can't connect to (?:local )?(?:MySQL )?server|:3306.*refused|ECONNREFUSED \S+:3306`), cause: `the tests need MySQL, which "services" starts`, service: "mysql"},
	{text: noDocker, cause: "the tests need Docker, which the sandbox does not have"},
	{text: lazy.Regexp(`(?i)requires a different (Python)|Unsupported engine.*(node)|requires (?:at least )?(Node)\.js|requires (go) >=|requires (rustc) \d|(?:invalid target|release version).*(release|supported)`), cause: `the version of a tool is wrong ($1); name the right one in "tools"`},
	{text: demand, cause: `the version of $1 is wrong; name the right one in "tools"`},
	{text: noVariable, cause: `the variable $1 is not set; give it in "env"`},
	{text: lazy.Regexp(`ImproperlyConfigured`), cause: `Django's settings are missing or incomplete; give their variables in "env"`},
	{text: lazy.Regexp(`fatal error: ([\w/.-]+\.h): No such file|cannot find -l([\w-]+)|(lib[\w.+-]+\.so)[\d.]*: cannot open shared`), cause: `a native library is missing ($1); name its package in "tools"`},
	{text: lazy.Regexp(`(?m)([\w+.-]+): command not found$|(?:sh|\S/\S+): (?:line )?\d+: (?:exec: |eval: )?([\w+.-]+): not found$|make(?:\[\d+\])?: ([\w+.-]+): No such file or directory`), cause: `$1 is not installed; name its package in "tools"`},
	{text: noNetwork,
		cause: `something cannot be downloaded; checks have no network, so downloads belong in "setup_command"`},
	{text: lazy.Regexp(`No module named '?([\w.]+)|cannot load such file -- (\S+)`), cause: "$1" + cannotImport},
	{text: noNodeModule, cause: "$1" + cannotImport},
	{text: lazy.Regexp(`not a git repository|No names found, cannot describe`), cause: "the command needs git's history or tags"},
}

// cannotImport ends the one cause that may as well be a typo in the code.
const cannotImport = ` cannot be imported; install or build it in "setup_command"`

// likelyCause returns what output shows to be wrong with the environment, or "".
func likelyCause(output string) string {
	for _, sign := range signs {
		if m := sign.text().FindStringSubmatch(output); m != nil {
			return strings.ReplaceAll(sign.cause, "$1", cmp.Or(m[1:]...))
		}
	}
	return ""
}
