package runners

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"

	"poing/internal/tree"
	"poing/runners/sandbox"
)

// formatter formats source files in one of three ways.
type formatter struct {
	function func([]byte) ([]byte, error)
	filter   string // a command that formats its standard input
	rewrite  string // a command that formats files where they are
	dir      string // where a command runs
}

// Format returns the formatted content of each edited file that needs it and
// was formatted before the edit. Formatters run in views of the executor's tree
// plus changes. One that fails or is missing changes nothing.
func (s *Suite) Format(ctx context.Context, e sandbox.Executor, changes []tree.Change) (map[string][]byte, error) {
	f := &formatting{ctx: ctx, executor: e, suite: s, changes: changes, done: map[string][]byte{}}
	defer f.close()
	rewrites := map[[2]string][]tree.Change{}
	for _, c := range changes {
		tool := s.formatterOf(c.Path)
		switch {
		case tool == nil || !c.After.Exists:
		case tool.rewrite != "":
			key := [2]string{tool.dir, tool.rewrite}
			rewrites[key] = append(rewrites[key], c)
		default:
			if after := f.apply(tool, c.After.Content); after != nil && !bytes.Equal(after, c.After.Content) &&
				(len(c.Before.Content) == 0 || bytes.Equal(f.apply(tool, c.Before.Content), c.Before.Content)) {
				f.done[c.Path] = after
			}
		}
	}
	for key, changes := range rewrites {
		f.rewrite(key[0], key[1], changes)
	}
	if f.err != nil {
		return nil, fmt.Errorf("formatting: %w", f.err)
	}
	return f.done, nil
}

// formatterOf returns the formatter of a file, or nil.
func (s *Suite) formatterOf(file string) *formatter {
	if s.formatCommand != "" {
		return &formatter{rewrite: s.formatCommand}
	}
	for _, chain := range toolchains() {
		if hasExt(file, chain.extensions()) && !foreign(file) {
			if tool := chain.formatter(s.repo, file); tool != nil {
				return tool
			}
		}
	}
	return nil
}

// formatting is one call of Format. After its first error it does nothing.
type formatting struct {
	ctx      context.Context
	executor sandbox.Executor
	suite    *Suite
	changes  []tree.Change
	session  sandbox.Session // opened when first needed
	done     map[string][]byte
	err      error
}

func (f *formatting) close() {
	if f.session != nil {
		_ = f.session.Close() // it holds nothing that is still needed
		f.session = nil
	}
}

// open replaces the session by one on the tree plus changes.
func (f *formatting) open(changes []tree.Change) {
	if f.close(); f.err == nil {
		if f.session, f.err = f.executor.Open(f.ctx, changes...); f.err != nil {
			f.session = nil
		}
	}
}

// run runs a shell command and returns its output, or nil if it failed.
func (f *formatting) run(dir, command string, input []byte) []byte {
	if f.err != nil {
		return nil
	}
	output := &capped{kept: []byte{}, room: 4*len(input) + 4096}
	var exit sandbox.Exit
	exit, f.err = f.session.Run(f.ctx, sandbox.Command{
		Args: []string{"sh", "-c", preferLocalTools(f.session, dir) + "\n" + command}, Dir: dir,
		Env: quiet(), Stdin: input, Stdout: output, Timeout: f.suite.timeout,
	})
	if f.err != nil || exit != (sandbox.Exit{}) || input != nil && output.room < 0 {
		return nil
	}
	return output.kept
}

// apply returns content formatted, or nil if that cannot be done.
func (f *formatting) apply(tool *formatter, content []byte) []byte {
	if tool.function != nil {
		formatted, _ := tool.function(content)
		return formatted
	}
	if f.session == nil {
		f.open(f.changes)
	}
	if formatted := f.run(tool.dir, tool.filter, content); len(formatted) > 0 {
		return formatted
	}
	return nil
}

// rewrite runs a formatter on the edited files, and then on their earlier
// content, to see whether that was formatted.
func (f *formatting) rewrite(dir, command string, changes []tree.Change) {
	if f.open(f.changes); f.run(dir, command, nil) == nil {
		return
	}
	formatted := map[string][]byte{}
	var edited []tree.Change
	for _, c := range changes {
		if after, err := fs.ReadFile(f.session.Root().FS, c.Path); err == nil && !bytes.Equal(after, c.After.Content) {
			if formatted[c.Path] = after; len(c.Before.Content) > 0 {
				edited = append(edited, c)
			}
		}
	}
	if len(edited) > 0 {
		f.open(tree.Compose(f.changes, tree.Reverse(edited)))
		ran := f.run(dir, command, nil) != nil
		for _, c := range edited {
			if !ran {
				delete(formatted, c.Path)
			} else if now, err := fs.ReadFile(f.session.Root().FS, c.Path); err != nil || !bytes.Equal(now, c.Before.Content) {
				delete(formatted, c.Path)
			}
		}
	}
	maps.Copy(f.done, formatted)
}

// capped keeps what is written to it until its room is used up.
type capped struct {
	kept []byte
	room int
}

func (c *capped) Write(data []byte) (int, error) {
	if c.room -= len(data); c.room >= 0 {
		c.kept = append(c.kept, data...)
	}
	return len(data), nil
}
