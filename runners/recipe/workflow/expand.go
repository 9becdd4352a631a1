package workflow

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"poing/internal/lazy"
)

// context has the values that a name such as matrix.node may take.
type context map[string][]string

func matrixValues(matrix map[string]yaml.Node) context {
	// These only label a run or its files, so any value will do.
	values := context{"github.sha": {strings.Repeat("0", 40)}, "github.run_id": {"1"}, "github.run_number": {"1"}, "runner.os": {"Linux"}, "runner.temp": {"/tmp"}}
	var add func(name string, node *yaml.Node)
	add = func(name string, node *yaml.Node) {
		switch node.Kind {
		case yaml.ScalarNode:
			if !slices.Contains(values[name], node.Value) {
				values[name] = append(values[name], node.Value)
			}
		case yaml.SequenceNode:
			for _, item := range node.Content {
				add(name, item)
			}
		case yaml.MappingNode:
			for i := 0; i+1 < len(node.Content); i += 2 {
				add(name+"."+node.Content[i].Value, node.Content[i+1])
			}
		}
	}
	for name, node := range matrix {
		if name != "include" && name != "exclude" {
			add("matrix."+name, &node)
		}
	}
	if include, ok := matrix["include"]; ok {
		add("matrix", &include)
	}
	return values
}

var expression = lazy.Regexp(`\$\{\{(.*?)\}\}`)

// maxValues bounds the product of a text's expressions.
const maxValues = 64

// expand returns the texts that text may stand for. An expression that is more
// than names and quoted texts joined by || stays as it is.
func (c context) expand(text string) []string {
	texts := []string{text}
	for _, m := range expression().FindAllStringSubmatch(text, maxValues) {
		var next []string
		for _, value := range c.evaluate(m[1]) {
			for _, text := range texts {
				if text = strings.ReplaceAll(text, m[0], value); len(next) < maxValues && len(text) < 1<<16 && !slices.Contains(next, text) {
					next = append(next, text)
				}
			}
		}
		if next != nil {
			texts = next
		}
	}
	return texts
}

var operand = lazy.Regexp(`^(?:'([^']*)'|(?:matrix|env|inputs)\.[\w.-]+|github\.(?:sha|run_id|run_number)|runner\.(?:os|temp))$`)

func (c context) evaluate(expression string) (values []string) {
	for part := range strings.SplitSeq(expression, "||") {
		m := operand().FindStringSubmatch(strings.TrimSpace(part))
		switch {
		case m == nil:
			return nil
		case m[0][0] == '\'':
			return append([]string{m[1]}, values...) // the default is the usual job's
		}
		values = append(values, c[m[0]]...)
	}
	return values
}

func (c context) first(text string) string { return c.expand(text)[0] }

// plain returns the variables whose values are known, and the same all through the matrix.
func (c context) plain(env map[string]string) map[string]string {
	known := map[string]string{}
	for name, value := range env {
		if values := c.expand(value); len(values) == 1 && !strings.Contains(values[0], "${{") {
			known[name] = values[0]
		}
	}
	return known
}

// shows reports whether GitHub may show a name as shown.
func shows(written, shown string) bool {
	parts := expression().Split(written, -1)
	for i := range parts {
		parts[i] = regexp.QuoteMeta(parts[i])
	}
	// A job's name is followed by its place in the matrix.
	matches, _ := regexp.MatchString(`^`+strings.Join(parts, ".*")+`(?: \(.*\))?$`, shown)
	return matches
}

// Find returns the step that GitHub shows under these names. workflow is a name
// or a path, and may be "".
func Find(jobs []Job, workflow, job, step string) (Job, Step, bool) {
	called := job[strings.LastIndex(job, " / ")+1:] // the job of a reusable workflow follows its caller's name
	called = strings.TrimPrefix(called, "/ ")
	for _, j := range jobs {
		name := j.Name
		if name == "" {
			name = j.ID
		}
		here := (workflow == "" || workflow == j.Workflow || workflow == j.File) && shows(name, job)
		if !here && (called == job || !shows(name, called)) {
			continue
		}
		for _, s := range j.Steps {
			line, _, _ := strings.Cut(strings.TrimSpace(s.Run), "\n")
			if s.Name != "" && shows(s.Name, step) || s.Name == "" && step == "Run "+line {
				return j, s, true
			}
		}
	}
	return Job{}, Step{}, false
}
