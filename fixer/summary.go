package fixer

import (
	"fmt"
	"slices"
	"strings"

	"poing/internal/tree"
)

// saying returns d with one more of the model's summaries.
func (d draft) saying(text string) draft {
	d.summary = appendNew(d.summary, strings.TrimSpace(text))
	return d
}

// doing returns d with one more chore.
func (d draft) doing(chore string) draft {
	d.chores = appendNew(d.chores, chore)
	return d
}

func appendNew(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(slices.Clip(list), item)
}

// message describes a draft as a commit would: a subject, and then any details.
func (d draft) message() string {
	chores := strings.Join(d.chores, " and ")
	var text string
	switch {
	case len(d.summary) == 0 && chores == "":
		return ""
	case len(d.summary) == 0:
		return strings.ToUpper(chores[:1]) + chores[1:]
	case len(d.summary) == 1:
		text = d.summary[0]
	default:
		paths := tree.Paths(d.set.Changes())
		if text = fmt.Sprintf("Fix findings in %d files\n", len(paths)); len(paths) == 1 {
			text = "Fix findings in " + paths[0] + "\n"
		}
		for _, summary := range d.summary {
			subject, cause, hasCause := strings.Cut(summary, "\n")
			if text += "\n- " + subject; hasCause {
				text = strings.TrimSuffix(text, ".") + ". " + strings.Join(strings.Fields(cause), " ")
			}
		}
	}
	if chores != "" {
		text += "\n\nAlso " + chores + "."
	}
	return text
}
