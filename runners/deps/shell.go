package deps

import (
	"bytes"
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
	what := fmt.Sprintf("%.200s", strings.Join(args, " "))
	if sh.dir != "." {
		what += " in " + sh.dir
	}
	switch {
	case err != nil:
		return err
	case exit.TimedOut:
		return fmt.Errorf("%s ran out of time:\n%s", what, &printed)
	case exit.Limit != "":
		return fmt.Errorf("%s was ended by %s", what, exit.Limit)
	case exit.Status != 0:
		return fmt.Errorf("%s ended with status %d:\n%s", what, exit.Status, &printed)
	}
	return nil
}

// command is an action of one command.
func command(args ...string) action {
	return func(sh shell) error { return sh.run(args...) }
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(len(t.kept)-tailSize, 0):]
	return len(p), nil
}

func (t *tail) String() string { return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), "")) }
