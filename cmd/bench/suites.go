package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"poing/app/e2e"
	"poing/app/githubtest"
	"poing/cmd/bench/jsonl"
	"poing/fixer/patch"
	"poing/fixer/reply"
	"poing/internal/testenv"
)

const (
	thinking = time.Second
	// slowLimit is how soon after the model's answer a fix is to be pushed, where the suite is too slow to run whole.
	slowLimit = 2 * time.Minute
)

// suite is a real repository, with its own tests and no settings.
type suite struct {
	Clone string // a folder; its HEAD is used
	// Setup installs, and Test runs the suite, by hand. Lint is the rest of its CI. With no Test, the suite is too slow for that.
	Setup, Test, Lint string
	// Find stands once in the file at Path. Right is as good in its place, and Wrong breaks a test.
	Path, Find, Right, Wrong string
	Regressions              [][]patch.Edit // each breaks a test of the whole suite
}

// script is a model that gives some replies in turn, and then gives up.
type script struct {
	mu       sync.Mutex
	replies  [][]patch.Edit
	answered time.Time
}

var findingInPrompt = regexp.MustCompile(`<finding id="(F\d+)"`)

func (s *script) answer(_ int, prompt string) string {
	time.Sleep(thinking)
	s.mu.Lock()
	defer s.mu.Unlock()
	var r reply.Reply
	if s.answered = time.Now(); len(s.replies) > 0 {
		r.Edits, s.replies = s.replies[0], s.replies[1:]
		return encode(r)
	}
	for _, m := range findingInPrompt.FindAllStringSubmatch(prompt, -1) {
		r.Declined = append(r.Declined, reply.Decline{Finding: m[1], Reason: "I have no other edit."})
	}
	return encode(r)
}

// play has a new pull request fixed, which touches a file and has a thread on it.
// It returns how long after the model's last answer the push came.
func (s *script) play(h *hosted, file string, replies ...[]patch.Edit) (f flow, afterAnswer time.Duration) {
	h.pulls++
	branch, comment := fmt.Sprint("work-", h.pulls), "//"
	if filepath.Ext(file) == ".py" {
		comment = "#"
	}
	content := fmt.Sprintf("%s\n\n%s Revision %d.\n", strings.TrimRight(h.repo.ReadFile(githubtest.DefaultBranch, file), "\n"), comment, h.pulls)
	h.repo.Commit(branch, githubtest.Maintainer, githubtest.File{Path: file, Content: content})
	pull := h.repo.OpenPull(githubtest.PullOptions{Branch: branch})
	pull.StartThread(githubtest.Maintainer, githubtest.Place{Path: file, Line: strings.Count(content, "\n")}, "Please tidy this file.")
	s.mu.Lock()
	s.replies = replies
	s.mu.Unlock()
	f = h.try(pull.Issue, "/fix")
	s.mu.Lock()
	defer s.mu.Unlock()
	return f, f.began.Add(f.push).Sub(s.answered)
}

// left is how many of its replies were not asked for.
func (s *script) left() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.replies)
}

func edit(file, find, with string) []patch.Edit {
	return []patch.Edit{{Op: patch.Replace, Path: file, Find: find, Replace: with, Findings: []string{"F1"}}}
}

func measureSuites(b *bench) {
	suites, err := jsonl.Read[suite](b.suites)
	b.check(err)
	var errs []error
	for _, s := range suites {
		if err := b.try(b.ctx, func(b *bench) { b.measureSuite(s) }); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", filepath.Base(s.Clone), err))
		}
	}
	b.check(errors.Join(errs...))
}

func (b *bench) measureSuite(s suite) {
	name, model := filepath.Base(s.Clone), &script{}
	h := b.host(project{name, s.Clone}, e2e.Options{Model: model.answer})
	right := edit(s.Path, s.Find, s.Right)
	first, _ := model.play(h, s.Path, right)
	if first.mustPush(h); s.Test == "" {
		b.note(name, "the first run: pushed after %s", brief(first.push))
		f, took := model.play(h, s.Path, right)
		f.mustPush(h)
		b.judge(name, slowLimit.String(), took <= slowLimit, "pushed %s after the model's answer", brief(took))
	} else {
		byHand, plain := b.byHand(s)
		b.judge(name, "no slower", first.push <= byHand+thinking, "the first run: pushed after %s; by hand, %s", brief(first.push), brief(byHand))
		b.judgeAttempts(h, model, name, plain, s.Path, right, edit(s.Path, s.Find, s.Wrong), edit(s.Path, s.Wrong, s.Right))
	}
	caught := 0
	for _, regression := range s.Regressions {
		f, _ := model.play(h, s.Path, regression)
		if f.push == 0 && strings.Contains(f.report, "new failures") {
			caught++
		}
		b.note(name, "a regression in %s: pushed: %t, after %s", regression[0].Path, f.push > 0, brief(f.done))
	}
	if n := len(s.Regressions); n > 0 {
		b.judge(name, "95%", caught*100 >= 95*n, "%d of %d regressions were caught", caught, n)
	}
}

// judgeAttempts times a right first attempt, and a wrong one with its correction, on commits whose baseline is not known.
func (b *bench) judgeAttempts(h *hosted, model *script, name string, suite time.Duration, file string, right, wrong, correction []patch.Edit) {
	for _, replies := range [][][]patch.Edit{{right}, {wrong, correction}} {
		f, _ := model.play(h, file, replies...)
		if f.mustPush(h); model.left() > 0 {
			b.Fatalf("the wrong edit was pushed:\n%s", f.report)
		}
		ratio := float64(f.push) / float64(suite+time.Duration(len(replies))*thinking)
		b.judge(name, "1.25 times", ratio <= 1.25, "%d attempts: pushed after %s, %.2f times the model's time and one suite of %s", len(replies), brief(f.push), ratio, brief(suite))
	}
}

// byHand times a clone, its install and its CI with empty caches, and then one more run of the suite after the edit.
func (b *bench) byHand(s suite) (first, plain time.Duration) {
	dir, caches := b.TempDir(), b.TempDir()
	env := []string{"XDG_CACHE_HOME=" + caches, "GOCACHE=" + caches + "/go", "GOMODCACHE=" + caches + "/mod", "npm_config_cache=" + caches + "/npm"}
	run := func(line string) time.Duration {
		return b.expect(0, command{dir, env, []string{"sh", "-ec", line}}).wall
	}
	began := time.Now()
	testenv.Git(b, dir, "clone", "-q", "--depth=1", "file://"+s.Clone, ".")
	first = time.Since(began) + run(s.Setup) + run(s.Test) + run(s.Lint)
	file := filepath.Join(dir, s.Path)
	b.write(file, strings.Replace(b.read(file), s.Find, s.Right, 1))
	return first, run(s.Test)
}
