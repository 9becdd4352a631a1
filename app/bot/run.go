package bot

import (
	"context"
	"errors"
	"sync"

	"poing/app/bot/branch"
	"poing/app/bot/checkpoint"
	"poing/app/bot/post"
	"poing/app/bot/task"
	"poing/app/bot/words"
	"poing/app/github"
	"poing/fixer"
	"poing/internal/workspace"
	"poing/webhook"
)

// handling is one go at a run.
type handling struct {
	*Bot
	Run
	gh     *github.Client
	post   post.Poster
	status *post.Status
	branch *branch.Branch // nil until git is needed
	doing  words.Activities

	cleanup sync.WaitGroup

	// What is known so far, for the last words of a run that ends early.
	facts    words.Facts
	merged   words.Facts // of the merge commit that comes first, if one does
	verified *fixer.Verification
	help     string
}

// begin loads what an earlier handling of the run got to. The caller closes the result.
func (b *Bot) begin(ctx context.Context, run Run) (*handling, error) {
	h := &handling{Bot: b, Run: run, gh: b.Connect(run.Request)}
	h.post = post.Poster{GitHub: h.gh, Journal: run.Journal, Log: b.Log.With("run", run.ID), RunID: run.ID, Request: run.Request}
	h.status = h.post.Status(ctx)
	h.facts = words.Facts{RunID: run.ID, Request: run.Request, Untouched: map[string]string{}, Redact: b.Redact}
	h.merged = h.facts
	var err error
	for key, value := range map[string]any{
		"task": &h.facts.Task, "tested": &h.facts.Tested, "outcome": &h.facts.Outcome, "untouched": &h.facts.Untouched,
		"verified": &h.verified, "help": &h.help, mergePrefix + "tested": &h.merged.Tested, mergePrefix + "outcome": &h.merged.Outcome,
	} {
		err = errors.Join(err, checkpoint.Load(ctx, run.Journal, key, value))
	}
	h.facts.Tested.Upgrade()
	h.merged.Task = h.facts.Task
	return h, err
}

func (h *handling) close() {
	h.status.Close()
	h.cleanup.Wait()
	if h.branch != nil {
		h.branch.Close()
	}
}

// Handle works a request that was taken to its end. It can be repeated, after a
// crash at any point, and still makes each push, pull request, reply and status comment once.
//
// A [*PauseError] asks to be called again later, and any other error may pass.
// If ctx ends with a [*StoppedError] the run ends as stopped, unless its push has
// begun; if it ends in any other way the run is left to be resumed.
func (b *Bot) Handle(ctx context.Context, run Run) (Report, error) {
	lasting, cancel := outlastStop(ctx)
	defer cancel()
	h, err := b.begin(lasting, run)
	defer h.close()
	if err != nil {
		return Report{}, err
	}
	report, err := checkpoint.Remember(lasting, run.Journal, "report", func() (Report, error) {
		// Kept, so that a run whose last words have to wait is not worked again.
		end, err := checkpoint.Remember(lasting, run.Journal, "ending", func() (task.Ending, error) {
			return h.endingOf(ctx, lasting, h.work(ctx, lasting))
		})
		if err != nil {
			return Report{}, err
		}
		return h.finish(lasting, end)
	})
	if errors.Is(err, github.ErrUninstalled) {
		return h.report(task.Ending{Status: StatusError, Cause: err.Error()}), nil
	}
	return report, pauseAtLimit(err)
}

// work is the flow. What must not be left half done by a stop runs under lasting.
func (h *handling) work(ctx, lasting context.Context) (err error) {
	if h.Request.Action == webhook.Help {
		return h.writeHelp(ctx)
	}
	if h.facts.Task, err = checkpoint.Remember(ctx, h.Journal, "task", func() (*task.Task, error) { return h.read(ctx) }); err != nil {
		return err
	}
	if err := h.open(h.facts.Task); err != nil {
		return err
	}
	switch h.Request.Action {
	case webhook.Verify:
		return h.verify(ctx, lasting)
	case webhook.Settle:
		return h.settle(ctx)
	}
	head, err := h.merge(ctx, lasting)
	if err != nil || head == "" {
		return err
	}
	fix := delivery{h, &h.facts, h.post, false}
	if err := fix.fixAndPush(ctx, lasting, head); err != nil {
		return err
	}
	if err := fix.publish(lasting); err != nil {
		return err
	}
	if h.facts.Pushed() { // a stop comes too late
		ctx = lasting
	}
	return fix.answerThreads(ctx, lasting)
}

// read gathers the task from GitHub.
func (h *handling) read(ctx context.Context) (*task.Task, error) {
	defer checkpoint.Step(h.Journal, "Reading "+h.Request.Subject())()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if h.Request.Trigger != webhook.ByTerminal {
		h.progress("Reading the discussion")
	}
	t, err := task.Read(ctx, h.gh, h.Request)
	if err != nil {
		return nil, err
	}
	if h.Request.Action == webhook.WorkIssue {
		if err := h.open(t); err != nil {
			return nil, err
		}
		rules, err := h.rules(ctx)
		if err == nil {
			err = t.ChooseBranch(ctx, h.gh, rules.settings.BranchPrefix, h.Request.Number)
		}
		if err != nil {
			return nil, err
		}
	}
	t.Background = h.Redact(t.Background)
	for i := range t.Findings {
		f := &t.Findings[i]
		f.Title, f.Text, f.WriterText = h.Redact(f.Title), h.Redact(f.Text), h.Redact(f.WriterText)
	}
	return t, nil
}

func (h *handling) open(t *task.Task) (err error) {
	if h.branch == nil {
		h.branch, err = branch.Open(h.Cache, h.gh, h.Request, t, h.Journal)
	}
	return err
}

// progress updates the status comment. A run that nobody waits for has none until it has something to offer.
func (h *handling) progress(doing string) {
	if doing != "" && !h.Request.Unattended() {
		h.status.Progress(words.Working(doing))
	}
}

func (h *handling) observe(event fixer.Event) {
	h.Journal.Record(event)
	h.progress(h.doing.After(event))
}

// endingOf says how the flow's error ends the run, or returns it if it may pass.
func (h *handling) endingOf(ctx, lasting context.Context, err error) (task.Ending, error) {
	end, ended := errors.AsType[task.Ending](err)
	stop, stopped := errors.AsType[*StoppedError](errors.Join(context.Cause(ctx), err))
	switch {
	case err == nil:
		return task.Ending{}, nil
	case stopped && !h.story().Pushed():
		return task.Ending{Status: StatusStopped, Cause: stop.Error()}, nil
	case lasting.Err() != nil || errors.Is(err, github.ErrUninstalled):
	case ended:
		return task.Ending{Status: end.Status, Cause: h.Redact(end.Cause)}, nil
	case github.Refused(err) || errors.Is(err, workspace.ErrUnsupported) || errors.Is(err, workspace.ErrNoRef):
		return task.Ending{Status: StatusError, Cause: h.Redact(err.Error())}, nil
	}
	return task.Ending{}, err
}

func pauseAtLimit(err error) error {
	if limit, ok := errors.AsType[*github.LimitError](err); ok {
		return &PauseError{Until: limit.Until, Reason: "GitHub's rate limit"}
	}
	return err
}

// outlastStop returns a context that ends with ctx, unless a person's stop ended that.
func outlastStop(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unhook := context.AfterFunc(ctx, func() {
		if _, stopped := errors.AsType[*StoppedError](context.Cause(ctx)); !stopped {
			cancel()
		}
	})
	return lasting, func() { unhook(); cancel() }
}
