package runners

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"poing/runners/sandbox"
)

// Missing says what to install if the program that a check starts cannot be
// found, and is "" otherwise. It runs nothing of the check, so it cannot see
// what a script goes on to start.
func (s *Suite) Missing(ctx context.Context, session sandbox.Session, c Check) (string, error) {
	check := s.find(c.Name)
	if check == nil {
		return "", fmt.Errorf("there is no check named %q", c.Name)
	}
	step := check.step
	// An earlier step may set up the PATH, or build the program.
	i := slices.Index(s.checks, check)
	follows := i > 0 && s.checks[i-1].step.chained
	if len(step.words) == 0 || len(step.prelude) > 0 && step.tool == nil || follows && strings.Contains(step.words[0], "/") {
		return "", nil
	}
	program, probe := step.words[0], "command -v "+step.words[0]
	if len(step.words) > 2 && step.words[1] == "-m" && strings.Contains(program, "python") {
		program, probe = step.words[2], program+" -c 'import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1]))' "+step.words[2]
	}
	exit, err := session.Run(ctx, sandbox.Command{
		Args: []string{"sh", "-c", preferLocalTools(session, step.dir) + "\n" + probe}, Dir: step.dir, Env: quiet(),
	})
	if err != nil || exit.Status == 0 {
		return "", err
	}
	if step.tool != nil {
		return program + " is not installed: " + step.tool.install, nil
	}
	return program + " is not installed: install it, or name another command in poing.json", nil
}
