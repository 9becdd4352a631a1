package e2e

import (
	"strings"
	"testing"

	"poing/app/githubtest"
	"poing/webhook"
)

// slowSuite is added to the till. Its tests would outlast any run, and reach nothing.
const slowSuite = `
-- .github/poing.json --
{"test_command": "python3 -m unittest", "fix": {"select_tests_after": "6s"}}
-- .github/workflows/ci.yml --
name: CI
on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: python3 -m unittest
-- test_weather.py --
import time
import unittest


class Weather(unittest.TestCase):
    pass


for day in range(3000):
    setattr(Weather, f"test_day_{day}", lambda self: time.sleep(0.2))
`

func (r *review) passCI(sha string) {
	r.repo.AddCheck(githubtest.Check{Name: "test", Workflow: "CI", HeadSHA: sha, Conclusion: "success"})
}

// isGreen reports whether Poing's newest check run on a commit is.
func (r *review) isGreen(sha string) (green bool) {
	for _, check := range r.repo.Checks() {
		if check.Name == "Poing" && check.HeadSHA == sha {
			green = check.Conclusion == "success"
		}
	}
	return green
}

func TestCISettlesWhatASlowSuiteLeftOpen(t *testing.T) {
	r := newTill(t, Options{Model: byWords(
		"Windows only", edits(replace("till.py", "amount // 10", "int(amount) // 10")),
		"No list", edits(replace("till.py", "[price for price in prices]", "prices")),
	)}, githubtest.Files(slowSuite)...)
	r.GitHub.Subscribe(webhook.EventNames()...)

	r.pull.StartThread(maintainer, at("till.py", 2), "No list is needed.")
	expectWords(t, r.fix(), "for CI to confirm")
	r.expectThreads("open when CI has passed")
	first := r.pull.Head()
	r.repo.AddCheck(githubtest.Check{Name: "test", Workflow: "CI", HeadSHA: first, Conclusion: "failure", Log: "tax: Windows only\n##[error]Process completed with exit code 1.\n"})
	expectWords(t, r.Result(r.pull.Issue, 2), "CI failed on "+first[:7], "Pushed")

	r.Ask(r.repo.OpenIssue(maintainer, "No list is needed", "See total in till.py."), "/work")
	own := r.repo.Pulls()[1]
	if !own.Draft() || r.isGreen(own.Head()) || r.isGreen(r.pull.Head()) {
		t.Fatalf("a draft: %v; the check runs are %+v", own.Draft(), r.repo.Checks())
	}

	r.Kill()
	r.passCI(r.pull.Head())
	r.passCI(own.Head())
	r.Serve()
	r.Await("both to be settled", func() bool { return r.isGreen(r.pull.Head()) && r.isGreen(own.Head()) })
	r.expectThreads("resolved CI passed on " + r.pull.Head()[:7])
	if own.Draft() || !strings.Contains(own.Text().Body, "ready for review") {
		t.Errorf("a draft: %v; the description is:\n%s", own.Draft(), own.Text().Body)
	}
}
