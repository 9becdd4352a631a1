package report

import (
	"bytes"
	"io"
	"strings"
)

const (
	maxLine     = 4 << 10
	maxDocument = 16 << 20 // for JSON and XML, which may come as one line
)

// Parser reads a tool's output line by line into a Report.
type Parser interface {
	Line(line string)
	// End is called once, after the last line.
	End()
}

// Stream is a writer that hands whole lines to a Parser. It cuts long lines.
type Stream struct {
	parser  Parser
	pending []byte
}

// NewStream returns a Stream that feeds parser.
func NewStream(parser Parser) *Stream { return &Stream{parser: parser} }

func (s *Stream) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		start := s.pending
		if len(start) == 0 {
			start = piece
		}
		limit := maxLine
		if start[0] == '{' || start[0] == '[' || start[0] == '<' || start[0] == '#' {
			limit = maxDocument
		}
		s.pending = append(s.pending, piece[:min(len(piece), limit-len(s.pending))]...)
		if piece[len(piece)-1] == '\n' {
			s.flush()
		}
	}
	return len(data), nil
}

func (s *Stream) flush() {
	s.parser.Line(plain(strings.TrimRight(string(s.pending), "\r\n")))
	s.pending = s.pending[:0]
}

// End passes on a last, unended line and ends the Parser.
func (s *Stream) End() {
	if len(s.pending) > 0 {
		s.flush()
	}
	s.parser.End()
}

// Feed hands all of a file to a parser. One that is cut short shows as an unfinished run.
func Feed(parser Parser, file io.Reader) {
	stream := NewStream(parser)
	_, _ = io.Copy(stream, file)
	stream.End()
}

// Excerpt keeps the first and the last lines of a log.
type Excerpt struct {
	head, tail []byte
	cut        bool
}

const excerptHalf = 8 << 10

// Line adds a line.
func (e *Excerpt) Line(line string) {
	line = line[:min(len(line), 1000)]
	if len(e.head) < excerptHalf {
		e.head = append(append(e.head, line...), '\n')
		return
	}
	e.tail = append(append(e.tail, line...), '\n')
	if len(e.tail) > 2*excerptHalf {
		_, kept, _ := bytes.Cut(e.tail[len(e.tail)-excerptHalf:], []byte("\n"))
		e.tail, e.cut = append(e.tail[:0], kept...), true
	}
}

func (e *Excerpt) String() string {
	if e.cut {
		return string(e.head) + "…\n" + string(e.tail)
	}
	return string(e.head) + string(e.tail)
}
