package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"poing/app/e2e"
	"poing/app/githubtest"
)

var (
	//go:embed main.txtar
	defaultBranch string
	//go:embed pull.txtar
	pullRequest string
)

const (
	author   = "author"
	discount = "shop/discount.py"
)

// play opens a pull request, reviews it, asks for a fix, and shows what comes of it.
func play(ctx context.Context, gh *githubtest.Server, show *printer, withModel bool) error {
	repo := gh.CreateRepo("acme/shop", githubtest.Files(defaultBranch)...)
	repo.Grant(author, "write")
	before := repo.Commit("discounts", author, githubtest.Files(pullRequest)...)
	pull := repo.OpenPull(githubtest.PullOptions{Branch: "discounts", Author: author, Title: "Add percentage discounts"})
	show.heading(fmt.Sprintf("%s opened %s#%d: %s", author, repo.FullName(), pull.Number, pull.Title()))
	show.diff(repo.Git("diff", pull.Base, before, "--", discount))

	pull.StartThread(githubtest.Maintainer, githubtest.Place{Path: discount, Line: 9},
		"This takes off cents, not a percentage.\n```suggestion\n    return price - price * percent // 100\n```")
	if withModel {
		pull.StartThread(githubtest.Maintainer, githubtest.Place{Path: discount, StartLine: 7, Line: 8},
			"A discount of more than 100 percent makes the price negative. Return 0 then.")
	}
	for _, thread := range pull.Threads() {
		show.comment(thread.Comments[0], fmt.Sprintf("reviewed %s:%d", thread.Path, thread.Line))
	}
	began := time.Now()
	pull.Comment(githubtest.Maintainer, "/fix")
	show.comment(pull.Comments()[0], "commented")
	if err := follow(ctx, gh, pull, show); err != nil {
		return err
	}
	took := time.Since(began)

	if pull.Head() != before {
		show.heading(repo.Git("log", "-1", "--format=%an pushed %h: %s", pull.Head()))
		show.diff(repo.Git("diff", before, pull.Head()))
	}
	for _, thread := range pull.Threads() {
		did := "replied on " + thread.Path
		if thread.Resolved {
			did += " and resolved the thread"
		}
		for _, reply := range thread.Comments[1:] {
			show.comment(reply, did)
		}
	}
	show.comment(e2e.Results(pull.Issue)[0], "ended its status comment with")
	if pull.Head() == before {
		return errors.New("nothing was pushed")
	}
	show.note(fmt.Sprintf("%.1f s from the command to the result, with cold caches; %d calls to GitHub.", took.Seconds(), len(gh.Calls())))
	return nil
}

// follow shows the status comment's edits until the run ends.
func follow(ctx context.Context, gh *githubtest.Server, pull *githubtest.Pull, show *printer) error {
	shown := 0
	return gh.Await(ctx, func() bool {
		if len(e2e.Results(pull.Issue)) > 0 {
			return true
		}
		if comments := pull.Comments(); len(comments) > 1 {
			for ; shown < len(comments[1].Versions); shown++ {
				if shown == 0 {
					show.heading(comments[1].Author + " keeps one status comment up to date")
				}
				show.progress(comments[1].Versions[shown].Body)
			}
		}
		return false
	})
}
