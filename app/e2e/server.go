// Package e2e runs the real poing binary, with real git and a real sandbox,
// against the stand-in for GitHub. Its tests are the App's end-to-end tests.
package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"poing/app/githubtest"
)

// Setup says how to run poing serve. To run it again on the same Dir is a restart.
type Setup struct {
	Binary string
	Dir    string // for its data and its key
	// App, APIURL and GraphQLURL say what GitHub is to it.
	App                githubtest.App
	APIURL, GraphQLURL string
	Flags              []string
	Env                []string // the whole environment
}

// Server is a running poing serve.
type Server struct {
	URL string

	cmd    *exec.Cmd
	ended  chan struct{}
	err    error // once it has ended
	mu     sync.Mutex
	output strings.Builder
}

var listening = regexp.MustCompile(`(?i)listening.*?(127\.0\.0\.1:\d+)`)

// Launch starts the server on a free port of loopback, and returns once it
// listens. The caller stops it.
func Launch(ctx context.Context, setup Setup) (*Server, error) {
	args := []string{
		"serve", "--listen", "127.0.0.1:0", "--data-dir", filepath.Join(setup.Dir, "data"),
		"--github-api-url", setup.APIURL, "--github-graphql-url", setup.GraphQLURL,
	}
	if setup.App.ID != 0 { // else it is yet to be set up
		key := filepath.Join(setup.Dir, "app.pem")
		if err := os.WriteFile(key, setup.App.PrivateKey, 0o600); err != nil {
			return nil, err
		}
		args = append(args, "--app-id", fmt.Sprint(setup.App.ID), "--private-key-file", key)
	}
	s := &Server{ended: make(chan struct{})}
	s.cmd = exec.Command(setup.Binary, append(args, setup.Flags...)...)
	s.cmd.Dir = setup.Dir
	s.cmd.Env = slices.Concat([]string{"POING_WEBHOOK_SECRET=" + setup.App.WebhookSecret}, setup.Env)
	output, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	s.cmd.Stderr = s.cmd.Stdout
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}

	address := make(chan string, 1)
	go func() {
		defer close(s.ended)
		lines, found := bufio.NewReader(output), false
		for {
			line, err := lines.ReadString('\n')
			s.mu.Lock()
			s.output.WriteString(line)
			s.mu.Unlock()
			if m := listening.FindStringSubmatch(line); m != nil && !found {
				found = true
				address <- m[1]
			}
			if err != nil {
				s.err = s.cmd.Wait()
				return
			}
		}
	}()
	select {
	case address := <-address:
		s.URL = "http://" + address
		return s, nil
	case <-s.ended:
		return nil, fmt.Errorf("poing serve ended at once: %w\n%s", s.err, s.Output())
	case <-ctx.Done():
		s.Kill()
		return nil, fmt.Errorf("waiting for poing serve to listen: %w\n%s", context.Cause(ctx), s.Output())
	}
}

// While returns a context that also ends when the server does.
func (s *Server) While(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		<-s.ended
		cancel(errors.New("poing serve has ended"))
	}()
	return ctx
}

// PID returns the id of the server's process.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Output returns what the server has printed.
func (s *Server) Output() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.String()
}

// Stop asks the server to end, waits for it, and returns how it ended.
func (s *Server) Stop() error {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	<-s.ended
	return s.err
}

// Kill ends the server as a crash would.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill()
	<-s.ended
}

const doneMark = "<!-- poing:done -->"

// Results returns the status comments of the runs that have ended on an issue
// or pull request, oldest first.
func Results(on *githubtest.Issue) []githubtest.Comment {
	return slices.DeleteFunc(on.Comments(), func(c githubtest.Comment) bool {
		return !strings.HasSuffix(c.Author, "[bot]") || !strings.Contains(c.Body, doneMark)
	})
}
