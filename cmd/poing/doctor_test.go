package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/cmd/poing/doctor"
	"poing/internal/testenv"
	"poing/providers/modeltest"
)

// runDoctor runs the command in dir with nothing of the user's but the PATH.
func runDoctor(t *testing.T, dir string, env []string, args ...string) (string, int) {
	t.Helper()
	cmd := exec.Command(testenv.Binary(t), append([]string{"doctor", "-C", dir}, args...)...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "POING_PROVIDER=none"}, env...)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

// wantTrials takes each wanted trial as "area status words".
func wantTrials(t *testing.T, dir string, env, args []string, exit int, wanted ...string) {
	t.Helper()
	out, status := runDoctor(t, dir, env, append(args, "-o", "json")...)
	var got struct {
		OK     bool
		Checks []doctor.Trial
	}
	if err := json.Unmarshal([]byte(out), &got); err != nil || status != exit || got.OK != (exit == 0) {
		t.Fatalf("exit status %d, %v:\n%s", status, err, out)
	}
	for _, want := range wanted {
		f := strings.SplitN(want, " ", 3)
		if !slices.ContainsFunc(got.Checks, func(c doctor.Trial) bool {
			return c.Area == f[0] && string(c.Status) == f[1] && strings.Contains(c.Detail, f[2])
		}) {
			t.Errorf("no %q in\n%s", want, out)
		}
	}
}

func appEnviron(hub *githubtest.Server) []string {
	app := hub.App()
	return []string{
		fmt.Sprint("POING_APP_ID=", app.ID), "POING_PRIVATE_KEY=" + string(app.PrivateKey),
		"POING_WEBHOOK_SECRET=" + app.WebhookSecret, "POING_GITHUB_API_URL=" + hub.APIURL,
	}
}

func TestDoctorFindsAllWell(t *testing.T) {
	testenv.Need(t, "bwrap")
	model := modeltest.Start(modeltest.Replies("OK"))
	defer model.Close()
	dir := testenv.Repo(t, "-- poing.json --\n"+fmt.Sprintf(`{"fix": {"test_command": "mark ran", "env": {"PATH": %q}, "max_retry": 1}}`, "own:"+os.Getenv("PATH"))+"\n-- own/mark --\ntouch $1\n")
	if err := os.Chmod(filepath.Join(dir, "own", "mark"), 0o700); err != nil {
		t.Fatal(err)
	}
	wantTrials(t, dir, appEnviron(githubtest.New(t)), model.Flags(), 0,
		"config ok poing.json", `config warning "max_retries"`, "toolchains ok mark ran", "sandbox ok bubblewrap",
		"model ok scripted answers", "embeddings skipped words", "app ok accepts the key")
	if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil || len(model.Prompts()) != 1 {
		t.Errorf("the check was run, or the model was asked %d times", len(model.Prompts()))
	}
}

func TestDoctorSaysHowToMendEachThing(t *testing.T) {
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer refusing.Close()
	hub := githubtest.New(t)
	hub.ChangeApp(func(app *githubtest.App) { app.Events = []string{"issues"} })
	git, _ := exec.LookPath("git")
	onlyGit := t.TempDir()
	for name, target := range map[string]string{"git": git, "sh": "/bin/sh"} {
		if err := os.Symlink(target, filepath.Join(onlyGit, name)); err != nil {
			t.Fatal(err)
		}
	}

	wantTrials(t, testenv.Repo(t, "-- go.mod --\nmodule shop\n-- shop.go --\npackage shop\n"),
		append(appEnviron(hub), "POING_WEBHOOK_SECRET=", "OPENAI_API_KEY=a-wrong-key", "PATH="+onlyGit),
		[]string{"--provider", "openai", "--api-base", refusing.URL}, 1,
		"toolchains failed go is not installed", "model failed set OPENAI_API_KEY",
		"app failed event issue_comment", "app failed POING_WEBHOOK_SECRET")
	wantTrials(t, testenv.Repo(t, "-- poing.json --\n\"fix\": {}"), append(appEnviron(hub), "POING_APP_ID=999999"), []string{"--no-sandbox"}, 1,
		"config failed outer braces", "toolchains skipped settings", "sandbox warning unconfined", "model warning GEMINI_API_KEY", "app failed its private key")
}

func TestDoctorNeedsNoRepositoryAndNoApp(t *testing.T) {
	for output, want := range map[string]string{"terminal": "skipped  app         no GitHub App is set up", "markdown": "| app | skipped | `no GitHub App"} {
		if out, status := runDoctor(t, t.TempDir(), nil, "-o", output); status != 0 || !strings.Contains(out, want) {
			t.Errorf("exit status %d:\n%s", status, out)
		}
	}
}

func TestDoctorSeesThatPytestLacksAPlugin(t *testing.T) {
	testenv.Need(t, "pytest")
	dir := testenv.Repo(t, "-- pytest.ini --\n[pytest]\naddopts = --of-a-plugin\n-- test_a.py --\ndef test_a(): pass\n-- poing.json --\n"+`{"test_command": "pytest"}`)
	wantTrials(t, dir, nil, nil, 1, "toolchains failed --of-a-plugin")
}
