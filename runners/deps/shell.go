package deps

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"poing/runners/sandbox"
)

// tailSize is how much of a failed command's output is reported.
const tailSize = 2000

// shell runs an install's commands in one folder.
type shell struct {
	ctx     context.Context
	session sandbox.Session
	dir     string
	env     func(dir string) []string
	extra   []string
}

// plainShell runs commands with the session's own environment.
func plainShell(ctx context.Context, session sandbox.Session) shell {
	return shell{ctx: ctx, session: session, dir: ".", env: func(string) []string { return nil }}
}

// each does one part of every project's install, whether or not others fail.
func (sh shell) each(projects []*project, part func(*project) action) error {
	var errs []error
	for _, p := range projects {
		if act := part(p); act != nil {
			sh.dir = p.dir
			errs = append(errs, act(sh))
		}
	}
	return errors.Join(errs...)
}

// with returns a shell with more in its environment.
func (sh shell) with(env ...string) shell {
	sh.extra = append(env, sh.extra...)
	return sh
}

func (sh shell) run(args ...string) error { return sh.exec(nil, nil, args) }

// try runs a command that may fail, such as a build of code that is yet to be fixed.
func (sh shell) try(args ...string) { _ = sh.run(args...) }

func (sh shell) output(args ...string) ([]byte, error) {
	var out bytes.Buffer
	err := sh.exec(nil, &out, args)
	return out.Bytes(), err
}

// read returns the content of a file, or "".
func (sh shell) read(file string) string {
	content, _ := sh.output("cat", file)
	return string(content)
}

// write makes a file from inside, where no link can lead anywhere harmful.
func (sh shell) write(file, content string) error {
	return sh.exec([]byte(content), nil, []string{"sh", "-c", `mkdir -p "${1%/*}" && cat >"$1"`, "sh", file})
}

func (sh shell) exec(stdin []byte, stdout io.Writer, args []string) error {
	var printed tail
	if stdout == nil {
		stdout = &printed
	}
	exit, err := sh.session.Run(sh.ctx, sandbox.Command{
		Args: args, Dir: sh.dir, Env: append(sh.env(sh.dir), sh.extra...), Stdin: stdin, Stdout: stdout, Stderr: &printed,
	})
	what := fmt.Sprintf("%.200s", strings.TrimPrefix(strings.Join(args, " "), "sh -c "))
	if sh.dir != "." {
		what += " in " + sh.dir
	}
	switch {
	case err != nil:
		return err
	case exit.TimedOut:
		return &Error{what, "ran out of time", printed.String()}
	case exit.Limit != "":
		return &Error{Command: what, Ending: "was ended by " + exit.Limit}
	case exit.Status != 0:
		return &Error{what, fmt.Sprint("ended with status ", exit.Status), printed.String()}
	}
	return nil
}

// command is an action of one command.
func command(args ...string) action {
	return func(sh shell) error { return sh.run(args...) }
}

// firstOf is an action that tries each until one works, and reports the first failure.
func firstOf(actions ...action) action {
	return func(sh shell) (first error) {
		for _, act := range actions {
			err := act(sh)
			if !failed(err) {
				return err
			}
			first = cmp.Or(first, err)
		}
		return first
	}
}

// allOf is an action that does each until one fails.
func allOf(actions ...action) action {
	return func(sh shell) error {
		for _, act := range actions {
			if act == nil {
				continue
			}
			if err := act(sh); err != nil {
				return err
			}
		}
		return nil
	}
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(len(t.kept)-tailSize, 0):]
	return len(p), nil
}

func (t *tail) String() string { return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), "")) }
