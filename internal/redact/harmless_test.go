package redact

import (
	"strings"
	"testing"
)

// commit is a tree of one file, which counts how often that is read.
type commit struct {
	id, content string
	reads       int
}

func (c *commit) Files() ([]string, error) { return []string{"app/remembered.py"}, nil }
func (c *commit) ContentID(string) string  { return c.id }

func (c *commit) ReadFile(string) ([]byte, error) {
	c.reads++
	return []byte(c.content), nil
}

func TestOnlyAHarmlessFileIsNotSearchedAgain(t *testing.T) {
	const secret = "q8Zr3Lx0Vb7Nw2Ks"
	id := t.TempDir() // unique, since the process remembers
	clean, leaky := &commit{id: id + "1", content: "LIMIT = 3\n"}, &commit{id: id + "2", content: `DB_PASSWORD = "` + secret + `"`}
	for range 2 {
		New().ForTree(clean, Folder{}).String("some text to wait for")
		if got := New().ForTree(leaky, Folder{}).String("it printed " + secret); strings.Contains(got, secret) {
			t.Errorf("got %q", got)
		}
	}
	if clean.reads != 1 || leaky.reads != 2 {
		t.Errorf("the files were read %d and %d times", clean.reads, leaky.reads)
	}
}
