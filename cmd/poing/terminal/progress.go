package terminal

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/lipgloss"
	"golang.org/x/term"

	"poing/fixer"
)

// Progress shows a run's steps as they happen. On a terminal the step under
// way is one line that keeps moving; elsewhere every event is a line.
type Progress struct {
	out   *os.File
	width int // 0 unless out is a terminal
	faint lipgloss.Style
	stop  chan struct{}

	mu      sync.Mutex
	current string
	since   time.Time
	closed  bool
}

// NewProgress starts the display. The caller closes it.
func NewProgress(out *os.File) *Progress {
	p := &Progress{out: out, faint: New(out).Faint, stop: make(chan struct{})}
	if width, _, err := term.GetSize(int(out.Fd())); err == nil && width > 20 && os.Getenv("TERM") != "dumb" {
		p.width = width
		go p.spin()
	}
	return p
}

// Observe shows an event.
func (p *Progress) Observe(e fixer.Event) {
	text := fmt.Sprintf("%-8s %s", e.Phase, strings.ReplaceAll(Printable(e.Text), "\n", " "))
	if e.Elapsed >= 100*time.Millisecond {
		text += fmt.Sprintf(" (%.1fs)", e.Elapsed.Seconds())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	switch p.current = ""; {
	case e.Done || p.width == 0 && e.Phase != fixer.LookingUp: // a look-up ends in the words that it began with
		fmt.Fprintln(p.out, p.faint.Render(text))
	case p.width > 0:
		p.current, p.since = text, time.Now()
	}
}

// Say shows a line that is no step of the run.
func (p *Progress) Say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
	fmt.Fprintln(p.out, "poing:", Printable(text))
}

// Close ends the display. It may be called twice.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.clear()
		p.current, p.closed = "", true
		close(p.stop)
	}
}

func (p *Progress) clear() {
	if p.current != "" {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}

func (p *Progress) spin() {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for frame := 0; ; frame++ {
		select {
		case <-p.stop:
			return
		case <-ticker.C:
		}
		p.mu.Lock()
		if p.clear(); p.current != "" {
			fmt.Fprintf(p.out, "%s %c %.0fs", lipgloss.NewStyle().MaxWidth(p.width-10).Render(p.current), frames[frame%len(frames)], time.Since(p.since).Seconds())
		}
		p.mu.Unlock()
	}
}
