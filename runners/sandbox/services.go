package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// serviceWait is how long a service gets to answer.
const serviceWait = 3 * time.Minute

// Service is a server that runs beside a session's commands, on their
// loopback. It starts before the first of them and ends with the session.
type Service struct {
	Name  string
	Start string   // a shell script that stays in the foreground
	Ready string   // a shell script that succeeds once the server answers
	Env   []string // for both
}

// ServiceError means that a service did not start.
type ServiceError struct{ Name, Output string }

func (e *ServiceError) Error() string {
	return fmt.Sprintf("the service %s did not start:\n%s", e.Name, e.Output)
}

// WithServices returns e with more services.
func (e *Environment) WithServices(services ...Service) *Environment {
	next := *e
	next.services = slices.Concat(e.services, services)
	return &next
}

// watched runs a service's script, $1, with its output in $0.log, and leaves $0.ended when it is over.
const watched = `sh -ec "$1" >"$0.log" 2>&1; : >"$0.ended"`

// startServices starts all services at once, and then waits for each.
func (s *boxSession) startServices(ctx context.Context) error {
	if s.jail == nil && len(s.environment.services) > 0 {
		return errors.New("services need the sandbox")
	}
	for _, service := range s.environment.services {
		cmd := Command{Args: []string{"sh", "-c", watched, s.Scratch().Path + "/.service-" + service.Name, service.Start}, Env: service.Env, Timeout: serviceWait}
		start := call{Dir: innerRoot, Args: cmd.Args, Env: s.environ(cmd, innerRoot), Service: true}
		if _, err := s.jail.call(ctx, func(error) {}, cmd, start); err != nil {
			return err
		}
	}
	for _, service := range s.environment.services {
		if err := s.await(ctx, service); err != nil {
			return err
		}
	}
	return nil
}

var errNotReady = errors.New("not ready")

func (s *boxSession) await(ctx context.Context, service Service) error {
	files := ".service-" + service.Name
	// A service runs only while a command does, so that is where the waiting is done.
	ready := Command{Args: []string{"sh", "-c", `sh -ec "$0" || { sleep 0.05; exit 1; }`, service.Ready}, Env: service.Env, Timeout: serviceWait}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		exit, err := s.run(ctx, ready)
		if err != nil {
			return struct{}{}, backoff.Permanent(err)
		}
		if _, err := fs.Stat(s.Scratch().FS, files+".ended"); err == nil || exit.Limit != "" {
			return struct{}{}, backoff.Permanent(errNotReady)
		}
		if exit != (Exit{}) {
			return struct{}{}, errNotReady
		}
		return struct{}{}, nil
	}, backoff.WithBackOff(&backoff.ZeroBackOff{}), backoff.WithMaxElapsedTime(serviceWait))
	if !errors.Is(err, errNotReady) {
		return err
	}
	log, _ := fs.ReadFile(s.Scratch().FS, files+".log")
	return &ServiceError{service.Name, strings.TrimSpace(strings.ToValidUTF8(string(log[max(len(log)-2000, 0):]), ""))}
}
