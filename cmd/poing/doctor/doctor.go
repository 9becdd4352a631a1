// Package doctor tries each thing that Poing needs, and says how to fix it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"poing/app/github"
	"poing/app/server"
	"poing/config"
	"poing/internal/workspace"
	"poing/providers"
	"poing/providers/catalog"
	"poing/runners"
	"poing/runners/sandbox"
	"poing/runners/tools"
)

// Health is how one trial ended. Only Broken makes the command fail.
type Health string

// The ways to end.
const (
	Healthy Health = "ok"
	Unused  Health = "skipped"
	Weak    Health = "warning"
	Broken  Health = "failed"
)

// A Trial is one thing that the doctor tried.
type Trial struct {
	Area   string `json:"area"`
	Status Health `json:"status"`
	Detail string `json:"detail"` // with how to fix it, unless all is well
}

// trialTimeout leaves a large local model the time to load.
const trialTimeout = 3 * time.Minute

func tried(area string, status Health, format string, args ...any) []Trial {
	return []Trial{{area, status, fmt.Sprintf(format, args...)}}
}

// NewViews makes the views in which the other commands run a tree's checks.
type NewViews func(*workspace.Local, config.Fix, sandbox.LocalOptions) *sandbox.Local

// Examine tries each area for the folder dir, side by side since several wait for a network.
func Examine(ctx context.Context, dir string, o server.Options, newViews NewViews) []Trial {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	tree, settings, found := tryConfig(ctx, dir)
	credentials, noApp := config.LoadCredentials(o.DataDir, o.App)

	areas := []func() []Trial{
		func() []Trial { return found },
		func() []Trial { return tryToolchains(ctx, tree, settings, newViews) },
		func() []Trial { return trySandbox(ctx, o.Sandbox, !errors.Is(noApp, config.ErrNoApp)) },
		func() []Trial { return tryPrograms(!errors.Is(noApp, config.ErrNoApp)) },
		func() []Trial { return tryModel(ctx, o.Provider, settings) },
		func() []Trial { return tryApp(ctx, o, credentials, noApp) },
	}
	results := make([][]Trial, len(areas))
	var all sync.WaitGroup
	for i, try := range areas {
		all.Go(func() { results[i] = try() })
	}
	all.Wait()
	return slices.Concat(results...)
}

// tryConfig returns no tree if there is no work tree or its settings are unreadable.
func tryConfig(ctx context.Context, dir string) (*workspace.Local, config.Fix, []Trial) {
	const area = "config"
	tree, err := workspace.OpenLocal(ctx, dir)
	var notes []string
	if err == nil {
		notes, err = tree.Recover()
	}
	if err != nil { // a server needs none
		return nil, config.Default(), tried(area, Weak, "%v", err)
	}
	var files []string
	settings, warnings, err := config.Load(func(name string) ([]byte, error) {
		data, err := os.ReadFile(filepath.Join(tree.Root(), name))
		if err == nil {
			files = append(files, name)
		}
		return data, err
	})
	if err != nil {
		return nil, config.Default(), tried(area, Broken, "%v", err)
	}
	used := "no poing.json, so the defaults apply"
	if len(files) > 0 {
		used = files[0] + " is valid"
	}
	trials := tried(area, Healthy, "%s", used)
	for _, warning := range append(notes, warnings...) {
		trials = append(trials, Trial{area, Weak, warning})
	}
	return tree, settings, trials
}

func tryToolchains(ctx context.Context, tree *workspace.Local, settings config.Fix, newViews NewViews) []Trial {
	const area = "toolchains"
	if tree == nil {
		return tried(area, Unused, "they are tried in a work tree whose settings can be read")
	}
	suite, err := runners.Detect(tree, settings)
	if err != nil {
		return tried(area, Broken, "%v", err)
	}
	if len(suite.Checks()) == 0 {
		return tried(area, Weak, "%s", suite.Hint())
	}
	views := newViews(tree, settings, sandbox.LocalOptions{})
	defer views.Close()
	session, err := views.Open(ctx)
	if err != nil {
		return tried(area, Broken, "%v", err)
	}
	defer session.Close()
	confinement := Weak
	if views.Confined(ctx) {
		confinement = Healthy
	}
	trials := tried("local runs", confinement, "%s", views.Describe(ctx))
	for _, check := range suite.Checks() {
		missing, err := suite.CannotStart(ctx, session, check)
		switch {
		case err != nil:
			return append(trials, tried(area, Broken, "%s: %v", check.Name, err)...)
		case missing != "" && check.Optional:
			trials = append(trials, tried(area, Weak, "%s: %s", check.Name, missing)...)
		case missing != "":
			trials = append(trials, tried(area, Broken, "%s: %s", check.Name, missing)...)
		default:
			trials = append(trials, tried(area, Healthy, "%s (from %s)", check.Command, check.Source)...)
		}
	}
	return trials
}

// trySandbox counts the lack of one as a failure only where an App needs it.
func trySandbox(ctx context.Context, options sandbox.Options, needed bool) []Trial {
	const area = "sandbox"
	var err error
	if options.Dir, err = os.MkdirTemp("", "poing-doctor-"); err != nil {
		return tried(area, Broken, "%v; set TMPDIR to a folder that can be written", err)
	}
	defer os.RemoveAll(options.Dir)
	box, err := sandbox.New(ctx, options)
	switch {
	case err != nil && needed:
		return tried(area, Broken, "%v", err)
	case err != nil:
		return tried(area, Weak, "%v\nOnly work that comes from GitHub needs it.", err)
	case options.Disabled:
		return tried(area, Weak, "%s; drop --no-sandbox unless this machine is disposable", box)
	}
	return tried(area, Healthy, "%s", box)
}

// tryPrograms looks for those that Poing itself starts.
func tryPrograms(serves bool) (trials []Trial) {
	const area = "programs"
	if file, err := exec.LookPath("git"); err != nil {
		trials = tried(area, Broken, "git is not on the PATH; install it")
	} else {
		trials = tried(area, Healthy, "git is %s", file)
	}
	switch err := tools.Available(os.Getenv); {
	case err == nil:
		return append(trials, Trial{area, Healthy, "micromamba can fetch the tools and services that this machine lacks"})
	case serves:
		return append(trials, Trial{area, Weak, err.Error()})
	default:
		return append(trials, Trial{area, Unused, err.Error() + "\nOnly poing init and work that comes from GitHub use it."})
	}
}

func tryModel(ctx context.Context, operator config.Provider, repo config.Fix) (trials []Trial) {
	const area = "model"
	report := func(area string, status Health, format string, args ...any) []Trial {
		trials = append(trials, tried(area, status, format, args...)...)
		return trials
	}
	conn, err := catalog.Open(ctx, catalog.Options{Operator: operator, Repo: repo, Notify: func(note string) { report(area, Weak, "%s", note) }})
	if err != nil {
		return report(area, Broken, "%v", err)
	}
	if conn.Model == nil {
		return report(area, Weak, "none, so only fixes that need no model are made; set a key such as GEMINI_API_KEY, or start Ollama")
	}
	traits, err := conn.Model.Traits(ctx)
	var answer providers.Response
	if err == nil && !traits.TakesFiles {
		// The limit keeps it cheap; an answer that it cuts off is proof enough.
		answer, err = conn.Model.Generate(ctx, providers.Request{Messages: []providers.Message{{Role: providers.User, Text: "Say OK."}}, MaxOutputTokens: 16})
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return report(area, Broken, "%s gave no answer in %s; check the server, or choose a faster --model", conn.Name, trialTimeout)
	case err != nil:
		return report(area, Broken, "%v", err)
	case traits.TakesFiles:
		report(area, Unused, "%s: %s is paid by the run, so it is not asked; the embeddings try its key", conn.Name, traits.Name)
	default:
		report(area, Healthy, "%s: %s answers", conn.Name, answer.Model)
	}
	if traits.Small {
		report(area, Weak, "%s is a small model, which manages simple fixes only; choose a larger --model for more", traits.Name)
	}

	err = providers.ErrNoEmbeddings
	if conn.Embedder != nil {
		_, err = conn.Embedder.Embed(ctx, providers.Query, []string{"doctor"})
	}
	switch {
	case errors.Is(err, providers.ErrNoEmbeddings):
		return report("embeddings", Unused, "none, so files are ranked by their words; POING_EMBEDDING_MODEL names a model")
	case errors.Is(err, providers.ErrKey):
		return report("embeddings", Broken, "%v", err)
	case err != nil:
		return report("embeddings", Weak, "%v\nPOING_EMBEDDING_MODEL names another model, or none.", err)
	}
	return report("embeddings", Healthy, "%s", conn.Embedder.Name())
}

// tryApp is given what loading the credentials returned.
func tryApp(ctx context.Context, o server.Options, credentials config.Credentials, err error) []Trial {
	const area = "app"
	if errors.Is(err, config.ErrNoApp) {
		return tried(area, Unused, "%v", err)
	} else if err != nil {
		return tried(area, Broken, "%v", err)
	}
	app, err := github.NewApp(github.AppConfig{ID: credentials.AppID, PrivateKey: []byte(credentials.PrivateKey), APIURL: o.APIURL, GraphQLURL: o.GraphQLURL})
	if err != nil {
		return tried(area, Broken, "%v", err)
	}
	info, err := app.Info(ctx)
	if github.Refused(err) {
		return tried(area, Broken, "%v", err)
	} else if err != nil {
		return tried(area, Broken, "%v; check the network and --github-api-url", err)
	}
	trials := tried(area, Healthy, "GitHub accepts the key of %s, owned by %s", info.Slug, info.Owner)
	if missing := info.Missing(); len(missing) > 0 {
		trials = append(trials, tried(area, Broken, "it lacks %s; add that in the App's settings on GitHub, and accept it for each installation", strings.Join(missing, ", "))...)
	}
	if events := info.SwitchOn(); len(events) > 0 {
		trials = append(trials, tried(area, Weak, "subscribe to these events in the App's settings on GitHub:\n%s", strings.Join(events, "\n"))...)
	}
	if credentials.WebhookSecret == "" {
		trials = append(trials, Trial{area, Broken, "every delivery would be refused: give the App a webhook secret, and set POING_WEBHOOK_SECRET to it"})
	}
	return trials
}
