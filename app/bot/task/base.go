package task

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"poing/app/bot/text"
	"poing/app/github"
	"poing/internal/lazy"
)

const branchName = "(`?)([\\w][\\w./-]*\\w)`?"

// The ways to ask for a base in plain words.
var (
	againstBranch = lazy.Regexp(`(?i)\b(?:against|onto|targeting|target|based? (?:it |this )?(?:on|off)|backport(?: it| this)? to) (?:the )?(branch )?` + branchName + `( branch)?`)
	onBranch      = lazy.Regexp(`(?i)\b(?:on|in|into|to|for|from|use) (?:the )?(branch )?` + branchName + `( branch)?`)
	anyName       = lazy.Regexp(branchName)

	// Names that are hardly anything but a branch's.
	branchLike = lazy.Regexp(`(?i)^(?:(?:release|stable|hotfix|maint|maintenance|support)s?[/-].*\d.*|v?\d+(?:\.\d+)*(?:\.x|-stable|-maintenance)|develop|master)$`)

	notNames = []string{"this", "that", "the", "same", "new", "own", "its", "default", "each", "every", "branch", "another", "separate"}
)

// maxMentions bounds the names that are looked up from one place.
const maxMentions = 10

// mention is a word that may name a base.
type mention struct {
	name  string
	sure  bool // if there is no such branch, that is a mistake
	loose bool // if there is one, that may be chance
}

func findMentions(words string, pattern *regexp.Regexp, weak bool) (found []mention) {
	for _, m := range pattern.FindAllStringSubmatch(words, -1) {
		calledBranch, shaped := m[1]+m[4] != "", m[2] != "" || strings.ContainsAny(m[3], "/0123456789")
		sure := calledBranch && (!weak || shaped) || !weak && (branchLike().MatchString(m[3]) || strings.HasPrefix(strings.ToLower(m[0]), "backport"))
		if !slices.Contains(notNames, strings.ToLower(m[3])) {
			// What comes from a branch most often goes to another.
			source := strings.HasPrefix(strings.ToLower(m[0]), "from ")
			found = append(found, mention{m[3], sure, weak && (source || !calledBranch && !shaped)})
		}
	}
	// In a long text, the words that are least like a branch give way.
	if len(found) > maxMentions {
		found = slices.DeleteFunc(found, func(m mention) bool { return !m.sure && !branchLike().MatchString(m.name) })
	}
	return found[:min(len(found), maxMentions)]
}

// bareNames finds the words that may be a branch whatever stands before them.
func bareNames(words, defaultBranch string) (found []mention) {
	for _, m := range anyName().FindAllStringSubmatch(words, -1) {
		if name := m[2]; name == defaultBranch || branchLike().MatchString(name) && strings.ContainsAny(name, "0123456789") {
			found = append(found, mention{name: name, loose: true})
		}
	}
	return found[:min(len(found), maxMentions)]
}

// saidEarlier finds the bases that a writer named before the command. To say that something
// is on a branch may only tell where it was seen, so that is asked about.
func saidEarlier(words string) (found []mention) {
	for _, m := range findMentions(words, onBranch(), true) {
		if m.sure || branchLike().MatchString(m.name) {
			found = append(found, mention{name: m.name})
		}
	}
	return append(found, findMentions(words, againstBranch(), false)...)
}

// chooseBase finds the base that a writer asked for, by --base or in plain
// words, now or else earlier. Where that is unclear, the run ends with a question.
func (r *reader) chooseBase(ctx context.Context, t *Task, earlier []mention) error {
	words := r.req.Preface + "\n" + r.req.Instructions
	plain := findMentions(words, againstBranch(), false)
	vague := append(findMentions(words, onBranch(), true), bareNames(words, t.Repository.DefaultBranch)...)
	if name := strings.Trim(words, "`. \n"); r.req.Feedback && !strings.ContainsAny(name, " \n") {
		plain, vague = []mention{{name: name}}, nil // the answer to such a question
	}
	if r.req.Branch != "" {
		plain, vague = []mention{{name: r.req.Branch, sure: true}}, nil
	}
	if err := r.useMentions(ctx, t, plain); err != nil {
		return err
	}
	if err := r.useMentions(ctx, t, vague); err != nil || t.Base != "" {
		return err
	}
	for _, m := range slices.Backward(earlier) {
		m.loose = !m.sure // a report may well say that something fails against staging
		if err := r.useMentions(ctx, t, []mention{m}); err != nil || t.Base != "" {
			return err
		}
	}
	return nil
}

// useMentions takes a base from mentions that all name the same branch. Loose
// ones choose none, and cast no doubt on one that plainer words have chosen.
func (r *reader) useMentions(ctx context.Context, t *Task, mentions []mention) error {
	named, chosen := t.Base, t.Base != ""
	for _, m := range mentions {
		if m.loose && (chosen || m.name == named) {
			continue
		}
		head, err := r.gh.BranchHead(ctx, m.name)
		switch {
		case github.Optional(err) != nil:
			return err
		case head == "" && m.sure:
			return ask("There is no branch `%s`. Which one should the pull request be against?", m.name)
		case head == "":
		case named != "" && named != m.name:
			return ask("Should the pull request be against `%s` or `%s`?", named, m.name)
		case m.loose:
			named = m.name
		default:
			named, t.Base, t.Head = m.name, m.name, head
		}
	}
	if named != "" && named != t.BaseBranch() {
		return ask("Should the pull request be against the branch `%s`, or `%s`?", named, t.Repository.DefaultBranch)
	}
	return nil
}

func ask(format string, args ...any) error {
	return Ending{Asked, fmt.Sprintf(format, args...) + " Comment `/work --base BRANCH`."}
}

// ChooseBranch finds the branch that an earlier run on an issue left open, or
// names a new one. A branch whose pull request was closed is never used again.
func (t *Task) ChooseBranch(ctx context.Context, gh *github.Client, prefix string, issue int) error {
	self, err := gh.Self(ctx)
	if err != nil {
		return err
	}
	prefix += strconv.Itoa(issue) + "-"
	existing, err := gh.Branches(ctx, prefix)
	if err != nil {
		return err
	}
	name := prefix + slug(t.Title)
	if t.BaseBranch() != t.Repository.DefaultBranch {
		name += "-" + slug(t.Base)
	}
	spent, heads := map[string]bool{}, map[string]string{}
	for _, branch := range existing {
		pulls, err := gh.PullsFrom(ctx, branch.Name)
		if err != nil {
			return err
		}
		spent[branch.Name], heads[branch.Name] = len(pulls) > 0, branch.SHA
		// The issue's title, and so the name, may have changed since.
		if i := slices.IndexFunc(pulls, func(p github.Pull) bool {
			return p.Open && (branch.Name == name || p.Author == self.Login) && (t.Base == "" || p.Base.Name == t.Base)
		}); i >= 0 {
			t.Branch, t.Head, t.Pull, t.Own = branch.Name, branch.SHA, &pulls[i], IsOwn(pulls[i], self)
			t.Background = text.Paragraphs(t.Background, "The work on this issue has begun: the diff is what its pull request holds so far.")
			t.History, err = gh.Compare(ctx, t.Pull.Base.Name, branch.SHA)
			return err
		}
	}
	t.Branch = name
	for n := 2; spent[t.Branch]; n++ {
		t.Branch = fmt.Sprintf("%s-%d", name, n)
	}
	if t.New = heads[t.Branch] == ""; !t.New {
		t.Head = heads[t.Branch]
	}
	return nil
}

// slug turns an issue's title into part of a branch's name.
func slug(title string) string {
	const maxSlug = 30
	s := strings.Trim(regexp.MustCompile(`[^a-z0-9_-]+`).ReplaceAllString(strings.ToLower(title), "-"), "-")
	if s = strings.TrimRight(s[:min(len(s), maxSlug)], "-"); s == "" {
		return "fix"
	}
	return s
}
