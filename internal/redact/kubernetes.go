package redact

import (
	"strings"

	"poing/internal/lazy"
)

var (
	secretKind = lazy.Regexp(`kind["']?: +["']?Secret\b`)
	// yamlLine has the indent, a list's dash, the key and the value. It also fits indented JSON.
	yamlLine = lazy.Regexp(`^( *)(- +)?(?:["']?([\w.-]+)["']?:(?:\s+|$))?(.*?)(?:\s*\B#.*)?$`)
	// noValue is nothing, the start of a block, or a place that a template leaves open.
	noValue = lazy.Regexp(`^(?:\W*|[|>][\d+-]*|null|<.*>|\$[A-Z_][A-Z\d_]*)$|\{\{|\$[{(]`)
)

// isKubernetesSecret reports a file in which one object has both the kind Secret
// and a value among its data. It goes by indentation, since no parser reads a chart.
func isKubernetesSecret(content string) bool {
	if !secretKind().MatchString(content) {
		return false
	}
	type object struct {
		column                 int
		inData, secret, filled bool
	}
	var open []object // those around the line, the outermost first
	for line := range strings.Lines(content) {
		if strings.HasPrefix(line, "---") {
			open = nil
			continue
		}
		m := yamlLine().FindStringSubmatch(strings.TrimRight(line, " \t\r\n"))
		indent, column, key, value := len(m[1]), len(m[1])+len(m[2]), m[3], strings.Trim(m[4], `"',`)
		if key == "" && (value == "" || strings.HasPrefix(value, "{{")) {
			continue
		}
		for len(open) > 0 && open[len(open)-1].column > indent {
			open = open[:len(open)-1]
		}
		if len(open) == 0 || open[len(open)-1].column < column {
			open = append(open, object{column: column})
		}
		inner := &open[len(open)-1]
		inner.inData = key == "data" || key == "stringData"
		inner.secret = inner.secret || key == "kind" && value == "Secret"
		for i := range open {
			o := &open[i]
			if o.filled = o.filled || o.inData && !noValue().MatchString(value); o.filled && o.secret {
				return true
			}
		}
	}
	return false
}
