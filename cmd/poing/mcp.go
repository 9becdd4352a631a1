package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"poing/internal/brief"
)

func newMCPCommand(g *globals) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve verify, check, repair_plan, explain and locate to a coding agent",
		Long:  "Serve Poing's tools by the Model Context Protocol, over standard input and output. None of them needs a model or changes a file.",
		Args:  cobra.NoArgs,
	}
	checks := addCheckFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if _, err := openTree(cmd.Context(), g); err != nil {
			return err
		}
		return newToolServer(g.dir, checks.args()).Run(cmd.Context(), &mcp.StdioTransport{})
	}
	return cmd
}

type verifyInput struct {
	Base             string `json:"base,omitempty" jsonschema:"a branch or commit; the change is then everything since the merge base with it, and otherwise what is not committed"`
	RequireExercised bool   `json:"require_exercised,omitempty" jsonschema:"also refuse changed code that no passing test runs"`
}

type pathInput struct {
	Path string `json:"path,omitempty" jsonschema:"only the checks and failures of this file or folder"`
}

type explainInput struct {
	Ref string `json:"ref" jsonschema:"poing://FILE#Name as a diagnostic gives it, or just Name or Type.member"`
	pathInput
}

type locateInput struct {
	Text  string `json:"text" jsonschema:"an issue or an error; its first line is the title"`
	Limit int    `json:"limit,omitempty" jsonschema:"the most files to list; 10 by default"`
}

// call is a command of Poing's own. What follows "--" can never be taken for a flag.
type call struct {
	args, operands []string
	stdin          string
}

// newToolServer makes a tool of each command that only reads. Which checks run
// is up to whoever starts the server, and never up to the agent.
func newToolServer(dir string, checkArgs []string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "poing", Version: version}, &mcp.ServerOptions{
		Instructions: "Call verify before you say that a change is done. Call repair_plan when checks fail.",
	})
	addTool(server, dir, "verify", "Run the repository's checks with and without the current change. Reports tests that broke or were lost, "+
		"skipped or weakened, and for each changed run of lines whether a test proves it, runs it, or never reaches it.", func(in verifyInput) call {
		c := call{args: append([]string{"verify", "-o=json", "--base=" + in.Base}, checkArgs...)}
		if in.RequireExercised {
			c.args = append(c.args, "--require=exercised")
		}
		return c
	})
	addTool(server, dir, "check", "Run the repository's build, linters and tests, and list each failure with its exact place.", func(in pathInput) call {
		return call{args: append([]string{"check-json"}, checkArgs...), operands: []string{in.Path}}
	})
	addTool(server, dir, "repair_plan", "Run the checks, and give their failures as a short list of steps, in the order in which to repair them.", func(in pathInput) call {
		return call{args: append([]string{"repair-plan"}, checkArgs...), operands: []string{in.Path}}
	})
	addTool(server, dir, "explain", "Give a symbol's kind, place and signature, and the definitions that bear on it.", func(in explainInput) call {
		return call{args: []string{"explain"}, operands: []string{in.Path, in.Ref}}
	})
	addTool(server, dir, "locate", "Rank the repository's files by how likely an issue is to be about them.", func(in locateInput) call {
		return call{args: []string{"locate", "-o=json", "-n=" + strconv.Itoa(cmp.Or(in.Limit, 10))}, operands: []string{"-"}, stdin: in.Text}
	})
	return server
}

func addTool[In any](server *mcp.Server, dir, name, description string, command func(In) call) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		document, err := command(in).run(ctx, dir)
		if err != nil {
			return nil, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(document)}}}, document, nil
	})
}

// run starts the command afresh, so that it sees the tree as the agent has left
// it, and returns its JSON. A failing check is an answer, not an error.
func (c call) run(ctx context.Context, dir string) (json.RawMessage, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	operands := slices.DeleteFunc(c.operands, func(s string) bool { return s == "" })
	cmd := exec.CommandContext(ctx, self, slices.Concat(c.args, []string{"-C", dir, "--"}, operands)...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 10*time.Second
	stderr := brief.NewWriter(4000)
	cmd.Stdin, cmd.Stderr = strings.NewReader(c.stdin), stderr
	out, err := cmd.Output()
	var document bytes.Buffer
	if len(out) == 0 || json.Compact(&document, out) != nil {
		return nil, errors.Join(errors.New(strings.TrimSpace(stderr.String())), err)
	}
	return document.Bytes(), nil
}
