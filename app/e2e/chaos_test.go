package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"poing/app/githubtest"
	"poing/internal/pgtest"
	"poing/webhook"
)

var (
	chaosRequests = flag.Int("chaos", 15, "how many requests each chaos run makes; the full run is 300")
	chaosSeed     = flag.Uint64("chaos-seed", 1, "the seed of the chaos runs")
)

func TestChaosOnSQLite(t *testing.T) { runChaos(t, 1, 0) }

func TestChaosOnPostgres(t *testing.T) {
	runChaos(t, 3, len(flows)/2, "--database-url", pgtest.Database(t), "--workers", "2", "--takeover-after", "6s")
}

// chaos is a World whose servers are killed at random, while one call in ten
// to GitHub and to the model fails. The seed fixes the choices but not how the
// processes interleave.
type chaos struct {
	*World
	calm                             atomic.Bool
	kills, gitHubFaults, modelFaults atomic.Int32

	mu      sync.Mutex
	random  *rand.Rand
	servers []*Server
	dirs    []string
	log     strings.Builder // of the servers that are gone
}

// subject is a pull request or an issue, and how often a fix was asked for there.
type subject struct {
	*githubtest.Issue
	repo   *githubtest.Repo
	pull   *githubtest.Pull
	before string
	asked  int
	// event, if set, starts the run in place of a plain command.
	event func()
	// ended and audit, if set, replace the wait for a result and the checks of it.
	ended func() bool
	audit func()
}

// A short run has room for half of the flows, from the one given.
func runChaos(t *testing.T, processes, firstFlow int, flags ...string) {
	t.Parallel()
	c := &chaos{random: rand.New(rand.NewPCG(*chaosSeed, 0)), servers: make([]*Server, processes), dirs: make([]string, processes)}
	c.World = Start(t, Options{Down: true, Flags: append(flags, "--redeliver-every", "3s"), Model: func(_ int, prompt string) string {
		switch {
		case strings.Contains(prompt, "<<<<<<<"):
			return keepBoth
		case strings.Contains(prompt, "No list"):
			return edits(replace("till.py", "[price for price in prices]", "prices"))
		case strings.Contains(prompt, "whom does"):
			return answer("Anyone at all.")
		case strings.Contains(prompt, "updates a dependency"):
			return adaptGreeting
		case strings.Contains(prompt, "Welcom,"):
			return edits(replace("welcome.sh", "Welcom,", "Welcome,"))
		case strings.Contains(prompt, "This word lacks"):
			return edits(spelling)
		}
		return repairGreeting
	}})
	subjects := c.prepare(*chaosRequests, firstFlow)
	c.GitHub.Subscribe(webhook.EventNames()...)
	c.Setup.Flags = append(c.Setup.Flags, "--api-base", c.forward(c.toModel)+"/v1")
	c.GitHub.SetWebhookURL(c.forward(c.toServer) + "/webhook")
	t.Cleanup(c.stop)
	for i := range processes {
		c.launch(i)
	}

	began := time.Now()
	c.failGitHub()
	var asking sync.WaitGroup
	defer asking.Wait()
	defer c.calm.Store(true)
	asking.Go(func() { c.ask(subjects) })
	c.killUntilAnswered(subjects)
	c.calm.Store(true)
	asking.Wait()
	c.settle()

	fixed := 0
	for _, s := range subjects {
		if c.audit(s) {
			fixed++
		}
	}
	t.Logf("%d requests on %d subjects, %d of them fixed, in %s; %d kills, %d takeovers, %d of %d GitHub calls and %d model calls failed",
		*chaosRequests, len(subjects), fixed, time.Since(began).Round(time.Second), c.kills.Load(), strings.Count(c.output(), "run taken over"),
		c.gitHubFaults.Load(), len(c.GitHub.Calls()), c.modelFaults.Load())
	// A run may end in a comment that gives up, but few should.
	if fixed < len(subjects)*3/4 || c.kills.Load() == 0 || c.gitHubFaults.Load() == 0 {
		t.Error("the run proves too little")
	}
}

func (c *chaos) roll(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.random.IntN(n)
}

// prepare opens pull requests and issues. Some pull requests are asked twice,
// and two subjects in five take another flow.
func (c *chaos) prepare(requests, flow int) (subjects []*subject) {
	c.GitHub.CreateRepo("acme/.github", githubtest.File{Path: "poing.json", Content: `{"fix": {"protected_paths": ["shared/**"]}}`})
	var repos []*githubtest.Repo
	for i := range 3 {
		files := githubtest.Files(greeter)
		if i == 0 {
			files = append(files, githubtest.File{Path: "welcome.sh", Content: "echo \"Welcom, $1\"\n"})
		}
		repos = append(repos, c.GitHub.CreateRepo(fmt.Sprint("acme/greeter", i), files...))
	}
	for i := 0; requests > 0; i++ {
		s := &subject{repo: repos[i%len(repos)], asked: 1}
		if i%5 == 2 || i%5 == 4 {
			s = c.openFlow(flow)
			flow++
		} else if s.repo == repos[0] {
			s.Issue = s.repo.OpenIssue(maintainer, "A word in welcome.sh lacks its last letter", "It is the first.")
		} else {
			s.pull = openMisspelt(s.repo, i)
			s.Issue, s.before = s.pull.Issue, s.pull.Head()
			if i%5 == 1 {
				s.asked = min(2, requests)
			}
		}
		subjects, requests = append(subjects, s), requests-s.asked
	}
	return subjects
}

// openMisspelt opens a repository's nth pull request, each with a tree of its own.
func openMisspelt(repo *githubtest.Repo, n int) *githubtest.Pull {
	branch := fmt.Sprint("farewell", n)
	repo.Commit(branch, maintainer, githubtest.File{Path: "farewell.sh", Content: fmt.Sprintf("%s# %d\n", misspelt, n)})
	pull := repo.OpenPull(githubtest.PullOptions{Branch: branch})
	pull.StartThread(maintainer, githubtest.Place{Path: "farewell.sh", Line: 1}, "This word lacks its last letter.")
	return pull
}

// ask keeps a few requests ahead of the results, so that some arrive while a
// server is down. GitHub sends one in ten twice.
func (c *chaos) ask(subjects []*subject) {
	const ahead = 8
	for i, s := range subjects {
		for !c.calm.Load() && c.Context().Err() == nil && i-answered(subjects[:i]) >= ahead {
			time.Sleep(200 * time.Millisecond)
		}
		for range s.asked {
			if s.event != nil {
				s.event()
			} else {
				s.Comment(maintainer, "/fix")
			}
			if deliveries := c.GitHub.Deliveries(); c.roll(10) == 0 {
				c.GitHub.Redeliver(deliveries[len(deliveries)-1])
			}
		}
	}
}

func answered(subjects []*subject) (n int) {
	for _, s := range subjects {
		if s.ended != nil && s.ended() || s.ended == nil && len(Results(s.Issue)) >= s.asked {
			n++
		}
	}
	return n
}

// forward starts a proxy that sends each request where choose says, or fails it.
func (c *chaos) forward(choose func() string) string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fail := func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
		if target, _ := url.Parse(choose()); target.Host == "" {
			fail(w, r, nil)
		} else {
			(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, ErrorHandler: fail}).ServeHTTP(w, r)
		}
	}))
	c.Cleanup(proxy.Close)
	return proxy.URL
}

func (c *chaos) toModel() string {
	if !c.calm.Load() && c.roll(10) == 0 {
		c.modelFaults.Add(1)
		return ""
	}
	return c.Model.URL
}

// toServer balances deliveries over the servers that are up.
func (c *chaos) toServer() string {
	first := c.roll(len(c.dirs))
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.servers {
		if server := c.servers[(first+i)%len(c.servers)]; server != nil {
			return server.URL
		}
	}
	return ""
}

// failGitHub fails one call in ten, half of them after they took effect.
func (c *chaos) failGitHub() {
	if c.calm.Load() {
		return
	}
	c.GitHub.Inject(githubtest.Fault{
		Skip: c.roll(19), Status: []int{500, 502, 503}[c.roll(3)], After: c.roll(2) == 0,
		Do: func() { c.gitHubFaults.Add(1); c.failGitHub() },
	})
}

func (c *chaos) launch(i int) {
	setup := c.Setup
	if setup.Dir = c.dirs[i]; setup.Dir == "" {
		setup.Dir = c.TempDir()
	}
	ctx, cancel := context.WithTimeout(c.Context(), patience)
	defer cancel()
	server, err := Launch(ctx, setup)
	if err != nil {
		c.Fatal(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.servers[i], c.dirs[i] = server, setup.Dir
}

func (c *chaos) kill(i int) {
	server := c.servers[i]
	server.Kill()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.servers[i] = nil
	c.log.WriteString(server.Output() + "killed\n")
}

// killUntilAnswered measures the time between kills in GitHub calls, so that a
// slow machine is treated no worse than a fast one.
func (c *chaos) killUntilAnswered(subjects []*subject) {
	gap := min(16**chaosRequests, 400)
	nextKill, done, progressed := gap/2, 0, time.Now()
	for ; done < len(subjects); time.Sleep(time.Duration(c.roll(100)) * time.Millisecond) {
		if n := answered(subjects); n > done {
			done, progressed = n, time.Now()
		} else if time.Since(progressed) > 2*patience {
			c.Errorf("%d of %d subjects are answered, and nothing more happens", done, len(subjects))
			return
		}
		if calls := len(c.GitHub.Calls()) - len(c.GitHub.Calls("GET /app/hook/deliveries", "POST /app/hook/deliveries/{delivery_id}/attempts")); calls >= nextKill {
			victim := c.roll(len(c.dirs))
			c.kill(victim)
			c.kills.Add(1)
			// The full run needs more than an hour's calls, and would pause until the next.
			c.GitHub.LimitRate(githubtest.Core, 5000, time.Hour)
			// One machine in three never comes back: the others take over its runs.
			if len(c.dirs) > 1 && c.kills.Load()%3 == 1 {
				c.dirs[victim] = ""
			}
			time.Sleep(time.Duration(c.roll(400)) * time.Millisecond)
			c.launch(victim)
			nextKill = calls + gap/2 + c.roll(gap)
		}
	}
}

var waitingRuns = regexp.MustCompile(`poing_queue_runs\{.*\} [1-9]`)

// settle waits until the queue has stayed empty for a while, so that anything
// that was going to be done twice has been.
func (c *chaos) settle() {
	deadline := time.Now().Add(patience)
	for empty := 0; empty < 10; time.Sleep(200 * time.Millisecond) {
		_, metrics := fetch(c, http.DefaultClient, c.servers[0].URL+"/metrics", nil)
		if empty++; waitingRuns.MatchString(metrics) {
			empty = 0
		}
		if time.Now().After(deadline) {
			c.Errorf("the queue never emptied: %q", waitingRuns.FindAllString(metrics, -1))
			return
		}
	}
}

// audit checks that each request on a subject had one result, and that nothing
// was done twice. It reports whether the subject was fixed.
func (c *chaos) audit(s *subject) bool {
	if s.audit != nil {
		s.audit()
		return true
	}
	name := fmt.Sprintf("%s#%d", s.repo.FullName(), s.Number)
	comments, results := byBot(s.Comments()), Results(s.Issue)
	if len(comments) != s.asked || len(results) != s.asked {
		c.Errorf("%s: %d requests got %d comments, %d of them results: %+v", name, s.asked, len(comments), len(results), comments)
		return false
	}
	pull, before := s.pull, s.before
	if pull == nil {
		pulls := slices.DeleteFunc(s.repo.Pulls(), func(p *githubtest.Pull) bool { return !strings.HasPrefix(p.Title(), fmt.Sprintf("fix(#%d)", s.Number)) })
		if len(pulls) > 1 {
			c.Errorf("%s has %d pull requests", name, len(pulls))
		}
		if len(pulls) == 0 {
			c.Logf("%s got no pull request:\n%s", name, results[0].Body)
			return false
		}
		pull, before = pulls[0], s.repo.Head(githubtest.DefaultBranch)
	}
	switch commits := s.repo.Git("rev-list", "--first-parent", "--count", before+".."+pull.Head()); {
	case commits == "0":
		c.Logf("%s got no commit:\n%s", name, results[0].Body)
		return false
	case commits != "1":
		c.Errorf("%s got %s commits", name, commits)
	case s.event != nil:
		expectWords(c, results[0].Body, pull.Head()[:7])
	case strings.Contains(results[0].Body, "Could not finish") && (s.pull == nil || len(pull.Threads()[0].Comments) <= 2):
		c.Logf("%s was given up after its push:\n%s", name, results[0].Body)
		return false
	case s.pull == nil:
		expectWords(c, results[0].Body, fmt.Sprint(pull.Number))
	default:
		if thread := pull.Threads()[0]; len(thread.Comments) != 2 || !thread.Resolved {
			c.Errorf("%s: the thread is %+v, after %+v", name, thread, results)
		}
		if !slices.ContainsFunc(results, func(r githubtest.Comment) bool { return strings.Contains(r.Body, pull.Head()[:7]) }) {
			c.Errorf("%s: no result names the commit: %+v", name, results)
		}
	}
	return true
}

func (c *chaos) output() string {
	text := c.log.String()
	for _, server := range c.servers {
		if server != nil {
			text += server.Output()
		}
	}
	return text
}

func (c *chaos) stop() {
	c.calm.Store(true)
	c.GitHub.SetWebhookURL("")
	for i, server := range c.servers {
		if server != nil {
			c.kill(i)
		}
	}
	if c.Failed() {
		c.Logf("the servers printed:\n%s", c.output())
	}
}
