package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"poing/app/githubtest"
	"poing/internal/pgtest"
	"poing/providers/modeltest"
)

// fetch gets an address, or posts a form to it, and follows redirects.
func fetch(t testing.TB, client *http.Client, address string, form url.Values) (int, string) {
	t.Helper()
	get := client.Get
	if form != nil {
		get = func(address string) (*http.Response, error) { return client.PostForm(address, form) }
	}
	resp, err := get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return resp.StatusCode, string(body)
}

// visitor keeps cookies as a browser does.
type visitor struct {
	testing.TB
	client *http.Client
}

func newVisitor(t testing.TB) visitor {
	jar, _ := cookiejar.New(nil)
	return visitor{t, &http.Client{Jar: jar}}
}

func (v visitor) page(address string, form url.Values) string {
	v.Helper()
	status, body := fetch(v, v.client, address, form)
	if status != http.StatusOK {
		v.Fatalf("%s answered %d:\n%s", address, status, body)
	}
	return body
}

// dashboard logs in with the token that the server made, and returns the newest run's address.
func (w *World) dashboard() (visitor, string) {
	w.Helper()
	token, err := os.ReadFile(filepath.Join(w.Setup.Dir, "data", "dashboard-token"))
	if err != nil {
		w.Fatal(err)
	}
	v := newVisitor(w)
	return v, w.Server.URL + find(w, v.page(w.Server.URL+"/login", url.Values{"token": {string(token)}}), `href="(/runs/\w+)"`)
}

func find(t testing.TB, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
	return html.UnescapeString(match[1])
}

func until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func awaitOutput(t testing.TB, server *Server, words string) {
	t.Helper()
	until(t, "the server printing "+words, func() bool { return strings.Contains(server.Output(), words) })
}

// heldReview is a review whose model holds its first answer until release is called.
func heldReview(t *testing.T, options Options) (r *review, asked func(), release func()) {
	reached, reach := context.WithCancel(context.Background())
	released, release := context.WithCancel(t.Context())
	options.Model = meanwhile(func() { reach(); <-released.Done() }, edits(spelling))
	r = newReview(t, options)
	return r, func() {
		t.Helper()
		r.pull.Comment(maintainer, "/fix")
		until(t, "the model being asked", func() bool { return reached.Err() != nil })
	}, release
}

func TestFromSetupToAFixInTheDashboard(t *testing.T) {
	t.Parallel()
	w := Start(t, Options{Model: modeltest.Replies(edits(spelling)), Down: true})
	w.Setup.App = githubtest.App{}
	w.Serve()
	awaitOutput(t, w.Server, "/setup?token=")
	if status, body := fetch(t, http.DefaultClient, w.Server.URL+"/webhook", url.Values{}); status != http.StatusServiceUnavailable {
		t.Errorf("before the set-up a delivery got %d %s", status, body)
	}
	v := newVisitor(t)
	v.page(w.Server.URL+"/healthz", nil)
	v.page(find(t, w.Server.Output(), `(http\S+/setup\?token=\w+)`), nil)
	page := v.page(w.Server.URL+"/setup", url.Values{"name": {"poing-ai"}, "organization": {"acme"}, "address": {w.Server.URL}})
	page = v.page(find(t, page, `action="(http.*?)"`), url.Values{"manifest": {find(t, page, `name="manifest" value="(.*?)"`)}})
	page = v.page(w.GitHub.URL+find(t, page, `action="(.*?)"`), url.Values{})
	v.page(find(t, page, `href="(\S+/installations/new)"`), url.Values{})

	r := &review{World: w, repo: w.GitHub.CreateRepo("acme/greeter", githubtest.Files(greeter)...)}
	r.open(r.repo, githubtest.PullOptions{})
	r.fix()
	r.expectFixed()
	awaitOutput(t, w.Server, "run finished")
	run := find(t, v.page(w.Server.URL, nil), `href="/runs/(\w+)"`)
	expectWords(t, v.page(w.Server.URL+"/runs/"+run, nil), ">fixed<", r.pull.Head()[:7], "lacks its last letter", "Goodbye,", "Prompt", "sh test.sh")
	expectWords(t, w.Server.Output(), "run="+run)

	metrics := newVisitor(t).page(w.Server.URL+"/metrics", nil)
	expectWords(t, metrics, `poing_runs_total{status="fixed"} 1`, "poing_model_calls_total 1")
	if strings.Contains(metrics, "greeter") || strings.Contains(metrics, "acme") {
		t.Errorf("the metrics name the repository:\n%s", metrics)
	}
	for name, mode := range map[string]os.FileMode{"": 0o700, "app.json": 0o600, "dashboard-token": 0o600, "poing.db": 0o600} {
		if file, err := os.Stat(filepath.Join(w.Setup.Dir, "data", name)); err != nil || file.Mode().Perm() != mode {
			t.Errorf("data/%s: %v, %v", name, file, err)
		}
	}

	if err := w.Server.Stop(); err != nil {
		t.Error(err)
	}
	awaitOutput(t, w.Serve(), "working as the App")
	expectWords(t, v.page(w.Server.URL+"/runs/"+run, nil), ">fixed<")
	expectWords(t, v.page(w.Server.URL+"/setup/done?code=used&state=old", nil), "already set up", "/installations/new")
}

func TestServeFromVariablesAlone(t *testing.T) {
	r := newReview(t, Options{Down: true})
	app := r.Setup.App
	r.Setup.App, r.Setup.Env = githubtest.App{}, append(r.Setup.Env,
		fmt.Sprint("POING_APP_ID=", app.ID), "POING_WEBHOOK_SECRET="+app.WebhookSecret,
		`POING_PRIVATE_KEY="`+strings.ReplaceAll(string(app.PrivateKey), "\n", `\n`)+`"`,
		"POING_LOG_FORMAT=json", "POING_LOG_LEVEL=debug", "POING_DAILY_TOKENS=1000000")
	r.Serve()
	r.pull.Edit(maintainer, "Rotate "+app.WebhookSecret, app.WebhookSecret)
	r.fix()
	r.expectFixed()
	awaitOutput(t, r.Server, "run finished")
	for line := range strings.Lines(r.Server.Output()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, app.WebhookSecret) || strings.Contains(line, "ghs_") {
			t.Errorf("logged: %s", line)
		}
	}
	if v, run := r.dashboard(); strings.Contains(v.page(run, nil), app.WebhookSecret) {
		t.Error("the dashboard shows a secret")
	}
}

func TestServeSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	w := Start(t, Options{})
	key := filepath.Join(w.Setup.Dir, "app.pem")
	for _, test := range []struct{ env, args, want string }{
		{"", "--data-dir " + filepath.Join(w.Setup.Dir, "data"), "another poing serve"},
		{"", "--listen " + strings.TrimPrefix(w.Server.URL, "http://"), "--listen"},
		{"", "--listen 8080", "HOST:PORT"},
		{"POING_APP_ID=Iv23liabc", "", "not its client ID"},
		{"", "--daily-cost -1", "US dollars"},
		{"POING_MAX_COST=NaN", "", "US dollars"},
		{"", "--public-url https://poing,example.com", "neither a host name"},
		{"", "--workers 0", "--workers must"},
		{"POING_WORKERS=many", "", "POING_WORKERS is not a valid"},
		{"POING_CACHE_SIZE=40", "", "such as 512MiB"},
		{"", "--app-id 7", "private key is missing"},
		{"POING_PRIVATE_KEY=" + string(w.Setup.App.PrivateKey[:200]), "--app-id 7", "no whole private key"},
		{"", "--app-id 7 --private-key-file " + key, "check the App's id"},
		{"POING_DASHBOARD_TOKEN=short", "", "too short"},
		{"", "--database-url mysql://nobody:hunter2hunter2@", "postgres://"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		cmd := exec.CommandContext(ctx, w.Setup.Binary, slices.Concat([]string{"serve", "--listen", "127.0.0.1:0", "--data-dir", t.TempDir(),
			"--github-api-url", w.GitHub.APIURL, "--provider", "none"}, strings.Fields(test.args))...)
		cmd.Env = append(slices.Clip(w.Setup.Env), test.env)
		out, _ := cmd.CombinedOutput()
		cancel()
		if cmd.ProcessState.ExitCode() != 2 || !bytes.Contains(out, []byte(test.want)) || bytes.Contains(out, []byte("hunter2")) {
			t.Errorf("%.40s %s: %s, want %q in:\n%s", test.env, test.args, cmd.ProcessState, test.want, out)
		}
	}
}

func TestADrainLetsTheRunFinishAndKeepsNewRequests(t *testing.T) {
	r, asked, release := heldReview(t, Options{Flags: []string{"--drain", patience.String(), "--redeliver-every", "0"}})
	asked()
	ended := make(chan error, 1)
	go func() { ended <- r.Server.Stop() }()
	awaitOutput(t, r.Server, "draining")
	if status, _ := fetch(t, http.DefaultClient, r.Server.URL+"/healthz", nil); status != http.StatusServiceUnavailable {
		t.Errorf("while it drains, /healthz answers %d", status)
	}
	r.pull.Comment(maintainer, "/fix")
	release()
	if err := <-ended; err != nil {
		t.Errorf("it ended with %v", err)
	}
	r.expectFixed()
	r.Serve()
	r.Result(r.pull.Issue, 2)
}

func TestARunThatOutlastsTheDrainIsResumed(t *testing.T) {
	r, asked, _ := heldReview(t, Options{Flags: []string{"--drain", "0"}})
	asked()
	if err := r.Server.Stop(); err != nil || len(Results(r.pull.Issue)) > 0 {
		t.Errorf("it ended with %v and the results %+v", err, Results(r.pull.Issue))
	}
	r.Serve()
	r.Result(r.pull.Issue, 1)
	r.expectFixed()
}

func TestAServerThatOnlySeemedDeadDoublesNothing(t *testing.T) {
	r, asked, release := heldReview(t, Options{Flags: []string{"--database-url", pgtest.Database(t), "--takeover-after", "5s"}})
	asked()
	frozen := r.Server
	_ = frozen.cmd.Process.Signal(syscall.SIGSTOP)
	release() // its answer is there when it wakes
	r.Setup.Dir = t.TempDir()
	r.Serve()
	r.Result(r.pull.Issue, 1)
	pushes := len(r.GitHub.Calls(githubtest.MoveRef))
	_ = frozen.cmd.Process.Signal(syscall.SIGCONT)
	awaitOutput(t, frozen, "no longer this worker's")
	r.expectFixed()
	if n := len(r.GitHub.Calls(githubtest.MoveRef)); n != pushes || len(Results(r.pull.Issue)) != 1 {
		t.Errorf("%d pushes became %d; the comments are %+v", pushes, n, r.pull.Comments())
	}
}

func TestARunThatAlwaysKillsTheServerIsGivenUp(t *testing.T) {
	asked := make(chan struct{}, 10)
	r := newReview(t, Options{Model: func(int, string) string {
		asked <- struct{}{}
		<-t.Context().Done()
		return ""
	}})
	r.pull.Comment(maintainer, "/fix")
	// A checkpoint that the first kill forestalled starts the count again, so it may take more than five.
	for kills := 0; ; kills++ {
		until(t, "the model being asked, or the run's end", func() bool { return len(asked) > 0 || len(Results(r.pull.Issue)) > 0 })
		if len(asked) == 0 && kills >= 5 {
			break
		} else if len(asked) == 0 || kills == 10 {
			t.Fatalf("after %d kills the results are %+v", kills, Results(r.pull.Issue))
		}
		<-asked
		r.Kill()
		r.Serve()
	}
	expectWords(t, r.Result(r.pull.Issue, 1), "killed 5 times")
	r.expectUntouched()
	if n := len(byBot(r.pull.Comments())); n != 1 {
		t.Errorf("the bot wrote %d comments", n)
	}
}

func TestAFullDiskEndsTheRunAndNotTheServer(t *testing.T) {
	r := newReview(t, Options{Down: true, Flags: []string{"--no-sandbox"}})
	r.serveOnDiskOf(32 << 20)
	for range 2 {
		expectWords(t, r.fix(), "disk is full")
	}
	r.expectUntouched()
	newVisitor(t).page(r.Server.URL+"/healthz", nil)
}

func TestCancelAndRetryFromTheDashboard(t *testing.T) {
	r, asked, _ := heldReview(t, Options{})
	asked()
	v, run := r.dashboard()
	v.page(run+"/cancel", url.Values{})
	expectWords(t, r.Result(r.pull.Issue, 1), "stopped", "operator")
	r.expectUntouched()
	awaitOutput(t, r.Server, "run finished")
	v.page(run+"/retry", url.Values{})
	if result := r.Result(r.pull.Issue, 2); r.repo.ReadFile(r.pull.Head(), "farewell.sh") != mended {
		t.Errorf("the retry ended with:\n%s", result)
	}
}

func TestARepositoryThatSpentItsDayIsToldSo(t *testing.T) {
	const budget = 20_000
	wordy := strings.Repeat(" ", 3*budget) + edits(spelling)
	r := newReview(t, Options{Model: modeltest.Replies(wordy), Flags: []string{"--daily-tokens", fmt.Sprint(budget)}})
	r.fix()
	r.expectFixed()
	r.pull.StartThread(maintainer, githubtest.Place{Path: "farewell.sh", Line: 1}, "Now shout it.")
	expectWords(t, r.fix(), "tokens", "day")
	if n := len(r.Model.Prompts()); n != 1 {
		t.Errorf("the model was asked %d times", n)
	}
}

func TestAServerThatSpentItsDaysDollarsSaysSo(t *testing.T) {
	// The first answer's tokens cost more than the day has.
	wordy := strings.Repeat(" ", 60_000) + edits(spelling)
	r := newReview(t, Options{Model: modeltest.Replies(wordy), Flags: []string{"--price", "1,1,1000", "--daily-cost", "5", "--max-cost", "100"}})
	r.fix()
	r.expectFixed()
	r.pull.StartThread(maintainer, githubtest.Place{Path: "farewell.sh", Line: 1}, "Now shout it.")
	expectWords(t, r.fix(), "day")
	if n := len(r.Model.Prompts()); n != 1 {
		t.Errorf("the model was asked %d times", n)
	}
	v, _ := r.dashboard()
	find(t, v.page(r.Server.URL, nil), `Cost today</dt><dd>(\$[1-9]\d*\.\d\d) <small>of \$5\.00`)
	find(t, v.page(r.Server.URL+"/metrics", nil), `\npoing_cost_dollars_total ([1-9])`)
}

func TestRunsThatOverlapShareWhatIsLeftOfTheDay(t *testing.T) {
	var r *review
	// While the first run waits for a cheap answer, another spends the day's dollars.
	r = newReview(t, Options{Flags: []string{"--price", "1,1,1000", "--daily-cost", "5"}, Model: func(call int, _ string) string {
		if call > 0 {
			return strings.Repeat(" ", 60_000) + edits(spelling)
		}
		other := openMisspelt(r.repo, 1)
		other.Comment(maintainer, "/fix")
		_ = r.GitHub.Await(t.Context(), func() bool { return len(Results(other.Issue)) > 0 })
		return `{"lookups": [{"kind": "search", "query": "Goodby"}]}`
	}})
	expectWords(t, r.fix(), "used up its money for the day")
	if r.expectUntouched(); len(r.Model.Prompts()) != 2 {
		t.Errorf("the model was asked %d times", len(r.Model.Prompts()))
	}
}
