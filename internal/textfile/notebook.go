package textfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"poing/internal/lazy"
)

// Notebook is a Jupyter notebook, to be read and edited as the text of its
// cells, each under a line such as "# %% cell 3 [code]". Outputs are left out.
type Notebook struct {
	content []byte
	cells   []cell
	list    hujson.Value // of the cells
	withIDs bool
}

type cell struct {
	kind, source string
	whole, at    hujson.Value // the cell and its source, for their offsets
}

// OpenNotebook reports false for a file that is no notebook, or is broken.
func OpenNotebook(path string, content []byte) (*Notebook, bool) {
	if !strings.HasSuffix(path, ".ipynb") {
		return nil, false
	}
	root, err := hujson.Parse(content)
	if err != nil || root.Find("/cells") == nil {
		return nil, false
	}
	n := &Notebook{content: content, list: *root.Find("/cells")}
	list, ok := n.list.Value.(*hujson.Array)
	if !ok {
		return nil, false
	}
	for _, whole := range list.Elements {
		kind, source := whole.Find("/cell_type"), whole.Find("/source")
		if kind == nil || source == nil {
			return nil, false
		}
		n.cells = append(n.cells, cell{textOf(*kind), textOf(*source), whole, *source})
		n.withIDs = n.withIDs || whole.Find("/id") != nil
	}
	return n, true
}

// textOf reads a string, or a list of its lines.
func textOf(v hujson.Value) string {
	var text strings.Builder
	for part := range v.All() {
		if literal, ok := part.Value.(hujson.Literal); ok {
			text.WriteString(literal.String())
		}
	}
	return text.String()
}

// Text returns the cells.
func (n *Notebook) Text() []byte {
	var text []byte
	for i, c := range n.cells {
		text = fmt.Appendf(text, "# %%%% cell %d [%s]\n%s\n", i+1, c.kind, c.source)
	}
	return text
}

var cellHeading = lazy.Regexp(`(?m)^# %% cell (\d*) ?\[(code|markdown|raw)\]\n`)

// With returns the notebook whose Text is text. A cell that is still there
// keeps its outputs and metadata, and one that is unchanged its very bytes.
func (n *Notebook) With(text []byte) ([]byte, error) {
	headings := cellHeading().FindAllSubmatchIndex(text, -1)
	if len(bytes.TrimSpace(text)) > 0 && (headings == nil || headings[0][0] > 0) {
		return nil, errors.New(`a notebook's text must start with a cell's heading; a new cell starts with the line "# %% cell [code]" or "# %% cell [markdown]"`)
	}
	gap, used := "\n  ", map[int]bool{}
	if len(n.cells) > 0 {
		gap = string(n.cells[0].whole.BeforeExtra)
	}
	var cells []string
	for i, h := range headings {
		end := len(text)
		if i+1 < len(headings) {
			end = headings[i+1][0]
		}
		kind, source := string(text[h[4]:h[5]]), strings.TrimSuffix(string(text[h[1]:end]), "\n")
		if number, _ := strconv.Atoi(string(text[h[2]:h[3]])); number >= 1 && number <= len(n.cells) && !used[number] && n.cells[number-1].kind == kind {
			cells, used[number] = append(cells, gap+n.edited(n.cells[number-1], source, gap)), true
		} else {
			cells = append(cells, gap+n.created(kind, source, gap, i))
		}
	}
	closing := n.list.Value.(*hujson.Array).AfterExtra
	return slices.Concat(n.content[:n.list.StartOffset+1], []byte(strings.Join(cells, ",")), closing, n.content[n.list.EndOffset-1:]), nil
}

func (n *Notebook) edited(c cell, source, gap string) string {
	if source == c.source {
		return string(n.content[c.whole.StartOffset:c.whole.EndOffset])
	}
	return string(n.content[c.whole.StartOffset:c.at.StartOffset]) + indented(linesOf(source), gap, 1) + string(n.content[c.at.EndOffset:c.whole.EndOffset])
}

func (n *Notebook) created(kind, source, gap string, index int) string {
	c := struct {
		Kind     string          `json:"cell_type"`
		Count    json.RawMessage `json:"execution_count,omitempty"`
		ID       string          `json:"id,omitempty"`
		Metadata struct{}        `json:"metadata"`
		Outputs  json.RawMessage `json:"outputs,omitempty"`
		Source   []string        `json:"source"`
	}{Kind: kind, Source: linesOf(source)}
	if kind == "code" {
		c.Count, c.Outputs = []byte("null"), []byte("[]")
	}
	if n.withIDs {
		c.ID = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, len(n.content), index, source)))
	}
	return indented(c, gap, 0)
}

func linesOf(source string) []string { return slices.AppendSeq([]string{}, strings.Lines(source)) }

// indented writes a value that stands depth levels inside a cell. gap is the
// white space before a cell, which is two levels deep.
func indented(value any, gap string, depth int) string {
	margin := strings.TrimLeft(gap, "\r\n")
	level := margin[:len(margin)/2]
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin+strings.Repeat(level, depth), level)
	_ = encoder.Encode(value) // strings and fixed literals cannot fail
	return strings.ReplaceAll(strings.TrimSuffix(out.String(), "\n"), "\n", cmp.Or(strings.TrimSuffix(gap, margin), "\n"))
}
