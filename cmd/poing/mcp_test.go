package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"poing/internal/testenv"
)

func TestAnMCPClientCallsEachTool(t *testing.T) {
	testenv.Need(t, "git", "python3")
	t.Parallel()
	dir := testenv.Repo(t, "-- calc.py --\ndef add(a, b):\n    return a + b\n-- test_calc.py --\nimport unittest\nfrom calc import add\n"+
		"class CalcTest(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(1, 2), 3)\n")
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: exec.Command(testenv.Binary(t), "mcp", "-C", dir)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	testenv.Write(t, dir, "-- calc.py --\ndef add(a, b):\n    return a - b\n") // after the server has started
	for _, c := range []struct {
		tool, want string
		arguments  map[string]string
		fails      bool
	}{
		{tool: "verify", want: `"ok":false,"refusals":["The change breaks`},
		{tool: "check", want: `"poing.check.v1"`},
		{tool: "repair_plan", want: "poing://calc.py#add"},
		{tool: "explain", arguments: map[string]string{"ref": "add"}, want: "def add(a, b)"},
		{tool: "locate", arguments: map[string]string{"text": "--help: add subtracts"}, want: `"path":"calc.py"`},
		{tool: "verify", arguments: map[string]string{"base": "nowhere"}, want: "nowhere", fails: true},
		{tool: "check", arguments: map[string]string{"path": "--test-command=true"}, want: "not a file or folder", fails: true},
	} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool, Arguments: c.arguments})
		if err != nil {
			t.Fatal(c.tool, err)
		}
		if text := result.Content[0].(*mcp.TextContent).Text; result.IsError != c.fails || !strings.Contains(text, c.want) {
			t.Errorf("%s %v gave %s", c.tool, c.arguments, text)
		}
	}
}
