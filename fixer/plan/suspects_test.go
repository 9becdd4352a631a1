package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"poing/internal/diag"
)

func TestFailingTestNamesTheCodeUnderTest(t *testing.T) {
	for _, line := range []int{7, 0, 14} { // in the test, nowhere, and in a shared helper
		d := at(diag.Test, "cart/tax_test.go", line, "failed")
		d.Test = "TestGross"
		want := []string{"poing://cart/tax.go#Order.Gross", "poing://cart/tax.go#tax", "poing://cart/order.go#Order"}
		if got := New(shop).Steps([]diag.Diagnostic{d})[0].RelatedRefs; !slices.Equal(got, want) {
			t.Errorf("from line %d: got %q, want %q", line, got, want)
		}
	}
}

func TestFixturesAreFollowed(t *testing.T) {
	tree := treeOf(`
-- signer.py --
class Signer:
    def sign(self):
        return "x"
-- test_signer.py --
from signer import Signer

class TestKeys:
    @pytest.fixture
    def subject(self):
        return Signer()

    def test_salt(self, subject):
        assert subject.sign() == "y"
`)
	d := at(diag.Test, "test_signer.py", 9, "assert 'x' == 'y'")
	d.Test = "test_signer.py::TestKeys::test_salt"
	want := []string{"poing://signer.py#Signer.sign", "poing://signer.py#Signer"}
	if got := New(tree).Steps([]diag.Diagnostic{d})[0].RelatedRefs; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// web is a project whose handlers no test calls by name.
var web = treeOf(`
-- web/__init__.py --
from .routes import ROUTES

def get(path):
    return ROUTES[path]()
-- web/routes.py --
from . import cookies, redirects

ROUTES = registered()
-- web/cookies.py --
def expiry_header():
    return "Max-Age=" + str(lifetime)

def same_site():
    return "Lax"
-- web/redirects.py --
def target_url():
    return "Location: " + base
`)

// failing adds a file of tests that all fail, and returns their failures.
func failing(tree memoryTree, file, name, message string, n int) []diag.Diagnostic {
	tree[file] = "from web import get\n"
	var failures []diag.Diagnostic
	for i := range n {
		tree[file] += fmt.Sprintf("def test_%s_%d():\n    assert get('/%d')\n", name, i, i)
		d := at(diag.Test, file, 3+2*i, message)
		d.Test = fmt.Sprintf("%s::test_%s_%d", file, name, i)
		failures = append(failures, d)
	}
	return failures
}

func TestManyTestsOfOneBugAreOneStep(t *testing.T) {
	tree := maps.Clone(web)
	input := slices.Concat(
		failing(tree, "test_cookies.py", "expiry_header", "assert 'Max-Age=0' == 'Max-Age=60'", 9),
		failing(tree, "test_redirects.py", "target_url", "assert 'Location: ' == 'Location: /a'", 7),
		failing(tree, "test_remote_cookies.py", "expiry_header", "ConnectionError: no network", 2))
	steps := New(tree).Steps(input)
	checkPlan(t, input, steps)
	var got []string
	for _, s := range steps {
		got = append(got, fmt.Sprint(s.Path, " ", s.Folded))
	}
	if want := []string{"test_cookies.py 8", "test_redirects.py 6", "test_remote_cookies.py 0", "test_remote_cookies.py 0"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	bugs := []string{"poing://web/cookies.py#expiry_header", "poing://web/redirects.py#target_url"}
	for i, want := range bugs {
		if refs := steps[i].RelatedRefs; refs[0] != want || slices.Contains(refs, bugs[1-i]) {
			t.Errorf("got %q, want %s first and not the other's", refs, want)
		}
	}
}

func TestWhatATestSaysIsNoCompileError(t *testing.T) {
	for message, want := range map[string]string{
		`Error: expected '{"a":1}' response body, got ''`:          assertionFailed,
		`got the error "undefined: x", want none`:                  assertionFailed,
		"reading the sample: syntax error":                         testFailed,
		"SyntaxError: Unexpected end of JSON input":                runtimeError,
		"TypeError: expected str or bytes, not NoneType":           runtimeError,
		"jinja2.exceptions.TemplateNotFound: index.html":           runtimeError,
		"AssertionError [ERR_ASSERTION]: Expected values to match": assertionFailed,
		"AttributeError: 'T' object has no attribute 'assertEqul'": unknownField,
		"SyntaxError: expected ':'":                                syntaxError,
	} {
		if got := read(at(diag.Test, "a_test.go", 1, message)).code; got != want {
			t.Errorf("%s: got %s, want %s", message, got, want)
		}
	}
}

func TestSplit(t *testing.T) {
	for name, want := range map[string]string{"parseHTTPBody": "parse http body", "_MAX_HP": "max hp", "utf8Text": "utf8 text", "__": ""} {
		if got := strings.Join(split(name), " "); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestCoverageOutweighsWords(t *testing.T) {
	tree := maps.Clone(web)
	tree["web/unimported.py"] = "def hidden():\n    return 1\n"
	failures := failing(tree, "test_cookies.py", "expiry_header", "no Max-Age", 1)
	for want, lines := range map[string]map[string]map[int]float64{
		"poing://web/cookies.py#expiry_header": nil,
		"poing://web/cookies.py#same_site":     {"web/cookies.py": {2: 0.1, 5: 1}, "test_cookies.py": {3: 1}, "gone.py": {1: 1}},
		"poing://web/unimported.py#hidden":     {"web/unimported.py": {2: 1, 99: 1}},
	} {
		planner := New(tree)
		planner.Suspicious = lines
		if got := planner.Steps(failures)[0].RelatedRefs; len(got) == 0 || got[0] != want {
			t.Errorf("got %q, want %s first", got, want)
		}
	}
}
