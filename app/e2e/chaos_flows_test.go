package e2e

import (
	"fmt"
	"strings"
	"sync"

	"poing/app/githubtest"
)

// flows are the ways other than a plain command in which a chaos run starts work.
// Each sets a subject up in a repository of its own.
var flows = []func(r *review, s *subject){
	func(r *review, s *subject) { // red CI
		s.on(r.propose(maintainer, "red", brokenGreeting))
		s.event = func() { r.failCI(s.before) }
	},
	func(r *review, s *subject) { // a conflict
		s.on(r.propose(maintainer, "names", githubtest.File{Path: "names.txt", Content: "ann\n"}))
		s.event = func() { r.repo.Commit("main", maintainer, githubtest.File{Path: "names.txt", Content: "bob\n"}) }
	},
	func(r *review, s *subject) { // a slow suite, which CI settles
		r.repo.Commit("main", maintainer, githubtest.Files(till+slowSuite)...)
		s.on(r.propose(maintainer, "slow", githubtest.File{Path: "README.md", Content: "A till.\n"}))
		s.pull.StartThread(maintainer, at("till.py", 2), "No list is needed.")
		pass := sync.OnceFunc(func() { r.passCI(s.pull.Head()) })
		s.event = func() { s.Comment(maintainer, "/fix") }
		s.ended = func() bool {
			if s.pull.Head() != s.before {
				pass()
			}
			return r.isGreen(s.pull.Head()) && len(Results(s.Issue)) > 0
		}
		s.audit = func() {
			if thread := s.pull.Threads()[0]; !thread.Resolved || len(thread.Comments) != 3 || len(r.repo.Checks()) != 3 {
				r.Errorf("after CI passed the thread is %+v, and the checks %+v", thread, r.repo.Checks())
			}
		}
	},
	func(r *review, s *subject) { // a question
		s.on(r.propose(maintainer, "asked", githubtest.File{Path: "README.md", Content: "Greets.\n"}))
		s.event = func() { s.Comment(maintainer, "@poing-ai whom does this greet?") }
		s.audit = func() { expectOnlyWords(r, s, "Anyone at all") }
	},
	func(r *review, s *subject) { // a dependency update
		r.repo.Commit("main", maintainer, githubtest.Files(versioned)...)
		s.on(r.propose("dependabot[bot]", "dependabot/lib-2", githubtest.File{Path: "lib.version", Content: "2\n"}))
		s.event = func() { r.failCI(s.before) }
	},
	func(r *review, s *subject) { // changes requested on Poing's own pull request
		s.on(r.propose(botLogin, "own", githubtest.File{Path: "farewell.sh", Content: misspelt}))
		s.event = func() {
			s.pull.Review(maintainer, githubtest.ChangesRequested, "This word lacks its last letter, in farewell.sh.")
		}
	},
	func(r *review, s *subject) { // a red default branch
		head := r.repo.Commit("main", maintainer, brokenGreeting)
		s.event = func() { r.failCI(head) }
		s.ended = func() bool { return len(r.repo.Pulls()) > 0 }
		s.audit = func() {
			if pulls := r.repo.Pulls(); len(pulls) != 1 || r.repo.Git("rev-parse", pulls[0].Head()+"^") != head {
				r.Errorf("a red default branch got %d pull requests, or not one commit", len(pulls))
			}
		}
	},
	func(r *review, s *subject) { // a push to verify
		r.repo.Commit("main", maintainer, settings(`"verify_pull_requests": true`))
		s.on(r.propose(maintainer, "checked", githubtest.File{Path: "README.md", Content: "Greets.\n"}))
		s.event = func() { s.before = r.repo.Commit("checked", maintainer, brokenGreeting) }
		s.audit = func() { expectOnlyWords(r, s, "Not verified") }
	},
	func(r *review, s *subject) { // help, with the owner's defaults
		s.on(r.propose(maintainer, "helped", githubtest.File{Path: "README.md", Content: "Greets.\n"}))
		s.event = func() { s.Comment(maintainer, "/poing help") }
		s.audit = func() { expectOnlyWords(r, s, "shared/**") }
	},
	func(r *review, s *subject) { // an answer to Poing's question, a base, and conventions
		for _, subject := range []string{"docs: say hello", "feat: greet", "chore: tidy"} {
			r.repo.CommitAs("main", maintainer, subject, githubtest.File{Path: "README.md", Content: subject})
		}
		release := r.repo.Commit("release/1.x", maintainer, githubtest.File{Path: "welcome.sh", Content: "echo \"Welcom, $1\"\n"})
		s.Issue = r.repo.OpenIssue(maintainer, "A word in welcome.sh lacks its last letter", "It is the first.")
		reply := sync.OnceFunc(func() { s.Comment(maintainer, "Sorry, against release/1.x.") })
		s.event = func() { s.Comment(maintainer, "/work --base release/1") }
		s.ended = func() bool {
			if len(Results(s.Issue)) > 0 {
				reply()
			}
			return len(Results(s.Issue)) > 1
		}
		s.audit = func() {
			pulls := r.repo.Pulls()
			if len(pulls) != 1 || len(byBot(s.Comments())) != 2 || r.repo.Git("rev-parse", pulls[0].Head()+"^") != release || !strings.HasPrefix(pulls[0].Title(), "fix: ") {
				r.Errorf("an answered question got %d pull requests, or a wrong one: %+v", len(pulls), s.Comments())
			}
		}
	},
}

func (s *subject) on(pull *githubtest.Pull) {
	s.pull, s.Issue, s.before = pull, pull.Issue, pull.Head()
}

func expectOnlyWords(r *review, s *subject, words string) {
	comments := byBot(s.Comments())
	if len(comments) != 1 || s.pull.Head() != s.before {
		r.Errorf("want one comment and no commit; got %+v", comments)
		return
	}
	expectWords(r, comments[0].Body, words)
}

// openFlow sets the nth flow up.
func (c *chaos) openFlow(n int) *subject {
	all := settings(`"auto_fix": ["own", "ci", "dependencies", "conflicts", "default_branch"]`)
	s := &subject{repo: c.GitHub.CreateRepo(fmt.Sprint("acme/flow", n), append(githubtest.Files(greeter), all)...), asked: 1}
	flows[n%len(flows)](&review{World: c.World, repo: s.repo}, s)
	return s
}
