package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"poing/internal/diag"
)

// Wish is what a person with write access said, and where.
type Wish struct {
	Text string
	Path string // of their thread
}

// Rules decides which acts a run allows.
type Rules struct {
	ForPerson  bool // a person's finding is being worked
	PushedToPR bool // the change goes straight onto a person's pull request
	Wishes     []Wish
	// Errors are compile and lint errors that were there before the change. A
	// test's line may be altered to mend one.
	Errors []diag.Diagnostic
}

// Ruling is what the rules say of some acts, in sentences.
type Ruling struct {
	Refusals, Caveats, Notes []string
}

// Judge rules on acts.
func (r Rules) Judge(acts []Act) Ruling {
	var ruling Ruling
	said := map[string]bool{}
	add := func(list *[]string, act Act, why string) {
		if sentence := fmt.Sprintf("The change %s%s.", act.What, why); !said[sentence] {
			*list, said[sentence] = append(*list, sentence), true
		}
	}
	for _, act := range acts {
		asked := r.asked(act)
		switch {
		case act.Kind == Alters && (asked || r.mends(act)):
		case act.Kind == Removes && asked:
			add(&ruling.Notes, act, ", as asked")
		case act.Kind == Redefines && asked:
			add(&ruling.Caveats, act, "")
		case act.Kind == Alters && r.ForPerson, act.Kind == Removes && r.ForPerson && !r.PushedToPR:
			add(&ruling.Caveats, act, "")
		default:
			add(&ruling.Refusals, act, ", which nobody asked for")
		}
	}
	return Ruling{few(ruling.Refusals), few(ruling.Caveats), few(ruling.Notes)}
}

// maxSentences bounds each list of a ruling, which goes into prompts and comments.
const maxSentences = 10

func few(sentences []string) []string {
	if len(sentences) <= maxSentences {
		return sentences
	}
	return append(sentences[:maxSentences], fmt.Sprintf("It does the like in %d more places.", len(sentences)-maxSentences))
}

func (r Rules) asked(act Act) bool {
	return slices.ContainsFunc(r.Wishes, func(w Wish) bool {
		return w.Path != "" && w.Path == act.Path || Mentions(w.Text, act.Path) || Mentions(w.Text, path.Base(act.Path)) ||
			// A name such as "add" or "works" turns up in any sentence.
			(len(act.Test) > 6 || strings.ContainsAny(act.Test, "_ ")) && Mentions(w.Text, act.Test)
	})
}

func (r Rules) mends(act Act) bool {
	return act.First > 0 && slices.ContainsFunc(r.Errors, func(d diag.Diagnostic) bool {
		// Tools often report a syntax error a line late.
		return d.Path == act.Path && act.First-1 <= max(d.Span.End.Line, d.Span.Start.Line) && d.Span.Start.Line <= act.Last+1
	})
}
