package task

import (
	"fmt"
	"slices"
	"strings"

	"poing/internal/tree"
)

// Saying returns d with one more of the model's summaries.
func (d Draft) Saying(text string) Draft {
	d.Summaries = appendNew(d.Summaries, strings.TrimSpace(text))
	return d
}

// Doing returns d with one more thing that was done with no model.
func (d Draft) Doing(what string) Draft {
	d.automatic = appendNew(d.automatic, what)
	return d
}

func appendNew(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(slices.Clip(list), item)
}

// Message describes a draft as a commit would: a subject, and then any details.
func (d Draft) Message() string {
	automatic := strings.Join(d.automatic, " and ")
	var text string
	switch {
	case len(d.Summaries) == 0 && automatic == "":
		return ""
	case len(d.Summaries) == 0:
		return strings.ToUpper(automatic[:1]) + automatic[1:]
	case len(d.Summaries) == 1:
		text = d.Summaries[0]
	default:
		paths := tree.Paths(d.Changes())
		if text = fmt.Sprintf("Fix findings in %d files\n", len(paths)); len(paths) == 1 {
			text = "Fix findings in " + paths[0] + "\n"
		}
		for _, summary := range d.Summaries {
			subject, cause, hasCause := strings.Cut(summary, "\n")
			if text += "\n- " + subject; hasCause {
				text = strings.TrimSuffix(text, ".") + ". " + strings.Join(strings.Fields(cause), " ")
			}
		}
	}
	if automatic != "" {
		text += "\n\nAlso " + automatic + "."
	}
	return text
}
