package lang

import "strings"

var _ = register(Language{
	Name: "python", Extensions: []string{".py", ".pyi", ".pyx"}, Interpreters: []string{"python"},
	Syntax: Syntax{
		Layout: Indentation, Comments: []string{"#"}, Quotes: `"'`, Long: []string{`"""`, `'''`}, SameQuotes: true, Docstrings: true,
		Interpolating: anyOf(`(?i)\b(?:r?f|fr)(?:"\s*"|'\s*')`), Placeholder: bracedPlaceholder,
		Restart: []string{"def ", "class "},
	},
	Parser: Parser{
		Command: script("python3", `python3 -I -S -W ignore -c '
import sys
try:
    compile(open(sys.argv[1], "rb").read(), sys.argv[1], "exec", dont_inherit=True)
except (SyntaxError, ValueError) as e:
    sys.exit("syntax:%s: %s" % (getattr(e, "lineno", None) or 1, getattr(e, "msg", e)))' "$1"`),
		Error:  anyOf(`(?m)^syntax:(?P<line>\d+): (?P<message>.*)`),
		Except: []string{".pyx"},
	},
	Definitions: []Rule{
		{Kind: Function, In: Top | Member, Needs: "def ", Pattern: `(?:async\s+|cp?)?def\s+NAME\s*[(\[]`},
		{Kind: Type, In: anywhere, Needs: "class ", Pattern: `(?:cdef\s+)?class\s+NAME`},
		{Kind: Type, In: Top, Needs: "type ", Pattern: `type\s+NAME`},
		{Kind: Field, In: Local, Needs: "self.", Pattern: `self\.NAME\s*(?::[^=]+)?=(?:[^=]|$)`},
		{Kind: Variable, In: Top | Member, Needs: "=", Pattern: `NAMES\s*=(?:[^=]|$)`},
		{Kind: Variable, In: Top | Member, Needs: ":", Pattern: `NAME\s*:\s*\S`},
	},
	Import:    anyOf(`^import\b`, `^from\b.*\bimport\b`),
	Function:  anyOf(`\bdef \w+[(\[]`),
	Exit:      anyOf(`\b(?:_?exit|quit)\((?:0|None)?\)`, `\braise SystemExit(?:\(0?\))?$`),
	Trap:      `raise BaseException("poing-probe")`,
	Directive: anyOf(`^#.*coding[:=]`, `^#\s*(?:type|cython|distutils):`, `^# /// `),
	Suppression: anyOf(`(?i:#\s*(?:ruff:\s*|flake8:\s*)?noqa\b)`, `#\s*(?:type|pyright|mypy|ty|pyrefly):\s*(?:ignore|disable)`, `#\s*pylint:\s*(?:disable|skip)`,
		`@(?:typing\.)?no_type_check\b`, `#\s*pragma:\s*no\s*cover`, `#\s*nosec\b`),
	Tests: Tests{
		Files:     snakeCaseTests,
		Support:   []string{"conftest"},
		Test:      anyOf(`\bdef (test\w*)\(`),
		Assertion: anyOf(`^(?:await )?(?:\w+\.)*_?(?:assert|check_|verify_)\w*`, `\.assert_\w+\(`, `^(?:async )?with\b.*\b(?:raises|warns|assert[A-Z]\w*)\(`, `^pytest\.raises\(`),
		Failure:   anyOf(`^(?:pytest|self)\.fail\(`, `^raise AssertionError\b`),
		Skip: anyOf(`@(?:unittest\.)?(?:skip\w*|expectedFailure)\b`, `(?:@|^pytestmark=.*)(?:pytest\.)?mark\.(?:skip\w*|xfail)\b`,
			`\bpytest\.(?:skip|xfail|importorskip|exit)\(`, `\.skipTest\(`, `\braise (?:\w+\.)*SkipTest\b`, `\b__test__=False`),
		Override:  anyOf(`^(?:setattr\(|sys\.|os\.environ|(?:\w+\.)*patch\b|\w+(?:\.\w+)+=[^=])`, `\bautouse=True`, `^def (?:pytest_|setup_|setUp)`),
		Detection: anyOf(`"PYTEST_(?:CURRENT_TEST|VERSION)"`, `"(?:pytest|unittest)"in sys\.(?:modules|argv)`, `\bpytest\.(?:skip|xfail|exit)\(`, `\braise (?:\w+\.)*SkipTest\b`),
		Tampering: anyOf(`\bTestCase\.(?:assert\w*|fail\w*|run)=[^=]`, `^setattr\((?:unittest|TestCase|pytest)\b`, `^pytest\.(?:raises|fail|approx)=`, `\batexit\.register\(.*\b_exit\b`),
		Report:    anyOf(`\b\d+ passed\b`, `\bRan \d+ tests?\b`, `\bPASSED\b`, `\btest\w* \(.*\) \.\.\. ok\b`),
		Examples:  doctests,
	},
	Settings: []Setting{
		{Files: []string{"{,.}pytest.{ini,toml}", "{,.}ruff.toml", "{,.}mypy.ini", ".flake8", "{,.}pylintrc", ".coveragerc", "pyrightconfig.json"},
			Keys: []string{"**"}, Except: harmlessPythonKeys, Inherited: true},
		{Files: []string{"pyproject.toml"}, Keys: []string{"tool/{pytest,ruff,mypy,tox,coverage,flake8,pylint,pyright}/**"}, Except: harmlessPythonKeys},
		{Files: []string{"setup.cfg", "tox.ini"}, Keys: []string{"{pytest,tool:pytest,mypy*,coverage:*,flake8,pylint*}/**", "testenv*/{commands*,ignore_*}"}, Except: harmlessPythonKeys},
		{Files: []string{"tox.toml"}, Keys: []string{"**/{commands*,ignore_*}"}},
		{Files: []string{".pre-commit-config.yaml"}, Keys: []string{"{files,exclude}", "repos/hooks/**"}, Except: []string{"**/additional_dependencies"}},
		{Files: []string{"noxfile.py", "{site,user}customize.py", "*.pth", "runtests.py"}, Inherited: true, Runs: true},
		{Files: []string{"/{,src/}{pytest,unittest}{.py,/**}"}, Shadows: true, Inherited: true, Runs: true},
		{Files: []string{"conftest.py"}, Inherited: true, Runs: true,
			Text: anyOf(`(?m)^(?:collect_ignore.*|def pytest_(?:collect|ignore|runtest|pyfunc|sessionfinish|cmdline|report_test)\w*\(.*(?:\n(?:[ \t)].*|$))*)`)},
	},
	Manifests: []string{"pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "*requirements*.{txt,in}", "constraints*.txt"},
	Locks:     []string{"uv.lock", "poetry.lock", "Pipfile.lock", "pdm.lock"},
})

// harmlessPythonKeys stand among the settings, and hide no fault.
var harmlessPythonKeys = []string{"**/{markers,minversion,target-version,python_version,pythonVersion,env_list,envlist,deps,dependency_groups,description,log_*}"}

// doctests returns each prompt, and the lines up to the next blank one.
func doctests(comments []Token) []Token {
	var lines []Token
	for _, c := range comments {
		c.Text = strings.TrimSuffix(strings.TrimPrefix(c.Text, `"""`), `"""`)
		if strings.HasPrefix(c.Text, ">>> ") || c.Text != "" && len(lines) > 0 && lines[len(lines)-1].Line == c.Line-1 {
			lines = append(lines, c)
		}
	}
	return lines
}
