package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"poing/app/github"
	"poing/fixer"
)

// answer is what is said in one thread.
type answer struct {
	thread, text string
	mark         mark
	resolve      bool
}

// answers returns a reply for each thread that there is news for.
func (j *job) answers() []answer {
	var answers []answer
	result, pushed := j.tested.Result, j.outcome.Commit != ""
	for _, o := range result.Findings {
		switch {
		case o.Origin != fixer.FromThread:
		case o.Outcome == fixer.WasFixed && pushed:
			resolve := j.tested.ResolveThreads && len(result.Caveats) == 0 && result.Status != fixer.Untested && !j.diverted()
			answers = append(answers, answer{o.Key, j.fixedReply(), markFixed, resolve})
		case o.Outcome == fixer.WasFixed || j.task.Declined[o.Key]:
		// When a whole run fails, the status comment says so once for all threads.
		case o.Outcome == fixer.WasDeclined || result.Status != fixer.Failed || j.Request.Trigger == ByThreadComment:
			answers = append(answers, answer{o.Key, unchangedReply(o, result), markDeclined, false})
		}
	}
	return answers
}

// crossings holds the threads in which a person has said more than the run read.
type crossings struct {
	threads map[string]bool
	asOf    time.Time
}

// crossed reports whether a thread is one of those. Many replies take many
// minutes, so it looks again once a minute.
func (j *job) crossed(ctx context.Context, threadID string) (bool, error) {
	if time.Since(j.crossings.asOf) < time.Minute {
		return j.crossings.threads[threadID], nil
	}
	r := newReader(j.gh, j.Request)
	var err error
	if r.self, err = j.gh.Self(ctx); err != nil {
		return false, err
	}
	threads, _, err := j.gh.Threads(ctx, j.Request.Number)
	if optional(err) != nil {
		return false, err
	}
	j.crossings = crossings{map[string]bool{}, time.Now()}
	for _, thread := range threads {
		j.crossings.threads[thread.ID] = slices.ContainsFunc(thread.Comments, func(c github.Comment) bool {
			return !j.task.Seen[c.NodeID] && !c.ByBot && !ours(c, r.self) && r.lessCommand(c.Body) != ""
		})
	}
	return j.crossings.threads[threadID], nil
}

// manyThreads is where answering takes long enough for the result to be posted first.
const manyThreads = 10

// answerThreads replies in the threads and resolves those that the commit
// answers. A thread that GitHub will not let it touch does not fail the run.
func (j *job) answerThreads(ctx, lasting context.Context) error {
	answers := j.answers()
	if len(answers) == 0 {
		return nil
	}
	defer j.step("Answering " + count(len(answers), "thread"))()
	announce := func() error {
		_, err := remember(lasting, j, "status/result", func() (bool, error) {
			text, _ := j.resultText(fmt.Sprintf("Replying in %s, as fast as GitHub's limits allow.", count(len(answers), "thread")))
			return true, j.status.show(text)
		})
		return err
	}
	if len(answers) > manyThreads {
		if err := optional(announce()); err != nil {
			return err
		}
	}
	for _, a := range answers {
		if err := ctx.Err(); err != nil {
			return err
		}
		_, err := remember(lasting, j, "thread/"+a.thread, func() (bool, error) {
			err := j.answer(lasting, a)
			if github.Refused(err) {
				j.untouched[a.thread] = err.Error()
				return false, j.save(lasting, "untouched", j.untouched)
			}
			return true, err
		})
		if errors.As(err, new(*github.LimitError)) {
			_ = announce() // the limit may hold for it too
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *job) answer(ctx context.Context, a answer) error {
	// An earlier try may have replied before the thread was crossed, or after.
	marks := []string{j.mark(a.mark), j.mark(markCrossed)}
	crossed, err := j.crossed(ctx, a.thread)
	if err != nil {
		return err
	}
	if crossed { // resolving it would hide those words, from the next run too
		a = answer{a.thread, paragraphs(a.text, crossedReply), markCrossed, false}
	}
	_, err = once(ctx, j, "reply/"+a.thread, func() (*github.Comment, error) {
		comments, err := j.gh.ThreadComments(ctx, a.thread)
		if err != nil {
			return nil, err
		}
		return findMarked(ctx, j.gh, comments, marks...)
	}, func() (github.Comment, error) {
		if err := j.gh.Pace(ctx); err != nil {
			return github.Comment{}, err
		}
		return github.Comment{}, j.gh.Reply(ctx, a.thread, j.mark(a.mark)+a.text)
	})
	if err != nil || !a.resolve {
		return err
	}
	return j.gh.Resolve(ctx, a.thread)
}
