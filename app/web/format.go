package web

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"poing/fixer"
	"poing/providers"
)

// helpers return plain values, never HTML.
var helpers = template.FuncMap{
	"ago":      ago,
	"iso":      func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"duration": duration,
	"clock":    clock,
	"now":      func() int64 { return time.Now().UnixMilli() },
	"money":    providers.Dollars,
	"each":     func(sum float64, n int) float64 { return sum / float64(n) },
	"future":   func(t time.Time) bool { return time.Until(t) > time.Second },
	"number":   number,
	"size":     func(text string) string { return humanize.Bytes(uint64(len(text))) },
	"short":    func(sha string) string { return sha[:min(7, len(sha))] },
	"percent":  func(p float64) string { return fmt.Sprintf("%.2f%%", p) },
	"tone":     tone,
	"phase":    phaseName,
	"diff":     diffLines,
}

func ago(t time.Time) string {
	if time.Since(t).Abs() < 5*time.Second {
		return "just now"
	}
	return humanize.Time(t)
}

func duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", int(d.Minutes()), int(d.Seconds())%60)
	}
	return fmt.Sprintf("%d h %d min", int(d.Hours()), int(d.Minutes())%60)
}

// clock is the time since start, as the script goes on to show it.
func clock(start time.Time) string {
	seconds := max(int(time.Since(start).Seconds()), 0)
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

func number(n int) string { return humanize.Comma(int64(n)) }

// tone names the colour of a run's, a finding's or a check's status, or of evidence.
func tone(status any) string {
	switch fmt.Sprint(status) {
	case "fixed", "clean", "verified", "settled", "answered", "passed", "proven", "exercised":
		return "good"
	case "partial", "untested", "handed-over", "unexercised", "unconfirmed", "paused", "no-tests", "not-run":
		return "warn"
	case "failed", "rejected", "error", "timed-out":
		return "bad"
	case "running", "admitting":
		return "busy"
	}
	return "quiet"
}

func phaseName(phase fixer.Phase) string {
	switch phase {
	case fixer.Baseline:
		return "Checks before"
	case fixer.Verifying:
		return "Checks after"
	case fixer.LookingUp:
		return "Look-up"
	case fixer.Delivering:
		return "GitHub"
	case "":
		return ""
	}
	return strings.ToUpper(string(phase[:1])) + string(phase[1:])
}

// diffLine is a stretch of lines of one kind: file, hunk, add, del or same.
type diffLine struct{ Kind, Text string }

func diffLines(diff string) []diffLine {
	var lines []diffLine
	inHunk, from, at := false, 0, 0
	for line := range strings.Lines(diff) {
		kind := "same"
		switch {
		case strings.HasPrefix(line, "@@"):
			kind, inHunk = "hunk", true
		case strings.HasPrefix(line, "diff ") || !inHunk:
			kind, inHunk = "file", false
		case line[0] == '+':
			kind = "add"
		case line[0] == '-':
			kind = "del"
		}
		if len(lines) == 0 || lines[len(lines)-1].Kind != kind {
			lines, from = append(lines, diffLine{Kind: kind}), at
		}
		at += len(line)
		lines[len(lines)-1].Text = diff[from:at]
	}
	return lines
}
