// Demo plays a whole /fix on a pull request and prints the conversation. The
// server, git, the sandbox and the tests are real; only GitHub is a stand-in.
//
//	go run ./cmd/demo [-keep] [flags of poing serve]
//
// With no --provider it shows the repairs that need no model. With one, the
// reviewer also asks for a change in plain words. -keep leaves everything
// running, so that the run can be seen on the dashboard.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"poing/app/e2e"
	"poing/app/githubtest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "-keep" || arg == "--keep" })
	keep := len(flags) < len(args)
	withModel := slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "--provider") || strings.HasPrefix(flag, "-p") })
	if !withModel {
		flags = append(flags, "--provider", "none")
	}
	for _, program := range []string{"git", "python3"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("it needs %s: install that", program)
		}
	}
	dir, err := os.MkdirTemp("", "poing-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	show := newPrinter(out)
	show.note("Building poing, and starting it beside a stand-in for GitHub.")
	binary := filepath.Join(dir, "poing")
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", binary, "poing/cmd/poing")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building poing: %w\n%s", err, output)
	}
	gh := githubtest.Start(githubtest.Options{Dir: filepath.Join(dir, "github")})
	defer gh.Close()
	token := rand.Text()
	// The operator's own POING_ settings could name a real database or App.
	environ := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "POING_") })
	server, err := e2e.Launch(ctx, e2e.Setup{
		Binary: binary, Dir: dir, App: gh.App(), APIURL: gh.APIURL, GraphQLURL: gh.GraphQLURL,
		Flags: flags, Env: append(environ, "POING_DASHBOARD_TOKEN="+token),
	})
	if err != nil {
		return err
	}
	defer server.Kill()
	gh.SetWebhookURL(server.URL + "/webhook")

	if err := play(server.While(ctx), gh, show, withModel); err != nil {
		return fmt.Errorf("%w\npoing serve printed:\n%s", err, server.Output())
	}
	if keep {
		show.note(fmt.Sprintf("The dashboard is at %s; log in with %s. Ctrl-C ends the demo.", server.URL, token))
		<-ctx.Done()
	}
	return nil
}
