package verify

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"poing/fixer/gate"
	"poing/internal/brief"
	"poing/internal/lang"
	"poing/internal/textfile"
	"poing/internal/tree"
	"poing/runners"
	"poing/runners/sandbox"
)

const (
	parseTimeout = time.Minute
	// statusNoTool is a shell's status for a command that it cannot find.
	statusNoTool = 127
)

// checkSyntax refuses a file that no longer parses, whether or not a test loads it.
func (t *trial) checkSyntax(ctx context.Context) error {
	if !t.stands() {
		return nil
	}
	files := slices.DeleteFunc(slices.Clone(t.own), func(c tree.Change) bool {
		// Tests of a parser need broken input.
		return !c.After.Exists || t.wasLoaded(c.Path) || !c.Before.Exists && t.tests.Holds(c.Path) && !lang.NamedAsTest(c.Path)
	})
	for i, c := range files {
		if t.opts.Merge.conflicted(c.Path) { // with its markers it did not parse before
			files[i].Before.Content, _ = t.views.tree(nil).ReadFile(c.Path)
		}
	}
	broken, unparsed, err := t.views.parse(ctx, t.report.Changes, files)
	t.report.Refusals = append(t.report.Refusals, broken...)
	for _, file := range unparsed {
		if !slices.ContainsFunc(t.gate.Runs, func(run gate.Run) bool { return gate.Proves(run.After) && slices.Contains(run.Reaches, file) }) && slices.Contains(t.live, file) {
			t.report.HandOver = fmt.Sprintf("%s could not even be parsed: no check reaches it, and %s is not installed.", file, lang.ParseTool(file))
			t.report.Caveats = append(t.report.Caveats, gate.Caveat{Text: t.report.HandOver, Paths: []string{file}})
		}
	}
	return err
}

// wasLoaded reports whether a passing test ran some of a file.
func (t *trial) wasLoaded(file string) bool {
	return slices.ContainsFunc(t.gate.Runs, func(run gate.Run) bool {
		return slices.ContainsFunc(run.After.Coverage[file], func(line runners.Line) bool { return line.Ran })
	})
}

// parse says, in sentences, which of files have a syntax error that they did
// not have before, and lists those whose toolchain is missing. changes hold files.
func (v *views) parse(ctx context.Context, changes, files []tree.Change) (broken, unparsed []string, err error) {
	var byTool []tree.Change
	for _, c := range files {
		before, _ := textfile.Decode(c.Before.Content)
		after, isText := textfile.Decode(c.After.Content)
		switch known, err := lang.Parse(c.Path, after); {
		case !isText:
		case !known && lang.ParseCommand(c.Path, after) != nil:
			byTool = append(byTool, c)
		case err != nil && (c.Before.Exists || !mayBeTemplate(c.Path, after)):
			if _, old := lang.Parse(c.Path, before); old == nil || !c.Before.Exists {
				broken = append(broken, fmt.Sprintf("%s does not parse: %v.", c.Path, err))
			}
		}
	}
	said, err := v.askToolchains(ctx, changes, byTool)
	suspects := slices.DeleteFunc(byTool, func(c tree.Change) bool {
		if said[c.Path].status == statusNoTool && lang.Of(c.Path) != nil {
			unparsed = append(unparsed, c.Path)
		}
		return said[c.Path].status == statusNoTool || lang.NewSyntaxError(c.Path, c.After.Content, "", said[c.Path].text) == ""
	})
	if err != nil {
		return nil, nil, err
	}
	old := slices.DeleteFunc(tree.Reverse(suspects), func(c tree.Change) bool { return !c.After.Exists })
	saidBefore, err := v.askToolchains(ctx, tree.Compose(changes, old), old)
	for _, c := range suspects {
		if message := lang.NewSyntaxError(c.Path, c.After.Content, saidBefore[c.Path].text, said[c.Path].text); message != "" {
			broken = append(broken, fmt.Sprintf("%s does not parse: %s.", c.Path, strings.TrimSuffix(message, ".")))
		}
	}
	return broken, unparsed, err
}

// toolOutput is what a syntax check printed, and how it ended.
type toolOutput struct {
	text   string
	status int
}

func (v *views) askToolchains(ctx context.Context, changes, files []tree.Change) (map[string]toolOutput, error) {
	said := map[string]toolOutput{}
	if len(files) == 0 {
		return said, nil
	}
	session, err := v.open(ctx, changes)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	for _, c := range files {
		out := brief.NewWriter(256 << 10)
		args := runners.WithLocalTools(session, path.Dir(c.Path), lang.ParseCommand(c.Path, c.After.Content))
		exit, err := session.Run(ctx, sandbox.Command{Args: args, Stdout: out, Stderr: out, Timeout: parseTimeout})
		if err != nil {
			return nil, err
		}
		said[c.Path] = toolOutput{out.String(), exit.Status}
	}
	return said, nil
}

// mayBeTemplate reports whether a data file has placeholders, which its format does not know.
func mayBeTemplate(file string, content []byte) bool {
	return lang.Of(file) == nil && (bytes.Contains(content, []byte("{{")) || bytes.Contains(content, []byte("{%")) || bytes.Contains(content, []byte("<%")))
}
