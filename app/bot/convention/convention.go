// Package convention learns how a repository likes its commits and pull
// requests, from its history and its files. It makes no call.
package convention

import (
	"path"
	"slices"
	"strings"

	"poing/app/github"
	"poing/config"
	"poing/internal/brief"
	"poing/internal/lazy"
	"poing/internal/tree"
)

// Style is a repository's conventions. The zero one has none. It is part of a checkpoint.
type Style struct {
	Prefix Prefix
	// Capital is set where the words after the prefix start with a capital.
	Capital bool
	Signoff bool
	// Template is the pull request template.
	Template string
	// Changelog is the file or folder in which the guidelines ask for an entry.
	Changelog string
}

// Prefix is what a commit's subject starts with.
type Prefix string

// The prefixes.
const (
	ByType Prefix = "type" // "feat: ", as in Conventional Commits
	ByArea Prefix = "area" // "net/http: "
)

// Sample is how many of the latest commits are worth learning from.
const Sample = 30

var (
	typed    = lazy.Regexp(`^(feat|fix|docs|test|refactor|perf|style|chore|build|ci|revert)(?:\([^)]*\))?!?: (.*)`)
	prefixed = lazy.Regexp(`^[\w./,()!-]+: (.*)`)
	chore    = lazy.Regexp(`^(?:build|chore|ci|deps|docs|lint|perf|style|tests?)(?:\([^)]*\))?: `)

	asksSignoff   = lazy.Regexp(`(?i)signed-off-by|developer certificate of origin|\bDCO\b|--signoff\b|\bcommit (?-i:-s)\b`)
	asksChangelog = lazy.Regexp(`(?i)\b(?:add|update|include|write|create|need|require)\w*\b[^.\n]{0,60}\b(?:change ?log|(?:changes|history|news)\.(?:md|rst|txt)|changeset|news (?:entry|fragment|file))|\b(?:change ?log|changeset)\b[^\n]{0,40}\b(?:entry|updated|added)\b`)
	waives        = lazy.Regexp(`(?i)\b(?:do not|don't|never|no need|automatically|generated)\b`)
	reminds       = lazy.Regexp(`(?i)\b(?:do not|don't|never) forget\b`)
	wrapped       = lazy.Regexp(`([\pL,])[ \r]*\n *(\p{Ll}|\x60[^\x60])`)

	guidelineFile = lazy.Regexp(`(?i)^(?:\.github/|docs/)?(?:contributing|agents|claude)(?:\.\w+)?$`)
	templateFile  = lazy.Regexp(`(?i)^(?:\.github/|docs/)?pull_request_template(?:\.md|\.txt)?$`)
	changelogFile = lazy.Regexp(`(?i)^(?:(?:\.changeset|changelog\.d|newsfragments|changelog|changes|news)/[^/]+|(?:docs/)?(?:changelog|changes|history|news)(?:\.md|\.rst|\.txt)?)$`)
	lintFile      = lazy.Regexp(`^(?:\.commitlintrc|commitlint\.config\.|\.github/semantic\.yml)`)
)

// Learn reads the default branch's files and its latest commits.
func Learn(files tree.Tree, commits []github.Commit, settings config.Fix) Style {
	style := fromCommits(commits)
	names, _ := files.Files() // a tree that cannot be listed shows no convention
	var guidelines, changelog string
	for _, name := range names {
		switch {
		case guidelineFile().MatchString(name), templateFile().MatchString(name):
			content, _ := files.ReadFile(name)
			guidelines += "\n" + string(content)
			if templateFile().MatchString(name) && style.Template == "" {
				style.Template = brief.Cut(strings.TrimPrefix(string(content), "\ufeff"), 10_000)
			}
		case changelogFile().MatchString(name):
			// A folder of entries is what the file is made from.
			if dir := path.Dir(name); dir != "." && dir != "docs" {
				changelog = dir + "/"
			} else if changelog == "" {
				changelog = name
			}
		case lintFile().MatchString(name):
			style.Prefix = ByType
		case name == ".github/dco.yml":
			style.Signoff = true
		}
	}
	guidelines = reminds().ReplaceAllString(wrapped().ReplaceAllString(guidelines, "$1 $2"), "")
	demands := func(matches func(string) bool) bool {
		return slices.ContainsFunc(strings.Split(guidelines, "\n"), func(line string) bool { return matches(line) && !waives().MatchString(line) })
	}
	if demands(asksChangelog().MatchString) {
		style.Changelog = changelog
	}
	style.Signoff = settings.Signoff == config.SignoffAlways ||
		settings.Signoff != config.SignoffNever && (style.Signoff || demands(asksSignoff().MatchString))
	return style
}

// fromCommits takes up what most of people's own commits do.
func fromCommits(commits []github.Commit) (style Style) {
	commits = slices.DeleteFunc(slices.Clone(commits), func(c github.Commit) bool { return len(c.Parents) > 1 || github.IsBot(c.Author) })
	// Many mark their chores with "build:" or "deps:", and a change to the code with nothing.
	others := slices.DeleteFunc(slices.Clone(commits), func(c github.Commit) bool { return chore().MatchString(c.Message) })
	if len(others) > 1 && !slices.ContainsFunc(others, func(c github.Commit) bool { return typed().MatchString(c.Message) }) {
		commits = others
	}
	var byType, byArea, capitals, signed int
	for _, c := range commits {
		if m := prefixed().FindStringSubmatch(c.Message); m != nil {
			byArea++
			if m[1] != lowerFirst(m[1]) {
				capitals++
			}
		}
		if typed().MatchString(c.Message) {
			byType++
		}
		if strings.Contains(c.Message, "\nSigned-off-by: ") {
			signed++
		}
	}
	most := func(n int) bool { return n >= 2 && 2*n > len(commits) }
	if most(byArea) && 2*byType > byArea {
		style.Prefix = ByType
	} else if most(byArea) {
		style.Prefix = ByArea
	}
	style.Capital, style.Signoff = 2*capitals > byArea, most(signed)
	return style
}
