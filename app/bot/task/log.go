package task

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"poing/internal/brief"
	"poing/internal/lazy"
	"poing/internal/markdown"
)

const (
	logLineBytes = 400
	tailLines    = 80
	// Of what comes before the tail, the lines around each sign of a failure
	// are kept: the first of them, which hold the cause, and the last.
	linesBefore, linesAfter = 8, 12
	excerptLines            = 60
)

var failureSign = lazy.Regexp(`^\s*(?:--- FAIL|FAIL\b|FAILED\b|ERROR\b|E {3}|not ok\b|panic:|Traceback|[✕✗✘×●] |_{3,} \S|\d+\) |##\[error\])|` +
	`(?:Error|Exception|Failure|\berror(?:\[\w+\]| [A-Z]+\d+)?):|\[ERROR\]|\bFAILED\b|\bpanicked at\b|\b\d+ fail(?:ed|ing|ures?)\b`)

// stepOutput keeps the parts of one step's output that explain its failure.
type stepOutput struct {
	command            string
	lines, keepThrough int
	tail, first, last  []logLine
}

type logLine struct {
	number int
	text   string
}

func (s *stepOutput) add(text string) {
	if s.lines++; len(s.tail) == tailLines {
		s.retire(s.tail[0])
		s.tail = s.tail[1:]
	}
	s.tail = append(s.tail, logLine{s.lines, text})
}

// retire keeps a line that leaves the tail if it is near a sign of a failure.
func (s *stepOutput) retire(line logLine) {
	if ahead := s.tail[linesBefore]; failureSign().MatchString(ahead.text) {
		s.keepThrough = ahead.number + linesAfter
	} else if line.number == 1 && slices.ContainsFunc(s.tail[:linesBefore], func(l logLine) bool { return failureSign().MatchString(l.text) }) {
		s.keepThrough = linesBefore + linesAfter
	}
	switch {
	case line.number > s.keepThrough:
	case len(s.first) < excerptLines:
		s.first = append(s.first, line)
	default:
		s.last = append(s.last[max(0, len(s.last)-excerptLines+1):], line)
	}
}

func (s *stepOutput) String() string {
	kept := slices.Concat(s.first, s.last, s.tail)
	lines := []string{s.command}
	for i, line := range kept {
		if i > 0 && line.number > kept[i-1].number+1 {
			lines = append(lines, "[…]")
		}
		lines = append(lines, line.text)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// failingPart returns, from an Actions log, the command, the failures and the
// last lines of the first step that failed. A log that marks no error gives its last step's.
func failingPart(log io.Reader) (string, error) {
	var step stepOutput
	failed, inHeader := false, false
	lines := bufio.NewReader(log)
	for {
		line, err := readLine(lines)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		next, startsStep := strings.CutPrefix(line, "##[group]Run ")
		if failed && (startsStep || line == "Post job cleanup.") {
			break
		}
		switch {
		case startsStep:
			step, inHeader = stepOutput{command: "$ " + next}, true
		case line == "##[endgroup]":
			inHeader = false
		case inHeader && !strings.HasPrefix(line, "##[error]"): // the step's script and environment
		default:
			failed = failed || strings.HasPrefix(line, "##[error]")
			step.add(strings.TrimPrefix(line, "##[group]"))
		}
	}
	return step.String(), nil
}

// readLine returns the start of a log's next line, less its time and colours.
func readLine(lines *bufio.Reader) (string, error) {
	raw, more, err := lines.ReadLine()
	line := strings.TrimPrefix(string(raw), "\ufeff")
	for more && err == nil {
		_, more, err = lines.ReadLine()
	}
	stamp, rest, _ := strings.Cut(line, " ")
	if _, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
		line = rest
	}
	return brief.Cut(markdown.Printable(line), logLineBytes), err
}
